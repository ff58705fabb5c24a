//! Which call a run belongs to, and what its agent may see.

use super::builder::{DIRECTORY, host};
use super::samples::{CALL, ran};
use crate::audit::flaw::Flaw::{Directory, LateRun, PromptAltered, WrongProfile};
use crate::audit::history::EventKind;
use crate::audit::history::RunOutcome::Stopped;
use crate::spec::model::Profile::{A, B};
use crate::spec::model::{Change, Encoding, Prompt};
use crate::spec::{AC_4, AC_5, AC_7, AC_12};

#[test]
fn an_advisory_about_a_request_does_not_hide_a_wrong_profile() {
    host().call(CALL.asking(Prompt::Empty)).runs(B).answers().shows(WrongProfile, AC_12);
    host().call(CALL.with(Encoding::WrongWireType)).runs(B).answers().shows(WrongProfile, AC_4);
}

#[test]
fn a_default_that_is_disabled_while_its_call_is_known_to_queue_must_not_run() {
    let queued = ran().call(CALL).change(Change::Disable(A)).event(EventKind::Quiet);
    let released = queued.event(EventKind::Released).back_to(0).answers().back_to(1);
    released.runs(A).answers().shows(WrongProfile, AC_5);
}

#[test]
fn a_twin_that_gets_no_answer_has_the_run_that_is_left() {
    let twin = CALL.asking(Prompt::Repeated);
    let twins = ran().answers().call(twin.on(A)).call(twin.on(B));
    // The runner has guessed that the run of B is the first twin's, and that of A the second's.
    let guessed = twins.back_to(1).runs(B).back_to(2).runs_until(A, Stopped);
    guessed.answers_with(1).back_to(1).cancels().is_sound();
}

#[test]
fn a_command_may_be_disarmed_in_any_way() {
    let slash = || host().call(CALL.asking(Prompt::Slash)).runs(A);
    slash().seeing(|it| it.prompt.insert_str(0, "Say: ")).answers().is_sound();
    ran().seeing(|it| it.prompt.insert_str(0, "/ ")).answers().shows(PromptAltered, AC_12);
}

#[test]
fn an_agent_runs_in_no_directory_of_the_plugin_and_in_no_worktree() {
    let ran_in = |directory: &str| ran().seeing(|it| it.cwd = directory.into()).answers();
    ran_in("/plugin").shows(Directory, AC_12);
    ran_in("/plugins/data/work").shows(Directory, AC_12);
    ran_in("/plugin/agents").is_sound();
    let beside = |name: &str| ran().seeing(|it| it.cwd_entries = vec![name.into()]).answers();
    beside(".git").shows(Directory, AC_12);
    beside(".settings").is_sound();
}

#[test]
fn only_the_plugin_may_put_its_directory_into_a_prompt() {
    host().call(CALL.asking(Prompt::Directives)).runs(A).answers().is_sound();
    let told = ran().seeing(|it| it.prompt += DIRECTORY).answers();
    assert_eq!(told.flaws(), [(PromptAltered, AC_12), (Directory, AC_12)]);
}

#[test]
fn a_cancelled_call_may_still_run_until_the_host_has_had_time_to_hear_of_it() {
    let cancelled = || host().event(EventKind::Quiet).call(CALL).cancels();
    cancelled().runs_until(A, Stopped).is_sound();
    cancelled().event(EventKind::Quiet).runs_until(A, Stopped).shows(LateRun, AC_7);
}
