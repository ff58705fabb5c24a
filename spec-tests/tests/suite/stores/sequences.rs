//! Sequences of an operator's changes and a plugin's calls, against the model.

use std::sync::Arc;

use async_trait::async_trait;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestCaseResult;
use serde_json::json;
use spec_tests::gallery::{self, Completion, PREFERENCE, Subject};
use spec_tests::recorder::profile_with;
use spec_tests::rig::matches;
use spec_tests::rpc::{self, Connection, LooseRequest, OLD_RPC};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use utility_host::host::Settings;
use utility_host::invocation::{Dependencies, ProfileId, Runner, UtilityAgentOptions};
use utility_host::spec::{Outcome, ProfileState, Situation};

use super::{Stored, selector};
use crate::trial::{Trial, Verdict};

checks![ac_01_ac_02_ac_03_ac_04_ac_05_ac_08_ac_09_ac_11_r05_any_sequence_follows_the_model];

/// At the start all are eligible, and the first is the default.
const IDS: &[&str] = &["a", "A", " a"];

type Id = &'static str;

#[derive(Clone, Debug)]
enum Step {
    /// `None` clears it.
    SetDefault(Option<Id>),
    /// Adds the profile anew, or deletes it.
    Replace(Id, ProfileState),
    SetEnabled(Id, bool),
    /// Saves or clears the preference, which restarts the plugin.
    Save(Option<Id>),
    /// Opens the stores again and restarts the plugin.
    Reload,
    Start(Call),
    /// Lets the agent of one call in flight answer.
    Finish(Index),
}

#[derive(Clone, Copy, Debug)]
enum Call {
    Default,
    PromptOnly,
    Override(Id),
    Preference,
}

fn step() -> impl Strategy<Value = Step> {
    let id = || select(IDS);
    let plain = select(&[Call::Default, Call::PromptOnly, Call::Preference, Call::Preference]);
    let state = prop_oneof![Just(ProfileState::Deleted), crate::cases::profile_state()];
    prop_oneof![
        3 => option::weighted(0.75, id()).prop_map(Step::SetDefault),
        1 => (id(), state).prop_map(|(id, state)| Step::Replace(id, state)),
        2 => (id(), any::<bool>()).prop_map(|(id, enabled)| Step::SetEnabled(id, enabled)),
        2 => option::weighted(0.7, id()).prop_map(Step::Save),
        1 => Just(Step::Reload),
        8 => prop_oneof![4 => plain, 1 => id().prop_map(Call::Override)].prop_map(Step::Start),
        7 => any::<Index>().prop_map(Step::Finish),
    ]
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
    model: Situation,
    /// Each profile's standing if it is enabled, and whether it is.
    profiles: std::collections::BTreeMap<Id, (ProfileState, bool)>,
    preference: Option<Id>,
}

fn profile_id(id: Id) -> ProfileId {
    ProfileId::new(id).unwrap()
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
            model: Situation::new("hi"),
            profiles: Default::default(),
            preference: None,
        }
    }

    async fn apply(&mut self, step: Step) -> TestCaseResult {
        match step {
            Step::SetDefault(id) => {
                self.settings.set_default(id.map(profile_id).as_ref())?;
                self.model.default = id.map(String::from);
            }
            Step::Replace(id, state) => self.replace(id, state)?,
            Step::SetEnabled(id, enabled) => {
                let changed = self.settings.set_enabled(&profile_id(id), enabled);
                let known = self.profiles.get_mut(id).map(|profile| profile.1 = enabled);
                prop_assert_eq!(changed.ok(), known);
            }
            Step::Save(id) => {
                self.stored.save(PREFERENCE, id);
                (self.preference, self.connection) = (id, None);
            }
            Step::Reload => (self.settings, self.connection) = (self.stored.home.settings()?, None),
            Step::Start(call) => self.start(call).await?,
            Step::Finish(_) if self.in_flight.is_empty() => {}
            Step::Finish(which) => self.finish(which.index(self.in_flight.len())).await?,
        }
        Ok(())
    }

    fn replace(&mut self, id: Id, state: ProfileState) -> TestCaseResult {
        let Some(profile) = profile_with(&profile_id(id), state) else {
            let removed = self.settings.remove_profile(&profile_id(id));
            prop_assert_eq!(removed.is_ok(), self.profiles.remove(id).is_some());
            return Ok(());
        };
        let if_enabled = if profile.enabled { state } else { ProfileState::Eligible };
        self.profiles.insert(id, (if_enabled, profile.enabled));
        Ok(self.settings.replace_profile(&profile)?)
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

    fn expected(&self, call: Call) -> Outcome {
        let named = match call {
            Call::Default | Call::PromptOnly => None,
            Call::Override(id) => Some(id),
            Call::Preference => self.preference,
        };
        let profiles = self.profiles.iter().map(|(id, &(state, enabled))| {
            (id.to_string(), if enabled { state } else { ProfileState::Disabled })
        });
        let options = named.into_iter().map(String::from).collect();
        Situation { options, profiles: profiles.collect(), ..self.model.clone() }.expected().outcome
    }

    async fn start(&mut self, call: Call) -> TestCaseResult {
        let (subject, connection, expected) =
            (self.subject, self.connection(), self.expected(call));
        let mut task = tokio::spawn(async move {
            let sdk = subject.client(connection.clone());
            match call {
                Call::Default => sdk.invoke_utility_agent("hi", &[]).await,
                Call::Override(id) => {
                    sdk.invoke_utility_agent("hi", &[UtilityAgentOptions::profile(id)]).await
                }
                Call::PromptOnly => {
                    Ok(rpc::call(&connection, OLD_RPC, LooseRequest::new("hi")).await?)
                }
                Call::Preference => subject.plugin(connection).complete("hi").await,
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

fn ac_01_ac_02_ac_03_ac_04_ac_05_ac_08_ac_09_ac_11_r05_any_sequence_follows_the_model(
    trial: &Trial,
) -> Verdict {
    // One sequence is as much work as many cases of another check.
    let trial = Trial { cases: trial.cases.div_ceil(8), ..*trial };
    trial.for_all(vec(step(), 0..60), async |steps| {
        let mut machine = Machine::new(trial.subject);
        let profiles = IDS.iter().map(|id| Step::Replace(id, ProfileState::Eligible));
        for step in profiles.chain([Step::SetDefault(Some(IDS[0]))]).chain(steps) {
            machine.apply(step).await?;
        }
        while !machine.in_flight.is_empty() {
            machine.finish(0).await?;
        }
        Ok(())
    })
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
