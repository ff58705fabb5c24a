//! Starts and ends agents' processes, without holding up the calls.

use std::fs::DirBuilder;
use std::io;
use std::num::NonZeroUsize;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, OnceLock};

use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot};
use tokio_util::task::TaskTracker;

use super::switches;
use crate::invocation::Agent;
use crate::process::{Group, GuardHandle};

/// Dropped once an agent's processes are gone, or it is certain that none will start.
pub(super) type ExitNotice = oneshot::Sender<()>;

/// Clones share their work.
#[derive(Clone)]
pub(super) struct Launcher {
    /// All that must finish before no agent is left.
    pub(super) work: TaskTracker,
    /// More spawning threads than cores would only cost memory.
    threads: Arc<Semaphore>,
    /// Each agent gets a folder under this one.
    folder: Arc<Path>,
    /// Kept between agents, or a call that comes alone would start a guard too.
    guard: Arc<OnceLock<GuardHandle>>,
}

impl Launcher {
    pub(super) fn new(folder: PathBuf) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let threads = Arc::new(Semaphore::new(cores.max(2)));
        Self { work: TaskTracker::new(), threads, folder: folder.into(), guard: Arc::default() }
    }

    /// Starts `agent` with its three streams piped. `name` is what an earlier start of it called
    /// itself.
    pub(super) async fn launch(
        &self,
        agent: Agent,
        name: Option<&'static str>,
        exit_notice: ExitNotice,
    ) -> io::Result<Process> {
        let thread = self.threads.clone().acquire_owned().await;
        let Self { work, folder, guard, .. } = self.clone();
        // Spawning blocks until the program is loaded, which would stall every other call.
        let spawning = self.work.spawn_blocking(move || {
            let _thread = thread;
            let (group, child) = spawn(&agent, name, &folder)?;
            guard.get_or_init(|| group.guard());
            Ok(Process {
                parts: Some(Parts { group, child, exit_notice }),
                work,
                runtime: Handle::current(),
            })
        });
        spawning.await?
    }
}

fn spawn(agent: &Agent, name: Option<&str>, parent: &Path) -> io::Result<(Group, Child)> {
    let Some((program, arguments)) = agent.command.split_first() else {
        return Err(io::Error::other("the profile has no command"));
    };
    // .12: a new directory of its own, which no caller can choose.
    let mut group = Group::new(parent).or_else(|_| {
        // Users clear their caches while a host runs.
        let _ = DirBuilder::new().recursive(true).mode(0o700).create(parent);
        Group::new(parent)
    })?;
    let mut command = Command::new(program);
    command.args(arguments).envs(&agent.env).envs(switches::set(agent, name, group.folder())?);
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
    exit_notice: ExitNotice,
}

impl Process {
    pub(super) fn parts(&mut self) -> &mut Parts {
        self.parts.as_mut().expect("the parts are taken only at the end")
    }

    /// Ends it now, and returns its notice for a process that takes its place.
    pub(super) async fn end(mut self) -> ExitNotice {
        let Parts { group, child, exit_notice } = self.parts.take().expect("this is the end");
        group.end(child).await;
        exit_notice
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(Parts { group, child, exit_notice }) = self.parts.take() {
            let ending = async move {
                group.end(child).await;
                drop(exit_notice);
            };
            self.work.spawn_on(ending, &self.runtime);
        }
    }
}
