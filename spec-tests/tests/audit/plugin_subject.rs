//! The plugin that the audit's tests audit: `plugin-subject NAME`.

#[path = "plugin_subject/habits.rs"]
mod habits;
#[path = "plugin_subject/relay.rs"]
mod relay;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use spec_tests::gallery::{self, NotesPlugin, Subject};
use spec_tests::rpc::{Connection, NEW_RPC};
use tonic::Status;
use utility_host::protocol::grpc::{HostClient, pb};
use utility_host::sdk::serve_with_channel;
use utility_host::sdk::{self, HandlerError, Host, Plugin, WebhookRequest, WebhookResponse};

fn main() -> ExitCode {
    let name = std::env::args().nth(1).unwrap();
    serve_with_channel(|channel| Notes::new(&name, Connection::new(channel)))
}

/// A plugin whose prompt is the body of a webhook or an action, or the `text` of an event.
#[derive(Clone)]
struct Notes {
    /// What it does beside the gallery's fault: the part of NAME before `+`.
    habit: String,
    inner: Arc<NotesPlugin>,
    connection: Connection,
}

impl Notes {
    fn new(name: &str, connection: Connection) -> Self {
        let (habit, fault) = name.split_once('+').unwrap_or(("", name));
        let subject =
            if fault.is_empty() { Subject::Reference } else { gallery::named(fault).subject };
        Self { habit: habit.into(), inner: subject.plugin(connection.clone()).into(), connection }
    }

    async fn handle(&self, prompt: &str) -> Result<String, HandlerError> {
        match &*self.habit {
            "idle" => {
                eprintln!("idling");
                self.host().get_config().await?;
                return Ok("nothing to do".into());
            }
            "wrong_wire_type" => return Ok(self.send_a_number(prompt).await?),
            "background" => {
                let (inner, prompt) = (self.inner.clone(), prompt.to_owned());
                tokio::spawn(async move {
                    tokio::time::sleep(Duration::from_millis(300)).await;
                    inner.complete(&prompt).await
                });
                return Ok("accepted".into());
            }
            "calls_twice_later" => {
                let inner = self.inner.clone();
                tokio::spawn(async move {
                    let first = inner.complete("first").await?;
                    tokio::time::sleep(Duration::from_millis(500)).await;
                    inner.complete(&first).await
                });
                return Ok("accepted".into());
            }
            "relays" => return relay::call_host(&self.connection, prompt).await,
            "" => {}
            habit => return habits::summarize(habit, &self.host(), prompt).await,
        }
        Ok(self.inner.complete(prompt).await?)
    }

    fn host(&self) -> HostClient {
        HostClient::new(self.connection.clone())
    }

    async fn send_a_number(&self, prompt: &str) -> Result<String, Status> {
        #[derive(prost::Message)]
        struct Request {
            #[prost(string, tag = "1")]
            prompt: String,
            #[prost(uint32, tag = "2")]
            profile_id: u32,
        }
        let mut client = tonic::client::Grpc::new(self.connection.clone());
        client.ready().await?;
        let request = tonic::Request::new(Request { prompt: prompt.into(), profile_id: 7 });
        let codec = tonic_prost::ProstCodec::<_, pb::InvokeUtilityAgentResponse>::default();
        Ok(client.unary(request, NEW_RPC.try_into().unwrap(), codec).await?.into_inner().text)
    }
}

#[sdk::async_trait]
impl Plugin for Notes {
    async fn handle_webhook(
        &self,
        _: Arc<dyn Host>,
        request: WebhookRequest,
    ) -> Result<WebhookResponse, HandlerError> {
        Ok(WebhookResponse::text(200, self.handle(str::from_utf8(&request.body)?).await?))
    }

    async fn handle_action(
        &self,
        _: Arc<dyn Host>,
        request: sdk::PluginActionRequest,
    ) -> Result<sdk::PluginActionResponse, HandlerError> {
        self.handle(str::from_utf8(&request.body)?).await.map(|_| Default::default())
    }

    async fn on_event(&self, _: Arc<dyn Host>, event: sdk::Event) -> Result<(), HandlerError> {
        self.handle(event.payload["text"].as_str().unwrap_or_default()).await.map(drop)
    }
}
