//! Inflates a request that a plugin has compressed.
//!
//! tonic's own decompressor stops after the first member of a gzip stream, where Go reads them all.
//! A `profile_id` in a later member would be lost, and the default would run in its place.

use std::io::Read;

use flate2::read::MultiGzDecoder;
use http::Request;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use prost::bytes::Bytes;
use tonic::body::Body;

use super::limits::PREFIX_BYTES;
use crate::invocation::{Error, MAX_REQUEST_BYTES, Reason};

const ENCODING: &str = "grpc-encoding";

/// `request` as it would have been without gzip. Any other is returned as it is.
pub(super) async fn inflate(request: Request<Body>) -> Result<Request<Body>, Error> {
    if request.headers().get(ENCODING).is_none_or(|encoding| encoding != "gzip") {
        return Ok(request);
    }
    let (mut head, body) = request.into_parts();
    head.headers.remove(ENCODING);
    let mut frame = match Limited::new(body, PREFIX_BYTES + MAX_REQUEST_BYTES).collect().await {
        Ok(whole) => whole.to_bytes(),
        Err(error) if error.is::<LengthLimitError>() => return Err(Error::too_large()),
        Err(error) => return Err(malformed(error)),
    };
    // The header only names the compression; the first byte says whether this message uses it.
    if let Some(([1, length @ ..], compressed)) = frame.split_first_chunk::<PREFIX_BYTES>() {
        if u32::from_be_bytes(*length) as usize != compressed.len() {
            return Err(malformed("it is not exactly one message"));
        }
        frame = plain_frame(compressed)?;
    }
    Ok(Request::from_parts(head, Body::new(Full::new(frame))))
}

fn plain_frame(compressed: &[u8]) -> Result<Bytes, Error> {
    let mut frame = vec![0; PREFIX_BYTES];
    let mut message = MultiGzDecoder::new(compressed).take(MAX_REQUEST_BYTES as u64 + 1);
    let length = message.read_to_end(&mut frame).map_err(malformed)?;
    if length > MAX_REQUEST_BYTES {
        return Err(Error::too_large());
    }
    frame[1..PREFIX_BYTES].copy_from_slice(&(length as u32).to_be_bytes());
    Ok(frame.into())
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::new(Reason::InvalidRequest, format!("cannot inflate the request: {cause}"))
}
