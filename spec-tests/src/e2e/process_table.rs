//! The machine's processes: from `/proc` on Linux, where `ps` may be missing, and else from `ps`.

use std::fs;
use std::process::Command;

const HAS_PROC: bool = cfg!(target_os = "linux");

/// A process that is more than a zombie.
#[derive(Debug)]
pub(super) struct Process {
    pub(super) pid: u32,
    /// Its arguments, each followed by a space.
    pub(super) command: String,
    /// Its variables, in one string.
    pub(super) environment: String,
}

/// Whether the process exists and is more than a zombie.
pub fn is_alive(pid: u32) -> bool {
    if HAS_PROC {
        fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
    } else {
        ps("axww").iter().any(|(listed, _)| *listed == pid)
    }
}

pub(super) fn live_processes() -> Vec<Process> {
    if HAS_PROC { from_proc() } else { from_ps() }
}

fn from_proc() -> Vec<Process> {
    let entries = fs::read_dir("/proc").unwrap().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let read = |pid: u32| {
        let [command, environment] = ["cmdline", "environ"].map(|file| {
            let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
            String::from_utf8_lossy(&bytes).replace('\0', " ")
        });
        Process { pid, command, environment }
    };
    pids.map(read).filter(|process| is_alive(process.pid)).collect()
}

fn from_ps() -> Vec<Process> {
    // With `e`, the variables follow the command, and nothing marks where they begin.
    let commands = ps("axww");
    let join = |(pid, environment): (u32, String)| {
        let (_, command) = commands.iter().find(|(other, _)| *other == pid)?;
        Some(Process { pid, command: format!("{command} "), environment })
    };
    ps("axeww").into_iter().filter_map(join).collect()
}

/// The ID and the command column of each live process.
fn ps(options: &str) -> Vec<(u32, String)> {
    let columns = ["-o", "pid=", "-o", "state=", "-o", "command="];
    let output = Command::new("ps").arg(options).args(columns).output().expect("needs `ps`");
    assert!(output.status.success(), "{output:?}");
    let row = |line: &str| {
        let (pid, rest) = line.trim_start().split_once(' ')?;
        let (state, command) = rest.trim_start().split_once(' ')?;
        Some((pid.parse().ok()?, command.trim().into())).filter(|_| !state.starts_with('Z'))
    };
    String::from_utf8_lossy(&output.stdout).lines().filter_map(row).collect()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::process::Stdio;

    use super::*;
    use crate::e2e::{eventually, wait_until};

    #[test]
    #[ignore = "needs ps"]
    fn ps_shows_what_proc_does() {
        let mut command = Command::new("cat");
        command.arg("-").env("MARK", "a b").stdin(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let pid = child.id();
        let find = |all: Vec<Process>| all.into_iter().find(|process| process.pid == pid);
        eventually("its start", || find(from_proc()).filter(|it| it.command == "cat - "));
        let process = find(from_ps()).unwrap();
        assert_eq!(process.command, "cat - ");
        assert!(process.environment.contains("MARK=a b"), "{process:?}");

        child.kill().unwrap();
        wait_until("it to be a zombie", || !is_alive(pid));
        assert!(find(from_ps()).is_none());
        child.wait().unwrap();
    }
}
