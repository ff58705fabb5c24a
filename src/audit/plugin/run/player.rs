//! Plays one trial.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};

use super::commands::{Shell, free_port};
use super::files::{MAX_KEPT_BYTES, read_new_files};
use super::host::{State, TrialHost};
use super::requests;
use crate::audit::plugin::checks::Duty;
use crate::audit::plugin::history::{Event, History, Reply};
use crate::audit::plugin::scenario::{Input, Listing, Saved, Step, Traits, Trial};
use crate::audit::plugin::subject::{Subject, profile_id};
use crate::host::plugins::{
    Endpoint, EventBus, Installed, Instance, OutputSink, PluginResources, StateKey, Storage,
    Variables, kandev_limits, with_capability_checks,
};
use crate::host::scenario::{Placeholders, Request, Scripted, StandIns, Target};
use crate::protocol::grpc::to_struct;

/// Ends the watch on a plugin that never stops calling.
const MAX_WATCHED_CALLS: usize = 24;

/// How long to wait for what.
#[derive(Clone, Copy)]
pub(in crate::audit::plugin) struct Timing {
    /// For a first call.
    pub wait: Duration,
    /// For a further call. Every other time is a multiple of this.
    pub settle: Duration,
}

impl Timing {
    fn moment(self) -> Duration {
        self.settle / 4
    }

    fn long(self) -> Duration {
        self.settle.saturating_mul(11) / 2
    }
}

/// What every trial of one audit shares.
pub(in crate::audit::plugin) struct Player<'a> {
    pub subject: &'a Subject,
    pub plugin: &'a Installed,
    pub stand_ins: &'a StandIns,
    pub timing: Timing,
    /// `None` until the control has shown them.
    pub traits: Option<Traits>,
    /// Limits how many processes start at once, so that none is slow for want of a processor.
    pub starts: Semaphore,
}

/// One trial under way.
struct Session<'a> {
    player: &'a Player<'a>,
    trial: &'a Trial,
    folder: &'a Path,
    host: TrialHost,
    stand_ins: StandIns,
    resources: PluginResources,
    output: OutputSink,
    values: Placeholders,
    service: Option<Shell>,
    has_leftovers: bool,
    listing: Option<Listing>,
    triggers: usize,
    /// How many triggers in a row have caused no call.
    silences: usize,
    /// The calls that earlier triggers account for.
    counted: usize,
    /// Where each trigger starts among the completions.
    first_completion: usize,
}

impl Player<'_> {
    /// Plays `trial`. `echo` gets what the plugin prints.
    pub async fn play(&self, trial: Trial, echo: Option<OutputSink>) -> History {
        let output = Arc::new(Mutex::new(Vec::new()));
        let kept = output.clone();
        let sink = Arc::new(move |bytes: &[u8]| {
            echo.iter().for_each(|echo| echo(bytes));
            let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
            let room = MAX_KEPT_BYTES - kept.len();
            kept.extend_from_slice(&bytes[..bytes.len().min(room)]);
        });
        let folder = match tempfile::tempdir_in(&self.plugin.data) {
            Ok(folder) => folder,
            Err(error) => return History::new(trial, vec![Event::NotStarted(error.to_string())]),
        };
        let mut session = Session::new(self, &trial, folder.path(), sink);
        if let Err(end) = session.play().await {
            session.host.record(end);
        }
        let mut history = History::new(trial.clone(), session.host.0.borrow().events.clone());
        history.tasks = session.stand_ins.created_tasks();
        history.output = std::mem::take(&mut output.lock().unwrap_or_else(PoisonError::into_inner));
        history.is_cut = history.output.len() == MAX_KEPT_BYTES;
        for (name, prefix) in [("data", ""), ("tmp", "$TMPDIR")] {
            read_new_files(&mut history, (&folder.path().join(name), prefix), &Default::default());
        }
        history
    }
}

impl<'a> Session<'a> {
    fn new(player: &'a Player, trial: &'a Trial, folder: &'a Path, output: OutputSink) -> Self {
        let (scenario, timing) = (&player.subject.scenario, player.timing);
        // The scenario's own failures belong to its own trial.
        let mut completions = scenario.completions.clone();
        completions.retain(|it| trial.duty == Duty::Scenario || matches!(it, Scripted::Value(_)));
        if completions.is_empty() {
            completions.push(Scripted::Value("scripted reply".into()));
        }
        let state = State {
            events: Vec::new(),
            calls: 0,
            config: Default::default(),
            faults: Default::default(),
            is_setting_up: false,
            completions,
            next_completion: 0,
            last_trigger: Instant::now(),
            delays: [
                timing.long().min(kandev_limits::EVENT / 2),
                timing.moment().min(Duration::from_millis(250)),
            ],
        };
        let id = player.subject.manifest.id().into();
        Self {
            host: TrialHost(watch::Sender::new(state)),
            stand_ins: player.stand_ins.fork(),
            resources: PluginResources {
                id,
                storage: Storage::in_memory(),
                events: EventBus::default(),
            },
            values: Placeholders::default(),
            service: None,
            has_leftovers: false,
            listing: None,
            triggers: 0,
            silences: 0,
            counted: 0,
            first_completion: 0,
            player,
            trial,
            folder,
            output,
        }
    }

    /// An error is the event that ended the trial early.
    async fn play(&mut self) -> Result<(), Event> {
        self.seed().await.map_err(|error| Event::NotStarted(error.to_string()))?;
        // Each process gets the steps up to its last request. The rest prepare for the next one.
        let mut steps = &self.trial.steps[..];
        while let Some(start) = steps.iter().position(|step| matches!(step, Step::Start(_))) {
            let is_start = |step: &Step| matches!(step, Step::Start(_));
            let next = steps[start + 1..]
                .iter()
                .position(is_start)
                .map_or(steps.len(), |at| start + 1 + at);
            let is_request = |step: &Step| matches!(step, Step::Trigger(_) | Step::Burst(_));
            let end = steps[..next].iter().rposition(is_request).unwrap_or(start) + 1;
            steps[..=start].iter().for_each(|step| self.arrange(step));

            let mut instance = self.start().await?;
            let (endpoint, events) = (
                instance.endpoint(),
                self.resources.events.subscribe(&self.player.subject.manifest),
            );
            let played = tokio::select! {
                played = self.drive(&endpoint, &steps[start + 1..end], next == steps.len()) => played,
                () = events.deliver_to(&endpoint, kandev_limits::EVENT) => Ok(()),
                cause = instance.failure() => Err(Event::Crashed(cause)),
            };
            instance.stop().await;
            played?;
            steps = &steps[end..];
        }
        Ok(())
    }

    async fn seed(&mut self) -> Result<(), crate::audit::Error> {
        let (scenario, storage) = (&self.player.subject.scenario, &self.resources.storage);
        for entry in scenario.state.iter().cloned() {
            let key = StateKey { scope: entry.scope, scope_id: entry.scope_id, key: entry.key };
            storage.set_state(key, Some(to_struct(entry.value))).await?;
        }
        for (key, value) in &scenario.secrets {
            storage.set_secret(key, value.clone()).await?;
        }
        self.values.set("workspace", self.stand_ins.workspace());
        self.values.set("n", 0);
        if scenario.mentions_port() {
            self.values.set("port", free_port()?);
        }
        Ok(std::fs::create_dir(self.folder.join("tmp"))?)
    }

    /// Records `step`, and does what it says to the host.
    fn arrange(&mut self, step: &Step) {
        self.host.record(Event::Step(step.clone()));
        match step {
            Step::Start(saved) => self.save(saved),
            Step::AddLeftovers => self.has_leftovers = true,
            Step::List(listing) => self.listing = Some(*listing),
            Step::Inject(method, fault, times) => self.host.0.send_modify(|state| {
                state.faults.insert(method.clone(), (fault.clone(), *times));
            }),
            Step::Heal => self.host.0.send_modify(|state| state.faults.clear()),
            Step::Trigger(_) | Step::Burst(_) | Step::Settle | Step::Pause => {}
        }
    }

    fn save(&mut self, saved: &Saved) {
        let subject = self.player.subject;
        let overrides = saved.overrides(subject);
        self.values.set("profile", overrides.first().map_or("", |id| id));
        let mut config = saved.config(subject, self.has_leftovers);
        for (_, value) in config
            .iter_mut()
            .filter(|(name, _)| subject.selectors.iter().all(|it| it.name != **name))
        {
            self.values.fill_json(value);
        }
        self.host.0.send_modify(|state| state.config = config);

        // Others come first, to tempt a plugin that picks one for itself.
        let others = if self.listing == Some(Listing::PastTheFirstPage) { 200 } else { 2 };
        let mut listed: Vec<_> = (1000..1000 + others).map(profile_id).collect();
        listed.extend((101..).take(subject.scenario.other_selectors.len()).map(profile_id));
        for id in overrides.into_iter().filter(|_| self.listing != Some(Listing::Nowhere)) {
            if !id.is_empty() && !listed.contains(&id) {
                listed.push(id);
            }
        }
        self.stand_ins.list_profiles(&listed);
    }

    async fn start(&mut self) -> Result<Instance, Event> {
        let Player { subject, plugin, timing, starts, .. } = self.player;
        let _turn = starts.acquire().await;
        let not_started = |error: &dyn std::fmt::Display| Event::NotStarted(error.to_string());
        if let (Some(line), None) = (&subject.scenario.service, &self.service) {
            let service = Shell::start(line, &subject.scenario.folder, &self.values);
            let service = self.service.insert(service.map_err(|it| not_started(&it))?);
            if let Some(port) = self.values.0.get("port").and_then(|port| port.parse().ok()) {
                service.wait_for_port(port, timing.wait).await.map_err(Event::NotStarted)?;
            }
        }
        let mut variables = Variables::default();
        let own = [("TMPDIR", self.folder.join("tmp").to_string_lossy().into_owned())];
        let given =
            subject.scenario.env.iter().map(|(name, value)| (&**name, self.values.fill(value)));
        for (name, value) in own.into_iter().chain(given) {
            variables.set(name, &value).map_err(|it| not_started(&it))?;
        }
        let service = self.resources.serve(self.host.service());
        let service = self.stand_ins.in_front_of(service, subject.manifest.id());
        let service = self.host.observe(with_capability_checks(&subject.manifest, service));
        let plugin = Installed { data: self.folder.join("data"), ..(*plugin).clone() };
        (self.counted, self.silences) = (self.host.calls(), 0);
        self.host.0.send_modify(|state| {
            (state.last_trigger, state.next_completion) = (Instant::now(), 0);
            state.is_setting_up = !subject.scenario.setup.is_empty();
        });
        Instance::start(&plugin, &variables, service, self.output.clone())
            .await
            .map_err(Event::NotStarted)
    }

    /// Sends the set-up requests. After a restart they are sent again, for a plugin that keeps their
    /// results in memory. One that has stored them may refuse.
    async fn set_up(&mut self, endpoint: &Endpoint) -> Result<(), Event> {
        let setup = &self.player.subject.scenario.setup;
        for request in setup {
            let reply = self.send(endpoint, request, &self.values).await?;
            let saved = requests::save_values(request, reply.as_ref(), &mut self.values);
            if self.triggers == 0 {
                saved.map_err(Event::Abandoned)?;
            }
        }
        self.host.0.send_modify(|state| state.is_setting_up = false);
        self.first_completion =
            if setup.is_empty() { 0 } else { self.host.0.borrow().next_completion };
        Ok(())
    }

    /// Plays `steps` on a running plugin.
    async fn drive(
        &mut self,
        endpoint: &Endpoint,
        steps: &[Step],
        is_last: bool,
    ) -> Result<(), Event> {
        let (scenario, timing) = (&self.player.subject.scenario, self.player.timing);
        self.set_up(endpoint).await?;
        let (mut can_follow_up, mut is_first) = (false, true);
        for step in steps {
            self.arrange(step);
            match *step {
                Step::Trigger(input) => {
                    can_follow_up = self.trigger(endpoint, input, 1, is_first).await?
                }
                Step::Burst(count) => {
                    can_follow_up = self.trigger(endpoint, Input::Usual, count, is_first).await?
                }
                Step::Settle => self.watch(timing.moment()).await,
                Step::Pause => sleep(timing.long()).await,
                _ => continue,
            }
            is_first = false;
        }
        let delay = self.player.traits.as_ref().map(|traits| traits.delay * 2);
        let quiet = match delay {
            _ if self.trial.duty == Duty::Scenario => timing.settle,
            _ if self.trial.steps.last() == Some(&Step::Settle) => timing.moment(),
            Some(delay) if self.trial.is_watched_long => timing.long().max(delay + timing.settle),
            Some(delay) if is_last => delay.saturating_add(timing.settle),
            _ => timing.moment(),
        };
        self.watch(quiet).await;
        if let Some(request) = scenario.follow_up.as_ref().filter(|_| can_follow_up) {
            self.send(endpoint, request, &self.values).await?;
        }
        Ok(())
    }

    /// Sends the trigger `count` times at once, and waits for its calls. Says whether the reply had
    /// the values that the scenario saves.
    async fn trigger(
        &mut self,
        endpoint: &Endpoint,
        input: Input,
        count: usize,
        is_first: bool,
    ) -> Result<bool, Event> {
        let Player { subject, traits, .. } = self.player;
        let usual = &subject.scenario.trigger;
        if usual.target != Target::Nothing {
            self.counted = self.host.calls();
            let first = self.first_completion;
            self.host.0.send_modify(|state| {
                (state.last_trigger, state.next_completion) = (Instant::now(), first)
            });
        }
        let limit = match &usual.target {
            Target::Webhook(key) => subject.manifest.webhook(key).map(|it| it.max_body_bytes).ok(),
            Target::Action(key) => subject.manifest.action(key).map(|it| it.max_body_bytes).ok(),
            _ => None,
        };
        let mut batch = Vec::new();
        for _ in 0..count {
            self.triggers += 1;
            self.values.set("n", self.triggers);
            let is_varied = traits.as_ref().is_some_and(|it| it.needs_new_text);
            let suffix = if is_varied { format!(" q{}", self.triggers) } else { String::new() };
            let text = traits.as_ref().and_then(|traits| traits.text.as_ref());
            let body = input.body(&usual.body, text, &suffix, limit.unwrap_or(usize::MAX));
            batch.push((Request { body, ..usual.clone() }, self.values.clone()));
        }
        let sent = batch.iter().map(|(request, values)| self.send(endpoint, request, values));
        let reply =
            join_all(sent).await.into_iter().collect::<Result<Vec<_>, _>>()?.pop().flatten();
        self.await_calls(count, is_first, reply.as_ref().is_none_or(Reply::is_success)).await;
        Ok(requests::save_values(usual, reply.as_ref(), &mut self.values).is_ok())
    }

    /// Waits for the calls that a plugin makes after its reply.
    async fn await_calls(&mut self, triggers: usize, is_first: bool, is_accepted: bool) {
        let Player { subject, timing, traits, .. } = self.player;
        let known = traits.as_ref().filter(|traits| traits.calls > 0);
        if known.is_some_and(|traits| traits.calls_before_reply) {
            return;
        }
        let delay =
            self.host.0.borrow().events.iter().fold(Duration::ZERO, |longest, event| {
                match (event, known) {
                    (Event::Call(call), None) => longest.max(call.delay),
                    (_, known) => known.map_or(longest, |traits| traits.delay),
                }
            });
        let wants_none = subject
            .scenario
            .expect
            .as_ref()
            .is_some_and(|it| it.prompts.as_ref().is_some_and(Vec::is_empty));
        let is_due =
            self.trial.must_cause_call() && !(self.trial.duty == Duty::Scenario && wants_none);
        let patience = match () {
            () if !is_accepted || self.silences >= 2 => Duration::ZERO,
            () if is_first && is_due => timing.wait,
            () => (delay * 2).saturating_add(timing.settle),
        };
        let (mut state, counted) = (self.host.0.subscribe(), self.counted);
        let _ = timeout(patience, state.wait_for(|now| now.calls > counted)).await.map(drop);
        if self.host.calls() == counted {
            self.silences += 1;
            return;
        }
        let all = counted + triggers * known.map_or(1, |traits| traits.calls);
        let _ = timeout(delay * 2 + timing.moment(), state.wait_for(|now| now.calls >= all))
            .await
            .map(drop);
        // It may take no other request until it has dealt with the completion.
        sleep(timing.settle / 20).await;
        (self.counted, self.silences) = (self.host.calls(), 0);
    }

    /// Waits until the plugin has made no call for `quiet`, within bounds.
    async fn watch(&self, quiet: Duration) {
        let (mut state, first) = (self.host.0.subscribe(), self.host.calls());
        let watching = async {
            loop {
                let seen = self.host.calls();
                let is_quiet =
                    timeout(quiet, state.wait_for(|now| now.calls > seen)).await.is_err();
                if is_quiet || seen > first + MAX_WATCHED_CALLS {
                    return;
                }
            }
        };
        let _ = timeout(self.player.timing.wait.saturating_add(quiet), watching).await;
    }

    /// Sends `request`, and records the reply.
    async fn send(
        &self,
        endpoint: &Endpoint,
        request: &Request,
        values: &Placeholders,
    ) -> Result<Option<Reply>, Event> {
        let (folder, wait) = (&self.player.subject.scenario.folder, self.player.timing.wait);
        let reply = requests::send(endpoint, request, values, folder, wait).await?;
        reply.iter().for_each(|reply| self.host.record(Event::Reply(reply.clone())));
        Ok(reply)
    }
}
