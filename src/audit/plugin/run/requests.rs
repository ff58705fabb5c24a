//! Sends one of a scenario's requests, and takes values from the reply.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;
use tokio::time::timeout;

use super::commands::Shell;
use crate::audit::plugin::history::{Event, Reply};
use crate::host::plugins::{Endpoint, Error};
use crate::host::scenario::{Placeholders, Request, Target};

/// There is no reply if nothing is to be sent. An error is the event that ends the trial. A command
/// runs in `folder`, for at most `patience`.
pub(super) async fn send(
    endpoint: &Endpoint,
    request: &Request,
    values: &Placeholders,
    folder: &Path,
    patience: Duration,
) -> Result<Option<Reply>, Event> {
    let abandon = |error: &dyn std::fmt::Display| Event::Abandoned(error.to_string());
    let Some(trigger) = request.trigger(values).map_err(|it| abandon(&it))? else {
        let Target::Command(line) = &request.target else { return Ok(None) };
        let shell = Shell::start(line, folder, values).map_err(|it| abandon(&it))?;
        return Ok(Some(shell.finish(patience).await));
    };
    let limit = trigger.kandev_time_limit();
    Ok(Some(match timeout(limit, endpoint.deliver(trigger)).await {
        Ok(Ok(it)) => {
            Reply::Http { status: it.status, body: String::from_utf8_lossy(&it.body).into() }
        }
        Ok(Err(Error::Failed { code, message })) => Reply::Error(format!("{code:?}: {message}")),
        Ok(Err(error @ Error::InvalidStatus(_))) => Reply::Invalid(error.to_string()),
        Ok(Err(error)) => return Err(abandon(&error)),
        Err(_) => return Err(Event::Reply(Reply::Invalid(format!("no reply within {limit:?}")))),
    }))
}

/// Sets in `values` what `request` saves from its reply.
pub(super) fn save_values(
    request: &Request,
    reply: Option<&Reply>,
    values: &mut Placeholders,
) -> Result<(), String> {
    let body = reply.filter(|it| it.is_success()).and_then(Reply::body);
    let json: Value = body.and_then(|body| serde_json::from_str(body).ok()).unwrap_or_default();
    for (name, pointer) in &request.save {
        let value = match json.pointer(pointer) {
            Some(Value::String(text)) => Some(text.clone()),
            _ if pointer.is_empty() => body.map(|body| body.trim().into()),
            value => value.map(Value::to_string),
        };
        values.set(
            name,
            value.ok_or_else(|| format!("the reply has no {pointer:?} to save as {name:?}"))?,
        );
    }
    Ok(())
}
