//! The plugin that sends the fuzzer's requests. A webhook names a socket, from which it takes
//! batches until that closes. It sends each request as it is, and judges nothing.

use std::error::Error as _;
use std::io;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use http::header::{CONTENT_TYPE, TE};
use http::{HeaderName, HeaderValue};
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Bytes, Frame};
use prost::Message;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::time::timeout;
use tonic::Status;
use tonic::body::Body;
use tower::ServiceExt;

use super::history::{Ending, Response};
use super::input::Input;
use crate::protocol::grpc::{Unary, unary};
use crate::sdk::{self, HandlerError, Host, Plugin, WebhookRequest, WebhookResponse};

/// Requests in flight from one plugin.
const WINDOW: usize = 64;

/// Requests to send at once. Protobuf carries their bytes much faster than JSON would.
#[derive(prost::Message)]
struct Batch {
    #[prost(message, repeated, tag = "1")]
    requests: Vec<RawRequest>,
    /// Once no request has ended for this long, the rest count as unanswered.
    #[prost(uint64, tag = "2")]
    patience_millis: u64,
}

#[derive(prost::Message)]
struct RawRequest {
    #[prost(string, tag = "1")]
    method: String,
    #[prost(btree_map = "string, bytes", tag = "2")]
    headers: std::collections::BTreeMap<String, Vec<u8>>,
    #[prost(bytes = "bytes", tag = "3")]
    body: Bytes,
    #[prost(uint32, repeated, tag = "4")]
    splits: Vec<u32>,
}

#[derive(prost::Message)]
struct Responses {
    #[prost(message, repeated, tag = "1")]
    responses: Vec<Response>,
}

/// The fuzzer's end: has the plugin at `socket` send `inputs`, and gives a response for each.
pub(super) async fn exchange(
    socket: &mut UnixStream,
    inputs: &[&Input],
    patience: Duration,
) -> io::Result<Vec<Response>> {
    let requests = inputs.iter().map(|Input { request, splits, .. }| RawRequest {
        method: request.rpc.method().into(),
        headers: request.headers.iter().cloned().collect(),
        body: request.body.clone().into(),
        splits: splits.clone(),
    });
    let patience_millis = patience.as_millis() as u64;
    write(socket, Batch { requests: requests.collect(), patience_millis }).await?;
    Ok(read::<Responses>(socket).await?.responses)
}

/// Serves as a plugin.
pub fn serve() -> ExitCode {
    sdk::serve_with_channel(|channel| Sender(unary(channel)))
}

struct Sender(Unary);

#[sdk::async_trait]
impl Plugin for Sender {
    async fn handle_webhook(
        &self,
        _: Arc<dyn Host>,
        request: WebhookRequest,
    ) -> Result<WebhookResponse, HandlerError> {
        let socket = UnixStream::connect(str::from_utf8(&request.body)?).await?;
        tokio::spawn(send_batches(socket, self.0.clone()));
        Ok(WebhookResponse::text(200, "ok"))
    }
}

async fn send_batches(mut socket: UnixStream, host: Unary) -> io::Result<()> {
    loop {
        let Batch { requests, patience_millis } = read(&mut socket).await?;
        let mut responses = vec![Response::default(); requests.len()];
        let calls = stream::iter(requests).enumerate().map(|(index, request)| {
            let host = host.clone();
            async move { (index, send(request, host).await) }
        });
        let (mut calls, patience) =
            (calls.buffer_unordered(WINDOW), Duration::from_millis(patience_millis));
        while let Ok(Some((index, response))) = timeout(patience, calls.next()).await {
            responses[index] = response;
        }
        drop(calls);
        write(&mut socket, Responses { responses }).await?;
    }
}

async fn send(request: RawRequest, host: Unary) -> Response {
    let since = Instant::now();
    let (ending, code, content) = match call(request, host).await {
        Ok(body) => (Ending::Status, 0, body.into()),
        Err(status) => {
            // Only a status that this end made of a transport error has a source.
            let ending = if status.source().is_some() { Ending::Reset } else { Ending::Status };
            (ending, status.code() as i32, status.message().into())
        }
    };
    Response { ending: ending.into(), code, content, nanos: since.elapsed().as_nanos() as u64 }
}

async fn call(raw: RawRequest, host: Unary) -> Result<Bytes, Status> {
    let request = http_request(raw).map_err(|error| Status::from_error(error.into()))?;
    let response = host.oneshot(request).await?;
    // The details are of no use here, and slow to decode.
    let (mut head, body) = response.into_parts();
    head.headers.remove(Status::GRPC_STATUS_DETAILS);
    match Status::from_header_map(&head.headers) {
        Some(status) => Err(status),
        None if head.status.is_success() => Ok(body.collect().await?.to_bytes()),
        None => Err(Status::unknown(format!("HTTP status {}", head.status))),
    }
}

fn http_request(raw: RawRequest) -> http::Result<http::Request<Body>> {
    let RawRequest { method, headers, mut body, splits } = raw;
    // An empty body must end with an empty DATA frame, by gRPC's rules, and not with the headers.
    let body = if splits.is_empty() && !body.is_empty() {
        // This hides the size, of which hyper would make a `content-length`. gRPC has none.
        Body::new(Full::new(body).map_frame(|frame| frame))
    } else {
        let mut pieces = Vec::new();
        // Some servers close a connection that sends many empty frames, so none is sent by chance.
        for size in splits.into_iter().map(|size| size as usize) {
            if size < body.len() {
                pieces.push(body.split_to(size));
            }
        }
        let pieces = pieces.into_iter().chain([body]);
        Body::new(StreamBody::new(stream::iter(pieces.map(|it| Ok::<_, Status>(Frame::data(it))))))
    };
    let mut request = http::Request::post(format!("/kandev.plugin.v1.Host/{method}"))
        .header(CONTENT_TYPE, HeaderValue::from_static("application/grpc"))
        .header(TE, HeaderValue::from_static("trailers"))
        .body(body)?;
    for (name, value) in headers {
        request.headers_mut().insert(HeaderName::try_from(name)?, value.try_into()?);
    }
    Ok(request)
}

async fn write(socket: &mut UnixStream, message: impl Message) -> io::Result<()> {
    let bytes = message.encode_to_vec();
    socket.write_u32(bytes.len() as u32).await?;
    socket.write_all(&bytes).await
}

async fn read<T: Message + Default>(socket: &mut UnixStream) -> io::Result<T> {
    let mut bytes = vec![0; socket.read_u32().await? as usize];
    socket.read_exact(&mut bytes).await?;
    Ok(T::decode(Bytes::from(bytes))?)
}
