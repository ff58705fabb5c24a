//! What crosses between a plugin and its host.

pub mod go_plugin;
pub mod grpc;
#[cfg(feature = "full")]
pub mod http;
