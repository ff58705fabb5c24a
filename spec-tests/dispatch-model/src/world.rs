//! All that surrounds the dispatcher: the settings, the calls and the agents' processes.

use crate::dispatcher::AgentId;
use crate::invocation::{Error, Profile, ProfileId};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct World {
    /// By profile. `None` if it is not eligible.
    pub(crate) revisions: [Option<u8>; 2],
    pub(crate) default: Option<ProfileId>,
    /// In the order of the scope's calls.
    pub(crate) calls: Vec<CallState>,
    /// In order of ID.
    pub(crate) processes: Vec<Process>,
    /// By profile: how many refills the dispatcher has asked for that have yet to read it.
    pub(crate) refills: [u8; 2],
    pub(crate) is_shut_down: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum CallState {
    Unmade,
    /// It has been given no step yet. The bits are the calls that held a slot while it was its
    /// plugin's turn to get one.
    Waiting {
        profile: ProfileId,
        passed_by: u8,
    },
    Running(Running),
    Returned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Running {
    pub(crate) profile: ProfileId,
    /// `None` while it waits for its agent to start.
    pub(crate) work: Option<Work>,
    /// The steps that it has been given since it last got or lost an agent.
    pub(crate) steps: u8,
    /// Whether a prompt of its is running, or has given any output.
    pub(crate) has_run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Work {
    Read,
    Ping,
    Prompt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Process {
    pub(crate) id: AgentId,
    /// The call that it was started for, or that took it.
    pub(crate) call: Option<usize>,
    /// `None` once it has been told to end.
    pub(crate) agent: Option<Agent>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Agent {
    pub(crate) profile: Profile,
    pub(crate) phase: Phase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Phase {
    Starting,
    Ready,
    /// It has had a prompt, or has failed.
    Spent,
}

impl World {
    pub(crate) fn new(calls: usize) -> Self {
        Self {
            revisions: [Some(0); 2],
            default: Some(ProfileId::A),
            calls: vec![CallState::Unmade; calls],
            processes: Vec::new(),
            refills: [0; 2],
            is_shut_down: false,
        }
    }

    /// The profile as it is stored now, if it is eligible.
    pub(crate) fn read(&self, id: ProfileId) -> Result<Profile, Error> {
        let revision = self.revisions[id as usize].ok_or(Error::Ineligible)?;
        Ok(Profile { id, revision })
    }

    /// Stores a definition that no agent has. Taking the lowest such keeps the states few.
    pub(crate) fn edit(&mut self, id: ProfileId) {
        let agents = || self.processes.iter().filter_map(|process| process.agent);
        let is_new = |&revision: &u8| agents().all(|it| it.profile != Profile { id, revision });
        self.revisions[id as usize] = (0..u8::MAX).find(is_new);
    }

    pub(crate) fn process(&mut self, id: AgentId) -> Option<&mut Process> {
        self.processes.iter_mut().find(|process| process.id == id)
    }

    /// The agents that have not been told to end: those of a call, or with `None` the spares.
    pub(crate) fn agents_of(&self, call: Option<usize>) -> impl Iterator<Item = Agent> {
        self.processes.iter().filter(move |it| it.call == call).filter_map(|it| it.agent)
    }

    /// A call needs a slot from its first step until it has returned and its processes are gone.
    pub(crate) fn holds_slot(&self, call: usize) -> bool {
        matches!(self.calls[call], CallState::Running(_))
            || self.processes.iter().any(|process| process.call == Some(call))
    }
}

impl CallState {
    pub(crate) fn is_open(&self) -> bool {
        matches!(self, Self::Waiting { .. } | Self::Running(_))
    }
}
