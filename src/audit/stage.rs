//! Plays steps on a host, and keeps the evidence.

use std::time::{Duration, Instant};

use prost::encoding::{bytes, uint32};
use serde::Deserialize;
use tonic::Code;

use super::call::{Also, CALL, Call, Ending, Id, Oddity, Outage, Rpc};
use super::driver::protocol::{Request, Store};
use super::fixtures::package::WEBHOOK;
use super::fixtures::probe::Order;
use super::halt::Halt;
use super::judge::{Case, Growth};
use super::report::{Evidence, quote};
use super::scene::Scene;
use super::step::{Probe, Step};
use super::witness::{CALL_WAIT, Flight, Plan, Seen, Witness};
use crate::spec::{Failure, Fault, Port, ProfileState, Transport};

/// A call gets the next of these if its agent was too slow to start within the last.
const DEADLINES: [Duration; 3] =
    [Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(5)];
/// After this many calls in a row that never end, waiting for the rest would tell nothing.
const MAX_UNANSWERED: usize = 3;
const POLL: Duration = Duration::from_millis(50);

/// Which contract a host serves.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Generation {
    Revised,
    /// It serves the old RPC, and lacks the new one.
    Old,
    /// It has served neither.
    Unready,
}

pub(super) struct Stage {
    pub(super) scene: Scene,
    pub(super) witness: Witness,
    pub(super) generation: Generation,
    /// Of the steps since [`Stage::reset`].
    pub(super) evidence: Vec<Evidence>,
    pub(super) log: std::sync::Arc<std::sync::Mutex<Vec<u8>>>,
    /// In every prompt.
    secret: String,
    calls: usize,
    unanswered: usize,
    deadline: Duration,
    held: Option<(Case, Flight)>,
}

impl Stage {
    pub(super) fn new(scene: Scene, witness: Witness, secret: String) -> Self {
        Self {
            scene,
            witness,
            generation: Generation::Revised,
            evidence: Vec::new(),
            log: Default::default(),
            secret,
            calls: 0,
            unanswered: 0,
            deadline: Duration::ZERO,
            held: None,
        }
    }

    /// Waits until the host serves utility calls.
    ///
    /// One that is still starting may answer Unimplemented, as an old one does, but it does so on
    /// both RPCs. The new RPC is tried after the old one, since a host may get ready between them.
    pub(super) async fn await_host(&mut self) -> Result<Generation, Halt> {
        let (since, mut serves_old_rpc) = (Instant::now(), false);
        while since.elapsed() < CALL_WAIT {
            match self.code_of(Rpc::New).await? {
                Code::Unimplemented if serves_old_rpc => return Ok(Generation::Old),
                Code::Unimplemented | Code::Unavailable => {}
                _ => return Ok(Generation::Revised),
            }
            let old = self.code_of(Rpc::Old).await?;
            serves_old_rpc = !matches!(old, Code::Unimplemented | Code::Unavailable);
            tokio::time::sleep(POLL).await;
        }
        Ok(Generation::Unready)
    }

    async fn code_of(&mut self, rpc: Rpc) -> Result<Code, Halt> {
        let (_, flight) = self.launch(CALL.over(rpc)).await?;
        Ok(flight.land().await?.answer.map_or(Code::Unavailable, |it| Code::from_i32(it.code)))
    }

    pub(super) async fn reset(&mut self, next: &[Step]) -> Result<(), Halt> {
        self.evidence.clear();
        if let Some((_, flight)) = self.held.take() {
            flight.land().await?;
        }
        self.scene.reset(next).await
    }

    pub(super) async fn restart(&mut self) -> Result<(), Halt> {
        self.scene.driver.tell(Request::Restart { wired: true }).await?;
        if self.generation != Generation::Unready {
            self.await_host().await?;
        }
        Ok(())
    }

    pub(super) async fn play(&mut self, step: Step) -> Result<(), Halt> {
        if !matches!(step, Step::SetDefault(_)) {
            self.release().await?;
        }
        match step {
            Step::SetDefault(id) => self.scene.set_default(id).await?,
            Step::Enable(profile) => self.scene.change(profile, ProfileState::Eligible).await?,
            Step::Disable(profile) => self.scene.change(profile, ProfileState::Disabled).await?,
            Step::Delete(profile) => self.scene.change(profile, ProfileState::Deleted).await?,
            Step::Save(probe, property, id) => self.scene.save(probe, property, id).await?,
            Step::Mark => self.scene.mark().await?,
            Step::Restart => self.restart().await?,
            Step::Try(call) => drop(self.observe(call).await?),
            Step::Hold(call) => {
                let (case, mut flight) = self.launch(call).await?;
                flight.dispatched().await;
                self.held = Some((case, flight));
            }
            Step::Make(call) => return self.make(call).await,
            Step::AtOnce(calls) => return self.at_once(step, calls).await,
            Step::ReadLog => return self.read_log(step),
            Step::ReadGuide => return self.read_guide(step).await,
            Step::CountStrays => {
                let count = self.witness.strays().len();
                let evidence = Evidence::judged(step, "0", count, count == 0);
                return self.record(evidence, 12);
            }
        }
        self.evidence.push(Evidence::done(step));
        Ok(())
    }

    /// Lets the held call end, if there is one, and judges it.
    pub(super) async fn release(&mut self) -> Result<(), Halt> {
        let Some((case, flight)) = self.held.take() else { return Ok(()) };
        let seen = flight.land().await?;
        self.record(case.judge("let the held call end".into(), &seen, &Growth::new()), 8)
    }

    fn record(&mut self, evidence: Evidence, criterion: u8) -> Result<(), Halt> {
        let result = if evidence.ok { Ok(()) } else { Err(Halt::Mismatch(criterion)) };
        self.evidence.push(evidence);
        result
    }

    async fn make(&mut self, call: Call) -> Result<(), Halt> {
        // Whatever the call needs is made first, while the host is in order and before it counts.
        self.scene.install(call.probe).await?;
        self.scene.resolve(call.id, call.probe).await?;
        let before = self.counts(call).await?;
        self.set_outage(call, true).await?;
        let (case, seen) = self.observe(call).await?;
        self.set_outage(call, false).await?;
        let mut growth = self.counts(call).await?;
        growth.iter_mut().for_each(|(name, count)| {
            *count = count.saturating_sub(before.get(name).copied().unwrap_or_default());
        });
        self.record(case.judge(call.to_string(), &seen, &growth), case.expected.criterion.number)
    }

    async fn observe(&mut self, call: Call) -> Result<(Case, Seen), Halt> {
        let mut deadlines = DEADLINES.into_iter();
        loop {
            self.deadline = deadlines.next().unwrap_or_default();
            let (case, flight) = self.launch(call).await?;
            let seen = flight.land().await?;
            self.unanswered = if seen.answer.is_some() { 0 } else { self.unanswered + 1 };
            if self.unanswered == MAX_UNANSWERED {
                let cause = format!("the host left {MAX_UNANSWERED} calls in a row unanswered");
                return Err(self.scene.driver.explain(cause).await.into());
            }
            let came_too_soon =
                call.ending == Ending::Expires && seen.runs.iter().all(|run| run.reply.is_empty());
            if !came_too_soon || deadlines.len() == 0 {
                return Ok((case, seen));
            }
        }
    }

    async fn at_once(&mut self, step: Step, calls: &[Call]) -> Result<(), Halt> {
        let mut flights = Vec::new();
        for call in calls {
            flights.push(self.launch(*call).await?);
        }
        self.evidence.push(Evidence::done(step));
        let land = async |(case, flight): (Case, Flight)| (case, flight.land().await);
        for (case, seen) in futures_util::future::join_all(flights.into_iter().map(land)).await {
            let evidence = case.judge(case.call.to_string(), &seen?, &Growth::new());
            self.record(evidence, case.expected.criterion.number)?;
        }
        Ok(())
    }

    async fn counts(&mut self, call: Call) -> Result<Growth, Halt> {
        let (request, names) = match call.also {
            Some(Also::Reads) => (Request::Reads, &["default", "profiles"][..]),
            Some(Also::Census) => (Request::Census, &[][..]),
            _ => return Ok(Growth::new()),
        };
        let counts: Growth = self.scene.driver.ask(request).await?;
        if counts.is_empty() || !names.iter().all(|name| counts.contains_key(*name)) {
            return Err("the driver's reply to \"reads\" or \"census\" lacks a count".into());
        }
        Ok(counts)
    }

    async fn set_outage(&mut self, call: Call, broken: bool) -> Result<(), Halt> {
        let request = match call.outage {
            None => return Ok(()),
            Some(Outage::Unwired) if broken => Request::Restart { wired: false },
            Some(Outage::Unwired) => Request::Wire,
            Some(Outage::Unreadable(store)) => {
                Request::Break { store, plugin: call.probe.id().into(), broken }
            }
        };
        match self.scene.driver.tell(request).await.map_err(Halt::from) {
            Err(Halt::Cannot(why)) if !broken => Err(Halt::Broken(why.into())),
            told => told,
        }
    }

    async fn launch(&mut self, call: Call) -> Result<(Case, Flight), Halt> {
        self.scene.install(call.probe).await?;
        let id = self.scene.resolve(call.id, call.probe).await?;
        let (case, order) = (self.case(call, id.clone()), self.order(call, id).await?);
        let order = Order { prompt: case.prompt.clone(), ..order };
        let (plugin, body) = (call.probe.id().into(), self.witness.desk.clone());
        self.scene.driver.tell(Request::Trigger { plugin, webhook: WEBHOOK.into(), body }).await?;
        let Some(probe) = self.witness.probe().await else {
            let cause = "the driver's \"trigger\" did not reach the probe plugin";
            return Err(self.scene.driver.explain(cause).await.into());
        };
        let wrapping = match call.also {
            Some(Also::AnswerIntact) => ("# e\u{301} 🦀\r\n\n\t```json\n  ", " \"<b>\" \\n\n```"),
            Some(Also::AnswerEdges) => ("  ", "\n"),
            _ => ("", ""),
        };
        let (marker, label) = (case.marker.clone(), case.label.clone());
        let plan = Plan { marker, label, ending: call.ending, wrapping };
        Ok((case, self.witness.launch(probe, order, plan)))
    }

    /// The method that `rpc` stands for on this host, and the model's name for that.
    fn route(&self, rpc: Rpc) -> (&'static str, Transport) {
        const NEW: &str = "InvokeUtilityAgentWithOptions";
        match (rpc, self.generation) {
            (Rpc::Future, _) => ("InvokeUtilityAgentOfTheFuture", Transport::SdkToOldHost),
            (Rpc::Old, _) | (Rpc::Newest, Generation::Old) => {
                ("InvokeUtilityAgent", Transport::PromptOnly)
            }
            (Rpc::New, Generation::Old) => (NEW, Transport::SdkToOldHost),
            (Rpc::New | Rpc::Newest, _) => (NEW, Transport::Sdk),
        }
    }

    /// Asks the model what `call` must do.
    fn case(&mut self, call: Call, id: Option<String>) -> Case {
        self.calls += 1;
        let marker = format!("{}-{:05}", self.secret, self.calls);
        let prompt = call.prompt.text(&marker);
        let mut situation = self.scene.situation(&prompt);
        situation.transport = self.route(call.rpc).1;
        situation.permitted = call.probe != Probe::Denied;
        situation.wired = call.outage != Some(Outage::Unwired);
        situation.options = match call.oddity {
            Some(Oddity::NotUtf8 | Oddity::WrongWireType) => vec!["\u{fffd}".into()],
            _ => id.into_iter().collect(),
        };
        let storage = |port| Some(Fault::At(port, Failure::Storage));
        let runner = |trouble| Some(Fault::At(Port::Runner, trouble));
        situation.fault = match (call.outage, call.id, call.ending) {
            (Some(Outage::Unreadable(Store::Default)), ..) => storage(Port::Default),
            // A preference that cannot be read ends a call as a profile that cannot be read does.
            (Some(Outage::Unreadable(Store::Profiles)), ..)
            | (Some(Outage::Unreadable(Store::Config)), Id::Preference(_), _) => {
                storage(Port::Profiles)
            }
            (.., Ending::Answers) => None,
            (.., Ending::Fails(_)) => runner(Failure::Agent),
            (.., Ending::Cancelled) => runner(Failure::Cancelled),
            (.., Ending::Expires) => runner(Failure::Deadline),
        };
        let expected = situation.expected();
        let label = expected.may_run().and_then(|id| self.scene.label(id));
        Case { call, expected, label, prompt, marker, directory: self.directory() }
    }

    fn directory(&self) -> std::path::PathBuf {
        self.scene.driver.folder().join("chosen-by-the-caller")
    }

    /// The order for `call`, but for its prompt.
    async fn order(&mut self, call: Call, id: Option<String>) -> Result<Order, Halt> {
        let mut fields = Vec::new();
        match call.oddity {
            None => {}
            Some(Oddity::EmptyField) => bytes::encode(2, &Vec::new(), &mut fields),
            Some(Oddity::NotUtf8) => bytes::encode(2, &vec![0xff, 0xfe], &mut fields),
            Some(Oddity::WrongWireType) => uint32::encode(2, &7, &mut fields),
            Some(Oddity::EarlierField(profile)) => {
                bytes::encode(2, &self.scene.profile(profile).await?.into_bytes(), &mut fields);
            }
            Some(Oddity::Directory) => {
                std::fs::create_dir_all(self.directory())?;
                let path = self.directory().into_os_string().into_encoded_bytes();
                (3..=8).for_each(|tag| bytes::encode(tag, &path, &mut fields));
            }
        }
        let mut preference = None;
        match (call.id, id) {
            (Id::Preference(property), _) => preference = Some(property.into()),
            (_, Some(id)) => bytes::encode(2, &id.into_bytes(), &mut fields),
            (_, None) => {}
        }
        let deadline = (call.ending == Ending::Expires).then_some(self.deadline);
        let method = self.route(call.rpc).0.into();
        Ok(Order { method, prompt: String::new(), fields, preference, deadline })
    }

    fn read_log(&mut self, step: Step) -> Result<(), Halt> {
        let log = String::from_utf8_lossy(&self.log.lock().unwrap()).into_owned();
        if log.is_empty() {
            return Err(Halt::Cannot("the driver copies no log to its standard error".into()));
        }
        let found = if log.contains(&self.secret) { "a prompt" } else { "no prompt" };
        let happened = format!("{found} in {} bytes", log.len());
        self.record(Evidence::judged(step, "no prompt", happened, !log.contains(&self.secret)), 12)
    }

    async fn read_guide(&mut self, step: Step) -> Result<(), Halt> {
        #[derive(Deserialize)]
        struct Guide {
            text: String,
        }
        let Guide { text } = self.scene.driver.ask(Request::Guide).await?;
        let text = text.replace("\r\n", "\n");
        let passage = text.split("\n\n").find(|passage| {
            ["default", "change"].iter().all(|word| passage.to_lowercase().contains(word))
        });
        let happened = passage.map_or("there is none".into(), |it| quote(&it.replace('\n', " ")));
        let expected = "a paragraph that speaks of the default and of a change";
        self.record(Evidence::judged(step, expected, happened, passage.is_some()), 11)
    }
}
