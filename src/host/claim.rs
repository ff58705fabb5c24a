//! Makes one host the only one on a home folder, and lets commands find it.
//!
//! The host locks the folder itself, which cannot be deleted from under it as a file can. Its address
//! is in `serve.lock`, which it locks too, and writes again if that goes missing.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::net::SocketAddr;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const ADDRESS_FILE: &str = "serve.lock";
const UPKEEP_INTERVAL: Duration = Duration::from_secs(1);
/// How long a host gets to write its address.
const ADDRESS_WAIT: Duration = Duration::from_secs(10);

/// A home's one running host holds this.
pub(super) struct Claim {
    home: PathBuf,
    _folder: File,
    address_file: Option<File>,
}

impl Claim {
    /// Fails if a host is running on `home`.
    pub(super) fn take(home: &Path) -> io::Result<Self> {
        let folder = lock_or_find(home)?.map_err(|address| {
            io::Error::other(format!("a host is already running on this home, at {address}"))
        })?;
        Ok(Self { home: home.into(), _folder: folder, address_file: None })
    }

    /// Tells commands where the host listens.
    pub(super) fn publish(&mut self, address: SocketAddr) -> io::Result<()> {
        // Under another name at first, so that nobody reads half an address.
        let (path, draft) = (self.home.join(ADDRESS_FILE), self.home.join(".serve.lock.new"));
        let write = || -> io::Result<File> {
            let mut options = File::options();
            let mut file =
                options.write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
            file.lock()?;
            write!(file, "{address}")?;
            fs::rename(&draft, &path).map(|()| file)
        };
        let file = write().map_err(|e| io::Error::other(format!("{}: {e}", path.display())))?;
        self.address_file = Some(file);
        Ok(())
    }

    /// Publishes `address` again whenever its file has been deleted or changed, until dropped.
    pub(super) async fn keep_published(&mut self, address: SocketAddr) {
        loop {
            tokio::time::sleep(UPKEEP_INTERVAL).await;
            if published(&self.home) != Some(address) {
                // If this fails, commands say that the address is missing.
                let _ = self.publish(address);
            }
        }
    }
}

/// The address of the host that is running on `home`, if one is.
pub(super) fn running_host(home: &Path) -> io::Result<Option<SocketAddr>> {
    Ok(lock_or_find(home)?.err())
}

/// The locked folder, or else the address of the host that has locked it.
fn lock_or_find(home: &Path) -> io::Result<Result<File, SocketAddr>> {
    let (folder, since) = (File::open(home)?, Instant::now());
    loop {
        if let Some(address) = published(home) {
            return Ok(Err(address));
        }
        match folder.try_lock() {
            Ok(()) => return Ok(Ok(folder)),
            Err(TryLockError::Error(error)) => return Err(error),
            // Another command is looking too, or a host has yet to write its address.
            Err(TryLockError::WouldBlock) if since.elapsed() < ADDRESS_WAIT => {
                std::thread::sleep(since.elapsed() / 8);
            }
            Err(TryLockError::WouldBlock) => {
                return Err(io::Error::other(format!(
                    "a host is running on this home, but {ADDRESS_FILE} lacks its address; restart it"
                )));
            }
        }
    }
}

/// A file that nobody has locked was left by a host that is gone.
fn published(home: &Path) -> Option<SocketAddr> {
    let file = File::open(home.join(ADDRESS_FILE)).ok()?;
    let Err(TryLockError::WouldBlock) = file.try_lock_shared() else { return None };
    io::read_to_string(file).ok()?.parse().ok()
}
