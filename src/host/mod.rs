//! The reference host: settings, agents and plugins, wired together.

mod agents_folder;
mod claim;
mod home;
mod local;
mod ownership;
mod server;

// Public for the test suite and the fuzzers. These are no part of the stable interface.
#[doc(hidden)]
pub mod instrumented;
#[doc(hidden)]
pub mod plugins;
#[doc(hidden)]
pub mod runner;
#[doc(hidden)]
pub mod scenario;
#[doc(hidden)]
pub mod settings;

pub use home::Home;
pub use local::{Delivery, LocalHost, Options};
pub use plugins::{Error as PluginError, Installed, Report, Store, Trigger, Variables};
pub use runner::Limits;
pub use server::{Remote, RemoteError, Server};
pub use settings::Settings;

pub use crate::package::Manifest;
