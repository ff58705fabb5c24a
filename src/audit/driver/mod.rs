//! The driver protocol, the audit's end of it, and the drivers that come with the audit.

mod client;
pub mod kandev;
pub mod protocol;
pub mod reference;
mod serve;
mod stored;

pub use client::{Driver, Launch, Started, Stop};
pub use protocol::Request;
