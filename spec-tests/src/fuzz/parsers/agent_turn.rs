//! An agent's turn of well-formed messages, for which the one right result is known.

use serde_json::{Value, json};
use utility_host::invocation::Agent;

use super::agent::{PROMPT, converse};
use crate::fuzz::Input;

const BANNER: &str = "pi v1.0, with 3 skills\n";

/// What bears on the answer in a scripted turn.
enum Event {
    Text {
        message_id: Option<&'static str>,
        text: String,
    },
    ToolCall,
    ToolRequest,
    /// A block that is not text.
    Attachment,
    /// The agent asks its model again from the start.
    Retry,
    /// A response of the model has ended.
    EndOfResponse,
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
    let mut is_new_response = false;
    for event in events {
        match (event, messages.last_mut()) {
            (Event::Text { text, .. }, _) if text.is_empty() => {}
            (Event::Text { .. }, _) if is_new_response && !allow_tools => return None,
            (Event::Text { message_id, text }, last) => {
                let is_new = std::mem::take(&mut is_new_response) && message_id.is_none();
                match last.filter(|last| last.0 == *message_id && !is_new) {
                    Some(last) => last.1 += text,
                    None => messages.push((*message_id, text.clone())),
                }
            }
            (Event::EndOfResponse, _) => is_new_response = true,
            (Event::Attachment, _) | (_, Some(_)) => return None,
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

/// What the agent replies before its prompt, a line to each request.
fn opening(name: &str, chooses_model: bool) -> String {
    let session = json!({
        "sessionId": "s",
        "models": {"availableModels": [{"modelId": "small"}]},
        "_meta": {"piAcp": {"startupInfo": BANNER}},
    });
    let hello = json!({"protocolVersion": 1, "agentInfo": {"name": name}});
    let results = [hello, session, json!({}), json!({})].into_iter();
    let numbered = (1..).zip(results.take(3 + usize::from(chooses_model)));
    numbered.map(|(id, result)| framed(&json!({"id": id, "result": result})) + "\n").collect()
}

/// Well-formed messages in any order, among other output, so that the one right result is known.
pub(super) fn scripted_output(input: &mut Input<'_>) {
    let log = "\n\nagent: a log line\n{\"id\":4,\"result\":{\"stopReason\":\"end_turn\"}}\n";
    let newline = input.pick(&["\n", "\r\n", log, "\x1b[0m\n50%\r\x1b[2K"]);
    let allow_tools = input.one_in(2);
    let (name, chooses_model) = (input.pick(&["", "codex-acp", "pi-acp"]), input.one_in(2));
    let (mut output, mut events) = (opening(name, chooses_model), Vec::new());
    let id = output.lines().count() + 1;
    if input.one_in(4) {
        output += &(framed(&update("s", chunk("agent_message_chunk", BANNER))) + newline);
    }
    let (mut spoiled, mut ended) = (false, false);
    while !input.is_empty() && !ended {
        let event = input.below(32);
        let words = String::from_utf8_lossy(input.word(&["answer", " ", "", "é\n", PROMPT]));
        let mut text = chunk("agent_message_chunk", &words);
        let message = match event {
            1 | 2 | 11 | 12 => {
                let reasons = ["end_turn", "end_turn", "max_tokens", "refusal", "cancelled", "?"];
                let reason = if event > 2 { "end_turn" } else { input.pick(&reasons) };
                (spoiled, ended) = (spoiled || reason != "end_turn", true);
                json!({"id": id, "result": {"stopReason": reason}})
            }
            3 => {
                spoiled = true;
                json!({"id": input.pick(&[Some(id), None]), "error": {"code": 1, "message": words}})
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
                json!({"id": id, "method": "fs/read_text_file", "params": {"path": words}})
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
            24 => {
                events.push(Event::Attachment);
                text["content"] = json!({"type": "image", "data": "", "mimeType": "image/png"});
                update("s", text)
            }
            25 => {
                events.push(Event::Retry);
                let mut thought = chunk("agent_thought_chunk", &words);
                thought["_meta"] = json!({"retry": true});
                update("s", thought)
            }
            // From any other agent than pi, these are the model's words.
            26 => {
                let remark = "Retrying (attempt 1/3, waiting 2s)...";
                let as_text = Event::Text { message_id: None, text: remark.into() };
                events.push(if name == "pi-acp" { Event::Retry } else { as_text });
                update("s", chunk("agent_message_chunk", remark))
            }
            27 => {
                events.extend((name == "codex-acp").then_some(Event::EndOfResponse));
                update("s", json!({"sessionUpdate": "usage_update", "used": 7}))
            }
            28 => {
                let model = input.pick(&["small", "large"]);
                spoiled |= chooses_model && model != "small";
                update("s", json!({"sessionUpdate": "current_model_update", "modelId": model}))
            }
            _ => {
                let message_id = [None, Some("m1"), Some("m2")][(event / 4).saturating_sub(3) % 4];
                text["messageId"] = json!(message_id);
                events.push(Event::Text { message_id, text: words.into() });
                update("s", text)
            }
        };
        output += &format!("{}{newline}", framed(&message));
    }

    let agent =
        Agent { allow_tools, model: chooses_model.then(|| "small".into()), ..Agent::default() };
    let (answer, sent) = converse(&agent, output.as_bytes());
    let expected = expected_answer(&events, allow_tools).filter(|_| ended && !spoiled);
    assert_eq!(answer, expected, "{output}");
    for result in sent.iter().filter_map(|message| message.get("result")) {
        let outcome = &result["outcome"];
        let declined = outcome["outcome"] == "cancelled" || outcome["optionId"] == "reject_once";
        assert!(declined, "the agent was granted {result}");
    }
}
