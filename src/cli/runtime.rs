//! Runs the commands that are asynchronous.

use std::io;
use std::time::Duration;

use super::Outcome;

/// One thread is enough for a host, and takes half the CPU per call.
pub(super) fn block_on<T>(work: impl Future<Output = Outcome<T>>) -> Outcome<T> {
    // tokio panics if it can start no thread for blocking work and has none. With one, the work just
    // waits its turn. So find out first that a thread can start, then have tokio start one and keep it.
    let _ = std::thread::Builder::new().spawn(|| ()).map_err(no_thread)?.join();
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().thread_keep_alive(Duration::MAX).build()?;
    runtime.spawn_blocking(|| ());
    runtime.block_on(work)
}

pub(super) fn no_thread(error: io::Error) -> String {
    format!("cannot start a thread: {error}; see the limit on processes (ulimit -u, pids.max)")
}
