//! The audit's generated scenarios, played on the real stores in this process.

use std::sync::Arc;

use async_trait::async_trait;
use proptest::test_runner::{TestCaseError, TestCaseResult};
use proptest::{prop_assert, prop_assert_eq};
use serde_json::json;
use spec_tests::gallery::{self, Completion, PREFERENCE, Subject};
use spec_tests::recorder::profile_with;
use spec_tests::rig::matches;
use spec_tests::rpc::{self, Connection, LooseRequest, OLD_RPC};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use utility_host::audit::scenario::{Generator, Scenario, shrink};
use utility_host::host::Settings;
use utility_host::invocation::{Dependencies, ProfileId, Runner, UtilityAgentOptions};
use utility_host::spec::Outcome;
use utility_host::spec::model::{
    Call, Change, Decoys, HostState, Id, Operation, Outage, Plugin, Property, Rpc, Which,
};

use super::{Stored, selector};
use crate::trial::{Trial, Verdict};

checks![ac_01_ac_02_ac_03_ac_04_ac_05_ac_08_ac_09_ac_11_r05_any_sequence_follows_the_model];

/// The IDs of the first profiles, which only an exact match tells apart.
const IDS: [&str; 3] = ["a", "A", " a"];
const PLUGIN: Plugin = Plugin::Permitted;
const PROPERTY: Property = Property::AgentProfile;
const CALLS_PER_SCENARIO: usize = 30;

/// What is left of `operation` on a host with one plugin, no agent and no outage.
fn simplified(operation: Operation) -> Option<Operation> {
    let plain = |call: Call| match (call.rpc, call.id) {
        (Rpc::Old, _) => Call::PLAIN.over(Rpc::Old),
        (_, Id::Saved(_)) => Call::PLAIN.naming(Id::Saved(PROPERTY)),
        (_, id) => Call::PLAIN.naming(id),
    };
    Some(match operation {
        Operation::Call(call) => Operation::Call(plain(call)),
        Operation::Pause => return None,
        Operation::Hold(call) | Operation::Start(call) => Operation::Hold(plain(call)),
        Operation::Release(which, _) | Operation::Abandon(which) => {
            Operation::Release(which, Outage::None)
        }
        Operation::Change(change) => Operation::Change(match change {
            Change::Save(_, _, id, _) => Change::Save(PLUGIN, PROPERTY, id, Decoys::None),
            Change::Clear(_) => Change::Clear(PLUGIN),
            Change::Mark(_) => Change::Restart,
            Change::AddMany | Change::Edit(..) | Change::Install(..) => return None,
            other => other,
        }),
    })
}

/// A runner that reports each run's profile, and waits to be given its answer.
struct Gate(mpsc::UnboundedSender<(String, oneshot::Sender<String>)>);

#[async_trait]
impl Runner for Gate {
    async fn run(&self, _: &str, profile: &ProfileId, _: &str) -> Completion {
        let (answer, answered) = oneshot::channel();
        let _ = self.0.send((profile.as_str().into(), answer));
        answered.await.map_err(utility_host::invocation::Error::runner)
    }
}

/// The real stores behind a subject, and what the model remembers of them.
struct Machine {
    subject: Subject,
    stored: Stored,
    settings: Settings,
    gate: Arc<Gate>,
    runs: mpsc::UnboundedReceiver<(String, oneshot::Sender<String>)>,
    /// `None` while the plugin is stopped.
    connection: Option<Connection>,
    in_flight: Vec<(JoinHandle<Completion>, oneshot::Sender<String>)>,
    model: HostState,
}

impl Machine {
    fn new(subject: Subject) -> Self {
        let stored = Stored::new(true, json!({PREFERENCE: selector()}));
        let (gate, runs) = mpsc::unbounded_channel();
        Self {
            subject,
            settings: stored.home.settings().unwrap(),
            stored,
            gate: Arc::new(Gate(gate)),
            runs,
            connection: None,
            in_flight: Vec::new(),
            model: HostState::new(""),
        }
    }

    async fn play(&mut self, operation: Operation) -> TestCaseResult {
        for change in self.model.prerequisites(&operation) {
            self.change(change)?;
        }
        let held = self.in_flight.len();
        // Which of the calls in flight are to end.
        let ending = match operation {
            Operation::Change(change) => return self.change(change),
            Operation::Pause => return Ok(()),
            Operation::Hold(call) | Operation::Start(call) => return self.start(call).await,
            Operation::Call(call) => {
                self.start(call).await?;
                held..self.in_flight.len()
            }
            Operation::Release(which, _) | Operation::Abandon(which) => match which {
                Which::All => 0..held,
                Which::Oldest => 0..held.min(1),
                Which::Newest => held.saturating_sub(1)..held,
            },
        };
        for index in ending.rev() {
            self.finish(index).await?;
        }
        Ok(())
    }

    fn change(&mut self, change: Change) -> TestCaseResult {
        let is_allowed = self.model.allows(change);
        if is_allowed {
            self.model.apply(change, IDS.get(self.model.profiles.len()).map(|id| id.to_string()));
        }
        let (model, settings) = (&self.model, &self.settings);
        let id = |profile| model.id(profile).and_then(ProfileId::new).unwrap();
        let changed = match change {
            Change::SetDefault(_) => {
                settings.set_default(model.default.clone().and_then(ProfileId::new).as_ref())
            }
            Change::Add(role) => {
                let state = model.profile(role).unwrap().state();
                settings.add_profile(&profile_with(&id(role), state).unwrap())
            }
            Change::Enable(profile) => settings.set_enabled(&id(profile), true),
            Change::Disable(profile) => settings.set_enabled(&id(profile), false),
            Change::Delete(profile) => settings.remove_profile(&id(profile)),
            Change::Save(..) | Change::Clear(_) => {
                self.stored.save(PREFERENCE, model.text(Id::Saved(PROPERTY), PLUGIN).as_deref());
                Ok(())
            }
            Change::Restart => {
                self.settings = self.stored.home.settings()?;
                Ok(())
            }
            _ => Ok(()),
        };
        prop_assert_eq!(changed.is_ok(), is_allowed, "the store's reply is {:?}", changed);
        self.connection.take_if(|_| change.restarts(PLUGIN));
        Ok(())
    }

    fn connection(&mut self) -> Connection {
        let start = || {
            let settings = Arc::new(self.settings.clone());
            let (default, profiles) = (settings.clone(), settings);
            let ports = Dependencies { default, profiles, runner: self.gate.clone() };
            rpc::direct(self.subject.service(self.stored.start(ports)))
        };
        self.connection.get_or_insert_with(start).clone()
    }

    async fn start(&mut self, call: Call) -> TestCaseResult {
        let (subject, connection) = (self.subject, self.connection());
        let expected = self.model.allowed(&call).expected.outcome;
        let options =
            Vec::from_iter(self.model.text(call.id, PLUGIN).map(UtilityAgentOptions::profile));
        let mut task = tokio::spawn(async move {
            match (call.rpc, call.id) {
                (Rpc::Old, _) => {
                    Ok(rpc::call(&connection, OLD_RPC, LooseRequest::new("hi")).await?)
                }
                (_, Id::Saved(_)) => subject.plugin(connection).complete("hi").await,
                _ => subject.client(connection).invoke_utility_agent("hi", &options).await,
            }
        });
        tokio::select! {
            Some((profile, answer)) = self.runs.recv() => {
                prop_assert_eq!(Outcome::Answer { profile }, expected);
                self.in_flight.push((task, answer));
            }
            reply = &mut task => match (reply?, &expected) {
                (Err(error), Outcome::Failure(failure)) if matches(failure, &error) => {}
                (reply, _) => prop_assert!(false, "expected {expected:?}, got {reply:?}"),
            },
        }
        Ok(())
    }

    async fn finish(&mut self, index: usize) -> TestCaseResult {
        let (task, answer) = self.in_flight.remove(index);
        let text = format!("answer {index}");
        prop_assert!(answer.send(text.clone()).is_ok(), "a dispatched call was abandoned");
        tokio::select! {
            Some((profile, _)) = self.runs.recv() => {
                prop_assert!(false, "a dispatched call ran again, on {profile:?}");
            }
            reply = task => prop_assert_eq!(reply?, Ok(text)),
        }
        Ok(())
    }
}

/// How many steps of `scenario` it takes to see `subject` depart from the model, and how it does.
async fn departure(subject: Subject, scenario: &Scenario) -> Option<(usize, TestCaseError)> {
    let mut machine = Machine::new(subject);
    let steps = scenario.0.iter().copied().chain([Operation::Release(Which::All, Outage::None)]);
    for (index, operation) in steps.enumerate() {
        if let Err(why) = machine.play(operation).await {
            return Some((index + 1, why));
        }
    }
    None
}

#[tokio::main(flavor = "current_thread")]
async fn ac_01_ac_02_ac_03_ac_04_ac_05_ac_08_ac_09_ac_11_r05_any_sequence_follows_the_model(
    trial: &Trial,
) -> Verdict {
    let mut generator = Generator::new(trial.seed);
    // One scenario is as much work as many cases of another check.
    for _ in 0..trial.cases.div_ceil(16) {
        let operations = generator.scenario(CALLS_PER_SCENARIO).0.into_iter();
        let mut scenario = Scenario(operations.filter_map(simplified).collect());
        let Some((_, mut why)) = departure(trial.subject, &scenario).await else { continue };
        if trial.shrink {
            let fails = async |candidate: &Scenario| {
                let needed;
                (needed, why) = departure(trial.subject, candidate).await?;
                Some(needed)
            };
            scenario = shrink(scenario, fails).await;
        }
        return Err(format!("{why}\n\nSmallest case: {scenario}"));
    }
    Ok(())
}

#[test]
fn sequences_catch_the_faults_that_need_a_history() {
    for name in [
        "caches_the_default",
        "follows_the_default_in_flight",
        "ignores_its_preference",
        "old_rpc_reads_configuration",
        "remembers_an_override",
        "replaces_a_bad_default",
    ] {
        let trial = Trial::fixed(gallery::named(name).subject, 256);
        assert!((CHECKS[0].run)(&trial).is_err(), "{name} escapes");
    }
}

#[test]
fn a_failing_sequence_is_shrunk() {
    let trial = Trial {
        shrink: true,
        ..Trial::fixed(gallery::named("remembers_an_override").subject, 256)
    };
    let report = (CHECKS[0].run)(&trial).unwrap_err();
    // No single call can show this fault.
    assert_eq!(report.split_once("Smallest case: ").unwrap().1.split(',').count(), 2, "{report}");
}
