//! The probe plugin. A webhook names a socket, where it takes one order and reports the result.

use std::error::Error as _;
use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use prost::Message;
use prost::bytes::{Buf, BufMut};
use prost::encoding::{DecodeContext, WireType, skip_field};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::io::{AsyncReadExt, BufReader};
use tokio::net::UnixStream;
use tonic::{Code, Status};
use tonic_prost::ProstCodec;

use super::{Error, lines, shell_word};
use crate::package::{self, Manifest};
use crate::protocol::go_plugin::Channel;
use crate::protocol::grpc::pb;
use crate::sdk::serve_with_channel;
use crate::sdk::{self, HandlerError, Host, Plugin, WebhookRequest, WebhookResponse};

/// The probe's one webhook.
pub(super) const WEBHOOK: &str = "call";

/// One call to make. Any further byte on the socket, or its end, cancels the call.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub(super) method: String,
    pub(super) prompt: String,
    /// Encoded fields that follow the prompt.
    pub(super) fields: Vec<u8>,
    /// The configuration property to read and pass as the override.
    pub(super) preference: Option<String>,
    /// Sent to the host, which alone can end the call: the probe runs no timer.
    pub(super) deadline: Option<Duration>,
}

/// How a call ended.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Answer {
    pub(super) code: i32,
    /// The reply's text, or the status's message.
    pub(super) text: String,
    /// The probe's own directory.
    pub(super) cwd: PathBuf,
}

/// Serves as a plugin.
pub fn serve() -> ExitCode {
    serve_with_channel(Probe)
}

struct Probe(Channel);

#[sdk::async_trait]
impl Plugin for Probe {
    async fn handle_webhook(
        &self,
        host: Arc<dyn Host>,
        request: WebhookRequest,
    ) -> Result<WebhookResponse, HandlerError> {
        let socket = UnixStream::connect(str::from_utf8(&request.body)?).await?;
        tokio::spawn(obey(BufReader::new(socket), host, self.0.clone()));
        Ok(WebhookResponse::text(200, "ok"))
    }
}

async fn obey(
    mut audit: BufReader<UnixStream>,
    host: Arc<dyn Host>,
    channel: Channel,
) -> io::Result<()> {
    let order = lines::receive(&mut audit).await?;
    let result = tokio::select! {
        result = call(order, &*host, channel) => result,
        _ = audit.read_u8() => Err(Status::cancelled("the probe cancelled the call")),
    };
    let (code, text) = match result {
        Ok(text) => (Code::Ok, text),
        Err(status) => (status.code(), status.message().into()),
    };
    let cwd = std::env::current_dir().unwrap_or_default();
    lines::send(&mut audit, &Answer { code: code as i32, text, cwd }).await
}

async fn call(order: Order, host: &dyn Host, channel: Channel) -> Result<String, Status> {
    let profile_id = match &order.preference {
        Some(property) => sdk::preference(host, property).await?.profile_id,
        None => String::new(),
    };
    let message = pb::InvokeUtilityAgentWithOptionsRequest { prompt: order.prompt, profile_id };
    let mut request =
        tonic::Request::new(Encoded([message.encode_to_vec(), order.fields].concat()));
    let since = Instant::now();
    if let Some(deadline) = order.deadline {
        request.set_timeout(deadline);
    }
    let path = format!("/kandev.plugin.v1.Host/{}", order.method).try_into();
    let path = path.map_err(|_| Status::internal("no such path"))?;
    let mut client = tonic::client::Grpc::new(channel);
    client.ready().await?;
    let codec = ProstCodec::<_, pb::InvokeUtilityAgentResponse>::default();
    match client.unary(request, path, codec).await {
        Ok(reply) => Ok(reply.into_inner().text),
        // grpc-go signals an expiry by resetting the stream, and its clients read it so.
        Err(reset)
            if reset.code() == Code::Cancelled
                && reset.source().is_some()
                && order.deadline.is_some_and(|deadline| since.elapsed() >= deadline) =>
        {
            Err(Status::deadline_exceeded("the host reset the stream at the deadline"))
        }
        Err(status) => Err(status),
    }
}

/// A message that is already bytes, so that it can hold what the generated types cannot.
struct Encoded(Vec<u8>);

impl Message for Encoded {
    fn encode_raw(&self, buffer: &mut impl BufMut) {
        buffer.put_slice(&self.0);
    }

    fn merge_field(
        &mut self,
        tag: u32,
        wire_type: WireType,
        buffer: &mut impl Buf,
        context: DecodeContext,
    ) -> Result<(), prost::DecodeError> {
        skip_field(wire_type, tag, buffer, context)
    }

    fn encoded_len(&self) -> usize {
        self.0.len()
    }

    fn clear(&mut self) {
        self.0.clear();
    }
}

/// Writes a script that runs this executable. It stands in for a copy, which is slow to pack.
pub(super) fn write_launcher(path: &Path, variables: &str, arguments: &str) -> io::Result<()> {
    let program = shell_word(&std::env::current_exe()?.to_string_lossy());
    fs::write(path, format!("#!/bin/sh\n{variables} exec {program} {arguments}\n"))?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o755))
}

/// The fields that a host from before the contract might have routed by.
pub(super) fn markers(profile_id: &str) -> Map<String, Value> {
    Map::from_iter([
        ("legacy_utility_agent_fallback".into(), true.into()),
        ("utility_agent".into(), profile_id.into()),
        ("agent_profile".into(), profile_id.into()),
    ])
}

/// Packs a probe under `root`. Its manifest names the profile `declared` wherever it can.
pub(super) fn pack(
    root: &Path,
    id: &str,
    permitted: bool,
    declared: Option<&str>,
) -> Result<PathBuf, Error> {
    let selector = |format: &str| {
        let mut property = json!({"type": "string", "format": format});
        if let Some(id) = declared {
            property["default"] = id.into();
        }
        property
    };
    let mut manifest = json!({
        "id": id,
        "api_version": 1,
        "version": "1.0.0",
        "display_name": id,
        "runtime": {"type": "binary", "executables": {Manifest::platform(): "probe"}},
        "capabilities": {"agent_invoke": permitted},
        "webhooks": [{"key": WEBHOOK, "method": "POST", "access": "public"}],
        "config_schema": {"type": "object", "properties": {
            "agent_profile": selector("agent-profile"),
            "reviewer": selector("agent-profile"),
            "utility_agent": selector("utility-agent"),
            "profile_id": {"type": "string"},
        }},
    });
    for (key, value) in declared.into_iter().flat_map(markers) {
        manifest[key] = value;
    }
    let (folder, package) = (root.join(id), root.join(format!("{id}.tar.gz")));
    fs::create_dir_all(&folder)?;
    fs::write(folder.join(Manifest::FILE), serde_saphyr::to_string(&manifest)?)?;
    write_launcher(&folder.join("probe"), "", "audit probe")?;
    Ok(package::pack(&folder, Some(&package))?)
}
