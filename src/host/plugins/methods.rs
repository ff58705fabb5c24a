//! The Host methods beyond [`HostService::new`]'s. To serve another, declare it in
//! `proto/plugin.proto` and add its handler here.

use std::sync::Arc;

use tonic::Status;

use super::{EventBus, StateKey, Storage, new_event};
use crate::invocation::Reason;
use crate::protocol::go_plugin::GrpcService;
use crate::protocol::grpc::{HostService, pb};

/// What these methods work on, for one plugin.
#[derive(Clone)]
pub struct PluginResources {
    /// The plugin's ID.
    pub id: Arc<str>,
    /// Its state and secrets.
    pub storage: Storage,
    /// Where its events go.
    pub events: EventBus,
}

impl PluginResources {
    /// Adds state, secrets and `EmitEvent` to `service`. It checks no capability.
    pub fn serve(&self, service: HostService) -> GrpcService {
        let service = service
            .method("GetState", self, Self::get_state)
            .method("SetState", self, Self::set_state)
            .method("DeleteState", self, Self::delete_state)
            .method("ListState", self, Self::list_state)
            .method("GetSecret", self, Self::get_secret)
            .method("SetSecret", self, Self::set_secret)
            .method("DeleteSecret", self, Self::delete_secret)
            .method("RevealSecret", self, Self::reveal_secret)
            .method("EmitEvent", self, Self::emit_event);
        GrpcService::new(service)
    }

    async fn get_state(self, request: pb::GetStateRequest) -> Result<pb::GetStateResponse, Status> {
        let pb::GetStateRequest { scope, scope_id, key } = request;
        let entry = self.storage.state(StateKey { scope, scope_id, key }).await?;
        Ok(pb::GetStateResponse { found: entry.is_some(), value: entry.and_then(|e| e.value) })
    }

    async fn set_state(self, request: pb::SetStateRequest) -> Result<(), Status> {
        let pb::SetStateRequest { scope, scope_id, key, value } = request;
        Ok(self.storage.set_state(StateKey { scope, scope_id, key }, value).await?)
    }

    async fn delete_state(self, request: pb::DeleteStateRequest) -> Result<(), Status> {
        let pb::DeleteStateRequest { scope, scope_id, key } = request;
        Ok(self.storage.delete_state(StateKey { scope, scope_id, key }).await?)
    }

    async fn list_state(
        self,
        request: pb::ListStateRequest,
    ) -> Result<pb::ListStateResponse, Status> {
        let entries = self.storage.list_state(request.scope, request.scope_id).await?;
        Ok(pb::ListStateResponse { entries })
    }

    async fn get_secret(
        self,
        request: pb::GetSecretRequest,
    ) -> Result<pb::GetSecretResponse, Status> {
        let secret = self.storage.secret(&request.key).await?;
        Ok(pb::GetSecretResponse { found: secret.is_some(), value: secret.unwrap_or_default() })
    }

    async fn set_secret(self, request: pb::SetSecretRequest) -> Result<(), Status> {
        Ok(self.storage.set_secret(&request.key, request.value).await?)
    }

    async fn delete_secret(self, request: pb::DeleteSecretRequest) -> Result<(), Status> {
        Ok(self.storage.delete_secret(&request.key).await?)
    }

    /// This host has no shared vault, so only the plugin's own secrets are found.
    async fn reveal_secret(
        self,
        request: pb::RevealSecretRequest,
    ) -> Result<pb::RevealSecretResponse, Status> {
        let reference = request.r#ref;
        let key = reference.strip_prefix(&format!("plugin:{}:secret:", self.id));
        match self.storage.secret(key.unwrap_or_default()).await {
            Ok(Some(value)) => Ok(pb::RevealSecretResponse { value }),
            Err(error) if error.reason() != Reason::InvalidRequest => Err(error.into()),
            _ => Err(Status::unknown(format!("secret not found: {reference:.256}"))),
        }
    }

    async fn emit_event(self, request: pb::EmitEventRequest) -> Result<(), Status> {
        let event_type = format!("plugin.{}.{}", self.id, request.event_name);
        self.events.publish(new_event(event_type, request.payload));
        Ok(())
    }
}
