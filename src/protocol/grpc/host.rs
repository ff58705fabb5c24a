//! What a host offers a plugin.

use async_trait::async_trait;
use prost::Message;
use serde_json::{Map, Value};

use super::pb::{self, ListAgentProfilesResponse, Page};
use super::{Config, from_struct, to_struct};
use crate::invocation::{Error, Reason, UtilityAgentOptions};

/// What a piece of a plugin's state belongs to. Each scope has keys of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StateScope<'a> {
    /// The whole host.
    Instance,
    /// The workspace with this ID.
    Workspace(&'a str),
    /// The task with this ID.
    Task(&'a str),
    /// The agent with this ID.
    Agent(&'a str),
}

impl StateScope<'_> {
    fn name_and_id(self) -> (String, String) {
        let (name, id) = match self {
            Self::Instance => ("instance", ""),
            Self::Workspace(id) => ("workspace", id),
            Self::Task(id) => ("task", id),
            Self::Agent(id) => ("agent", id),
        };
        (name.into(), id.into())
    }
}

/// A plugin's view of its host.
///
/// The gRPC client and the in-process host both implement it. A test double needs only
/// [`invoke_utility_agent`](Self::invoke_utility_agent), and whichever others the plugin uses.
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
        let reply: pb::GetConfigResponse = call(self, "GetConfig", pb::GetConfigRequest {}).await?;
        from_struct(reply.config.unwrap_or_default()).map(Config)
    }

    /// Lists a page of profiles. Needs `api_read: [agent_profiles]`.
    async fn list_agent_profiles(&self, page: Page) -> Result<ListAgentProfilesResponse, Error> {
        call(self, "ListAgentProfiles", pb::ListAgentProfilesRequest { page: Some(page) }).await
    }

    /// Reads the object that is saved under `key`, if any. Needs `state`.
    async fn get_state(
        &self,
        scope: StateScope<'_>,
        key: &str,
    ) -> Result<Option<Map<String, Value>>, Error> {
        let (scope, scope_id) = scope.name_and_id();
        let request = pb::GetStateRequest { scope, scope_id, key: key.into() };
        let reply: pb::GetStateResponse = call(self, "GetState", request).await?;
        reply.found.then(|| from_struct(reply.value.unwrap_or_default())).transpose()
    }

    /// Saves `value` under `key`, in place of all that was there. Needs `state`.
    ///
    /// Numbers travel as `f64`, so save an integer beyond 2^53 as a string.
    async fn set_state(
        &self,
        scope: StateScope<'_>,
        key: &str,
        value: Map<String, Value>,
    ) -> Result<(), Error> {
        let (scope, scope_id) = scope.name_and_id();
        let value = Some(to_struct(value));
        call(self, "SetState", pb::SetStateRequest { scope, scope_id, key: key.into(), value })
            .await
    }

    /// Deletes what is saved under `key`, if anything. Needs `state`.
    async fn delete_state(&self, scope: StateScope<'_>, key: &str) -> Result<(), Error> {
        let (scope, scope_id) = scope.name_and_id();
        call(self, "DeleteState", pb::DeleteStateRequest { scope, scope_id, key: key.into() }).await
    }

    /// Each key in `scope` with its object, sorted by the key's bytes. Needs `state`.
    async fn list_state(
        &self,
        scope: StateScope<'_>,
    ) -> Result<Vec<(String, Map<String, Value>)>, Error> {
        let (scope, scope_id) = scope.name_and_id();
        let request = pb::ListStateRequest { scope, scope_id };
        let reply: pb::ListStateResponse = call(self, "ListState", request).await?;
        let entries = reply.entries.into_iter();
        entries
            .map(|entry| Ok((entry.key, from_struct(entry.value.unwrap_or_default())?)))
            .collect()
    }

    /// Reads one of the plugin's own secrets, if it is set. Needs `secrets`.
    async fn get_secret(&self, key: &str) -> Result<Option<String>, Error> {
        let request = pb::GetSecretRequest { key: key.into() };
        let reply: pb::GetSecretResponse = call(self, "GetSecret", request).await?;
        Ok(reply.found.then_some(reply.value))
    }

    /// Saves a secret. Needs `secrets`.
    ///
    /// A key is 1 to 128 letters, digits, `.`, `_` and `-`, and starts with a letter or a digit.
    async fn set_secret(&self, key: &str, value: &str) -> Result<(), Error> {
        call(self, "SetSecret", pb::SetSecretRequest { key: key.into(), value: value.into() }).await
    }

    /// Deletes a secret, if it is set. Needs `secrets`.
    async fn delete_secret(&self, key: &str) -> Result<(), Error> {
        call(self, "DeleteSecret", pb::DeleteSecretRequest { key: key.into() }).await
    }

    /// Reads the secret with this ID in the host's vault. Needs `secrets`.
    async fn reveal_secret(&self, reference: &str) -> Result<String, Error> {
        let request = pb::RevealSecretRequest { r#ref: reference.into() };
        let reply: pb::RevealSecretResponse = call(self, "RevealSecret", request).await?;
        Ok(reply.value)
    }

    /// Sends an event of the type `plugin.ID.NAME` to every plugin that subscribes to it.
    async fn emit_event(&self, name: &str, payload: Map<String, Value>) -> Result<(), Error> {
        let payload = Some(to_struct(payload));
        call(self, "EmitEvent", pb::EmitEventRequest { event_name: name.into(), payload }).await
    }

    /// Calls any method of `kandev.plugin.v1.Host` with an encoded request, and returns the encoded
    /// reply. The provided methods are built on this one.
    async fn call_encoded(&self, method: &str, _request: Vec<u8>) -> Result<Vec<u8>, Error> {
        Err(Error::new(Reason::Unsupported, format!("no {method} on this host")))
    }
}

async fn call<Out: Message + Default>(
    host: &(impl Host + ?Sized),
    method: &str,
    request: impl Message,
) -> Result<Out, Error> {
    let reply = host.call_encoded(method, request.encode_to_vec()).await?;
    Out::decode(&*reply).map_err(|error| Error::new(Reason::Other, error.to_string()))
}
