//! As much of an HTTP client as Kandev's API needs.

use std::net::Ipv4Addr;

use http::header::{CONTENT_TYPE, HOST};
use http::{Request, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpStream;

use crate::audit::Error;
use crate::audit::text::quote;

/// A server on loopback.
pub(super) struct Api {
    pub(super) port: u16,
    /// What Kandev's own clients send with a change to a profile.
    pub(super) interlock: String,
}

/// A reply whose status is not a success.
#[derive(Debug, thiserror::Error)]
#[error("{request} gave {status}: {}", quote(body))]
pub(super) struct Refusal {
    request: String,
    pub(super) status: StatusCode,
    body: String,
}

impl Api {
    pub(super) async fn get(&self, path: &str) -> Result<Value, Error> {
        self.send("GET", path, "application/json", Vec::new()).await
    }

    pub(super) async fn json(&self, method: &str, path: &str, body: Value) -> Result<Value, Error> {
        self.send(method, path, "application/json", body.to_string().into()).await
    }

    pub(super) async fn upload(
        &self,
        path: &str,
        field: &str,
        file: &[u8],
    ) -> Result<Value, Error> {
        let boundary = format!("{:032x}", fastrand::u128(..));
        let head = format!(
            "--{boundary}\r\nContent-Disposition: form-data; name=\"{field}\"; \
             filename=\"{field}.tar.gz\"\r\n\r\n"
        );
        let body = [head.as_bytes(), file, format!("\r\n--{boundary}--\r\n").as_bytes()].concat();
        self.send("POST", path, &format!("multipart/form-data; boundary={boundary}"), body).await
    }

    /// Gives the reply's JSON, or null if it is something else.
    pub(super) async fn send(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: Vec<u8>,
    ) -> Result<Value, Error> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).await?;
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(HOST, format!("127.0.0.1:{}", self.port))
            .header(CONTENT_TYPE, content_type)
            .header("X-Kandev-Interim-Settings-Interlock", &self.interlock)
            .body(Full::new(Bytes::from(body)))?;
        let (head, body) = sender.send_request(request).await?.into_parts();
        let body = body.collect().await?.to_bytes();
        if !head.status.is_success() {
            let (request, body) =
                (format!("{method} {path}"), String::from_utf8_lossy(&body).into());
            return Err(Refusal { request, status: head.status, body }.into());
        }
        Ok(serde_json::from_slice(&body).unwrap_or_default())
    }
}
