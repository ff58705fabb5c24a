//! The limits on a package's size.

use std::path::Path;

use super::Error;

/// The most that a package may hold once unpacked, in bytes.
pub const MAX_BYTES: u64 = 200 << 20;
/// The most files and folders that a package may hold.
pub const MAX_ENTRIES: usize = 10_000;

/// What a package has used of its limits.
#[derive(Default)]
pub(super) struct Budget {
    bytes: u64,
    entries: usize,
}

impl Budget {
    pub(super) fn spend(&mut self, name: &Path, bytes: u64) -> Result<(), Error> {
        self.bytes = self.bytes.saturating_add(bytes);
        self.entries += 1;
        if self.bytes > MAX_BYTES {
            return Err(Error::file(
                name,
                format!("takes the plugin past {} MiB", MAX_BYTES >> 20),
            ));
        }
        if self.entries > MAX_ENTRIES {
            return Err(Error::file(name, format!("takes the plugin past {MAX_ENTRIES} files")));
        }
        Ok(())
    }
}
