//! The duties of a container's first process.
//!
//! The kernel gives it every orphan to reap, and drops each signal that it has no handler for.
//! Reaping any child would take exit statuses from the code that waits for them, so the first process
//! does only this, and runs the command in a second.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::time::Duration;

use futures_util::future::select_all;
use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, getpid, kill_process, wait};
use tokio::signal::unix::{self, SignalKind};

const FORWARDED: [Signal; 4] = [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT];
/// Our exit kills every other process, and the guard needs a moment to remove its folders.
const CLEAN_UP_WAIT: Duration = Duration::from_secs(2);

/// If this is process 1, runs the program again as its child, and gives the code to exit with.
pub fn run_under_init() -> io::Result<Option<ExitCode>> {
    if !getpid().is_init() {
        return Ok(None);
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(supervise()).map(Some)
}

async fn supervise() -> io::Result<ExitCode> {
    let mut exits = unix::signal(SignalKind::child())?;
    let listen = |signal: &Signal| unix::signal(SignalKind::from_raw(signal.as_raw()));
    let mut signals = FORWARDED.iter().map(listen).collect::<io::Result<Vec<_>>>()?;

    let mut arguments = std::env::args_os();
    let name = arguments.next().unwrap_or_default();
    // A bare root has no /proc to ask.
    let program = std::env::current_exe().unwrap_or_else(|_| name.clone().into());
    let child = Pid::from_child(&Command::new(program).arg0(name).args(arguments).spawn()?);

    let status = loop {
        tokio::select! {
            status = reap(&mut exits, Some(child)) => break status,
            (_, index, _) = select_all(signals.iter_mut().map(|it| Box::pin(it.recv()))) => {
                let _ = kill_process(child, FORWARDED[index]);
            }
        }
    };
    let _ = tokio::time::timeout(CLEAN_UP_WAIT, reap(&mut exits, None)).await;
    // As a shell reports it.
    let code = status.and_then(|it| it.exit_status().or(it.terminating_signal().map(|n| 128 + n)));
    Ok(code.map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}

/// Reaps children until `last` has exited, or none is left.
async fn reap(exits: &mut unix::Signal, last: Option<Pid>) -> Option<WaitStatus> {
    loop {
        match wait(WaitOptions::NOHANG).ok()? {
            Some((pid, status)) if Some(pid) == last => return Some(status),
            Some(_) => {}
            None => exits.recv().await?,
        }
    }
}
