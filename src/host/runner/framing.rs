//! Finds the JSON-RPC messages in an agent's standard output, among logs and terminal codes.

use std::mem;
use std::str::Chars;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Deserializer;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use super::failure::{Failure, excerpt};

/// Room for the largest answer in one message, with its escapes.
const MAX_LINE_BYTES: usize = 32 << 20;
const ESCAPE: char = '\x1b';

#[derive(Deserialize)]
pub(super) struct Message<'a> {
    jsonrpc: Option<IgnoredAny>,
    #[serde(borrow)]
    pub(super) id: Option<&'a RawValue>,
    pub(super) method: Option<String>,
    #[serde(borrow)]
    pub(super) params: Option<&'a RawValue>,
    #[serde(borrow)]
    pub(super) result: Option<&'a RawValue>,
    #[serde(borrow)]
    pub(super) error: Option<&'a RawValue>,
}

/// How the kinds of update start whose loss could change the answer, or let a wrong one pass.
const DECISIVE_UPDATES: [&str; 5] =
    ["\"agent_message_chunk", "\"tool_call", "\"notice", "\"current_mode", "\"config_option"];

pub(super) struct MessageReader<R> {
    output: BufReader<R>,
    /// The start of the next line. It is kept here so that a wait can be given up without loss.
    partial: Vec<u8>,
    line: Vec<u8>,
    /// How much of `line` has been looked at.
    taken: usize,
    line_has_message: bool,
    /// The latest line before `line` that held a message.
    previous: Vec<u8>,
    /// A decisive update that stood in a line of text. Either a log quotes the message beside
    /// it, or it is a message that the text has damaged.
    quoted: Option<String>,
    /// The latest line that was no message.
    pub(super) last_text: String,
}

impl<R: AsyncRead + Unpin> MessageReader<R> {
    pub(super) fn new(output: R) -> Self {
        Self {
            output: BufReader::new(output),
            partial: Vec::new(),
            line: Vec::new(),
            taken: 0,
            line_has_message: false,
            previous: Vec::new(),
            quoted: None,
            last_text: String::new(),
        }
    }

    /// Waits for more output, and returns its first message, if it holds one.
    pub(super) async fn next(&mut self) -> Result<Option<Message<'_>>, Failure> {
        if self.line[self.taken..].trim_ascii().is_empty() {
            self.read_line().await?;
        }
        let rest = &self.line[self.taken..];
        let (before, json) = rest.split_at(rest.iter().position(|b| *b == b'{').unwrap_or(0));
        let mut messages = Deserializer::from_slice(json).into_iter::<Message<'_>>();
        let stands_alone = json.starts_with(b"{") && !introduces_quotation(before);
        if stands_alone && let Some(Ok(message)) = messages.next() {
            self.taken += before.len() + messages.byte_offset();
            if message.jsonrpc.is_none() {
                return Ok(None);
            }
            self.line_has_message = true;
            return match self.quoted.take() {
                Some(quoted) if !contains(json, &quoted) => Err(damaged()),
                _ => Ok(Some(message)),
            };
        }

        self.taken = self.line.len();
        let length = value_length(json);
        if stands_alone && length.is_none() && contains(json, "\"jsonrpc\"") {
            return Err(damaged());
        }
        let is_kind = |kind: &&str| contains(rest, kind);
        if contains(rest, "\"sessionUpdate\"") && DECISIVE_UPDATES.iter().any(is_kind) {
            // The second half of a message.
            if contains(before, "\"params\":") {
                return Err(damaged());
            }
            let quoted = String::from_utf8_lossy(&json[..length.unwrap_or(json.len())]);
            // Logs cut what is long.
            let quoted = quoted.trim_end().trim_end_matches(['.', '…']);
            if !contains(&self.previous, quoted) && self.quoted.replace(quoted.into()).is_some() {
                return Err(damaged());
            }
        } else if !rest.trim_ascii().is_empty() {
            self.last_text = excerpt(rest);
        }
        Ok(None)
    }

    async fn read_line(&mut self) -> Result<(), Failure> {
        let room = (MAX_LINE_BYTES + 1).saturating_sub(self.partial.len());
        let read = (&mut self.output).take(room as u64).read_until(b'\n', &mut self.partial).await;
        read.map_err(|error| Failure::Other(error.to_string()))?;
        match self.partial.len() {
            0 => return Err(Failure::closed()),
            1..=MAX_LINE_BYTES => {}
            _ => {
                let cause = format!("it printed a line of over {MAX_LINE_BYTES} bytes");
                return Err(Failure::Other(cause));
            }
        }
        let finished = mem::replace(&mut self.line, mem::take(&mut self.partial));
        if mem::take(&mut self.line_has_message) {
            self.previous = finished;
        }
        self.taken = 0;
        Ok(())
    }
}

/// Whether JSON that follows `text` on its line is quoted by a log, as in `sent: {`. A progress
/// note with no line break, as in `Loading...{`, runs into a real message.
fn introduces_quotation(text: &[u8]) -> bool {
    let shown = as_shown(&String::from_utf8_lossy(text));
    let is_progress = shown.trim_end().ends_with(['.', '…', '%']) || shown.trim().is_empty();
    !is_progress && shown.ends_with(|c: char| c.is_whitespace() || c.is_ascii_punctuation())
}

/// What a terminal would leave of `text` on the cursor's line.
fn as_shown(text: &str) -> String {
    let (mut shown, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        match c {
            '\r' => shown.clear(),
            ESCAPE => {
                let erases_line = skip_escape_code(&mut chars);
                shown.truncate(if erases_line { 0 } else { shown.len() });
            }
            '\t' => shown.push(' '),
            _ if c.is_control() || c == '\u{feff}' => {}
            _ => shown.push(c),
        }
    }
    shown
}

/// Skips what follows an ESC. Returns whether it erases the line, or goes back to its start.
fn skip_escape_code(chars: &mut Chars<'_>) -> bool {
    match chars.next() {
        Some('[') => return matches!(chars.find(|c| ('@'..='~').contains(c)), Some('K' | 'G')),
        // A window's title ends with BEL, or with ESC and a backslash.
        Some(']') if chars.find(|c| ['\x07', ESCAPE].contains(c)) == Some(ESCAPE) => chars.next(),
        Some('(' | ')') => chars.next(),
        _ => None,
    };
    false
}

/// The length of the JSON value that `bytes` starts with.
fn value_length(bytes: &[u8]) -> Option<usize> {
    let mut values = Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
    (bytes.starts_with(b"{") && values.next()?.is_ok()).then(|| values.byte_offset())
}

fn contains(bytes: &[u8], part: &str) -> bool {
    String::from_utf8_lossy(bytes).contains(part)
}

/// A damaged message may have been part of the answer.
fn damaged() -> Failure {
    Failure::Other("it printed a malformed JSON-RPC message".into())
}
