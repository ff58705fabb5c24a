//! An HTTP/1 client for servers on this machine: one request to a connection, and no TLS.

use std::net::SocketAddr;

use http::header::HOST;
use http::{Request, Response};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Bytes;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio_util::task::AbortOnDropHandle;
use tower::BoxError;

/// The largest body of a response.
pub const MAX_RESPONSE_BYTES: usize = 32 << 20;

/// Sends `request`, whose URI is a path, to `address`. A response of any status is a success.
/// There is no time limit; dropping the future closes the connection.
pub async fn send(
    address: SocketAddr,
    mut request: Request<impl Into<Bytes>>,
) -> Result<Response<Bytes>, BoxError> {
    request.headers_mut().insert(HOST, address.to_string().try_into()?);
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    let _connection = AbortOnDropHandle::new(tokio::spawn(connection));
    let response = sender.send_request(request.map(|body| Full::new(body.into()))).await?;
    let (head, body) = response.into_parts();
    let body = Limited::new(body, MAX_RESPONSE_BYTES).collect().await?.to_bytes();
    Ok(Response::from_parts(head, body))
}
