//! Runs the dispatcher on tokio: carries out its actions, and tells it what came of them.
//!
//! A call takes its steps in its caller's own task. Each agent has a task from its start to its end.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};

use super::agent::{ReadyAgent, warn_of_silent_spare};
use super::dispatcher::{Action, AgentId, CallId, Caps, Demand, Dispatcher, Event, Step, When};
use super::launcher::{ExitNotice, Launcher};
use super::limits::Limits;
use crate::invocation::{Error, Profile, ProfileId, ProfileSource};

/// How long [`When::AfterReply`] waits.
const REPLY_HEAD_START: Duration = Duration::from_millis(1);
/// A spare that is not ready by then counts as failed, so that no later call inherits its hang.
const SPARE_START_WAIT: Duration = Duration::from_mins(1);

/// An agent's session, from when it is open until the agent is ended.
pub(super) type SharedAgent = Arc<tokio::sync::Mutex<Option<ReadyAgent>>>;

pub(super) struct Shell {
    pub(super) profiles: Arc<dyn ProfileSource>,
    pub(super) launcher: Launcher,
    spare_lifetime: Duration,
    state: Mutex<State>,
}

struct State {
    dispatcher: Dispatcher,
    /// Empty between events, and kept for its memory.
    actions: Vec<Action>,
    last_call: CallId,
    calls: HashMap<CallId, mpsc::UnboundedSender<Step>>,
    agents: HashMap<AgentId, AgentHandle>,
}

struct AgentHandle {
    session: SharedAgent,
    end: oneshot::Sender<When>,
}

impl Shell {
    pub(super) fn new(
        profiles: Arc<dyn ProfileSource>,
        limits: &Limits,
        launcher: Launcher,
    ) -> Self {
        let caps =
            Caps { slots: limits.max_agents, queued: limits.max_queued, spares: limits.max_spares };
        let state = State {
            dispatcher: Dispatcher::new(caps),
            actions: Vec::new(),
            last_call: CallId(0),
            calls: HashMap::new(),
            agents: HashMap::new(),
        };
        Self { profiles, launcher, spare_lifetime: limits.spare_lifetime, state: state.into() }
    }

    /// Names a new call, and gives the channel on which its steps will come.
    pub(super) fn register(&self) -> (CallId, mpsc::UnboundedReceiver<Step>) {
        let (sender, steps) = mpsc::unbounded_channel();
        let state = &mut *self.state();
        state.last_call.0 += 1;
        state.calls.insert(state.last_call, sender);
        (state.last_call, steps)
    }

    /// Hands `event` to the dispatcher. Its actions are set going under the lock, to keep their order.
    pub(super) fn handle(self: &Arc<Self>, event: Event) {
        let State { dispatcher, actions, calls, agents, .. } = &mut *self.state();
        dispatcher.handle(event, actions);
        for action in actions.drain(..) {
            match action {
                Action::Direct(call, step @ Step::Finish(_)) => {
                    calls.remove(&call).map(|steps| steps.send(step));
                }
                Action::Direct(call, step) => drop(calls[&call].send(step)),
                Action::Start(agent, profile) => {
                    let ((end, ended), session) = (oneshot::channel(), SharedAgent::default());
                    agents.insert(agent, AgentHandle { session: session.clone(), end });
                    self.spawn(self.clone().keep(agent, profile, session, ended));
                }
                Action::End(agent, when) => {
                    agents.remove(&agent).map(|handle| handle.end.send(when));
                }
                Action::Refill(id, when) => {
                    let shell = self.clone();
                    self.spawn(async move {
                        wait(when).await;
                        shell.review(id, Demand::Used).await;
                    });
                }
            }
        }
    }

    /// `None` once the agent has been ended.
    pub(super) fn agent(&self, id: AgentId) -> Option<SharedAgent> {
        self.state().agents.get(&id).map(|handle| handle.session.clone())
    }

    /// The profiles that have a spare, or `None` if no spare will ever be started.
    pub(super) fn spare_profiles(&self) -> Option<Vec<ProfileId>> {
        let dispatcher = &self.state().dispatcher;
        dispatcher.keeps_spares().then(|| dispatcher.spare_profiles().cloned().collect())
    }

    /// Reads a profile for the sake of its spare.
    pub(super) async fn review(self: &Arc<Self>, id: ProfileId, demand: Demand) {
        let current = self.profiles.eligible(&id).await.ok();
        self.handle(Event::Reviewed { id, current, demand });
    }

    /// One agent's whole life.
    async fn keep(
        self: Arc<Self>,
        id: AgentId,
        profile: Profile,
        session: SharedAgent,
        ended: oneshot::Receiver<When>,
    ) {
        let (exit_notice, gone) = oneshot::channel();
        let start = async {
            let started = self.start(profile, id.was_spare(), exit_notice).await;
            let mut session = session.lock().await;
            let result = started.map(|agent| *session = Some(agent));
            drop(session);
            self.handle(Event::AgentStarted(id, result));
        };
        let expire = async {
            if id.was_spare() {
                sleep(self.spare_lifetime).await;
                self.handle(Event::SpareExpired(id));
            }
        };
        let when = tokio::select! {
            biased;
            when = ended => when.unwrap_or(When::Now),
            (never, ..) = async { tokio::join!(std::future::pending(), start, expire) } => never,
        };
        wait(when).await;
        drop(session.lock().await.take());
        let _ = gone.await;
        self.handle(Event::AgentGone(id));
    }

    async fn start(
        &self,
        Profile { id, agent, .. }: Profile,
        is_spare: bool,
        exit_notice: ExitNotice,
    ) -> Result<ReadyAgent, Error> {
        // tokio panics if it cannot start a thread. The dispatcher must hear of that start too.
        let start = AssertUnwindSafe(ReadyAgent::start(agent, exit_notice, &self.launcher))
            .catch_unwind()
            .map(|result| result.unwrap_or_else(|_| Err(Error::runner("its start panicked"))));
        if !is_spare {
            return start.await;
        }
        let started = timeout(SPARE_START_WAIT, start).await;
        let profile = id.as_str();
        let agent =
            started.unwrap_or_else(|_| Err(Error::deadline_exceeded())).inspect_err(|_| {
                tracing::warn!(profile, "a spare agent did not start; `invoke` shows why");
            })?;
        agent.into_spare().inspect_err(|_| warn_of_silent_spare(&id))
    }

    /// A call can be dropped after its runtime has gone. Nothing needs a spare then.
    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        if let Ok(runtime) = Handle::try_current() {
            self.launcher.work.spawn_on(work, &runtime);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn wait(when: When) {
    match when {
        // Even so, a reply that is ready goes first.
        When::Now => tokio::task::yield_now().await,
        When::AfterReply => sleep(REPLY_HEAD_START).await,
    }
}
