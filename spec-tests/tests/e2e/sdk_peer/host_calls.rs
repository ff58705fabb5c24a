//! The peer's use of state, secrets and events.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};
use utility_host::sdk::{Error, Event, HandlerError, Host, StateScope};

/// Makes each call, written as `[name, key, value, workspace]`, and lists what came of them.
pub(crate) async fn run(host: &dyn Host, calls: Vec<Value>) -> Value {
    let mut results = Vec::new();
    for call in calls {
        let failure = |error: Error| format!("{:?}: {error}", error.code()).into();
        results.push(make(host, call).await.unwrap_or_else(failure));
    }
    results.into()
}

async fn make(host: &dyn Host, call: Value) -> Result<Value, Error> {
    let [name, key, text] = [0, 1, 2].map(|at| call[at].as_str().unwrap_or_default());
    let object = call[2].as_object().cloned().unwrap_or_default();
    let scope = call[3].as_str().map_or(StateScope::Instance, StateScope::Workspace);
    Ok(match name {
        "get_state" => json!(host.get_state(scope, key).await?),
        "set_state" => json!(host.set_state(scope, key, object).await?),
        "delete_state" => json!(host.delete_state(scope, key).await?),
        "list_state" => json!(host.list_state(scope).await?),
        "get_secret" => json!(host.get_secret(key).await?),
        "set_secret" => json!(host.set_secret(key, text).await?),
        "delete_secret" => json!(host.delete_secret(key).await?),
        "reveal_secret" => json!(host.reveal_secret(key).await?),
        "emit_event" => json!(host.emit_event(key, object).await?),
        // Any other name is a method of the protocol, and `key` its request in hex.
        method => {
            json!(hex::encode(host.call_encoded(method, hex::decode(key).unwrap()).await?))
        }
    })
}

/// Adds a line to `events` in the data folder. An event with `fail` in its payload is then refused.
pub(crate) fn record(event: Event) -> Result<(), HandlerError> {
    let path = Path::new(&std::env::var("KANDEV_PLUGIN_DATA_DIR")?).join("events");
    let line = json!([event.event_type, event.workspace_id, event.payload]).to_string() + "\n";
    OpenOptions::new().create(true).append(true).open(path)?.write_all(line.as_bytes())?;
    if event.payload.contains_key("fail") { Err("as asked".into()) } else { Ok(()) }
}
