//! What the dispatcher hears, and what it asks for.

use std::sync::Arc;

use crate::invocation::{Error, Profile, ProfileId};

/// Names a call. The shell picks it, and never uses it twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CallId(pub u64);

/// Names an agent from `Action::Start` to `Event::AgentGone`. After that it may name another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AgentId {
    /// The call that it was started for. `None` if it was started as a spare.
    pub started_for: Option<CallId>,
    /// Tells it from the others that were started for the same.
    pub serial: usize,
}

impl AgentId {
    /// Whether it was started as a spare. That stays so when a call takes it.
    pub fn was_spare(self) -> bool {
        self.started_for.is_none()
    }
}

/// Something that happened. One about a call or an agent that has been ended is ignored.
pub enum Event {
    /// A plugin made a call, and the resolver chose `profile` for it.
    Arrived { call: CallId, caller: Arc<str>, profile: ProfileId },
    /// The result of [`Step::ReadProfile`]: the profile if it is eligible, or else why not.
    ProfileRead(CallId, Result<Profile, Error>),
    /// The result of [`Step::Ping`].
    Pinged { call: CallId, is_alive: bool },
    /// A [`Step::Prompt`] is taking long enough that starting another agent would not slow it.
    AnswerIsSlow(CallId),
    /// A [`Step::Prompt`] gave a whole answer.
    Answered(CallId, String),
    /// A [`Step::Prompt`] failed. `can_retry` if the agent broke before any text or tool call.
    PromptFailed { call: CallId, error: Error, can_retry: bool },
    /// The caller cancelled the call, or its time ran out.
    Interrupted(CallId, Error),
    /// The result of [`Action::Start`].
    AgentStarted(AgentId, Result<(), Error>),
    /// An agent that was started as a spare has reached the end of a spare's life.
    SpareExpired(AgentId),
    /// The result of [`Action::End`]: none of its processes is left.
    AgentGone(AgentId),
    /// A profile was read for the sake of its spare. `current` is `None` unless it is eligible.
    Reviewed { id: ProfileId, current: Option<Profile>, demand: Demand },
    /// The host is stopping.
    Shutdown,
}

/// How much a profile deserves a spare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Demand {
    /// It keeps the one that it has, if that is up to date.
    None,
    /// It is the default, and gets one if there is room.
    Default,
    /// A call has just used it, so it gets one even in place of the oldest.
    Used,
}

/// Something that the shell must do.
pub enum Action {
    /// Have a call take its next step, and drop any step that it is still taking.
    Direct(CallId, Step),
    /// Start an agent and open its session. Whatever comes of it, one [`Action::End`] follows.
    Start(AgentId, Profile),
    /// End an agent, in whatever state it is.
    End(AgentId, When),
    /// Read this profile, and report it as [`Event::Reviewed`] with [`Demand::Used`].
    Refill(ProfileId, When),
}

/// One step of a call.
pub enum Step {
    /// Read the call's profile from the settings.
    ReadProfile,
    /// Find out whether a spare still answers.
    Ping(AgentId),
    /// Send the prompt, and gather the answer.
    Prompt(AgentId),
    /// Give the caller this result.
    Finish(Result<String, Error>),
}

/// How soon background work must begin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    /// At once.
    Now,
    /// Once the call's reply is on its way, so as not to compete with it for a core.
    AfterReply,
}
