//! The verdicts on plugins. Those in the gallery are in `matrix.rs`.

mod habits;
mod kinds;
mod scenarios;

use spec_tests::e2e::assert_has;

use crate::{Audited, broken, in_parallel, notes_manifest, scratch, with_plugin};

#[test]
fn the_example_passes_as_a_package() {
    let scratch = scratch();
    scratch.write("notes/manifest.yaml", notes_manifest());
    scratch.script("notes/notes", &format!("exec {:?}", env!("CARGO_BIN_EXE_notes-under-test")));
    scratch.run("plugin pack notes").ok();
    let line = "plugin notes-0.1.0.tar.gz --webhook summarize --settle 100ms --quick";
    let audited = Audited::run(&scratch, line, &[]).exits(0);
    assert_eq!(audited.verdicts(), ["pass"; 3]);
    assert_eq!(audited.with("pass").len(), 21);
    assert_eq!(audited.report["subject"]["name"], "notes");
    scratch.assert_nothing_left();
    assert!(!scratch.path("home").exists());
}

#[test]
fn calls_in_the_background_are_awaited() {
    let audit = |name| {
        let line = "plugin notes --webhook summarize --body Shopping --quick --settle 500ms --only plugin-failed-read";
        Audited::run(&with_plugin(name, &notes_manifest()), line, &[])
    };
    let mut audited = in_parallel(vec!["background+", "background+ignores_a_failed_read"], audit);
    assert_eq!(audited.pop().unwrap().exits(1).with("fail"), ["plugin-failed-read"]);
    audited.pop().unwrap().exits(0);
}

#[test]
fn actions_and_events_are_triggers_too() {
    let manifest = notes_manifest().replace("true", "true\n  events: [note.*]")
        + "actions: [{key: summarize, scope: workspace, max_body_bytes: 1000}]\n";
    let scratch = with_plugin("+", &manifest);
    Audited::notes(&scratch, "--action summarize --quick --only plugin-preference").exits(0);
    Audited::notes(&scratch, "--event note.saved --quick --only plugin-preference").exits(0);
}

#[test]
fn a_trigger_that_causes_no_call_proves_nothing() {
    let scratch = with_plugin("idle+", &notes_manifest());
    let audited = Audited::notes(&scratch, "--webhook summarize --quick --wait 100ms").exits(3);
    assert_eq!(audited.verdicts(), ["untested"; 3]);
    assert_has(&audited.stdout, "no utility call");
    assert_has(&audited.stdout, r#"status 200 with the body "nothing to do""#);
    assert_has(&audited.stdout, "Its Host calls: GetConfig.");

    // A baseline that accepts every gap does not make it a pass.
    let line = "--webhook summarize --quick --wait 100ms";
    Audited::notes(&scratch, &format!("{line} --write-baseline known.json")).exits(3);
    Audited::notes(&scratch, &format!("{line} --baseline known.json")).exits(3);
    let shown = scratch.run(&format!("audit -v plugin notes {line} --settle 10ms --plugin-output"));
    assert_has(&shown.stderr, "idling");
}

#[test]
fn a_selector_that_reaches_no_call_is_a_finding() {
    let line = "--webhook summarize --quick --only plugin-preference";
    let renamed = with_plugin("+", &notes_manifest().replace("agent_profile:", "writer:"));
    Audited::notes(&renamed, line).exits(1);

    for format in ["agent-profile", "utility-agent"] {
        let manifest = notes_manifest() + &format!("    reviewer: {{format: {format}}}\n");
        let scratch = with_plugin("+", &manifest);
        let audited = Audited::notes(&scratch, &format!("{line},plugin-every-selector")).exits(0);
        assert_eq!(audited.with("advisory"), ["plugin-every-selector"]);
        assert_has(&audited.stdout, r#"reached no call: ["reviewer"]"#);
        let named = Audited::notes(
            &scratch,
            "--webhook summarize --quick --only .9 --other-selector reviewer",
        );
        assert_eq!(named.exits(0).with("advisory"), [""; 0]);
    }
}

#[test]
fn a_preference_with_no_selector_is_checked_once_it_is_named() {
    let manifest = notes_manifest().replace("format: agent-profile", "minLength: 0");
    let scratch = with_plugin("ignores_a_wrong_type", &manifest);
    assert_has(
        &Audited::notes(&scratch, "--webhook summarize --quick").exits(0).stdout,
        "--preference",
    );
    let named = Audited::notes(&scratch, "--webhook summarize --quick --preference agent_profile");
    assert_eq!(named.with("fail"), ["plugin-wrong-type"]);
}

#[test]
fn a_plugin_that_cannot_be_tried_stops_the_audit_with_the_reason() {
    let refusal = |manifest: &str, line: &str| broken(with_plugin("+", manifest).run(line));
    let (notes, line) = (notes_manifest(), "audit plugin notes --webhook summarize");
    assert_has(&refusal(&notes, "audit plugin notes --webhook other"), r#"no webhook "other""#);
    assert_has(&refusal(&notes, "audit plugin absent --webhook summarize"), "absent");
    assert_has(&refusal(&notes.replace("true", "false"), line), "agent_invoke");
    let misspelt = format!("{line} --config agent_porfile=a");
    assert_has(&refusal(&notes, &misspelt), r#"declares no property "agent_porfile""#);
    let needy = notes.clone() + "    token: {type: string}\n  required: [token]\n";
    assert_has(&refusal(&needy, line), "--config token=VALUE");

    let scratch = with_plugin("+", &notes);
    scratch.script("notes/notes", "echo no libfoo >&2");
    assert_has(&broken(scratch.run(line)), "no libfoo");
    scratch.assert_nothing_left();
}

#[test]
#[ignore = "needs the Go peer"]
fn a_plugin_in_go_passes_and_each_of_its_faults_fails() {
    let scratch = scratch();
    scratch.go_peer_folder();
    let failures = |fault: &str| {
        let line = format!(
            "plugin go-peer --webhook summarize --body Shopping --quick --config fault={fault}"
        );
        let audited = Audited::run(&scratch, &line, &[]).exits((fault != "none").into());
        audited.with("fail").join(" ")
    };
    assert_eq!(failures("none"), "");
    assert_has(&failures("old-rpc"), "plugin-new-rpc");
    assert_has(&failures("retry-old-rpc"), "plugin-old-host");
    assert_has(&failures("ignore-preference"), "plugin-preference");
}

#[test]
fn r14_a_utility_agents_id_passed_as_a_profile_fails() {
    let manifest = notes_manifest().replace("format: agent-profile", "format: utility-agent");
    let audited =
        Audited::notes(&with_plugin("+", &manifest), "--webhook summarize --quick --only .3")
            .exits(1);
    assert_eq!(audited.with("fail"), ["plugin-utility-agent-id"]);
}

#[test]
fn a_trial_in_which_the_plugin_did_not_start_proves_nothing() {
    let scratch = with_plugin("+", &notes_manifest());
    let only_once = format!("mkdir started && exec {:?}", env!("CARGO_BIN_EXE_notes-under-test"));
    scratch.script("notes/notes", &only_once);
    let audited =
        Audited::notes(&scratch, "--webhook summarize --quick --only plugin-wrong-type").exits(3);
    assert_eq!(audited.with("skipped"), ["plugin-wrong-type"]);
}

#[test]
fn an_audit_in_which_no_check_ran_is_incomplete() {
    let manifest = notes_manifest() + "    reviewer: {format: agent-profile}\n";
    let line = "--webhook summarize --quick --wait 100ms --only plugin-every-selector";
    Audited::notes(&with_plugin("idle+", &manifest), line).exits(3);
}

#[test]
#[ignore = "takes a whole audit"]
fn the_sdk_passes_every_check() {
    let audited = Audited::plugin("+").exits(0);
    assert_eq!(audited.with("pass").len(), audited.checks().len());
}
