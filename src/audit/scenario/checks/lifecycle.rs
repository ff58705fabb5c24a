//! Changes over time, compatibility and the bounds of a call: criteria .8 to .12.

use super::table::{
    CALL, NO_DEFAULT, RELEASE, RESTART, call, checks, default, disable, enable, save, save_in,
};
use crate::spec::model::Ending::FailsMidAnswer;
use crate::spec::model::Operation::{self, Hold};
use crate::spec::model::Outage::ConfigUnreadable;
use crate::spec::model::Plugin::{Other, Permitted};
use crate::spec::model::Profile::{A, B, C};
use crate::spec::model::Property::{AgentProfile, Reviewer, UtilityAgent};
use crate::spec::model::{
    Answer, Call, Change, Chunks, Decoys, Encoding, Id, Literal, Prompt, Rpc,
};

const PREFERRED: Call = CALL.naming(Id::Saved(AgentProfile));
const OLD: Call = CALL.over(Rpc::Old);
/// An old host passes it too, by the default or by the saved profile.
const ANY_HOST: Operation = call(CALL.over(Rpc::Newest));
const CLEAR: Operation = Operation::Change(Change::Clear(Permitted));
const SAVE_DIRECTORY: Operation =
    Operation::Change(Change::Save(Permitted, AgentProfile, Id::Absent, Decoys::All));

const fn answer(answer: Answer, chunks: Chunks) -> Operation {
    call(CALL.answered(answer, chunks))
}

checks! {
    "change-next-call": 8 [5], "A new default reaches the next call",
        [default(A), call(CALL), default(B), call(CALL), default(A), call(CALL)];
    "change-from-unset": 8 [], "A first default reaches a plugin that was refused",
        [call(CALL), default(A), call(CALL)];
    "change-spares-override": 8 [], "A new default does not redirect an override",
        [default(A), call(CALL.on(A)), default(B), call(CALL.on(A))];
    "change-in-flight": 8 [], "A new default does not redirect a dispatched call",
        [default(A), Hold(CALL), default(B), call(CALL)];
    "change-in-flight-override": 8 [], "A new default does not redirect a dispatched override",
        [default(A), Hold(CALL.on(A)), default(B)];
    "clear-in-flight": 8 [], "Clearing the default does not fail a dispatched call",
        [default(A), Hold(CALL), NO_DEFAULT, call(CALL)];
    "change-survives-restart": 8 [], "A new default outlasts a restart",
        [default(A), default(B), RESTART, call(CALL)];

    "preference-saved": 9 [], "A saved preference reaches the plugin, and so does its replacement",
        [default(A), save(AgentProfile, B), call(PREFERRED), save(AgentProfile, C), call(PREFERRED)];
    "preference-cleared": 9 [12], "A cleared preference gives the default",
        [default(A), save(AgentProfile, B), call(PREFERRED), CLEAR,
         call(PREFERRED)];
    "preference-empty": 9 [12], "An empty preference gives the default",
        [default(A), save_in(Permitted, AgentProfile, Id::Text(Literal::Empty)), call(PREFERRED)];
    "preference-reloaded": 9 [], "A preference outlasts a restart",
        [default(A), save(AgentProfile, B), RESTART, call(PREFERRED)];
    "preference-any-name": 9 [11], "A preference works under any property name",
        [default(A), save(Reviewer, B), call(CALL.naming(Id::Saved(Reviewer)))];
    "preference-own": 9 [], "Each plugin reads its own preference",
        [save(AgentProfile, B), save_in(Other, AgentProfile, Id::of(C)), call(PREFERRED),
         call(PREFERRED.by(Other))];
    "save-restarts": 9 [13] NotRestarted, "A Save restarts the plugin",
        [default(A), call(CALL), save(AgentProfile, B), call(CALL)];
    "preference-kept": 9 [13], "A preference that has become ineligible is kept",
        [default(A), save(AgentProfile, B), disable(B), call(PREFERRED), enable(B), call(PREFERRED)];
    "preference-unreadable": 9 [12], "A configuration that cannot be read is not served as empty",
        [default(A), save(AgentProfile, B), call(PREFERRED.during(ConfigUnreadable)),
         call(PREFERRED)];

    "downgrade-override": 10 [], "An override is honoured or refused, never ignored",
        [default(A), save(AgentProfile, A), call(CALL.on(B)), call(CALL.naming(Id::UNKNOWN)), ANY_HOST];
    "downgrade-no-override": 10 [3], "The new RPC is served, or refused before anything runs",
        [default(A), save(AgentProfile, A), call(CALL), ANY_HOST];
    "downgrade-unknown-rpc": 10 [], "An RPC that the host lacks is refused before anything runs",
        [default(A), save(AgentProfile, A), call(CALL.over(Rpc::Future).on(B)), ANY_HOST];

    "old-rpc-default": 11 [], "The old RPC runs the default of that moment",
        [default(A), call(OLD), default(B), call(OLD)];
    "old-rpc-ignores-config": 11 [14], "The old RPC ignores the selectors that used to route it",
        [default(A), save(AgentProfile, B), call(OLD), save(UtilityAgent, B), call(OLD)];
    "old-rpc-no-default": 11 [], "With no default the old RPC is refused, whatever is saved",
        [save(AgentProfile, B), call(OLD), default(A), call(OLD)];
    "old-rpc-no-override": 11 [], "The old RPC takes no override",
        [default(A), call(OLD), call(OLD.on(B))];

    "one-run": 12 [] RanTwice, "One call is one prompt to one agent",
        [default(A), call(CALL), call(CALL.on(B))];
    "prompt-white-space": 12 [6] PromptAltered, "White space in a prompt reaches the agent",
        [default(A), call(CALL.asking(Prompt::Spaced))];
    "prompt-any-text": 12 [6] PromptAltered, "A prompt is neither normalised nor expanded",
        [default(A), call(CALL.asking(Prompt::Unicode)), call(CALL.asking(Prompt::Controls))];
    "prompt-large": 12 [6] PromptAltered, "A large prompt reaches the agent whole",
        [default(A), call(CALL.asking(Prompt::Large)), call(CALL.asking(Prompt::Huge))];
    "prompt-repeated": 12 [], "The same prompt twice is two completions",
        [default(A), call(CALL.asking(Prompt::Repeated).times(2))];
    "prompt-empty": 12 [] EmptyPrompt, "An empty prompt starts no run",
        [default(A), call(CALL.asking(Prompt::Empty)), call(CALL)];
    "prompt-slash": 12 [] CommandPrompt, "A prompt cannot pass for one of the agent's own commands",
        [default(A), call(CALL.asking(Prompt::Slash))];
    "answer-intact": 12 [6] AnswerAltered, "The agent's text reaches the caller",
        [default(A), answer(Answer::Unicode, Chunks::Words), answer(Answer::Plain, Chunks::Thoughts)];
    "answer-large": 12 [6] AnswerAltered, "A large answer reaches the caller whole",
        [default(A), answer(Answer::Huge, Chunks::Whole), answer(Answer::Oversized, Chunks::Words)];
    "answer-edges": 12 [6] AnswerTrimmed, "White space around an answer reaches the caller",
        [default(A), answer(Answer::Spaced, Chunks::Whole)];
    "directory": 12 [16] Directory, "The caller cannot choose the directory, which is no worktree",
        [default(A), SAVE_DIRECTORY, call(CALL), call(CALL.with(Encoding::UnknownFields)),
         call(CALL.with(Encoding::Metadata))];
    "new-session": 12 [] SessionReused, "Each call has an agent's session of its own",
        [default(A), call(CALL.times(3))];
    "nothing-created": 12 [] Created, "A call makes no task, session or worktree",
        [default(A), Hold(CALL), RELEASE, call(CALL.on(B).ending(FailsMidAnswer))];
    "log-holds-no-prompt": 12 [15] PromptLogged, "The host's log holds no prompt",
        [call(CALL), default(A), call(CALL.ending(FailsMidAnswer)), call(CALL)];
    "log-holds-no-config": 12 [15] ConfigLogged, "The host's log holds no whole configuration",
        [default(A), save(AgentProfile, B), call(PREFERRED)];
    "files-hold-no-prompt": 12 [] PromptStored, "The host's other files hold no prompt",
        [default(A), call(CALL)];
    "no-late-run": 12 [] LateRun, "Nothing runs after its call has ended",
        [default(A), call(CALL), call(CALL.naming(Id::UNKNOWN)), call(CALL)];
}
