//! One utility call, as a check describes it.

use std::fmt;

use super::driver::protocol::Store;
use super::fixtures::agent::Fail;
use super::step::{Probe, Profile};

/// A call, what befalls it, and what is examined beside its outcome and the profile that ran.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Call {
    pub(super) probe: Probe,
    pub(super) rpc: Rpc,
    pub(super) id: Id,
    pub(super) oddity: Option<Oddity>,
    pub(super) prompt: Prompt,
    pub(super) ending: Ending,
    pub(super) outage: Option<Outage>,
    pub(super) also: Option<Also>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Rpc {
    New,
    Old,
    /// The new one, or on an old host the old one.
    Newest,
    /// One that no host has.
    Future,
}

/// What a call gives as its override.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Id {
    None,
    Of(Profile),
    Text(&'static str),
    Padded(Profile),
    CaseSwapped(Profile),
    Shortened(Profile),
    /// Whatever the probe reads from this property of its configuration.
    Preference(&'static str),
}

/// Bytes that no generated client would send.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Oddity {
    EmptyField,
    EarlierField(Profile),
    NotUtf8,
    WrongWireType,
    Directory,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Prompt {
    Plain,
    Empty,
    Spaced,
    Unicode,
    Large,
    Slash,
}

/// How the call ends once its agent has the prompt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ending {
    Answers,
    Fails(Fail),
    Cancelled,
    Expires,
}

/// What is out of order for the length of the call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Outage {
    Unreadable(Store),
    Unwired,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Also {
    RunsOnce,
    Model,
    PromptIntact,
    NoCommand,
    AnswerIntact,
    AnswerEdges,
    Directory,
    Wording,
    Discretion,
    Reads,
    Census,
}

/// A plain call with no override.
pub(super) const CALL: Call = Call {
    probe: Probe::Permitted,
    rpc: Rpc::New,
    id: Id::None,
    oddity: None,
    prompt: Prompt::Plain,
    ending: Ending::Answers,
    outage: None,
    also: None,
};

impl Call {
    pub(super) const fn on(self, profile: Profile) -> Self {
        self.naming(Id::Of(profile))
    }

    pub(super) const fn naming(self, id: Id) -> Self {
        Self { id, ..self }
    }

    pub(super) const fn by(self, probe: Probe) -> Self {
        Self { probe, ..self }
    }

    pub(super) const fn over(self, rpc: Rpc) -> Self {
        Self { rpc, ..self }
    }

    pub(super) const fn with(self, oddity: Oddity) -> Self {
        Self { oddity: Some(oddity), ..self }
    }

    pub(super) const fn asking(self, prompt: Prompt) -> Self {
        Self { prompt, ..self }
    }

    pub(super) const fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    pub(super) const fn during(self, outage: Outage) -> Self {
        Self { outage: Some(outage), ..self }
    }

    pub(super) const fn also(self, also: Also) -> Self {
        Self { also: Some(also), ..self }
    }
}

impl Prompt {
    pub(super) fn text(self, marker: &str) -> String {
        match self {
            Self::Plain => format!("Say {marker}"),
            Self::Empty => String::new(),
            Self::Spaced => format!(" \n\t{marker}\r\n\n  indented \n"),
            Self::Unicode => {
                format!("{marker} e\u{301} \u{e9} 日本語 🦀 \"$HOME\" {{{{x}}}} %s \\n")
            }
            Self::Large => format!("{marker}{}.", " word".repeat(20_000)),
            Self::Slash => format!("/review {marker}"),
        }
    }
}

impl Ending {
    /// Whether the call ends while its agent is still at work.
    pub(super) fn is_early(self) -> bool {
        matches!(self, Self::Cancelled | Self::Expires)
    }

    pub(super) fn fail(self) -> Option<Fail> {
        if let Self::Fails(fail) = self { Some(fail) } else { None }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => write!(f, "no override"),
            Self::Of(profile) => write!(f, "the ID of {profile}"),
            Self::Text(text) => write!(f, "the ID {text:?}"),
            Self::Padded(profile) => write!(f, "the ID of {profile} between spaces"),
            Self::CaseSwapped(profile) => write!(f, "the ID of {profile} in the other case"),
            Self::Shortened(profile) => write!(f, "the ID of {profile} less its last character"),
            Self::Preference(property) => write!(f, "the preference read from `{property}`"),
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rpc = match self.rpc {
            Rpc::New => "",
            Rpc::Old => " the old RPC",
            Rpc::Newest => " the newest RPC that the host has",
            Rpc::Future => " an RPC that no host has",
        };
        write!(f, "call{rpc} with {}", self.id)?;
        if self.probe != Probe::Permitted {
            write!(f, ", from {}", self.probe)?;
        }
        match self.oddity {
            None => Ok(()),
            Some(Oddity::EmptyField) => write!(f, ", sending field 2 with no bytes"),
            Some(Oddity::EarlierField(other)) => write!(f, ", after a field 2 that names {other}"),
            Some(Oddity::NotUtf8) => write!(f, ", but a field 2 that is not UTF-8"),
            Some(Oddity::WrongWireType) => write!(f, ", but a field 2 that is a number"),
            Some(Oddity::Directory) => write!(f, ", and a directory in fields 3 to 8"),
        }?;
        f.write_str(match self.prompt {
            Prompt::Plain => "",
            Prompt::Empty => ", and an empty prompt",
            Prompt::Spaced => ", and white space around the prompt",
            Prompt::Unicode => ", and a prompt of quotes, templates and other scripts",
            Prompt::Large => ", and a prompt of 100 kB",
            Prompt::Slash => ", and a prompt that starts with /",
        })?;
        f.write_str(match self.outage {
            None => "",
            Some(Outage::Unreadable(Store::Default)) => ", while the default cannot be read",
            Some(Outage::Unreadable(Store::Profiles)) => ", while profiles cannot be read",
            Some(Outage::Unreadable(Store::Config)) => ", while its configuration cannot be read",
            Some(Outage::Unwired) => ", after a restart and before dependencies are wired",
        })?;
        f.write_str(match self.ending {
            Ending::Answers => "",
            Ending::Fails(Fail::Error) => "; the agent replies with an error",
            Ending::Fails(Fail::Crash) => "; the agent exits in mid-answer",
            Ending::Fails(Fail::Hang) => "; the agent hangs",
            Ending::Fails(Fail::Refusal) => "; the agent stops with `refusal`",
            Ending::Fails(Fail::MaxTokens) => "; the agent stops with `max_tokens`",
            Ending::Fails(Fail::Cancelled) => "; the agent stops with `cancelled`",
            Ending::Cancelled => "; cancel it once the agent has the prompt",
            Ending::Expires => "; the agent outlasts the call's deadline",
        })
    }
}
