//! The plugin's adapter: [`Host`] over gRPC.

use async_trait::async_trait;
use http::{Request, Response};
use tonic::body::Body;
use tower::{BoxError, Service};

use super::pb::{self, host_client};
use super::{Config, Host, MAX_MESSAGE_BYTES, Unary, deadline, from_struct, unary};
use crate::invocation::{Error, Selection, UtilityAgentOptions};

/// A host at the far end of a gRPC connection.
#[derive(Clone)]
pub struct HostClient(host_client::HostClient<Unary>);

impl HostClient {
    /// Speaks to the host behind any HTTP/2 service.
    pub fn new<S>(connection: S) -> Self
    where
        S: Service<Request<Body>, Response = Response<Body>> + Clone + Send + Sync + 'static,
        S::Error: Into<BoxError>,
        S::Future: Send,
    {
        let client = host_client::HostClient::new(unary(connection));
        Self(client.max_decoding_message_size(MAX_MESSAGE_BYTES))
    }
}

#[async_trait]
impl Host for HostClient {
    async fn invoke_utility_agent(
        &self,
        prompt: &str,
        options: &[UtilityAgentOptions],
    ) -> Result<String, Error> {
        // R1: with too many options nothing is sent.
        let profile_id = match Selection::from_options(options)? {
            Selection::Default => String::new(),
            Selection::Override(id) => id.as_str().to_owned(),
        };
        let prompt = prompt.to_owned();
        let request =
            deadline::request(pb::InvokeUtilityAgentWithOptionsRequest { prompt, profile_id });
        // .10, R3: always this method. An old host refuses it, and that ends the call.
        let reply = self.0.clone().invoke_utility_agent_with_options(request).await?;
        Ok(reply.into_inner().text)
    }

    async fn get_config(&self) -> Result<Config, Error> {
        let request = deadline::request(pb::GetConfigRequest {});
        let reply = self.0.clone().get_config(request).await?;
        from_struct(reply.into_inner().config.unwrap_or_default()).map(Config)
    }

    async fn list_agent_profiles(
        &self,
        page: pb::Page,
    ) -> Result<pb::ListAgentProfilesResponse, Error> {
        let request = deadline::request(pb::ListAgentProfilesRequest { page: Some(page) });
        Ok(self.0.clone().list_agent_profiles(request).await?.into_inner())
    }
}
