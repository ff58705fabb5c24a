//! Starts and ends agents' processes, without holding up the calls.

use std::io;
use std::num::NonZeroUsize;
use std::process::Stdio;
use std::sync::Arc;

use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use super::queue::Slot;
use crate::invocation::Agent;
use crate::process::Group;

/// Clones share their work.
#[derive(Clone)]
pub(super) struct Launcher {
    /// All that must finish before no agent is left.
    pub(super) work: TaskTracker,
    /// More spawning threads than cores would only cost memory.
    threads: Arc<Semaphore>,
}

impl Launcher {
    pub(super) fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        Self { work: TaskTracker::new(), threads: Arc::new(Semaphore::new(cores.max(2))) }
    }

    /// Starts `agent` with its three streams piped. `slot` is held until the process is gone.
    pub(super) async fn launch(
        &self,
        agent: Agent,
        slot: Option<Arc<Slot>>,
    ) -> io::Result<Process> {
        let thread = self.threads.clone().acquire_owned().await;
        let work = self.work.clone();
        // Spawning blocks until the program is loaded, which would stall every other call.
        let spawning = self.work.spawn_blocking(move || {
            let _thread = thread;
            let (group, child) = spawn(&agent)?;
            Ok(Process {
                parts: Some(Parts { group, child, slot }),
                work,
                runtime: Handle::current(),
            })
        });
        spawning.await?
    }
}

fn spawn(agent: &Agent) -> io::Result<(Group, Child)> {
    let Some((program, arguments)) = agent.command.split_first() else {
        return Err(io::Error::other("the profile has no command"));
    };
    // .12: an empty directory of its own, which no caller can choose.
    let mut group = Group::new(&std::path::absolute(std::env::temp_dir())?)?;
    let mut command = Command::new(program);
    command.args(arguments).envs(&agent.env);
    command.current_dir(group.folder()).env("PWD", group.folder());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = group
        .spawn(&mut command)
        .map_err(|error| io::Error::other(format!("cannot start {program:?}: {error}")))?;
    Ok((group, child))
}

/// An agent's process. Dropping it ends its group in the background, off the caller's path.
pub(super) struct Process {
    parts: Option<Parts>,
    work: TaskTracker,
    runtime: Handle,
}

pub(super) struct Parts {
    pub(super) group: Group,
    pub(super) child: Child,
    pub(super) slot: Option<Arc<Slot>>,
}

impl Process {
    pub(super) fn parts(&mut self) -> &mut Parts {
        self.parts.as_mut().expect("only `drop` takes the parts")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(Parts { group, child, slot }) = self.parts.take() {
            let ending = async move {
                group.end(child).await;
                drop(slot);
            };
            self.work.spawn_on(ending, &self.runtime);
        }
    }
}
