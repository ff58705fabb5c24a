//! Watches an agent's standard error for a retry. Some agents start an answer anew after a broken
//! stream, and say so nowhere else.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// How an agent's log shows a retry.
#[derive(Clone, Copy)]
pub(super) enum RetrySign {
    /// It logs these words before each retry.
    Retry(&'static str),
    /// It logs these words before each request to its model, the first included.
    Request(&'static str),
}

/// Clones share their count.
#[derive(Clone, Default)]
pub(super) struct RetryLog(Arc<Sightings>);

#[derive(Default)]
struct Sightings {
    sign: OnceLock<RetrySign>,
    count: AtomicUsize,
}

impl RetryLog {
    /// Counts `sign` from now on.
    pub(super) fn watch_for(&self, sign: RetrySign) {
        self.0.sign.get_or_init(|| sign);
    }

    pub(super) fn scan(&self, output: &[u8]) {
        let Sightings { sign, count } = &*self.0;
        if let Some(RetrySign::Retry(words) | RetrySign::Request(words)) = sign.get() {
            count.fetch_add(String::from_utf8_lossy(output).matches(words).count(), Relaxed);
        }
    }

    /// How many retries there have been.
    pub(super) fn retries(&self) -> usize {
        let Sightings { sign, count } = &*self.0;
        count.load(Relaxed).saturating_sub(matches!(sign.get(), Some(RetrySign::Request(_))).into())
    }
}
