//! A process group with a private folder. Both end when we do, even by SIGKILL.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

/// The group's leader. It waits on a pipe that only we hold, so the kernel wakes it however we
/// die. Being there first, it leaves no instant in which a member is unguarded.
const GUARD: &str =
    r#"trap '' TERM HUP; read _; kill -TERM 0; sleep 0.5; rm -rf -- "$1"; kill -KILL 0"#;

/// How long a process gets between SIGTERM and SIGKILL, to finish writing its own files.
const GRACE: Duration = Duration::from_millis(500);

/// A process group and its folder. Dropping it kills the one and removes the other.
pub struct Group {
    // Never waited for while `self` lives, so the group's ID cannot pass to a stranger.
    _guard: Child,
    id: Pid,
    folder: PathBuf,
}

impl Group {
    /// Starts an empty group, with a new folder under `root` that only this user can enter.
    pub fn new(root: &Path) -> io::Result<Self> {
        // Only the name is chosen here, so that the guard is there before the folder.
        let name = tempfile::Builder::new()
            .prefix("utility-host-")
            .rand_bytes(12)
            .disable_cleanup(true)
            .make_in(root, |_| Ok(()))?;
        let guard = Command::new("/bin/sh")
            .args(["-c", GUARD, "utility-host-guard"])
            .arg(name.path())
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let id = guard.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let group = Self {
            id: id.ok_or_else(|| io::Error::other("the guard process has no ID"))?,
            _guard: guard,
            folder: name.path().into(),
        };
        DirBuilder::new().mode(0o700).create(&group.folder).map_err(|error| {
            io::Error::new(error.kind(), format!("{}: {error}", root.display()))
        })?;
        Ok(group)
    }

    /// The group's private folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Starts `command` in the group.
    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.process_group(self.id.as_raw_pid()).kill_on_drop(true).spawn()
    }

    /// Ends the group: politely for as long as `child` needs, within a bound, then by force.
    pub async fn end(self, mut child: Child) {
        self.signal(Signal::TERM);
        let _ = tokio::time::timeout(GRACE, child.wait()).await;
        self.kill();
        let _ = child.kill().await;
    }

    fn kill(&self) {
        // The folder goes first, since SIGKILL takes the guard too.
        self.remove_folder();
        self.signal(Signal::KILL);
    }

    fn signal(&self, signal: Signal) {
        // It fails only if no process is left.
        let _ = kill_process_group(self.id, signal);
    }

    fn remove_folder(&self) {
        let _ = std::fs::remove_dir_all(&self.folder);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        // A member may have written to it until its last instant.
        self.remove_folder();
    }
}
