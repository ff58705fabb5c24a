//! What a plugin author uses: implement [`Plugin`], call [`serve`], and ask the [`Host`].

mod plugin;
mod preference;
mod serve;

pub use async_trait::async_trait;
pub use plugin::{Event, HandlerError, Plugin};
pub use preference::preference;
pub use serve::serve;

pub use crate::invocation::{Class, Code, Error, Reason, UtilityAgentOptions};
pub use crate::wire::pb::{
    AgentProfile, ListAgentProfilesResponse, Page, PageInfo, PluginActionRequest,
    PluginActionResponse, VerifiedActionContext, WebhookRequest, WebhookResponse,
};
pub use crate::wire::{Config, Host, with_timeout};

/// The layer under the SDK, for tools that test hosts and plugins. No part of the stable interface.
#[doc(hidden)]
pub mod raw {
    pub use super::serve::serve_with_channel;
    pub use crate::transport::{Channel, GrpcService, socket_root};
    pub use crate::wire::{HostClient, HostService, MAX_MESSAGE_BYTES, pb};
}
