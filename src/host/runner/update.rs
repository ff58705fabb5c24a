//! Reads a `session/update` for what it says about the answer, in whichever agent's way it does.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::failure::{Failure, excerpt, parse};
use super::known_agents::{KnownAgent, Meaning};

pub(super) enum Update<'a> {
    Text {
        /// UTF-8, except that either end may be half of a surrogate pair.
        text: Cow<'a, [u8]>,
        message_id: Option<&'a str>,
    },
    /// Text that the model marked as a word before its answer.
    Commentary,
    /// An image or another block that text cannot hold.
    Attachment,
    /// The agent's own words.
    Remark(Meaning, String),
    /// A tool call's start or progress, with its ID.
    Tool(&'a str),
    /// The agent has logged a further request to its model.
    NewRequest,
    /// One response of the model has ended.
    EndOfResponse,
    /// codex-acp then sends the cause as text, and ends the turn as if all were well.
    SystemError,
    /// Holds the session's model or mode.
    Settings(Value),
    Other,
}

// These borrow from the line, since a tree of a large update would take many times its size.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Notification<'a> {
    #[serde(borrow)]
    session_id: Cow<'a, str>,
    #[serde(borrow)]
    update: Fields<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields<'a> {
    #[serde(borrow)]
    session_update: Cow<'a, str>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    message_id: Option<&'a RawValue>,
    #[serde(borrow)]
    tool_call_id: Option<&'a RawValue>,
    #[serde(borrow, rename = "_meta")]
    meta: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Block<'a> {
    #[serde(borrow)]
    r#type: Cow<'a, str>,
    #[serde(borrow)]
    text: Option<Bytes<'a>>,
}

/// serde_json reads a lone surrogate as bytes, but not as a string.
#[derive(Deserialize)]
struct Bytes<'a>(#[serde(borrow)] Cow<'a, [u8]>);

impl<'a> Update<'a> {
    /// A retry of which the agent says no more.
    pub(super) fn retry() -> Self {
        Self::Remark(Meaning::Retry, String::new())
    }

    /// Reads the parameters of a `session/update` from `agent`, to which we opened `session`.
    pub(super) fn read(
        params: &'a RawValue,
        session: &str,
        agent: &KnownAgent,
    ) -> Result<Self, Failure> {
        let Notification { session_id, update } =
            serde_json::from_str(params.get()).map_err(|_| malformed())?;
        let whole = || parse(params, "session update").map(|mut it: Value| it["update"].take());
        let meta = || update.meta.map_or(Ok(Value::Null), |it| parse(it, "session update"));
        Ok(match &*update.session_update {
            // A subagent's tool counts too.
            "tool_call" | "tool_call_update" => {
                Self::Tool(update.tool_call_id.map_or("", RawValue::get))
            }
            _ if session_id != session => Self::Other,
            "agent_message_chunk" => chunk(&update, &meta()?, agent)?,
            "agent_thought_chunk" if meta()?["retry"] == true => Self::retry(),
            "notice" => notice(&whole()?),
            "usage_update" if agent.usage_ends_response && whole()?["used"] != 0 => {
                Self::EndOfResponse
            }
            "session_info_update" if meta()?["codex"]["threadStatus"]["type"] == "systemError" => {
                Self::SystemError
            }
            "config_option_update" | "current_mode_update" | "current_model_update" => {
                Self::Settings(whole()?)
            }
            _ => Self::Other,
        })
    }
}

fn chunk<'a>(update: &Fields<'a>, meta: &Value, agent: &KnownAgent) -> Result<Update<'a>, Failure> {
    let content = update.content.ok_or_else(malformed)?.get();
    let block: Block<'_> = serde_json::from_str(content).map_err(|_| malformed())?;
    if block.r#type != "text" {
        return Ok(Update::Attachment);
    }
    let Bytes(text) = block.text.ok_or_else(malformed)?;
    let phases = [&meta["phase"], &meta["codex"]["phase"], &meta["jetbrains"]["air"]["phase"]];
    let is_marked = meta["piAcp"]["notify"].is_object() || meta["qwenDiscreteMessage"] == true;
    Ok(match agent.meaning_of(&text).or(is_marked.then_some(Meaning::Notice)) {
        _ if text.is_empty() => Update::Other,
        Some(meaning) => Update::Remark(meaning, excerpt(&text)),
        None if phases.iter().any(|phase| *phase == "commentary") => Update::Commentary,
        None => Update::Text { text, message_id: update.message_id.map(RawValue::get) },
    })
}

fn notice(notice: &Value) -> Update<'static> {
    let parts = [&notice["title"], &notice["description"]].map(Value::as_str);
    let words = parts.into_iter().flatten().collect::<Vec<_>>().join(": ");
    // ACP has no field for this, so these are codex-acp's and Claude's words.
    let is_rerouted = ["Model rerouted", "Model fallback"].iter().any(|it| words.starts_with(it))
        || words.contains(" declined this request");
    match excerpt(words.as_bytes()) {
        words if is_rerouted => Update::Remark(Meaning::Reroute, words),
        words if notice["severity"] == "error" => Update::Remark(Meaning::Failure, words),
        words => Update::Remark(Meaning::Notice, words),
    }
}

fn malformed() -> Failure {
    Failure::Other("it sent a malformed session update".into())
}
