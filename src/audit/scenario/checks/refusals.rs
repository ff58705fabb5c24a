//! Calls that must fail: criteria .4 to .7. Each check has a control, a call that must succeed.

use super::table::{
    CALL, NO_DEFAULT, RESTART, add, call, checks, default, default_id, delete, disable, save_in,
    upgrade,
};
use crate::spec::model::AgentError::{Crash, RateLimit};
use crate::spec::model::Ending::{
    AgentCancels, Cancelled, Expires, FailsAtPrompt, FailsAtSession, FailsAtStart, FailsMidAnswer,
    MaxTokens, Refusal,
};
use crate::spec::model::Outage::{
    DefaultStalled, DefaultUnreadable, ProfilesStalled, ProfilesUnreadable,
};
use crate::spec::model::Plugin::{Denied, Other, Undeclared};
use crate::spec::model::Profile::{A, B, C, InWorkspace, NoInference, Passthrough, UnknownModel};
use crate::spec::model::Property::AgentProfile;
use crate::spec::model::{Call, Capabilities, Encoding, Id, Literal, Operation, Rpc, Spelling};

const CONTROL: Operation = call(CALL);
const DENIED: Call = CALL.by(Denied);

const fn text(literal: Literal) -> Operation {
    call(CALL.naming(Id::Text(literal)))
}

const fn b_spelled(spelling: Spelling) -> Operation {
    call(CALL.naming(Id::Of(B, spelling)))
}

checks! {
    "override-missing": AC_4 [], "An override that names no profile is refused",
        [default(A), call(CALL.naming(Id::UNKNOWN)), call(CALL.on(B))];
    "override-deleted": AC_4 [], "A deleted override is refused",
        [default(A), call(CALL.on(C)), delete(C), call(CALL.on(C))];
    "override-disabled": AC_4 [], "A disabled override is refused",
        [default(A), call(CALL.on(C)), disable(C), call(CALL.on(C))];
    "override-in-workspace": AC_4 [], "An override that belongs to a workspace is refused",
        [default(A), call(CALL.on(InWorkspace)), call(CALL.on(B))];
    "override-passthrough": AC_4 [], "A CLI passthrough override is refused",
        [default(A), call(CALL.on(Passthrough)), call(CALL.on(B))];
    "override-no-inference": AC_4 [], "An override whose agent cannot infer is refused",
        [default(A), call(CALL.on(NoInference)), call(CALL.on(B))];
    "override-blank": AC_4 [2], "A blank override is an override, and is refused",
        [default(A), text(Literal::Blank), text(Literal::LineBreak), CONTROL];
    "override-padded": AC_4 [2], "An override is not trimmed",
        [default(A), b_spelled(Spelling::Padded), call(CALL.on(B))];
    "override-near-miss": AC_4 [2], "An override matches by neither prefix, pattern nor case",
        [default(A), b_spelled(Spelling::Shortened), text(Literal::Percent),
         b_spelled(Spelling::SwappedCase), call(CALL.on(B))];
    "override-not-utf8": AC_4 [], "An override that is not UTF-8 is refused",
        [default(A), call(CALL.with(Encoding::NotUtf8)), CONTROL];
    "override-wrong-wire-type": AC_4 [] WireTypeDropped, "An override of the wrong wire type is refused, not dropped",
        [default(A), call(CALL.with(Encoding::WrongWireType)), CONTROL];
    "override-wording": AC_4 [] Wording, "A refused override has the message that plugins match",
        [call(CALL.naming(Id::UNKNOWN)), call(CALL.on(C)), disable(C), call(CALL.on(C))];

    "default-unset": AC_5 [], "With no default, a call is refused",
        [call(CALL.on(A)), call(CALL)];
    "default-cleared": AC_5 [], "A cleared default is not remembered",
        [default(A), CONTROL, NO_DEFAULT, call(CALL)];
    "default-stays-cleared": AC_5 [], "A cleared default does not come back after a restart",
        [default(A), NO_DEFAULT, RESTART, call(CALL), call(CALL.on(A))];
    "default-missing": AC_5 [], "A default that names no profile is refused",
        [default(A), CONTROL, default_id(Id::UNKNOWN), call(CALL)];
    "default-deleted": AC_5 [], "A deleted default is refused",
        [default(C), CONTROL, delete(C), call(CALL)];
    "default-disabled": AC_5 [], "A disabled default is refused",
        [default(C), CONTROL, disable(C), call(CALL)];
    "default-in-workspace": AC_5 [], "A default that belongs to a workspace is refused",
        [default(InWorkspace), call(CALL), call(CALL.on(A))];
    "default-passthrough": AC_5 [], "A CLI passthrough default is refused",
        [default(Passthrough), call(CALL), call(CALL.on(A))];
    "default-no-inference": AC_5 [], "A default whose agent cannot infer is refused",
        [default(NoInference), call(CALL), call(CALL.on(A))];
    "default-wording": AC_5 [] Wording, "An unset default has the message that plugins match",
        [call(CALL), call(CALL.on(A))];

    "denied-default": AC_6 [], "Without `agent_invoke`, a default call is refused",
        [default(A), call(DENIED), CONTROL];
    "denied-override": AC_6 [], "Without `agent_invoke`, an override is refused",
        [call(DENIED.on(A)), call(CALL.on(A))];
    "denied-undeclared": AC_6 [], "A manifest that leaves `agent_invoke` out does not get it",
        [default(A), call(CALL.by(Undeclared)), CONTROL];
    "denied-after-upgrade": AC_6 [], "An upgrade that drops `agent_invoke` loses it",
        [default(A), call(CALL.by(Other)), upgrade(Other, Capabilities::OnlyOthers),
         call(CALL.by(Other))];
    "denied-old-rpc": AC_6 [], "Without `agent_invoke`, the old RPC is refused",
        [default(A), call(DENIED.over(Rpc::Old)), CONTROL];
    "denied-before-resolving": AC_6 [4], "Permission is refused ahead of a bad default or override",
        [call(DENIED), call(DENIED.naming(Id::UNKNOWN)), call(CALL.on(A))];
    "denied-before-storage": AC_6 [4], "Permission is refused ahead of a storage failure",
        [default(A), call(DENIED.during(DefaultUnreadable)),
         call(DENIED.on(A).during(ProfilesUnreadable)), CONTROL];
    "denied-reads-nothing": AC_6 [4] Reads, "A refused plugin causes no read of settings or profiles",
        [default(A), call(DENIED.counted()), call(DENIED.on(A).counted()), CONTROL]
        or [default(A), call(CALL.during(DefaultStalled)), call(DENIED.during(DefaultStalled)),
            call(CALL.during(ProfilesStalled)), call(DENIED.on(A).during(ProfilesStalled))];
    "denied-with-selector": AC_6 [11], "A saved profile grants no permission",
        [default(A), save_in(Denied, AgentProfile, Id::of(A)), call(DENIED), call(DENIED.on(A)), CONTROL];
    "denied-wording": AC_6 [] Wording, "A refused plugin gets the message that plugins match",
        [default(A), call(CALL.by(Denied)), CONTROL];

    "agent-error": AC_7 [9, 10], "An agent's error is operational, and no other profile runs",
        [default(A), call(CALL.on(B).ending(FailsMidAnswer)),
         call(CALL.ending(FailsMidAnswer)), call(CALL.on(B))];
    "agent-crash": AC_7 [9, 10], "An agent's crash is operational, and no other profile runs",
        [default(A), call(CALL.on(B).failing(FailsMidAnswer, Crash)), call(CALL.on(B))];
    "agent-start": AC_7 [9, 10], "An agent that fails before its prompt leads to no other profile",
        [default(A), add(B), call(CALL.on(B).ending(FailsAtStart)),
         call(CALL.on(B).ending(FailsAtSession)), call(CALL.on(B))];
    "agent-rate-limit": AC_7 [9, 10], "A rate limit is operational, and no other profile runs",
        [default(A), call(CALL.on(B).failing(FailsAtPrompt, RateLimit)), call(CALL.on(B))];
    "agent-unusable": AC_7 [9], "A model that the agent lacks leads to no other model or profile",
        [default(A), call(CALL.on(UnknownModel)), CONTROL];
    "failure-kinds": AC_7 [10], "A bad profile and a failed agent give different codes",
        [call(CALL.naming(Id::UNKNOWN)), call(CALL.on(B).ending(FailsMidAnswer)), call(CALL.on(B))];
    "cancellation": AC_7 [10], "A cancelled call stops its agent, and no other profile runs",
        [default(A), call(CALL.on(B).ending(Cancelled)), call(CALL.on(B))];
    "deadline": AC_7 [10], "A call past its deadline ends as DeadlineExceeded, and stops its agent",
        [default(A), call(CALL.on(B)), call(CALL.on(B).ending(Expires))];
    "storage-default": AC_7 [8], "A default that cannot be read is not taken for an unset one",
        [default(A), call(CALL.during(DefaultUnreadable)), CONTROL];
    "storage-profiles": AC_7 [10], "A profile that cannot be read is not taken for a missing one",
        [default(A), call(CALL.on(B).during(ProfilesUnreadable)), call(CALL.on(B))];
    "error-holds-no-prompt": AC_7 [15] PromptInError, "An error does not quote the prompt",
        [default(A), call(CALL.ending(FailsMidAnswer)), CONTROL];
    "answer-cut-short": AC_7 [] PartialAnswer, "An answer that hit the token limit is not a success",
        [default(A), call(CALL.ending(MaxTokens)), CONTROL];
    "answer-refused": AC_7 [] PartialAnswer, "An answer that the agent refused to finish is not a success",
        [default(A), call(CALL.ending(Refusal)), CONTROL];
    "answer-abandoned": AC_7 [] PartialAnswer, "An answer that the agent cancelled is not a success",
        [default(A), call(CALL.ending(AgentCancels)), CONTROL];
}
