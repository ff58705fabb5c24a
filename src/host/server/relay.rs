//! Relays HTTP requests to plugins' webhooks.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::{Path, Request, State};
use axum::response::Response;
use axum::routing::get;
use http::header::CONTENT_LENGTH;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use http_body_util::BodyExt;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use super::guard::{Refusal, Token};
use super::shared::Shared;
use crate::host::plugins::{Error, Trigger, add_header};
use crate::protocol::grpc::pb::{WebhookRequest, WebhookResponse};

/// The bytes of all the bodies that are being received or delivered.
pub(super) const BODY_BUDGET: usize = 128 << 20;
const BODY_WAIT: Duration = Duration::from_secs(30);

/// Headers that belong to one connection, and cookies, which all servers on loopback share.
const NOT_RELAYED: [&str; 11] = [
    "connection",
    "content-length",
    "cookie",
    "host",
    "keep-alive",
    "proxy-authorization",
    "set-cookie",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub(super) fn routes() -> Router<Arc<Shared>> {
    // `get` alone would take HEAD too, and a link checker would start a completion.
    let methods = get(relay).post(relay).head(StatusCode::METHOD_NOT_ALLOWED);
    Router::new().route("/api/plugins/{id}/webhooks/{key}", methods)
}

async fn relay(
    State(shared): State<Arc<Shared>>,
    Path((id, webhook_key)): Path<(String, String)>,
    request: Request,
) -> Result<Response, Refusal> {
    let (request, body) = request.into_parts();
    let endpoint = shared.host.endpoint(&id).await.map_err(|error| match error {
        // The cause may show the plugin's output, and this caller is not authenticated yet.
        Error::NotRunning { id, .. } => {
            Error::NotRunning { id, cause: "see `utility-host plugin list`".into() }
        }
        other => other,
    })?;
    let webhook = endpoint.manifest().webhook(&webhook_key).map_err(Error::from)?;
    if webhook.authenticated {
        shared.token.require(&request.headers)?;
    }
    let query = request.uri.query().unwrap_or_default();
    if shared.token.appears_in(query) {
        let message = "the token belongs in the Authorization header, not in the query";
        return Err(Refusal(StatusCode::BAD_REQUEST, message.into()));
    }

    let limit = webhook.max_body_bytes;
    if body.size_hint().lower() > limit as u64 {
        return Err(Error::TooLarge(limit).into());
    }
    let received = timeout(BODY_WAIT, receive(body, limit, &shared.body_budget)).await;
    let (body, _room) = received.map_err(|_| {
        Refusal(StatusCode::REQUEST_TIMEOUT, format!("the body took over {BODY_WAIT:?} to arrive"))
    })??;
    let hook = WebhookRequest {
        webhook_key,
        method: request.method.to_string(),
        path: String::new(),
        query: query.into(),
        headers: headers_for_plugin(&request.headers, &shared.token),
        body: body.into(),
    };
    response(shared.host.deliver_to(&endpoint, Trigger::Webhook(hook)).await?)
}

/// Reads a body, and takes from `budget` only what has arrived: a declared length costs nothing.
async fn receive(
    mut body: Body,
    limit: usize,
    budget: &Semaphore,
) -> Result<(Vec<u8>, SemaphorePermit<'_>), Refusal> {
    let take = |bytes: usize| {
        budget.try_acquire_many(bytes as u32).map_err(|_| {
            let message =
                format!("over {} MiB of bodies are in flight; try again", BODY_BUDGET >> 20);
            Refusal(StatusCode::SERVICE_UNAVAILABLE, message)
        })
    };
    let (mut bytes, mut room) = (Vec::new(), take(0)?);
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| {
            Refusal(StatusCode::BAD_REQUEST, format!("cannot read the body: {error}"))
        })?;
        let data = frame.into_data().unwrap_or_default();
        if bytes.len() + data.len() > limit {
            return Err(Error::TooLarge(limit).into());
        }
        room.merge(take(data.len())?);
        bytes.extend_from_slice(&data);
    }
    Ok((bytes, room))
}

fn headers_for_plugin(headers: &HeaderMap, token: &Token) -> HashMap<String, String> {
    let mut relayed = HashMap::new();
    for (name, value) in headers {
        let value = String::from_utf8_lossy(value.as_bytes());
        // A request's length stays true on its way to the plugin, unlike a reply's claim.
        let is_relayed = name == CONTENT_LENGTH || !NOT_RELAYED.contains(&name.as_str());
        if is_relayed && !token.appears_in(&value) {
            add_header(&mut relayed, name, &value);
        }
    }
    relayed
}

fn response(reply: WebhookResponse) -> Result<Response, Refusal> {
    let bad = |what: String| Refusal(StatusCode::BAD_GATEWAY, format!("the plugin sent {what}"));
    let status = u16::try_from(reply.status).ok().filter(|status| (200..600).contains(status));
    let status = status.ok_or_else(|| bad(format!("the status {}", reply.status)))?;
    // With no declared type a browser would guess, and an answer could become a page.
    let mut response =
        Response::builder().status(status).header("x-content-type-options", "nosniff");
    for (name, value) in reply.headers {
        let parsed = HeaderName::try_from(&name).ok().zip(HeaderValue::try_from(value).ok());
        let (name, value) = parsed.ok_or_else(|| bad(format!("an invalid header {name:?}")))?;
        if !NOT_RELAYED.contains(&name.as_str()) {
            response = response.header(name, value);
        }
    }
    response.body(Body::from(reply.body)).map_err(|error| bad(error.to_string()))
}
