//! JSON-RPC over an agent's pipes, one request at a time.
//!
//! The ACP crate's own connection has unbounded lines and queues, so only its types are used.

use std::sync::atomic::{AtomicBool, Ordering};

use agent_client_protocol_schema::v1::{PermissionOption, PermissionOptionKind};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::Mutex;

use crate::process::read_line;

/// Room for the largest answer in one message, with its escapes.
const MAX_LINE_BYTES: usize = 32 << 20;
/// The largest message that is parsed into a tree, which takes many times its size.
const MAX_TREE_BYTES: usize = 1 << 20;

/// Why an exchange with an agent failed.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Its pipes closed.
    #[error("it closed its output before it answered")]
    Closed,
    /// It answered with an error.
    #[error("it failed {method} with error {code}: {message}")]
    Refused {
        /// What was asked.
        method: &'static str,
        /// The JSON-RPC error code.
        code: i64,
        /// The agent's own words.
        message: String,
    },
    /// Anything else.
    #[error("{0}")]
    Other(String),
}

/// Parses a small message. serde's own error is dropped, since it may quote the prompt (R15).
pub(super) fn parse<'a, T: Deserialize<'a>>(json: &'a RawValue, what: &str) -> Result<T, Failure> {
    if json.get().len() > MAX_TREE_BYTES {
        return Err(Failure::Other(format!("its {what} is over {MAX_TREE_BYTES} bytes")));
    }
    serde_json::from_str(json.get()).map_err(|_| Failure::Other(format!("its {what} is malformed")))
}

pub(super) struct Connection<R, W> {
    reader: BufReader<R>,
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

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

impl<R: AsyncRead + Unpin, W: AsyncWrite + Unpin> Connection<R, W> {
    pub(super) fn new(reader: R, writer: W) -> Self {
        Self { reader: BufReader::new(reader), writer: Mutex::new(writer), last_id: 0 }
    }

    /// Sends a request and returns its result. Session updates meanwhile go to `on_update`.
    pub(super) async fn request(
        &mut self,
        method: &'static str,
        params: impl Serialize,
        mut on_update: impl FnMut(&RawValue) -> Result<(), Failure>,
    ) -> Result<Box<RawValue>, Failure> {
        self.last_id += 1;
        let Self { reader, writer, last_id } = self;
        let request = Request { jsonrpc: "2.0", id: *last_id, method, params };
        let awaited = last_id.to_string();
        // What came before the request, such as a greeting, is no part of its answer.
        let is_asked = AtomicBool::new(false);
        let ask = async {
            is_asked.store(true, Ordering::Relaxed);
            send(writer, request).await
        };
        let receive = async {
            loop {
                let line = read_line(reader, MAX_LINE_BYTES).await;
                let line =
                    line.map_err(|e| Failure::Other(e.to_string()))?.ok_or(Failure::Closed)?;
                let Some(message) = message_in(&line)? else { continue };
                let params = message.params.unwrap_or(RawValue::NULL);
                match (message.method.as_deref(), message.id, message.error) {
                    (Some("session/update"), None, _) if is_asked.load(Ordering::Relaxed) => {
                        on_update(params)?
                    }
                    (Some(asked), Some(id), _) => send(writer, decline(asked, id, params)?).await?,
                    (None, Some(id), _) if id.get() != awaited => {}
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

/// Skips a banner or log line. A damaged message is a failure, since it may be part of the answer.
fn message_in(line: &[u8]) -> Result<Option<Message<'_>>, Failure> {
    let starts_as_one = line.trim_ascii_start().starts_with(b"{");
    match starts_as_one.then(|| serde_json::from_slice(line)) {
        Some(Ok(message)) => Ok(Some(message)),
        None if !line.windows(9).any(|bytes| bytes == b"\"jsonrpc\"") => Ok(None),
        _ => Err(Failure::Other("it printed a malformed JSON-RPC message".into())),
    }
}

async fn send(
    writer: &Mutex<impl AsyncWrite + Unpin>,
    message: impl Serialize,
) -> Result<(), Failure> {
    let mut line = serde_json::to_vec(&message).map_err(|e| Failure::Other(e.to_string()))?;
    line.push(b'\n');
    writer.lock().await.write_all(&line).await.map_err(|_| Failure::Closed)
}

/// The agent gets no permission, file or terminal (.12).
fn decline(method: &str, id: &RawValue, params: &RawValue) -> Result<Value, Failure> {
    #[derive(Deserialize)]
    struct Choices {
        options: Vec<PermissionOption>,
    }

    let id: Value = parse(id, "request ID")?;
    if method != "session/request_permission" {
        let error = json!({"code": -32601, "message": "Method not found"});
        return Ok(json!({"jsonrpc": "2.0", "id": id, "error": error}));
    }
    let options = parse(params, "permission request").map_or(Vec::new(), |c: Choices| c.options);
    let outcome = match options.iter().find(|o| o.kind == PermissionOptionKind::RejectOnce) {
        Some(reject) => json!({"outcome": "selected", "optionId": reject.option_id}),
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
    let parts = [&error["message"], data, &data["message"], &data["details"]];
    let mut message = parts.iter().filter_map(|part| part.as_str()).collect::<Vec<_>>().join(": ");
    message.truncate(message.floor_char_boundary(1024));
    Failure::Refused { method, code: error["code"].as_i64().unwrap_or_default(), message }
}
