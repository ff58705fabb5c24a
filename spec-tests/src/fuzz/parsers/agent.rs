//! An agent's output stream.

use std::path::Path;

use serde_json::Value;
use tokio::io::{AsyncWriteExt, duplex};
use tokio::task::yield_now;
use utility_host::host::runner::Session;
use utility_host::invocation::Agent;

use crate::fuzz::{Input, block_on};

pub(super) const PROMPT: &str = "the private prompt";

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

/// The answer of an agent that prints `output`, and every message that it was sent.
pub(super) fn converse(agent: &Agent, output: &[u8]) -> (Option<String>, Vec<Value>) {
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
