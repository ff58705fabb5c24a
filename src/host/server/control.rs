//! How the command line reaches a running host: both ends of a private HTTP interface.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::middleware;
use axum::routing::post;
use axum::{Json, Router};
use http::header::AUTHORIZATION;
use http::{Response, StatusCode};
use prost::Message;
use tokio::time::{sleep, timeout};
use tower::BoxError;

use super::guard::Refusal;
use super::shared::Shared;
use crate::host::plugins::{Report, Trigger};
use crate::host::{Delivery, Home};
use crate::protocol;
use crate::protocol::grpc::pb::WebhookResponse;

/// The largest webhook body, and room around it.
const MAX_BODY_BYTES: usize = 32 << 20;
/// Longer than a plugin can take to stop and start.
const PATIENCE: Duration = Duration::from_mins(1);
/// How often a command that waits checks that the host still answers.
const PROBE_INTERVAL: Duration = Duration::from_secs(1);
/// How long that check may take before the user is told.
const PROBE_WAIT: Duration = Duration::from_secs(2);

#[derive(Message)]
struct DeliveryRequest {
    #[prost(oneof = "Trigger", tags = "1, 2, 3")]
    trigger: Option<Trigger>,
    #[prost(string, tag = "4")]
    plugin: String,
    #[prost(uint64, optional, tag = "5")]
    wait_ms: Option<u64>,
    #[prost(uint64, tag = "6")]
    settle_ms: u64,
}

#[derive(Message)]
struct DeliveryResponse {
    #[prost(message, required, tag = "1")]
    reply: WebhookResponse,
    #[prost(uint64, tag = "2")]
    calls: u64,
    #[prost(bool, tag = "3")]
    timed_out: bool,
    #[prost(uint64, tag = "4")]
    failed: u64,
}

pub(super) fn routes(shared: Arc<Shared>) -> Router<Arc<Shared>> {
    let authenticate = move |request: Request| {
        std::future::ready(shared.token.require(request.headers()).map(|()| request))
    };
    let reports = async |State(shared): State<Arc<Shared>>| Json(shared.host.reports());
    Router::new()
        .route("/control/reports", post(reports))
        .route("/control/reload", post(reload))
        .route("/control/call", post(call))
        .route_layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .route_layer(middleware::map_request(authenticate))
}

async fn reload(State(shared): State<Arc<Shared>>, id: String) -> Result<(), Refusal> {
    // A task of its own, so that a caller who hangs up cannot leave the plugin stopped.
    let reloaded = tokio::spawn(async move { shared.host.reload_plugin(&id).await }).await;
    Ok(reloaded
        .map_err(|error| Refusal(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))??)
}

async fn call(State(shared): State<Arc<Shared>>, body: Bytes) -> Result<Vec<u8>, Refusal> {
    let Ok(DeliveryRequest { trigger: Some(trigger), plugin, wait_ms, settle_ms }) =
        DeliveryRequest::decode(body)
    else {
        return Err(Refusal(StatusCode::BAD_REQUEST, "malformed call".into()));
    };
    let wait = wait_ms.map(Duration::from_millis);
    let Delivery { reply, calls, failed, timed_out } = shared
        .host
        .deliver_and_settle(&plugin, trigger, wait, Duration::from_millis(settle_ms))
        .await?;
    Ok(DeliveryResponse { reply, calls, failed, timed_out }.encode_to_vec())
}

/// Why a running host did not do what it was asked.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct RemoteError(String);

/// A host that is running in another process.
pub struct Remote {
    address: SocketAddr,
    token: String,
}

impl Remote {
    /// The host that is running on `home`, if one is.
    pub fn find(home: &Home) -> std::io::Result<Option<Self>> {
        home.running_host()?.map(|address| Ok(Self { address, token: home.token()? })).transpose()
    }

    /// See [`LocalHost::reports`](crate::host::LocalHost::reports).
    pub async fn reports(&self) -> Result<BTreeMap<String, Report>, RemoteError> {
        let body = self.post("reports", Vec::new(), PATIENCE).await?;
        serde_json::from_slice(&body).map_err(|error| self.unreachable(error))
    }

    /// See [`LocalHost::reload_plugin`](crate::host::LocalHost::reload_plugin).
    pub async fn reload_plugin(&self, id: &str) -> Result<(), RemoteError> {
        self.post("reload", id.into(), PATIENCE).await.map(drop)
    }

    /// See [`LocalHost::deliver`](crate::host::LocalHost::deliver).
    pub async fn deliver(
        &self,
        id: &str,
        trigger: Trigger,
        wait: Option<Duration>,
    ) -> Result<Delivery, RemoteError> {
        self.deliver_and_settle(id, trigger, wait, Delivery::SETTLE).await
    }

    /// See [`LocalHost::deliver_and_settle`](crate::host::LocalHost::deliver_and_settle).
    pub async fn deliver_and_settle(
        &self,
        id: &str,
        trigger: Trigger,
        wait: Option<Duration>,
        settle: Duration,
    ) -> Result<Delivery, RemoteError> {
        let millis = |time: Duration| time.as_millis().try_into().unwrap_or(u64::MAX);
        let (wait_ms, settle_ms) = (wait.map(millis), millis(settle));
        let call =
            DeliveryRequest { trigger: Some(trigger), plugin: id.into(), wait_ms, settle_ms };
        // The host bounds a delivery by its own limits.
        let body = self.post("call", call.encode_to_vec(), Duration::MAX).await?;
        let DeliveryResponse { reply, calls, failed, timed_out } =
            DeliveryResponse::decode(body).map_err(|e| self.unreachable(e))?;
        Ok(Delivery { reply, calls, failed, timed_out })
    }

    async fn post(
        &self,
        name: &str,
        body: Vec<u8>,
        patience: Duration,
    ) -> Result<Bytes, RemoteError> {
        let answer = tokio::select! {
            answer = timeout(patience, self.send(name, body)) => answer.unwrap_or_else(|e| Err(e.into())),
            () = self.fallen_silent() => Err("it is stopped or stuck".into()),
        };
        let response = answer.map_err(|error| self.unreachable(error))?;
        let (status, body) = (response.status(), response.into_body());
        if status.is_success() {
            return Ok(body);
        }
        if status == StatusCode::UNAUTHORIZED {
            return Err(self.unreachable("the token has changed since it started"));
        }
        let refusal: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
        Err(refusal["error"]
            .as_str()
            .map_or_else(|| self.unreachable(status), |text| RemoteError(text.into())))
    }

    async fn send(&self, name: &str, body: Vec<u8>) -> Result<Response<Bytes>, BoxError> {
        let request = Request::post(format!("/control/{name}"))
            .header(AUTHORIZATION, format!("Bearer {}", self.token));
        protocol::http::send(self.address, request.body(body)?).await
    }

    /// Returns once the host has ignored a request that takes no time. A delivery can take minutes,
    /// and the kernel accepts connections even for a process that a signal has stopped.
    async fn fallen_silent(&self) {
        loop {
            sleep(PROBE_INTERVAL).await;
            let mut probe = std::pin::pin!(self.send("reports", Vec::new()));
            if timeout(PROBE_WAIT, &mut probe).await.is_err() {
                let address = self.address;
                tracing::warn!(
                    "the host at {address} is not answering; is it stopped? Still waiting"
                );
                if timeout(PATIENCE, probe).await.is_err() {
                    return;
                }
            }
        }
    }

    fn unreachable(&self, cause: impl std::fmt::Display) -> RemoteError {
        RemoteError(format!(
            "no answer from the running host at {}: {cause}; restart it",
            self.address
        ))
    }
}
