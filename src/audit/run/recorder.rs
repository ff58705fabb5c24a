//! The history as it grows, shared by the runner and the tasks that hear from probes and agents.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, mpsc, watch};
use tokio::time::timeout;

use crate::audit::fixtures::probe::Order;
use crate::audit::history::{CallOutcome, Event, EventKind, History, Time};

/// No wait lasts longer, however busy the host seems.
const MAX_WAIT: Duration = Duration::from_mins(1);

/// What the agent of a call may do once it has sent half its answer.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Hold {
    Wait,
    GoOn,
    /// The call is cancelled, so the agent waits for the host to stop it.
    Cancelled,
}

/// A call that has not ended.
pub(super) struct PendingCall {
    pub hold: watch::Sender<Hold>,
    /// To the probe that made it.
    pub orders: mpsc::UnboundedSender<Order>,
    /// The label of the agents that are to fail or stall before their prompt.
    pub early_target: Option<String>,
    /// How many agents have had its prompt.
    pub runs: usize,
    /// Whether it has waited in vain since calls were last released.
    pub is_queued: bool,
}

pub(super) struct Recording {
    pub history: History,
    /// By their index in the history.
    pub pending: BTreeMap<usize, PendingCall>,
    /// How long a call takes to reach its agent, of late.
    pub latency: Duration,
    since: Instant,
}

#[derive(Clone)]
pub(super) struct Recorder(Arc<(Mutex<Recording>, Notify)>);

impl Recorder {
    pub fn new(history: History) -> Self {
        let (pending, latency) = Default::default();
        let recording = Recording { history, pending, latency, since: Instant::now() };
        Self(Arc::new((Mutex::new(recording), Notify::new())))
    }

    pub fn read<T>(&self, read: impl FnOnce(&Recording) -> T) -> T {
        read(&self.0.0.lock().unwrap())
    }

    /// Changes the recording, which counts as a sign of life.
    pub fn write<T>(&self, write: impl FnOnce(&mut Recording) -> T) -> T {
        let result = write(&mut self.0.0.lock().unwrap());
        self.0.1.notify_waiters();
        result
    }

    pub fn now(&self) -> Time {
        self.read(Recording::now)
    }

    /// Records something that began at `start` and has just ended.
    pub fn event(&self, start: Time, kind: EventKind) {
        self.write(|it| it.history.events.push(Event { start, end: it.since.elapsed(), kind }));
    }

    /// Waits until `is_done`, or until there has been no sign of life for `idle`. Says which.
    pub async fn until(&self, idle: Duration, is_done: impl Fn(&Recording) -> bool) -> bool {
        let since = Instant::now();
        loop {
            let changed = self.0.1.notified();
            if self.read(&is_done) {
                return true;
            }
            if since.elapsed() > MAX_WAIT || timeout(idle, changed).await.is_err() {
                return self.read(&is_done);
            }
        }
    }
}

impl Recording {
    pub fn now(&self) -> Time {
        self.since.elapsed()
    }

    pub fn finish(&mut self, call: usize, outcome: CallOutcome) {
        if self.pending.remove(&call).is_some() {
            let end = self.now();
            let record = &mut self.history.calls[call];
            (record.end, record.outcome) = (end, outcome);
        }
    }

    /// Has the probe cancel `call`.
    pub fn cancel(&mut self, call: usize) {
        if let Some(pending) = self.pending.get(&call) {
            pending.hold.send_replace(Hold::Cancelled);
            // A probe that has gone has no call to cancel.
            let _ = pending.orders.send(Order::Cancel(call));
            self.history.calls[call].cancelled = Some(self.now());
        }
    }

    /// Lets the agents of `calls` go on, or with `cancel` cancels those calls.
    pub fn release(&mut self, calls: &[usize], cancel: bool) {
        let now = self.now();
        self.history.events.push(Event { start: now, end: now, kind: EventKind::Released });
        self.pending.values_mut().for_each(|pending| pending.is_queued = false);
        for call in calls {
            match self.pending.get(call) {
                Some(_) if cancel => self.cancel(*call),
                Some(pending) if pending.is_held() => drop(pending.hold.send_replace(Hold::GoOn)),
                _ => {}
            }
        }
    }

    /// Lets every agent go on, the latest first, so that calls end in another order than they began.
    pub fn release_all(&mut self) {
        self.release(&self.pending.keys().rev().copied().collect::<Vec<_>>(), false);
    }
}

impl PendingCall {
    pub fn is_held(&self) -> bool {
        *self.hold.borrow() == Hold::Wait
    }

    /// Whether it keeps an agent busy until it is released.
    pub fn is_held_at_agent(&self) -> bool {
        self.is_held() && self.runs > 0
    }
}
