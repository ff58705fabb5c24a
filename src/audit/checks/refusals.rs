//! Calls that must fail: criteria .4 to .7. Each check has a control, a call that must succeed.

use super::{PREFERENCE, UNKNOWN, default};
use crate::audit::call::Ending::{Cancelled, Expires, Fails};
use crate::audit::call::Outage::Unreadable;
use crate::audit::call::{Also, CALL, Call, Id, Oddity, Rpc};
use crate::audit::driver::protocol::Store;
use crate::audit::fixtures::agent::Fail;
use crate::audit::step::Probe::Denied;
use crate::audit::step::Profile::{A, B, C, InWorkspace, NoInference, Passthrough};
use crate::audit::step::Step::{self, Delete, Disable, Make, Save, SetDefault};

const CONTROL: Step = Make(CALL);
const DENIED: Call = CALL.by(Denied);
const WORDED: Call = CALL.also(Also::Wording);

checks! {
    "override-missing": 4 [], "An override that names no profile is refused",
        [default(A), Make(CALL.naming(UNKNOWN)), Make(CALL.on(B))];
    "override-deleted": 4 [], "A deleted override is refused",
        [default(A), Make(CALL.on(C)), Delete(C), Make(CALL.on(C))];
    "override-disabled": 4 [], "A disabled override is refused",
        [default(A), Make(CALL.on(C)), Disable(C), Make(CALL.on(C))];
    "override-in-workspace": 4 [], "An override that belongs to a workspace is refused",
        [default(A), Make(CALL.on(InWorkspace)), Make(CALL.on(B))];
    "override-passthrough": 4 [], "A CLI passthrough override is refused",
        [default(A), Make(CALL.on(Passthrough)), Make(CALL.on(B))];
    "override-no-inference": 4 [], "An override whose agent cannot infer is refused",
        [default(A), Make(CALL.on(NoInference)), Make(CALL.on(B))];
    "override-blank": 4 [2], "A blank override is an override, and is refused",
        [default(A), Make(CALL.naming(Id::Text(" "))), Make(CALL.naming(Id::Text("\n"))), CONTROL];
    "override-padded": 4 [2], "An override is not trimmed",
        [default(A), Make(CALL.naming(Id::Padded(B))), Make(CALL.on(B))];
    "override-near-miss": 4 [2], "An override matches by neither prefix, pattern nor case",
        [default(A), Make(CALL.naming(Id::Shortened(B))), Make(CALL.naming(Id::Text("%"))),
         Make(CALL.naming(Id::CaseSwapped(B))), Make(CALL.on(B))];
    "override-not-utf8": 4 [], "An override that is not UTF-8 is refused",
        [default(A), Make(CALL.with(Oddity::NotUtf8)), CONTROL];
    "override-wrong-wire-type": 4 [] advisory, "An override of the wrong wire type is refused, not dropped",
        [default(A), Make(CALL.with(Oddity::WrongWireType)), CONTROL];
    "override-wording": 4 [] advisory, "A refused override has the message that plugins match",
        [Make(WORDED.naming(UNKNOWN)), Make(CALL.on(C)), Disable(C), Make(WORDED.on(C))];

    "default-unset": 5 [], "With no default, a call is refused",
        [Make(CALL.on(A)), Make(CALL)];
    "default-cleared": 5 [], "A cleared default is not remembered",
        [default(A), CONTROL, SetDefault(Id::None), Make(CALL)];
    "default-missing": 5 [], "A default that names no profile is refused",
        [default(A), CONTROL, SetDefault(UNKNOWN), Make(CALL)];
    "default-deleted": 5 [], "A deleted default is refused",
        [default(C), CONTROL, Delete(C), Make(CALL)];
    "default-disabled": 5 [], "A disabled default is refused",
        [default(C), CONTROL, Disable(C), Make(CALL)];
    "default-in-workspace": 5 [], "A default that belongs to a workspace is refused",
        [default(InWorkspace), Make(CALL), Make(CALL.on(A))];
    "default-passthrough": 5 [], "A CLI passthrough default is refused",
        [default(Passthrough), Make(CALL), Make(CALL.on(A))];
    "default-no-inference": 5 [], "A default whose agent cannot infer is refused",
        [default(NoInference), Make(CALL), Make(CALL.on(A))];
    "default-wording": 5 [] advisory, "An unset default has the message that plugins match",
        [Make(WORDED), Make(CALL.on(A))];

    "denied-default": 6 [], "Without `agent_invoke`, a default call is refused",
        [default(A), Make(DENIED), CONTROL];
    "denied-override": 6 [], "Without `agent_invoke`, an override is refused",
        [Make(DENIED.on(A)), Make(CALL.on(A))];
    "denied-old-rpc": 6 [], "Without `agent_invoke`, the old RPC is refused",
        [default(A), Make(DENIED.over(Rpc::Old)), CONTROL];
    "denied-before-resolving": 6 [4], "Permission is refused ahead of a bad default or override",
        [Make(DENIED), Make(DENIED.naming(UNKNOWN)), Make(CALL.on(A))];
    "denied-before-storage": 6 [4], "Permission is refused ahead of a storage failure",
        [default(A), Make(DENIED.during(Unreadable(Store::Default))),
         Make(DENIED.on(A).during(Unreadable(Store::Profiles))), CONTROL];
    "denied-reads-nothing": 6 [4], "A refused plugin causes no read of settings or profiles",
        [default(A), Make(DENIED.also(Also::Reads)), Make(DENIED.on(A).also(Also::Reads)), CONTROL];
    "denied-with-selector": 6 [11], "A saved profile grants no permission",
        [default(A), Save(Denied, PREFERENCE, Id::Of(A)), Make(DENIED), Make(DENIED.on(A)), CONTROL];
    "denied-wording": 6 [] advisory, "A refused plugin gets the message that plugins match",
        [default(A), Make(WORDED.by(Denied)), CONTROL];

    "agent-error": 7 [9, 10], "An agent's error is operational, and no other profile runs",
        [default(A), Make(CALL.on(B).ending(Fails(Fail::Error))),
         Make(CALL.ending(Fails(Fail::Error))), Make(CALL.on(B))];
    "agent-crash": 7 [9, 10], "An agent's crash is operational, and no other profile runs",
        [default(A), Make(CALL.on(B).ending(Fails(Fail::Crash))), Make(CALL.on(B))];
    "failure-kinds": 7 [10], "A bad profile and a failed agent give different codes",
        [Make(CALL.naming(UNKNOWN)), Make(CALL.on(B).ending(Fails(Fail::Error))), Make(CALL.on(B))];
    "cancellation": 7 [10], "A cancelled call stops its agent, and no other profile runs",
        [default(A), Make(CALL.on(B).ending(Cancelled)), Make(CALL.on(B))];
    "deadline": 7 [10], "A call past its deadline ends as DeadlineExceeded, and stops its agent",
        [default(A), Make(CALL.on(B)), Make(CALL.on(B).ending(Expires))];
    "storage-default": 7 [8], "A default that cannot be read is not taken for an unset one",
        [default(A), Make(CALL.during(Unreadable(Store::Default))), CONTROL];
    "storage-profiles": 7 [10], "A profile that cannot be read is not taken for a missing one",
        [default(A), Make(CALL.on(B).during(Unreadable(Store::Profiles))), Make(CALL.on(B))];
    "error-holds-no-prompt": 7 [15], "An error does not quote the prompt",
        [default(A), Make(CALL.ending(Fails(Fail::Error)).also(Also::Discretion)), CONTROL];
    "answer-cut-short": 7 [] advisory, "An answer that hit the token limit is not a success",
        [default(A), Make(CALL.ending(Fails(Fail::MaxTokens))), CONTROL];
    "answer-refused": 7 [] advisory, "An answer that the agent refused to finish is not a success",
        [default(A), Make(CALL.ending(Fails(Fail::Refusal))), CONTROL];
    "answer-abandoned": 7 [] advisory, "An answer that the agent cancelled is not a success",
        [default(A), Make(CALL.ending(Fails(Fail::Cancelled))), CONTROL];
}
