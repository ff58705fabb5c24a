//! Reads what children print, in bounded memory.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt};

const TAIL_BYTES: usize = 1024;
const TAIL_LINES: usize = 8;

/// Reads one line with its ending, or `None` at the end. A line over `limit` bytes is an error.
pub async fn read_line(
    reader: &mut (impl AsyncBufRead + Unpin),
    limit: usize,
) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    reader.take(limit as u64 + 1).read_until(b'\n', &mut line).await?;
    if line.len() > limit {
        return Err(io::Error::other(format!("it printed a line of over {limit} bytes")));
    }
    Ok((!line.is_empty()).then_some(line))
}

/// Hands all of `stream` to `on_output`, so that its writer never blocks.
pub async fn drain(mut stream: impl AsyncRead + Unpin, on_output: impl Fn(&[u8])) {
    let mut buffer = Vec::with_capacity(16 << 10);
    while let Ok(1..) = stream.read_buf(&mut buffer).await {
        on_output(&buffer);
        buffer.clear();
    }
}

/// The end of a stream, kept for error messages. Clones share it.
#[derive(Clone, Default)]
pub struct Tail(Arc<Mutex<Vec<u8>>>);

impl Tail {
    /// Adds to the stream.
    pub fn push(&self, bytes: &[u8]) {
        let mut kept = self.kept();
        kept.extend_from_slice(bytes);
        let excess = kept.len().saturating_sub(TAIL_BYTES);
        kept.drain(..excess);
    }

    /// `cause`, followed by the stream's last lines if it had any.
    pub fn explain(&self, cause: impl std::fmt::Display) -> String {
        let kept = self.kept();
        let text = String::from_utf8_lossy(&kept);
        let mut lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        // A line that lost its start may hold half a secret, which masking would miss.
        let cut = usize::from(kept.len() == TAIL_BYTES && lines.len() > 1);
        lines.drain(..lines.len().saturating_sub(TAIL_LINES).max(cut));
        if lines.is_empty() {
            return cause.to_string();
        }
        let lines = lines.join("\n  ");
        let lines = lines.replace(|c: char| c.is_control() && c != '\n', " ");
        format!("{cause}; its last stderr lines:\n  {lines}")
    }

    fn kept(&self) -> MutexGuard<'_, Vec<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
