//! tonic panics on status details that are not base64, so every client drops those first.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use http::{HeaderMap, Response};
use http_body_util::BodyExt;
use tonic::Status;
use tonic::body::Body;

/// `response`, without such details in its headers or its trailers.
pub fn without_unreadable_details(mut response: Response<Body>) -> Response<Body> {
    drop_unreadable(response.headers_mut());
    response.map(|body| {
        Body::new(body.map_frame(|mut frame| {
            frame.trailers_mut().map(drop_unreadable);
            frame
        }))
    })
}

fn drop_unreadable(headers: &mut HeaderMap) {
    let Some(details) = headers.remove(Status::GRPC_STATUS_DETAILS) else { return };
    let unpadded = details.to_str().unwrap_or_default().trim_end_matches('=');
    if let (Ok(_), Ok(value)) = (STANDARD_NO_PAD.decode(unpadded), unpadded.parse()) {
        headers.insert(Status::GRPC_STATUS_DETAILS, value);
    }
}
