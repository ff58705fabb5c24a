//! Which failures a host may give, and which criterion any other breaks.

use tonic::Code;

use super::builder::host;
use super::samples::{B_INELIGIBLE, CALL, DENIED, FAILING, SAVE, UNKNOWN, ran};
use crate::audit::flaw::Flaw::{
    EmptyPrompt, PromptInError, Refused, WrongAnswer, WrongCode, WrongConfig,
};
use crate::audit::history::RunOutcome::{Failed, Incomplete, Stopped};
use crate::audit::history::{CallOutcome, EventKind, Found, Status};
use crate::spec::model::Profile::{A, B, UnknownModel};
use crate::spec::model::{Answer, Call, Change, Chunks, Encoding, Ending, Outage, Plugin, Prompt};
use crate::spec::{AC_1, AC_2, AC_4, AC_6, AC_7, AC_9, AC_12};

const BOTH_CANARIES: &str = "first-canary-1 second-canary-1";

#[test]
fn a_call_may_be_lost_only_to_a_restart_of_its_own_plugin_while_it_lasts() {
    let (other, ended) = (Change::Clear(Plugin::Other), || CallOutcome::PluginEnded);
    ran().change(SAVE).ends_as(ended()).is_sound();
    ran().change(SAVE).fails(Code::NotFound).is_sound();
    ran().ends_as(ended()).shows(Refused, AC_1);
    ran().change(other).ends_as(ended()).shows(Refused, AC_1);
    ran().ends_as(ended()).change(SAVE).shows(Refused, AC_1);
    host().change(SAVE).call(CALL).ends_as(ended()).shows(Refused, AC_1);
}

#[test]
fn a_success_that_no_agent_gave_breaks_what_the_call_was_to_show() {
    let cut_short = host().call(CALL.ending(Ending::MaxTokens)).runs_until(A, Incomplete);
    cut_short.ends(Code::Ok, "made up").shows(WrongAnswer, AC_7);
    host().call(UNKNOWN).ends(Code::Ok, "made up").shows(WrongAnswer, AC_4);
    host().call(CALL.asking(Prompt::Empty)).ends(Code::Ok, "").shows(EmptyPrompt, AC_12);
}

#[test]
fn a_whole_answer_may_be_failed_only_if_it_is_unusual_or_its_profile_is_gone() {
    let empty = || host().call(CALL.answered(Answer::Empty, Chunks::Whole)).runs(A);
    empty().fails(Code::Internal).is_sound();
    empty().fails(Code::NotFound).shows(Refused, AC_1);
    ran().fails(Code::Internal).shows(Refused, AC_1);
    ran().outage(Outage::ProfilesUnreadable).fails(Code::Internal).shows(Refused, AC_1);
    let gone = host().call(CALL.on(B)).runs(B).change(Change::Disable(B));
    gone.ends(Code::FailedPrecondition, B_INELIGIBLE).is_sound();
}

#[test]
fn an_answer_that_is_cut_short_may_fail_with_any_code_but_that_of_a_bad_profile() {
    let cut_short = || host().call(CALL.ending(Ending::MaxTokens)).runs_until(A, Incomplete);
    cut_short().fails(Code::OutOfRange).is_sound();
    cut_short().fails(Code::FailedPrecondition).shows(WrongCode, AC_7);
}

#[test]
fn a_host_may_stop_an_agent_whose_profile_it_has_lost() {
    let stopped = || host().call(CALL.on(B)).runs_until(B, Stopped);
    let lost = || stopped().change(Change::Disable(B));
    lost().fails(Code::Internal).is_sound();
    lost().fails(Code::Cancelled).is_sound();
    lost().fails(Code::NotFound).shows(Refused, AC_2);
    stopped().outage(Outage::ProfilesUnreadable).fails(Code::Internal).is_sound();
    stopped().fails(Code::Internal).shows(Refused, AC_2);
}

#[test]
fn an_odd_request_an_unusable_profile_and_a_huge_prompt_may_be_refused() {
    host().call(CALL.with(Encoding::UnknownFields)).fails(Code::NotFound).is_sound();
    host().call(CALL.on(UnknownModel)).fails(Code::NotFound).is_sound();
    host().call(CALL.asking(Prompt::Huge)).fails(Code::InvalidArgument).is_sound();
    host().call(CALL.asking(Prompt::Huge)).fails(Code::NotFound).shows(Refused, AC_1);
    host().call(DENIED.asking(Prompt::Huge)).fails(Code::InvalidArgument).shows(WrongCode, AC_6);
}

#[test]
fn an_empty_prompt_may_be_refused_ahead_of_a_bad_profile_but_not_of_permission() {
    let empty = |call: Call| host().call(call.asking(Prompt::Empty));
    empty(UNKNOWN).fails(Code::InvalidArgument).is_sound();
    empty(DENIED).fails(Code::InvalidArgument).shows(EmptyPrompt, AC_12);
    empty(CALL).fails(Code::NotFound).shows(EmptyPrompt, AC_12);
}

#[test]
fn a_wrong_code_breaks_7_only_if_an_agent_may_have_failed() {
    let starting = || host().call(CALL.ending(Ending::FailsAtStart));
    starting().fails(Code::NotFound).shows(WrongCode, AC_7);
    starting().fails_early(A).fails(Code::FailedPrecondition).shows(WrongCode, AC_7);
    starting().fails(Code::FailedPrecondition).shows(Refused, AC_1);
    host().call(CALL.ending(Ending::Expires)).fails(Code::Internal).shows(WrongCode, AC_7);
    host().call(FAILING).fails(Code::Internal).shows(Refused, AC_1);
}

#[test]
fn a_deadline_that_ends_as_a_cancellation_must_show_again_before_it_counts() {
    let expired = || host().call(CALL.ending(Ending::Expires)).runs_until(A, Stopped);
    assert!(expired().fails(Code::Cancelled).only_violation().is_inferred);
    assert!(!expired().fails(Code::Internal).only_violation().is_inferred);
}

#[test]
fn one_failed_start_excuses_each_call_that_was_waiting_for_that_profile() {
    let both = host().call(CALL).call(CALL).fails_early(A);
    both.fails(Code::Internal).back_to(0).fails(Code::Internal).is_sound();
}

#[test]
fn a_call_that_was_just_cancelled_may_still_fill_the_only_slot() {
    let cancelled = host().call(CALL).runs_until(A, Stopped).cancels();
    cancelled.call(CALL).fails(Code::ResourceExhausted).is_sound();
}

#[test]
fn a_configuration_may_be_unreadable_only_in_an_outage() {
    let read = |text: &str| {
        let status = Status { code: Code::Internal as i32, text: text.into() };
        EventKind::ConfigRead(Plugin::Permitted, Err(status))
    };
    let broken = || host().change(SAVE).outage(Outage::ConfigUnreadable);
    broken().event(read("no disk")).is_sound();
    broken().event(read(BOTH_CANARIES)).shows(PromptInError, AC_7);
    host().change(SAVE).event(read("no disk")).shows(WrongConfig, AC_9);
}

#[test]
fn a_whole_configuration_belongs_in_its_own_file_and_in_no_error() {
    let file = Some("config.yml");
    host().change(SAVE).leaks(file, Found::Canary(0)).leaks(file, Found::Canary(1)).is_sound();
    let failed = || host().call(FAILING).runs_until(A, Failed);
    failed().ends(Code::Internal, "first-canary-1").is_sound();
    failed().ends(Code::Internal, BOTH_CANARIES).shows(PromptInError, AC_7);
}
