//! What every plugin's host is made from.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;

use super::{OutputSink, PluginResources, Store, Variables};
use crate::invocation::{Caller, Dependencies, Error, Late, Profile};
use crate::package::Manifest;
use crate::protocol::go_plugin::GrpcService;
use crate::protocol::grpc::Host;

/// What every plugin's host is made from.
pub struct Wiring {
    /// The installed plugins.
    pub store: Store,
    /// The core's ports, which may be wired after plugins have started (R7).
    pub dependencies: Late<Dependencies>,
    /// Answers `ListAgentProfiles`.
    pub catalog: Arc<dyn Catalog>,
    /// Takes what plugins print.
    pub output: OutputSink,
    /// Replaces or wraps the service of each plugin. Capabilities are checked before it.
    pub service: Option<ServiceHook>,
    /// More variables, by plugin ID. They win over the stored ones.
    pub variables: BTreeMap<String, Variables>,
}

/// Lists profiles.
#[async_trait]
pub trait Catalog: Send + Sync {
    /// Up to `limit` eligible profiles whose IDs sort after `after`.
    async fn eligible(&self, after: &str, limit: usize) -> Result<Vec<Profile>, Error>;
}

/// Makes the service for one plugin, at each start of it.
pub type ServiceHook = Arc<dyn Fn(Context) -> GrpcService + Send + Sync>;

/// What a [`ServiceHook`] can build on.
pub struct Context {
    /// The plugin.
    pub caller: Caller,
    /// Its manifest.
    pub manifest: Arc<Manifest>,
    /// The core's ports.
    pub dependencies: Late<Dependencies>,
    /// Its utility call, configuration and list of profiles.
    pub host: Arc<dyn Host>,
    /// Its state, secrets and events.
    pub resources: PluginResources,
    /// `host` and `resources` as a service: what the plugin gets where there is no hook.
    pub service: GrpcService,
}
