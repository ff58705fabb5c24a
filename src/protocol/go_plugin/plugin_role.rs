//! The plugin's side of go-plugin.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use http::Request;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{Notify, SetOnce};
use tonic::body::Body;
use tonic::codegen::BoxStream;
use tonic::{Response, Status, Streaming};
use tonic_health::ServingStatus;
use tower::ServiceExt;

use super::conventions::{
    CERTIFICATE_VARIABLE, COOKIE, HEALTH_SERVICE, HOST_BROKER_ID, SOCKET_FOLDER_VARIABLE,
};
use super::http2::serve_listener;
use super::pb::grpc_broker_server::{GrpcBroker, GrpcBrokerServer};
use super::pb::grpc_controller_server::{GrpcController, GrpcControllerServer};
use super::pb::{ConnInfo, Empty};
use super::{Channel, GrpcService, Handshake, Identity, Tls, socket_root};

/// How long a call to the host waits for the host to say where it listens.
const ANNOUNCEMENT_WAIT: Duration = Duration::from_secs(10);

/// Shakes hands on standard output, then serves until the host says to stop or goes away.
///
/// `make_service` gets the channel to the host at once. Calls on it wait for the connection.
pub async fn serve_plugin(make_service: impl FnOnce(Channel) -> GrpcService) -> io::Result<()> {
    let identity = Identity::generate()?;
    let tls = identity.trusting(host_certificate()?)?;
    let root = std::env::var_os(SOCKET_FOLDER_VARIABLE).map_or_else(socket_root, PathBuf::from);
    let folder = tempfile::Builder::new()
        .prefix("plugin")
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(root)?;
    let socket = folder.path().join("s");
    let listener = UnixListener::bind(&socket)?;

    let session = Arc::new(Session::default());
    let host = channel_to_host(session.clone(), tls.clone());
    let service = route(session.clone(), make_service(host.clone())).await;

    let certificate = identity.der();
    writeln!(io::stdout(), "{}", Handshake { socket, certificate })?;
    // The host holds its first delivery until we have dialled back.
    tokio::spawn(async move { host.connect().await });
    tokio::select! {
        never = serve_listener(listener, tls, service, || ()) => match never {},
        () = session.over.notified() => Ok(()),
    }
}

fn host_certificate() -> io::Result<CertificateDer<'static>> {
    if std::env::var(COOKIE.0).as_deref() != Ok(COOKIE.1) {
        return Err(io::Error::other(
            "this program is a Kandev plugin, and only a host can start it; \
             try `utility-host plugin install`",
        ));
    }
    let pem = std::env::var(CERTIFICATE_VARIABLE).unwrap_or_default();
    CertificateDer::from_pem_slice(pem.as_bytes()).map_err(|error| {
        io::Error::other(format!(
            "mutual TLS is required, and {CERTIFICATE_VARIABLE} holds no certificate: {error}"
        ))
    })
}

fn channel_to_host(session: Arc<Session>, tls: Tls) -> Channel {
    Channel::new(move || {
        let (session, tls) = (session.clone(), tls.clone());
        async move {
            let socket = tokio::time::timeout(ANNOUNCEMENT_WAIT, session.host_socket.wait())
                .await
                .map_err(|_| io::Error::other("the host did not announce its socket"))?;
            tls.connect(UnixStream::connect(socket).await?).await
        }
    })
}

async fn route(session: Arc<Session>, plugin: GrpcService) -> GrpcService {
    let (reporter, health) = tonic_health::server::health_reporter();
    reporter.set_service_status(HEALTH_SERVICE, ServingStatus::Serving).await;
    let health = GrpcService::new(health);
    let broker = GrpcService::new(GrpcBrokerServer::from_arc(session.clone()));
    let controller = GrpcService::new(GrpcControllerServer::from_arc(session));
    GrpcService::new(tower::service_fn(move |request: Request<Body>| {
        let service = match request.uri().path().split('/').nth(1) {
            Some("grpc.health.v1.Health") => &health,
            Some("plugin.GRPCBroker") => &broker,
            Some("plugin.GRPCController") => &controller,
            _ => &plugin,
        };
        service.clone().oneshot(request)
    }))
}

#[derive(Default)]
struct Session {
    host_socket: Arc<SetOnce<PathBuf>>,
    over: Arc<Notify>,
}

#[tonic::async_trait]
impl GrpcBroker for Session {
    async fn start_stream(
        &self,
        request: tonic::Request<Streaming<ConnInfo>>,
    ) -> Result<Response<BoxStream<ConnInfo>>, Status> {
        let (host_socket, over) = (self.host_socket.clone(), self.over.clone());
        let mut announcements = request.into_inner();
        tokio::spawn(async move {
            while let Ok(Some(info)) = announcements.message().await {
                if info.service_id == HOST_BROKER_ID && info.network == "unix" {
                    let _ = host_socket.set(info.address.into());
                }
            }
            // A host keeps this stream open for as long as it lives.
            over.notify_one();
        });
        Ok(Response::new(Box::pin(tokio_stream::pending())))
    }
}

#[tonic::async_trait]
impl GrpcController for Session {
    async fn shutdown(&self, _: tonic::Request<Empty>) -> Result<Response<Empty>, Status> {
        self.over.notify_one();
        Ok(Response::new(Empty {}))
    }
}
