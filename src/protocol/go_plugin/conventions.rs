//! The names and places on which a Kandev host and its plugins agree.

pub(super) const COOKIE: (&str, &str) = ("KANDEV_PLUGIN", "kandev-plugin-v1");
pub(super) const CERTIFICATE_VARIABLE: &str = "PLUGIN_CLIENT_CERT";
pub(super) const SOCKET_FOLDER_VARIABLE: &str = "PLUGIN_UNIX_SOCKET_DIR";
pub(super) const HOST_BROKER_ID: u32 = 1;
pub(super) const HEALTH_SERVICE: &str = "plugin";

/// Where to make a folder for sockets: the temporary folder, unless its path leaves a socket's
/// name no room within the 104 bytes that every Unix allows.
pub fn socket_root() -> std::path::PathBuf {
    let temporary = std::env::temp_dir();
    let usable = |path: &str| path.len() <= 48 && path.starts_with('/') && !path.contains('|');
    if temporary.to_str().is_some_and(usable) { temporary } else { "/tmp".into() }
}
