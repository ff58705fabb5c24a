//! The named checks.

/// Lists checks of a host: `id: criterion [rules] advisory?, title, [steps];`.
macro_rules! checks {
    (@advisory) => { false };
    (@advisory advisory) => { true };
    ($($id:literal: $criterion:literal $rules:tt $($flag:ident)?, $title:literal, $steps:expr;)*) => {
        pub(super) static CHECKS: &[crate::audit::checks::Named] = &[$(crate::audit::checks::Named {
            check: crate::audit::check::Check {
                id: $id,
                criterion: crate::spec::criterion($criterion),
                rules: &$rules,
                advisory: checks!(@advisory $($flag)?),
                reported: false,
                title: $title,
            },
            steps: &$steps,
        },)*];
    };
}

mod lifecycle;
mod refusals;
mod selection;

use super::call::Id;
use super::check::{Check, Listed};
use super::step::{Probe, Profile, Step};

/// The ID of the check that plays random sequences.
pub(super) const SEQUENCES: &str = "random-sequences";

pub(super) struct Named {
    check: Check,
    /// None for the random sequences.
    pub(super) steps: &'static [Step],
}

impl Named {
    pub(super) fn check(&self) -> Check {
        Check { reported: self.steps.iter().any(Step::is_reported), ..self.check }
    }
}

checks! {
    "random-sequences": 8 [], "Random sequences of changes and calls agree with the model", [];
}

/// The checks of a host, in the order in which they run. The last ones look back over the rest.
pub(super) fn for_hosts() -> impl Iterator<Item = &'static Named> {
    [selection::CHECKS, refusals::CHECKS, CHECKS, lifecycle::CHECKS].into_iter().flatten()
}

pub(super) fn listing() -> impl Iterator<Item = Listed> {
    for_hosts().map(|named| {
        let steps = named.steps.iter().map(Step::to_string).collect();
        Listed { check: named.check(), subject: "host", steps }
    })
}

const PREFERENCE: &str = "agent_profile";
pub(super) const UNKNOWN: Id = Id::Text("no-such-profile");

const fn default(profile: Profile) -> Step {
    Step::SetDefault(Id::Of(profile))
}

const fn save(property: &'static str, profile: Profile) -> Step {
    Step::Save(Probe::Permitted, property, Id::Of(profile))
}
