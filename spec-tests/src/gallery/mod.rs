//! Hosts, clients and plugins that each break the contract in one way.
//!
//! They show that the checks can fail. Each is the real part with one flaw added, and runs as well
//! in a process of its own as over recording ports: see [`Subject::service`] and
//! [`Subject::plugin`].

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;

use async_trait::async_trait;
use utility_host::invocation::{Caller, Dependencies, Error, Late, UtilityAgentOptions};
use utility_host::protocol::go_plugin::GrpcService;
use utility_host::protocol::grpc::{Host, HostClient};
use utility_host::sdk::{HandlerError, Plugin, WebhookRequest, WebhookResponse};

use crate::rpc::{self, Connection};

/// Lists functions as faults, each with the criterion and the rule that it breaks.
macro_rules! faults {
    ($part:ident: $($name:ident: $criterion:literal $(R $rule:literal)?, $what:literal;)*) => {
        pub(super) static FAULTS: &[super::PlantedFault] = &[$(super::PlantedFault {
            name: stringify!($name),
            what: $what,
            criterion: utility_host::spec::criterion($criterion),
            rules: &[$($rule)?],
            subject: super::Subject::$part(|part, call| Box::pin($name(part, call))),
        },)*];
    };
}

mod clients;
mod cores;
mod decoders;
mod plugins;
mod wires;

/// The configuration property in which the gallery's plugins keep their preference.
pub const PREFERENCE: &str = "agent_profile";

/// What a utility call returns.
pub type Completion = Result<String, Error>;

type Flaw<Part, In, Out> = fn(Part, In) -> Pin<Box<dyn Future<Output = Out> + Send>>;

/// One way to break the contract.
pub struct PlantedFault {
    /// Unique in the gallery.
    pub name: &'static str,
    /// What it does wrong.
    pub what: &'static str,
    /// The criterion whose checks must catch it.
    pub criterion: utility_host::spec::Criterion,
    /// The numbers of the rules whose checks must catch it too.
    pub rules: &'static [u8],
    /// The faulty part.
    pub subject: Subject,
}

/// Every fault.
pub fn faults() -> impl Iterator<Item = &'static PlantedFault> {
    [cores::FAULTS, wires::FAULTS, clients::FAULTS, plugins::FAULTS].into_iter().flatten()
}

/// The faults that only the wire fuzzer is asked to find.
pub fn decoder_faults() -> impl Iterator<Item = &'static PlantedFault> {
    decoders::FAULTS.iter()
}

/// The fault with this name. Panics if there is none.
pub fn named(name: &str) -> &'static PlantedFault {
    faults()
        .chain(decoder_faults())
        .find(|fault| fault.name == name)
        .unwrap_or_else(|| panic!("no fault named {name}"))
}

/// What a host has when it starts a plugin.
#[derive(Clone)]
pub struct Wiring {
    /// The plugin.
    pub caller: Caller,
    /// The host's ports.
    pub dependencies: Late<Dependencies>,
    /// The correct host for that plugin.
    pub host: Arc<dyn Host>,
}

/// A host, an SDK client and a plugin, of which at most one is faulty.
#[derive(Clone, Copy)]
pub enum Subject {
    /// None is faulty.
    Reference,
    /// A host's core is, behind the real gRPC adapter.
    Core(Flaw<Arc<cores::Core>, CallArguments, Completion>),
    /// A host's gRPC adapter is, in front of the real core.
    Wire(Flaw<Wiring, wires::Rpc, http::Response<tonic::body::Body>>),
    /// The SDK's client is.
    Client(Flaw<Connection, CallArguments, Completion>),
    /// The plugin is.
    Plugin(Flaw<Arc<dyn Host>, String, Completion>),
}

impl Subject {
    /// Which part is faulty.
    pub fn part(self) -> &'static str {
        match self {
            Self::Reference => "none",
            Self::Core(_) => "core",
            Self::Wire(_) => "wire",
            Self::Client(_) => "client",
            Self::Plugin(_) => "plugin",
        }
    }

    /// The host, for calls in process.
    pub fn host(self, wiring: Wiring) -> Arc<dyn Host> {
        let correct = wiring.host.clone();
        let Self::Core(flaw) = self else { return correct };
        Arc::new(Flawed { part: Arc::new(cores::Core::new(wiring)), flaw, correct })
    }

    /// The host, as the gRPC service that a plugin calls.
    pub fn service(self, wiring: Wiring) -> GrpcService {
        let Self::Wire(flaw) = self else { return rpc::serve(self.host(wiring)) };
        GrpcService::new(tower::service_fn(move |request| {
            let wiring = wiring.clone();
            async move { Ok::<_, Infallible>(wires::answer(flaw, wiring, request).await) }
        }))
    }

    /// The SDK's client.
    pub fn client(self, connection: Connection) -> Arc<dyn Host> {
        let correct = Arc::new(HostClient::new(connection.clone()));
        let Self::Client(flaw) = self else { return correct };
        Arc::new(Flawed { part: connection, flaw, correct })
    }

    /// The plugin, on [its client](Self::client). Any webhook's body is its prompt.
    ///
    /// To run it as a process, return it from the closure of `sdk::serve_with_channel`.
    pub fn plugin(self, connection: Connection) -> NotesPlugin {
        let complete: Flaw<_, _, _> = match self {
            Self::Plugin(flaw) => flaw,
            _ => |host, prompt| Box::pin(plugins::correct(host, prompt)),
        };
        NotesPlugin { host: self.client(connection), complete }
    }
}

/// The arguments of a utility call.
#[derive(Clone)]
pub struct CallArguments {
    prompt: String,
    options: Vec<UtilityAgentOptions>,
}

impl CallArguments {
    /// The override, if the call has exactly one.
    fn profile(&self) -> Option<&str> {
        let [one] = self.options.as_slice() else { return None };
        Some(one.profile_id.as_str()).filter(|id| !id.is_empty())
    }

    fn wants_default(&self) -> bool {
        self.options.len() < 2 && self.profile().is_none()
    }

    /// The same prompt for another profile, or for the default if `id` is empty.
    fn on(&self, id: &str) -> Self {
        Self { prompt: self.prompt.clone(), options: vec![UtilityAgentOptions::profile(id)] }
    }

    fn with_last_option(mut self) -> Self {
        self.options = self.options.pop().into_iter().collect();
        self
    }

    async fn to(&self, host: &dyn Host) -> Completion {
        host.invoke_utility_agent(&self.prompt, &self.options).await
    }
}

/// A [`Host`] whose utility call has a flaw.
struct Flawed<Part> {
    part: Part,
    flaw: Flaw<Part, CallArguments, Completion>,
    correct: Arc<dyn Host>,
}

#[async_trait]
impl<Part: Clone + Send + Sync> Host for Flawed<Part> {
    async fn invoke_utility_agent(
        &self,
        prompt: &str,
        options: &[UtilityAgentOptions],
    ) -> Completion {
        (self.flaw)(
            self.part.clone(),
            CallArguments { prompt: prompt.into(), options: options.into() },
        )
        .await
    }

    async fn get_config(&self) -> Result<utility_host::protocol::grpc::Config, Error> {
        self.correct.get_config().await
    }

    async fn list_agent_profiles(
        &self,
        page: utility_host::sdk::Page,
    ) -> Result<utility_host::sdk::ListAgentProfilesResponse, Error> {
        self.correct.list_agent_profiles(page).await
    }
}

/// A plugin that makes one utility call for each request.
pub struct NotesPlugin {
    host: Arc<dyn Host>,
    complete: Flaw<Arc<dyn Host>, String, Completion>,
}

impl NotesPlugin {
    /// Handles one request.
    pub async fn complete(&self, prompt: &str) -> Completion {
        (self.complete)(self.host.clone(), prompt.into()).await
    }
}

#[async_trait]
impl Plugin for NotesPlugin {
    async fn handle_webhook(
        &self,
        _: Arc<dyn Host>,
        request: WebhookRequest,
    ) -> Result<WebhookResponse, HandlerError> {
        Ok(WebhookResponse::text(200, self.complete(str::from_utf8(&request.body)?).await?))
    }
}
