//! What a host must make of any bytes that arrive on a utility RPC.
//!
//! [`Request::read`] decodes them with no help from a protobuf or gRPC library, and notes each
//! [`Feature`] that sets them apart from a plain request. [`Reading::allowed`] then gives the right
//! outcomes. `audit fuzz`, `audit vectors` and the coverage-guided fuzzers all judge by this.

mod allowed;
mod feature;
mod message;
mod request;

pub use allowed::{Allowed, Refusal, Run};
pub use feature::{Duty, Feature, Features};
pub use message::{Field, Fields, Rpc};
pub use request::{Frame, MAX_MESSAGE_BYTES, Reading, Request};
