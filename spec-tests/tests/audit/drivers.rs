//! Drivers that cannot do everything, and drivers that go wrong.

use spec_tests::e2e::{Running, Signal, assert_has, assert_lacks, wait_until};

use crate::{Audited, broken, in_parallel, scratch};

const STARTED: &str = r#"read _; echo '{"ok": {"name": "fake", "version": "1"}}'"#;

#[test]
fn a_driver_that_goes_wrong_ends_the_audit_with_its_last_words_and_leaves_nothing() {
    let agreeable = format!(r#"{STARTED}; while read _; do echo '{{"ok": null}}'; done"#);
    let cases = vec![
        ("exit 7".into(), r#"at "start": it ended with no reply"#),
        (format!("{STARTED}; read _; kill -9 $$"), r#"at "install": it ended with no reply"#),
        ("echo hello; sleep 600".into(), r#"it printed "hello" in place of a reply"#),
        ("cat /dev/zero".into(), "it printed a line of over"),
        (r#"echo '{"ok": {"name": 3}}'; sleep 600"#.into(), "its result is malformed"),
        (r#"echo '{"error": "no\u001b[2J disk"}'"#.into(), r"no\u{1b}[2J disk"),
        (r#"echo '{"cannot": "on strike"}'"#.into(), "on strike"),
        (agreeable, "did not reach the probe plugin"),
    ];
    in_parallel(cases.into_iter().rev().collect(), |(driver, cause): (String, _)| {
        let scratch = scratch();
        let driver = format!("sleep 600 >/dev/null 2>&1 & echo my last words >&2; {driver}");
        let message = broken(scratch.run_with("audit --driver", &[&driver]));
        assert_has(&message, cause);
        assert_has(&message, "my last words");
        assert_lacks(&message, "\x1b");
        scratch.assert_nothing_left();
    });
}

#[test]
fn a_driver_that_hangs_is_given_up_on_and_killed() {
    let scratch = scratch();
    let driver = "trap '' TERM; sleep 600";
    let message = broken(scratch.run_with("audit --driver-timeout 100ms --driver", &[driver]));
    assert_has(&message, "no reply within 100ms");
    scratch.assert_nothing_left();
}

#[test]
fn an_audit_that_is_killed_leaves_nothing() {
    let scratch = scratch();
    let audit = Running::start(&mut scratch.command("audit"));
    let is_running = |part: &str| scratch.processes().iter().any(|(_, line)| line.contains(part));
    wait_until("the audit to get going", || {
        is_running("audit probe") && is_running("audited-agent")
    });
    let _ = audit.stop(Signal::KILL);
    scratch.assert_nothing_left();
}

#[test]
fn what_a_driver_cannot_do_is_a_gap_with_its_reason() {
    let driver = r#"utility-host audit driver | sed -u 's/.*"profiles".*/{"cannot": "no meter"}/'"#;
    let audited = Audited::run(&scratch(), "--only .1", &["--driver", driver]).exits(3);
    assert_eq!(audited.verdicts()[0], "partial");
    assert_eq!(audited.with("skipped"), ["default-read-once"]);
    assert_has(&audited.stdout, "SKIPPED no meter\n  default-read-once");
}

#[test]
fn a_driver_that_exits_at_an_unknown_operation_is_sent_no_newer_one() {
    let line = "--only override-edited,override-runs";
    let audited = Audited::host(&scratch(), "exits_at_an_unknown_operation", line).exits(0);
    assert_eq!(audited.with("not_applicable"), ["override-edited"]);
    Audited::run(&scratch(), "--only override-edited", &[]).exits(0);
    // An audit in which nothing was tested is no pass.
    Audited::host(&scratch(), "version_1", "--only override-edited").exits(3);
}

#[test]
fn a_folder_without_kandev_is_refused() {
    let scratch = scratch();
    assert_has(&broken(scratch.run("audit --kandev user")), "holds kandev and agentctl");
    scratch.assert_nothing_left();
}
