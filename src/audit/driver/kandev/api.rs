//! Kandev's HTTP API.

use std::net::SocketAddr;

use http::header::CONTENT_TYPE;
use http::{Request, StatusCode};
use serde_json::Value;

use crate::audit::Error;
use crate::audit::text::quote;

/// A server on loopback.
pub(super) struct Api {
    pub(super) address: SocketAddr,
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
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(CONTENT_TYPE, content_type)
            .header("X-Kandev-Interim-Settings-Interlock", &self.interlock)
            .body(body)?;
        let (head, body) = crate::protocol::http::send(self.address, request).await?.into_parts();
        if !head.status.is_success() {
            let (request, body) =
                (format!("{method} {path}"), String::from_utf8_lossy(&body).into());
            return Err(Refusal { request, status: head.status, body }.into());
        }
        Ok(serde_json::from_slice(&body).unwrap_or_default())
    }
}
