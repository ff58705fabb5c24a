//! The named checks.

/// Lists checks of a host: `id: criterion [rules] advisory?, title, [steps];`.
macro_rules! checks {
    (@advisory) => { false };
    (@advisory advisory) => { true };
    ($($id:literal: $criterion:literal $rules:tt $($flag:ident)?, $title:literal, $steps:expr;)*) => {
        pub(super) static CHECKS: &[super::Check] = &[$(super::Check {
            id: $id,
            criterion: $criterion,
            rules: &$rules,
            advisory: checks!(@advisory $($flag)?),
            title: $title,
            method: super::Method::Steps(&$steps),
        },)*];
    };
}

mod lifecycle;
mod refusals;
mod selection;

use super::call::Id;
use super::step::{Probe, Profile, Step};
use super::{Error, plugins, sequences};
use crate::spec::criterion;

/// The ID of the check that plays random sequences.
pub(super) const SEQUENCES: &str = "random-sequences";

/// One thing that the audit finds out.
pub struct Check {
    /// Its name in reports, baselines and `--only`.
    pub id: &'static str,
    /// The number of the criterion that it tests.
    pub criterion: u8,
    /// The numbers of the design rules that it tests.
    pub rules: &'static [u8],
    /// Whether what it looks for is unwise, and breaks no criterion.
    pub advisory: bool,
    /// What holds if it passes.
    pub title: &'static str,
    pub(super) method: Method,
}

#[derive(Clone, Copy)]
pub(super) enum Method {
    Steps(&'static [Step]),
    Sequences,
    Plugin(plugins::Trial, plugins::Demand),
}

impl Check {
    /// `observed` if the probe and the agent alone decide it, `reported` if the driver's word does.
    pub fn evidence(&self) -> &'static str {
        match self.method {
            Method::Steps(steps) if steps.iter().any(Step::is_reported) => "reported",
            _ => "observed",
        }
    }

    /// `host` or `plugin`.
    pub fn subject(&self) -> &'static str {
        if matches!(self.method, Method::Plugin(..)) { "plugin" } else { "host" }
    }

    /// What it does, in words.
    pub fn steps(&self) -> Vec<String> {
        match self.method {
            Method::Steps(steps) => steps.iter().map(Step::to_string).collect(),
            Method::Sequences => vec![
                format!(
                    "draw {} sequences of {} operations from the seed",
                    sequences::COUNT,
                    sequences::LENGTH
                ),
                "play each on a restarted host, and compare every call with the model".into(),
                "shrink one that fails, and count it against the criterion that it breaks".into(),
            ],
            Method::Plugin(trial, demand) => vec![trial.to_string(), format!("expect {demand}")],
        }
    }
}

static RANDOM: Check = Check {
    id: SEQUENCES,
    criterion: 8,
    rules: &[],
    advisory: false,
    title: "Random sequences of changes and calls agree with the model",
    method: Method::Sequences,
};

/// The checks of a host, in the order in which they run. The last ones look back over the rest.
pub(super) fn for_hosts() -> impl Iterator<Item = &'static Check> {
    let random = std::slice::from_ref(&RANDOM);
    [selection::CHECKS, refusals::CHECKS, random, lifecycle::CHECKS].into_iter().flatten()
}

/// Every check, of hosts and then of plugins.
pub fn all() -> impl Iterator<Item = &'static Check> {
    for_hosts().chain(plugins::CHECKS)
}

/// The number of the criterion that `name` stands for: `4`, `.4` or its full identifier.
pub fn criterion_named(name: &str) -> Option<u8> {
    (1..=12).find(|number| {
        let criterion = criterion(*number);
        [number.to_string(), criterion.id(), criterion.identifier()].iter().any(|it| it == name)
    })
}

/// The checks that `--only` picks, and the others.
pub(super) struct Selection {
    pub(super) chosen: Vec<&'static Check>,
    pub(super) left_out: Vec<&'static Check>,
}

impl Selection {
    pub(super) fn new(checks: Vec<&'static Check>, only: &[String]) -> Result<Self, Error> {
        let names = |name: &String, check: &Check| {
            name == check.id || criterion_named(name) == Some(check.criterion)
        };
        if let Some(name) = only.iter().find(|name| !checks.iter().any(|it| names(name, it))) {
            let hint = "see `utility-host audit list`";
            return Err(format!("--only {name:?} names no check of this audit; {hint}").into());
        }
        let is_chosen = |it: &&Check| only.is_empty() || only.iter().any(|name| names(name, it));
        let (chosen, left_out) = checks.into_iter().partition(is_chosen);
        Ok(Self { chosen, left_out })
    }
}

const PREFERENCE: &str = "agent_profile";
pub(super) const UNKNOWN: Id = Id::Text("no-such-profile");

const fn default(profile: Profile) -> Step {
    Step::SetDefault(Id::Of(profile))
}

const fn save(property: &'static str, profile: Profile) -> Step {
    Step::Save(Probe::Permitted, property, Id::Of(profile))
}
