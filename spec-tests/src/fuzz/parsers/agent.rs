//! An agent's output stream.

use std::path::Path;

use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt, duplex};
use tokio::task::yield_now;
use utility_host::host::runner::Session;
use utility_host::invocation::Agent;

use crate::fuzz::{Input, block_on};

const PROMPT: &str = "the private prompt";
/// The replies to `initialize`, `session/new` and the ping. The prompt's ID is then 4.
const OPENING: &str = r#"{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1}}
{"jsonrpc":"2.0","id":2,"result":{"sessionId":"s"}}
{"jsonrpc":"2.0","id":3,"error":{"code":-32601}}
"#;

/// Like [`any_output`], but first one JSON value in it, at any depth, gets another type.
pub(super) fn retyped_output(input: &mut Input<'_>) {
    let other = input.pick(&["null", "true", "-1", r#""x""#, "[]", "[0]", "{}"]).parse().unwrap();
    let mut index = isize::from(input.byte());
    let mut changed = vec![input.byte(), input.byte()];
    for line in input.rest().split(|byte| *byte == b'\n') {
        if let Ok(mut message) = serde_json::from_slice(line) {
            replace_nth(&mut message, &mut index, &other);
            changed.extend(format!("{message}\n").bytes());
        }
    }
    any_output(&mut Input::new(&changed));
}

fn replace_nth(value: &mut Value, index: &mut isize, other: &Value) {
    *index -= 1;
    match value {
        _ if *index == -1 => *value = other.clone(),
        Value::Array(items) => items.iter_mut().for_each(|item| replace_nth(item, index, other)),
        Value::Object(map) => map.values_mut().for_each(|item| replace_nth(item, index, other)),
        _ => {}
    }
}

/// Any bytes, from an agent whose profile may name a model and a mode.
pub(super) fn any_output(input: &mut Input<'_>) {
    let model = input.one_in(2).then(|| "small".into());
    let mode = input.one_in(2).then(|| "plan".into());
    let output = input.rest();
    let (answer, _) = converse(&Agent { model, mode, ..Agent::default() }, output);
    if let Some(answer) = answer {
        assert!(!answer.trim().is_empty() && answer.len() < output.len(), "{answer:?}");
    }
}

/// What bears on the answer in a scripted turn.
enum Event {
    Text { message_id: Option<&'static str>, text: String },
    ToolCall,
    ToolRequest,
}

/// The rules of docs/hosting.md, applied to a whole turn at once.
fn expected_answer(events: &[Event], allow_tools: bool) -> Option<String> {
    let last_call = events.iter().rposition(|event| matches!(event, Event::ToolCall));
    let events = match last_call {
        Some(_) if !allow_tools => return None,
        Some(at) => &events[at + 1..],
        None => events,
    };
    let mut messages: Vec<(Option<&str>, String)> = Vec::new();
    for event in events {
        match (event, messages.last_mut()) {
            (Event::Text { text, .. }, _) if text.is_empty() => {}
            (Event::Text { message_id, text }, Some(last)) if last.0 == *message_id => {
                last.1 += text;
            }
            (Event::Text { message_id, text }, _) => messages.push((*message_id, text.clone())),
            (_, Some(_)) => return None,
            (_, None) => {}
        }
    }
    let answer = match &messages[..] {
        [(_, answer)] => answer,
        [(None, warning), (Some(_), answer)] if warning.ends_with('\n') => answer,
        _ => return None,
    };
    (!answer.trim().is_empty()).then(|| answer.clone())
}

fn update(session: &str, update: Value) -> Value {
    json!({"method": "session/update", "params": {"sessionId": session, "update": update}})
}

fn chunk(kind: &str, text: &str) -> Value {
    json!({"sessionUpdate": kind, "content": {"type": "text", "text": text}})
}

fn framed(message: &Value) -> String {
    format!(r#"{{"jsonrpc":"2.0",{}"#, &message.to_string()[1..])
}

/// Well-formed messages in any order, among other output, so that the one right result is known.
pub(super) fn scripted_output(input: &mut Input<'_>) {
    let log = "\n\nagent: a log line\n{\"id\":4,\"result\":{\"stopReason\":\"end_turn\"}}\n";
    let newline = input.pick(&["\n", "\r\n", log, "\x1b[0m\n50%\r\x1b[2K"]);
    let allow_tools = input.one_in(2);
    let (mut output, mut events) = (String::from(OPENING), Vec::new());
    let (mut spoiled, mut ended) = (false, false);
    while !input.is_empty() && !ended {
        let event = input.below(24);
        let words = String::from_utf8_lossy(input.word(&["answer", " ", "", "é\n", PROMPT]));
        let mut text = chunk("agent_message_chunk", &words);
        let message = match event {
            1 | 2 | 11 | 12 => {
                let reasons = ["end_turn", "end_turn", "max_tokens", "refusal", "cancelled", "?"];
                let reason = if event > 2 { "end_turn" } else { input.pick(&reasons) };
                (spoiled, ended) = (spoiled || reason != "end_turn", true);
                json!({"id": 4, "result": {"stopReason": reason}})
            }
            3 => {
                spoiled = true;
                json!({"id": input.pick(&[Some(4), None]), "error": {"code": 1, "message": words}})
            }
            4 => {
                spoiled = true;
                let meta = json!({"codex": {"threadStatus": {"type": "systemError"}}});
                update("s", json!({"sessionUpdate": "session_info_update", "_meta": meta}))
            }
            // Another writer breaks a message in two.
            5 => {
                spoiled = true;
                let whole = framed(&update("s", text));
                let (start, end) =
                    whole.split_at(whole.floor_char_boundary(1 + input.below(whole.len() - 1)));
                output += &format!("{start}a log line\n{end}{newline}");
                continue;
            }
            6 => update("another", text),
            7 => update("s", chunk("agent_thought_chunk", &words)),
            8 => json!({"id": 2, "result": {"stopReason": "end_turn"}}),
            9 => {
                events.push(Event::ToolRequest);
                json!({"id": 4, "method": "fs/read_text_file", "params": {"path": words}})
            }
            10 => {
                events.push(Event::ToolRequest);
                let kinds = ["allow_once", "allow_always", "reject_once", "reject_always"];
                let offer = |kind| json!({"optionId": kind, "name": words, "kind": kind});
                let options = [input.pick(&kinds), input.pick(&kinds)].map(offer);
                let params = json!({"sessionId": "s", "options": options});
                json!({"id": words, "method": "session/request_permission", "params": params})
            }
            13 => {
                events.push(Event::ToolCall);
                let kind = input.pick(&["tool_call", "tool_call_update"]);
                update("s", json!({"sessionUpdate": kind, "toolCallId": events.len()}))
            }
            14 => {
                let severity = input.pick(&["warning", "info", "error"]);
                spoiled |= severity == "error";
                update(
                    "s",
                    json!({"sessionUpdate": "notice", "severity": severity, "title": words}),
                )
            }
            15 => {
                text["_meta"] = json!({"codex": {"phase": "commentary"}});
                update("s", text)
            }
            _ => {
                let message_id = [None, Some("m1"), Some("m2")][(event / 4).saturating_sub(3)];
                text["messageId"] = json!(message_id);
                events.push(Event::Text { message_id, text: words.into() });
                update("s", text)
            }
        };
        output += &format!("{}{newline}", framed(&message));
    }

    let (answer, sent) = converse(&Agent { allow_tools, ..Agent::default() }, output.as_bytes());
    let expected = expected_answer(&events, allow_tools).filter(|_| ended && !spoiled);
    assert_eq!(answer, expected, "{output}");
    for result in sent.iter().filter_map(|message| message.get("result")) {
        let outcome = &result["outcome"];
        let declined = outcome["outcome"] == "cancelled" || outcome["optionId"] == "reject_once";
        assert!(declined, "the agent was granted {result}");
    }
}

/// The answer of an agent that prints `output`, and every message that it was sent.
fn converse(agent: &Agent, output: &[u8]) -> (Option<String>, Vec<Value>) {
    let (mut printed, heard) = duplex(256);
    // A line at a time, or the whole answer would have come before its prompt.
    let print = async move {
        for line in output.split_inclusive(|byte| *byte == b'\n') {
            printed.write_all(line).await.ok()?;
            yield_now().await;
        }
        Some(())
    };
    let mut written = Vec::new();
    let talk = async {
        let session = Session::initialize(heard, &mut written, agent).await.ok()?;
        Some(session.open(Path::new(".")).await.ok()?.complete(PROMPT).await)
    };
    let (_, result) = block_on(async { tokio::join!(biased; print, talk) });
    if let Some(Err(failure)) = &result {
        assert!(!failure.to_string().contains(PROMPT), "R15: {failure}");
    }

    let lines = str::from_utf8(&written).unwrap().lines();
    // An echoed request ID may be nested past the depth that serde_json reads.
    let sent: Vec<Value> = lines.filter_map(|line| serde_json::from_str(line).ok()).collect();
    let count = |method| sent.iter().filter(|message| message["method"] == method).count();
    let logins = count("authenticate");
    assert!(logins <= 1, "one log-in to an agent");
    let expected = match &result {
        None => 0..=0,
        // If its output ends before it has replied to the ping, it is gone and is sent nothing.
        Some(Err(_)) => 0..=1 + logins,
        Some(Ok(_)) => 1..=1 + logins,
    };
    assert!(expected.contains(&count("session/prompt")), "one prompt to a session");
    (result.and_then(Result::ok), sent)
}
