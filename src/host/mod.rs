//! The reference host: settings, agents and plugins, wired together.

mod control;
mod guard;
mod home;
mod local;
mod relay;
mod server;

pub use control::{Remote, RemoteError};
pub use home::Home;
pub use local::{Delivery, LocalHost, Options};
pub use server::Server;

pub use crate::plugins::{Error as PluginError, Installed, Manifest, Report, Store, Trigger};
pub use crate::runner::Limits;
pub use crate::settings::Settings;
