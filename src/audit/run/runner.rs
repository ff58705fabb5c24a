//! Plays operations, one after another, on one host.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::net::UnixListener;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tonic::Code;

use super::agents::Agents;
use super::logs::{self, Search};
use super::operator::Operator;
use super::patience::Patience;
use super::probes::Probe;
use super::recorder::{Hold, PendingCall, Recorder, Recording};
use super::{plugins, requests};
use crate::audit::Error;
use crate::audit::driver::{Driver, Launch, Request, Started, Stop};
use crate::audit::fixtures::probe::{CallOrder, Order};
use crate::audit::history::{self, CallOutcome, CallRecord, EventKind, Gap, History, Status, Step};
use crate::spec::model::{
    Allowed, Call, Change, Dimension, Ending, Generation, HostState, Id, Operation, Outage, Plugin,
    Reads, Rpc, Which,
};

/// How often a host that is still starting is asked again.
const POLL: Duration = Duration::from_millis(20);
/// A change that takes this long may be waiting for the calls that are held.
const BLOCKED_CHANGE: Duration = Duration::from_secs(2);

/// A host under its driver, and all that has been seen of it.
pub struct Runner {
    /// How long it waits.
    pub patience: Patience,
    /// What the driver said of the host.
    pub started: Started,
    operator: Operator,
    recorder: Recorder,
    log: Arc<Mutex<Search>>,
    probes: BTreeMap<Plugin, Probe>,
    probe_tasks: JoinSet<()>,
    /// Where probes connect.
    listener: UnixListener,
    socket_path: String,
    /// Whether the host has served a call since it last started.
    is_serving: bool,
    /// Whether calls were held since the runner last waited for them to reach their agents.
    has_new_holds: bool,
    /// Why nothing more can be played on this host.
    halt: Option<Halt>,
    _agents: Agents,
}

enum Halt {
    /// A call or an agent did not end. The history shows which.
    Hung,
    Broken(Error),
}

/// What came of a host's run.
pub struct Played {
    /// All that was seen.
    pub history: History,
    /// Why the driver takes no census, if it does not.
    pub no_census: Option<String>,
    /// Whether a call or an agent did not end, so that the rest was not played.
    pub has_hung: bool,
    /// Why the driver could not go on, if it could not.
    pub broken: Option<Error>,
}

impl Runner {
    /// Starts a driver, and its host.
    pub async fn start(
        launch: &Launch,
        generation: Generation,
        patience: Patience,
    ) -> Result<Self, Error> {
        let secret = format!("zq{:06x}", fastrand::u32(..1 << 24));
        let log = Arc::new(Mutex::new(Search::new(&secret, None)));
        let searched = log.clone();
        let mut driver = Driver::spawn(launch, move |bytes| searched.lock().unwrap().push(bytes))?;
        // Agents report their directories with links resolved, and on macOS /tmp is one.
        let directory = driver.folder().canonicalize()?.join("chosen-by-the-caller");
        std::fs::create_dir(&directory)?;
        let directory = directory.to_string_lossy().into_owned();
        let recorder = Recorder::new(History::new(generation, directory.clone(), secret));
        let agents = Agents::listen(driver.folder(), recorder.clone())?;
        let socket_path = driver.folder().join("probes").to_string_lossy().into_owned();
        let listener = UnixListener::bind(&socket_path)?;
        let started = match driver.start(&agents.executable).await {
            Ok(started) => started,
            Err(stop) => {
                let error = driver.explain(stop.into_error()).await;
                driver.end().await;
                return Err(error);
            }
        };
        Ok(Self {
            operator: Operator::new(driver, HostState::new(directory), recorder.clone()),
            probes: BTreeMap::new(),
            probe_tasks: JoinSet::new(),
            is_serving: false,
            has_new_holds: false,
            halt: None,
            _agents: agents,
            patience,
            started,
            recorder,
            log,
            listener,
            socket_path,
        })
    }

    /// Finds out, and from then on records, which contract the host serves.
    ///
    /// A host that is still starting may answer Unimplemented, as an old one does, but it does so
    /// on both RPCs. The new RPC is tried after the old one, since a host may get ready between them.
    pub async fn learn_generation(&mut self) -> Generation {
        let learned: Result<(), Stop> = async {
            self.change(Plugin::Permitted.installation()).await?;
            let (since, mut serves_old_rpc) = (Instant::now(), false);
            while since.elapsed() < self.patience.call {
                if self.is_served(Rpc::New).await? {
                    break;
                } else if serves_old_rpc {
                    self.recorder.write(|it| it.history.generation = Generation::Old);
                    break;
                }
                serves_old_rpc = self.is_served(Rpc::Old).await?;
                sleep(POLL).await;
            }
            Ok(())
        }
        .await;
        self.halt = learned.err().map(|stop| Halt::Broken(stop.into_error()));
        self.is_serving = true;
        self.generation()
    }

    /// The host's migration guide, if its driver has one.
    pub async fn guide(&mut self) -> Option<String> {
        #[derive(serde::Deserialize)]
        struct Guide {
            text: String,
        }
        self.halt.is_none().then_some(())?;
        Some(self.operator.driver.ask::<Guide>(Request::Guide).await.ok()?.text)
    }

    /// The host's state, as the model has it.
    pub fn state(&self) -> &HostState {
        &self.operator.state
    }

    /// How many steps have been played.
    pub fn steps(&self) -> usize {
        self.recorder.read(|it| it.history.steps.len())
    }

    /// Whether nothing more can be played.
    pub fn has_halted(&self) -> bool {
        self.halt.is_some()
    }

    /// Plays one operation, unless the runner has halted. Says what could not be done.
    pub async fn play(&mut self, operation: Operation) -> Option<Gap> {
        self.halt.is_none().then_some(())?;
        let start = self.recorder.now();
        self.recorder
            .write(|it| it.history.steps.push(Step { operation, start, end: start, gap: None }));
        let gap = match self.perform(operation).await {
            Ok(()) => None,
            Err(Stop::Cannot(why)) => Some(Gap::Untested(why)),
            Err(Stop::NotApplicable(why)) => Some(Gap::NotApplicable(why)),
            Err(Stop::Failed(error) | Stop::Broken(error)) => {
                self.halt = Some(Halt::Broken(error));
                None
            }
        };
        self.recorder.write(|it| {
            let end = it.now();
            it.history.steps.last_mut().map(|step| (step.end, step.gap) = (end, gap.clone()))
        });
        gap
    }

    /// Lets every call end, and takes the census that follows them.
    pub async fn wind_down(&mut self) {
        if self.recorder.read(|it| !it.pending.is_empty()) {
            self.play(Operation::Release(Which::All, Outage::None)).await;
        }
        if self.halt.is_none() {
            let counted = self.operator.end_census().await;
            self.halt = counted.err().map(|stop| Halt::Broken(stop.into_error()));
        }
    }

    /// Stops the host, and searches its log and files. No process or file is left afterwards.
    /// Until `linger` has passed, what the host does after its last call is still recorded.
    pub async fn finish(mut self, linger: Duration) -> Played {
        if !linger.is_zero() {
            sleep(linger).await;
        }
        self.wind_down().await;
        let mut history = self.recorder.write(|it| {
            let now = it.now();
            it.pending.keys().for_each(|call| it.history.calls[*call].end = now);
            it.release_all();
            it.history.clone()
        });
        let Operator { mut driver, no_census, .. } = self.operator;
        let (has_hung, mut broken) = (matches!(self.halt, Some(Halt::Hung)), None);
        match self.halt {
            None => driver.stop().await,
            Some(Halt::Hung) => {}
            Some(Halt::Broken(error)) => broken = Some(driver.explain(error).await),
        }
        {
            let log = self.log.lock().unwrap();
            (history.log_bytes, history.traces) = (log.bytes, log.traces.clone());
        }
        history.traces.extend(logs::search_files(&driver.host_folder(), &history.secret));
        driver.end().await;
        Played { history, no_census, has_hung, broken }
    }

    async fn perform(&mut self, operation: Operation) -> Result<(), Stop> {
        for change in self.state().prerequisites(&operation) {
            self.change(change).await?;
        }
        if self.has_new_holds && !matches!(operation, Operation::Hold(_)) {
            self.settle().await;
            self.operator.census().await?;
        }
        match operation {
            Operation::Change(change) if self.state().allows(change) => self.change(change).await,
            Operation::Change(_) => Ok(()),
            Operation::Call(call) | Operation::Hold(call) | Operation::Start(call) => {
                self.make_calls(operation.with_call(call.normalized())).await
            }
            Operation::Release(which, outage) => self.release(which, outage).await,
            Operation::Abandon(which) => {
                self.abandon(which).await;
                Ok(())
            }
        }
    }

    async fn change(&mut self, change: Change) -> Result<(), Stop> {
        let is_restart = matches!(change, Change::Restart | Change::Mark(_));
        let is_lost =
            |it: &Recording, call: &usize| change.restarts(it.history.calls[*call].call.plugin);
        // The run of a call whose prompt is not unique could be taken for another's.
        let loses_track = self.recorder.read(|it| {
            it.pending
                .keys()
                .any(|call| is_lost(it, call) && !it.history.calls[*call].call.prompt.is_unique())
        });
        if is_restart || loses_track {
            self.drain().await;
        }
        let recorder = self.recorder.clone();
        let unblock = async {
            sleep(BLOCKED_CHANGE).await;
            recorder.write(Recording::release_all);
            std::future::pending().await
        };
        tokio::select! { changed = self.operator.change(change) => changed?, () = unblock => {} }

        self.probes.retain(|plugin, _| !change.restarts(*plugin));
        self.is_serving &= !is_restart;
        let lost: Vec<_> = self
            .recorder
            .read(|it| it.pending.keys().copied().filter(|call| is_lost(it, call)).collect());
        if !lost.is_empty() {
            self.recorder.write(|it| it.release(&lost, false));
            self.settle().await;
        }
        Ok(())
    }

    async fn make_calls(&mut self, operation: Operation) -> Result<(), Stop> {
        let Some(call) = operation.call() else { return Ok(()) };
        let restarts = matches!(call.outage, Outage::Unwired | Outage::Booted);
        if restarts || call.outage.is_stall() {
            self.drain().await;
        }
        // A plain call finds out for itself whether the host is ready, and so meets it first.
        let is_plain = operation == Operation::Call(call) && call.outage == Outage::None;
        if !restarts {
            if !is_plain || call.reads == Reads::Counted {
                self.await_serving().await?;
            }
            self.connect(call.plugin).await?;
        }
        let begun = self.operator.set_outage(call.outage, call.plugin, true).await;
        if restarts && begun.is_ok() {
            self.probes.clear();
            self.is_serving = false;
        }
        begun?;
        let mut made = Ok(());
        for _ in 0..call.times {
            if made.is_ok() && self.halt.is_none() {
                made = self.make_call(operation, call).await;
            }
        }
        if call.outage != Outage::None && self.has_new_holds {
            self.settle().await;
        }
        self.operator.set_outage(call.outage, call.plugin, false).await.and(made)
    }

    async fn make_call(&mut self, operation: Operation, call: Call) -> Result<(), Stop> {
        let boot_call = self.connect(call.plugin).await?.greeting.boot_call;
        let id = match call.id {
            Id::Saved(property) => match self.read_config(call.plugin).await? {
                Some(mut config) => config.remove(property.key()),
                None => return Ok(()),
            },
            id => self.state().text(id, call.plugin),
        };
        self.operator.begin_census().await?;
        if operation != Operation::Call(call) {
            self.has_new_holds |= operation == Operation::Hold(call);
            self.launch(call, id, operation == Operation::Hold(call));
            return Ok(());
        }
        if call.outage.is_stall() {
            return self.make_stalled_call(call, id).await;
        }

        let is_counted =
            call.reads == Reads::Counted && self.recorder.read(|it| it.pending.is_empty());
        let before = if is_counted { Some(self.operator.reads().await) } else { None };
        let since = Instant::now();
        let index = loop {
            let index = self.launch(call, id.clone(), false);
            self.settle().await;
            let may_be_early =
                !self.is_serving && call.outage != Outage::Unwired && call.rpc != Rpc::Future;
            if !may_be_early
                || since.elapsed() > self.patience.call
                || !self.dismiss_if_early(index)
            {
                self.is_serving |= may_be_early && self.state().is_permitted(&call);
                break index;
            }
            sleep(POLL).await;
        };
        if let Some(before) = before.transpose()? {
            let after = self.operator.reads().await?;
            let (default, profiles) =
                (after.default - before.default, after.profiles - before.profiles);
            self.recorder.write(|it| {
                it.history.calls[index].reads = Some(history::Reads { default, profiles })
            });
        }
        if call.outage == Outage::Booted && !boot_call.is_some_and(is_unserved) {
            let why = "the host was wired before a plugin could call it";
            return Err(Stop::NotApplicable(why.into()));
        }
        Ok(())
    }

    /// Makes a call while reads hang, and cancels it if it does not end.
    async fn make_stalled_call(&mut self, call: Call, id: Option<String>) -> Result<(), Stop> {
        let allowed = self.state().allowed(&call);
        let must_hang = match call.outage {
            Outage::DefaultStalled => allowed.default_reads() > 0,
            _ => !allowed.profiles.is_empty(),
        };
        let index = self.launch(call, id, false);
        let wait = if must_hang { self.recorder.quiet(self.patience) } else { self.patience.stop };
        let has_ended = self.recorder.until(wait, |it| !it.pending.contains_key(&index)).await;
        self.recorder.write(|it| it.cancel(index));
        self.settle().await;
        if must_hang && has_ended && !call.ending.is_interruption() {
            return Err(Stop::Cannot(
                "the driver's stall does not hold a call that must read".into(),
            ));
        }
        Ok(())
    }

    /// Has a connected probe make `call`, and gives its index.
    fn launch(&mut self, call: Call, id: Option<String>, is_held: bool) -> usize {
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
    async fn connect(&mut self, plugin: Plugin) -> Result<&mut Probe, Stop> {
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
    async fn read_config(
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

    async fn await_serving(&mut self) -> Result<(), Stop> {
        let since = Instant::now();
        while !self.is_serving
            && since.elapsed() < self.patience.call
            && !self.is_served(Rpc::Newest).await?
        {
            sleep(POLL).await;
        }
        self.is_serving = true;
        Ok(())
    }

    /// Whether the host serves `rpc` yet. The call that finds out runs nothing, and is not judged.
    async fn is_served(&mut self, rpc: Rpc) -> Result<bool, Stop> {
        let mut plugins = self.state().plugins.iter();
        let permitted = plugins.find(|(_, it)| it.capabilities.grants_invoke());
        let Some((&plugin, _)) = permitted else { return Ok(true) };
        self.connect(plugin).await?;
        let id = self.state().text(Id::UNKNOWN, plugin);
        let index = self.launch(Call::PLAIN.by(plugin).over(rpc), id, false);
        self.settle().await;
        let is_early = self.dismiss_if_early(index);
        if self.halt.is_none() {
            self.recorder.write(|it| it.history.calls[index].outcome = CallOutcome::TooEarly);
        }
        Ok(!is_early)
    }

    /// Sets a call aside if it ended as calls do on a host that is still starting.
    fn dismiss_if_early(&self, index: usize) -> bool {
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

    async fn release(&mut self, which: Which, outage: Outage) -> Result<(), Stop> {
        // This shows that queued calls are still so after the changes made meanwhile.
        if self.recorder.read(|it| it.pending.values().any(|call| call.runs == 0)) {
            self.recorder.await_quiet(self.patience).await;
        }
        self.operator.set_outage(outage, Plugin::Permitted, true).await?;
        let calls = self.select(which, |pending, _| pending.is_held());
        self.recorder.write(|it| it.release(&calls, false));
        self.settle().await;
        self.operator.set_outage(outage, Plugin::Permitted, false).await
    }

    async fn abandon(&mut self, which: Which) {
        let calls = self.select(which, |_, call| call.prompt.is_unique());
        let any_queued =
            self.recorder.read(|it| calls.iter().any(|call| it.pending[call].runs == 0));
        self.recorder.write(|it| it.release(&calls, true));
        self.recorder
            .until(self.patience.call, |it| !calls.iter().any(|call| it.pending.contains_key(call)))
            .await;
        self.settle().await;
        if any_queued {
            self.recorder.await_quiet(self.patience).await;
        }
    }

    /// The pending calls that `which` picks among those that `is_fit`, the latest first.
    fn select(&self, which: Which, is_fit: impl Fn(&PendingCall, &Call) -> bool) -> Vec<usize> {
        self.recorder.read(|it| {
            let fit = it
                .pending
                .iter()
                .filter(|(index, pending)| is_fit(pending, &it.history.calls[**index].call));
            let mut fit = fit.map(|(index, _)| *index).rev();
            match which {
                Which::All => fit.collect(),
                Which::Oldest => Vec::from_iter(fit.next_back()),
                Which::Newest => Vec::from_iter(fit.next()),
            }
        })
    }

    async fn drain(&mut self) {
        self.recorder.write(Recording::release_all);
        self.settle().await;
    }

    async fn settle(&mut self) {
        self.has_new_holds = false;
        if !self.recorder.settle(self.patience).await {
            self.halt.get_or_insert(Halt::Hung);
        }
    }

    fn generation(&self) -> Generation {
        self.recorder.read(|it| it.history.generation)
    }
}

/// Whether a host that is not wired yet may answer with this code.
fn is_unserved(code: i32) -> bool {
    crate::spec::Cause::NotWired.accepts_code(code)
}
