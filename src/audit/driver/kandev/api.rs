//! Kandev's HTTP API.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{Request, StatusCode};
use serde::Serialize;
use serde_json::{Value, json};

use crate::audit::Error;
use crate::audit::text::quote;

const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(50), Duration::from_millis(500)];

/// A server on loopback.
pub struct Api {
    pub address: SocketAddr,
    /// What Kandev's own clients send with a change to a profile.
    pub(super) interlock: String,
}

/// A reply whose status is not a success.
#[derive(Debug, thiserror::Error)]
#[error("{request} gave {status}: {}", quote(body))]
struct Refusal {
    request: String,
    status: StatusCode,
    body: String,
}

impl Api {
    pub(super) async fn get(&self, path: &str) -> Result<Value, Error> {
        self.send("GET", path, "application/json", Vec::new()).await
    }

    /// Kandev now and then fails a sound write with a 500, so that is tried again.
    pub async fn json(&self, method: &str, path: &str, body: Value) -> Result<Value, Error> {
        let attempt = || self.send(method, path, "application/json", body.to_string().into());
        for pause in RETRY_PAUSES {
            match attempt().await {
                Err(error) if has_status(&error, StatusCode::INTERNAL_SERVER_ERROR) => {}
                result => return result,
            }
            tokio::time::sleep(pause).await;
        }
        attempt().await
    }

    /// Gives the ID that Kandev chose for it.
    pub async fn add_profile(
        &self,
        agent_id: &str,
        name: &str,
        model: &str,
        env: &BTreeMap<String, String>,
        cli_passthrough: bool,
    ) -> Result<String, Error> {
        let definition = json!({
            "name": name, "model": model, "env_vars": variables(env),
            "cli_passthrough": cli_passthrough,
        });
        let path = format!("/api/v1/agents/{agent_id}/profiles");
        let added = self.json("POST", &path, definition).await?;
        Ok(added["id"].as_str().ok_or("Kandev gave the new profile no ID")?.into())
    }

    /// An empty `id` clears the default.
    pub async fn set_default(&self, id: &str) -> Result<Value, Error> {
        let change = json!({"default_utility_agent_profile_id": id});
        self.json("PATCH", "/api/v1/user/settings", change).await
    }

    /// Replaces a plugin's whole configuration.
    pub async fn configure(&self, plugin: &str, config: impl Serialize) -> Result<Value, Error> {
        self.json("PATCH", &format!("/api/plugins/{plugin}"), json!({"config": config})).await
    }

    pub async fn install(&self, package: &[u8]) -> Result<Value, Error> {
        let boundary = format!("{:032x}", fastrand::u128(..));
        let head = format!(
            "--{boundary}\r\nContent-Disposition: form-data; name=\"package\"; \
             filename=\"package.tar.gz\"\r\n\r\n"
        );
        let body =
            [head.as_bytes(), package, format!("\r\n--{boundary}--\r\n").as_bytes()].concat();
        let content_type = format!("multipart/form-data; boundary={boundary}");
        self.send("POST", "/api/plugins/install", &content_type, body).await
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

pub(super) fn has_status(error: &Error, status: StatusCode) -> bool {
    error.downcast_ref::<Refusal>().is_some_and(|it| it.status == status)
}

pub(super) fn variables(env: &BTreeMap<String, String>) -> Value {
    env.iter().map(|(key, value)| json!({"key": key, "value": value})).collect()
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;

    /// Whether a change succeeds on a server that gives these statuses, one to each request.
    async fn succeeds(statuses: &'static [u16]) -> bool {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let api = Api { address: listener.local_addr().unwrap(), interlock: String::new() };
        std::thread::spawn(move || {
            for (status, stream) in statuses.iter().zip(listener.incoming()) {
                let mut stream = BufReader::new(stream.unwrap());
                stream.skip_until(b'}').unwrap();
                let reply = format!("HTTP/1.1 {status} Any\r\ncontent-length: 0\r\n\r\n");
                stream.get_mut().write_all(reply.as_bytes()).unwrap();
            }
        });
        api.set_default("a").await.is_ok()
    }

    #[tokio::test]
    async fn only_an_internal_error_is_tried_again_and_only_twice() {
        assert!(succeeds(&[500, 500, 200]).await);
        assert!(!succeeds(&[500, 500, 500, 200]).await);
        assert!(!succeeds(&[409, 200]).await);
    }
}
