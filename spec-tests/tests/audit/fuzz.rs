//! `audit fuzz`, on the reference, on faulty decoders and on Kandev.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use spec_tests::e2e::{
    Kandev, Scratch, assert_has, eventually, in_loopback_namespace, repository, tool,
};
use spec_tests::gallery;
use utility_host::audit::fuzz::listing;

use crate::{Audited, SUBJECT, broken, in_parallel, scratch};

/// Each check that did not pass, with its finding.
fn findings(audited: &Audited) -> Vec<String> {
    let line =
        |check: &Value| Some(format!("{}: {}", check["id"].as_str()?, check["finding"].as_str()?));
    audited.checks().iter().filter_map(line).collect()
}

/// Runs the replay command of the entry with this finding, and asserts that it finds the same.
#[track_caller]
fn assert_replays(scratch: &Scratch, audited: &Audited, finding: &str) {
    let check = audited.checks().iter().find(|it| it["finding"] == finding);
    let check = check.unwrap_or_else(|| panic!("no {finding:?} in:\n{}", audited.stdout));
    let command = format!("{} --json replay.json", check["replay"].as_str().unwrap());
    let status = scratch.program("/bin/sh").args(["-c", &command]).output().unwrap().status;
    assert_eq!(status.code(), Some((check["status"] == "fail").into()), "{command}");
    assert_has(&scratch.read("replay.json"), finding);
}

#[test]
fn the_reference_passes_the_slice() {
    let scratch = scratch();
    let audited = Audited::run(&scratch, "fuzz --slice --seed 1", &[]).exits(0);
    assert_eq!(audited.with("pass"), listing().map(|it| it.check.id).collect::<Vec<_>>());
    assert_has(&audited.stdout, "reached an agent");
    scratch.assert_nothing_left();
}

#[test]
fn a_run_that_is_too_short_for_a_check_is_no_pass() {
    let audited = Audited::run(&scratch(), "fuzz --inputs 1 --seed 1", &[]).exits(3);
    assert_has(&audited.stdout, "the run ended before any input for it");
}

#[test]
fn a_replay_shows_the_bytes_their_fields_and_what_ran() {
    let (scratch, line) = (scratch(), "fuzz --replay new/00000000080a01781800120178");
    let audited = Audited::host(&scratch, "stops_at_an_unknown_field", line).exits(1);
    let finding = "wire-decoding: runs the wrong profile for a request with an unknown field";
    assert_eq!(findings(&audited), [finding]);
    for line in [
        "the body, 13 bytes: 00000000080a01781800120178",
        r#"{ prompt = "x", field 3 = varint 0x00, profile_id = "x" }"#,
        "expected: FailedPrecondition, and nothing runs",
        r#"the default profile "main" ran "x""#,
    ] {
        assert_has(&audited.stdout, line);
    }
    // A check that met no input does not pass.
    assert!(!audited.with("pass").contains(&"wire-permission"));
}

#[test]
fn bad_arguments_are_refused_before_a_host_starts() {
    let scratch = scratch();
    let refused = |line: &str| broken(scratch.run(&format!("audit fuzz --driver false {line}")));
    for input in
        ["new", "new/0", "mid/00", "new/00/split", "new/00_99999999999", "new/00/header/a:/00"]
    {
        assert_has(&refused(&format!("--replay {input}")), "expected what a finding prints");
    }
    assert_has(&refused("--only default-runs"), "names no check");
    assert_has(&refused("--time 1s --inputs 5"), "cannot be used with");
}

#[test]
fn a_host_that_serves_no_call_is_not_passed() {
    for (name, reason) in
        [("old", "predates the contract"), ("refuses_everything", "serves no plain call")]
    {
        let audited = Audited::host(&scratch(), name, "fuzz").exits(3);
        assert_eq!(audited.with("skipped").len(), listing().count());
        assert_has(&audited.stdout, reason);
    }
}

/// Each fault of the gallery's wire adapters and decoders, the check that it fails, and the finding.
#[rustfmt::skip]
const FAULTS: [(&str, &str, &str); 22] = [
    ("takes_the_first_profile_id", "wire-decoding", "runs the wrong profile for a request with a repeated field"),
    ("drops_a_damaged_profile_id", "wire-malformed", "does not refuse a request with a profile_id that is not UTF-8"),
    ("old_rpc_skips_permission", "wire-permission", "skips the permission check for a plain request on the old RPC from a plugin without permission"),
    ("flattens_statuses", "wire-errors", "gives a wrong error for a plain request"),
    ("calls_a_deadline_cancelled", "wire-errors", "gives a wrong error for a request with a timeout"),
    ("ignores_the_deadline", "wire-errors", "overruns the deadline of a request with a timeout"),
    ("aliases_the_new_rpc", "wire-decoding", "runs the wrong profile for a plain request"),
    ("runs_then_refuses", "wire-completion", "runs and then refuses a plain request"),
    ("drops_the_old_rpc", "wire-old-rpc", "gives a wrong error for a plain request on the old RPC"),
    ("old_rpc_reads_configuration", "wire-old-rpc", "runs the wrong profile for a plain request on the old RPC"),
    ("old_rpc_honours_field_2", "wire-old-rpc", "runs the wrong profile for a request on the old RPC with an unknown field"),
    ("honours_a_cwd_field", "wire-completion", "changes the prompt of a request with an unknown field"),
    ("stops_at_an_unknown_field", "wire-decoding", "runs the wrong profile for a request with an unknown field"),
    ("reads_fields_inside_groups", "wire-decoding", "runs the wrong profile for a request with a group and an unknown field"),
    ("keeps_the_last_profile_id", "wire-decoding", "runs the wrong profile for a request that follows another"),
    ("tolerates_a_cut_profile_id", "wire-malformed", "does not refuse a request with a value cut short"),
    ("drops_a_profile_id_of_another_type", "wire-strict", "runs a request with a known field of the wrong wire type"),
    ("has_no_size_limit", "wire-malformed", "does not refuse a request with a message over 4 MiB"),
    ("trusts_a_capability_header", "wire-permission", "skips the permission check for a request from a plugin without permission with metadata"),
    ("exits_on_a_negative_length", "wire-survival", "stops serving after a request with a value cut short"),
    ("hangs_on_a_stray_group_end", "wire-survival", "never answers a request with the end of a group that is not open and an unknown field"),
    ("trims_the_prompt", "wire-completion", "changes the prompt of a request with text other than letters, digits and hyphens"),
];

#[test]
fn every_check_and_every_wire_fault_is_in_the_table() {
    let wire = gallery::faults().filter(|fault| fault.subject.part() == "wire");
    let names: BTreeSet<_> = wire.chain(gallery::decoder_faults()).map(|it| it.name).collect();
    assert_eq!(names, FAULTS.map(|(name, ..)| name).into());
    let checks: BTreeSet<_> = listing().map(|it| it.check.id).collect();
    assert_eq!(checks, FAULTS.map(|(_, check, _)| check).into());
}

#[test]
#[ignore = "fuzzes 22 hosts, which takes about a minute"]
fn the_slice_finds_every_wire_fault_and_each_replay_fails_again() {
    in_parallel(FAULTS.into(), |(name, check, finding)| {
        let scratch = scratch();
        let audited =
            Audited::host(&scratch, name, &format!("fuzz --slice --seed 1 --only {check}"));
        assert_replays(&scratch, &audited, finding);
        scratch.assert_nothing_left();
    });
}

#[test]
#[ignore = "fuzzes three times, which takes some seconds"]
fn a_finding_is_shrunk_and_a_baseline_accepts_it_under_any_seed() {
    let (scratch, name) = (scratch(), "tolerates_a_cut_profile_id");
    let audited = Audited::host(&scratch, name, "fuzz --seed 1 --inputs 1500").exits(1);
    assert_eq!(findings(&audited).len(), 1, "{}", audited.stdout);
    // A prompt of one byte, and then the key and the length of a `profile_id`.
    assert_has(&audited.stdout, "the body, 10 bytes: 00000000050a017812");
    Audited::host(&scratch, name, "fuzz --slice --seed 2 --write-baseline known.json").exits(0);
    Audited::host(&scratch, name, "fuzz --slice --seed 3 --baseline known.json").exits(0);
}

#[test]
#[ignore = "fuzzes for some seconds"]
fn sound_hosts_pass_every_named_input_and_more() {
    for driver in [format!("{SUBJECT:?} host one_slot"), format!("{SUBJECT:?} host starts_slowly")]
    {
        let line = "fuzz --seed 1 --inputs 1500";
        let audited = Audited::run(&scratch(), line, &["--driver", &driver]).exits(0);
        assert_eq!(findings(&audited), [""; 0]);
    }
}

#[test]
#[ignore = "needs Kandev and unshare"]
fn kandev_has_only_the_advisories_on_its_page() {
    in_loopback_namespace(|| {
        let (scratch, binaries) = (scratch(), tool("kandev"));
        let options = ["--kandev", binaries.to_str().unwrap()];
        let audited = Audited::run(&scratch, "fuzz --seed 1 --inputs 3000", &options).exits(0);
        let page = std::fs::read_to_string(repository("docs/kandev.md")).unwrap();
        let found = findings(&audited);
        assert_eq!(found.len(), 4, "{found:?}");
        found.iter().for_each(|it| assert_has(&page, it.strip_prefix("wire-strict: ").unwrap()));
    });
}

#[test]
#[ignore = "takes minutes even when optimised"]
fn long_search_finds_nothing_on_the_reference() {
    let scratch = scratch();
    let status = scratch.command("audit fuzz --inputs 5000000 --json report.json").status();
    assert!(status.unwrap().success() && !scratch.read("report.json").contains(r#""finding": ""#));
}

/// With none of the fuzzer's plugin, driver or oracle.
#[test]
#[ignore = "needs Kandev, the Go peer and unshare"]
fn each_finding_on_kandev_shows_without_the_fuzzer() {
    in_loopback_namespace(|| {
        let scratch = scratch();
        scratch.go_peer_folder();
        let kandev = Kandev::start(&scratch);
        scratch.run("plugin pack go-peer").ok();
        kandev.install(&scratch.path("go-peer-0.1.0.tar.gz"));
        kandev.set_default(&kandev.profile("a"));
        for mut body in [
            json!({"extra_hex": "1001"}),
            json!({"extra_hex": format!("{}0800{}", "1b".repeat(100), "1c".repeat(100))}),
            json!({"extra_hex": "1b8280808010001c"}),
            json!({"send_twice": true}),
        ] {
            body["prompt"] = "Hello".into();
            let post = || kandev.webhook("go-peer", "invoke").send(body.to_string());
            let response = eventually("the plugin", || Some(post()).filter(|it| it.status != 503));
            assert_eq!(response.json()["calls"][0]["text"], "from a", "{body}");
            assert_eq!(scratch.ran(), ["a"], "{body}");
        }
    });
}
