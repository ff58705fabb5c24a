//! Spare agents, limits, and how the host holds up under load and faults.

mod clients;
mod database;
mod kills;
mod queue;
mod soak;
mod spares;
#[cfg(target_os = "linux")]
mod surroundings;
mod unruly;

use spec_tests::e2e::{Running, Scratch, Serving, ShellAgent};

const HOST: &str = env!("CARGO_BIN_EXE_host-under-test");
const NOTES: &str = env!("CARGO_BIN_EXE_notes-under-test");

/// Shell that takes an agent through its start, and then goes on.
fn open_session() -> String {
    ShellAgent::default().on(ShellAgent::PING, "reply null; break").script()
}

/// A home with the example plugin under each of `ids`.
fn home_with_notes(ids: &[&str]) -> Scratch {
    let scratch = Scratch::new(HOST);
    for id in ids {
        install_notes(&scratch, id, "");
    }
    scratch
}

/// A home with the example plugin, whose default is the [`shell_profile`] `a` with this body.
fn home_with_default(body: &str) -> Scratch {
    let scratch = home_with_notes(&["notes"]);
    shell_profile(&scratch, "a", body);
    scratch.run("default set a").ok();
    scratch
}

/// Starts `serve` from a shell that first runs `prelude`. That may give it options with `set --`,
/// and name a program to run it under in `$wrapper`.
fn serve_after(scratch: &Scratch, prelude: &str) -> Serving {
    let line = format!("{prelude}\nexec $wrapper utility-host serve --listen 127.0.0.1:0 \"$@\"");
    scratch.once_ready(Running::start(scratch.program("/bin/sh").args(["-c", &line])))
}

/// Installs the example plugin as `id`, behind a shell script that first runs `before`.
fn install_notes(scratch: &Scratch, id: &str, before: &str) {
    let manifest = include_str!("../../../examples/notes.yaml");
    scratch
        .write(&format!("{id}/manifest.yaml"), manifest.replace("id: notes", &format!("id: {id}")));
    scratch.script(&format!("{id}/notes"), &format!("{before}\nexec {NOTES:?}"));
    scratch.run(&format!("plugin install {id}")).ok();
}

/// Adds a profile whose agent is a shell script. `$agent` there starts a scripted agent that
/// answers `from ID` and records its prompts.
fn shell_profile(scratch: &Scratch, id: &str, body: &str) {
    let records = scratch.path("records");
    let agent = format!(
        "export SCRIPTED_AGENT_LABEL={id} SCRIPTED_AGENT_REPLY='from {id}' \
         SCRIPTED_AGENT_RECORD={records:?}\nagent='utility-host scripted-agent'\n{body}"
    );
    let script = scratch.script(&format!("agent-{id}"), &agent);
    scratch.run_with(&format!("profile add {id} --"), &[&script]).ok();
}
