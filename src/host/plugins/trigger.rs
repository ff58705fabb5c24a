//! What a host delivers to a plugin: a webhook, an action or an event.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use http::{HeaderName, HeaderValue};
use prost_types::Struct;
use prost_types::value::Kind;

use super::{Error, kandev_limits};
use crate::package::Manifest;
use crate::protocol::grpc::pb::{
    Event, PluginActionRequest, VerifiedActionContext, WebhookRequest,
};
use crate::protocol::grpc::to_struct;

/// Something for a plugin to handle. It is a protobuf `oneof`, so that it can travel to a host.
#[derive(Clone, PartialEq, prost::Oneof)]
pub enum Trigger {
    /// An HTTP request.
    #[prost(message, tag = "1")]
    Webhook(WebhookRequest),
    /// An action.
    #[prost(message, tag = "2")]
    Action(PluginActionRequest),
    /// An event.
    #[prost(message, tag = "3")]
    Event(Event),
}

impl Trigger {
    /// A POST to a webhook.
    pub fn webhook(key: &str, body: Vec<u8>) -> Self {
        let (webhook_key, method, body) = (key.into(), "POST".into(), body.into());
        Self::Webhook(WebhookRequest { webhook_key, method, body, ..Default::default() })
    }

    /// An action of the operator's.
    pub fn action(key: &str, body: Vec<u8>) -> Self {
        let context = VerifiedActionContext { actor_id: "operator".into(), ..Default::default() };
        let action_key = key.into();
        Self::Action(PluginActionRequest { action_key, context: Some(context), body: body.into() })
    }

    /// An event of this moment, whose payload is the JSON object in `body`, if any.
    pub fn event(event_type: &str, body: &[u8]) -> serde_json::Result<Self> {
        let payload =
            if body.is_empty() { Default::default() } else { serde_json::from_slice(body)? };
        Ok(Self::Event(new_event(event_type.into(), Some(to_struct(payload)))))
    }

    /// Sets a webhook's method. Hosts relay only GET and POST.
    pub fn with_method(mut self, method: &str) -> Result<Self, Error> {
        let method = method.to_ascii_uppercase();
        if !matches!(&*method, "GET" | "POST") {
            let fault = format!("a webhook's method is GET or POST, not {method:?}");
            return Err(Error::InvalidTrigger(fault));
        }
        self.webhook_request("a method")?.method = method;
        Ok(self)
    }

    /// Sets a webhook's query, which is already percent-encoded. A leading `?` is dropped.
    pub fn with_query(mut self, query: &str) -> Result<Self, Error> {
        self.webhook_request("a query")?.query = query.strip_prefix('?').unwrap_or(query).into();
        Ok(self)
    }

    /// Adds a header to a webhook. Values under one name are joined with commas.
    pub fn with_header(mut self, name: &str, value: &str) -> Result<Self, Error> {
        let parsed =
            HeaderName::try_from(name).ok().filter(|_| HeaderValue::try_from(value).is_ok());
        let invalid = || Error::InvalidTrigger(format!("the header {name:?} is not valid HTTP"));
        add_header(
            &mut self.webhook_request("headers")?.headers,
            &parsed.ok_or_else(invalid)?,
            value,
        );
        Ok(self)
    }

    /// Sets the workspace in an action's context, or in an event and its payload.
    pub fn with_workspace(mut self, id: &str) -> Result<Self, Error> {
        if let Self::Event(event) = &mut self {
            event.workspace_id = id.into();
        }
        self.with_id("workspace_id", id, |context| &mut context.workspace_id)
    }

    /// Sets the task in an action's context, or in an event's payload.
    pub fn with_task(self, id: &str) -> Result<Self, Error> {
        self.with_id("task_id", id, |context| &mut context.task_id)
    }

    /// Sets the repository in an action's context, or in an event's payload.
    pub fn with_repository(self, id: &str) -> Result<Self, Error> {
        self.with_id("repository_id", id, |context| &mut context.repository_id)
    }

    /// How long Kandev waits for the plugin's reply.
    pub fn kandev_time_limit(&self) -> Duration {
        match self {
            Self::Webhook(_) => kandev_limits::WEBHOOK,
            Self::Action(_) => kandev_limits::ACTION,
            Self::Event(_) => kandev_limits::EVENT,
        }
    }

    /// Checks that `manifest` declares it, and that its body is within the declared limit.
    pub fn check(&self, manifest: &Manifest) -> Result<(), Error> {
        let (body, limit) = match self {
            Self::Webhook(hook) => {
                (&hook.body, manifest.webhook(&hook.webhook_key)?.max_body_bytes)
            }
            Self::Action(action) => {
                (&action.body, manifest.action(&action.action_key)?.max_body_bytes)
            }
            Self::Event(event) => return Ok(manifest.check_subscription(&event.event_type)?),
        };
        if body.len() > limit { Err(Error::TooLarge(limit)) } else { Ok(()) }
    }

    fn webhook_request(&mut self, detail: &str) -> Result<&mut WebhookRequest, Error> {
        match self {
            Self::Webhook(request) => Ok(request),
            _ => Err(Error::InvalidTrigger(format!("only a webhook has {detail}"))),
        }
    }

    fn with_id(
        mut self,
        name: &str,
        id: &str,
        field: fn(&mut VerifiedActionContext) -> &mut String,
    ) -> Result<Self, Error> {
        match &mut self {
            Self::Action(action) => *field(action.context.get_or_insert_default()) = id.into(),
            Self::Event(event) => {
                event.payload.get_or_insert_default().fields.insert(name.into(), id.into());
            }
            Self::Webhook(_) => {
                let fault = format!("only an action or an event has a {name}");
                return Err(Error::InvalidTrigger(fault));
            }
        }
        Ok(self)
    }
}

/// An event of this moment. As in Kandev, its workspace is the payload's `workspace_id`.
pub fn new_event(event_type: String, payload: Option<Struct>) -> Event {
    let named = payload.as_ref().and_then(|payload| payload.fields.get("workspace_id"));
    Event {
        event_id: format!("{:032x}", fastrand::u128(..)),
        event_type,
        occurred_at: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        workspace_id: match named.and_then(|value| value.kind.as_ref()) {
            Some(Kind::StringValue(id)) => id.clone(),
            _ => String::new(),
        },
        payload,
    }
}

/// Adds a header as Go spells its name, since Go plugins look up `Content-Type` in a plain map.
pub fn add_header(headers: &mut HashMap<String, String>, name: &HeaderName, value: &str) {
    let words = name.as_str().split_inclusive('-');
    let name = words.map(|word| word[..1].to_uppercase() + &word[1..]).collect();
    let joined = |earlier: &mut String| *earlier = format!("{earlier}, {value}");
    headers.entry(name).and_modify(joined).or_insert_with(|| value.into());
}
