//! Carries events to the plugins that subscribe to them.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use prost::Message;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::{Endpoint, Trigger};
use crate::package::Manifest;
use crate::protocol::grpc::pb::Event;

/// How long to wait before each further try of a failed delivery, as Kandev does.
const RETRY_DELAYS: [Duration; 3] =
    [Duration::from_secs(5), Duration::from_secs(15), Duration::from_secs(45)];
/// What may wait for one plugin. Past either limit, new events are dropped.
const MAX_QUEUED_EVENTS: usize = 1000;
const MAX_QUEUED_BYTES: usize = 16 << 20;

/// Carries events to the plugins that subscribe to them. Clones share the subscribers.
#[derive(Clone, Default)]
pub struct EventBus(Arc<Mutex<HashMap<String, (Manifest, EventQueue)>>>);

/// The events that wait for one plugin.
#[derive(Clone, Default)]
pub struct EventQueue(watch::Sender<Queued>);

#[derive(Default)]
struct Queued {
    events: VecDeque<Arc<Event>>,
    bytes: usize,
    /// How often delivery of the first event has begun. It outlasts a restart, so that an event
    /// which crashes the plugin is given up too.
    tries: usize,
}

impl EventBus {
    /// Queues from now on the events that `manifest` declares. Those that already wait for a plugin
    /// of this ID stay.
    pub fn subscribe(&self, manifest: &Manifest) -> EventQueue {
        let mut subscribers = self.subscribers();
        let queue = subscribers.remove(manifest.id()).map(|(_, queue)| queue).unwrap_or_default();
        subscribers.insert(manifest.id().into(), (manifest.clone(), queue.clone()));
        queue
    }

    pub(super) fn unsubscribe(&self, id: &str) {
        self.subscribers().remove(id);
    }

    /// Queues `event` for every subscriber, its sender included.
    pub fn publish(&self, event: Event) {
        let (bytes, event) = (event.encoded_len(), Arc::new(event));
        for (plugin, (manifest, queue)) in self.subscribers().iter() {
            if !manifest.subscribes_to(&event.event_type) {
                continue;
            }
            queue.0.send_modify(|queued| {
                if queued.events.len() < MAX_QUEUED_EVENTS
                    && queued.bytes + bytes <= MAX_QUEUED_BYTES
                {
                    queued.events.push_back(event.clone());
                    queued.bytes += bytes;
                } else {
                    tracing::warn!(plugin, "dropped an event, since too many are waiting");
                }
            });
        }
    }

    fn subscribers(&self) -> MutexGuard<'_, HashMap<String, (Manifest, EventQueue)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl EventQueue {
    /// Delivers the events in order, one at a time and each within `time_limit`. It never returns.
    pub async fn deliver_to(&self, endpoint: &Endpoint, time_limit: Duration) {
        let (plugin, mut changes) = (endpoint.manifest().id(), self.0.subscribe());
        while changes.wait_for(|queued| !queued.events.is_empty()).await.is_ok() {
            self.0.send_modify(|queued| queued.tries += 1);
            let (event, tries) = (self.0.borrow().events[0].clone(), self.0.borrow().tries);
            // An upgrade may have ended the subscription since the event was queued.
            if endpoint.manifest().subscribes_to(&event.event_type) {
                let delivery = endpoint.deliver(Trigger::Event(Event::clone(&event)));
                let is_delivered = tries <= RETRY_DELAYS.len() + 1
                    && matches!(timeout(time_limit, delivery).await, Ok(Ok(_)));
                match RETRY_DELAYS.get(tries - 1) {
                    _ if is_delivered => {}
                    Some(delay) => {
                        sleep(*delay).await;
                        continue;
                    }
                    None => tracing::warn!(plugin, "dropped an event that the plugin kept failing"),
                }
            }
            self.0.send_modify(|queued| {
                queued.events.pop_front();
                queued.bytes -= event.encoded_len();
                queued.tries = 0;
            });
        }
    }

    /// Waits until every event has been delivered or given up.
    pub async fn drained(&self) {
        let _ = self.0.subscribe().wait_for(|queued| queued.events.is_empty()).await;
    }
}
