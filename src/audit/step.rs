//! What checks and random sequences are made of.

use std::fmt;

use super::call::{Also, Call, Id};
use super::driver::protocol::Kind;

/// A profile, which is added when a step first names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Profile {
    A,
    B,
    C,
    /// The one that [`Probe::Marked`] names. No step changes it.
    D,
    WithModel,
    InWorkspace,
    Passthrough,
    NoInference,
}

impl Profile {
    pub(super) fn kind(self) -> Kind {
        match self {
            Self::InWorkspace => Kind::InWorkspace,
            Self::Passthrough => Kind::CliPassthrough,
            Self::NoInference => Kind::NoInference,
            _ => Kind::Eligible,
        }
    }
}

/// A copy of the probe plugin, which is installed when a step first names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Probe {
    Permitted,
    Denied,
    Marked,
}

impl Probe {
    pub(super) fn id(self) -> &'static str {
        match self {
            Self::Permitted => "audit-probe",
            Self::Denied => "audit-probe-denied",
            Self::Marked => "audit-probe-marked",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Step {
    SetDefault(Id),
    Enable(Profile),
    Disable(Profile),
    Delete(Profile),
    /// Saves a configuration of this one property, or with [`Id::None`] an empty one.
    Save(Probe, &'static str, Id),
    Mark,
    Restart,
    Make(Call),
    /// Makes a call that another criterion judges, so that a fault in it is not blamed on this one.
    Try(Call),
    /// Holds a call at its agent for as long as the next steps only change the default.
    Hold(Call),
    AtOnce(&'static [Call]),
    ReadLog,
    ReadGuide,
    CountStrays,
}

impl Step {
    /// Whether the verdict on it rests on the driver's word.
    pub(super) fn is_reported(&self) -> bool {
        matches!(
            self,
            Self::ReadLog
                | Self::ReadGuide
                | Self::Make(Call { also: Some(Also::Reads | Also::Census), .. })
        )
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WithModel => write!(f, "a profile with a model"),
            Self::InWorkspace => write!(f, "a workspace's profile"),
            Self::Passthrough => write!(f, "a CLI passthrough profile"),
            Self::NoInference => write!(f, "a profile without inference"),
            letter => write!(f, "profile {letter:?}"),
        }
    }
}

impl fmt::Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Permitted => "the plugin",
            Self::Denied => "a plugin without `agent_invoke`",
            Self::Marked => "a plugin whose manifest names profile D",
        })
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SetDefault(Id::None) => write!(f, "clear the default"),
            Self::SetDefault(Id::Of(profile)) => write!(f, "make {profile} the default"),
            Self::SetDefault(id) => write!(f, "make {id} the default"),
            Self::Enable(profile) => write!(f, "enable {profile}"),
            Self::Disable(profile) => write!(f, "disable {profile}"),
            Self::Delete(profile) => write!(f, "delete {profile}"),
            Self::Save(probe, _, Id::None) => write!(f, "clear the configuration of {probe}"),
            Self::Save(probe, property, id) => write!(f, "save {id} as `{property}` of {probe}"),
            Self::Mark => write!(f, "add old markers to the stored record of {}", Probe::Marked),
            Self::Restart => write!(f, "restart the host"),
            Self::Make(call) => call.fmt(f),
            Self::Try(call) => write!(f, "{call}, whatever comes of it"),
            Self::Hold(call) => write!(f, "{call}, and hold it at the agent"),
            Self::AtOnce(calls) => write!(f, "start {} calls at once", calls.len()),
            Self::ReadLog => write!(f, "search the host's log for every prompt so far"),
            Self::ReadGuide => write!(f, "read the host's migration guide"),
            Self::CountStrays => write!(f, "count the runs that began after their call had ended"),
        }
    }
}
