//! Waits for a host, which does not say whether a call is queued or merely slow.

use std::time::Duration;

use super::patience::Patience;
use super::recorder::{PendingCall, Recorder, Recording};
use crate::audit::history::{EventKind, RunOutcome};

impl Recorder {
    /// Waits until each call has ended, is held at its agent, or seems to be queued behind such.
    /// Then waits for the host to stop the agents of calls that have ended. False if either hangs.
    pub(super) async fn settle(&self, patience: Patience) -> bool {
        // Only a held agent gives a call a reason to wait.
        let is_idle_or_held = |it: &Recording| {
            it.pending.is_empty() || it.pending.values().any(PendingCall::is_held_at_agent)
        };
        if !self.until(patience.call, is_idle_or_held).await {
            return false;
        }
        let is_settled = |it: &Recording| {
            it.pending.values().all(|call| call.is_held_at_agent() || call.is_queued)
        };
        if !self.until(self.quiet(patience), is_settled).await {
            self.record_quiet(patience);
        }
        self.until(patience.stop, |it| it.runs_to_stop().is_empty()).await;
        self.write(|it| {
            let left = it.runs_to_stop();
            left.iter().for_each(|run| it.history.runs[*run].outcome = RunOutcome::LeftRunning);
            left.is_empty()
        })
    }

    /// Waits until nothing has happened for a while, and records that.
    pub(super) async fn await_quiet(&self, patience: Patience) {
        self.until(self.quiet(patience), |_| false).await;
        self.record_quiet(patience);
    }

    /// How long nothing must happen before a call is taken to be waiting for something.
    pub(super) fn quiet(&self, patience: Patience) -> Duration {
        patience.quiet.max(self.read(|it| it.latency) * 3)
    }

    fn record_quiet(&self, patience: Patience) {
        self.event(self.now().saturating_sub(self.quiet(patience)), EventKind::Quiet);
        self.write(|it| it.pending.values_mut().for_each(|call| call.is_queued = call.runs == 0));
    }
}

impl Recording {
    /// The runs that go on although their calls have ended.
    fn runs_to_stop(&self) -> Vec<usize> {
        let runs = self.history.runs.iter().enumerate();
        let working = runs.filter(|(_, run)| run.outcome == RunOutcome::Working);
        working.filter(|(_, run)| !self.pending.contains_key(&run.call)).map(|it| it.0).collect()
    }
}
