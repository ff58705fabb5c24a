//! The Go example host, and the faults that were planted in copies of it without sight of the audit.
//!
//! Each patch in `spec-tests/planted` holds one round of faults, which `PLANTED_FAULT` chooses
//! among. The table beside it has each fault's name, its criterion, and what it does.

use std::process::Command;

use spec_tests::e2e::{Scratch, repository, tool};

use crate::{Audited, scratch};

/// The faults that the audit is known not to fail, and why.
const MISSED: [(&str, &str); 6] = [
    ("hung_agent_stderr_logged", "it is an advisory"),
    ("stale_config_on_failed_read", "a host may keep a configuration in memory"),
    ("id_cut_after_escaping", "no criterion says where an ID is cut"),
    ("crash_logs_agent_stderr", "it is an advisory"),
    ("text_before_permission_lost", "a host may drop what an agent says before it turns to a tool"),
    ("request_limit_in_decimal", "a host may have a lower limit"),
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

#[test]
#[ignore = "needs Go, and takes many minutes"]
fn long_search_finds_the_planted_faults() {
    let mut missed = Vec::new();
    for (round, line) in [
        ("first", "--seed 11"),
        ("second", "--seed 22"),
        ("third", "--seed 33"),
        ("decoder", "fuzz --seed 1"),
    ] {
        let scratch = scratch();
        for (name, driver) in plant(&scratch, round) {
            match Audited::run(&scratch, line, &["--driver", &driver]) {
                Audited { code: 0, .. } => missed.push(name),
                audited => audited.exits(1).assert_replays_fail_again(&scratch),
            }
        }
    }
    assert_eq!(missed, MISSED.map(|(name, _)| name));
}
