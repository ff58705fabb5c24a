//! What a plugin author uses: implement [`Plugin`], call [`serve`], and ask the [`Host`].

mod plugin;
mod preference;
mod serve;

pub use async_trait::async_trait;
pub use plugin::{Event, HandlerError, Plugin};
pub use preference::preference;
pub use serve::serve;
#[doc(hidden)]
pub use serve::serve_with_channel;

pub use crate::invocation::{Class, Code, Error, Reason, UtilityAgentOptions};
pub use crate::protocol::grpc::pb::{
    AgentProfile, ListAgentProfilesResponse, Page, PageInfo, PluginActionRequest,
    PluginActionResponse, VerifiedActionContext, WebhookRequest, WebhookResponse,
};
pub use crate::protocol::grpc::{Config, Host, StateScope, with_timeout};
