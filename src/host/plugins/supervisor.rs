//! Keeps the enabled plugins running, in step with the store.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Activity, Context, Endpoint, Error, EventBus, EventQueue, Installed, Instance, PluginHost,
    PluginResources, Variables, Wiring, is_secret, kandev_limits, with_capability_checks,
};
use crate::invocation::Caller;
use crate::process::{MASK, make_room_for_children, mask, suggests_secret};
use crate::protocol::go_plugin::GrpcService;
use crate::protocol::grpc::HostService;

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
/// The longest wait between restarts. A plugin that has run for this long starts afresh.
const LAST_BACKOFF: Duration = Duration::from_secs(30);

/// How a plugin is doing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// `starting`, `running`, `restarting` or `stopped`.
    pub state: String,
    /// How often it has failed since it was last loaded.
    pub failures: u32,
    /// Why it last failed.
    pub last_error: Option<String>,
}

#[derive(Clone, Default)]
struct Status {
    phase: Phase,
    failures: u32,
    last_error: Option<String>,
}

#[derive(Clone, Default)]
enum Phase {
    Starting,
    Running(Endpoint),
    Restarting,
    #[default]
    Stopped,
}

#[derive(Default)]
struct Slot {
    status: watch::Sender<Status>,
    activity: Activity,
    /// Dropping the sender asks the task to stop.
    task: tokio::sync::Mutex<Option<(oneshot::Sender<()>, AbortOnDropHandle<()>)>>,
}

/// Runs plugins.
pub struct Supervisor {
    wiring: Arc<Wiring>,
    events: EventBus,
    slots: Mutex<BTreeMap<String, Arc<Slot>>>,
}

impl Supervisor {
    /// A supervisor with no plugin started.
    pub fn new(wiring: Wiring) -> Self {
        Self { wiring: wiring.into(), events: EventBus::default(), slots: Mutex::default() }
    }

    /// The host of a caller that is not a plugin.
    pub fn host_for(&self, caller: Caller) -> PluginHost {
        PluginHost::new(caller, None, &self.wiring, Activity::default())
    }

    /// Starts every enabled plugin. One that fails is logged and retried, and stops no other.
    pub async fn start_all(&self) -> Result<(), Error> {
        make_room_for_children();
        let ids = self.wiring.store.ids()?;
        for failure in join_all(ids.iter().map(|id| self.reload(id))).await {
            if let Err(error @ Error::File { .. }) = failure {
                tracing::warn!(error = error.to_string(), "skipped a broken record");
            }
        }
        Ok(())
    }

    /// Stops the plugin, then starts it as the store now has it, unless it is disabled or gone.
    /// Deliveries wait meanwhile.
    pub async fn reload(&self, id: &str) -> Result<(), Error> {
        let slot = self.slots().entry(id.into()).or_default().clone();
        let mut task = slot.task.lock().await;
        halt(task.take()).await;
        let plugin = match self.wiring.store.get(id) {
            Ok(plugin) if plugin.enabled => plugin,
            other => {
                self.events.unsubscribe(id);
                slot.status.send_replace(Status::default());
                return match other {
                    Ok(_) | Err(Error::NotInstalled(_)) => Ok(()),
                    Err(error) => Err(error),
                };
            }
        };
        slot.status.send_replace(Status { phase: Phase::Starting, ..Status::default() });
        let (stop, stopped) = oneshot::channel();
        let run = Run {
            resources: PluginResources {
                id: id.into(),
                storage: self.wiring.store.storage(&plugin.manifest),
                events: self.events.clone(),
            },
            events: self.events.subscribe(&plugin.manifest),
            plugin,
            wiring: self.wiring.clone(),
            status: slot.status.clone(),
            activity: slot.activity.clone(),
        };
        *task = Some((stop, AbortOnDropHandle::new(tokio::spawn(run.supervise(stopped)))));
        self.endpoint(id).await.map(drop)
    }

    /// The running plugin, and its count of utility calls. Waits for one that is starting.
    pub async fn endpoint(&self, id: &str) -> Result<(Endpoint, Activity), Error> {
        let slot = self.slots().get(id).cloned();
        let mut last_error = None;
        if let Some(slot) = slot {
            let mut status = slot.status.subscribe();
            if let Ok(status) = status.wait_for(|now| !matches!(now.phase, Phase::Starting)).await {
                if let Phase::Running(endpoint) = &status.phase {
                    return Ok((endpoint.clone(), slot.activity.clone()));
                }
                last_error.clone_from(&status.last_error);
            }
        }
        let enabled = self.wiring.store.get(id)?.enabled;
        let idle = if enabled { "it has not been started" } else { "it is disabled" };
        Err(Error::NotRunning { id: id.into(), cause: last_error.unwrap_or_else(|| idle.into()) })
    }

    /// How each plugin that was ever loaded is doing.
    pub fn reports(&self) -> BTreeMap<String, Report> {
        let report = |slot: &Slot| {
            let Status { phase, failures, last_error } = slot.status.borrow().clone();
            let state = match phase {
                Phase::Starting => "starting",
                Phase::Running(_) => "running",
                Phase::Restarting => "restarting",
                Phase::Stopped => "stopped",
            };
            Report { state: state.into(), failures, last_error }
        };
        self.slots().iter().map(|(id, slot)| (id.clone(), report(slot))).collect()
    }

    /// Stops every plugin.
    pub async fn stop_all(&self) {
        let slots = std::mem::take(&mut *self.slots());
        let stop = async |slot: Arc<Slot>| {
            halt(slot.task.lock().await.take()).await;
            slot.status.send_replace(Status::default());
        };
        join_all(slots.into_values().map(stop)).await;
    }

    fn slots(&self) -> MutexGuard<'_, BTreeMap<String, Arc<Slot>>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn halt(task: Option<(oneshot::Sender<()>, AbortOnDropHandle<()>)>) {
    if let Some((stop, task)) = task {
        drop(stop);
        let _ = task.await;
    }
}

/// Keeps one plugin running, from a load to the next.
struct Run {
    plugin: Installed,
    resources: PluginResources,
    events: EventQueue,
    wiring: Arc<Wiring>,
    status: watch::Sender<Status>,
    activity: Activity,
}

impl Run {
    async fn supervise(mut self, mut stopped: oneshot::Receiver<()>) {
        let mut running = None;
        tokio::select! {
            _ = &mut stopped => {}
            () = self.keep_running(&mut running) => {}
        }
        self.status.send_modify(|status| status.phase = Phase::Starting);
        if let Some(instance) = running {
            instance.stop().await;
        }
    }

    async fn keep_running(&mut self, running: &mut Option<Instance>) {
        let mut backoff = FIRST_BACKOFF;
        loop {
            let since = Instant::now();
            let cause = match self.start().await {
                Ok(instance) => self.serve(running.insert(instance)).await,
                Err(cause) => match self.wiring.store.successor(&self.plugin) {
                    // An install took the files away during the start, which is no fault of theirs.
                    Some(successor) => {
                        self.events = self.resources.events.subscribe(&successor.manifest);
                        self.plugin = successor;
                        continue;
                    }
                    None => self.without_secrets(cause).await,
                },
            };
            *running = None;
            if since.elapsed() > LAST_BACKOFF {
                backoff = FIRST_BACKOFF;
            }
            // Our own words alone: what follows them is the plugin's output.
            let summary = cause.split(['\n', ';', '"']).next();
            let plugin = self.plugin.manifest.id();
            tracing::info!(plugin, cause = summary, retry_in = ?backoff, "failed");
            self.status.send_modify(|status| {
                *status = Status {
                    phase: Phase::Restarting,
                    failures: status.failures + 1,
                    last_error: Some(cause),
                };
            });
            sleep(backoff).await;
            backoff = LAST_BACKOFF.min(backoff * 2);
            self.status.send_modify(|status| status.phase = Phase::Starting);
        }
    }

    async fn start(&self) -> Result<Instance, String> {
        let variables = self.variables().map_err(|error| error.to_string())?;
        Instance::start(&self.plugin, &variables, self.service(), self.wiring.output.clone()).await
    }

    /// Delivers events until the plugin fails, and says how it did.
    async fn serve(&self, instance: &mut Instance) -> String {
        let (manifest, endpoint) = (&self.plugin.manifest, instance.endpoint());
        tracing::info!(plugin = manifest.id(), version = manifest.version(), "started");
        self.status.send_modify(|status| status.phase = Phase::Running(endpoint.clone()));
        tokio::select! {
            cause = instance.failure() => cause,
            () = self.events.deliver_to(&endpoint, kandev_limits::EVENT) => unreachable!(),
        }
    }

    fn variables(&self) -> Result<Variables, Error> {
        let mut variables = self.wiring.store.variables(&self.plugin.manifest)?;
        if let Some(more) = self.wiring.variables.get(self.plugin.manifest.id()) {
            variables.extend(more);
        }
        Ok(variables)
    }

    fn service(&self) -> GrpcService {
        let manifest = Arc::new(self.plugin.manifest.clone());
        let caller = Caller { name: manifest.id().into(), agent_invoke: manifest.agent_invoke() };
        let activity = self.activity.clone();
        let host = PluginHost::new(caller.clone(), Some(manifest.clone()), &self.wiring, activity);
        let host = Arc::new(host);
        let mut service = self.resources.serve(HostService::new(host.clone()));
        if let Some(hook) = &self.wiring.service {
            let (dependencies, resources) =
                (self.wiring.dependencies.clone(), self.resources.clone());
            service = hook(Context { caller, manifest, dependencies, host, resources, service });
        }
        with_capability_checks(&self.plugin.manifest, service)
    }

    /// A plugin may print its configuration, variables or secrets before it fails to start.
    async fn without_secrets(&self, cause: String) -> String {
        let manifest = &self.plugin.manifest;
        let mut config = self.wiring.store.config(manifest).unwrap_or_default();
        config.retain(|name, _| is_secret(manifest.schema(), name));
        let mut secrets = Vec::from_iter(config.0.into_values());
        let variables = self.variables().unwrap_or_default();
        // Masking the value of `DEBUG=1` would take the 1 out of "exit status: 1".
        let private =
            variables.iter().filter(|(name, value)| suggests_secret(name) || value.len() >= 8);
        secrets.extend(private.map(|(_, value)| value.into()));
        if manifest.capabilities().contains("secrets") {
            secrets.push(self.resources.storage.secret_values().await.unwrap_or_default().into());
        }
        without(&secrets.into(), cause)
    }
}

fn without(secret: &Value, text: String) -> String {
    match secret {
        Value::Array(items) => items.iter().fold(text, |text, item| without(item, text)),
        Value::Object(members) => members.values().fold(text, |text, item| without(item, text)),
        // Line by line, since the plugin's output is shown indented and in part.
        Value::String(secret) => secret.lines().fold(text, |text, line| mask(&text, line, MASK)),
        other => mask(&text, &other.to_string(), MASK),
    }
}
