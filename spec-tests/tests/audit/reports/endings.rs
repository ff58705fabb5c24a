//! A run that breaks off replaces an earlier run's reports too.

use serde_json::{Value, json};
use spec_tests::e2e::{Running, Scratch, Signal, assert_has, wait_until};

use crate::{broken, scratch};

const REPORTS: &str = "--json r.json --junit r.xml --html r.html --markdown r.md";
const FILES: [&str; 4] = ["r.json", "r.xml", "r.html", "r.md"];

fn with_old_reports() -> Scratch {
    let scratch = scratch();
    FILES.iter().for_each(|name| drop(scratch.write(name, "yesterday")));
    scratch
}

/// Asserts that each report gives `reason`, and returns what was running.
#[track_caller]
fn broke_off(scratch: &Scratch, reason: &str) -> Value {
    let report: Value = serde_json::from_str(&scratch.read("r.json")).unwrap();
    let running = &report["broke_off"]["running"];
    assert_eq!(report["result"], "broken");
    for text in FILES.map(|name| scratch.read(name)) {
        assert_has(&text, reason);
        running.as_str().iter().for_each(|check| assert_has(&text, check));
    }
    assert_has(&scratch.read("r.xml"), "<error");
    running.clone()
}

/// The reference host's driver, until it is asked to restart the host. Then it runs `command`.
fn driver_that_at_a_restart(command: &str) -> String {
    let relay = format!(r#"case $line in *'"restart"'*) {command};; esac; printf '%s\n' "$line""#);
    format!("while read -r line; do {relay}; done | utility-host audit driver")
}

#[test]
fn a_bad_option_is_reported() {
    for (line, reason) in [
        ("--skip no-such-check", "names no check"),
        ("--only R6 --skip r6", "leaves no check"),
        ("--guide absent.md", "absent.md"),
        ("--baseline absent.json", "absent.json"),
        ("fuzz --only default-runs", "names no check"),
        ("plugin absent --webhook x --env PATH", "KEY=VALUE"),
    ] {
        let scratch = with_old_reports();
        assert_has(&broken(scratch.run(&format!("audit {line} {REPORTS}"))), reason);
        assert_eq!(broke_off(&scratch, reason), json!(null));
        assert_has(&broken(scratch.run("audit compare r.json r.json")), "broke off");
    }
}

#[test]
fn a_driver_that_fails_is_reported_with_the_check_that_it_failed_in() {
    let scratch = with_old_reports();
    let line = format!("audit --only change-survives-restart,one-run {REPORTS} --driver");
    broken(scratch.run_with(&line, &[&driver_that_at_a_restart("exit")]));
    assert_eq!(broke_off(&scratch, "it ended with no reply"), "change-survives-restart");
}

#[test]
fn a_signal_is_reported() {
    let check = "change-survives-restart";
    for (signal, code, reason, running) in [
        (Signal::INT, Some(130), "SIGINT", json!(check)),
        (Signal::TERM, Some(143), "SIGTERM", json!(check)),
        (Signal::KILL, None, "it was killed", json!(null)),
    ] {
        let scratch = with_old_reports();
        let driver =
            driver_that_at_a_restart(&format!(": >{:?}; sleep 600", scratch.path("asked")));
        let line = format!("audit --only {check} {REPORTS} --driver");
        let audit = Running::start(scratch.command(&line).arg(driver));
        wait_until("the check to begin", || scratch.path("asked").exists());
        assert_eq!(audit.stop(signal).status.code(), code);
        assert_eq!(broke_off(&scratch, reason), running);
        scratch.assert_nothing_left();
    }
}
