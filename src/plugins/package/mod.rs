//! A plugin's files, as a folder or as a Kandev package: a tar.gz with a manifest and checksums.

mod folder;
mod pack;
mod portable;
mod unpack;

pub use pack::pack;
pub use unpack::{copy_folder, unpack};

/// The most that a package may hold once unpacked, in bytes.
pub const MAX_BYTES: u64 = 200 << 20;
/// The most files and folders that a package may hold.
pub const MAX_ENTRIES: usize = 10_000;

use std::io::{self, Read, Write};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::Error;

const NOT_PLAIN: &str = "is a link or a special file; a plugin holds only plain files and folders";

/// What a package has used of its limits.
#[derive(Default)]
struct Budget {
    bytes: u64,
    entries: usize,
}

impl Budget {
    fn spend(&mut self, name: &Path, bytes: u64) -> Result<(), Error> {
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

/// Copies all of `from`, and returns its SHA-256.
fn copy_hashed(mut from: impl Read, mut to: impl Write) -> io::Result<[u8; 32]> {
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 64 << 10]);
    while let count @ 1.. = from.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
        to.write_all(&buffer[..count])?;
    }
    Ok(hasher.finalize().into())
}
