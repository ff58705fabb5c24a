//! The outcomes that a call may have: those of the decision table for each order of the changes
//! that overlap it, and those that the contract leaves to the host.

use super::{
    Answer, Call, Chunks, Dimension, Encoding, HostState, Id, Outage, Prompt, Rpc, Writes,
};
use crate::spec::{
    Cause, Code, Criterion, Expected, Failure, Fault, Outcome, Port, PortCall, Situation, Transport,
};

/// Which contract a host serves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Generation {
    /// This one.
    Revised,
    /// It serves the old RPC, and lacks the new one.
    Old,
}

/// What a call may do.
#[derive(Clone, Debug, PartialEq)]
pub struct Allowed {
    /// What it does if it comes before all the changes that overlap it.
    pub expected: Expected,
    /// The IDs of the profiles of which one may run it.
    pub profiles: Vec<String>,
    /// Why it may fail with nothing run.
    pub refusals: Vec<Cause>,
}

impl Rpc {
    /// The method that it stands for on a host of that generation, and the model's name for that.
    pub fn route(self, generation: Generation) -> (&'static str, Transport) {
        const NEW: &str = "InvokeUtilityAgentWithOptions";
        match (self, generation) {
            (Self::Future, _) => ("InvokeUtilityAgentOfTheFuture", Transport::SdkToOldHost),
            (Self::Old, _) | (Self::Newest, Generation::Old) => {
                ("InvokeUtilityAgent", Transport::PromptOnly)
            }
            (Self::New, Generation::Old) => (NEW, Transport::SdkToOldHost),
            (Self::New | Self::Newest, Generation::Revised) => (NEW, Transport::Sdk),
        }
    }
}

impl Allowed {
    /// For `call` with the override `id`, on a host that goes through `states` while it lasts.
    /// It may read the default in one state and the profile in a later one.
    ///
    /// # Panics
    ///
    /// If there is no state.
    pub fn new(call: &Call, id: Option<&str>, host: Generation, states: &[&HostState]) -> Self {
        let expected = situation(call, id, host, states[0], states[0]).expected();
        let (mut profiles, mut refusals) = (Vec::new(), Vec::new());
        for (index, first) in states.iter().enumerate() {
            for second in &states[index..] {
                let mut situation = situation(call, id, host, first, second);
                match situation.expected().outcome {
                    Outcome::Answer { profile } if profiles.contains(&profile) => {}
                    Outcome::Answer { profile } => profiles.push(profile),
                    Outcome::Failure(cause) => refusals.push(cause),
                }
                // A refusal that holds with the host in order also holds during an outage.
                (situation.wired, situation.fault) = (true, None);
                if let Outcome::Failure(cause) = situation.expected().outcome {
                    refusals.push(cause);
                }
            }
        }
        if call.rpc == Rpc::Future && !states[0].is_permitted(call) {
            refusals.push(Cause::NoPermission);
        }
        let mut distinct = Vec::new();
        refusals
            .into_iter()
            .for_each(|it| distinct.extend((!distinct.contains(&it)).then_some(it)));
        Self { expected, profiles, refusals: distinct }
    }

    /// What a host breaks first by doing anything else.
    pub fn criterion(&self) -> Criterion {
        self.expected.criterion
    }

    /// How often the call reads the default (R5).
    pub fn default_reads(&self) -> usize {
        self.expected.calls.iter().filter(|call| **call == PortCall::ReadDefault).count()
    }

    /// Whether the call may look at profiles. If so, it may as often as it likes.
    pub fn reads_profiles(&self) -> bool {
        !self.expected.calls.is_empty()
    }
}

impl HostState {
    /// Whether the plugin that makes `call` declares `agent_invoke`.
    pub fn is_permitted(&self, call: &Call) -> bool {
        self.plugins.get(&call.plugin).is_some_and(|it| it.capabilities.grants_invoke())
    }

    /// What `call` may do on a host of this contract that stays in this state.
    pub fn allowed(&self, call: &Call) -> Allowed {
        let id = self.text(call.id, call.plugin);
        Allowed::new(call, id.as_deref(), Generation::Revised, &[self])
    }
}

impl Call {
    /// Whether its request is no valid message, or one that the contract does not define. A host
    /// may refuse it with any error.
    pub fn is_undefined(&self) -> bool {
        let is_odd = matches!(self.encoding, Encoding::EarlierField | Encoding::UnknownFields);
        is_odd || self.is_malformed() || (self.rpc == Rpc::Old && self.id != Id::Absent)
    }

    /// Whether its `profile_id` cannot be decoded.
    pub fn is_malformed(&self) -> bool {
        matches!(self.encoding, Encoding::NotUtf8 | Encoding::WrongWireType)
    }

    /// The codes with which a host may refuse it, whatever the profile, by a limit of its own.
    pub fn limit_codes(&self) -> &'static [Code] {
        match self.prompt {
            Prompt::Blank => &[Code::InvalidArgument, Code::Unknown],
            Prompt::Huge => &[Code::InvalidArgument, Code::ResourceExhausted],
            _ => &[],
        }
    }

    /// Whether a host may take the agent's whole answer for a failure: it is empty or too large, it
    /// comes in more chunks than a host must queue, or its agent is gone before it has been read.
    pub fn may_reject_answer(&self) -> bool {
        matches!(self.answer, Answer::Empty | Answer::Oversized)
            || (self.answer.kind() == Answer::Large && self.chunks == Chunks::Characters)
            || self.writes == Writes::Exits
    }
}

/// The call as the decision table sees it, if it reads the default in `first` and its profile in
/// `second`.
fn situation(
    call: &Call,
    id: Option<&str>,
    host: Generation,
    first: &HostState,
    second: &HostState,
) -> Situation {
    // What cannot be decoded names no profile.
    let id = if call.is_malformed() { Some("\u{fffd}") } else { id };
    let named = id.into_iter().chain(first.default.as_deref());
    let profiles = named.filter_map(|id| Some((id.into(), second.profiles.get(id)?.state())));
    let unreadable = |port| Some(Fault::At(port, Failure::Storage));
    Situation {
        transport: call.rpc.route(host).1,
        permitted: first.is_permitted(call),
        options: id.into_iter().map(String::from).collect(),
        prompt: if call.prompt == Prompt::Empty { "" } else { "any" }.into(),
        wired: first.outage != Outage::Unwired,
        default: first.default.clone(),
        profiles: profiles.collect(),
        fault: match (first.outage, second.outage) {
            (Outage::DefaultUnreadable, _) => unreadable(Port::Default),
            (_, Outage::ProfilesUnreadable) => unreadable(Port::Profiles),
            _ => None,
        },
    }
}
