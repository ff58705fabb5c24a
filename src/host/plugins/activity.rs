//! Follows a plugin's utility calls, since most plugins make them after they have replied.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;

/// Counts one plugin's utility calls. Clones share the counts.
#[derive(Clone, Default)]
pub struct Activity(watch::Sender<Counts>);

#[derive(Clone, Copy, Default)]
struct Counts {
    started: u64,
    finished: u64,
    failed: u64,
}

/// A call that is under way.
pub(super) struct PendingCall<'a>(&'a Activity);

impl Activity {
    pub(super) fn begin(&self) -> PendingCall<'_> {
        self.0.send_modify(|counts| counts.started += 1);
        PendingCall(self)
    }

    /// How many calls have begun so far.
    pub fn started(&self) -> u64 {
        self.0.borrow().started
    }

    /// How many calls have returned an error so far.
    pub fn failed(&self) -> u64 {
        self.0.borrow().failed
    }

    pub(super) fn note_failure(&self) {
        self.0.send_modify(|counts| counts.failed += 1);
    }

    /// Waits until more than `mark` calls have begun, all have ended and no other has followed for
    /// `quiet`, or until `limit` has passed. Says whether such calls have begun and all ended.
    pub async fn settle_after(&self, mark: u64, quiet: Duration, limit: Duration) -> bool {
        let is_done = |now: &Counts| now.started > mark && now.started == now.finished;
        let mut counts = self.0.subscribe();
        let settling = async {
            while counts.wait_for(is_done).await.is_ok()
                && timeout(quiet, counts.changed()).await.is_ok()
            {}
        };
        let _ = timeout(limit, settling).await;
        is_done(&self.0.borrow())
    }
}

impl Drop for PendingCall<'_> {
    fn drop(&mut self) {
        self.0.0.send_modify(|counts| counts.finished += 1);
    }
}
