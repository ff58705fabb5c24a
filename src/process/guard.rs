//! The process that ends our groups and removes their folders if we die, even by SIGKILL.
//!
//! It sleeps on a pipe that only we hold, and reads the list of groups from a file once that closes.
//! So a group costs a few small writes, and no process of its own.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

/// The length of each line of the list. The page size is a multiple of it, so no line spans two
/// pages, and a process that is killed as it writes one leaves either the old line or the new.
const LINE_BYTES: usize = 32;
/// The least time between two replacements of a guard that keeps being killed.
const REPLACEMENT_PAUSE: Duration = Duration::from_millis(100);

/// One for each folder that has groups under it.
static GUARDS: Mutex<Vec<Weak<Guard>>> = Mutex::new(Vec::new());

/// Keeps a guard running while it has no group.
pub struct GuardHandle {
    _guard: Arc<Guard>,
}

struct Guard {
    process: Mutex<Child>,
    root: PathBuf,
    /// Starts the name of each of its folders.
    prefix: String,
    list: File,
    lines_in_use: Mutex<Vec<bool>>,
}

impl Guard {
    fn shared(root: &Path) -> io::Result<Arc<Self>> {
        let mut guards = lock(&GUARDS);
        guards.retain(|guard| guard.strong_count() > 0);
        if let Some(guard) = guards.iter().filter_map(Weak::upgrade).find(|it| it.root == root) {
            guard.revive()?;
            return Ok(guard);
        }
        let prefix = format!("utility-host-{}", random_name()?);
        let list = tempfile::tempfile_in(root).map_err(naming(root))?;
        let process = start(&root.join(&prefix), &list)?.into();
        let lines_in_use = Mutex::default();
        let guard = Arc::new(Self { process, root: root.into(), prefix, list, lines_in_use });
        let watched = Arc::downgrade(&guard);
        guards.push(watched.clone());
        // With no thread to spare, a killed guard is still replaced when the next group is made.
        let _ = std::thread::Builder::new().spawn(move || replace_when_killed(&watched));
        Ok(guard)
    }

    /// If its process was killed, another takes over the list.
    fn revive(&self) -> io::Result<()> {
        let mut process = lock(&self.process);
        if !matches!(process.try_wait(), Ok(None)) {
            *process = start(&self.root.join(&self.prefix), &self.list)?;
        }
        Ok(())
    }

    fn write(&self, line: usize, text: &str) -> io::Result<()> {
        let text = format!("{text:width$}\n", width = LINE_BYTES - 1);
        self.list.write_all_at(text.as_bytes(), (line * LINE_BYTES) as u64)
    }
}

fn start(prefix: &Path, list: &File) -> io::Result<Child> {
    Command::new("/bin/sh")
        .args(["-c", include_str!("guard.sh"), "utility-host-guard"])
        .arg(prefix)
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(list.try_clone()?)
        .stderr(Stdio::null())
        // Out of reach of a signal to our own group.
        .process_group(0)
        .spawn()
        .map_err(|error| {
            io::Error::other(format!("cannot start /bin/sh, which guards child processes: {error}"))
        })
}

/// Returns once the guard has been dropped, or has proved unable to run.
fn replace_when_killed(guard: &Weak<Guard>) {
    while let Some(pid) = guard.upgrade().map(|it| Pid::from_child(&lock(&it.process))) {
        // This leaves the exit status for `revive` or `drop` to collect.
        let exit = waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
        if let Some(status) = exit.ok().flatten().and_then(|exit| exit.exit_status()) {
            tracing::warn!(status, "/bin/sh did not run the guard; children may outlive a crash");
            return;
        }
        // If the start fails, it is tried again after the pause.
        let _ = guard.upgrade().map(|it| it.revive());
        std::thread::sleep(REPLACEMENT_PAUSE);
    }
}

/// Adds `path` to an error's message.
pub(super) fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

impl Drop for Guard {
    fn drop(&mut self) {
        let mut process = lock(&self.process);
        let _ = process.kill().and_then(|()| process.wait());
    }
}

/// One group's line in a guard's list. Dropping it clears the line.
pub(super) struct Entry {
    guard: Arc<Guard>,
    line: usize,
    name: String,
}

impl Entry {
    pub(super) fn new(root: &Path) -> io::Result<Self> {
        let guard = Guard::shared(root)?;
        let name = format!("{}{}", guard.prefix, random_name()?);
        let mut in_use = lock(&guard.lines_in_use);
        let line = in_use.iter().position(|used| !used).unwrap_or(in_use.len());
        if line == in_use.len() {
            guard.write(line, "").map_err(naming(root))?;
            in_use.push(false);
        }
        in_use[line] = true;
        drop(in_use);
        Ok(Self { guard, line, name })
    }

    pub(super) fn guard(&self) -> GuardHandle {
        GuardHandle { _guard: self.guard.clone() }
    }

    /// A new path, which the guard would remove.
    pub(super) fn folder(&self) -> PathBuf {
        self.guard.root.join(&self.name)
    }

    /// Lists a process that is about to start. Until it has an ID, the guard knows it by a variable.
    pub(super) fn announce(&self, command: &mut Command) -> io::Result<()> {
        self.guard.write(self.line, &self.name)?;
        command.env("UTILITY_HOST_GROUP", &self.name);
        Ok(())
    }

    pub(super) fn identify(&self, group: Pid) -> io::Result<()> {
        self.guard.write(self.line, &format!("-{}", group.as_raw_pid()))
    }

    pub(super) fn clear(&self) {
        // The line exists already, so this needs no room on the disk.
        let _ = self.guard.write(self.line, "");
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.clear();
        lock(&self.guard.lines_in_use)[self.line] = false;
    }
}

/// Eight characters that other users cannot guess.
fn random_name() -> io::Result<String> {
    let mut random = fastrand::Rng::with_seed(getrandom::u64()?);
    Ok(std::iter::repeat_with(|| random.alphanumeric()).take(8).collect())
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Read;
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    /// A group that ignores SIGTERM, and exits with 0 when its input ends.
    fn start_stubborn(entry: &Entry) -> Child {
        fs::create_dir(entry.folder()).unwrap();
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "trap '' TERM; echo; exec cat"]).process_group(0);
        entry.announce(&mut command).unwrap();
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        child
    }

    #[test]
    fn it_ends_listed_and_starting_groups_and_touches_nothing_else() {
        let root = tempfile::Builder::new().prefix("a *\n-b").tempdir().unwrap();
        let stranger = root.path().join("utility-host-of-another");
        fs::create_dir(&stranger).unwrap();
        let [ended, listed, starting] = [(); 3].map(|()| Entry::new(root.path()).unwrap());
        let children = [&ended, &listed, &starting].map(start_stubborn);
        ended.identify(Pid::from_child(&children[0])).unwrap();
        listed.identify(Pid::from_child(&children[1])).unwrap();
        drop(ended);

        // This closes its input, as our death would.
        lock(&listed.guard.process).wait().unwrap();
        let signals = children.map(|mut child| child.wait().unwrap().signal());
        assert_eq!(signals, [None, Some(9), Some(9)]);
        let left = fs::read_dir(&root).unwrap().map(|entry| entry.unwrap().path());
        assert_eq!(Vec::from_iter(left), [stranger]);
    }

    #[test]
    fn lines_are_reused() {
        let root = tempfile::tempdir().unwrap();
        let new = || Entry::new(root.path()).unwrap();
        let _first = new();
        assert_eq!([(); 2].map(|()| new().line), [1, 1]);
    }

    #[test]
    fn once_it_is_killed_the_next_group_starts_one_that_knows_the_earlier_groups() {
        let root = tempfile::tempdir().unwrap();
        let earlier = Entry::new(root.path()).unwrap();
        let mut child = start_stubborn(&earlier);
        lock(&earlier.guard.process).kill().unwrap();
        lock(&earlier.guard.process).wait().unwrap();

        let later = Entry::new(root.path()).unwrap();
        lock(&later.guard.process).wait().unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(9));
    }
}
