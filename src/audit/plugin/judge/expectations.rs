//! Compares a history with what its scenario expects.

use serde_json::Value;

use crate::audit::plugin::history::{Event, History, Reply};
use crate::audit::text::quote;
use crate::host::scenario::{ReplyExpectation, Scenario, TextExpectation};

/// Each way in which `history` differs from `scenario`, in words.
pub(super) fn mismatches(scenario: &Scenario, history: &History) -> Vec<String> {
    let mut found = Vec::new();
    for (reply, number) in history.replies().take(scenario.setup.len()).zip(1..) {
        found.extend((!reply.is_success()).then(|| format!("set-up request {number} got {reply}")));
    }
    for event in &history.events {
        if let Event::Abandoned(cause) | Event::NotStarted(cause) = event {
            return [found, vec![cause.clone()]].concat();
        }
    }
    let expect = scenario.expect.clone().unwrap_or_default();
    let replies: Vec<_> = history.replies().skip(scenario.setup.len()).collect();
    let sent =
        scenario.requests().skip(scenario.setup.len()).filter(|it| it.target != Default::default());
    match (&expect.reply, replies.last()) {
        (_, Some(reply)) if replies.len() < sent.count() => {
            found.push(format!("no follow-up was sent, since the trigger got {reply}"))
        }
        (Some(wanted), Some(reply)) => found.extend(reply_mismatches(wanted, reply)),
        (Some(_), None) => found.push("there was no reply".into()),
        (None, Some(reply)) if !reply.is_success() => {
            found.push(format!("the request got {reply}"))
        }
        (None, _) => {}
    }

    let prompts: Vec<_> = history.calls().map(|call| &call.prompt).collect();
    if let Some(wanted) = &expect.prompts {
        found.extend(count_mismatch("utility calls", wanted.len(), prompts.len()));
        for ((wanted, prompt), number) in wanted.iter().zip(prompts).zip(1..) {
            found.extend(text_mismatches(wanted, prompt).map(|it| format!("prompt {number} {it}")));
        }
    }
    if let Some(wanted) = expect.tasks {
        found.extend(count_mismatch("new tasks", wanted.len(), history.tasks.len()));
        for ((wanted, task), number) in wanted.into_iter().zip(&history.tasks).zip(1..) {
            found.extend(
                json_mismatch(&wanted.into(), task, "").map(|it| format!("task {number} {it}")),
            );
        }
    }
    found
}

fn count_mismatch(what: &str, wanted: usize, seen: usize) -> Option<String> {
    (wanted != seen).then(|| format!("the number of {what} is {seen}, not {wanted}"))
}

fn reply_mismatches(wanted: &ReplyExpectation, reply: &Reply) -> Vec<String> {
    let is_status_right = match (wanted.status, reply) {
        (Some(wanted), Reply::Http { status, .. }) => wanted == *status,
        // Kandev relays a handler's error as 503.
        (Some(wanted), Reply::Error(_)) => wanted == 503,
        (Some(_), _) => false,
        (None, _) => reply.is_success(),
    };
    if !is_status_right {
        let status = wanted.status.map_or("a success".into(), |status| format!("status {status}"));
        return vec![format!("the request got {reply}, not {status}")];
    }
    let body =
        if let Reply::Error(message) = reply { message } else { reply.body().unwrap_or_default() };
    let ReplyExpectation { equals, contains, lacks, .. } = wanted.clone();
    let mut found: Vec<_> =
        text_mismatches(&TextExpectation { equals, contains, lacks }, body).collect();
    found.extend(wanted.json.as_ref().and_then(|wanted| match serde_json::from_str(body) {
        Ok(json) => json_mismatch(wanted, &json, ""),
        Err(_) => Some(format!("is not JSON: {}", quote(body))),
    }));
    found.into_iter().map(|it| format!("the reply {it}")).collect()
}

fn text_mismatches(wanted: &TextExpectation, text: &str) -> impl Iterator<Item = String> {
    let differs = wanted.equals.iter().filter(move |it| *it != text).map(|it| ("is not", it));
    let missing =
        wanted.contains.iter().filter(move |it| !text.contains(*it)).map(|it| ("lacks", it));
    let present =
        wanted.lacks.iter().filter(move |it| text.contains(*it)).map(|it| ("contains", it));
    differs
        .chain(missing)
        .chain(present)
        .map(move |(how, it)| format!("{how} {}; it is {}", quote(it), quote(text)))
}

/// An object may have more members than are wanted. A list must have the same length.
fn json_mismatch(wanted: &Value, seen: &Value, at: &str) -> Option<String> {
    match (wanted, seen) {
        (Value::Object(members), Value::Object(_)) => members
            .iter()
            .find_map(|(key, it)| json_mismatch(it, &seen[key], &format!("{at}/{key}"))),
        (Value::Array(items), Value::Array(all)) if items.len() == all.len() => items
            .iter()
            .enumerate()
            .find_map(|(index, it)| json_mismatch(it, &all[index], &format!("{at}/{index}"))),
        _ if wanted == seen || wanted.as_f64().is_some_and(|it| Some(it) == seen.as_f64()) => None,
        _ => Some(format!(
            "has {:.200} at {at:?}, not {:.200}",
            seen.to_string(),
            wanted.to_string()
        )),
    }
}
