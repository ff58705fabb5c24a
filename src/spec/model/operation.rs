//! What an operator or a plugin can do to a host.

use std::fmt;

use super::dimension::dimensions;
use super::{Call, Dimension, Id, Outage, Plugin, Profile, Property, Spelling};

/// One step of a scenario.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    /// The operator changes something. Calls that are under way go on.
    Change(Change),
    /// A call is made, and awaited unless it has to queue behind held calls.
    Call(Call),
    /// A call is made, and its agent is held in mid-answer.
    Hold(Call),
    /// A call is made, and the next operation races it.
    Start(Call),
    /// The agents of held calls go on, during this outage.
    Release(Which, Outage),
    /// Calls that are held or queued are cancelled.
    Abandon(Which),
    /// Some seconds pass.
    Pause,
}

/// What an operator does, or what befalls a plugin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    /// Sets the default, or with [`Id::Absent`] clears it.
    SetDefault(Id),
    /// Adds a profile. An earlier one that went by this name stays as it is.
    Add(Profile),
    /// Adds more profiles than fit one page of a listing.
    AddMany,
    /// Edits a profile.
    Edit(Profile, Edit),
    /// Enables a profile.
    Enable(Profile),
    /// Disables a profile.
    Disable(Profile),
    /// Deletes a profile.
    Delete(Profile),
    /// Installs a plugin, or upgrades it.
    Install(Plugin, Capabilities, Declarations),
    /// Replaces a plugin's configuration with one that holds this ID.
    Save(Plugin, Property, Id, Decoys),
    /// Replaces a plugin's configuration with an empty one.
    Clear(Plugin),
    /// Adds old markers that name profile D to a plugin's stored record, and restarts the host.
    Mark(Plugin),
    /// A plugin's process dies, and the host starts another.
    Crash(Plugin),
    /// Restarts the host.
    Restart,
}

dimensions! {
    /// Which of the calls under way.
    Which {
        All "all" "every call under way",
        Oldest "oldest" "the oldest call under way",
        Newest "latest" "the latest call under way",
    }

    /// A change to a profile.
    Edit {
        OtherModel "other_model" "another model",
        NoModel "no_model" "no model",
        OtherVariables "other_variables" "other variables",
        NoVariables "no_variables" "no variables",
    }

    /// What a manifest says of `agent_invoke`.
    Capabilities {
        Granted "granted" "`agent_invoke: true`",
        GrantedWithOthers "granted_with_others" "`agent_invoke` and other capabilities",
        Refused "refused" "`agent_invoke: false`",
        Omitted "omitted" "empty capabilities",
        Missing "missing" "no capabilities",
        OnlyOthers "only_others" "capabilities other than `agent_invoke`",
    }

    /// What else a manifest holds.
    Declarations {
        Plain "plain_manifest" "",
        Selectors "selectors" ", naming profile D and a directory wherever it can",
        Version2 "version_2" ", in version 2 of the API",
        SameVersion "same_version" ", under the version number that is installed",
        Damaged "damaged" ", from a package with a wrong checksum",
    }

    /// What else a configuration holds.
    Decoys {
        None "no_decoys" "",
        All "decoys" ", with a directory, a model and a grant",
    }
}

impl Capabilities {
    /// Whether the plugin may make utility calls (.6).
    pub fn grants_invoke(self) -> bool {
        matches!(self, Self::Granted | Self::GrantedWithOthers)
    }
}

impl Plugin {
    /// Its first installation.
    pub fn installation(self) -> Change {
        let (capabilities, declarations) = match self {
            Self::Permitted => (Capabilities::Granted, Declarations::Plain),
            Self::Other => (Capabilities::GrantedWithOthers, Declarations::Version2),
            Self::Marked => (Capabilities::Granted, Declarations::Selectors),
            Self::Denied => (Capabilities::Refused, Declarations::Plain),
            Self::Undeclared => (Capabilities::Omitted, Declarations::Plain),
        };
        Change::Install(self, capabilities, declarations)
    }
}

impl Operation {
    /// The call that it makes.
    pub fn call(&self) -> Option<Call> {
        match *self {
            Self::Call(call) | Self::Hold(call) | Self::Start(call) => Some(call),
            _ => None,
        }
    }

    /// The same operation with another call, if it makes one.
    pub fn with_call(self, call: Call) -> Self {
        match self {
            Self::Call(_) => Self::Call(call),
            Self::Hold(_) => Self::Hold(call),
            Self::Start(_) => Self::Start(call),
            other => other,
        }
    }
}

impl Change {
    /// Whether it ends the process of `plugin`, and with it that plugin's calls.
    pub fn restarts(self, plugin: Plugin) -> bool {
        match self {
            Self::Install(own, ..) | Self::Save(own, ..) | Self::Clear(own) | Self::Crash(own) => {
                own == plugin
            }
            Self::Mark(_) | Self::Restart => true,
            _ => false,
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Change(change) => change.fmt(f),
            Self::Call(call) => call.fmt(f),
            Self::Hold(call) => write!(f, "{call}; hold the agent in mid-answer"),
            Self::Start(call) => write!(f, "{call}; do not wait"),
            Self::Release(which, Outage::None) => write!(f, "let {} end", which.phrase()),
            Self::Release(which, outage) => {
                write!(f, "let {} end, {}", which.phrase(), outage.phrase())
            }
            Self::Abandon(which) => write!(f, "cancel {}", which.phrase()),
            Self::Pause => write!(f, "wait for five seconds"),
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SetDefault(Id::Absent) => write!(f, "clear the default"),
            Self::SetDefault(Id::Of(profile, Spelling::Exact)) => {
                write!(f, "make {} the default", profile.phrase())
            }
            Self::SetDefault(id) => write!(f, "make {id} the default"),
            Self::Add(profile) => write!(f, "add {} anew", profile.phrase()),
            Self::AddMany => write!(f, "add over a hundred profiles"),
            Self::Edit(profile, edit) => write!(f, "give {} {}", profile.phrase(), edit.phrase()),
            Self::Enable(profile) => write!(f, "enable {}", profile.phrase()),
            Self::Disable(profile) => write!(f, "disable {}", profile.phrase()),
            Self::Delete(profile) => write!(f, "delete {}", profile.phrase()),
            Self::Install(plugin, capabilities, declarations) => write!(
                f,
                "install a new version of {}, with {}{}",
                plugin.phrase(),
                capabilities.phrase(),
                declarations.phrase()
            ),
            Self::Save(plugin, property, id, decoys) => {
                let (property, plugin) = (property.phrase(), plugin.phrase());
                match id {
                    Id::Absent => write!(f, "save a configuration of {plugin} with no preference"),
                    id => write!(f, "save {id} as {property} of {plugin}"),
                }?;
                f.write_str(decoys.phrase())
            }
            Self::Clear(plugin) => write!(f, "clear the configuration of {}", plugin.phrase()),
            Self::Mark(plugin) => {
                write!(f, "add old markers to the record of {}, and restart", plugin.phrase())
            }
            Self::Crash(plugin) => write!(f, "let {} crash", plugin.phrase()),
            Self::Restart => write!(f, "restart the host"),
        }
    }
}
