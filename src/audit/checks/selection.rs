//! Which profile runs: criteria .1 to .3.

use super::{PREFERENCE, UNKNOWN, default, save};
use crate::audit::call::Outage::{Unreadable, Unwired};
use crate::audit::call::{Also, CALL, Oddity};
use crate::audit::driver::protocol::Store;
use crate::audit::step::Probe::Marked;
use crate::audit::step::Profile::{A, B, C, WithModel};
use crate::audit::step::Step::{AtOnce, Disable, Enable, Make, Mark, Restart, Try};

checks! {
    "default-runs": 1 [], "A call with no override runs the default",
        [default(A), Make(CALL)];
    "default-empty-override": 1 [], "An empty override is no override",
        [default(A), Make(CALL.with(Oddity::EmptyField))];
    "default-after-override": 1 [], "An override does not outlast its call",
        [default(A), Try(CALL.on(B)), Make(CALL)];
    "default-after-refusal": 1 [], "A refused override does not affect the next call",
        [default(A), Try(CALL.naming(UNKNOWN)), Make(CALL)];
    "default-model": 1 [], "The default runs on its own model",
        [default(WithModel), Make(CALL.also(Also::Model))];
    "default-read-once": 1 [5], "A default call reads the default once",
        [default(A), Make(CALL.also(Also::Reads))];
    "default-wired-late": 1 [7], "A plugin that starts before the host is wired is served afterwards",
        [default(A), Make(CALL.during(Unwired)), Make(CALL)];

    "override-runs": 2 [17], "An override runs in place of the default",
        [default(A), Make(CALL.on(B))];
    "override-each-call": 2 [], "Each call runs its own override",
        [default(A), Make(CALL.on(B)), Make(CALL.on(C)), Make(CALL.on(A))];
    "override-at-once": 2 [], "Calls at the same time keep their own profiles and answers",
        [default(A), AtOnce(&[CALL.on(B), CALL, CALL.on(C), CALL.on(B)])];
    "override-model": 2 [], "An override runs on its own model",
        [default(A), Make(CALL.on(WithModel).also(Also::Model))];
    "override-no-default": 2 [5], "An override runs when no default is set",
        [Make(CALL.on(B))];
    "override-bad-default": 2 [5], "An override runs when the default is ineligible",
        [default(C), Disable(C), Make(CALL.on(B))];
    "override-unreadable-default": 2 [5], "An override runs when the default cannot be read",
        [default(A), Make(CALL.on(B).during(Unreadable(Store::Default)))];
    "override-reads-no-default": 2 [5], "An override does not read the default",
        [default(A), Make(CALL.on(B).also(Also::Reads))];
    "override-enabled-again": 2 [], "A profile that is enabled again runs again",
        [default(A), Disable(B), Try(CALL.on(B)), Enable(B), Make(CALL.on(B))];
    "override-repeated-field": 2 [], "Of a repeated `profile_id` the last counts, as in any protobuf",
        [default(A), Make(CALL.on(B)), Make(CALL.on(B).with(Oddity::EarlierField(C)))];

    "config-agent-profile": 3 [], "A saved `agent_profile` does not redirect a default call",
        [default(A), save(PREFERENCE, B), Make(CALL)];
    "config-utility-agent": 3 [14], "A saved `utility_agent` does not redirect a default call",
        [default(A), save("utility_agent", B), Make(CALL)];
    "config-other-selector": 3 [11], "A selector of another name does not redirect a default call",
        [default(A), save("reviewer", B), Make(CALL)];
    "config-plain-property": 3 [], "A plain property that holds an ID does not redirect a default call",
        [default(A), save("profile_id", B), Make(CALL)];
    "config-against-override": 3 [], "A saved profile does not replace an override",
        [default(A), save(PREFERENCE, B), Make(CALL.on(C))];
    "config-no-fallback": 3 [], "A saved profile does not stand in for a bad default or override",
        [save(PREFERENCE, B), Make(CALL), default(C), Make(CALL), Disable(C), Make(CALL),
         Make(CALL.naming(UNKNOWN))];
    "config-stale": 3 [], "A saved ID that names no profile does not stop a default call",
        [default(A), save(PREFERENCE, C), Disable(C), Make(CALL)];
    "config-unreadable": 3 [], "A call does not need the plugin's configuration",
        [default(A), Make(CALL.during(Unreadable(Store::Config)))];
    "manifest-selectors": 3 [11], "A profile that the manifest names is never chosen",
        [Make(CALL.by(Marked)), default(A), Make(CALL.by(Marked))];
    "record-markers": 3 [14], "A record with old markers loads, and they choose nothing",
        [Mark, Restart, Make(CALL.by(Marked)), default(A), Make(CALL.by(Marked))];
}
