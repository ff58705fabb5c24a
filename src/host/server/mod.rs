//! The long-running host: one to a home folder, listening on loopback.

mod connections;
mod control;
mod guard;
mod relay;
mod running;
mod shared;

pub use control::{Remote, RemoteError};
pub use running::Server;
