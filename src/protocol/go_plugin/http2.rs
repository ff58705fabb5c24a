//! gRPC connections, straight on hyper: tonic's transport misreports deadlines.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use http::uri::{Authority, Scheme};
use http::{Request, Response, Uri};
use hyper::body::Incoming;
use hyper::client::conn::http2::{self as client, SendRequest};
use hyper::server::conn::http2 as server;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::UnixListener;
use tokio::sync::Mutex;
use tokio::task::JoinSet;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::BoxFuture;
use tower::util::BoxCloneSyncService;
use tower::{Service, ServiceExt};

use super::Tls;

/// Any gRPC service.
pub type GrpcService = BoxCloneSyncService<Request<Body>, Response<Body>, Infallible>;

/// Calls in flight on one connection. A client holds further ones back.
const MAX_STREAMS: u32 = 1024;
/// By default h2 closes a connection after a burst of cancellations, failing every other call.
/// The peer is authenticated, so the bound only has to keep memory finite.
const MAX_RESETS: usize = 100_000;
/// Lets a large prompt travel in few frames.
const MAX_FRAME_BYTES: u32 = 256 << 10;
const ACCEPT_RETRY: Duration = Duration::from_secs(1);

/// Serves one connection until it closes.
pub async fn serve_connection(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    service: GrpcService,
) {
    let service = service.map_request(|request: Request<Incoming>| request.map(Body::new));
    let connection = server::Builder::new(TokioExecutor::new())
        .auto_date_header(false)
        .max_concurrent_streams(MAX_STREAMS)
        .max_frame_size(MAX_FRAME_BYTES)
        .max_pending_accept_reset_streams(MAX_RESETS)
        .max_local_error_reset_streams(None)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(service));
    if let Err(error) = connection.await {
        tracing::debug!(%error, "a gRPC connection ended");
    }
}

/// Serves the peer that `tls` trusts, calling `on_connect` as it arrives. Dropping the future
/// closes every connection.
pub(super) async fn serve_listener(
    listener: UnixListener,
    tls: Tls,
    service: GrpcService,
    on_connect: impl Fn() + Clone + Send + 'static,
) -> Infallible {
    let mut connections = JoinSet::new();
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            // Descriptors or memory may be short only for now, and the peer has no other way in.
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(ACCEPT_RETRY).await;
                continue;
            }
        };
        while connections.try_join_next().is_some() {}
        let (tls, service, on_connect) = (tls.clone(), service.clone(), on_connect.clone());
        connections.spawn(async move {
            match tls.accept(stream).await {
                Ok(stream) => {
                    on_connect();
                    serve_connection(stream, service).await;
                }
                Err(error) => tracing::warn!(%error, "refused a connection"),
            }
        });
    }
}

type Dial = dyn Fn() -> BoxFuture<SendRequest<Body>, io::Error> + Send + Sync;

/// The client end of a connection. It dials at first use and after a loss, and never repeats a
/// request.
#[derive(Clone)]
pub struct Channel {
    dial: Arc<Dial>,
    sender: Arc<Mutex<Option<SendRequest<Body>>>>,
}

impl Channel {
    /// A channel over the streams that `dial` opens.
    pub fn new<F, S>(dial: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = io::Result<S>> + Send + 'static,
        S: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    {
        Self { dial: Arc::new(move || Box::pin(open(dial()))), sender: Arc::default() }
    }

    pub(super) async fn connect(&self) -> io::Result<SendRequest<Body>> {
        let mut sender = self.sender.lock().await;
        match &*sender {
            Some(open) if !open.is_closed() => Ok(open.clone()),
            _ => Ok(sender.insert((self.dial)().await?).clone()),
        }
    }

    async fn send(self, mut request: Request<Body>) -> Result<Response<Body>, Status> {
        let mut uri = std::mem::take(request.uri_mut()).into_parts();
        uri.scheme = Some(Scheme::HTTPS);
        uri.authority = Some(Authority::from_static("localhost"));
        *request.uri_mut() = Uri::from_parts(uri).map_err(|e| Status::from_error(e.into()))?;

        let lost = |cause: String| Status::unavailable(format!("no connection: {cause}"));
        let mut sender = self.connect().await.map_err(|e| lost(e.to_string()))?;
        match sender.send_request(request).await {
            Ok(response) => Ok(response.map(Body::new)),
            Err(error) => Err(match Status::from_error(error.into()) {
                // A reset stream has a code of its own. A broken connection has none.
                status if status.code() == tonic::Code::Unknown => lost(status.message().into()),
                status => status,
            }),
        }
    }
}

async fn open<S>(stream: impl Future<Output = io::Result<S>>) -> io::Result<SendRequest<Body>>
where
    S: AsyncRead + AsyncWrite + Send + Unpin + 'static,
{
    let (sender, connection) = client::Builder::new(TokioExecutor::new())
        .max_frame_size(MAX_FRAME_BYTES)
        .max_pending_accept_reset_streams(MAX_RESETS)
        .max_local_error_reset_streams(None)
        .handshake(TokioIo::new(stream.await?))
        .await
        .map_err(io::Error::other)?;
    tokio::spawn(connection);
    Ok(sender)
}

impl Service<Request<Body>> for Channel {
    type Response = Response<Body>;
    type Error = Status;
    type Future = BoxFuture<Response<Body>, Status>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Status>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        Box::pin(self.clone().send(request))
    }
}
