//! HashiCorp's go-plugin protocol in both roles, always with mutual TLS.
//!
//! The host starts the plugin with its certificate in the environment. The plugin prints one
//! [`Handshake`] line with its socket and its own certificate. The host connects, and announces
//! through the broker a second socket on which it serves the plugin.

mod conventions;
mod handshake;
mod host_role;
mod http2;
mod pb;
mod plugin_role;
mod tls;

pub use conventions::socket_root;
pub use handshake::Handshake;
pub use host_role::{Invitation, Link};
pub use http2::{Channel, GrpcService, serve_connection};
pub use plugin_role::serve_plugin;
pub use tls::{Identity, Tls};
