//! What a call may read and wait for (R4, R5).

use tonic::Code;

use super::builder::{Builder, host};
use super::samples::{CALL, DEFAULT_B, DENIED, NOT_DECLARED, NOT_FOUND, UNKNOWN, queued, ran};
use crate::audit::flaw::Flaw::Reads;
use crate::audit::history::EventKind;
use crate::spec::model::Profile::{A, B};
use crate::spec::model::{
    Call, Change, Encoding, Ending, Id, Literal, Outage, Plugin, Prompt, Rpc,
};
use crate::spec::{AC_1, AC_2, AC_6};

fn denied(history: Builder) -> Builder {
    history.ends(Code::PermissionDenied, NOT_DECLARED)
}

/// A host that is ready for calls, and has read the default so often.
fn counted(reads: i64) -> Builder {
    host().change(Plugin::Permitted.installation()).counts(reads)
}

#[test]
fn an_override_reads_no_default_and_a_denied_call_reads_nothing() {
    host().call(CALL.on(B)).runs(B).answers().reads(1, 1).shows(Reads, AC_2);
    denied(host().call(DENIED)).reads(0, 0).is_sound();
    denied(host().call(DENIED)).reads(1, 0).shows(Reads, AC_6);
    denied(host().call(DENIED)).reads(0, 1).shows(Reads, AC_6);
}

#[test]
fn a_malformed_override_may_be_taken_for_none_before_it_is_refused() {
    let malformed = |call: Call| host().call(call.with(Encoding::NotUtf8)).fails(Code::Internal);
    malformed(CALL).reads(1, 0).is_sound();
    malformed(DENIED).reads(1, 0).shows(Reads, AC_6);
}

#[test]
fn a_default_call_may_end_before_its_read_only_if_something_else_stops_it() {
    let unreadable = Outage::DefaultUnreadable;
    let stopped_early = [
        host().call(CALL.with(Encoding::UnknownFields)).fails(Code::InvalidArgument),
        host().call(CALL.asking(Prompt::Empty)).fails(Code::InvalidArgument),
        host().call(CALL.ending(Ending::Cancelled)).cancels(),
        host().outage(unreadable).call(CALL.during(unreadable)).fails(Code::Internal),
    ];
    for history in stopped_early {
        let history = history.reads(0, 0);
        history.is_sound();
        history.reads(2, 0).shows(Reads, AC_1);
    }
    host().call(CALL.asking(Prompt::Spaced)).runs(A).answers().reads(0, 1).shows(Reads, AC_1);
    let unset = host().change(Change::SetDefault(Id::Absent)).call(CALL);
    let refused = unset.ends(Code::FailedPrecondition, "no default agent profile configured");
    refused.reads(0, 0).shows(Reads, AC_1);
}

#[test]
fn a_call_may_hang_only_on_a_read_that_it_must_make() {
    let stalled = |call: Call, outage| host().outage(outage).call(call.during(outage));
    stalled(CALL, Outage::DefaultStalled).cancels().is_sound();
    stalled(CALL.on(B), Outage::DefaultStalled).runs(B).answers().is_sound();
    stalled(UNKNOWN, Outage::DefaultStalled).ends(Code::FailedPrecondition, NOT_FOUND).is_sound();
    stalled(CALL.on(B), Outage::DefaultStalled).cancels().shows(Reads, AC_2);
    stalled(CALL.on(B), Outage::ProfilesStalled).cancels().is_sound();
    stalled(DENIED, Outage::ProfilesStalled).cancels().shows(Reads, AC_6);
}

#[test]
fn only_a_call_with_permission_may_wait_for_a_slot() {
    queued(UNKNOWN).ends(Code::FailedPrecondition, NOT_FOUND).is_sound();
    denied(queued(DENIED.asking(Prompt::Huge))).is_sound();
    let slow = denied(ran().call(DENIED).event(EventKind::Quiet));
    slow.event(EventKind::Released).back_to(0).answers().is_sound();
    let unwired = host().outage(Outage::Unwired).call(DENIED);
    denied(unwired.event(EventKind::Quiet).event(EventKind::Released)).is_sound();
}

#[test]
fn between_two_counts_each_default_call_may_read_the_default_once() {
    let one = |call, profile| counted(5).call(call).runs(profile).answers();
    for call in [CALL, CALL.naming(Id::Text(Literal::Empty)), CALL.over(Rpc::Old).on(B)] {
        one(call, A).counts(6).is_sound();
        one(call, A).counts(7).shows(Reads, AC_1);
    }
    one(CALL.on(B), B).counts(5).is_sound();
    one(CALL.on(B), B).counts(6).shows(Reads, AC_1);
    // The operator's changes may read it too.
    counted(0).change(DEFAULT_B).counts(3).is_sound();
}

#[test]
fn a_read_may_come_after_a_count_only_if_its_call_may_still_be_under_way() {
    let started = || counted(0).call(CALL);
    started().counts(0).runs(A).answers().counts(1).is_sound();
    started().counts(1).runs(A).answers().counts(2).shows(Reads, AC_1);
    started().runs(A).answers().counts(0).counts(1).shows(Reads, AC_1);
    started().cancels().counts(0).counts(1).is_sound();
    started().cancels().counts(0).counts(0).counts(1).shows(Reads, AC_1);
}
