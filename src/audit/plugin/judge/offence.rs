//! One thing that a plugin did wrong.

use crate::audit::plugin::checks::Duty;

#[derive(Debug)]
pub(super) struct Offence {
    pub(super) duty: Duty,
    /// In a few fixed words, such as `used the default`.
    pub(super) kind: &'static str,
    /// What was seen.
    pub(super) happened: String,
    /// How many of the history's events led up to it.
    pub(super) after: usize,
}

impl Offence {
    /// One that shows only at the end of a trial.
    pub(super) fn new(duty: Duty, kind: &'static str, happened: impl ToString) -> Self {
        Self { duty, kind, happened: happened.to_string(), after: usize::MAX }
    }

    pub(super) fn at(self, index: usize) -> Self {
        Self { after: index, ..self }
    }
}
