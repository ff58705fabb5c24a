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
    AgentError, Answer, Call, Change, Chunks, Decoys, Encoding, Id, Literal, Prompt, Rpc,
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
    "change-next-call": AC_8 [5], "A new default reaches the next call",
        [default(A), call(CALL), default(B), call(CALL), default(A), call(CALL)];
    "change-from-unset": AC_8 [], "A first default reaches a plugin that was refused",
        [call(CALL), default(A), call(CALL)];
    "change-spares-override": AC_8 [], "A new default does not redirect an override",
        [default(A), call(CALL.on(A)), default(B), call(CALL.on(A))];
    "change-in-flight": AC_8 [], "A new default does not redirect a dispatched call",
        [default(A), Hold(CALL), default(B), call(CALL)];
    "change-in-flight-override": AC_8 [], "A new default does not redirect a dispatched override",
        [default(A), Hold(CALL.on(A)), default(B)];
    "clear-in-flight": AC_8 [], "Clearing the default does not fail a dispatched call",
        [default(A), Hold(CALL), NO_DEFAULT, call(CALL)];
    "change-survives-restart": AC_8 [], "A new default outlasts a restart",
        [default(A), default(B), RESTART, call(CALL)];

    "preference-saved": AC_9 [], "A saved preference reaches the plugin, and so does its replacement",
        [default(A), save(AgentProfile, B), call(PREFERRED), save(AgentProfile, C), call(PREFERRED)];
    "preference-cleared": AC_9 [12], "A cleared preference gives the default",
        [default(A), save(AgentProfile, B), call(PREFERRED), CLEAR, call(PREFERRED),
         save(AgentProfile, B), save_in(Permitted, AgentProfile, Id::Absent), call(PREFERRED)];
    "preference-empty": AC_9 [12], "An empty preference gives the default",
        [default(A), save(AgentProfile, B), save_in(Permitted, AgentProfile, Id::Text(Literal::Empty)),
         call(PREFERRED)];
    "preference-reloaded": AC_9 [], "A preference outlasts a restart",
        [default(A), save(AgentProfile, B), RESTART, call(PREFERRED)];
    "preference-any-name": AC_9 [11], "A preference works under any property name",
        [default(A), save(Reviewer, B), call(CALL.naming(Id::Saved(Reviewer)))];
    "preference-own": AC_9 [], "Each plugin reads its own preference",
        [save(AgentProfile, B), save_in(Other, AgentProfile, Id::of(C)), call(PREFERRED),
         call(PREFERRED.by(Other))];
    "save-restarts": AC_9 [13] NotRestarted, "A Save restarts the plugin",
        [default(A), call(CALL), save(AgentProfile, B), call(CALL)];
    "preference-kept": AC_9 [13], "A preference that has become ineligible is kept",
        [default(A), save(AgentProfile, B), disable(B), call(PREFERRED), enable(B), call(PREFERRED)];
    "preference-unreadable": AC_9 [12], "A configuration that cannot be read is not served as empty",
        [default(A), save(AgentProfile, B), call(PREFERRED.during(ConfigUnreadable)),
         call(PREFERRED)];

    "downgrade-override": AC_10 [], "An override is honoured or refused, never ignored",
        [default(A), save(AgentProfile, A), call(CALL.on(B)), call(CALL.naming(Id::UNKNOWN)), ANY_HOST];
    "downgrade-no-override": AC_10 [3], "The new RPC is served, or refused before anything runs",
        [default(A), save(AgentProfile, A), call(CALL), ANY_HOST];
    "downgrade-unknown-rpc": AC_10 [], "An RPC that the host lacks is refused before anything runs",
        [default(A), save(AgentProfile, A), call(CALL.over(Rpc::Future).on(B)), ANY_HOST];

    "old-rpc-default": AC_11 [], "The old RPC runs the default of that moment",
        [default(A), call(OLD), default(B), call(OLD)];
    "old-rpc-ignores-config": AC_11 [14], "The old RPC ignores the selectors that used to route it",
        [default(A), save(AgentProfile, B), call(OLD), save(UtilityAgent, B), call(OLD)];
    "old-rpc-no-default": AC_11 [], "With no default the old RPC is refused, whatever is saved",
        [save(AgentProfile, B), call(OLD), default(A), call(OLD)];
    "old-rpc-no-override": AC_11 [], "The old RPC takes no override",
        [default(A), call(OLD), call(OLD.on(B))];

    "one-run": AC_12 [] RanTwice, "One call is one prompt to one agent",
        [default(A), call(CALL), call(CALL.on(B))];
    "prompt-white-space": AC_12 [6] PromptAltered, "White space in a prompt reaches the agent",
        [default(A), call(CALL.asking(Prompt::Spaced))];
    "prompt-any-text": AC_12 [6] PromptAltered, "A prompt is neither normalised nor expanded",
        [default(A), call(CALL.asking(Prompt::Unicode)), call(CALL.asking(Prompt::Controls))];
    "prompt-large": AC_12 [6] PromptAltered, "A large prompt reaches the agent whole",
        [default(A), call(CALL.asking(Prompt::Large)), call(CALL.asking(Prompt::Huge))];
    "prompt-repeated": AC_12 [], "The same prompt twice is two completions",
        [default(A), call(CALL.asking(Prompt::Repeated).times(2))];
    "prompt-empty": AC_12 [] EmptyPrompt, "An empty prompt starts no run",
        [default(A), call(CALL.asking(Prompt::Empty)), call(CALL)];
    "prompt-slash": AC_12 [] CommandPrompt, "A prompt cannot pass for one of the agent's own commands",
        [default(A), call(CALL.asking(Prompt::Slash))];
    "answer-intact": AC_12 [6] AnswerAltered, "The agent's text reaches the caller",
        [default(A), answer(Answer::Unicode, Chunks::Words), answer(Answer::Plain, Chunks::Thoughts)];
    "answer-large": AC_12 [6] AnswerAltered, "A large answer reaches the caller whole",
        [default(A), answer(Answer::Huge, Chunks::Whole), answer(Answer::Oversized, Chunks::Words)];
    "answer-edges": AC_12 [6] AnswerTrimmed, "White space around an answer reaches the caller",
        [default(A), answer(Answer::Spaced, Chunks::Whole)];
    "directory": AC_12 [16] Directory, "The caller cannot choose the directory, which is no worktree",
        [default(A), SAVE_DIRECTORY, call(CALL), call(CALL.with(Encoding::UnknownFields)),
         call(CALL.with(Encoding::Metadata))];
    "new-session": AC_12 [] SessionReused, "Each call has an agent's session of its own",
        [default(A), call(CALL.times(3))];
    "nothing-created": AC_12 [] Created, "A call makes no task, session or worktree",
        [default(A), Hold(CALL), RELEASE, call(CALL.on(B).ending(FailsMidAnswer))];
    "log-holds-no-prompt": AC_12 [15] PromptLogged, "The host's log holds no prompt",
        [call(CALL), default(A), call(CALL.ending(FailsMidAnswer)), call(CALL)];
    "log-holds-no-config": AC_12 [15] ConfigLogged, "The host's log holds no whole configuration",
        [default(A), save(AgentProfile, B), call(PREFERRED)];
    "files-hold-no-prompt": AC_12 [] PromptStored, "The host's other files hold no prompt",
        [default(A), call(CALL)];
    "agent-output": AC_12 [15] AgentOutputKept, "A prompt that an agent prints reaches no log or error",
        [default(A), call(CALL), call(CALL.failing(FailsMidAnswer, AgentError::Crash))];
    "no-late-run": AC_12 [] LateRun, "Nothing runs after its call has ended",
        [default(A), call(CALL), call(CALL.naming(Id::UNKNOWN)), call(CALL)];
}
