//! An agent's output stream.

use std::path::Path;

use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt, duplex};
use tokio::task::yield_now;
use utility_host::host::runner::Session;
use utility_host::invocation::Agent;

use crate::fuzz::{Input, block_on};

const PROMPT: &str = "the private prompt";
const OPENING: &str = r#"{"id":1,"result":{"protocolVersion":1}}
{"id":2,"result":{"sessionId":"s"}}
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

/// Well-formed messages in any order, so that the one right result is known.
pub(super) fn scripted_output(input: &mut Input<'_>) {
    let update = |session: &str, update: Value| json!({"method": "session/update", "params": {"sessionId": session, "update": update}});
    let chunk = |session, kind: &str, text: &str| {
        update(session, json!({"sessionUpdate": kind, "content": {"type": "text", "text": text}}))
    };
    let newline = input.pick(&["\n", "\r\n", "\n\nagent: a log line\n"]);
    let (mut output, mut text) = (String::from(OPENING), String::new());
    let (mut spoiled, mut ended) = (false, false);
    while !input.is_empty() && !ended {
        let event = input.below(16);
        let words = String::from_utf8_lossy(input.word(&["answer", " ", "", "é\n", PROMPT]));
        let message = match event {
            1 | 2 => {
                let reasons = ["end_turn", "end_turn", "max_tokens", "refusal", "cancelled", "?"];
                let reason = input.pick(&reasons);
                (spoiled, ended) = (spoiled || reason != "end_turn", true);
                json!({"id": 3, "result": {"stopReason": reason}})
            }
            3 => {
                spoiled = true;
                json!({"id": input.pick(&[Some(3), None]), "error": {"code": 1, "message": words}})
            }
            4 => {
                spoiled = true;
                let meta = json!({"codex": {"threadStatus": {"type": "systemError"}}});
                update("s", json!({"sessionUpdate": "session_info_update", "_meta": meta}))
            }
            5 => {
                spoiled = true;
                let whole = chunk("s", "agent_message_chunk", &words).to_string();
                output += &whole[..whole.floor_char_boundary(1 + input.below(whole.len() - 1))];
                output += newline;
                continue;
            }
            6 => chunk("another", "agent_message_chunk", &words),
            7 => chunk("s", "agent_thought_chunk", &words),
            8 => json!({"id": 2, "result": {"stopReason": "end_turn"}}),
            9 => json!({"id": 3, "method": "fs/read_text_file", "params": {"path": words}}),
            10 => {
                let kinds = ["allow_once", "allow_always", "reject_once", "reject_always"];
                let offer = |kind| json!({"optionId": kind, "name": words, "kind": kind});
                let options = [input.pick(&kinds), input.pick(&kinds)].map(offer);
                let params = json!({"sessionId": "s", "options": options});
                json!({"id": words, "method": "session/request_permission", "params": params})
            }
            _ => {
                text += &words;
                chunk("s", "agent_message_chunk", &words)
            }
        };
        output += &format!("{message}{newline}");
    }

    let (answer, sent) = converse(&Agent::default(), output.as_bytes());
    assert_eq!(answer, (ended && !spoiled && !text.trim().is_empty()).then_some(text), "{output}");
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
        let opening = Session::open(heard, &mut written, Path::new("."), agent);
        Some(opening.await.ok()?.complete(PROMPT).await)
    };
    let (_, result) = block_on(async { tokio::join!(biased; print, talk) });
    if let Some(Err(failure)) = &result {
        assert!(!failure.to_string().contains(PROMPT), "R15: {failure}");
    }

    let lines = str::from_utf8(&written).unwrap().lines();
    // An echoed request ID may be nested past the depth that serde_json reads.
    let sent: Vec<Value> = lines.filter_map(|line| serde_json::from_str(line).ok()).collect();
    let prompts = sent.iter().filter(|message| message["method"] == "session/prompt");
    let expected = match &result {
        None => 0..=0,
        // If its last reply ends only with its output, it is known to be gone and is sent nothing.
        Some(Err(_)) if !output.ends_with(b"\n") => 0..=1,
        Some(_) => 1..=1,
    };
    assert!(expected.contains(&prompts.count()), "one prompt to a session");
    (result.and_then(Result::ok), sent)
}
