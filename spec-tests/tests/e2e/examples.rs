//! The examples and the manual's commands, as a reader runs them.

use std::fs;
use std::process::Command;

use spec_tests::e2e::{Running, repository};

use crate::{NOTES, scratch};

/// Cargo may build for minutes, so this waits without a limit.
fn output_of(command: &mut Command) -> String {
    let output = command.current_dir(repository("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs a cargo build of its own"]
fn the_quickstart_runs_a_completion_with_no_set_up() {
    let printed = output_of(&mut Command::new(repository("examples/quickstart.sh")));
    assert_eq!(printed, "The default ran.\nThe preference ran.\n");
}

#[test]
#[ignore = "needs a cargo build of its own"]
fn the_host_can_be_embedded() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--locked", "--example", "embed", "--"]);
    let printed = output_of(cargo.args([env!("CARGO_BIN_EXE_host-under-test"), "scripted-agent"]));
    let refusal = r#"Configuration: agent profile "missing" not found"#;
    assert_eq!(printed, format!("default: scripted reply\noverride: {refusal}\n"));
}

#[test]
fn a_small_plugin_takes_under_40_lines() {
    assert!(fs::read_to_string(repository("examples/notes.rs")).unwrap().lines().count() < 40);
}

#[test]
fn the_commands_in_the_operators_pages_run_in_order() {
    for page in ["docs/hosting.md", "docs/manifest.md"] {
        let text = fs::read_to_string(repository(page)).unwrap();
        let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        let script: String = blocks.collect();
        assert_ne!(script, "", "{page}");

        let scratch = scratch();
        scratch.notes_folder(NOTES);
        Running::start(scratch.program("sh").args(["-euxc", &script])).finish().ok();
        scratch.assert_nothing_left();
    }
}
