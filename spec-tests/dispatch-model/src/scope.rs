//! The bounds of one exploration.

use crate::invocation::ProfileId;

/// A host with two profiles, of which `A` is the default at first, and the calls that it gets.
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    /// They arrive in any order, at any time.
    pub calls: &'static [PlannedCall],
    /// Calls that may have an agent at once.
    pub slots: usize,
    /// How many of the slots one plugin may hold. The dispatcher is not told; it must work it out.
    pub share: usize,
    /// Calls of one plugin that may wait.
    pub queued: usize,
    /// Agents that may wait for a call.
    pub spares: usize,
    /// The most [`Disturbance`](crate::Disturbance)s in one history, of any kinds and at any times.
    pub disturbances: u8,
}

/// A call that a plugin will make.
#[derive(Clone, Copy, Debug)]
pub struct PlannedCall {
    /// The plugin's ID.
    pub plugin: &'static str,
    /// Its override. `None` runs whichever profile is the default when it arrives.
    pub profile: Option<ProfileId>,
}
