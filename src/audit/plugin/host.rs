//! A stand-in host that records what a plugin asks of it.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Map, Value};
use tokio::sync::watch;
use tonic::{Request, Response, Status};
use tower::ServiceExt;

use crate::protocol::go_plugin::GrpcService;
use crate::protocol::grpc::MAX_MESSAGE_BYTES;
use crate::protocol::grpc::pb::{self, host_server};
use crate::protocol::grpc::to_struct;
use crate::sdk::Error;

/// One utility call.
#[derive(Clone)]
pub(super) struct Asked {
    /// `None` on the old RPC, and empty for the default.
    pub(super) profile_id: Option<String>,
    pub(super) prompt: String,
}

#[derive(Clone, Default)]
pub(super) struct Heard {
    pub(super) calls: Vec<Asked>,
    /// The methods that it called and that this host lacks.
    pub(super) unserved: BTreeSet<String>,
}

pub(super) struct StandIn {
    /// `None` makes the read fail.
    pub(super) config: Option<Map<String, Value>>,
    pub(super) profiles: Vec<String>,
    pub(super) reply: String,
    /// What the new RPC gives in place of the reply. The old one always answers.
    pub(super) refusal: Option<Error>,
    pub(super) heard: watch::Sender<Heard>,
}

impl StandIn {
    pub(super) fn into_service(self) -> GrpcService {
        let heard = self.heard.clone();
        let server = host_server::HostServer::from_arc(Arc::new(self));
        let server = server.max_decoding_message_size(MAX_MESSAGE_BYTES);
        GrpcService::new(server.map_request(move |request: http::Request<tonic::body::Body>| {
            let method = request.uri().path().rsplit('/').next().unwrap_or_default();
            if !method.starts_with("InvokeUtilityAgent")
                && !["GetConfig", "ListAgentProfiles"].contains(&method)
            {
                // Quietly, since only utility calls keep a trial going.
                heard.send_if_modified(|heard| {
                    heard.unserved.insert(method.into());
                    false
                });
            }
            request
        }))
    }

    fn answer(&self, asked: Asked) -> Reply<pb::InvokeUtilityAgentResponse> {
        let refusal = self.refusal.clone().filter(|_| asked.profile_id.is_some());
        self.heard.send_modify(|heard| heard.calls.push(asked));
        match refusal {
            Some(error) => Err(error.into()),
            None => Ok(Response::new(pb::InvokeUtilityAgentResponse { text: self.reply.clone() })),
        }
    }
}

type Reply<T> = Result<Response<T>, Status>;

#[async_trait]
impl host_server::Host for StandIn {
    async fn invoke_utility_agent(
        &self,
        request: Request<pb::InvokeUtilityAgentRequest>,
    ) -> Reply<pb::InvokeUtilityAgentResponse> {
        self.answer(Asked { profile_id: None, prompt: request.into_inner().prompt })
    }

    async fn invoke_utility_agent_with_options(
        &self,
        request: Request<pb::InvokeUtilityAgentWithOptionsRequest>,
    ) -> Reply<pb::InvokeUtilityAgentResponse> {
        let request = request.into_inner();
        self.answer(Asked { profile_id: Some(request.profile_id), prompt: request.prompt })
    }

    async fn get_config(&self, _: Request<pb::GetConfigRequest>) -> Reply<pb::GetConfigResponse> {
        let config = self.config.clone().ok_or_else(|| Error::storage("the disk has failed"))?;
        Ok(Response::new(pb::GetConfigResponse { config: Some(to_struct(config)) }))
    }

    async fn list_agent_profiles(
        &self,
        _: Request<pb::ListAgentProfilesRequest>,
    ) -> Reply<pb::ListAgentProfilesResponse> {
        let profiles = self.profiles.iter().map(|id| pb::AgentProfile {
            id: id.clone(),
            name: id.clone(),
            ..Default::default()
        });
        let (profiles, page_info) = (profiles.collect(), Some(pb::PageInfo::default()));
        Ok(Response::new(pb::ListAgentProfilesResponse { profiles, page_info }))
    }
}
