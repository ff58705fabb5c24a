//! The host's adapter: a gRPC service made of one handler for each method.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};

use prost::Message;
use prost::bytes::Bytes;
use tonic::body::Body;
use tonic::codec::Codec;
use tonic::codegen::BoxFuture;
use tonic::server::Grpc;
use tonic::{Code, Status};
use tonic_prost::ProstCodec;
use tower::{Service, ServiceExt, service_fn};

use super::codec::BytesCodec;
use super::{Host, deadline, host_method, pb, to_struct, with_timeout};
use crate::invocation::{Error, MAX_REQUEST_BYTES, Reason, UtilityAgentOptions};
use crate::protocol::go_plugin::GrpcService;

type Request = http::Request<Body>;
type Response = http::Response<Body>;
type Handler = Arc<dyn Fn(Request) -> BoxFuture<Response, Error> + Send + Sync>;

/// Serves `kandev.plugin.v1.Host`. Every method has the same size limit and honours deadlines. One
/// with no handler answers Unimplemented.
#[derive(Clone, Default)]
pub struct HostService {
    handlers: Arc<HashMap<String, Handler>>,
    behind: Option<GrpcService>,
}

impl HostService {
    /// Serves the utility call, `GetConfig` and `ListAgentProfiles` from `host`.
    pub fn new(host: Arc<dyn Host>) -> Self {
        Self::default()
            .method("InvokeUtilityAgent", &host, invoke_default)
            .method("InvokeUtilityAgentWithOptions", &host, invoke_with_options)
            .method("GetConfig", &host, get_config)
            .method("ListAgentProfiles", &host, list_agent_profiles)
    }

    /// Passes to `behind` every request for which it gets no handler of its own.
    pub fn in_front_of(behind: GrpcService) -> Self {
        Self { behind: Some(behind), ..Self::default() }
    }

    /// Serves the method `name`, in place of any earlier handler. Each call gets a clone of `state`.
    pub fn method<S, In, Out, F>(self, name: &str, state: &S, handler: fn(S, In) -> F) -> Self
    where
        S: Clone + Send + Sync + 'static,
        In: Message + Default + 'static,
        Out: Message + 'static,
        F: Future<Output = Result<Out, Status>> + Send + 'static,
    {
        self.route::<ProstCodec<Out, In>, S, F>(name, state.clone(), handler)
    }

    /// Like [`method`](Self::method), with the request and the reply as encoded messages.
    pub fn encoded_method<S, F>(self, name: &str, state: &S, handler: fn(S, Bytes) -> F) -> Self
    where
        S: Clone + Send + Sync + 'static,
        F: Future<Output = Result<Bytes, Status>> + Send + 'static,
    {
        self.route::<BytesCodec, S, F>(name, state.clone(), handler)
    }

    fn route<C, S, F>(mut self, name: &str, state: S, handler: fn(S, C::Decode) -> F) -> Self
    where
        C: Codec + Default + Send + 'static,
        S: Clone + Send + Sync + 'static,
        F: Future<Output = Result<C::Encode, Status>> + Send + 'static,
    {
        let serve = move |request| -> BoxFuture<Response, Error> {
            let state = state.clone();
            Box::pin(async move {
                // Only a host needs this, so a plugin is built without the decompressor.
                #[cfg(feature = "full")]
                let request = super::gzip::inflate(request).await?;
                let mut was_decoded = false;
                let method = service_fn(|request: tonic::Request<C::Decode>| {
                    was_decoded = true;
                    let reply = handler(state.clone(), request.into_inner());
                    async { reply.await.map(tonic::Response::new) }
                });
                let mut server =
                    Grpc::new(C::default()).max_decoding_message_size(MAX_REQUEST_BYTES);
                let response = server.unary(method, request).await;
                if was_decoded { Ok(response) } else { Err(refusal_by_tonic(&response)) }
            })
        };
        Arc::make_mut(&mut self.handlers).insert(name.into(), Arc::new(serve));
        self
    }

    async fn answer(self, request: Request) -> Result<Response, Error> {
        let timeout = deadline::from_headers(request.headers())?;
        let method = request.uri().path();
        let call = match (host_method(method).and_then(|name| self.handlers.get(name)), self.behind)
        {
            (Some(handler), _) => handler(request),
            (None, Some(behind)) => {
                let Ok(response) = behind.oneshot(request).await;
                return Ok(response);
            }
            (None, None) => {
                tracing::warn!(method, "a plugin called a method that this host lacks");
                return Err(Error::new(Reason::Unsupported, format!("this host lacks {method}")));
            }
        };
        match timeout {
            Some(timeout) => with_timeout(timeout, call).await,
            None => call.await,
        }
    }
}

impl Service<Request> for HostService {
    type Response = Response;
    type Error = Infallible;
    type Future = BoxFuture<Response, Infallible>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request) -> Self::Future {
        let answer = self.clone().answer(request);
        Box::pin(async { Ok(answer.await.unwrap_or_else(|e| Status::from(e).into_http())) })
    }
}

/// Why a request never reached its handler, in the contract's terms. An unknown compression is not
/// Unimplemented, as gRPC would have it: in the contract that code means an old host (.10).
fn refusal_by_tonic(response: &Response) -> Error {
    let status = Status::from_header_map(response.headers()).unwrap_or(Status::unknown(""));
    match status.code() {
        Code::OutOfRange => Error::too_large(),
        _ => Error::new(Reason::InvalidRequest, status.message()),
    }
}

/// .11: a prompt-only client gets the default.
async fn invoke_default(
    host: Arc<dyn Host>,
    request: pb::InvokeUtilityAgentRequest,
) -> Result<pb::InvokeUtilityAgentResponse, Status> {
    let text = host.invoke_utility_agent(&request.prompt, &[]).await?;
    Ok(pb::InvokeUtilityAgentResponse { text })
}

async fn invoke_with_options(
    host: Arc<dyn Host>,
    request: pb::InvokeUtilityAgentWithOptionsRequest,
) -> Result<pb::InvokeUtilityAgentResponse, Status> {
    let options = [UtilityAgentOptions { profile_id: request.profile_id }];
    let text = host.invoke_utility_agent(&request.prompt, &options).await?;
    Ok(pb::InvokeUtilityAgentResponse { text })
}

async fn get_config(
    host: Arc<dyn Host>,
    _: pb::GetConfigRequest,
) -> Result<pb::GetConfigResponse, Status> {
    Ok(pb::GetConfigResponse { config: Some(to_struct(host.get_config().await?.0)) })
}

async fn list_agent_profiles(
    host: Arc<dyn Host>,
    request: pb::ListAgentProfilesRequest,
) -> Result<pb::ListAgentProfilesResponse, Status> {
    Ok(host.list_agent_profiles(request.page.unwrap_or_default()).await?)
}
