//! What the judge says of a call, and where in the history it puts a violation.

use tonic::Code;

use super::builder::{Builder, host};
use super::samples::{
    CALL, DEFAULT_B, DENIED, FAILING, NOT_DECLARED, SAVE, UNKNOWN, census, queued, ran,
};
use crate::audit::history::{EventKind, Found, RunOutcome};
use crate::audit::judge::runs::difference;
use crate::spec::model::Profile::{A, B, UnknownModel};
use crate::spec::model::{Ending, Plugin};

fn account(history: Builder) -> [String; 2] {
    let call = history.judgement().calls.remove(0).unwrap();
    [call.expected, call.happened]
}

#[test]
fn what_is_expected_depends_on_how_the_call_is_to_end() {
    const STOPPED: &str = "only profile A runs, and is stopped";
    let expected = |call| account(host().call(call))[0].clone();
    assert_eq!(expected(CALL), "the answer of profile A");
    assert_eq!(account(ran().cancels())[0], STOPPED);
    assert_eq!(expected(CALL.ending(Ending::Cancelled)), STOPPED);
    assert_eq!(expected(CALL.ending(Ending::Expires)), format!("DeadlineExceeded; {STOPPED}"));
    assert!(expected(FAILING).ends_with(", or the answer of a retry; only profile A runs"));
    assert_eq!(expected(CALL.ending(Ending::MaxTokens)), "an error; only profile A runs");
    assert_eq!(expected(CALL.on(UnknownModel)), "an error, and nothing runs");
    assert_eq!(expected(UNKNOWN), "FailedPrecondition, and nothing runs");
}

#[test]
fn what_happened_names_the_status_and_each_profile_that_ran() {
    let happened = |history| account(history)[1].clone();
    assert_eq!(happened(host().call(CALL)), "the call did not end; nothing ran");
    let twice = ran().runs(B).ends(Code::Ok, "so");
    assert_eq!(happened(twice), r#"Ok "so"; profile A, then profile B ran"#);
    let left = host().call(CALL).runs_until(A, RunOutcome::LeftRunning);
    assert_eq!(happened(left), "the call did not end; profile A ran, and was left running");
}

#[test]
fn two_texts_are_shown_from_shortly_before_they_differ() {
    let short = ran().ends(Code::Ok, "token-0. is a word").only_violation();
    assert!(short.expected.ends_with(r#"; the text is "token-0. is the word.\n""#), "{short:?}");
    assert!(short.happened.ends_with(r#"; it is "token-0. is a word""#), "{short:?}");

    let (same, near) = ("-".repeat(400), "=".repeat(100));
    let (wanted, found) = difference(&format!("{same}{near}a"), &format!("{same}{near}bc"));
    assert_eq!(wanted, format!("501 bytes, from byte 400 \"{near}a\""));
    assert_eq!(found, format!("502 bytes, from byte 400 \"{near}bc\""));
}

#[test]
fn a_wrong_configuration_is_shown_by_its_preference() {
    let empty = EventKind::ConfigRead(Plugin::Permitted, Ok([].into()));
    let violation = host().change(SAVE).event(empty).only_violation();
    assert_eq!(violation.happened, r#""agent_profile" is absent"#);
}

#[test]
fn only_what_rests_on_timing_is_inferred() {
    assert!(queued(DENIED).ends(Code::PermissionDenied, NOT_DECLARED).only_violation().is_inferred);
    assert!(host().call(CALL).only_violation().is_inferred);
    assert!(!host().call(CALL).runs(B).answers().only_violation().is_inferred);
}

#[test]
fn a_violation_is_about_its_cause_and_needs_the_steps_up_to_its_sighting() {
    // Setting up the host takes steps 0 and 1.
    let place = |history: Builder| {
        let violation = history.only_violation();
        (violation.call, violation.step, violation.last_step)
    };
    let counted = ran().event(census(0)).answers().call(CALL).runs(A).answers();
    let grown = counted.change(DEFAULT_B).event(census(0)).call(CALL).runs(B).answers();
    let later = |history: Builder| history.call(CALL).runs(B).answers();
    assert_eq!(place(later(grown.pauses().event(census(1)))), (None, 5, 6));

    let logged = later(ran().change(DEFAULT_B).answers()).leaks(None, Found::Prompt(Some(0)));
    assert_eq!(place(logged), (Some(0), 2, 3));
    let saved = host().change(SAVE).pauses();
    let logged = saved.leaks(None, Found::Canary(0)).leaks(None, Found::Canary(1));
    assert_eq!(place(logged), (None, 2, 3));
}
