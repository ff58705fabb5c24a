//! Which profile runs: criteria .1 to .3.

use super::table::{CALL, RELEASE, call, checks, default, disable, edit, enable, save, save_in};
use crate::spec::model::Operation::{self, Hold};
use crate::spec::model::Outage::{
    Booted, ConfigUnreadable, DefaultStalled, DefaultUnreadable, Unwired,
};
use crate::spec::model::Plugin::{Marked, Other};
use crate::spec::model::Profile::{A, B, C, WithModel};
use crate::spec::model::Property::{AgentProfile, ProfileId, Reviewer, UtilityAgent};
use crate::spec::model::{Change, Edit, Encoding, Id, Literal};

const MARK: Operation = Operation::Change(Change::Mark(Marked));

checks! {
    "default-runs": AC_1 [], "A call with no override runs the default",
        [default(A), call(CALL)];
    "default-empty-override": AC_1 [], "An empty override is no override",
        [default(A), call(CALL.naming(Id::Text(Literal::Empty)))];
    "default-after-override": AC_1 [], "An override does not outlast its call",
        [default(A), call(CALL.on(B)), call(CALL)];
    "default-after-refusal": AC_1 [], "A refused override does not affect the next call",
        [default(A), call(CALL.naming(Id::UNKNOWN)), call(CALL)];
    "default-model": AC_1 [], "The default runs on its own model",
        [default(WithModel), call(CALL)];
    "default-read-once": AC_1 [5] Reads, "A default call reads the default once",
        [default(A), call(CALL.counted())];
    "default-wired-late": AC_1 [7], "A plugin that starts before the host is wired is served afterwards",
        [default(A), call(CALL.on(B).during(Unwired)), call(CALL)]
        or [default(A), call(CALL.during(Booted))];

    "override-runs": AC_2 [17], "An override runs in place of the default",
        [default(A), call(CALL.on(B))];
    "override-each-call": AC_2 [], "Each call runs its own override",
        [default(A), call(CALL.on(B)), call(CALL.on(C)), call(CALL.on(A))];
    "override-at-once": AC_2 [], "Calls at the same time keep their own profiles and answers",
        [default(A), Hold(CALL.on(B)), Hold(CALL), Hold(CALL.on(C)), Hold(CALL.on(B)), RELEASE];
    "override-model": AC_2 [], "An override runs on its own model",
        [default(A), call(CALL.on(WithModel))];
    "override-own-variables": AC_2 [], "A profile runs with its own variables, and no other's",
        [call(CALL.on(B)), call(CALL.on(A)), call(CALL.on(WithModel)), call(CALL.on(B))];
    "override-edited": AC_2 [], "An edited profile runs as it now is",
        [call(CALL.on(C)), edit(C, Edit::OtherModel), call(CALL.on(C)),
         edit(C, Edit::OtherVariables), call(CALL.on(C))];
    "override-no-default": AC_2 [5], "An override runs when no default is set",
        [call(CALL.on(B))];
    "override-bad-default": AC_2 [5], "An override runs when the default is ineligible",
        [default(C), disable(C), call(CALL.on(B))];
    "override-unreadable-default": AC_2 [5], "An override runs when the default cannot be read",
        [default(A), call(CALL.on(B).during(DefaultUnreadable))];
    "override-reads-no-default": AC_2 [5] Reads, "An override does not read the default",
        [default(A), call(CALL.on(B).counted())]
        or [default(A), call(CALL.during(DefaultStalled)), call(CALL.on(B).during(DefaultStalled))];
    "override-enabled-again": AC_2 [], "A profile that is enabled again runs again",
        [default(A), disable(B), call(CALL.on(B)), enable(B), call(CALL.on(B))];
    "override-repeated-field": AC_2 [], "Of a repeated `profile_id` the last counts, as in any protobuf",
        [default(A), call(CALL.on(B)), call(CALL.on(B).with(Encoding::EarlierField))];

    "config-agent-profile": AC_3 [], "A saved `agent_profile` does not redirect a default call",
        [default(A), save(AgentProfile, B), call(CALL)];
    "config-utility-agent": AC_3 [14], "A saved `utility_agent` does not redirect a default call",
        [default(A), save(UtilityAgent, B), call(CALL)];
    "config-other-selector": AC_3 [11], "A selector of another name does not redirect a default call",
        [default(A), save(Reviewer, B), call(CALL)];
    "config-plain-property": AC_3 [], "A plain property that holds an ID does not redirect a default call",
        [default(A), save(ProfileId, B), call(CALL)];
    "config-against-override": AC_3 [], "A saved profile does not replace an override",
        [default(A), save(AgentProfile, B), call(CALL.on(C))];
    "config-no-fallback": AC_3 [], "A saved profile does not stand in for a bad default or override",
        [save(AgentProfile, B), call(CALL), default(C), call(CALL), disable(C), call(CALL),
         call(CALL.naming(Id::UNKNOWN))];
    "config-stale": AC_3 [], "A saved ID that names no profile does not stop a default call",
        [default(A), save(AgentProfile, C), disable(C), call(CALL)];
    "config-of-another": AC_3 [], "What another plugin has saved does not redirect a default call",
        [default(A), save_in(Other, AgentProfile, Id::of(B)), call(CALL)];
    "config-unreadable": AC_3 [], "A call does not need the plugin's configuration",
        [default(A), call(CALL.during(ConfigUnreadable))];
    "manifest-selectors": AC_3 [11], "A profile that the manifest names is never chosen",
        [call(CALL.by(Marked)), default(A), call(CALL.by(Marked))];
    "record-markers": AC_3 [14], "A record with old markers loads, and they choose nothing",
        [MARK, call(CALL.by(Marked)), default(A), call(CALL.by(Marked))];
}
