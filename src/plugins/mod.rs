//! Plugins: their manifests, packages, configuration and processes.
//!
//! Nothing here can reach the settings or the runner, except through the core's ports.

mod activity;
mod checksums;
mod error;
mod instance;
mod manifest;
pub mod package;
mod plugin_host;
mod schema;
mod store;
mod supervisor;
mod trigger;
mod yaml;

pub use crate::process::MASK;
pub use activity::Activity;
pub use error::Error;
pub use instance::{Instance, OutputSink};
pub use manifest::{Manifest, Webhook};
pub use plugin_host::{Catalog, PluginHost};
pub use schema::{Changes, Choice, Field, FieldKind, Schema, is_vault_reference, picker};
pub use store::{Installed, Store};
pub use supervisor::{Context, Report, ServiceHook, Supervisor, Wiring};
pub use trigger::{Endpoint, Trigger};

// What the layers above need in order to speak of plugins.
pub use crate::wire::{Config, Host, pb, to_struct};
