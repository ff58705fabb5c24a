//! Agents, plugins and inputs that go past the limits, with the host's memory capped.

use std::fs;

use spec_tests::e2e::{Finished, Gate, Running, Scratch, assert_has, wait_until};
use tokio::io::{AsyncReadExt, duplex, repeat};
use utility_host::host::runner::Session;
use utility_host::invocation::Agent;

use super::{home_with_default, home_with_notes, install_notes, open_session, shell_profile};

/// Runs a shell command line in which no process can have over 160 MiB of data.
fn capped(scratch: &Scratch, line: &str) -> Finished {
    let line = format!("ulimit -d {}; {line}", 160 << 10);
    Running::start(scratch.program("/bin/sh").args(["-c", &line])).finish()
}

#[test]
fn an_agent_may_flood_its_stderr() {
    let scratch = home_with_default("head -c 200000000 /dev/zero >&2; exec $agent");
    assert_eq!(capped(&scratch, "utility-host invoke hello").ok(), "from a\n");
}

#[test]
fn an_endless_line_is_refused() {
    for before in ["", &open_session()] {
        let scratch = home_with_default(&format!("{before} exec cat /dev/zero"));
        capped(&scratch, "utility-host invoke hello").fails("a line of over 33554432 bytes");
        scratch.assert_nothing_left();
    }
}

#[tokio::test]
async fn an_agent_that_prints_without_pause_is_still_asked() {
    let (input, mut heard) = duplex(1024);
    let opened = Session::initialize(repeat(b'x'), input, &Agent::default()).await;
    assert!(opened.is_err());
    let mut request = String::new();
    heard.read_to_string(&mut request).await.unwrap();
    assert_has(&request, "initialize");
}

#[test]
fn r06_a_10_mib_answer_reaches_a_plugin_and_an_endless_one_is_refused() {
    let chunk = "x".repeat(1 << 16);
    let scratch = home_with_notes(&["notes"]);
    for (id, chunks) in [("large", 160), ("endless", usize::MAX / 2)] {
        let add =
            format!("profile add {id} -- utility-host scripted-agent --repeat {chunks} --reply");
        scratch.run_with(&add, &[&chunk]).ok();
    }
    scratch.run("default set large").ok();
    let answer = capped(&scratch, "utility-host plugin call notes --webhook summarize").ok();
    assert!(answer == chunk.repeat(160), "{} bytes", answer.len());
    capped(&scratch, "utility-host invoke --profile endless hi")
        .fails("answer is over 16777216 bytes");
}

#[test]
fn an_agent_that_never_reads_ends_at_the_deadline() {
    let scratch = home_with_default(&(open_session() + "exec sleep 600"));
    scratch.pipe("invoke --timeout 1s -", "x".repeat(1 << 20)).fails("no answer within 1s");
    scratch.assert_nothing_left();
}

#[test]
fn ac_07_a_cancelled_agent_that_ignores_sigterm_is_killed_with_its_children() {
    let scratch = home_with_notes(&["notes"]);
    let gate = Gate::new(&scratch);
    shell_profile(
        &scratch,
        "a",
        &format!("trap '' TERM; sleep 601 & $agent {}; sleep 602", gate.option()),
    );
    scratch.run("default set a").ok();
    let host = scratch.serve("--spares 0");
    // The first call starts a guard, which stays.
    let processes = || {
        Vec::from_iter(scratch.processes().into_iter().filter(|it| !it.1.contains("host-guard")))
    };
    let idle = processes();

    let call = host.webhook("notes", "summarize").begin("notes");
    let _held = gate.arrival();
    assert!(processes().len() > idle.len() + 2);
    drop(call);
    wait_until("the agent's group to end", || processes() == idle);
}

#[test]
fn a_plugin_may_flood_its_output() {
    let scratch = home_with_default("exec $agent");
    install_notes(&scratch, "notes", "head -c 200000000 /dev/zero >&2; yes >&2 &");
    assert_eq!(
        capped(&scratch, "utility-host plugin call notes --webhook summarize").ok(),
        "from a"
    );

    install_notes(&scratch, "notes", "cat /dev/zero");
    capped(&scratch, "utility-host plugin call notes --webhook summarize")
        .fails("a line of over 16384 bytes");
    scratch.assert_nothing_left();
}

#[test]
fn endless_input_is_refused() {
    let scratch = home_with_notes(&["notes"]);
    scratch.script("huge/notes", "");
    std::os::unix::fs::symlink("/dev/zero", scratch.path("huge/manifest.yaml")).unwrap();
    for (line, refusal) in [
        ("invoke - < /dev/zero", "over the limit of 4194304 bytes"),
        (
            "plugin call notes --webhook summarize --body @/dev/zero",
            "over the limit of 16777216 bytes",
        ),
        ("plugin config notes set --from-file key=/dev/zero", "over the limit of 1048576 bytes"),
        ("plugin install huge", "manifest.yaml: the file is over 1048576 bytes"),
        ("plugin install /dev/zero", "not a tar.gz"),
    ] {
        capped(&scratch, &format!("utility-host {line}")).fails(refusal);
    }
}

#[test]
fn a_long_tmpdir_and_a_home_with_spaces_and_accents_work() {
    let scratch = home_with_notes(&["notes"]);
    scratch.profile("a");
    scratch.run("default set a").ok();
    let home = scratch.path("Zoë's café | $HOME");
    fs::rename(scratch.path("home"), &home).unwrap();
    let temporary = scratch.path(&"t".repeat(120));
    fs::create_dir(&temporary).unwrap();

    let mut call = scratch.command("plugin call notes --webhook summarize");
    call.env("UTILITY_HOST_HOME", home).env("TMPDIR", &temporary);
    assert_eq!(Running::start(&mut call).finish().ok(), "from a");
    assert!(scratch.take_records()[0].cwd.starts_with(scratch.agents_folder()));
    assert_eq!(fs::read_dir(temporary).unwrap().count(), 0);
}

#[test]
fn the_host_makes_room_for_its_plugins_descriptors() {
    let scratch = home_with_notes(&["n1", "n2", "n3", "n4"]);
    let line = "ulimit -Sn 24; exec utility-host serve --listen 127.0.0.1:0";
    let mut host = Running::start(scratch.program("/bin/sh").args(["-c", line]));
    host.first_line();
    let plugins = scratch.run("plugin list --json").json();
    assert!(plugins.as_array().unwrap().iter().all(|it| it["state"] == "running"), "{plugins}");
}
