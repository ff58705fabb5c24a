//! Ports that act out a [`Situation`] and record every call (R17).

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
use tokio::sync::oneshot;
use utility_host::invocation::{
    Agent, Caller, DefaultSource, Dependencies, Error, Invoker, Late, Profile, ProfileId,
    ProfileSource, Runner, UtilityAgentOptions,
};
use utility_host::protocol::grpc::{Config, Host};
use utility_host::spec::{Failure, Fault, Port, PortCall, ProfileState, Situation};

use crate::gallery::Wiring;

/// The name of the plugin that makes the calls.
pub const CALLER: &str = "notes";

/// All three ports, and a plugin's configuration. Clones share their state.
#[derive(Clone, Default)]
pub struct Recorder(Arc<Mutex<State>>);

/// What the ports answer, and what they have seen.
#[derive(Default)]
pub struct State {
    /// The operator's default.
    pub default: Option<String>,
    /// The profiles by ID.
    pub profiles: BTreeMap<String, ProfileState>,
    /// What goes wrong in each call.
    pub fault: Option<Fault>,
    /// The plugin's configuration.
    pub config: Config,
    /// Makes reading the configuration fail.
    pub config_failure: Option<Failure>,
    /// The runner's text. `None` gives each run a text of its own.
    pub answer: Option<String>,
    /// What has happened since the last [`Recorder::take`].
    pub record: Record,
    hold: Option<(Port, oneshot::Receiver<()>)>,
}

/// What the ports have seen.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// Every port call, in order.
    pub calls: Vec<PortCall>,
    /// The text of each run that finished.
    pub answers: Vec<String>,
    /// How often the plugin's configuration was read.
    pub config_reads: usize,
}

impl Recorder {
    /// Ports in the state that `situation` describes.
    pub fn new(situation: &Situation) -> Self {
        let recorder = Self::default();
        recorder.set_situation(situation);
        recorder
    }

    /// Takes the default, the profiles and the fault from `situation`.
    pub fn set_situation(&self, situation: &Situation) {
        let mut state = self.state();
        state.default = situation.default.clone();
        state.profiles = situation.profiles.clone();
        state.fault = situation.fault;
    }

    /// The state, to read or change.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// The record so far, which starts afresh.
    pub fn take(&self) -> Record {
        std::mem::take(&mut self.state().record)
    }

    /// Makes the next call to `port` wait until the result is dropped. The result is closed once
    /// that call has been abandoned.
    pub fn hold(&self, port: Port) -> oneshot::Sender<()> {
        let (release, released) = oneshot::channel();
        self.state().hold = Some((port, released));
        release
    }

    /// These ports as one set.
    pub fn dependencies(&self) -> Dependencies {
        let ports = Arc::new(self.clone());
        Dependencies { default: ports.clone(), profiles: ports.clone(), runner: ports }
    }

    /// A plugin's start on the real core, permitted and wired as `situation` says.
    pub fn wiring(&self, situation: &Situation) -> Wiring {
        let caller = Caller { name: CALLER.into(), agent_invoke: situation.permitted };
        let dependencies = Late::default();
        if situation.wired {
            dependencies.set(self.dependencies());
        }
        let invoker = Invoker::new(caller.clone(), dependencies.clone());
        Wiring { caller, dependencies, host: Arc::new(CoreHost(invoker, self.clone())) }
    }

    async fn enter(&self, port: Port, call: PortCall) {
        self.state().record.calls.push(call);
        let hold = self.state().hold.take_if(|(held, _)| *held == port);
        if let Some((_, released)) = hold {
            let _ = released.await;
        }
    }

    fn failure(&self, port: Port) -> Result<(), Error> {
        match self.state().fault {
            Some(Fault::At(at, failure)) if at == port => Err(error_for(failure)),
            _ => Ok(()),
        }
    }
}

/// The error that a port gives for this failure.
pub fn error_for(failure: Failure) -> Error {
    match failure {
        Failure::Cancelled => Error::cancelled(),
        Failure::Deadline => Error::deadline_exceeded(),
        Failure::Storage => Error::storage("the disk is gone"),
        Failure::Agent => Error::runner("the agent exited"),
        Failure::Exhausted => Error::queue_full(),
    }
}

/// Names of workspaces, most of which could be taken for "none".
pub const WORKSPACES: [&str; 6] = ["", " ", "\0", "global", "null", "workspace"];

/// A profile in this state. A deleted one is `None`. Its ID picks the name of its workspace.
pub fn profile_with(id: &ProfileId, state: ProfileState) -> Option<Profile> {
    let workspace =
        WORKSPACES[id.as_str().bytes().map(usize::from).sum::<usize>() % WORKSPACES.len()];
    (state != ProfileState::Deleted).then(|| Profile {
        enabled: state != ProfileState::Disabled,
        workspace: (state == ProfileState::InWorkspace).then(|| workspace.into()),
        cli_passthrough: state == ProfileState::CliPassthrough,
        inference_capable: state != ProfileState::NoInference,
        ..Profile::new(id.clone(), Agent::default())
    })
}

#[async_trait]
impl DefaultSource for Recorder {
    async fn default_profile(&self) -> Result<Option<ProfileId>, Error> {
        self.enter(Port::Default, PortCall::ReadDefault).await;
        self.failure(Port::Default)?;
        Ok(self.state().default.clone().and_then(ProfileId::new))
    }
}

#[async_trait]
impl ProfileSource for Recorder {
    async fn profile(&self, id: &ProfileId) -> Result<Option<Profile>, Error> {
        self.enter(Port::Profiles, PortCall::LookUp(id.as_str().into())).await;
        self.failure(Port::Profiles)?;
        Ok(self.state().profiles.get(id.as_str()).and_then(|state| profile_with(id, *state)))
    }
}

#[async_trait]
impl Runner for Recorder {
    async fn run(&self, caller: &str, id: &ProfileId, prompt: &str) -> Result<String, Error> {
        assert_eq!(caller, CALLER);
        let call = PortCall::Run { profile: id.as_str().into(), prompt: prompt.into() };
        self.enter(Port::Runner, call).await;
        if prompt.is_empty() {
            return Err(Error::empty_prompt());
        }
        self.failure(Port::Runner)?;

        let mut state = self.state();
        match state.fault {
            Some(Fault::BeforeDispatch(ProfileState::Deleted)) => Err(Error::profile_not_found(id)),
            Some(Fault::BeforeDispatch(changed)) if changed != ProfileState::Eligible => {
                Err(Error::profile_ineligible(id))
            }
            _ => {
                let own = || format!("answer {} of {}.", state.record.answers.len(), id.as_str());
                let text = state.answer.clone().unwrap_or_else(own);
                state.record.answers.push(text.clone());
                Ok(text)
            }
        }
    }
}

/// The real core as a [`Host`], with the recorder's configuration.
struct CoreHost(Invoker, Recorder);

#[async_trait]
impl Host for CoreHost {
    async fn invoke_utility_agent(
        &self,
        prompt: &str,
        options: &[UtilityAgentOptions],
    ) -> Result<String, Error> {
        self.0.invoke(prompt, options, |_| ()).await
    }

    async fn get_config(&self) -> Result<Config, Error> {
        let mut state = self.1.state();
        state.record.config_reads += 1;
        state.config_failure.map_or_else(|| Ok(state.config.clone()), |t| Err(error_for(t)))
    }
}
