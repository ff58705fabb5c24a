//! Why an exchange with an agent failed.

use serde::Deserialize;
use serde_json::value::RawValue;

/// The largest message that is parsed into a tree, which takes many times its size.
const MAX_TREE_BYTES: usize = 1 << 20;

/// Why an exchange with an agent failed.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Its pipes closed.
    #[error("it closed its output before it answered")]
    Closed {
        /// The last line that it printed that was no message, if it had been sent no prompt.
        last_line: String,
    },
    /// It answered with an error.
    #[error("it failed {method} with error {code}: {message}")]
    Refused {
        /// What was asked.
        method: &'static str,
        /// The JSON-RPC error code.
        code: i64,
        /// The agent's own words.
        message: String,
    },
    /// Anything else.
    #[error("{0}")]
    Other(String),
}

impl Failure {
    pub(super) fn closed() -> Self {
        Self::Closed { last_line: String::new() }
    }
}

/// Parses a small message. serde's own error is dropped, since it may quote the prompt (R15).
pub(super) fn parse<'a, T: Deserialize<'a>>(json: &'a RawValue, what: &str) -> Result<T, Failure> {
    if json.get().len() > MAX_TREE_BYTES {
        return Err(Failure::Other(format!("its {what} is over {MAX_TREE_BYTES} bytes")));
    }
    serde_json::from_str(json.get()).map_err(|_| Failure::Other(format!("its {what} is malformed")))
}

/// As much of an agent's own words as an error has room for.
pub(super) fn excerpt(words: &[u8]) -> String {
    let words = words.trim_ascii();
    String::from_utf8_lossy(&words[..words.len().min(600)]).into()
}
