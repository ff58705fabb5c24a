//! Replies that are not one message and an OK status must never read as a success.

use std::convert::Infallible;

use http::{HeaderMap, Response};
use http_body_util::{BodyExt, Full};
use prost::bytes::Bytes;
use spec_tests::gallery::Completion;
use tonic::body::Body;
use utility_host::invocation::Reason;
use utility_host::protocol::grpc::{Host, HostClient, MAX_MESSAGE_BYTES};

type Fields = &'static [(&'static str, &'static str)];

/// One framed reply whose text is `a`.
const MESSAGE: &[u8] = b"\0\0\0\0\x03\x0a\x01a";
const OK: Fields = &[("grpc-status", "0")];

/// What the SDK makes of a reply.
async fn read(http_status: u16, headers: Fields, body: &[u8], trailers: Fields) -> Completion {
    let map = |fields: Fields| -> HeaderMap {
        fields.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
    };
    let body = Bytes::copy_from_slice(body);
    let host = tower::service_fn(move |_| {
        let trailers = std::future::ready(Some(Ok(map(trailers))));
        let mut response =
            Response::new(Body::new(Full::new(body.clone()).with_trailers(trailers)));
        *response.status_mut() = http_status.try_into().unwrap();
        *response.headers_mut() = map(headers);
        std::future::ready(Ok::<_, Infallible>(response))
    });
    HostClient::new(host).invoke_utility_agent("hi", &[]).await
}

#[tokio::test]
async fn ac_07_r10_a_failed_or_malformed_reply_is_never_an_answer() {
    assert_eq!(read(200, &[], MESSAGE, OK).await.unwrap(), "a");

    let unavailable = &[("grpc-status", "14")];
    let unreadable = &[("grpc-status", "14"), ("grpc-status-details-bin", "!")];
    let replies = [
        (read(200, &[], MESSAGE, unavailable).await, Reason::Unavailable),
        (read(200, &[], b"", unavailable).await, Reason::Unavailable),
        (read(200, &[], MESSAGE, unreadable).await, Reason::Unavailable),
        (read(200, unreadable, b"", &[]).await, Reason::Unavailable),
        (read(200, OK, MESSAGE, unavailable).await, Reason::Other),
        (read(500, &[], MESSAGE, OK).await, Reason::Other),
        (read(200, &[], MESSAGE, &[]).await, Reason::Other),
        (read(200, &[], b"", OK).await, Reason::Other),
        (read(200, &[], &MESSAGE.repeat(2), OK).await, Reason::Other),
        (read(200, &[], &vec![0; MAX_MESSAGE_BYTES + 1], OK).await, Reason::Exhausted),
    ];
    for (row, (reply, reason)) in replies.into_iter().enumerate() {
        assert_eq!(reply.map_err(|error| error.reason()), Err(reason), "row {row}");
    }
}
