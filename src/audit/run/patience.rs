//! How long the runner waits.

use std::time::Duration;

/// How long the runner waits. It waits longer than `quiet` and `deadline` on a slow host.
#[derive(Clone, Copy)]
pub struct Patience {
    /// For any sign of life from a call that has nothing to wait for.
    pub call: Duration,
    /// For the host to stop the agent of a call that was cancelled or has expired.
    pub stop: Duration,
    /// For any sign of life, before a call is taken to be queued or stalled.
    pub quiet: Duration,
    /// The deadline of a call that is meant to expire.
    pub deadline: Duration,
}

impl Patience {
    /// For generated scenarios. What a short wait leads the judge to infer is only a suspicion.
    pub const EXPLORING: Self = Self {
        call: Duration::from_secs(10),
        stop: Duration::from_secs(5),
        quiet: Duration::from_millis(15),
        deadline: Duration::from_millis(20),
    };

    /// For the named checks.
    pub const CHECKING: Self = Self {
        quiet: Duration::from_millis(50),
        deadline: Duration::from_millis(100),
        ..Self::EXPLORING
    };

    /// For confirming a suspicion, even on a busy machine.
    pub const CONFIRMING: Self = Self {
        quiet: Duration::from_millis(500),
        deadline: Duration::from_millis(500),
        ..Self::EXPLORING
    };

    /// For a host that is already known to hang, so that each further hang costs less.
    pub const fn hurried(self) -> Self {
        Self { call: Duration::from_secs(1), stop: Duration::from_millis(500), ..self }
    }
}
