//! HashiCorp's go-plugin protocol in both roles, always with mutual TLS.
//!
//! The host starts the plugin with its certificate in the environment. The plugin prints one
//! [`Handshake`] line with its socket and its own certificate. The host connects, and announces
//! through the broker a second socket on which it serves the plugin.

mod handshake;
mod host_role;
mod http2;
mod plugin_role;
mod tls;

pub use handshake::Handshake;
pub use host_role::{Invitation, Link};
pub use http2::{Channel, GrpcService, serve_connection};
pub use plugin_role::serve_plugin;
pub use tls::{Identity, Tls};

mod pb {
    tonic::include_proto!("plugin");
}

const COOKIE: (&str, &str) = ("KANDEV_PLUGIN", "kandev-plugin-v1");
const CERTIFICATE_VARIABLE: &str = "PLUGIN_CLIENT_CERT";
const SOCKET_FOLDER_VARIABLE: &str = "PLUGIN_UNIX_SOCKET_DIR";
const HOST_BROKER_ID: u32 = 1;
const HEALTH_SERVICE: &str = "plugin";

/// Where to make a folder for sockets: the temporary folder, unless its path leaves a socket's
/// name no room within the 104 bytes that every Unix allows.
pub fn socket_root() -> std::path::PathBuf {
    let temporary = std::env::temp_dir();
    let usable = |path: &str| path.len() <= 48 && path.starts_with('/') && !path.contains('|');
    if temporary.to_str().is_some_and(usable) { temporary } else { "/tmp".into() }
}
