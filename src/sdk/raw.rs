//! The layer under the SDK, for tools that test hosts and plugins. No part of the stable interface.

pub use super::serve::serve_with_channel;
pub use crate::transport::{Channel, GrpcService, socket_root};
pub use crate::wire::{HostClient, HostService, MAX_MESSAGE_BYTES, pb};
