//! Runs a [`Plugin`] as a process.

use std::process::ExitCode;
use std::sync::Arc;

use async_trait::async_trait;
use tonic::{Request, Response, Status};

use super::{Error, Event, HandlerError, Host, Plugin};
use crate::protocol::go_plugin::{Channel, GrpcService, serve_plugin};
use crate::protocol::grpc::pb::{self, plugin_server};
use crate::protocol::grpc::{HostClient, MAX_MESSAGE_BYTES, from_struct};

/// Serves `plugin` until its host stops it or goes away. Return the result from `main`.
///
/// It starts a tokio runtime of its own. Print nothing to standard output before calling it.
pub fn serve(plugin: impl Plugin) -> ExitCode {
    serve_with_channel(|_| plugin)
}

/// Like [`serve`], for a plugin that also makes gRPC calls of its own.
pub fn serve_with_channel<P: Plugin>(make_plugin: impl FnOnce(Channel) -> P) -> ExitCode {
    let serving = serve_plugin(|channel| {
        let host = Arc::new(HostClient::new(channel.clone()));
        let plugin = make_plugin(channel);
        let server = plugin_server::PluginServer::new(Methods { plugin, host });
        GrpcService::new(server.max_decoding_message_size(MAX_MESSAGE_BYTES))
    });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let served = runtime.and_then(|runtime| {
        let served = runtime.block_on(serving);
        // Blocking work must not keep the process alive after its host has gone.
        runtime.shutdown_background();
        served
    });
    match served {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

struct Methods<P> {
    plugin: P,
    host: Arc<dyn Host>,
}

#[async_trait]
impl<P: Plugin> plugin_server::Plugin for Methods<P> {
    async fn handle_webhook(
        &self,
        request: Request<pb::WebhookRequest>,
    ) -> Result<Response<pb::WebhookResponse>, Status> {
        reply(self.plugin.handle_webhook(self.host.clone(), request.into_inner()).await)
    }

    async fn handle_action(
        &self,
        request: Request<pb::PluginActionRequest>,
    ) -> Result<Response<pb::PluginActionResponse>, Status> {
        reply(self.plugin.handle_action(self.host.clone(), request.into_inner()).await)
    }

    async fn deliver_event(
        &self,
        request: Request<pb::Event>,
    ) -> Result<Response<pb::EventAck>, Status> {
        let event = request.into_inner();
        let event = Event {
            event_id: event.event_id,
            event_type: event.event_type,
            occurred_at: event.occurred_at,
            workspace_id: event.workspace_id,
            payload: from_struct(event.payload.unwrap_or_default())?,
        };
        let handled = self.plugin.on_event(self.host.clone(), event).await;
        reply(handled.map(|()| pb::EventAck {}))
    }
}

fn reply<T>(result: Result<T, HandlerError>) -> Result<Response<T>, Status> {
    result.map(Response::new).map_err(|error| match error.downcast::<Error>() {
        Ok(error) => (*error).into(),
        Err(other) => Error::new(super::Reason::Other, other.to_string()).into(),
    })
}
