//! What a plugin author uses: implement [`Plugin`], call [`serve`], and ask the [`Host`].

mod plugin;
mod preference;
#[doc(hidden)]
pub mod raw;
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
