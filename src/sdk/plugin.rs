//! What a plugin offers its host.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Map, Value};

use super::{
    Error, Host, PluginActionRequest, PluginActionResponse, Reason, WebhookRequest, WebhookResponse,
};

/// Any error of a handler. An [`Error`] from the host keeps its kind on the way back.
pub type HandlerError = Box<dyn std::error::Error + Send + Sync>;

/// A plugin's handlers. Implement those that its manifest declares.
///
/// Handlers share one thread, so move blocking work to `tokio::task::spawn_blocking`. Move `host`
/// into `tokio::spawn` to make a call after replying.
#[async_trait]
pub trait Plugin: Send + Sync + 'static {
    /// Answers an HTTP request to one of the plugin's webhooks.
    async fn handle_webhook(
        &self,
        _host: Arc<dyn Host>,
        _request: WebhookRequest,
    ) -> Result<WebhookResponse, HandlerError> {
        Err(Error::new(Reason::Unsupported, "this plugin handles no webhooks").into())
    }

    /// Answers one of the plugin's actions.
    async fn handle_action(
        &self,
        _host: Arc<dyn Host>,
        _request: PluginActionRequest,
    ) -> Result<PluginActionResponse, HandlerError> {
        Err(Error::new(Reason::Unsupported, "this plugin handles no actions").into())
    }

    /// Takes an event that the plugin subscribed to.
    async fn on_event(&self, _host: Arc<dyn Host>, _event: Event) -> Result<(), HandlerError> {
        Ok(())
    }
}

/// Something that happened in the host.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Event {
    /// Stays the same if the event is delivered again.
    pub event_id: String,
    /// Such as `task.created`.
    pub event_type: String,
    /// An RFC 3339 time.
    pub occurred_at: String,
    /// Empty if the event belongs to no workspace.
    pub workspace_id: String,
    /// Depends on the type.
    pub payload: Map<String, Value>,
}

/// Leaves out the payload, which may become a prompt (R15).
impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event({:?}, {:?})", self.event_type, self.event_id)
    }
}
