//! Gathers an answer from session updates, and decides whether it is whole.

use std::borrow::Cow;

use agent_client_protocol_schema::v1::{PromptResponse, StopReason};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::redact;
use super::rpc::{Failure, parse};

/// The longest answer, in bytes.
pub const MAX_ANSWER_BYTES: usize = 16 << 20;

pub(super) struct Answer<'a> {
    session: &'a str,
    text: String,
    system_error: bool,
    pub(super) has_output: bool,
}

// The schema crate's types for these would build a tree of every update, however large.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Notification<'a> {
    session_id: String,
    #[serde(borrow)]
    update: Update<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Update<'a> {
    session_update: String,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow, rename = "_meta")]
    meta: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Block<'a> {
    r#type: String,
    #[serde(borrow)]
    text: Option<Cow<'a, str>>,
}

impl<'a> Answer<'a> {
    pub(super) fn new(session: &'a str) -> Self {
        Self { session, text: String::new(), system_error: false, has_output: false }
    }

    /// Takes the parameters of one `session/update`.
    pub(super) fn absorb(&mut self, params: &RawValue) -> Result<(), Failure> {
        let Notification { session_id, update } =
            serde_json::from_str(params.get()).map_err(|_| malformed())?;
        if session_id != self.session {
            return Ok(());
        }
        self.has_output |= ["agent_message_chunk", "tool_call", "tool_call_update"]
            .contains(&&*update.session_update);
        match (update.session_update.as_str(), update.meta) {
            ("agent_message_chunk", _) => self.append(update.content.ok_or_else(malformed)?)?,
            // codex-acp sends a server's error as text and ends with `end_turn`. This is the sign.
            ("session_info_update", Some(meta)) => {
                let meta: Value = parse(meta, "session update")?;
                self.system_error |= meta["codex"]["threadStatus"]["type"] == "systemError";
            }
            _ => {}
        }
        Ok(())
    }

    fn append(&mut self, content: &RawValue) -> Result<(), Failure> {
        let block: Block<'_> = serde_json::from_str(content.get()).map_err(|_| malformed())?;
        if block.r#type == "text" {
            let text = block.text.ok_or_else(malformed)?;
            if self.text.len() + text.len() > MAX_ANSWER_BYTES {
                return Err(Failure::Other(format!("its answer is over {MAX_ANSWER_BYTES} bytes")));
            }
            self.text += &text;
        }
        Ok(())
    }

    /// Takes the result of `session/prompt`. Only `end_turn` means that the answer is complete.
    pub(super) fn finish(self, result: &RawValue, prompt: &str) -> Result<String, Failure> {
        let response: PromptResponse = parse(result, "reply to session/prompt")?;
        Err(Failure::Other(match response.stop_reason {
            _ if self.system_error => {
                let words = &self.text[..self.text.floor_char_boundary(400)];
                format!("its model failed: {}", redact::prompt(words.trim(), prompt))
            }
            StopReason::EndTurn if self.text.trim().is_empty() => "its answer is empty".into(),
            StopReason::EndTurn => return Ok(self.text),
            StopReason::MaxTokens => "its answer was cut at the token limit (max_tokens)".into(),
            StopReason::Refusal => "it refused to answer (refusal)".into(),
            StopReason::Cancelled => "it cancelled its own answer (cancelled)".into(),
            _ => "it stopped before its answer was complete".into(),
        }))
    }
}

fn malformed() -> Failure {
    Failure::Other("it sent a malformed session update".into())
}
