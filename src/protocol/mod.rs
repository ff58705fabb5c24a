//! What crosses between a plugin and its host.

mod details;
pub mod go_plugin;
pub mod grpc;
#[cfg(feature = "full")]
pub mod http;

pub use details::without_unreadable_details;
