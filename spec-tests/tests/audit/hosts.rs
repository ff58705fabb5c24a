//! The verdicts on hosts.

use std::collections::BTreeSet;

use spec_tests::e2e::{Running, assert_has};
use utility_host::audit::listing;

use crate::{Audited, broken, in_parallel, scratch};

#[test]
fn the_reference_host_passes_every_check_and_leaves_nothing() {
    let scratch = scratch();
    let audited = Audited::run(&scratch, "--seed 1", &[]).exits(0);
    assert_eq!(audited.verdicts(), ["pass"; 12]);
    assert_eq!(audited.with("pass").len(), audited.checks().len());
    assert!(audited.checks().len() >= 60);
    assert_has(&audited.stdout, "12 of 12 criteria pass");
    assert_eq!(audited.report["criteria"][6]["id"], "AC-PLUGINS-EXPLICIT-UTILITY-001.7");

    scratch.assert_nothing_left();
    assert!(!scratch.path("home").exists());
    assert_eq!(scratch.path("user").read_dir().unwrap().count(), 0);
}

/// Four audits at once keep more than two cores busy.
#[test]
#[ignore = "takes minutes"]
fn fifty_runs_give_the_same_verdicts() {
    let passes = |seed: u32| {
        let audited = Audited::run(&scratch(), &format!("--seed {seed}"), &[]).exits(0);
        assert_eq!(audited.with("pass").len(), audited.checks().len(), "{}", audited.stdout);
    };
    (0..10).for_each(passes);
    in_parallel((10..50).collect(), passes);
}

#[test]
fn a_host_that_refuses_everything_passes_no_check_that_calls_it() {
    let audited = Audited::host(&scratch(), "refuses_everything", "--seed 1").exits(1);
    assert_eq!(audited.verdicts(), ["fail"; 12]);
    assert_eq!(audited.with("pass"), ["old-rpc-documented"]);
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
fn a_prompt_in_the_log_of_a_host_is_found() {
    let audited = Audited::host(&scratch(), "logs_the_prompt", "--only log-holds-no-prompt");
    assert_eq!(audited.exits(1).checks()[0]["evidence"], "reported");
}

#[test]
fn a_failing_sequence_is_shrunk_and_its_command_replays_it() {
    let scratch = scratch();
    let line = "--only random-sequences --seed 1";
    let audited = Audited::host(&scratch, "remembers_an_override", line).exits(1);
    let command = audited.checks()[0]["replay"].as_str().unwrap();
    assert_has(&audited.stdout, command);
    // No single call can show this fault.
    let (_, steps) = command.split_once("--replay ").unwrap();
    assert_eq!(steps.split(',').count(), 2, "{steps}");

    let replayed = Running::start(scratch.program("sh").args(["-c", command])).finish();
    assert_eq!(replayed.status.code(), Some(1), "{}", replayed.stderr);
    assert_has(&replayed.stdout, command);
    Audited::run(&scratch, &format!("--replay {steps}"), &[]).exits(0);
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
