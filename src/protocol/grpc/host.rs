//! What a host offers a plugin.

use async_trait::async_trait;

use super::Config;
use super::pb::{ListAgentProfilesResponse, Page};
use crate::invocation::{Error, Reason, UtilityAgentOptions};

/// A plugin's view of its host.
///
/// The gRPC client and the in-process host both implement it. A test double needs only
/// [`invoke_utility_agent`](Self::invoke_utility_agent).
#[async_trait]
pub trait Host: Send + Sync {
    /// Asks for one completion.
    ///
    /// With no options, or an empty `profile_id`, the operator's default runs. Otherwise the named
    /// profile runs or the call fails. More than one options value is an error. Dropping the
    /// future cancels the call, and [`with_timeout`](crate::sdk::with_timeout) gives it a deadline.
    async fn invoke_utility_agent(
        &self,
        prompt: &str,
        options: &[UtilityAgentOptions],
    ) -> Result<String, Error>;

    /// Reads the plugin's saved configuration.
    async fn get_config(&self) -> Result<Config, Error> {
        Err(Error::new(Reason::Unsupported, "no GetConfig on this host"))
    }

    /// Lists a page of the eligible profiles. Needs `api_read: [agent_profiles]`.
    async fn list_agent_profiles(&self, _page: Page) -> Result<ListAgentProfilesResponse, Error> {
        let message = "no ListAgentProfiles on this host";
        Err(Error::new(Reason::Unsupported, message))
    }
}
