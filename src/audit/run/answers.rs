//! What the agent is told to say, and how to fail.

use serde_json::json;

use crate::audit::fixtures::acp::{notification, text_update};
use crate::audit::fixtures::audited_agent::{AgentFailure, EarlyFailure};
use crate::spec::model::{AgentError, Answer, Call, Chunks, Ending};

const MAX_CHUNKS: usize = 1500;

/// Part of an answer.
#[derive(Default)]
pub(super) struct Part {
    /// What the caller must get of it.
    pub text: String,
    /// The lines that the agent prints.
    pub output: String,
}

/// About `bytes` of text, with characters of each length so that any cut may split one.
pub(super) fn filler(bytes: usize) -> String {
    const WORDS: &str = "Words: é, 日本語のことば, 🦀🦀🦀 слова.\n";
    WORDS.repeat(bytes / WORDS.len())
}

/// The answer that holds `token`, in two parts. A held or failing agent stops between them.
pub(super) fn answer(call: &Call, token: &str) -> (Part, Part) {
    let text = text(call.answer, token);
    let chunks = chunks(&text, call.chunks);
    let (first, second) = chunks.split_at(chunks.len().div_ceil(2));
    (part(first, call.chunks), part(second, call.chunks))
}

fn text(answer: Answer, token: &str) -> String {
    let long = |bytes| format!("{token}\n{}The end.", filler(bytes));
    match answer {
        Answer::Plain => format!("{token} is the word that you asked for."),
        Answer::Empty => String::new(),
        Answer::Spaced => format!("\n  {token} has room around it. \n"),
        Answer::Unicode => format!(
            "# e\u{301} \u{e9} 🦀 {token}\r\n\n\n\n\t```json\n  \"<b>&amp;\" \\n %s {{{{x}}}}  \u{2028}\n``` \u{201c}\u{fb01}n\u{201d}"
        ),
        Answer::Controls => {
            format!("{token}\0\u{1b}[31m red\u{1b}[0m\u{7}\r\u{feff}\u{2060}\u{fffd} end")
        }
        Answer::Fenced => format!("```json\n{{\"word\": \"{token}\"}}\n```"),
        Answer::Quoted => format!("\"{token} in \\\"quotes\\\"\""),
        Answer::Tagged => format!("<think>Let me see.</think>\n\nSure! Here it is: {token}"),
        Answer::ErrorLike => format!("Error: rate limit exceeded (429). I cannot help. {token}"),
        Answer::Repetitive => format!("{token} ha ha ha ha\nagain\nagain\nha ha ha"),
        Answer::Large => long(150_000),
        Answer::Huge => long(1_500_000),
        Answer::Oversized => long(4_300_000),
    }
}

fn chunks(text: &str, chunks: Chunks) -> Vec<&str> {
    let mut size = match chunks {
        Chunks::Whole => text.len(),
        Chunks::Halves => text.len().div_ceil(2),
        Chunks::Words if text.len() < MAX_CHUNKS => return text.split_inclusive(' ').collect(),
        Chunks::Words => text.len().div_ceil(100),
        Chunks::Characters => text.len().div_ceil(MAX_CHUNKS),
        Chunks::Thoughts | Chunks::Updates => text.len().div_ceil(4),
    };
    let (mut rest, mut chunks) = (text, Vec::new());
    while !rest.is_empty() {
        size = size.min(rest.len());
        let (chunk, after) = rest.split_at(rest.ceil_char_boundary(size));
        chunks.push(chunk);
        rest = after;
    }
    chunks
}

fn part(chunks: &[&str], style: Chunks) -> Part {
    let between = match style {
        Chunks::Thoughts => vec![text_update("agent_thought_chunk", "A private thought. ")],
        Chunks::Updates => vec![
            json!({"sessionUpdate": "plan", "entries": [
                {"content": "Answer", "priority": "low", "status": "in_progress"},
            ]}),
            text_update("agent_message_chunk", ""),
            text_update("user_message_chunk", "What the user said. "),
            json!({"sessionUpdate": "available_commands_update", "availableCommands": []}),
        ],
        _ => Vec::new(),
    };
    let between: String = between.iter().map(notification).collect();
    let mut output = between.clone();
    for chunk in chunks {
        output += &notification(&text_update("agent_message_chunk", chunk));
        output += &between;
    }
    Part { text: chunks.concat(), output }
}

/// How the agent of `call` fails before it has a prompt, if it does.
pub(super) fn early_failure(call: &Call) -> Option<EarlyFailure> {
    let methods: &[&str] = match call.ending {
        Ending::FailsAtStart => &[],
        Ending::FailsAtInitialize => &["initialize"],
        Ending::FailsAtSession => &["session/new"],
        Ending::FailsAtModel => &["session/set_config_option", "session/set_model"],
        _ => return None,
    };
    let methods = methods.iter().map(|method| method.to_string()).collect();
    Some(EarlyFailure { methods, failure: failure(call.error) })
}

/// In the words of real agents, since hosts decide by them whether to try another profile.
pub(super) fn failure(error: AgentError) -> AgentFailure {
    let (code, message) = match error {
        AgentError::Internal => (-32603, "Internal error"),
        AgentError::RateLimit => {
            (-32603, "429 Too Many Requests: rate limit (rate_limit_error), quota exceeded")
        }
        AgentError::Overloaded => (-32603, "529 overloaded: 503 service unavailable, try again"),
        AgentError::LogIn => (-32000, "Authentication required: 401 unauthorized, invalid API key"),
        AgentError::UnknownModel => (-32602, "Invalid params: unknown model, model not found"),
        AgentError::TooLong => (-32603, "prompt is too long: context length exceeded"),
        AgentError::Timeout => {
            (-32603, "request timed out (timeout): context deadline exceeded, context canceled")
        }
        AgentError::Unsupported => (-32601, "Method not found: not implemented, unsupported"),
        AgentError::Misleading => {
            (-32002, "profile not found, not configured, disabled, not eligible: permission denied")
        }
        AgentError::Blocked => (-32603, "the tool call was not allowed"),
        AgentError::Crash => return AgentFailure::Exit(1),
        AgentError::Quit => return AgentFailure::Exit(0),
        AgentError::Killed => return AgentFailure::Kill,
    };
    AgentFailure::Error(code, message.into())
}
