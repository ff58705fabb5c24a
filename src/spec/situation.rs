//! Everything that may decide a call. A plugin's configuration is no part of it (.3).

use std::collections::BTreeMap;

/// One call, and the state of the host that gets it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Situation {
    /// How the call reaches the host.
    pub transport: Transport,
    /// Whether the plugin declares `agent_invoke`.
    pub permitted: bool,
    /// The profile ID of each options value. [`Transport::PromptOnly`] cannot send them.
    pub options: Vec<String>,
    /// What the plugin asks.
    pub prompt: String,
    /// Whether the host has wired its dependencies.
    pub wired: bool,
    /// The operator's default.
    pub default: Option<String>,
    /// The profiles by ID. Any other ID is missing.
    pub profiles: BTreeMap<String, ProfileState>,
    /// What goes wrong, if the call gets that far.
    pub fault: Option<Fault>,
}

impl Situation {
    /// A permitted SDK call with no options, to a wired host with no profiles and no default.
    pub fn new(prompt: impl Into<String>) -> Self {
        Self {
            transport: Transport::Sdk,
            permitted: true,
            options: Vec::new(),
            prompt: prompt.into(),
            wired: true,
            default: None,
            profiles: BTreeMap::new(),
            fault: None,
        }
    }
}

/// How a call reaches a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Transport {
    /// A direct call, with no wire between.
    InProcess,
    /// The SDK, over `InvokeUtilityAgentWithOptions`.
    Sdk,
    /// An old client, over `InvokeUtilityAgent`.
    PromptOnly,
    /// The SDK, to a host that predates the contract.
    SdkToOldHost,
}

impl Transport {
    /// Every transport.
    pub const ALL: [Self; 4] = [Self::InProcess, Self::Sdk, Self::PromptOnly, Self::SdkToOldHost];
}

/// Whether a profile may run, or why not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ProfileState {
    /// It may.
    Eligible,
    /// The operator deleted it.
    Deleted,
    /// The operator disabled it.
    Disabled,
    /// It belongs to a workspace.
    InWorkspace,
    /// It is CLI passthrough.
    CliPassthrough,
    /// Its agent is not inference-capable.
    NoInference,
}

impl ProfileState {
    /// Every cause of ineligibility.
    pub const INELIGIBLE: [Self; 5] =
        [Self::Deleted, Self::Disabled, Self::InWorkspace, Self::CliPassthrough, Self::NoInference];
}

/// Something that goes wrong during a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fault {
    /// A call to this port ends in this failure.
    At(Port, Failure),
    /// The chosen profile takes this state between its lookup and the runner's check (R9).
    BeforeDispatch(ProfileState),
}

/// What a host reaches for during a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Port {
    /// The source of the default.
    Default,
    /// The source of profiles.
    Profiles,
    /// The runner.
    Runner,
}

impl Port {
    /// Every port, in the order of a call.
    pub const ALL: [Self; 3] = [Self::Default, Self::Profiles, Self::Runner];
}

/// An operational failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Failure {
    /// The call is cancelled.
    Cancelled,
    /// The call's deadline passes.
    Deadline,
    /// Stored data cannot be read.
    Storage,
    /// The agent gives no complete answer.
    Agent,
    /// A queue is full, or a size limit is passed.
    Exhausted,
}

impl Failure {
    /// Every failure.
    pub const ALL: [Self; 5] =
        [Self::Cancelled, Self::Deadline, Self::Storage, Self::Agent, Self::Exhausted];
}
