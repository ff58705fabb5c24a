//! Changes over time, compatibility and the bounds of a call: criteria .8 to .12.

use super::{PREFERENCE, UNKNOWN, default, save};
use crate::audit::call::Outage::Unreadable;
use crate::audit::call::{Also, CALL, Call, Ending, Id, Oddity, Prompt, Rpc};
use crate::audit::driver::protocol::Store;
use crate::audit::fixtures::agent::Fail;
use crate::audit::step::Probe::Permitted;
use crate::audit::step::Profile::{A, B, C};
use crate::audit::step::Step::{
    self, CountStrays, Disable, Enable, Hold, Make, ReadGuide, ReadLog, Restart, Save, SetDefault,
    Try,
};

const PREFERRED: Call = CALL.naming(Id::Preference(PREFERENCE));
const OLD: Call = CALL.over(Rpc::Old);
const INTACT: Call = CALL.also(Also::PromptIntact);
/// An old host passes it too, by the default or by the saved profile.
const ANY_HOST: Step = Make(CALL.over(Rpc::Newest));

checks! {
    "change-next-call": 8 [5], "A new default reaches the next call",
        [default(A), Make(CALL), default(B), Make(CALL), default(A), Make(CALL)];
    "change-from-unset": 8 [], "A first default reaches a plugin that was refused",
        [Try(CALL), default(A), Make(CALL)];
    "change-spares-override": 8 [], "A new default does not redirect an override",
        [default(A), Make(CALL.on(A)), default(B), Make(CALL.on(A))];
    "change-in-flight": 8 [], "A new default does not redirect a dispatched call",
        [default(A), Hold(CALL), default(B), Make(CALL)];
    "change-in-flight-override": 8 [], "A new default does not redirect a dispatched override",
        [default(A), Hold(CALL.on(A)), default(B)];
    "clear-in-flight": 8 [], "Clearing the default does not fail a dispatched call",
        [default(A), Hold(CALL), SetDefault(Id::None), Make(CALL)];
    "change-survives-restart": 8 [], "A new default outlasts a restart",
        [default(A), default(B), Restart, Make(CALL)];

    "preference-saved": 9 [], "A saved preference reaches the plugin, and so does its replacement",
        [default(A), save(PREFERENCE, B), Make(PREFERRED), save(PREFERENCE, C), Make(PREFERRED)];
    "preference-cleared": 9 [12], "A cleared preference gives the default",
        [default(A), save(PREFERENCE, B), Make(PREFERRED), Save(Permitted, PREFERENCE, Id::None),
         Make(PREFERRED)];
    "preference-empty": 9 [12], "An empty preference gives the default",
        [default(A), Save(Permitted, PREFERENCE, Id::Text("")), Make(PREFERRED)];
    "preference-reloaded": 9 [], "A preference outlasts a restart",
        [default(A), save(PREFERENCE, B), Restart, Make(PREFERRED)];
    "preference-any-name": 9 [11], "A preference works under any property name",
        [default(A), save("reviewer", B), Make(CALL.naming(Id::Preference("reviewer")))];
    "preference-kept": 9 [13], "A preference that has become ineligible is kept",
        [default(A), save(PREFERENCE, B), Disable(B), Try(PREFERRED), Enable(B), Make(PREFERRED)];
    "preference-unreadable": 9 [12], "A configuration that cannot be read is not served as empty",
        [default(A), save(PREFERENCE, B), Make(PREFERRED.during(Unreadable(Store::Config))),
         Make(PREFERRED)];

    "downgrade-override": 10 [], "An override is honoured or refused, never ignored",
        [default(A), save(PREFERENCE, A), Make(CALL.on(B)), Make(CALL.naming(UNKNOWN)), ANY_HOST];
    "downgrade-no-override": 10 [3], "The new RPC is served, or refused before anything runs",
        [default(A), save(PREFERENCE, A), Make(CALL), ANY_HOST];
    "downgrade-unknown-rpc": 10 [], "An RPC that the host lacks is refused before anything runs",
        [default(A), save(PREFERENCE, A), Make(CALL.over(Rpc::Future).on(B)), ANY_HOST];

    "old-rpc-default": 11 [], "The old RPC runs the default of that moment",
        [default(A), Make(OLD), default(B), Make(OLD)];
    "old-rpc-ignores-config": 11 [14], "The old RPC ignores the selectors that used to route it",
        [default(A), save(PREFERENCE, B), Make(OLD), save("utility_agent", B), Make(OLD)];
    "old-rpc-no-default": 11 [], "With no default the old RPC is refused, whatever is saved",
        [save(PREFERENCE, B), Make(OLD), default(A), Make(OLD)];
    "old-rpc-no-override": 11 [], "The old RPC takes no override",
        [default(A), Make(OLD), Make(OLD.on(B))];
    "old-rpc-documented": 11 [], "The migration guide names the change",
        [ReadGuide];

    "one-run": 12 [], "One call is one prompt to one agent",
        [default(A), Make(CALL.also(Also::RunsOnce)), Make(CALL.on(B).also(Also::RunsOnce))];
    "prompt-white-space": 12 [6], "White space in a prompt reaches the agent",
        [default(A), Make(INTACT.asking(Prompt::Spaced))];
    "prompt-any-text": 12 [6], "A prompt is neither normalised nor expanded",
        [default(A), Make(INTACT.asking(Prompt::Unicode))];
    "prompt-large": 12 [6], "A large prompt reaches the agent whole",
        [default(A), Make(INTACT.asking(Prompt::Large))];
    "prompt-empty": 12 [] advisory, "An empty prompt starts no run",
        [default(A), Make(CALL.asking(Prompt::Empty)), Make(CALL)];
    "prompt-slash": 12 [] advisory, "A prompt cannot pass for one of the agent's own commands",
        [default(A), Make(CALL.asking(Prompt::Slash).also(Also::NoCommand))];
    "answer-intact": 12 [6], "The agent's text reaches the caller",
        [default(A), Make(CALL.also(Also::AnswerIntact))];
    "answer-edges": 12 [6] advisory, "White space around an answer reaches the caller",
        [default(A), Make(CALL.also(Also::AnswerEdges))];
    "directory": 12 [16], "The caller cannot choose the directory, which is no worktree",
        [default(A), Make(CALL.also(Also::Directory)),
         Make(CALL.with(Oddity::Directory).also(Also::Directory))];
    "nothing-created": 12 [], "A call leaves no task, session or worktree",
        [default(A), Make(CALL.also(Also::Census)), Make(CALL.on(B).also(Also::Census))];
    "log-holds-no-prompt": 12 [15], "The host's log holds no prompt",
        [Try(CALL), default(A), Try(CALL.ending(Ending::Fails(Fail::Error))), Make(CALL), ReadLog];
    "no-late-run": 12 [], "Nothing runs after its call has ended",
        [default(A), Try(CALL.naming(UNKNOWN)), Make(CALL), CountStrays];
}
