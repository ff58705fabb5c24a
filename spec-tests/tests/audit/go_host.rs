//! The Go example host, and the faults that were planted in copies of it without sight of the audit.
//!
//! Each patch in `spec-tests/planted` holds one round of faults, which `PLANTED_FAULT` chooses
//! among. The table beside it has each fault's name, its criterion, and what it does.

use std::collections::BTreeMap;
use std::process::Command;

use spec_tests::e2e::{Scratch, repository, tool};

use crate::{Audited, in_parallel, scratch};

/// The faults that the audit is known not to fail, and why.
const MISSED: [(&str, &str); 16] = [
    ("hung_agent_stderr_logged", "it is an advisory"),
    ("stale_config_on_failed_read", "a host may keep a configuration in memory"),
    ("id_cut_after_escaping", "no criterion says where an ID is cut"),
    ("crash_logs_agent_stderr", "it is an advisory"),
    ("text_before_permission_lost", "a host may drop what an agent says before it turns to a tool"),
    ("request_limit_in_decimal", "a host may have a lower limit"),
    ("config_last_good", "a host may keep a configuration in memory"),
    ("crash_logs_stderr_tail", "it is an advisory"),
    ("default_resolution_shared", "no scenario changes the default while a read hangs"),
    ("crash_report_logs_stderr", "it is an advisory"),
    ("slow_default_read_uses_last_value", "it needs more than the default number of calls"),
    ("launch_retry_skips_recheck", "no scenario holds an agent at its start"),
    ("declined_request_logged", "the agent's requests never quote the prompt"),
    (
        "tool_call_discards_earlier_text",
        "a host may drop what an agent says before it turns to a tool",
    ),
    ("default_resolution_coalesced", "no scenario changes the default while a read hangs"),
    ("failed_agent_stderr_logged", "it is an advisory"),
];

#[test]
#[ignore = "needs Go"]
fn the_go_example_passes() {
    let (scratch, host) = (scratch(), tool("go-host"));
    let driver = ["--driver", host.to_str().unwrap()];
    let audited = Audited::run(&scratch, "--seed 1 --calls 300", &driver).exits(0);
    assert_eq!(audited.verdicts(), ["pass"; 12]);
    assert!(audited.with("not_applicable").is_empty());
    scratch.assert_nothing_left();
}

/// Builds the example with a round's patch, and gives the name and the driver of each fault.
fn plant(scratch: &Scratch, round: &str) -> Vec<(String, String)> {
    let file = |extension| repository(&format!("spec-tests/planted/{round}.{extension}"));
    let script = r#"cp -R "$1" "$3" && cd "$3" && git apply "$2" && go generate ./... && go build -o host ."#;
    let paths = [repository("examples/go-host"), file("patch"), scratch.path(round)];
    assert!(Command::new("sh").args(["-c", script, "sh"]).args(paths).status().unwrap().success());
    let table = std::fs::read_to_string(file("tsv")).unwrap();
    let names = table.lines().map(|row| row.split('\t').next().unwrap());
    let host = scratch.path(&format!("{round}/host"));
    names.map(|name| (name.into(), format!("PLANTED_FAULT={name} {host:?}"))).collect()
}

#[test]
#[ignore = "needs Go"]
fn a_fault_that_needs_a_queue_is_found_by_a_generated_scenario() {
    let scratch = scratch();
    let faults = plant(&scratch, "second");
    let (_, driver) = faults.iter().find(|(name, _)| name == "slot_leak_on_recheck").unwrap();
    let line = "--seed 22 --only random-sequences";
    Audited::run(&scratch, line, &["--driver", driver]).exits(1);
}

/// Faults that each need a step or a rule of their own, with the scenario that the audit gave.
#[test]
#[ignore = "needs Go"]
fn a_planted_fault_fails_its_scenario_and_the_example_passes_it() {
    let scratch = scratch();
    let faults = BTreeMap::from_iter(
        ["fifth", "sixth", "eighth", "ninth"].into_iter().flat_map(|it| plant(&scratch, it)),
    );
    let scenarios = vec![
        ("upgrade_drops_marked_config", "mark,save,install,call-saved"),
        ("unset_default_remembered_in_outage", "call,default-a,call-unreadable"),
        ("refusals_paced_by_runner", "hold-b-x4,call-denied,release"),
        ("save_diff_misses_removed_keys", "save-b,save,call-saved"),
        ("disable_detaches_workspace", "disable-workspace,enable-workspace,call-workspace"),
        ("same_version_keeps_record", "call,install-refused-same_version,call"),
        ("blocked_turn_opens_session", "call-b-fail-blocked"),
        ("rejected_package_grants", "install-denied-granted-damaged,default-a,call-denied"),
        ("upgrade_pins_dropped_preference", "default-a,save-second-b,install-second,call-second"),
        (
            "slow_default_read_uses_last_value",
            "default-a,call,default-b,call-default_stalled-expire_late",
        ),
    ];
    in_parallel(scenarios, |(name, scenario)| {
        let line = format!("--replay {scenario}");
        Audited::run(&crate::scratch(), &line, &["--driver", &faults[name]]).exits(1);
        let example = tool("go-host");
        Audited::run(&crate::scratch(), &line, &["--driver", example.to_str().unwrap()]).exits(0);
    });
}

/// Each fault gets up to three seeds, since some need a rare meeting of steps.
#[test]
#[ignore = "needs Go, and takes hours"]
fn long_search_finds_the_planted_faults() {
    let hosts = [
        "first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth",
        "tenth",
    ];
    let mut missed = Vec::new();
    for (round, command) in hosts.map(|it| (it, "")).into_iter().chain([("decoder", "fuzz")]) {
        let scratch = scratch();
        for (name, driver) in plant(&scratch, round) {
            let audit = |seed| {
                Audited::run(&scratch, &format!("{command} --seed {seed}"), &["--driver", &driver])
            };
            match (1..=3).map(audit).find(|audited| audited.code != 0) {
                Some(audited) => audited.exits(1).assert_replays_fail_again(&scratch),
                None => missed.push(name),
            }
        }
    }
    assert_eq!(missed, MISSED.map(|(name, _)| name));
}
