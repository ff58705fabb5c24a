//! The verdicts on hosts.

use std::collections::BTreeSet;

use spec_tests::e2e::assert_has;
use utility_host::audit::listing;
use utility_host::spec::{AC_1, AC_12};

use crate::{Audited, broken, scratch};

fn reference_passes_every_check_and_leaves_nothing(line: &str) -> Audited {
    let scratch = scratch();
    let audited = Audited::run(&scratch, line, &[]).exits(0);
    assert_eq!(audited.verdicts(), ["pass"; 12]);
    assert_eq!(audited.with("pass").len(), audited.checks().len());
    assert!(audited.checks().len() >= 60);
    assert_has(&audited.stdout, "12 of 12 criteria pass");
    assert_eq!(audited.report["criteria"][6]["id"], "AC-PLUGINS-EXPLICIT-UTILITY-001.7");

    scratch.assert_nothing_left();
    assert!(!scratch.path("home").exists());
    assert_eq!(scratch.path("user").read_dir().unwrap().count(), 0);
    audited
}

#[test]
fn the_reference_host_passes_a_short_audit() {
    reference_passes_every_check_and_leaves_nothing("--seed 1 --calls 1");
}

#[test]
#[ignore = "judges thousands of calls"]
fn the_reference_host_passes_the_default_audit() {
    let audited = reference_passes_every_check_and_leaves_nothing("--seed 1");
    assert!(audited.report["exploration"]["calls"].as_u64().unwrap() >= 3000);
}

#[test]
#[ignore = "confirms a dozen failures"]
fn a_host_that_refuses_everything_passes_no_check() {
    let scratch = scratch();
    let audited = Audited::host(&scratch, "refuses_everything", "--seed 1 --calls 1").exits(1);
    assert!(!audited.verdicts().contains(&"pass"), "{}", audited.stdout);
    assert_eq!(audited.with("pass"), [""; 0]);
    audited.assert_replays_fail_again(&scratch);
}

#[test]
fn an_old_host_is_judged_on_its_refusal_alone() {
    let audited = Audited::host(&scratch(), "old", "").exits(3);
    let mut expected = ["untested"; 12];
    expected[9] = "pass";
    assert_eq!(audited.verdicts(), expected);
    assert_has(&audited.stdout, "predates the contract");
}

#[test]
fn a_host_that_is_still_starting_is_not_taken_for_an_old_one() {
    let only = "--only override-runs,change-survives-restart";
    let audited = Audited::host(&scratch(), "starts_slowly", only).exits(0);
    assert_eq!(audited.with("pass").len(), 2);
}

#[test]
#[ignore = "confirms a failure"]
fn a_prompt_in_the_log_of_a_host_is_shown_with_its_line() {
    let scratch = scratch();
    let audited = Audited::host(&scratch, "logs_the_prompt", "--only log-holds-no-prompt").exits(1);
    assert_eq!(audited.checks()[0]["evidence"], "reported");
    assert_has(&audited.stdout, "asked ");
    audited.assert_replays_fail_again(&scratch);
}

#[test]
#[ignore = "shrinks and confirms failures"]
fn a_failing_sequence_is_shrunk_and_its_command_replays_it() {
    let scratch = scratch();
    let line = "--only random-sequences --seed 1 --calls 1";
    let audited = Audited::host(&scratch, "remembers_an_override", line).exits(1);
    let command = audited.checks()[0]["replay"].as_str().unwrap();
    assert_has(&audited.stdout, command);
    // No single call can show this fault.
    let (_, steps) = command.split_once("--replay ").unwrap();
    assert_eq!(steps.split(',').count(), 2, "{steps}");

    audited.assert_replays_fail_again(&scratch);
    Audited::run(&scratch, &format!("--replay {steps} --tries 2"), &[]).exits(0);
}

#[test]
#[ignore = "waits for what a host does after its last call"]
fn a_replay_fails_under_the_criterion_that_is_broken_and_prints_itself() {
    let line = "--replay default-a,call-b,call";
    let audited = Audited::host(&scratch(), "remembers_an_override", line).exits(1);
    assert_eq!(audited.of(AC_1, "fail"), ["random-sequences"]);
    assert!(audited.checks()[0]["replay"].as_str().unwrap().ends_with(line));
}

#[test]
#[ignore = "waits for what a host does after its last call"]
fn a_leak_by_the_call_that_finds_out_the_contract_does_not_break_a_replay() {
    let audited = Audited::host(&scratch(), "logs_the_prompt", "--replay call").exits(1);
    assert_eq!(audited.of(AC_12, "fail"), ["random-sequences"]);
}

#[test]
fn a_criterion_does_not_pass_on_some_of_its_checks() {
    let audited = Audited::run(&scratch(), "--only default-runs --only .10", &[]).exits(0);
    let mut expected = ["untested"; 12];
    (expected[0], expected[9]) = ("partial", "pass");
    assert_eq!(audited.verdicts(), expected);
}

#[test]
fn a_name_that_matches_nothing_is_an_error() {
    let scratch = scratch();
    assert_has(&broken(scratch.run("audit --only default-runs,plugin-log")), "\"plugin-log\"");
    assert_has(&broken(scratch.run("audit --only old-rpc-documented")), "audit list");
    assert_has(&broken(scratch.run("audit --only .13")), "audit list");
    assert_has(&broken(scratch.run("audit --replay call,dance")), "\"dance\"");
    assert_has(&broken(scratch.run("audit explain dance")), "audit list");
}

#[test]
fn list_and_explain_show_the_checks() {
    let scratch = scratch();
    let ids: BTreeSet<_> = listing().iter().map(|it| it.check.id).collect();
    assert_eq!(scratch.run("audit list --json").json().as_array().unwrap().len(), ids.len());
    let listed = scratch.run("audit list").ok();
    ids.iter().for_each(|id| assert_has(&listed, &format!("\n{id} ")));

    let explained = scratch.run("audit explain override-padded").ok();
    for part in ["AC-PLUGINS-EXPLICIT-UTILITY-001.4", "R2: ", "2. call with the ID of profile B b"]
    {
        assert_has(&explained, part);
    }
    assert_has(&scratch.run("audit explain .4").ok(), "override-padded");
}
