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
pub(super) struct PendingCall<'a> {
    activity: &'a Activity,
    /// A call that is dropped without this, as at its deadline, counts as failed.
    pub has_succeeded: bool,
}

impl Activity {
    pub(super) fn begin(&self) -> PendingCall<'_> {
        self.0.send_modify(|counts| counts.started += 1);
        PendingCall { activity: self, has_succeeded: false }
    }

    /// How many calls have begun so far.
    pub fn started(&self) -> u64 {
        self.0.borrow().started
    }

    /// How many calls have ended without an answer so far.
    pub fn failed(&self) -> u64 {
        self.0.borrow().failed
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
        self.activity.0.send_modify(|counts| {
            counts.finished += 1;
            counts.failed += u64::from(!self.has_succeeded);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_that_is_dropped_has_failed() {
        let activity = Activity::default();
        activity.begin().has_succeeded = true;
        drop(activity.begin());
        assert_eq!((activity.started(), activity.failed()), (2, 1));
    }
}
