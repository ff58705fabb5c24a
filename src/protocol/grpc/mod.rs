//! The Kandev plugin protocol: generated messages, and the two gRPC adapters of [`Host`].

mod client;
mod config;
mod deadline;
mod host;
pub mod pb;
mod server;
pub mod status;
mod unary;

pub use client::HostClient;
pub use config::{Config, from_struct, to_struct};
pub use deadline::with_timeout;
pub use host::Host;
pub use server::HostService;
pub use unary::{Unary, unary};

/// The largest message other than a request to the host: a 16 MiB body or answer, and its fields.
pub const MAX_MESSAGE_BYTES: usize = 18 << 20;
