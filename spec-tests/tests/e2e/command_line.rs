//! What every command owes a shell.

use std::io::{self, Read};
use std::process::Stdio;

use spec_tests::e2e::{Running, assert_has, assert_lacks};

use crate::terminal::Terminal;
use crate::{NOTHING, scratch, with_notes, with_profiles};

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let scratch = with_notes();
    for line in [
        "profile list",
        "plugin list --json",
        "default show",
        "invoke hello",
        "plugin call notes --webhook summarize",
        "plugin config notes show",
        "completions bash",
        "--help",
    ] {
        let (_, closed) = io::pipe().unwrap();
        let output = scratch.command(line).stdout(closed).output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &[][..]), "{line}");
    }
    scratch.assert_nothing_left();
}

#[test]
fn a_reader_that_leaves_halfway_is_no_failure() {
    let scratch = scratch();
    scratch.profile_with("long", "", "--echo");
    let prompt = std::fs::File::open(scratch.write("prompt", "x".repeat(200_000))).unwrap();
    let mut command = scratch.command("invoke --profile long -");
    let mut child = command.stdin(prompt).stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 4]).unwrap();
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_closed_standard_error_changes_no_outcome() {
    let scratch = with_profiles();
    for (line, code) in [("-vv invoke hello", 0), ("-vv invoke --profile absent hello", 1)] {
        let (_, closed) = io::pipe().unwrap();
        let output = scratch.command(line).stderr(closed).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{line}");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /dev/full")]
fn a_result_that_cannot_be_written_is_a_failure() {
    let full = std::fs::File::create("/dev/full").unwrap();
    let output = with_profiles().command("invoke hello").stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_has(&String::from_utf8_lossy(&output.stderr), "cannot write to standard output");
}

#[test]
fn an_unusable_prompt_runs_nothing() {
    let scratch = with_profiles();
    scratch.run_with("invoke", &[""]).fails("the prompt is empty");
    scratch.pipe("invoke -", b"\xff").fails("not UTF-8");
    scratch.pipe("invoke -", vec![b'x'; (4 << 20) + 1]).fails("over the limit of 4194304 bytes");
    assert_eq!(scratch.ran(), NOTHING);
}

#[test]
fn the_home_is_the_option_then_the_variable_then_the_data_folder() {
    let scratch = scratch();
    scratch.run("--home other profile add option -- true").ok();
    scratch.run("profile add variable -- true").ok();
    let mut bare = scratch.command("profile add neither -- true");
    Running::start(bare.env_remove("UTILITY_HOST_HOME")).finish().ok();
    for (home, id) in
        [("other", "option"), ("home", "variable"), ("user/.local/share/utility-host", "neither")]
    {
        assert_eq!(scratch.run(&format!("profile list --json --home {home}")).json()[0]["id"], id);
    }
}

#[test]
fn an_answer_cannot_steer_a_terminal() {
    let scratch = scratch();
    scratch.profile_with("echo", "", "--echo");
    let terminal = Terminal::run(scratch.command("invoke --profile echo \x1b[2Jgone"));
    let screen = terminal.finish();
    assert_has(&screen, r"\u{1b}[2Jgone");
    assert_lacks(&screen, "\x1b");
}
