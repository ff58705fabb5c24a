//! The `utility-host` command.

fn main() -> std::process::ExitCode {
    utility_host::cli::main()
}
