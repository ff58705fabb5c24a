//! Decides which of a turn's text is the model's answer, and whether that is whole.
//!
//! Text is left out only on a sign that it is no part of the answer. Where the signs allow two
//! readings, the call fails.

use std::collections::HashSet;

use super::failure::{Failure, excerpt};
use super::known_agents::Meaning;
use super::redact;
use super::update::Update;

/// The longest answer, in bytes.
pub const MAX_ANSWER_BYTES: usize = 16 << 20;
/// Bounds the memory for their IDs.
const MAX_TOOL_CALLS: usize = 10_000;

/// A restart looks the same as a continuation, so neither joining nor dropping is safe.
const TWO_MESSAGES: &str = "it sent more than one message, with no sign of which is the answer";
const DECLINED: &str = "its answer is empty, after a request for permission, which a host declines";
const RESTARTED: &str = "its model broke off in the middle of the answer";

/// One turn's answer so far.
#[derive(Default)]
pub(super) struct Answer<'a> {
    prompt: &'a str,
    allow_tools: bool,
    /// What the agent declared that it would greet with.
    banner: Option<&'a str>,
    text: Vec<u8>,
    message_id: Option<String>,
    /// Whether a response of the model or a tool's run has ended since the latest text.
    is_interrupted: bool,
    /// Why `text` may not be the answer. A later tool call settles that, by discarding it.
    doubt: Option<&'static str>,
    tool_calls: HashSet<String>,
    /// Whether the model has yet to be asked with the result of a tool call.
    is_request_due: bool,
    was_declined: bool,
    has_failed: bool,
    /// Whether the text from here on is the agent's account of its failure.
    cause_follows: bool,
    /// The agent's latest own words, which may explain a failure.
    remark: String,
    /// Whether the model has produced anything that is not in `text`.
    has_other_output: bool,
}

impl<'a> Answer<'a> {
    pub(super) fn new(prompt: &'a str, allow_tools: bool, banner: Option<&'a str>) -> Self {
        Self { prompt, allow_tools, banner, ..Self::default() }
    }

    pub(super) fn absorb(&mut self, update: Update<'_>) -> Result<(), Failure> {
        match update {
            Update::Text { text, .. } if self.cause_follows => self.remark = excerpt(&text),
            Update::Text { text, message_id } => return self.append(&text, message_id),
            Update::Tool(id) => return self.tool_call(id),
            // A log may be read after the text that its request brought, so order proves nothing.
            Update::NewRequest if std::mem::take(&mut self.is_request_due) => {}
            Update::NewRequest => return self.absorb(Update::retry()),
            Update::Commentary => self.has_other_output = true,
            Update::Attachment => self.doubt = Some("its answer holds something that is not text"),
            Update::EndOfResponse => self.is_interrupted = true,
            Update::SystemError => (self.has_failed, self.cause_follows) = (true, true),
            Update::Remark(meaning, words) => {
                self.has_failed |= meaning == Meaning::Failure;
                if meaning == Meaning::Retry && !self.text.is_empty() {
                    self.doubt = Some(RESTARTED);
                }
                if !words.is_empty() {
                    self.remark = words;
                }
            }
            Update::Settings(_) | Update::Other => {}
        }
        Ok(())
    }

    /// The agent asked us for a permission, a file or a terminal, which we declined. Text before
    /// that may have been a word about the tool, or the start of the answer.
    pub(super) fn absorb_tool_request(&mut self) -> Result<(), Failure> {
        self.has_other_output = true;
        self.was_declined = true;
        match (self.text.is_empty(), self.allow_tools) {
            (true, _) => {}
            (false, true) => self.doubt = Some(TWO_MESSAGES),
            (false, false) => return Err(tool_use()),
        }
        Ok(())
    }

    fn tool_call(&mut self, id: &str) -> Result<(), Failure> {
        self.has_other_output = true;
        if !self.allow_tools {
            return Err(tool_use());
        }
        if self.tool_calls.len() == MAX_TOOL_CALLS {
            return Err(Failure::Other(format!("it made over {MAX_TOOL_CALLS} tool calls")));
        }
        // News of an earlier call may come in the middle of the answer, so it discards nothing.
        if self.tool_calls.insert(excerpt(id.as_bytes())) {
            self.text.clear();
            self.doubt = None;
            self.is_request_due = true;
        }
        self.is_interrupted = true;
        Ok(())
    }

    fn append(&mut self, text: &[u8], message_id: Option<&str>) -> Result<(), Failure> {
        if self.text.is_empty() && self.banner.take_if(|it| it.as_bytes() == text).is_some() {
            return Ok(());
        }
        let is_interrupted = std::mem::take(&mut self.is_interrupted);
        if is_interrupted && !self.allow_tools {
            self.has_other_output = true;
            return Err(tool_use());
        }
        match (self.message_id.as_deref(), message_id) {
            _ if self.text.is_empty() => {}
            (None, None) if !is_interrupted => {}
            (Some(current), Some(id)) if current == id => {}
            // Agents that number their model's messages leave their own warnings unnumbered.
            (None, Some(_)) if self.text.ends_with(b"\n") => self.text.clear(),
            _ => self.doubt = Some(TWO_MESSAGES),
        }
        if self.message_id.as_deref() != message_id {
            self.message_id = message_id.map(String::from);
        }
        if self.text.len() + text.len() > MAX_ANSWER_BYTES {
            return Err(Failure::Other(format!("its answer is over {MAX_ANSWER_BYTES} bytes")));
        }
        extend_joining_surrogates(&mut self.text, text);
        Ok(())
    }

    /// Whether the model has produced anything. `error` is the message that the turn failed with,
    /// which some agents send as text too.
    pub(super) fn has_output(&self, error: &str) -> bool {
        let is_error = |text: &[u8]| text.len() <= error.len() && error.contains(&excerpt(text));
        self.has_other_output || !(self.text.is_empty() || is_error(&self.text))
    }

    /// Only `end_turn` means that the answer is complete.
    pub(super) fn finish(self, stop_reason: &str) -> Result<String, Failure> {
        let said = self.said();
        let cause = match (stop_reason, self.doubt) {
            _ if self.has_failed => "it reported a failure",
            ("end_turn", Some(doubt)) => doubt,
            ("end_turn", None) => match String::from_utf8(self.text) {
                Ok(text) if text.trim().is_empty() && self.was_declined => DECLINED,
                Ok(text) if text.trim().is_empty() => "its answer is empty",
                Ok(text) => return Ok(text),
                Err(_) => "its answer holds half of a character",
            },
            ("max_tokens", _) => "its answer was cut at the token limit (max_tokens)",
            ("refusal", _) => "it refused to answer (refusal)",
            ("cancelled", _) => "it cancelled its own answer (cancelled)",
            _ => "it stopped before its answer was complete",
        };
        Err(Failure::Other(format!("{cause}{said}")))
    }

    /// The agent's latest own words, to follow the cause of a failure.
    pub(super) fn said(&self) -> String {
        match &*self.remark {
            "" => String::new(),
            remark => format!("; it said: {}", redact::prompt(remark, self.prompt)),
        }
    }
}

fn tool_use() -> Failure {
    let cause = "it tried to use a tool, which only a profile with --allow-tools may do";
    Failure::Other(cause.into())
}

/// JavaScript may cut a string between the halves of a surrogate pair. Each half arrives here in
/// three bytes, as if it were a character.
fn extend_joining_surrogates(text: &mut Vec<u8>, more: &[u8]) {
    let unit = |a: u8, b: u8| 0xd000 | u16::from(a & 0x3f) << 6 | u16::from(b & 0x3f);
    if let (&[.., 0xed, a @ 0xa0..=0xaf, b], &[0xed, c @ 0xb0..=0xbf, d, ..]) = (&text[..], more) {
        text.truncate(text.len() - 3);
        text.extend(String::from_utf16_lossy(&[unit(a, b), unit(c, d)]).bytes());
        text.extend_from_slice(&more[3..]);
    } else {
        text.extend_from_slice(more);
    }
}
