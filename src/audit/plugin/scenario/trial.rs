//! A trial: what one fresh installation of the plugin goes through.

use std::fmt;

use serde_json::{Map, Value};
use tonic::Code;

use super::input::Input;
use crate::audit::plugin::checks::Duty;
use crate::audit::plugin::subject::{Subject, UTILITY_AGENT};
use crate::audit::text::quote;
use crate::package::FieldKind;
use crate::sdk::Reason;

pub(in crate::audit::plugin) const CALL: &str = "InvokeUtilityAgentWithOptions";
pub(in crate::audit::plugin) const GET_CONFIG: &str = "GetConfig";
/// The value of a property that the plugin has no use for. Only a dump of everything shows it.
pub(in crate::audit::plugin) const LEFTOVER: &str = "wv4jq8zx2kh6ry9b";

#[derive(Clone, Debug, PartialEq)]
pub(in crate::audit::plugin) struct Trial {
    /// What it is meant to test. The duties that hold everywhere are judged in it too.
    pub duty: Duty,
    /// Its circumstances in a few words, such as `with no preference`.
    pub label: String,
    pub steps: Vec<Step>,
    /// Whether a quick audit runs it.
    pub is_essential: bool,
    /// Whether the plugin is watched for long afterwards, for what it does after a pause.
    pub is_watched_long: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::audit::plugin) enum Step {
    /// Saves the configuration and starts the plugin, or restarts it as a Save does (R13). The
    /// scenario's set-up requests follow.
    Start(Saved),
    /// From the next start, the configuration also holds what an older version might have left.
    AddLeftovers,
    /// From now on, the host answers this method so.
    Inject(String, Fault, Times),
    /// Ends every fault.
    Heal,
    /// Changes where `ListAgentProfiles` has the preference.
    List(Listing),
    /// Sends the trigger, and waits for the calls that it causes.
    Trigger(Input),
    /// Sends the trigger this many times at once.
    Burst(usize),
    /// Waits until the plugin has made no call for a moment. As the last step, it takes the place
    /// of a longer watch.
    Settle,
    /// Leaves the plugin alone for several seconds.
    Pause,
}

/// What is saved as the preference.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::audit::plugin) enum Saved {
    /// In each selector, its usual profile.
    Usual,
    Nothing,
    Value(Value),
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::audit::plugin) enum Fault {
    Error(HostError),
    /// The right reply, after several seconds.
    Late,
    /// The right reply, after a moment, so that calls overlap.
    Held,
    /// This text as the completion.
    Answer(String),
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::audit::plugin) struct HostError {
    pub code: Code,
    pub message: String,
    /// Our host sends this beside the code. Kandev does not.
    pub reason: Option<Reason>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::audit::plugin) enum Times {
    /// For one call, after this many others.
    OnceAfter(usize),
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::audit::plugin) enum Listing {
    Nowhere,
    PastTheFirstPage,
}

impl Trial {
    pub fn new(duty: Duty, label: impl Into<String>, steps: impl Into<Vec<Step>>) -> Self {
        let (label, steps) = (label.into(), steps.into());
        Self { duty, label, steps, is_essential: false, is_watched_long: false }
    }

    pub fn essential(self) -> Self {
        Self { is_essential: true, ..self }
    }

    pub fn watched_long(self) -> Self {
        Self { is_watched_long: true, ..self }
    }

    /// The faults that it injects into `method`.
    pub fn faults_of(&self, method: &str) -> impl Iterator<Item = &Fault> {
        self.steps.iter().filter_map(move |step| match step {
            Step::Inject(name, fault, _) if name == method => Some(fault),
            _ => None,
        })
    }

    /// Whether anything in it should make a request fail.
    pub fn has_failures(&self) -> bool {
        self.steps.iter().any(|step| match step {
            Step::Inject(_, fault, _) => *fault != Fault::Held,
            Step::Start(saved) => saved.has_wrong_type(),
            Step::Trigger(input) => *input == Input::Malformed,
            Step::List(listing) => *listing == Listing::Nowhere,
            _ => false,
        })
    }

    /// Whether it takes several seconds, however quick the plugin is.
    pub fn is_slow(&self) -> bool {
        let is_slow = |step: &Step| matches!(step, Step::Pause | Step::Inject(_, Fault::Late, _));
        let starts = self.steps.iter().filter(|step| matches!(step, Step::Start(_))).count();
        self.is_watched_long || starts > 1 || self.steps.iter().any(is_slow)
    }

    /// Whether a good plugin is sure to make a call for the first trigger.
    pub fn must_cause_call(&self) -> bool {
        self.steps.iter().all(|step| match step {
            Step::Start(saved) => !saved.has_wrong_type(),
            Step::Trigger(input) => *input == Input::Usual,
            Step::Inject(method, ..) => method == CALL,
            Step::List(_) | Step::AddLeftovers => false,
            _ => true,
        })
    }

    /// Whether it is worth running for a verdict on `duty`.
    pub fn bears_on(&self, duty: Duty) -> bool {
        use Duty::*;
        match duty {
            NoCrash | Reply | LogConfiguration => true,
            Log | LogAnswer | StoredText => !self.has_failures(),
            LogOnFailure => self.has_failures(),
            NewRpc | UtilityAgentId | EverySelector => self.duty == Preference,
            NewRpcForDefault => matches!(self.duty, AbsentPreference | EmptyPreference),
            OldHost | Blame | FailureKinds => {
                self.faults_of(CALL).any(|fault| matches!(fault, Fault::Error(_)))
            }
            _ => self.duty == duty,
        }
    }
}

impl Saved {
    pub fn has_wrong_type(&self) -> bool {
        matches!(self, Self::Value(value) if !value.is_string() && !value.is_null())
    }

    /// Whether it asks for the default.
    pub fn is_blank(&self) -> bool {
        *self == Self::Nothing || matches!(self, Self::Value(it) if it.is_null() || it == "")
    }

    /// The overrides that a call may carry. The empty one is the default.
    pub fn overrides(&self, subject: &Subject) -> Vec<String> {
        let kept = subject.selectors.iter().filter(|it| *self == Self::Usual || it.required);
        let kept = kept.map(|selector| selector.profile.clone());
        match self {
            Self::Usual => std::iter::once(subject.profile()).chain(kept).collect(),
            Self::Value(Value::String(id)) if !id.is_empty() => vec![id.clone()],
            _ if self.is_blank() => std::iter::once(String::new()).chain(kept).collect(),
            _ => Vec::new(),
        }
    }

    /// The whole configuration. No host lets a required selector be blank, so that keeps its value.
    pub fn config(&self, subject: &Subject, has_leftovers: bool) -> Map<String, Value> {
        let mut config = subject.config.clone();
        for selector in subject.selectors.iter().filter(|it| !(it.required && self.is_blank())) {
            match self {
                Self::Usual => None,
                Self::Nothing => config.shift_remove(&selector.name),
                Self::Value(value) => config.insert(selector.name.clone(), value.clone()),
            };
        }
        if has_leftovers {
            let secrets = subject.manifest.schema().fields();
            let secrets = secrets.filter(|it| it.secret && it.kind == FieldKind::Text);
            for name in secrets.map(|field| field.name).chain(["left_over".into()]) {
                config.entry(name).or_insert(LEFTOVER.into());
            }
            for name in ["utility_agent", "utility_agent_id"] {
                if !subject.manifest.schema().declares(name) {
                    config.entry(name).or_insert(UTILITY_AGENT.into());
                }
            }
        }
        config
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Start(saved) => write!(f, "start the plugin {saved}"),
            Self::AddLeftovers => {
                f.write_str("add to its configuration what an older version might have left")
            }
            Self::Inject(method, fault, times) => {
                let method =
                    if method == CALL { "utility call".into() } else { format!("{method} call") };
                match times {
                    Times::OnceAfter(0) => write!(f, "answer its next {method} {fault}"),
                    Times::OnceAfter(count) => {
                        write!(f, "let {count} pass, then answer one {method} {fault}")
                    }
                    Times::Always => write!(f, "answer every {method} {fault}"),
                }
            }
            Self::Heal => f.write_str("answer as usual again"),
            Self::List(Listing::Nowhere) => {
                f.write_str("leave its preference out of the list of profiles")
            }
            Self::List(Listing::PastTheFirstPage) => {
                f.write_str("list its preference after 200 other profiles")
            }
            Self::Trigger(Input::Usual) => f.write_str("trigger it"),
            Self::Trigger(input) => write!(f, "trigger it {input}"),
            Self::Burst(count) => write!(f, "trigger it {count} times at once"),
            Self::Settle => f.write_str("wait until it is quiet"),
            Self::Pause => f.write_str("leave it alone for a while"),
        }
    }
}

impl fmt::Display for Saved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Usual => f.write_str("with its usual configuration"),
            Self::Nothing => f.write_str("with no preference"),
            Self::Value(Value::String(id)) => write!(f, "with the preference {}", quote(id)),
            Self::Value(value) => write!(f, "with the preference {value}"),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Error(error) => write!(f, "with {:?}, '{}'", error.code, error.message),
            Self::Late => f.write_str("after several seconds"),
            Self::Held => f.write_str("after a moment"),
            Self::Answer(text) => {
                write!(f, "with the text {}", quote(&text[..text.floor_char_boundary(40)]))
            }
        }
    }
}
