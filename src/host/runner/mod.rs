//! One completion on an ACP agent. Each agent process serves one prompt and is then ended.

mod agent;
mod answer;
mod launcher;
mod queue;
mod redact;
mod rpc;
mod session;
mod spares;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::runtime::Handle;
use tokio::task::yield_now;
use tokio::time::{sleep, timeout};

use crate::invocation::{
    DefaultSource, Error, MAX_REQUEST_BYTES, Profile, ProfileId, ProfileSource, Reason, Runner,
};
use agent::ReadyAgent;
pub use answer::MAX_ANSWER_BYTES;
use launcher::Launcher;
use queue::{Queue, Slot};
pub use session::Session;
use spares::Spares;

/// The next spare starts once an answer has taken this long, or else after it. Agents compute as
/// they take a prompt, and a start beside that would slow the call.
const QUICK_ANSWER: Duration = Duration::from_millis(250);
/// Ending an agent and starting the next wait this long, so as not to compete with the reply,
/// unless other calls need the slot.
const REPLY_HEAD_START: Duration = Duration::from_millis(1);

/// Bounds on agents.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The longest that a call may take, waiting included. A caller's deadline can shorten it.
    pub timeout: Duration,
    /// Agents that serve calls at once. One caller gets at most three quarters of them.
    pub max_agents: usize,
    /// Calls of one caller that may wait for an agent.
    pub max_queued: usize,
    /// Agents kept started for coming calls, one to a profile. Zero turns that off.
    pub max_spares: usize,
    /// How long a spare waits. It keeps the instruction files that it read at its start.
    pub spare_lifetime: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_mins(5),
            max_agents: 16,
            max_queued: 128,
            max_spares: 4,
            spare_lifetime: Duration::from_mins(5),
        }
    }
}

/// The [`Runner`] that starts ACP agents.
pub struct AcpRunner {
    profiles: Arc<dyn ProfileSource>,
    timeout: Duration,
    queue: Queue,
    spares: Arc<Spares>,
    launcher: Launcher,
}

impl AcpRunner {
    /// A runner that looks profiles up in `profiles`, and whose agents work under `folder`.
    pub fn new(profiles: Arc<dyn ProfileSource>, limits: &Limits, folder: PathBuf) -> Self {
        let launcher = Launcher::new(folder);
        Self {
            profiles,
            timeout: limits.timeout,
            queue: Queue::new(limits),
            spares: Spares::new(limits, launcher.clone()).into(),
            launcher,
        }
    }

    /// Keeps a spare for the default and ends those that are out of date, until dropped.
    pub async fn tend_spares(&self, default: &dyn DefaultSource) {
        self.spares.tend(default, &*self.profiles).await;
    }

    /// Ends the spares, and waits until every agent is gone. End the calls first.
    pub async fn shutdown(&self) {
        self.spares.close();
        self.launcher.work.close();
        self.launcher.work.wait().await;
    }

    async fn dispatch(&self, caller: &str, id: &ProfileId, prompt: &str) -> Result<String, Error> {
        let (_admission, slot) = self.queue.enter(caller).await?;
        let slot = Arc::new(slot);
        let profile = self.profiles.eligible(id).await?;
        let mut usage = Usage { runner: self, slot: &slot, profile, agent: None };
        let agent = loop {
            let agent = match self.spares.take(&usage.profile).await {
                Some(spare) => spare.occupying(slot.clone()),
                // Also when the spare was dead: it was sent no prompt, and the profile is the same.
                None => {
                    let definition = usage.profile.agent.clone();
                    ReadyAgent::start(definition, Some(slot.clone()), &self.launcher).await?
                }
            };
            // R9: an agent's start leaves the operator time to disable or edit the profile.
            let current = self.profiles.eligible(id).await?;
            if current == usage.profile {
                break usage.agent.insert(agent);
            }
            usage.profile = current;
        };

        let mut answer = std::pin::pin!(agent.complete(prompt));
        if let Ok(answer) = timeout(QUICK_ANSWER, &mut answer).await {
            return Ok(answer?);
        }
        self.spares.refill(&usage.profile);
        Ok(answer.await?)
    }
}

/// A call's use of a profile. However the call ends, its agent is ended and a spare is started.
struct Usage<'a> {
    runner: &'a AcpRunner,
    slot: &'a Slot,
    profile: Profile,
    agent: Option<ReadyAgent>,
}

impl Drop for Usage<'_> {
    fn drop(&mut self) {
        let Ok(runtime) = Handle::try_current() else { return };
        let (spares, profile, agent) =
            (self.runner.spares.clone(), self.profile.clone(), self.agent.take());
        let is_urgent = self.slot.is_scarce();
        let afterwards = async move {
            if is_urgent {
                yield_now().await;
            } else {
                sleep(REPLY_HEAD_START).await;
            }
            drop(agent);
            spares.refill(&profile);
        };
        self.runner.launcher.work.spawn_on(afterwards, &runtime);
    }
}

#[async_trait]
impl Runner for AcpRunner {
    async fn run(&self, caller: &str, profile: &ProfileId, prompt: &str) -> Result<String, Error> {
        if prompt.is_empty() {
            return Err(Error::empty_prompt());
        }
        if prompt.len() > MAX_REQUEST_BYTES {
            return Err(Error::too_large());
        }
        timeout(self.timeout, self.dispatch(caller, profile, prompt)).await.unwrap_or_else(|_| {
            let message = format!("no answer within {}", humantime::format_duration(self.timeout));
            Err(Error::new(Reason::DeadlineExceeded, message))
        })
    }
}
