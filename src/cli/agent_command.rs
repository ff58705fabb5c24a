//! Checks the command of a new profile for slips that would only show at its first call.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::Outcome;

/// An argument that ends in one of these is a file, even if there is none of that name.
const SCRIPT_EXTENSIONS: [&str; 9] = ["js", "mjs", "cjs", "ts", "py", "rb", "sh", "pl", "jar"];

/// `env` holds the profile's variables, and `ours` the long options of `profile add`.
pub(super) fn check(
    command: &[String],
    env: &BTreeMap<String, String>,
    ours: &[String],
) -> Outcome {
    let (program, arguments) = command.split_first().ok_or("the command is empty")?;
    refuse_our_options(command, ours)?;
    require_program(program, env)?;
    for argument in arguments {
        let value = argument.strip_prefix('-').and_then(|option| option.split_once('='));
        refuse_relative_path(value.map_or(argument, |(_, value)| value))?;
    }
    Ok(())
}

/// Makes the paths that our scripted agent is given absolute, since it starts in another folder.
pub(super) fn anchor_scripted_paths(command: &mut [String]) -> Outcome {
    let mut previous = String::new();
    for argument in command.iter_mut().skip_while(|it| *it != "scripted-agent") {
        let before = std::mem::replace(&mut previous, argument.clone());
        for (option, mark) in [("--record", ""), ("--gate", ""), ("--reply", "@")] {
            let prefix = if before == option { mark.into() } else { format!("{option}={mark}") };
            if let Some(path) = argument.strip_prefix(&prefix) {
                *argument = format!("{prefix}{}", std::path::absolute(path)?.display());
            }
        }
    }
    Ok(())
}

fn refuse_our_options(command: &[String], ours: &[String]) -> Outcome {
    let options = command.iter().filter_map(|argument| argument.strip_prefix("--"));
    let mut names = options.map(|option| option.split_once('=').map_or(option, |(name, _)| name));
    match names.find(|name| ours.iter().any(|it| it == name)) {
        None => Ok(()),
        Some(name) => Err(format!(
            "--{name} stands after `--`, where it goes to the agent and the host does not see it; \
             move it before `--`, or pass --verbatim if it is meant for the agent"
        )
        .into()),
    }
}

fn require_program(program: &str, env: &BTreeMap<String, String>) -> Outcome {
    let can_run = |path: &Path| {
        path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    let search_path = env.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH"));
    let search_path = search_path.unwrap_or("/usr/bin:/bin".into());
    // The agent starts in another folder, where a relative entry finds nothing.
    let mut places = std::env::split_paths(&search_path).map(|folder| folder.join(program));
    if places.any(|path| path.is_absolute() && can_run(&path)) {
        return Ok(());
    }
    // No more than the first word is quoted, as the rest may hold a key.
    let word = program.split([' ', '=']).next().unwrap_or_default();
    Err(if Path::new(program).is_file() && program.contains('/') {
        format!(
            "{program:?} is not executable; run `chmod +x` on it, or name its interpreter first"
        )
    } else if program[word.len()..].starts_with('=') {
        format!("{word}=… is no program; give variables with --env, before `--`")
    } else if word != program {
        format!("there is no program \"{word} …\"; give the program and each argument unquoted")
    } else {
        format!("there is no program {program:?}; install it, or give its full path")
    }
    .into())
}

fn refuse_relative_path(argument: &str) -> Outcome {
    let path = Path::new(argument);
    let is_script = path.extension().is_some_and(|it| SCRIPT_EXTENSIONS.iter().any(|e| it == *e));
    // Package names, addresses and inline code may end like a script.
    let is_plain = !argument.contains([' ', '\n', ':', '@']);
    let has_folder = argument.contains('/') && is_plain;
    let exists = has_folder && path.exists()
        || path.is_file() && (path.extension().is_some() || has_shebang(path));
    let is_dotted = ["./", "../", "~/"].iter().any(|start| argument.starts_with(start));
    let is_file = exists || is_plain && (is_script || is_dotted);
    if path.is_relative() && is_file {
        return Err(format!(
            "{argument:?} is a relative path, but the agent starts in an empty folder; give \
             its full path, or pass --verbatim if it is no path"
        )
        .into());
    }
    Ok(())
}

/// A bare word such as `acp` may well be a subcommand, whatever files happen to lie here.
fn has_shebang(path: &Path) -> bool {
    let mut start = [0; 2];
    let file = std::fs::File::open(path);
    file.and_then(|mut file| std::io::Read::read_exact(&mut file, &mut start)).is_ok()
        && start == *b"#!"
}
