//! The limits on a package, which `pack` and `install` both apply.

use std::path::Path;

use super::Error;

/// The most that a package may hold once unpacked, in bytes.
pub const MAX_BYTES: u64 = 200 << 20;
/// The most files and folders that a package may hold.
pub const MAX_ENTRIES: usize = 10_000;
/// The longest path of a file within a package.
pub(super) const MAX_PATH_BYTES: usize = 1024;
const MAX_DEPTH: usize = 32;

/// What a package has used of its limits.
#[derive(Default)]
pub(super) struct Budget {
    bytes: u64,
    entries: usize,
}

impl Budget {
    /// Counts one file or folder. `name` is its path within the package.
    pub(super) fn spend(&mut self, name: &Path, bytes: u64) -> Result<(), Error> {
        self.bytes = self.bytes.saturating_add(bytes);
        self.entries += 1;
        let fault = if self.bytes > MAX_BYTES {
            format!("takes the plugin past {} MiB", MAX_BYTES >> 20)
        } else if self.entries > MAX_ENTRIES {
            format!("takes the plugin past {MAX_ENTRIES} files")
        } else if name.components().count() > MAX_DEPTH {
            format!("is more than {MAX_DEPTH} folders deep")
        } else if name.as_os_str().len() > MAX_PATH_BYTES {
            format!("has a path of over {MAX_PATH_BYTES} bytes")
        } else {
            return Ok(());
        };
        Err(Error::file(name, fault))
    }
}
