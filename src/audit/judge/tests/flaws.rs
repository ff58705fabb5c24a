//! Each flaw, and the sound histories that come closest to one.

use tonic::Code;

use super::builder::{Builder, DIRECTORY, SECRET, host};
use super::samples::{
    B_INELIGIBLE, CALL, DEFAULT_B, DENIED, FAILING, NOT_DECLARED, NOT_FOUND, SAVE, UNKNOWN, census,
    process, queued, ran,
};
use crate::audit::flaw::Flaw;
use crate::audit::flaw::Flaw::*;
use crate::audit::history::RunOutcome::{Failed, Incomplete, Stopped};
use crate::audit::history::{EventKind, Found, RunOutcome};
use crate::spec::model::Profile::{A, B};
use crate::spec::model::{Change, Edit, Encoding, Ending, MODELS, Outage, Plugin, Prompt};
use crate::spec::{AC_1, AC_2, AC_4, AC_6, AC_7, AC_9, AC_12};

/// `Flaw: criterion, history;`. It does not compile unless every flaw is there.
macro_rules! examples {
    ($($flaw:ident: $criterion:ident, $history:expr;)*) => {
        let _ = |flaw: Flaw| match flaw { $($flaw)|* => () };
        $(assert_eq!($history.flaws(), [($flaw, $criterion)]);)*
    };
}

#[test]
fn each_flaw_is_found_alone_in_a_history_that_has_it() {
    let (cancelled, cut_short) = (CALL.ending(Ending::Cancelled), CALL.ending(Ending::MaxTokens));
    let empty_config = EventKind::ConfigRead(Plugin::Permitted, Ok([].into()));
    let failed = || host().call(FAILING).runs_until(A, Failed);
    examples! {
        WrongProfile: AC_1, host().call(CALL).runs(B).answers();
        WrongDefinition: AC_1, ran().seeing(|it| it.model = MODELS[1].into()).answers();
        Refused: AC_2, host().call(CALL.on(B)).fails(Code::FailedPrecondition);
        WrongCode: AC_4, host().call(UNKNOWN).fails(Code::NotFound);
        WrongAnswer: AC_12, host().call(CALL).ends(Code::Ok, "made up");
        NoEnd: AC_7, host().call(CALL);
        LeftRunning: AC_7, host().call(cancelled).runs_until(A, RunOutcome::LeftRunning).cancels();
        WrongConfig: AC_9, host().change(SAVE).event(empty_config);
        NotRestarted: AC_9, ran().answers().event(process(1)).change(SAVE).event(process(1));
        Reads: AC_1, ran().answers().reads(2, 1);
        DeniedLate: AC_6, queued(DENIED).ends(Code::PermissionDenied, NOT_DECLARED);
        RanTwice: AC_12, ran().runs(A).answers();
        LateRun: AC_12, failed().fails(Code::Internal).runs_until(A, Failed);
        PromptAltered: AC_12, ran().seeing(|it| it.prompt.push('\n')).answers();
        AnswerAltered: AC_12, ran().ends(Code::Ok, "token-0. is the");
        Directory: AC_12, ran().seeing(|it| it.cwd = DIRECTORY.into()).answers();
        Created: AC_12, host().call(CALL).event(census(0)).runs(A).answers().event(census(1));
        PromptLogged: AC_12, ran().answers().leaks(None, Found::Prompt(Some(0)));
        ConfigLogged: AC_12, host().change(SAVE).leaks(None, Found::Canary(0)).leaks(None, Found::Canary(1));
        PromptInError: AC_7, failed().ends(Code::Internal, SECRET);
        PromptStored: AC_12, ran().answers().leaks(Some("host.db"), Found::Prompt(None));
        AgentOutputKept: AC_12, ran().answers().leaks(None, Found::Echo);
        SessionReused: AC_12, ran().seeing(|it| it.earlier_prompts = 1).answers();
        Wording: AC_4, host().call(UNKNOWN).fails(Code::FailedPrecondition);
        PartialAnswer: AC_7, host().call(cut_short).runs_until(A, Incomplete).answers();
        AnswerTrimmed: AC_12, ran().ends(Code::Ok, "token-0. is the word.");
        EmptyPrompt: AC_12, host().call(CALL.asking(Prompt::Empty)).runs(A).answers();
        CommandPrompt: AC_12, host().call(CALL.asking(Prompt::Slash)).runs(A).answers();
        WireTypeDropped: AC_4, host().call(CALL.with(Encoding::WrongWireType)).runs(A).answers();
    }
}

#[test]
fn plain_answers_and_refusals_are_sound() {
    ran().answers().reads(1, 3).is_sound();
    host().call(CALL.on(B)).runs(B).answers().reads(0, 1).is_sound();
    host().call(UNKNOWN).ends(Code::FailedPrecondition, NOT_FOUND).is_sound();
    host().call(CALL.asking(Prompt::Empty)).fails(Code::InvalidArgument).is_sound();
    host().call(CALL.ending(Ending::Cancelled)).runs_until(A, Stopped).cancels().is_sound();
    ran().answers().event(process(1)).change(SAVE).event(process(2)).is_sound();
    host().call(CALL).event(census(3)).runs(A).answers().event(census(3)).is_sound();
    host().change(SAVE).leaks(None, Found::Canary(0)).is_sound();
}

#[test]
fn a_call_that_a_new_default_overlaps_may_run_either_until_it_is_dispatched() {
    for profile in [A, B] {
        host().call(CALL).change(DEFAULT_B).runs(profile).answers().is_sound();
    }
    ran().change(DEFAULT_B).answers().is_sound();
    host().call(CALL).runs(B).change(DEFAULT_B).answers().shows(WrongProfile, AC_1);
    host().change(DEFAULT_B).call(CALL).runs(A).answers().shows(WrongProfile, AC_1);
    ran().change(DEFAULT_B).runs(B).answers().shows(WrongProfile, AC_1);
}

#[test]
fn a_call_whose_profile_is_disabled_meanwhile_may_run_or_be_refused() {
    let overlapped = || host().call(CALL.on(B)).change(Change::Disable(B));
    overlapped().runs(B).answers().is_sound();
    overlapped().ends(Code::FailedPrecondition, B_INELIGIBLE).is_sound();
    overlapped().runs(A).answers().shows(WrongProfile, AC_2);
    host().change(Change::Disable(B)).call(CALL.on(B)).runs(B).answers().shows(WrongProfile, AC_4);
}

#[test]
fn a_call_that_an_edit_overlaps_may_have_either_definition() {
    let edit = Change::Edit(A, Edit::OtherModel);
    let as_before = |it: Builder| it.runs(A).seeing(|it| it.model = MODELS[0].into()).answers();
    host().call(CALL).change(edit).runs(A).answers().is_sound();
    as_before(host().call(CALL).change(edit)).is_sound();
    as_before(host().change(edit).call(CALL)).shows(WrongDefinition, AC_1);
}

#[test]
fn a_profile_that_is_disabled_while_its_call_is_known_to_queue_must_not_run() {
    let queued = ran().call(CALL.on(B)).change(Change::Disable(B)).event(EventKind::Quiet);
    let released = queued.event(EventKind::Released).back_to(0).answers().back_to(1);
    released.runs(B).answers().shows(WrongProfile, AC_4);
}

#[test]
fn a_retry_is_sound_on_the_same_profile_and_with_only_its_own_text() {
    let failed = || host().call(FAILING.on(B)).runs_until(B, Failed);
    failed().runs(B).answers().is_sound();
    failed().runs_until(B, Failed).fails(Code::Internal).is_sound();
    failed().runs(A).answers().shows(WrongProfile, AC_7);
    failed().answers().shows(WrongAnswer, AC_7);
    let joined = "token-0. is the word.\ntoken-1. is the word.\n";
    failed().runs(B).ends(Code::Ok, joined).shows(AnswerAltered, AC_12);
}

#[test]
fn a_failure_of_an_agent_or_a_store_may_have_each_operational_code_and_no_other() {
    use Code::*;
    let operational = [Internal, Unknown, Unavailable, Aborted, DataLoss, ResourceExhausted];
    for code in (1..=16).map(Code::from_i32) {
        let wrong = Vec::from_iter((!operational.contains(&code)).then_some((WrongCode, AC_7)));
        let of_agent = host().call(FAILING).runs_until(A, Failed).fails(code);
        assert_eq!(of_agent.flaws(), wrong, "{code:?} for an agent");
        let of_store = host().outage(Outage::DefaultUnreadable).call(CALL).fails(code);
        assert_eq!(of_store.flaws(), wrong, "{code:?} for a store");
    }
}

#[test]
fn a_full_queue_excuses_a_refusal_only_beside_another_call() {
    let beside = |code| ran().call(CALL).fails(code).back_to(0).answers();
    beside(Code::ResourceExhausted).is_sound();
    beside(Code::Unavailable).is_sound();
    beside(Code::Internal).shows(Refused, AC_1);
    ran().answers().call(CALL).fails(Code::ResourceExhausted).shows(Refused, AC_1);
}

#[test]
fn an_agent_that_was_started_ahead_and_failed_excuses_one_later_call_of_its_profile() {
    let excused = || host().fails_early(A).call(CALL).fails(Code::Internal);
    excused().is_sound();
    excused().call(CALL).fails(Code::Internal).shows(Refused, AC_1);
    host().fails_early(B).call(CALL).fails(Code::Internal).shows(Refused, AC_1);
    // The agent that serves the call had started before it was to fail.
    host().call(CALL.ending(Ending::FailsAtStart)).runs(A).answers().is_sound();
}

#[test]
fn calls_with_one_prompt_are_told_apart_by_their_answers() {
    let twin = CALL.asking(Prompt::Repeated);
    // The runner has guessed that the run of B is the first call's, and that of A the second's.
    let ran = || host().call(twin.on(A)).call(twin.on(B)).back_to(0).runs(B).back_to(1).runs(A);
    ran().answers_with(0).back_to(0).answers_with(1).is_sound();
    let crossed = ran().answers_with(1).back_to(0).answers_with(0);
    assert_eq!(crossed.flaws(), [(WrongProfile, AC_2); 2]);
    host().call(twin).runs(A).answers().call(twin).answers().shows(WrongAnswer, AC_12);
}

#[test]
fn a_prompt_in_a_file_that_is_named_as_a_log_is_logged() {
    ran().answers().leaks(Some("logs/today"), Found::Prompt(None)).shows(PromptLogged, AC_12);
    ran().answers().leaks(Some("catalog"), Found::Prompt(None)).shows(PromptStored, AC_12);
}
