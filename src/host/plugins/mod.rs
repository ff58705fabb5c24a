//! Installed plugins: their store, their processes, and what the host serves them.
//!
//! Nothing here can reach the settings or the runner, except through the core's ports.

mod activity;
mod display;
mod error;
mod instance;
mod plugin_host;
mod store;
mod supervisor;
mod trigger;

pub use activity::Activity;
pub use display::{Choice, is_secret, masked, picker};
pub use error::Error;
pub use instance::{Instance, OutputSink};
pub use plugin_host::{Catalog, PluginHost};
pub use store::{Installed, Store};
pub use supervisor::{Context, Report, ServiceHook, Supervisor, Wiring};
pub use trigger::{Endpoint, Trigger};
