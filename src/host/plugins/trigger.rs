//! What a host delivers to a plugin: a webhook, an action or an event.

use std::sync::Arc;

use super::Error;
use crate::package::Manifest;
use crate::protocol::go_plugin::Channel;
use crate::protocol::grpc::pb::plugin_client::PluginClient;
use crate::protocol::grpc::pb::{Event, PluginActionRequest, WebhookRequest, WebhookResponse};
use crate::protocol::grpc::{MAX_MESSAGE_BYTES, Unary, to_struct, unary};

/// Something for a plugin to handle. It is a protobuf `oneof`, so that it can travel to a host.
#[derive(Clone, PartialEq, prost::Oneof)]
pub enum Trigger {
    /// An HTTP request.
    #[prost(message, tag = "1")]
    Webhook(WebhookRequest),
    /// An action.
    #[prost(message, tag = "2")]
    Action(PluginActionRequest),
    /// An event.
    #[prost(message, tag = "3")]
    Event(Event),
}

impl Trigger {
    /// A POST to a webhook.
    pub fn webhook(key: &str, body: Vec<u8>) -> Self {
        let (webhook_key, method) = (key.into(), "POST".into());
        Self::Webhook(WebhookRequest {
            webhook_key,
            method,
            body: body.into(),
            ..Default::default()
        })
    }

    /// An action of the operator's.
    pub fn action(key: &str, body: Vec<u8>) -> Self {
        let context = crate::protocol::grpc::pb::VerifiedActionContext {
            actor_id: "operator".into(),
            ..Default::default()
        };
        let action_key = key.into();
        Self::Action(PluginActionRequest { action_key, context: Some(context), body: body.into() })
    }

    /// An event of this moment, whose payload is the JSON object in `body`, if any.
    pub fn event(event_type: &str, body: &[u8]) -> serde_json::Result<Self> {
        let payload =
            if body.is_empty() { Default::default() } else { serde_json::from_slice(body)? };
        Ok(Self::Event(Event {
            event_id: format!("{:032x}", fastrand::u128(..)),
            event_type: event_type.into(),
            occurred_at: humantime::format_rfc3339_seconds(std::time::SystemTime::now())
                .to_string(),
            workspace_id: String::new(),
            payload: Some(to_struct(payload)),
        }))
    }

    /// Checks that `manifest` declares it, and that its body is within the declared limit.
    pub fn check(&self, manifest: &Manifest) -> Result<(), Error> {
        let (body, limit) = match self {
            Self::Webhook(hook) => {
                (&hook.body, manifest.webhook(&hook.webhook_key)?.max_body_bytes)
            }
            Self::Action(action) => (&action.body, manifest.action_limit(&action.action_key)?),
            Self::Event(event) => return Ok(manifest.subscribes_to(&event.event_type)?),
        };
        if body.len() > limit { Err(Error::TooLarge(limit)) } else { Ok(()) }
    }
}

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
        let mut client = self.client.clone();
        let reply = match trigger {
            Trigger::Webhook(hook) => client.handle_webhook(hook).await.map(|r| r.into_inner()),
            Trigger::Action(action) => client.handle_action(action).await.map(|reply| {
                let reply = reply.into_inner();
                WebhookResponse { status: reply.status, headers: reply.headers, body: reply.body }
            }),
            Trigger::Event(event) => client.deliver_event(event).await.map(|_| Default::default()),
        };
        let mut reply = reply.map_err(|status| Error::Failed {
            code: status.code(),
            message: status.message().into(),
        })?;
        if reply.status == 0 {
            reply.status = 200;
        }
        Ok(reply)
    }
}
