//! The two utility RPCs below the SDK, and a host that has only the older one.

use std::sync::Arc;

use http::uri::PathAndQuery;
use http::{Request, Response};
use prost::Message;
use tonic::Status;
use tonic::body::Body;
use tonic::client::Grpc;
use tonic_prost::ProstCodec;
use tower::ServiceExt;
use tower::util::BoxCloneSyncService;
use utility_host::protocol::go_plugin::{Channel, GrpcService, serve_connection};
use utility_host::protocol::grpc::pb::InvokeUtilityAgentResponse;
use utility_host::protocol::grpc::{Host, HostService};

/// The path of the prompt-only RPC.
pub const OLD_RPC: &str = "/kandev.plugin.v1.Host/InvokeUtilityAgent";
/// The path of the RPC that takes an override.
pub const NEW_RPC: &str = "/kandev.plugin.v1.Host/InvokeUtilityAgentWithOptions";

/// A client's end of a connection. `Connection::new` makes one from a [`Channel`].
pub type Connection = BoxCloneSyncService<Request<Body>, Response<Body>, Status>;

/// A request for either RPC that can hold what the real messages cannot.
#[derive(Clone, PartialEq, Message)]
pub struct LooseRequest {
    /// Field 1.
    #[prost(string, tag = "1")]
    pub prompt: String,
    /// Each occurrence of field 2, which need not be UTF-8.
    #[prost(bytes = "vec", repeated, tag = "2")]
    pub profile_ids: Vec<Vec<u8>>,
    /// Field 3, which neither RPC has.
    #[prost(string, tag = "3")]
    pub cwd: String,
}

impl LooseRequest {
    /// What an old client sends.
    pub fn new(prompt: &str) -> Self {
        Self { prompt: prompt.into(), ..Self::default() }
    }

    /// Adds an occurrence of field 2.
    pub fn with_profile(mut self, id: impl Into<Vec<u8>>) -> Self {
        self.profile_ids.push(id.into());
        self
    }
}

/// Makes one call of the RPC at `path`, and returns the reply's text.
pub async fn call(
    connection: &Connection,
    path: &'static str,
    request: impl tonic::IntoRequest<LooseRequest>,
) -> Result<String, Status> {
    let mut client = Grpc::new(connection.clone());
    client.ready().await?;
    let codec = ProstCodec::<_, InvokeUtilityAgentResponse>::default();
    let reply =
        client.unary(request.into_request(), PathAndQuery::from_static(path), codec).await?;
    Ok(reply.into_inner().text)
}

/// The real adapter in front of `host`.
pub fn serve(host: Arc<dyn Host>) -> GrpcService {
    GrpcService::new(HostService::new(host))
}

/// Hands requests straight to `service`. Messages and statuses are encoded, and no task is started.
pub fn direct(service: GrpcService) -> Connection {
    Connection::new(service.map_err(|never| match never {}))
}

/// Reaches `service` through the real HTTP/2 client and server, over a pipe in memory.
pub fn over_http2(service: GrpcService) -> Connection {
    Connection::new(Channel::new(move || {
        let (near, far) = tokio::io::duplex(1 << 16);
        tokio::spawn(serve_connection(far, service.clone()));
        async { Ok(near) }
    }))
}

/// A host from before the contract. It refuses the new RPC as grpc-go does. On the old one it
/// ignores field 2, and runs the profile in the plugin's configuration.
pub fn old_host(wiring: crate::gallery::Wiring) -> GrpcService {
    let service = crate::gallery::named("routes_by_configuration").subject.service(wiring);
    GrpcService::new(tower::service_fn(move |request: Request<Body>| {
        let service = service.clone();
        async move {
            if request.uri().path() == NEW_RPC {
                let message = "unknown method InvokeUtilityAgentWithOptions";
                return Ok(Status::unimplemented(message).into_http());
            }
            service.oneshot(request).await
        }
    }))
}
