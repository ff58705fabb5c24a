//! `serve` over time: its start, changes, failing plugins and its end.

use spec_tests::e2e::{
    Gate, Running, Serving, Signal, assert_has, eventually, is_alive, signal, wait_until,
};

use crate::launch::failure_of;
use crate::{
    assert_runs, inspect, notes_manifest, peer_pid, run_notes, summarize, with_notes, with_peer,
    write_plugin,
};

fn wait_for_a_new_peer(host: &Serving, old: u32) {
    wait_until("the old process to end", || !is_alive(old));
    wait_until("the restart", || host.webhook("peer", "inspect").send("").status == 200);
}

#[test]
fn r07_plugins_that_start_before_the_wiring_are_served_from_the_moment_of_ready() {
    let scratch = with_notes();
    scratch.script("notes/notes", &format!("sleep 0.2; {}", run_notes()));
    scratch.run("plugin install notes").ok();
    let host = scratch.serve("");
    assert_eq!(scratch.listed("notes")["state"], "running");
    assert_runs(&scratch, &host, "a");
}

#[test]
fn ac_09_r13_each_change_has_reached_the_host_when_its_command_returns() {
    let scratch = with_peer();
    let host = scratch.serve("");
    let ends_the_process = |line: &str| {
        let pid = peer_pid(&host);
        scratch.run(line).ok();
        assert!(!is_alive(pid), "{line}");
    };
    ends_the_process("plugin config peer set words=3");
    ends_the_process("plugin config peer unset words");

    scratch.write("peer/manifest.yaml", scratch.read("peer/manifest.yaml").replace("1.0.0", "2.0"));
    ends_the_process("plugin install peer");
    assert_has(inspect(&host)["cwd"].as_str().unwrap(), "peer/2.0");

    ends_the_process("plugin disable peer");
    host.webhook("peer", "inspect").send("").refused(503, "is not running");
    assert_eq!(scratch.listed("peer")["state"], "disabled");
    scratch.run("plugin enable peer").ok();
    assert_eq!(scratch.listed("peer")["state"], "running");

    let pid = peer_pid(&host);
    write_plugin(&scratch, "notes", &notes_manifest(), &run_notes());
    scratch.run("plugin install notes").ok();
    assert_runs(&scratch, &host, "a");
    scratch.run("default set b").ok();
    assert_runs(&scratch, &host, "b");
    assert_eq!(peer_pid(&host), pid);

    ends_the_process("plugin remove peer");
    host.webhook("peer", "inspect").send("").refused(404, "is not installed");
}

#[test]
fn a_disabled_plugin_is_not_started() {
    let scratch = with_notes();
    scratch.run("plugin disable notes").ok();
    let host = scratch.serve("--spares 0");
    summarize(&host).refused(503, "is not running");
    assert_eq!(scratch.processes().len(), 1);
}

#[test]
fn a_crashed_plugin_is_restarted_and_listed_with_its_last_error() {
    let scratch = with_peer();
    assert_eq!(scratch.listed("peer")["state"], "stopped");
    let host = scratch.serve("");
    let pid = peer_pid(&host);
    signal(pid, Signal::KILL);
    wait_for_a_new_peer(&host, pid);
    assert_has(&scratch.run("plugin list").ok(), "running  it exited (signal: 9");
}

#[test]
fn a_plugin_that_keeps_failing_waits_longer_each_time_and_stops_no_other() {
    let scratch = with_notes();
    let host = scratch.serve("");
    let manifest = notes_manifest().replace("id: notes", "id: failing");
    let script = format!("[ -e ../data/mended ] && {}; echo no licence >&2; exit 1", run_notes());
    write_plugin(&scratch, "failing", &manifest, &script);
    assert_has(&scratch.run("plugin install failing").fails("the change is saved"), "no licence");
    assert_runs(&scratch, &host, "a");

    let waits = eventually("three failures", || {
        let log = host.process.stderr();
        let waits = log.lines().filter_map(|line| Some(line.split_once("retry_in=")?.1.to_owned()));
        Some(Vec::from_iter(waits.take(3))).filter(|waits| waits.len() == 3)
    });
    assert_eq!(waits, ["250ms", "500ms", "1s"]);
    wait_until("its state", || scratch.listed("failing")["state"] == "restarting");
    assert_has(&scratch.run("plugin list").ok(), "no licence");

    scratch.write("home/plugins/failing/data/mended", "");
    scratch.run("plugin enable failing").ok();
    assert_eq!(scratch.listed("failing")["state"], "running");
}

#[test]
fn a_save_starts_the_new_files_if_an_install_takes_the_old_ones_away() {
    let scratch = with_notes();
    let [hold, held] = ["hold", "held"].map(|name| scratch.path(name));
    let wait = format!("while [ -e {hold:?} ]; do : >{held:?}; sleep 0.01; done");
    scratch.script("notes/notes", &format!("{wait}; exec ./real"));
    scratch.script("notes/real", &run_notes());
    scratch.run("plugin install notes").ok();
    let host = scratch.serve("");

    scratch.write("hold", "");
    let save = Running::start(&mut scratch.command("plugin config notes set agent_profile=b"));
    wait_until("the restart to begin", || held.exists());
    let install = Running::start(&mut scratch.command("plugin install notes"));
    let gone = |folder| !scratch.path("home/plugins").join(folder).exists();
    wait_until("the old files to go", || gone("notes/0.1.0+reinstalled") && gone(".staging"));
    std::fs::remove_file(hold).unwrap();
    save.finish().ok();
    install.finish().ok();
    assert_runs(&scratch, &host, "b");
}

#[test]
#[ignore = "waits 30 s"]
fn a_plugin_that_never_shakes_hands_is_given_up_on() {
    let message = failure_of("echo loading >&2; sleep 600", "its handshake within 30s");
    assert_has(&message, "loading");
}

#[test]
#[ignore = "waits 12 s"]
fn a_plugin_that_stops_answering_is_restarted() {
    let scratch = with_peer();
    let host = scratch.serve("");
    let pid = peer_pid(&host);
    signal(pid, Signal::STOP);
    host.webhook("peer", "inspect").send("").refused(503, "the plugin failed");
    wait_for_a_new_peer(&host, pid);
    assert_has(&scratch.run("plugin list").ok(), "answered no health check");
}

#[test]
fn sigterm_and_sigint_end_it_cleanly_in_the_middle_of_a_call() {
    let scratch = with_notes();
    let gate = Gate::new(&scratch);
    scratch.profile_with("a", "--replace", gate.option());
    for stop in [Signal::TERM, Signal::INT] {
        let host = scratch.serve("");
        let _request = host.webhook("notes", "summarize").begin("hello");
        let held = gate.arrival();
        let ready = format!("ready http://{}\n", host.address);
        assert_eq!(host.process.stop(stop).ok(), ready);
        assert!(!is_alive(held.record.pid));
        scratch.assert_nothing_left();
    }
}

#[test]
fn sigterm_ends_it_while_a_plugin_is_still_starting() {
    let scratch = with_notes();
    scratch.script("notes/notes", "touch ../data/started; sleep 600");
    scratch.run("plugin install notes").ok();
    let host = Running::start(&mut scratch.command("serve --listen 127.0.0.1:0"));
    wait_until("the plugin", || scratch.path("home/plugins/notes/data/started").exists());
    assert_eq!(host.stop(Signal::TERM).ok(), "");
    scratch.assert_nothing_left();
}

#[test]
fn a_second_host_on_the_same_home_says_so() {
    let scratch = with_notes();
    let host = scratch.serve("");
    let cause = format!("a host is already running on this home, at {}", host.address);
    scratch.run("serve --listen 127.0.0.1:0").fails(&cause);
    scratch.run(&format!("serve --listen {}", host.address)).fails(&cause);
    assert_runs(&scratch, &host, "a");
    assert_eq!(scratch.listed("notes")["state"], "running");
}

#[test]
fn a_token_replaced_under_a_running_host_calls_for_a_restart() {
    let scratch = with_notes();
    let host = scratch.serve("");
    std::fs::remove_file(scratch.path("home/token")).unwrap();
    scratch.run("plugin list").fails("restart it");
    let old = host.token.clone();
    host.stop();
    assert_ne!(scratch.serve("").token, old);
}
