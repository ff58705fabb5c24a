//! The real executables, driven as an operator drives them.

mod preference;

use std::fs;

use spec_tests::e2e::{Reply, Scratch, Serving, repository};

const NOTES: &str = env!("CARGO_BIN_EXE_notes-under-test");
const NOTHING: [&str; 0] = [];

fn scratch() -> Scratch {
    Scratch::new(env!("CARGO_BIN_EXE_host-under-test"))
}

/// A home with the profiles `a`, which is the default, and `b`.
fn with_profiles() -> Scratch {
    let scratch = scratch();
    scratch.profile("a");
    scratch.profile("b");
    scratch.run("default set a").ok();
    scratch
}

/// The same with the notes plugin, installed from the folder `notes`.
fn with_notes() -> Scratch {
    let scratch = with_profiles();
    write_plugin(&scratch, "notes", &notes_manifest(), &run_notes());
    scratch.run("plugin install notes").ok();
    scratch
}

fn notes_manifest() -> String {
    fs::read_to_string(repository("examples/notes.yaml")).unwrap()
}

/// A script that becomes the notes plugin. It is far quicker to install than the executable.
fn run_notes() -> String {
    format!("exec {NOTES:?}")
}

/// Makes a plugin's folder, whose executable `notes` is `script`.
fn write_plugin(scratch: &Scratch, folder: &str, manifest: &str, script: &str) {
    scratch.write(&format!("{folder}/manifest.yaml"), manifest);
    scratch.script(&format!("{folder}/notes"), script);
}

fn summarize(host: &Serving) -> Reply {
    host.webhook("notes", "summarize").send("Buy milk.")
}

/// Asserts that a request to the notes plugin runs `profile` and no other.
#[track_caller]
fn assert_runs(scratch: &Scratch, host: &Serving, profile: &str) {
    assert_eq!(summarize(host).ok(), format!("from {profile}"));
    assert_eq!(scratch.ran(), [profile]);
}
