//! Keeps root out of another user's home folder.
//!
//! What root wrote there would be private to root, and root would run the agents and plugins that
//! the user has named.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::process::geteuid;

/// Fails if this process is root and `home` is another user's, or would be made in a folder of the
/// user who ran `sudo`.
pub(super) fn check(home: &Path) -> io::Result<()> {
    let nearest = home.ancestors().find_map(|folder| Some((folder, folder.metadata().ok()?.uid())));
    let Some((folder, owner)) = nearest.filter(|_| geteuid().is_root()) else { return Ok(()) };
    let ran_sudo = std::env::var("SUDO_UID").is_ok_and(|user| user == owner.to_string());
    if owner != 0 && (folder == home || ran_sudo) {
        return Err(io::Error::other(format!(
            "belongs to user {owner}, who could not read what root wrote there; run this command \
             as that user, or give root a --home of its own"
        )));
    }
    Ok(())
}
