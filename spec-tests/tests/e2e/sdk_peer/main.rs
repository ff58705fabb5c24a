//! A plugin on our SDK that reports what it sees, so that most tests need no Go.

mod host_calls;

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::JoinSet;
use utility_host::sdk::{
    self, Event, HandlerError, Host, Plugin, PluginActionRequest, PluginActionResponse,
    WebhookRequest, WebhookResponse,
};

struct Peer;

#[sdk::async_trait]
impl Plugin for Peer {
    async fn handle_webhook(
        &self,
        host: Arc<dyn Host>,
        request: WebhookRequest,
    ) -> Result<WebhookResponse, HandlerError> {
        let body = String::from_utf8_lossy(&request.body).into_owned();
        let report = match &*request.webhook_key {
            "reply" => return reply(serde_json::from_str(&body)?),
            "config" => host.get_config().await?.0.into(),
            "host" => host_calls::run(&*host, serde_json::from_str(&body)?).await,
            "deadlines" => expire_deadlines(host).await,
            "invoke" => {
                // Plugins print such things, and a host's log must stay free of them.
                eprintln!("{body} {}", Value::from(host.get_config().await?.0));
                match host.invoke_utility_agent(&body, &[]).await {
                    Ok(text) => json!({"text": text}),
                    Err(error) => {
                        json!({"class": format!("{:?}", error.class()), "reason": error.reason().name()})
                    }
                }
            }
            "later" => {
                invoke_later(host, body);
                "accepted".into()
            }
            _ => json!({
                "method": request.method,
                "query": request.query,
                "headers": request.headers,
                "body_bytes": request.body.len(),
                "pid": std::process::id(),
                "cwd": std::env::current_dir()?,
                "env": std::env::vars().collect::<BTreeMap<_, _>>(),
            }),
        };
        Ok(WebhookResponse::text(200, report.to_string()))
    }

    async fn handle_action(
        &self,
        host: Arc<dyn Host>,
        request: PluginActionRequest,
    ) -> Result<PluginActionResponse, HandlerError> {
        let prompt = format!("{} {}", request.action_key, str::from_utf8(&request.body)?);
        let body = host.invoke_utility_agent(&prompt, &[]).await?.into();
        Ok(PluginActionResponse { body, ..Default::default() })
    }

    async fn on_event(&self, host: Arc<dyn Host>, event: Event) -> Result<(), HandlerError> {
        if event.event_type.starts_with("plugin.") {
            return host_calls::record(event);
        }
        invoke_later(host, format!("{} {}", event.event_type, Value::from(event.payload)));
        Ok(())
    }
}

fn reply(mut wanted: Value) -> Result<WebhookResponse, HandlerError> {
    Ok(WebhookResponse {
        status: serde_json::from_value(wanted["status"].take())?,
        headers: serde_json::from_value(wanted["headers"].take()).unwrap_or_default(),
        body: "x".repeat(wanted["bytes"].as_u64().unwrap_or(0).try_into()?).into(),
    })
}

/// Makes two calls, one after the other, once the reply has gone.
fn invoke_later(host: Arc<dyn Host>, prompt: String) {
    tokio::spawn(async move {
        tokio::time::sleep(Duration::from_millis(50)).await;
        let answer = host.invoke_utility_agent(&prompt, &[]).await?;
        host.invoke_utility_agent(&answer, &[]).await
    });
}

/// Counts the outcomes of 400 calls with short deadlines.
async fn expire_deadlines(host: Arc<dyn Host>) -> Value {
    let mut counts = BTreeMap::<_, u32>::new();
    for _ in 0..25 {
        let calls = (5..21).map(|millis| {
            let (host, limit) = (host.clone(), Duration::from_millis(millis));
            async move { sdk::with_timeout(limit, host.invoke_utility_agent("wait", &[])).await }
        });
        for outcome in calls.collect::<JoinSet<_>>().join_all().await {
            *counts.entry(outcome.map_or_else(|e| e.reason().name(), |_| "OK")).or_default() += 1;
        }
    }
    json!(counts)
}

fn main() -> ExitCode {
    sdk::serve(Peer)
}
