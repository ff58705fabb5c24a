//! A process group with a private folder. Both end when we do, even by SIGKILL.

use std::fs::{DirBuilder, Permissions, remove_dir_all, set_permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use tokio::process::{Child, Command};

use super::guard::{Entry, GuardHandle, naming};

/// How long a process gets between SIGTERM and SIGKILL, to finish writing its own files.
const GRACE: Duration = Duration::from_millis(500);
const EXIT_POLL: Duration = Duration::from_millis(100);
const BUSY_WAIT: Duration = Duration::from_millis(500);
const BUSY_POLL: Duration = Duration::from_millis(2);

/// A process group and its folder. Dropping it kills the one and removes the other.
///
/// End it soon after waiting for its leader: from then on, only other members reserve its ID.
pub struct Group {
    id: Option<Pid>,
    folder: PathBuf,
    entry: Entry,
}

impl Group {
    /// An empty group, with a new folder under `root` that only this user can enter.
    pub fn new(root: &Path) -> io::Result<Self> {
        let entry = Entry::new(root)?;
        let folder = entry.folder();
        DirBuilder::new().mode(0o700).create(&folder).map_err(naming(root))?;
        Ok(Self { id: None, folder, entry })
    }

    /// The group's private folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Keeps the guard of its root running after the group is gone, ready for the next.
    pub fn guard(&self) -> GuardHandle {
        self.entry.guard()
    }

    /// Starts `command` as the group's leader, in place of any earlier members.
    pub fn spawn(&mut self, command: &mut Command) -> io::Result<Child> {
        self.kill();
        self.entry.announce(command.as_std_mut())?;
        let child = spawn_when_free(command.process_group(0).kill_on_drop(true))?;
        self.id = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        self.entry.identify(self.id.ok_or_else(|| io::Error::other("the process has no ID"))?)?;
        Ok(child)
    }

    /// Returns soon after the leader has exited. Unlike waiting for it, this keeps the group's ID reserved.
    pub async fn leader_exit(&self) {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        loop {
            tokio::time::sleep(EXIT_POLL).await;
            let Some(Ok(None)) = self.id.map(|id| waitid(WaitId::Pid(id), peek)) else { return };
        }
    }

    /// Ends the group: politely for as long as `child` needs, within a bound, then by force.
    pub async fn end(mut self, mut child: Child) {
        self.signal(Signal::TERM);
        let _ = tokio::time::timeout(GRACE, child.wait()).await;
        self.kill();
        let _ = child.kill().await;
        // The folder may be large, or the disk slow.
        let _ = tokio::task::spawn_blocking(|| drop(self)).await;
    }

    fn kill(&mut self) {
        self.signal(Signal::KILL);
        if self.id.take().is_some() {
            self.entry.clear();
        }
    }

    fn signal(&self, signal: Signal) {
        // It fails only if no process is left.
        let _ = self.id.map(|id| kill_process_group(id, signal));
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        let _ = remove_folder(&self.folder);
    }
}

/// Removes a folder that a child has worked in. It tries twice, since a dying child may still
/// finish one write, and some tools make read-only folders.
pub fn remove_folder(folder: &Path) -> io::Result<()> {
    remove_dir_all(folder).or_else(|_| {
        make_folders_writable(folder);
        remove_dir_all(folder)
    })
}

/// A program that has just been written cannot run while a child that another thread is starting
/// still shares its descriptor.
fn spawn_when_free(command: &mut Command) -> io::Result<Child> {
    let since = Instant::now();
    loop {
        match command.spawn() {
            Err(error)
                if error.kind() == io::ErrorKind::ExecutableFileBusy
                    && since.elapsed() < BUSY_WAIT =>
            {
                std::thread::sleep(BUSY_POLL);
            }
            result => return result,
        }
    }
}

/// Follows no link, so nothing outside `root` changes.
fn make_folders_writable(root: &Path) {
    let mut paths = vec![root.to_owned()];
    while let Some(path) = paths.pop() {
        if path.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            let _ = set_permissions(&path, Permissions::from_mode(0o700));
            paths.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs::{self, File};

    use super::*;

    #[tokio::test]
    async fn a_program_that_is_still_open_for_writing_starts_once_it_is_closed() {
        let root = tempfile::tempdir().unwrap();
        let mut group = Group::new(root.path()).unwrap();
        let program = group.folder().join("true");
        fs::copy("/bin/true", &program).unwrap();
        let writer = File::options().append(true).open(&program).unwrap();
        let refusal = group.spawn(&mut Command::new(&program)).unwrap_err();
        assert_eq!(refusal.kind(), io::ErrorKind::ExecutableFileBusy);

        std::thread::spawn(move || {
            std::thread::sleep(BUSY_POLL * 5);
            drop(writer);
        });
        let mut child = group.spawn(&mut Command::new(&program)).unwrap();
        assert!(child.wait().await.unwrap().success());
    }
}
