//! Standard error. `serve` must go on when nobody reads it, so there a thread does the writing.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// What may wait for a slow reader. Anything more is dropped, and counted.
const MAX_BACKLOG_BYTES: usize = 4 << 20;
/// How long the exit waits for a slow reader.
const FLUSH_WAIT: Duration = Duration::from_secs(1);
/// The pause after each write. Lines gather meanwhile, so that a busy host does not wake the
/// writer for each.
const WRITE_PAUSE: Duration = Duration::from_millis(10);

static IN_BACKGROUND: AtomicBool = AtomicBool::new(false);
static BACKLOG: Mutex<Backlog> =
    Mutex::new(Backlog { bytes: Vec::new(), dropped: 0, is_being_written: false });
static CHANGED: Condvar = Condvar::new();

struct Backlog {
    bytes: Vec<u8>,
    dropped: usize,
    is_being_written: bool,
}

/// Standard error as a writer that never fails: with it closed, there is nobody left to tell.
pub(super) struct Stderr;

impl Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        write(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn write(bytes: &[u8]) {
    if !IN_BACKGROUND.load(Ordering::Relaxed) {
        let _ = io::stderr().write_all(bytes);
        return;
    }
    let mut backlog = backlog();
    if backlog.dropped > 0 || backlog.bytes.len() + bytes.len() > MAX_BACKLOG_BYTES {
        backlog.dropped += bytes.len();
    } else {
        backlog.bytes.extend_from_slice(bytes);
    }
    if !std::mem::replace(&mut backlog.is_being_written, true) {
        drop(backlog);
        CHANGED.notify_all();
    }
}

/// From now on, [`write`] never blocks.
pub(super) fn write_in_background() -> io::Result<()> {
    std::thread::Builder::new().spawn(write_backlog)?;
    IN_BACKGROUND.store(true, Ordering::Relaxed);
    Ok(())
}

/// Gives the backlog a last chance to be read.
pub(super) fn flush() {
    drop(CHANGED.wait_timeout_while(backlog(), FLUSH_WAIT, |it| it.is_being_written));
}

fn write_backlog() {
    loop {
        let mut backlog = backlog();
        while backlog.bytes.is_empty() && backlog.dropped == 0 {
            backlog.is_being_written = false;
            CHANGED.notify_all();
            backlog = CHANGED.wait(backlog).unwrap_or_else(PoisonError::into_inner);
        }
        let mut bytes = std::mem::take(&mut backlog.bytes);
        let dropped = std::mem::take(&mut backlog.dropped);
        drop(backlog);
        if dropped > 0 {
            let _ =
                writeln!(bytes, "\nwarning: {dropped} bytes of this log went unread and are lost");
        }
        let _ = io::stderr().write_all(&bytes);
        std::thread::sleep(WRITE_PAUSE);
    }
}

fn backlog() -> MutexGuard<'static, Backlog> {
    BACKLOG.lock().unwrap_or_else(PoisonError::into_inner)
}
