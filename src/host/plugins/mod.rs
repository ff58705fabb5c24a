//! Installed plugins: their store, their processes, and what the host serves them.
//!
//! Nothing here can reach the settings or the runner, except through the core's ports.

mod activity;
mod capabilities;
mod display;
mod endpoint;
mod error;
mod events;
mod instance;
pub mod kandev_limits;
mod methods;
mod plugin_host;
mod storage;
mod store;
mod supervisor;
mod trigger;
mod variables;
mod wiring;

pub use activity::Activity;
pub use capabilities::{required_capability, with_capability_checks};
pub use display::{Choice, is_secret, masked, picker};
pub use endpoint::Endpoint;
pub use error::Error;
pub use events::{EventBus, EventQueue};
pub use instance::{Instance, OutputSink};
pub use methods::PluginResources;
pub use plugin_host::PluginHost;
pub use storage::{StateKey, Storage};
pub use store::{Installed, Store};
pub use supervisor::{Report, Supervisor};
pub use trigger::{Trigger, add_header, new_event};
pub use variables::Variables;
pub use wiring::{Catalog, Context, ServiceHook, Wiring};
