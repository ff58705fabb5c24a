//! The notes plugin's saved choice of profile, through `serve`.

use std::fs;

use spec_tests::e2e::{Gate, Response, assert_has};

use crate::{NOTES, NOTES_CONFIG, NOTHING, assert_runs, summarize, with_notes, with_profiles};

#[test]
fn ac_01_ac_02_ac_08_ac_09_r17_a_preference_runs_until_cleared_and_all_survives_a_restart() {
    let scratch = with_profiles();
    scratch.profile("c");
    scratch.notes_folder(NOTES);
    scratch.run("plugin install notes").ok();
    let mut host = scratch.serve("");
    for (change, expected) in [
        ("plugin config notes set agent_profile=b", "b"),
        ("plugin config notes unset agent_profile", "a"),
        ("default set c", "c"),
        ("plugin config notes set agent_profile=b", "b"),
        ("default set a", "b"),
        ("plugin config notes set agent_profile=", "a"),
    ] {
        scratch.run(change).ok();
        assert_runs(&scratch, &host, expected);
        host.stop();
        host = scratch.serve("");
        assert_runs(&scratch, &host, expected);
    }
}

#[test]
fn ac_04_r13_a_preference_that_is_disabled_or_deleted_fails_and_is_kept() {
    let scratch = with_notes();
    let host = scratch.serve("");
    scratch.run("plugin config notes set agent_profile=b").ok();
    assert_runs(&scratch, &host, "b");
    for (change, message) in [
        ("profile disable b", r#"agent profile "b" is not eligible for utility execution"#),
        ("profile remove b", r#"agent profile "b" not found"#),
    ] {
        scratch.run(change).ok();
        summarize(&host).refused(503, &format!("FailedPrecondition: {message}"));
        assert_eq!(scratch.ran(), NOTHING);
        assert_has(&scratch.run("plugin config notes show").ok(), "b (unavailable)");
    }
    scratch.profile("b");
    assert_runs(&scratch, &host, "b");
}

#[test]
fn ac_02_ac_05_with_no_default_only_a_preference_runs() {
    let scratch = with_notes();
    let host = scratch.serve("");
    scratch.run("default clear").ok();
    summarize(&host).refused(503, "FailedPrecondition: no default agent profile configured");
    assert_eq!(scratch.ran(), NOTHING);
    scratch.run("plugin config notes set agent_profile=b").ok();
    assert_runs(&scratch, &host, "b");
}

#[test]
fn ac_09_r12_a_preference_of_the_wrong_type_stops_the_request() {
    let scratch = with_notes();
    let host = scratch.serve("");
    for value in ["7", "true", "[b]", "{id: b}"] {
        scratch.write(NOTES_CONFIG, format!("agent_profile: {value}\n"));
        summarize(&host).refused(503, r#""agent_profile" must be a string"#);
    }
    assert_eq!(scratch.ran(), NOTHING);
}

#[test]
fn ac_09_r12_an_unreadable_configuration_stops_the_request() {
    let scratch = with_notes();
    let host = scratch.serve("");
    let assert_stopped = || {
        assert_has(&summarize(&host).refused(503, "Internal: storage failure"), "notes.config.yml");
        assert_eq!(scratch.ran(), NOTHING);
    };
    let twice = b"agent_profile: b\nagent_profile: a\n";
    for content in [&b"agent_profile: [b"[..], b"- b", b"agent_profile b", b"\xff\0\xfe", twice] {
        scratch.write(NOTES_CONFIG, content);
        assert_stopped();
    }
    fs::remove_file(scratch.path(NOTES_CONFIG)).unwrap();
    std::os::unix::fs::symlink("gone", scratch.path(NOTES_CONFIG)).unwrap();
    assert_stopped();
    fs::remove_file(scratch.path(NOTES_CONFIG)).unwrap();
    fs::create_dir(scratch.path(NOTES_CONFIG)).unwrap();
    assert_stopped();
}

#[test]
fn ac_08_a_new_default_does_not_redirect_a_dispatched_call() {
    let scratch = with_notes();
    let gate = Gate::new(&scratch);
    scratch.profile_with("a", "--replace", gate.option());
    let host = scratch.serve("");

    let request = host.webhook("notes", "summarize").begin("Buy milk.");
    let held = gate.arrival();
    assert_eq!(scratch.ran(), ["a"]);
    scratch.run("default set b").ok();
    assert_runs(&scratch, &host, "b");
    drop(held);
    assert_eq!(Response::read(request).ok(), "from a");
    assert_eq!(scratch.ran(), NOTHING);
}
