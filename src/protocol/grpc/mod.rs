//! The Kandev plugin protocol: generated messages, and the two gRPC adapters of [`Host`].

mod client;
mod codec;
mod config;
mod deadline;
#[cfg(feature = "full")]
mod gzip;
mod host;
mod limits;
pub mod pb;
mod server;
pub mod status;
mod unary;

pub use client::HostClient;
pub use config::{Config, from_struct, to_struct};
pub use deadline::with_timeout;
pub use host::{Host, StateScope};
pub use limits::MAX_MESSAGE_BYTES;
pub use pb::host_method;
pub use server::HostService;
pub use unary::{Unary, unary};
