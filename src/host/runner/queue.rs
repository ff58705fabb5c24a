//! Caps running agents, and shares them between callers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Limits;
use crate::invocation::Error;

/// Counts a call against its caller's limit, until it returns.
type Admission = OwnedSemaphorePermit;

/// The right to run one agent, held until that agent is gone.
pub(super) struct Slot {
    permits: [OwnedSemaphorePermit; 2],
}

impl Slot {
    /// Whether its caller's next call would have to wait.
    pub(super) fn is_scarce(&self) -> bool {
        self.permits.iter().any(|permit| permit.semaphore().available_permits() == 0)
    }
}

/// A caller first waits for a part of its own share, and only then joins the common line. So a busy
/// caller neither holds every agent nor puts its whole backlog ahead of another.
pub(super) struct Queue {
    agents: Arc<Semaphore>,
    callers: Mutex<HashMap<String, Lane>>,
    share: usize,
    max_queued: usize,
}

#[derive(Clone)]
struct Lane {
    admitted: Arc<Semaphore>,
    running: Arc<Semaphore>,
}

impl Queue {
    pub(super) fn new(limits: &Limits) -> Self {
        Self {
            agents: permits(limits.max_agents),
            callers: Mutex::default(),
            share: limits.max_agents.saturating_sub(limits.max_agents.div_ceil(4)).max(1),
            max_queued: limits.max_queued,
        }
    }

    pub(super) async fn enter(&self, caller: &str) -> Result<(Admission, Slot), Error> {
        let lane = self.lane(caller);
        let admitted = lane.admitted.try_acquire_owned().map_err(|_| Error::queue_full())?;
        let running = lane.running.acquire_owned().await.map_err(|_| Error::cancelled())?;
        let agent = self.agents.clone().acquire_owned().await.map_err(|_| Error::cancelled())?;
        Ok((admitted, Slot { permits: [running, agent] }))
    }

    fn lane(&self, caller: &str) -> Lane {
        let mut callers = self.callers.lock().unwrap_or_else(PoisonError::into_inner);
        let new = || Lane {
            admitted: permits(self.share.saturating_add(self.max_queued)),
            running: permits(self.share),
        };
        callers.entry(caller.into()).or_insert_with(new).clone()
    }
}

fn permits(count: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(count.min(Semaphore::MAX_PERMITS)))
}
