//! The host's adapter: any [`Host`] as a gRPC service.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};

use async_trait::async_trait;
use tonic::body::Body;
use tonic::codegen::BoxFuture;
use tonic::{Code, Request, Response, Status};
use tower::{Service, ServiceExt};

use super::pb::{self, host_server};
use super::{Host, deadline, to_struct, with_timeout};
use crate::invocation::{Error, MAX_REQUEST_BYTES, Reason, UtilityAgentOptions};

/// Serves `kandev.plugin.v1.Host`.
#[derive(Clone)]
pub struct HostService(host_server::HostServer<Methods>);

impl HostService {
    /// Serves `host`.
    pub fn new(host: Arc<dyn Host>) -> Self {
        let server = host_server::HostServer::new(Methods(host));
        Self(server.max_decoding_message_size(MAX_REQUEST_BYTES))
    }

    async fn answer(self, request: http::Request<Body>) -> Result<http::Response<Body>, Error> {
        let timeout = deadline::from_headers(request.headers())?;
        let uri = request.uri().clone();
        let call = async {
            let Ok(response) = self.0.oneshot(request).await;
            match refusal_by_tonic(&response, uri.path()) {
                Some(error) => Err(error),
                None => Ok(response),
            }
        };
        match timeout {
            Some(timeout) => with_timeout(timeout, call).await,
            None => call.await,
        }
    }
}

impl Service<http::Request<Body>> for HostService {
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<Self::Response, Infallible>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        let answer = self.clone().answer(request);
        Box::pin(async { Ok(answer.await.unwrap_or_else(|e| Status::from(e).into_http())) })
    }
}

/// A request that never reached [`Methods`], in the contract's terms. Only our own statuses
/// carry details.
fn refusal_by_tonic(response: &http::Response<Body>, method: &str) -> Option<Error> {
    if response.headers().contains_key(Status::GRPC_STATUS_DETAILS) {
        return None;
    }
    let status = Status::from_header_map(response.headers())?;
    Some(match status.code() {
        Code::OutOfRange => Error::too_large(),
        Code::Unimplemented if status.message().is_empty() => {
            tracing::warn!(method, "a plugin called a method that this host lacks");
            Error::new(Reason::Unsupported, format!("this host lacks {method}"))
        }
        _ => Error::new(Reason::InvalidRequest, status.message()),
    })
}

struct Methods(Arc<dyn Host>);

type Reply<T> = Result<Response<T>, Status>;

impl Methods {
    async fn invoke(
        &self,
        prompt: &str,
        options: &[UtilityAgentOptions],
    ) -> Reply<pb::InvokeUtilityAgentResponse> {
        let text = self.0.invoke_utility_agent(prompt, options).await?;
        Ok(Response::new(pb::InvokeUtilityAgentResponse { text }))
    }
}

#[async_trait]
impl host_server::Host for Methods {
    async fn invoke_utility_agent(
        &self,
        request: Request<pb::InvokeUtilityAgentRequest>,
    ) -> Reply<pb::InvokeUtilityAgentResponse> {
        // .11: a prompt-only client gets the default.
        self.invoke(&request.get_ref().prompt, &[]).await
    }

    async fn invoke_utility_agent_with_options(
        &self,
        request: Request<pb::InvokeUtilityAgentWithOptionsRequest>,
    ) -> Reply<pb::InvokeUtilityAgentResponse> {
        let pb::InvokeUtilityAgentWithOptionsRequest { prompt, profile_id } = request.into_inner();
        self.invoke(&prompt, &[UtilityAgentOptions { profile_id }]).await
    }

    async fn get_config(&self, _: Request<pb::GetConfigRequest>) -> Reply<pb::GetConfigResponse> {
        let config = Some(to_struct(self.0.get_config().await?.0));
        Ok(Response::new(pb::GetConfigResponse { config }))
    }

    async fn list_agent_profiles(
        &self,
        request: Request<pb::ListAgentProfilesRequest>,
    ) -> Reply<pb::ListAgentProfilesResponse> {
        let page = request.into_inner().page.unwrap_or_default();
        Ok(Response::new(self.0.list_agent_profiles(page).await?))
    }
}
