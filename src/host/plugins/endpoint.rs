//! Delivers triggers to a running plugin.

use std::sync::Arc;
use std::time::Instant;

use super::{Error, Trigger};
use crate::package::Manifest;
use crate::protocol::go_plugin::Channel;
use crate::protocol::grpc::pb::plugin_client::PluginClient;
use crate::protocol::grpc::pb::{PluginActionResponse, WebhookResponse};
use crate::protocol::grpc::{MAX_MESSAGE_BYTES, Unary, unary};

/// Where a running plugin takes deliveries.
#[derive(Clone)]
pub struct Endpoint {
    manifest: Arc<Manifest>,
    client: PluginClient<Unary>,
}

impl Endpoint {
    pub(super) fn new(manifest: Arc<Manifest>, channel: Channel) -> Self {
        let client = PluginClient::new(unary(channel)).max_decoding_message_size(MAX_MESSAGE_BYTES);
        Self { manifest, client }
    }

    /// The manifest of the version that is running.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Delivers `trigger` once. Every kind of reply takes the form of a webhook's.
    pub async fn deliver(&self, trigger: Trigger) -> Result<WebhookResponse, Error> {
        trigger.check(&self.manifest)?;
        let (since, limit) = (Instant::now(), trigger.kandev_time_limit());
        let mut client = self.client.clone();
        let reply = match trigger {
            Trigger::Webhook(hook) => client.handle_webhook(hook).await?.into_inner(),
            Trigger::Action(action) => {
                let PluginActionResponse { status, headers, body } =
                    client.handle_action(action).await?.into_inner();
                WebhookResponse { status: if status == 0 { 200 } else { status }, headers, body }
            }
            Trigger::Event(event) => {
                client.deliver_event(event).await?;
                WebhookResponse { status: 200, ..Default::default() }
            }
        };
        if since.elapsed() > limit {
            let plugin = self.manifest.id();
            tracing::warn!(plugin, ?limit, "Kandev would not have waited this long for the reply");
        }
        // Unlike an action's, a webhook's status has no default: Kandev answers a 0 with 502.
        if !(100..600).contains(&reply.status) {
            return Err(Error::InvalidStatus(reply.status));
        }
        Ok(reply)
    }
}
