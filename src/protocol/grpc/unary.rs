//! Holds the replies of unary calls to gRPC's rules.
//!
//! On its own, tonic's client returns the first of two messages, overlooks an HTTP error or failing
//! trailers in some replies, and panics on details that are not base64.

use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use tonic::Status;
use tonic::body::Body;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, Service, ServiceExt};

use super::limits::{MAX_MESSAGE_BYTES, PREFIX_BYTES};
use crate::protocol::without_unreadable_details;

/// A connection on which a success has exactly one message and an OK status.
pub type Unary = BoxCloneSyncService<Request<Body>, Response<Body>, Status>;

/// Checks every reply that comes through `connection`.
pub fn unary<S>(connection: S) -> Unary
where
    S: Service<Request<Body>, Response = Response<Body>> + Clone + Send + Sync + 'static,
    S::Error: Into<BoxError>,
    S::Future: Send,
{
    Unary::new(connection.map_err(|error| Status::from_error(error.into())).and_then(check))
}

async fn check(response: Response<Body>) -> Result<Response<Body>, Status> {
    let (head, body) = without_unreadable_details(response).into_parts();
    if head.status != StatusCode::OK || head.headers.contains_key(Status::GRPC_STATUS) {
        // The reply ends with its headers, and tonic makes an error of them.
        return Ok(Response::from_parts(head, Body::empty()));
    }

    let whole = Limited::new(body, MAX_MESSAGE_BYTES).collect().await.map_err(|error| {
        if error.is::<LengthLimitError>() {
            Status::resource_exhausted(format!("the reply is over {MAX_MESSAGE_BYTES} bytes"))
        } else {
            Status::from_error(error)
        }
    })?;
    let trailers = whole.trailers().cloned().unwrap_or_default();
    match Status::from_header_map(&trailers) {
        Some(status) if status.code() == tonic::Code::Ok => {}
        failure => {
            return Err(failure.unwrap_or_else(|| Status::internal("the reply has no status")));
        }
    }

    let bytes = whole.to_bytes();
    let is_one_message =
        bytes.split_first_chunk::<PREFIX_BYTES>().is_some_and(|([_, length @ ..], message)| {
            u32::from_be_bytes(*length) as usize == message.len()
        });
    if !is_one_message {
        return Err(Status::internal("the reply is not exactly one message"));
    }
    let body = Full::new(bytes).with_trailers(std::future::ready(Some(Ok(trailers))));
    Ok(Response::from_parts(head, Body::new(body)))
}
