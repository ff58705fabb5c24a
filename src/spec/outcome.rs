//! What a call must do, and how much of that the contract leaves open.

use super::{Criterion, Failure, Port};

/// The model's verdict on a [`Situation`](super::Situation).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expected {
    /// What the caller gets.
    pub outcome: Outcome,
    /// Every call to a port, in order.
    pub calls: Vec<PortCall>,
    /// What a host breaks first by giving another outcome.
    pub criterion: Criterion,
}

impl Expected {
    /// The one profile whose agent may see the prompt. It must, if the call succeeds.
    pub fn may_run(&self) -> Option<&str> {
        match (&self.outcome, self.calls.last()?) {
            (
                Outcome::Answer { .. } | Outcome::Failure(Cause::Operational(_)),
                PortCall::Run { profile, .. },
            ) => Some(profile),
            _ => None,
        }
    }

    /// The same if the call's deadline passes while it waits for `port`, should it get that far.
    pub fn expiring_at(mut self, port: Option<Port>) -> Self {
        let port_of = |call: &PortCall| match call {
            PortCall::ReadDefault => Port::Default,
            PortCall::LookUp(_) => Port::Profiles,
            PortCall::Run { .. } => Port::Runner,
        };
        if let Some(last) = self.calls.iter().position(|call| Some(port_of(call)) == port) {
            self.calls.truncate(last + 1);
            self.outcome = Outcome::Failure(Cause::Operational(Failure::Deadline));
        }
        self
    }
}

/// One call to a port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PortCall {
    /// The default is read.
    ReadDefault,
    /// The profile with this ID is looked up.
    LookUp(String),
    /// The runner is called.
    Run {
        /// The profile's ID.
        profile: String,
        /// The prompt.
        prompt: String,
    },
}

/// What the caller gets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The text of one run.
    Answer {
        /// The ID of the profile that ran.
        profile: String,
    },
    /// An error.
    Failure(Cause),
}

/// Why a call gives no text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The plugin lacks `agent_invoke`.
    NoPermission,
    /// More than one options value.
    TooManyOptions,
    /// The host predates the contract.
    OldHost,
    /// The host has not wired its dependencies.
    NotWired,
    /// No default is set.
    NoDefault,
    /// No profile ever had this ID.
    Missing(String),
    /// The profile with this ID was deleted.
    Deleted(String),
    /// The profile with this ID is ineligible for another reason.
    Ineligible(String),
    /// The prompt is empty.
    EmptyPrompt,
    /// A port failed, or the call ended early.
    Operational(Failure),
}

impl Cause {
    /// The reference host's code.
    pub fn code(&self) -> Code {
        self.accepted_codes()[0]
    }

    /// The codes that the contract accepts, the reference host's first.
    pub fn accepted_codes(&self) -> &'static [Code] {
        use Code::*;
        match self {
            Self::NoPermission => &[PermissionDenied],
            Self::TooManyOptions => &[InvalidArgument],
            Self::OldHost => &[Unimplemented],
            Self::NotWired => &[Unavailable, Unimplemented],
            Self::NoDefault | Self::Missing(_) | Self::Deleted(_) | Self::Ineligible(_) => {
                &[FailedPrecondition]
            }
            Self::EmptyPrompt => &[InvalidArgument, Unknown],
            Self::Operational(Failure::Cancelled) => &[Cancelled],
            Self::Operational(Failure::Deadline) => &[DeadlineExceeded],
            Self::Operational(Failure::Storage | Failure::Agent) => {
                &[Internal, Unknown, Unavailable, Aborted, DataLoss, ResourceExhausted]
            }
            Self::Operational(Failure::Exhausted) => &[ResourceExhausted],
        }
    }

    /// Whether the contract accepts the gRPC code with this number.
    pub fn accepts_code(&self, number: i32) -> bool {
        self.accepted_codes().iter().any(|code| *code as i32 == number)
    }

    /// Whether `message` has the wording that published plugins match, where there is one.
    pub fn accepts_message(&self, message: &str) -> bool {
        let not_found = |id| names_profile(message, id, "not found");
        let ineligible = |id| names_profile(message, id, "is not eligible for utility execution");
        match self {
            Self::NoPermission => message == "capability 'agent_invoke' not declared",
            Self::TooManyOptions => {
                message == "InvokeUtilityAgent accepts at most one options value"
            }
            Self::NoDefault => message == "no default agent profile configured",
            Self::Missing(id) => not_found(id),
            Self::Deleted(id) => not_found(id) || ineligible(id),
            Self::Ineligible(id) => ineligible(id),
            Self::OldHost | Self::NotWired | Self::EmptyPrompt | Self::Operational(_) => true,
        }
    }
}

/// Hosts may differ in how they escape or cut an ID, so only a plain one is compared.
fn names_profile(message: &str, id: &str, verdict: &str) -> bool {
    let plain =
        id.len() <= 256 && id.chars().all(|c| matches!(c, ' '..='~') && !"\"\\".contains(c));
    let quoted = message.strip_prefix("agent profile \"");
    let quoted = quoted.and_then(|rest| rest.strip_suffix(verdict)?.strip_suffix("\" "));
    quoted.is_some_and(|quoted| !plain || quoted == id)
}

/// The gRPC status codes that the contract accepts somewhere, with their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "gRPC defines these")]
pub enum Code {
    Cancelled = 1,
    Unknown = 2,
    InvalidArgument = 3,
    DeadlineExceeded = 4,
    PermissionDenied = 7,
    ResourceExhausted = 8,
    FailedPrecondition = 9,
    Aborted = 10,
    Unimplemented = 12,
    Internal = 13,
    Unavailable = 14,
    DataLoss = 15,
}
