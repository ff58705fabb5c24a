//! What every check has, whatever its subject, and how the command line selects among them.

use super::Error;
use crate::spec::{CRITERIA, Criterion, rule};

/// One thing that an audit finds out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Check {
    /// Its name in reports, baselines and `--only`.
    pub id: &'static str,
    /// The criterion that it tests.
    pub criterion: Criterion,
    /// The numbers of the design rules that it tests.
    pub rules: &'static [u8],
    /// Whether what it looks for is unwise, and breaks no criterion.
    pub advisory: bool,
    /// Whether it rests on the driver's word, and not on what the audit sees for itself.
    pub reported: bool,
    /// What holds if it passes.
    pub title: &'static str,
}

impl Check {
    /// `observed` or `reported`.
    pub fn evidence(&self) -> &'static str {
        if self.reported { "reported" } else { "observed" }
    }
}

/// A check as `audit list` and `audit explain` show it.
pub struct Listed {
    /// The check.
    pub check: Check,
    /// `host` or `plugin`.
    pub subject: &'static str,
    /// What it does, in words.
    pub steps: Vec<String>,
}

/// The criterion that `name` stands for: `4`, `.4` or its full identifier.
pub fn criterion_named(name: &str) -> Option<Criterion> {
    let names = |it: &Criterion| [it.number.to_string(), it.id(), it.identifier()];
    CRITERIA.into_iter().find(|criterion| names(criterion).iter().any(|it| it == name))
}

/// The checks that the command line picks.
#[derive(Clone, Default)]
pub struct Selection {
    /// The IDs of the checks, criteria and rules to run, or none for all.
    pub only: Vec<String>,
    /// The IDs of those to leave out, even if `only` names them.
    pub skip: Vec<String>,
}

impl Selection {
    /// Whether `check` is to run.
    pub fn includes(&self, check: &Check) -> bool {
        let is_among = |ids: &[String]| ids.iter().any(|name| names(name, check));
        (self.only.is_empty() || is_among(&self.only)) && !is_among(&self.skip)
    }

    /// The checks among `all` that are not to run. A name that fits none is an error.
    pub fn left_out(&self, all: &[Check]) -> Result<Vec<Check>, Error> {
        for (option, ids) in [("--only", &self.only), ("--skip", &self.skip)] {
            if let Some(name) = ids.iter().find(|name| !all.iter().any(|it| names(name, it))) {
                let hint = "see `utility-host audit list`";
                return Err(
                    format!("{option} {name:?} names no check of this audit; {hint}").into()
                );
            }
        }
        if !all.iter().any(|check| self.includes(check)) {
            return Err("--skip leaves no check to run".into());
        }
        Ok(all.iter().filter(|check| !self.includes(check)).copied().collect())
    }
}

fn names(name: &str, check: &Check) -> bool {
    name == check.id
        || criterion_named(name) == Some(check.criterion)
        || check.rules.iter().any(|number| rule(*number).id().eq_ignore_ascii_case(name))
}
