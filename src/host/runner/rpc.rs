//! JSON-RPC over an agent's pipes, one request at a time.

use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::Mutex;

use super::failure::{Failure, excerpt, parse};
use super::framing::MessageReader;

/// The methods with which an agent asks a client to take part in a tool call.
const TOOL_METHODS: [&str; 3] = ["session/request_permission", "fs/", "terminal/"];

/// What an agent may send while a request waits for its reply.
pub(super) enum Event<'a> {
    /// The parameters of a `session/update`.
    Update(&'a RawValue),
    /// The same, but it came before the request was sent, and so is no part of its answer.
    EarlierUpdate(&'a RawValue),
    /// A request for a permission, a file or a terminal. It is declined.
    ToolRequest,
}

pub(super) struct Connection<R, W> {
    reader: MessageReader<R>,
    writer: Mutex<W>,
    last_id: u64,
}

#[derive(Serialize)]
struct Request<P> {
    jsonrpc: &'static str,
    id: u64,
    method: &'static str,
    params: P,
}

impl<R: AsyncRead + Unpin, W: AsyncWrite + Unpin> Connection<R, W> {
    pub(super) fn new(reader: R, writer: W) -> Self {
        Self { reader: MessageReader::new(reader), writer: Mutex::new(writer), last_id: 0 }
    }

    /// Sends a request of an agent's start, and returns its result.
    pub(super) async fn ask(
        &mut self,
        method: &'static str,
        params: &Value,
        on_event: impl FnMut(Event<'_>) -> Result<(), Failure>,
    ) -> Result<Value, Failure> {
        let result = self.request(method, params, on_event).await.map_err(|failure| {
            match (failure, std::mem::take(&mut self.reader.last_text)) {
                (Failure::Closed { .. }, last_line) => Failure::Closed { last_line },
                (failure, _) => failure,
            }
        });
        parse(&result?, &format!("reply to {method}"))
    }

    /// Sends a request and returns its result. What happens meanwhile goes to `on_event`.
    pub(super) async fn request(
        &mut self,
        method: &'static str,
        params: impl Serialize,
        mut on_event: impl FnMut(Event<'_>) -> Result<(), Failure>,
    ) -> Result<Box<RawValue>, Failure> {
        self.last_id += 1;
        let Self { reader, writer, last_id } = self;
        let request = Request { jsonrpc: "2.0", id: *last_id, method, params };
        let awaited = last_id.to_string();
        let is_asked = AtomicBool::new(false);
        let ask = async {
            is_asked.store(true, Ordering::Relaxed);
            send(writer, request).await
        };
        let receive = async {
            loop {
                let Some(message) = reader.next().await? else { continue };
                let params = message.params.unwrap_or(RawValue::NULL);
                match (message.method.as_deref(), message.id, message.error) {
                    (Some("session/update"), None, _) if is_asked.load(Ordering::Relaxed) => {
                        on_event(Event::Update(params))?
                    }
                    (Some("session/update"), None, _) => on_event(Event::EarlierUpdate(params))?,
                    (Some(asked), Some(id), _) => {
                        if TOOL_METHODS.iter().any(|it| asked.starts_with(it)) {
                            on_event(Event::ToolRequest)?;
                        }
                        send(writer, decline(asked, id, params)?).await?;
                    }
                    // Some agents return a number as a string.
                    (None, Some(id), _) if id.get().trim_matches('"') != awaited => {}
                    // An error with a null ID says that the request could not even be read.
                    (None, _, Some(error)) => return Err(refusal(method, error)),
                    (None, Some(_), None) => {
                        return Ok(message.result.unwrap_or(RawValue::NULL).to_owned());
                    }
                    (_, None, _) => {}
                }
            }
        };
        // Both at once: an agent may print before it has read all of a large prompt. They take
        // turns to go first, or an agent that prints without pause would never be asked.
        let (result, ()) = tokio::try_join!(receive, ask)?;
        Ok(result)
    }
}

async fn send(
    writer: &Mutex<impl AsyncWrite + Unpin>,
    message: impl Serialize,
) -> Result<(), Failure> {
    let mut line = serde_json::to_vec(&message).map_err(|e| Failure::Other(e.to_string()))?;
    line.push(b'\n');
    writer.lock().await.write_all(&line).await.map_err(|_| Failure::closed())
}

/// The agent gets no permission, file or terminal (.12).
fn decline(method: &str, id: &RawValue, params: &RawValue) -> Result<Value, Failure> {
    let id: Value = parse(id, "request ID")?;
    if method != "session/request_permission" {
        let error = json!({"code": -32601, "message": "Method not found"});
        return Ok(json!({"jsonrpc": "2.0", "id": id, "error": error}));
    }
    let params: Value = parse(params, "permission request").unwrap_or_default();
    let mut options = params["options"].as_array().into_iter().flatten();
    let outcome = match options.find(|option| option["kind"] == "reject_once") {
        Some(reject) => json!({"outcome": "selected", "optionId": reject["optionId"]}),
        None => json!({"outcome": "cancelled"}),
    };
    Ok(json!({"jsonrpc": "2.0", "id": id, "result": {"outcome": outcome}}))
}

fn refusal(method: &'static str, error: &RawValue) -> Failure {
    let error: Value = match parse(error, "error") {
        Ok(error) => error,
        Err(failure) => return failure,
    };
    // Agents say "Internal error" and put the cause in `data`.
    let data = &error["data"];
    let parts = [&error["message"], data, &data["message"], &data["details"], &data["error"]];
    let message = parts.iter().filter_map(|part| part.as_str()).collect::<Vec<_>>().join(": ");
    let message = excerpt(message.as_bytes());
    Failure::Refused { method, code: error["code"].as_i64().unwrap_or_default(), message }
}
