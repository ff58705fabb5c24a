//! The real executables, driven as an operator drives them.

mod acp;
mod calls;
mod command_line;
mod compression;
mod config;
mod events;
mod examples;
mod form;
mod go_host;
mod go_plugin;
mod import_graph;
mod imports;
mod kandev;
mod kandev_install;
mod kandev_protocol;
mod launch;
mod logs;
mod manifests;
mod packages;
mod preference;
mod real_agents;
mod relay;
mod secrets;
mod settings;
mod state;
mod store;
mod supervision;
mod terminal;
mod variables;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;
use spec_tests::e2e::{Response, Scratch, Serving, repository};

const NOTES: &str = env!("CARGO_BIN_EXE_notes-under-test");
const SDK_PEER: &str = env!("CARGO_BIN_EXE_sdk-peer");
const NOTES_CONFIG: &str = "home/plugins/notes.config.yml";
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

/// The same with `sdk_peer/` as the plugin `peer`, installed from the folder `peer`.
fn with_peer() -> Scratch {
    let scratch = with_profiles();
    scratch.write("peer/manifest.yaml", include_str!("sdk_peer/manifest.yaml"));
    scratch.script("peer/peer", &format!("exec {SDK_PEER:?}"));
    scratch.run("plugin install peer").ok();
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

fn summarize(host: &Serving) -> Response {
    host.webhook("notes", "summarize").send("Buy milk.")
}

/// Asserts that a request to the notes plugin runs `profile` and no other.
#[track_caller]
fn assert_runs(scratch: &Scratch, host: &Serving, profile: &str) {
    assert_eq!(summarize(host).ok(), format!("from {profile}"));
    assert_eq!(scratch.ran(), [profile]);
}

/// What the running `peer` knows of itself and of this request.
fn inspect(host: &Serving) -> Value {
    host.webhook("peer", "inspect").send("").json()
}

fn peer_pid(host: &Serving) -> u32 {
    serde_json::from_value(inspect(host)["pid"].take()).unwrap()
}

fn mode_of(path: impl AsRef<Path>) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o7777
}

/// Every name under `folder`, with each file's text.
fn tree(folder: &Path) -> BTreeMap<PathBuf, String> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(tree(&path));
            found.insert(path, String::new());
        } else {
            found.insert(path.clone(), String::from_utf8_lossy(&fs::read(path).unwrap()).into());
        }
    }
    found
}
