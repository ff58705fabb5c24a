//! The operator's bounds on calls and agents.

use std::time::Duration;

/// Bounds on agents.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The longest that a call may take, waiting included. A caller's deadline can shorten it.
    pub timeout: Duration,
    /// Agents that serve calls at once. One caller gets at most three quarters of them.
    pub max_agents: usize,
    /// Calls of one caller that may wait for an agent.
    pub max_queued: usize,
    /// Agents kept started for coming calls, one to a profile. Zero turns that off.
    pub max_spares: usize,
    /// How long a spare waits. It keeps the instruction files that it read at its start.
    pub spare_lifetime: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_mins(5),
            max_agents: 16,
            max_queued: 128,
            max_spares: 4,
            spare_lifetime: Duration::from_mins(5),
        }
    }
}
