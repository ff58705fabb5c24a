//! A whole audit's report, and its result.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::exploration::Exploration;
use super::result::{CheckResult, Status};
use super::verdict::{CriterionResult, Verdict, tally};
use crate::audit::check::Check;
use crate::spec::{self, CRITERIA};

/// The version of the JSON report.
pub(super) const VERSION: u32 = 1;

/// What an audit hands over.
pub struct Findings {
    pub(in crate::audit) subject: Subject,
    pub(in crate::audit) seed: Option<u32>,
    pub(in crate::audit) notes: Vec<String>,
    pub(in crate::audit) checks: Vec<CheckResult>,
    pub(in crate::audit) exploration: Option<Exploration>,
    /// By `--only` or `--skip`.
    pub(in crate::audit) left_out: Vec<Check>,
}

/// An audit that has ended. Its fields are those of the JSON report, which `docs/gate.md` describes.
#[derive(Serialize)]
#[expect(missing_docs)]
pub struct Report {
    pub version: u32,
    pub auditor: &'static str,
    pub requirement: &'static str,
    pub subject: Subject,
    pub seed: Option<u32>,
    pub started_at: String,
    pub seconds: f64,
    pub result: Outcome,
    pub strict: bool,
    pub broke_off: Option<BrokeOff>,
    pub notes: Vec<String>,
    pub exploration: Option<Exploration>,
    pub stale_baseline: Vec<String>,
    pub criteria: Vec<CriterionResult>,
    pub checks: Vec<CheckResult>,
    #[serde(skip)]
    pub(super) left_out: Vec<Check>,
}

/// What was audited, in its own words.
#[derive(Serialize)]
#[expect(missing_docs)]
pub struct Subject {
    pub kind: &'static str,
    pub name: String,
    pub version: String,
}

/// Why a run did not get to its end.
#[derive(Serialize)]
pub struct BrokeOff {
    /// The error or the signal.
    pub reason: String,
    /// The check or other work that was under way, if any had begun.
    pub running: Option<String>,
}

/// How the audit ended, once the baseline is allowed for. The value is the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// Every check passed or matched the baseline.
    Pass = 0,
    /// A check failed, or the baseline is out of date.
    Fail = 1,
    /// The run broke off.
    Broken = 2,
    /// A check could not be run.
    Incomplete = 3,
}

impl Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Report {
    /// Gives the verdicts on an audit that began at `started`. If `strict`, an advisory fails it.
    pub fn new(findings: Findings, started: SystemTime, strict: bool) -> Self {
        let Findings { subject, seed, notes, checks, left_out, exploration } = findings;
        let criteria =
            CRITERIA.iter().filter_map(|it| CriterionResult::new(*it, &checks, &left_out));
        let mut report = Self {
            version: VERSION,
            auditor: concat!("utility-host ", env!("CARGO_PKG_VERSION")),
            requirement: spec::REQUIREMENT,
            subject,
            seed,
            started_at: humantime::format_rfc3339_seconds(started).to_string(),
            seconds: started.elapsed().unwrap_or(Duration::ZERO).as_millis() as f64 / 1000.0,
            result: Outcome::Pass,
            strict,
            broke_off: None,
            notes,
            exploration,
            stale_baseline: Vec::new(),
            criteria: criteria.collect(),
            checks,
            left_out,
        };
        report.conclude();
        report
    }

    /// The report of an audit of a `kind` of subject that did not get to its end.
    pub fn broken(
        kind: &'static str,
        seed: Option<u32>,
        started: SystemTime,
        why: BrokeOff,
    ) -> Self {
        let subject = Subject { kind, name: format!("a {kind}"), version: String::new() };
        let (notes, checks, left_out, exploration) = Default::default();
        let findings = Findings { subject, seed, notes, checks, left_out, exploration };
        Self {
            result: Outcome::Broken,
            broke_off: Some(why),
            ..Self::new(findings, started, false)
        }
    }

    /// Whether `check` makes the result `fail`.
    pub fn is_failed_by(&self, check: &CheckResult) -> bool {
        !check.known
            && (check.counts_as(Status::Fail) || self.strict && check.status == Status::Advisory)
    }

    pub(super) fn conclude(&mut self) {
        let has_failure = self.checks.iter().any(|it| self.is_failed_by(it));
        let has_gap = self.checks.iter().any(|it| it.counts_as(Status::Skipped) && !it.known);
        // A baseline can accept gaps, but not an audit in which nothing held.
        let has = |status| self.checks.iter().any(|it| it.status == status);
        let is_empty = (has(Status::Skipped) || has(Status::Inapplicable)) && !has(Status::Pass);
        self.result = if has_failure || !self.stale_baseline.is_empty() {
            Outcome::Fail
        } else if has_gap || is_empty {
            Outcome::Incomplete
        } else {
            Outcome::Pass
        };
    }

    /// The checks that count toward `criterion`.
    pub fn checks_of(
        &self,
        criterion: &CriterionResult,
    ) -> impl Iterator<Item = &CheckResult> + use<'_> {
        let number = criterion.number;
        self.checks.iter().filter(move |check| check.criterion.number == number)
    }

    /// The checks with this status, in groups that have one cause.
    pub fn by_cause(&self, status: Status) -> Vec<Vec<&CheckResult>> {
        let mut groups: Vec<Vec<&CheckResult>> = Vec::new();
        for check in self.checks.iter().filter(|check| check.status == status) {
            let is_same = |it: &CheckResult| {
                it.replay.is_some() && (&it.finding, &it.replay) == (&check.finding, &check.replay)
            };
            match groups.iter_mut().find(|group| is_same(group[0])) {
                Some(group) => group.push(check),
                None => groups.push(vec![check]),
            }
        }
        groups
    }

    /// The failures and then the advisories by cause, with those that fail the run first.
    pub fn findings(&self) -> Vec<Vec<&CheckResult>> {
        let mut groups = [self.by_cause(Status::Fail), self.by_cause(Status::Advisory)].concat();
        groups.iter_mut().for_each(|group| group.sort_by_key(|it| it.known));
        groups.sort_by_key(|group| (!self.is_failed_by(group[0]), group[0].known));
        groups
    }

    /// The checks that were not run, in groups that have one status, reason and note.
    pub fn gaps(&self) -> Vec<Vec<&CheckResult>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for check in self.checks.iter().filter(|check| !check.status.is_tested()) {
            let key =
                (check.status == Status::Inapplicable, check.known, &check.reason, check.remark());
            groups.entry(key).or_default().push(check);
        }
        groups.into_values().collect()
    }

    /// Such as `10 of 12 criteria pass, 2 partial`.
    pub fn headline(&self) -> String {
        if self.broke_off.is_some() {
            return "The audit broke off".into();
        }
        let count = |verdict| self.criteria.iter().filter(|it| it.verdict == verdict).count();
        let mut line = format!("{} of {} criteria pass", count(Verdict::Pass), self.criteria.len());
        for verdict in [Verdict::Fail, Verdict::Partial, Verdict::Untested] {
            if count(verdict) > 0 {
                line += &format!(", {} {verdict}", count(verdict));
            }
        }
        line
    }

    /// Such as `Checks: 95 passed, 1 skipped`.
    pub fn tally(&self) -> String {
        let known = self.checks.iter().filter(|check| check.known).count();
        let known = if known > 0 { format!("; the baseline accepts {known}") } else { "".into() };
        let strict = if self.strict { "; advisories count as failures" } else { "" };
        format!("Checks: {}{known}{strict}", tally(&self.checks.iter().collect::<Vec<_>>(), 0, 0))
    }
}
