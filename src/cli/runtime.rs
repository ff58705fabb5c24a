//! Runs the commands that are asynchronous.

use super::Outcome;

/// One thread is enough for a host, and takes half the CPU per call.
pub(super) fn block_on<T>(work: impl Future<Output = Outcome<T>>) -> Outcome<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}
