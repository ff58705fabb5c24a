//! All that can happen next. A call goes by its place in the scope.

use crate::dispatcher::AgentId;
use crate::invocation::ProfileId;

/// One step of a history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// A plugin makes its call.
    Arrive(usize),
    /// A call's step goes well: it reads its profile, its spare answers a ping, or it gets its answer.
    CompleteStep(usize),
    /// An agent opens its session.
    AgentReady(AgentId),
    /// The last process of an agent that was told to end exits.
    AgentExit(AgentId),
    /// The read that the dispatcher asked for after a call is made.
    Refill(ProfileId),
    /// The periodic check reads a profile that has a spare.
    TendSpare(ProfileId),
    /// The periodic check reads the default's profile.
    TendDefault,
    /// Reports come about calls that have returned and agents that were told to end.
    LateReports,
    /// The host stops.
    Shutdown,
    /// Something that a history has only so many of.
    Disturb(Disturbance),
}

/// A departure from the smooth course.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disturbance {
    /// The operator stores an eligible definition: edits a profile, enables it or adds it again.
    Edit(ProfileId),
    /// The operator disables or removes a profile. A read tells these apart only by its error's text.
    Withdraw(ProfileId),
    /// The operator sets or clears the default.
    SetDefault(Option<ProfileId>),
    /// A plugin cancels its call.
    Cancel(usize),
    /// A call's time runs out.
    Deadline(usize),
    /// A call's step fails: the settings cannot be read, its spare is dead, or its agent breaks
    /// before any output, as a stale spare does.
    FailStep(usize),
    /// A call's agent fails after some text or a tool call.
    FailAfterOutput(usize),
    /// A call's answer takes long.
    SlowAnswer(usize),
    /// An agent does not start.
    FailStart(AgentId),
    /// An agent that was started as a spare reaches the end of a spare's life.
    Expire(AgentId),
}
