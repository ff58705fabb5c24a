//! The connections to a running host, and the making of one call on them.

use std::collections::BTreeMap;
use std::io;
use std::time::{Duration, Instant};

use tokio::net::UnixListener;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tonic::Code;

use super::operator::Operator;
use super::patience::Patience;
use super::probes::Probe;
use super::recorder::{Hold, PendingCall, Recorder, Recording};
use super::{plugins, requests};
use crate::audit::Error;
use crate::audit::driver::Stop;
use crate::audit::fixtures::probe::{CallOrder, Order};
use crate::audit::history::{CallOutcome, CallRecord, EventKind, Status};
use crate::spec::model::{
    Allowed, Call, Dimension, Ending, Generation, HostState, Id, Plugin, Rpc,
};

/// How often a host that is still starting is asked again.
pub(super) const POLL: Duration = Duration::from_millis(20);

/// How long a host may go on refusing calls once it has been wired.
const WIRED_WAIT: Duration = Duration::from_millis(500);

pub(super) struct Session {
    pub patience: Patience,
    pub operator: Operator,
    pub recorder: Recorder,
    pub probes: BTreeMap<Plugin, Probe>,
    probe_tasks: JoinSet<()>,
    /// Where probes connect.
    listener: UnixListener,
    socket_path: String,
    /// Whether the host has served a call since it last started.
    pub is_serving: bool,
    /// Whether the driver has since said that it has wired the host.
    pub is_wired: bool,
    /// Whether calls were held since the runner last waited for them to reach their agents.
    pub has_new_holds: bool,
    /// Why nothing more can be played on this host.
    pub early_end: Option<EarlyEnd>,
}

pub(super) enum EarlyEnd {
    /// A call or an agent did not end. The history shows which.
    Hung,
    /// A plugin was not started again after its crash, or from its new package.
    PluginLost,
    Broken(Error),
}

impl Session {
    pub(super) fn new(
        operator: Operator,
        recorder: Recorder,
        patience: Patience,
    ) -> io::Result<Self> {
        let socket_path = operator.driver.folder().join("probes").to_string_lossy().into_owned();
        let listener = UnixListener::bind(&socket_path)?;
        let (probes, probe_tasks, is_serving, is_wired, has_new_holds, early_end) =
            Default::default();
        Ok(Self {
            patience,
            operator,
            recorder,
            probes,
            probe_tasks,
            listener,
            socket_path,
            is_serving,
            is_wired,
            has_new_holds,
            early_end,
        })
    }

    pub(super) fn state(&self) -> &HostState {
        &self.operator.state
    }

    /// Has a connected probe make `call`, and gives its index.
    pub(super) fn launch(&mut self, call: Call, id: Option<String>, is_held: bool) -> usize {
        let (state, generation, probe) =
            (self.state(), self.generation(), &self.probes[&call.plugin]);
        let deadline = self.patience.deadline.max(self.recorder.read(|it| it.latency) * 3);
        let order = requests::order(&call, id.as_deref(), (state, generation), deadline);
        let target = Allowed::new(&call, id.as_deref(), generation, &[state]).profiles.pop();
        let early_target =
            target.map(|id| &state.profiles[&id]).filter(|profile| match call.ending {
                Ending::FailsAtModel => profile.definition.model.is_some(),
                ending => ending.is_early_failure() || ending == Ending::ExpiresAtStart,
            });
        // An expiry cannot be held back.
        let is_held = is_held && call.ending.kind() != Ending::Expires;
        let pending = PendingCall {
            hold: watch::Sender::new(if is_held { Hold::Wait } else { Hold::GoOn }),
            orders: probe.orders.clone(),
            early_target: early_target.map(|profile| profile.label.clone()),
            runs: 0,
            is_queued: false,
        };
        self.recorder.write(|it| {
            let (index, start) = (it.history.calls.len(), it.now());
            let prompt = requests::prompt(&call, index, &it.history.secret, state);
            let sent = probe
                .orders
                .send(Order::Call(index, CallOrder { prompt: prompt.clone(), ..order }));
            it.history.calls.push(CallRecord {
                step: it.history.steps.len().saturating_sub(1),
                plugin_directories: probe.greeting.directories.clone(),
                cancelled: None,
                end: start,
                outcome: CallOutcome::Pending,
                reads: None,
                call,
                id,
                prompt,
                start,
            });
            it.pending.insert(index, pending);
            if sent.is_err() {
                it.finish(index, CallOutcome::PluginEnded);
            }
            index
        })
    }

    /// The probe of `plugin`, which is triggered unless it is connected.
    pub(super) async fn connect(&mut self, plugin: Plugin) -> Result<&mut Probe, Stop> {
        self.probes.retain(|_, probe| !probe.orders.is_closed());
        if !self.probes.contains_key(&plugin) {
            self.operator.trigger(plugin, &self.socket_path).await?;
            let (start, recorder) = (self.recorder.now(), self.recorder.clone());
            let connect = async {
                Probe::new(self.listener.accept().await?.0, recorder, &mut self.probe_tasks).await
            };
            let Ok(Ok(probe)) = timeout(Patience::EXPLORING.call, connect).await else {
                return Err("the driver's \"trigger\" did not reach the probe plugin".into());
            };
            self.recorder.event(start, EventKind::Triggered(plugin, probe.greeting.process));
            self.probes.insert(plugin, probe);
        }
        Ok(self.probes.get_mut(&plugin).expect("it has just connected"))
    }

    /// `None` if the read fails, after which a plugin makes no call (R12).
    pub(super) async fn read_config(
        &mut self,
        plugin: Plugin,
    ) -> Result<Option<BTreeMap<String, String>>, Stop> {
        let (start, wait) = (self.recorder.now(), self.patience.call);
        let read = timeout(wait, self.connect(plugin).await?.read_config()).await.ok().flatten();
        let no_reply = || Status { code: Code::Unavailable as i32, text: "no reply".into() };
        let config = match read.unwrap_or_else(no_reply) {
            Status { code: 0, text } => Ok(plugins::config_from_json(serde_json::from_str(&text)?)),
            failure => Err(failure),
        };
        self.recorder.event(start, EventKind::ConfigRead(plugin, config.clone()));
        Ok(config.ok())
    }

    pub(super) async fn await_serving(&mut self) -> Result<(), Stop> {
        let since = Instant::now();
        let wait = if self.is_wired { WIRED_WAIT } else { self.patience.call };
        while !self.is_serving && since.elapsed() < wait && !self.is_served(Rpc::Newest).await? {
            sleep(POLL).await;
        }
        self.is_serving = true;
        Ok(())
    }

    /// Whether the host serves `rpc` yet. The call that finds out runs nothing, and is not judged.
    pub(super) async fn is_served(&mut self, rpc: Rpc) -> Result<bool, Stop> {
        let mut plugins = self.state().plugins.iter();
        let permitted = plugins.find(|(_, it)| it.capabilities.grants_invoke());
        let Some((&plugin, _)) = permitted else { return Ok(true) };
        self.connect(plugin).await?;
        let id = self.state().text(Id::UNKNOWN, plugin);
        let index = self.launch(Call::PLAIN.by(plugin).over(rpc), id, false);
        self.settle().await;
        let is_early = self.dismiss_if_early(index);
        if self.early_end.is_none() {
            self.recorder.write(|it| it.history.calls[index].outcome = CallOutcome::TooEarly);
        }
        Ok(!is_early)
    }

    /// Sets a call aside if it ended as calls do on a host that is still starting.
    pub(super) fn dismiss_if_early(&self, index: usize) -> bool {
        self.recorder.write(|it| {
            let has_run = it.history.runs.last().is_some_and(|run| run.call == index);
            let outcome = &mut it.history.calls[index].outcome;
            let is_early =
                !has_run && matches!(outcome, CallOutcome::Returned(it) if is_unserved(it.code));
            if is_early {
                *outcome = CallOutcome::TooEarly;
            }
            is_early
        })
    }

    pub(super) async fn drain(&mut self) {
        self.recorder.write(Recording::release_all);
        self.settle().await;
    }

    pub(super) async fn settle(&mut self) {
        self.has_new_holds = false;
        if !self.recorder.settle(self.patience).await {
            self.early_end.get_or_insert(EarlyEnd::Hung);
        }
    }

    pub(super) fn generation(&self) -> Generation {
        self.recorder.read(|it| it.history.generation)
    }
}

/// Whether a host that is not wired yet may answer with this code.
pub(super) fn is_unserved(code: i32) -> bool {
    crate::spec::Cause::NotWired.accepts_code(code)
}
