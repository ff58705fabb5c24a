//! Child processes whose output is kept in files, so that none ever blocks on a pipe.

use std::fs;
use std::process::{Child, Command, ExitStatus};

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::{assert_has, eventually};

/// A child process. Dropping it kills it.
pub struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    /// Starts `command`.
    pub fn start(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        let child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        Self { child, stdout, stderr }
    }

    /// Its process ID.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// What it has written to standard error so far.
    pub fn stderr(&self) -> String {
        read(&self.stderr)
    }

    /// Waits for its first line of output.
    pub fn first_line(&mut self) -> String {
        eventually("a first line of output", || {
            assert_eq!(self.child.try_wait().unwrap(), None, "it exited: {}", self.stderr());
            read(&self.stdout).split_once('\n').map(|(line, _)| line.into())
        })
    }

    /// Waits for it to exit.
    pub fn finish(mut self) -> Finished {
        let status = eventually("a process to exit", || self.child.try_wait().unwrap());
        Finished { status, stdout: read(&self.stdout), stderr: self.stderr() }
    }

    /// Signals it, and waits for it to exit.
    pub fn stop(self, with: Signal) -> Finished {
        signal(self.pid(), with);
        self.finish()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            if std::thread::panicking() {
                eprintln!("stderr of process {}:\n{}", self.pid(), self.stderr());
            }
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into()
}

/// A process that has exited.
#[derive(Debug)]
#[must_use = "say whether it should have succeeded"]
pub struct Finished {
    /// How it ended.
    pub status: ExitStatus,
    /// Its results.
    pub stdout: String,
    /// Its messages.
    pub stderr: String,
}

impl Finished {
    /// Asserts success, and returns standard output.
    #[track_caller]
    pub fn ok(self) -> String {
        assert!(self.status.success(), "{}\n{}\n{}", self.status, self.stdout, self.stderr);
        self.stdout
    }

    /// Asserts success, and parses standard output.
    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// Asserts success with a message that contains `part`.
    #[track_caller]
    pub fn says(self, part: &str) {
        assert_has(&self.stderr, part);
        self.ok();
    }

    /// Asserts exit code 1, no result and a message that contains `part`. Returns the message.
    #[track_caller]
    pub fn fails(self, part: &str) -> String {
        assert_eq!((self.status.code(), &*self.stdout), (Some(1), ""), "{}", self.stderr);
        assert_has(&self.stderr, part);
        self.stderr
    }
}

/// Signals a process that the test started, directly or not.
pub fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), signal).unwrap();
}
