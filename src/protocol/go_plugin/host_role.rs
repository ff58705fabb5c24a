//! The host's side of go-plugin.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use http::{Request, Response};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{SetOnce, mpsc};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;
use tonic::body::Body;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;
use tower::ServiceExt;
use tower::util::BoxCloneSyncService;

use super::conventions::{
    CERTIFICATE_VARIABLE, COOKIE, HEALTH_SERVICE, HOST_BROKER_ID, SOCKET_FOLDER_VARIABLE,
};
use super::http2::serve_listener;
use super::pb::grpc_broker_client::GrpcBrokerClient;
use super::pb::grpc_controller_client::GrpcControllerClient;
use super::pb::grpc_stdio_client::GrpcStdioClient;
use super::pb::{ConnInfo, Empty};
use super::{Channel, GrpcService, Handshake, Identity};
use crate::protocol::without_unreadable_details;

/// How long a plugin gets to dial back. One that wants no Host never does.
const DIAL_BACK_WAIT: Duration = Duration::from_secs(1);
/// A Go plugin forgets an announcement that it has not used within this time.
const ANNOUNCEMENT_LIFETIME: Duration = Duration::from_secs(5);
/// Forgetting also strands a dial that is waiting. With an interval that does not divide the
/// lifetime, a waiting dial always gets the next announcement first.
const ANNOUNCEMENT_INTERVAL: Duration = Duration::from_secs(2);

/// What a host prepares before it starts a plugin.
pub struct Invitation {
    identity: Identity,
    sockets: PathBuf,
}

impl Invitation {
    /// Both sockets go into `sockets`, a private folder under [`socket_root`](super::socket_root).
    pub fn new(sockets: &Path) -> io::Result<Self> {
        Ok(Self { identity: Identity::generate()?, sockets: sockets.into() })
    }

    /// The variables that the plugin needs.
    pub fn environment(&self) -> [(&'static str, String); 4] {
        [
            (COOKIE.0, COOKIE.1.into()),
            ("PLUGIN_PROTOCOL_VERSIONS", "1".into()),
            (CERTIFICATE_VARIABLE, self.identity.pem()),
            (SOCKET_FOLDER_VARIABLE, self.sockets.display().to_string()),
        ]
    }

    /// Connects to the plugin that printed `handshake`, and serves it `host`. Whatever the plugin
    /// prints through gRPC goes to `on_output`.
    pub async fn connect(
        self,
        handshake: Handshake,
        host: GrpcService,
        on_output: impl Fn(&[u8]) + Send + 'static,
    ) -> io::Result<Link> {
        let tls = self.identity.trusting(handshake.certificate)?;
        let address = self.sockets.join("host");
        let listener = UnixListener::bind(&address)?;

        let dialer = tls.clone();
        let channel = Channel::new(move || {
            let (tls, socket) = (dialer.clone(), handshake.socket.clone());
            async move { tls.connect(UnixStream::connect(socket).await?).await }
        });
        channel.connect().await?;

        let connected = Arc::new(SetOnce::new());
        let notify = connected.clone();
        let mut tasks = JoinSet::new();
        tasks.spawn(async move {
            serve_listener(listener, tls, host, move || _ = notify.set(())).await;
        });
        tasks.spawn(announce(channel.clone(), address, connected.clone()));
        tasks.spawn(drain_output(channel.clone(), on_output));

        let link = Link { channel, _tasks: tasks };
        link.check_health().await?;
        // A Go plugin gets its Host in the background, and answers 503 until then.
        let _ = timeout(DIAL_BACK_WAIT, connected.wait()).await;
        Ok(link)
    }
}

/// Tells the plugin where the host listens, again and again until it has connected.
async fn announce(channel: Channel, address: PathBuf, connected: Arc<SetOnce<()>>) {
    let announcement = ConnInfo {
        service_id: HOST_BROKER_ID,
        network: "unix".into(),
        address: address.display().to_string(),
    };
    let (sender, announcements) = mpsc::channel(1);
    let repeat = async {
        let since = Instant::now();
        while sender.send(announcement.clone()).await.is_ok()
            && timeout(ANNOUNCEMENT_INTERVAL, connected.wait()).await.is_err()
        {}
        if connected.initialized() && since.elapsed() > ANNOUNCEMENT_LIFETIME {
            tracing::warn!(
                "a plugin dialled its host over {ANNOUNCEMENT_LIFETIME:?} after its start; a host \
                 that announces itself only once would have left it with no Host"
            );
        }
    };
    // Go answers no headers before it has an announcement, so sending cannot wait for them.
    let stream = async {
        let mut broker = GrpcBrokerClient::new(guarded(channel));
        if let Ok(reply) = broker.start_stream(ReceiverStream::new(announcements)).await {
            let mut from_plugin = reply.into_inner();
            while let Ok(Some(_)) = from_plugin.message().await {}
        }
    };
    tokio::join!(repeat, stream);
}

async fn drain_output(channel: Channel, on_output: impl Fn(&[u8])) {
    if let Ok(reply) = GrpcStdioClient::new(guarded(channel)).stream_stdio(Empty {}).await {
        let mut output = reply.into_inner();
        while let Ok(Some(printed)) = output.message().await {
            on_output(&printed.data);
        }
    }
}

fn guarded(channel: Channel) -> BoxCloneSyncService<Request<Body>, Response<Body>, Status> {
    BoxCloneSyncService::new(channel.map_response(without_unreadable_details))
}

/// A host's connection with one plugin. Dropping it stops serving that plugin.
pub struct Link {
    channel: Channel,
    _tasks: JoinSet<()>,
}

impl Link {
    /// The channel to the plugin's own services.
    pub fn channel(&self) -> Channel {
        self.channel.clone()
    }

    /// Asks whether the plugin is serving.
    pub async fn check_health(&self) -> io::Result<()> {
        let service = HEALTH_SERVICE.into();
        let mut client = HealthClient::new(guarded(self.channel()));
        let cause = match client.check(HealthCheckRequest { service }).await {
            Ok(reply) if reply.get_ref().status() == ServingStatus::Serving => return Ok(()),
            Ok(reply) => reply.get_ref().status().as_str_name().to_owned(),
            Err(status) => status.message().to_owned(),
        };
        Err(io::Error::other(format!("health check failed: {cause}")))
    }

    /// Asks the plugin to exit.
    pub async fn request_shutdown(&self) {
        // A Go plugin closes the connection in place of a reply.
        let _ = GrpcControllerClient::new(guarded(self.channel())).shutdown(Empty {}).await;
    }
}
