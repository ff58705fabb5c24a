//! What has changed between two JSON reports.

use serde::{Deserialize, Serialize};

use super::baseline::RETIRED_CHECK;
use super::result::{Status, is_named_for_its_cause};
use super::summary::{Outcome, VERSION};
use super::versioned;
use crate::audit::Error;
use crate::audit::scenario::checks::GENERATED;

/// The part of a JSON report that a comparison reads.
#[derive(Deserialize)]
pub struct SavedReport {
    subject: SavedSubject,
    result: String,
    checks: Vec<SavedResult>,
}

#[derive(Deserialize)]
struct SavedSubject {
    kind: String,
}

#[derive(Deserialize)]
struct SavedResult {
    id: String,
    title: String,
    status: Status,
    reason: Option<String>,
    /// The reports of 0.1.0 have none.
    finding: Option<String>,
    #[serde(default)]
    intermittent: bool,
}

/// The differences between an earlier report and a later one. Baselines play no part in them.
#[derive(Default, Serialize)]
pub struct Comparison {
    /// Failures that only the later one has.
    pub newly_failing: Vec<Change>,
    /// The same for advisories.
    pub new_advisories: Vec<Change>,
    /// Checks that only the earlier one ran.
    pub newly_untested: Vec<Change>,
    /// Findings that are gone, although their check ran.
    pub mended: Vec<Change>,
    /// The same for intermittent findings, which the later run may just have missed.
    pub not_seen_again: Vec<Change>,
}

/// One finding, or one reason for a gap.
#[derive(Serialize)]
pub struct Change {
    /// The checks that it concerns.
    pub checks: Vec<String>,
    /// The finding or the reason.
    pub what: String,
}

impl SavedReport {
    /// Parses the JSON report of a run that got to its end.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let report: Self = versioned::parse(text, VERSION)?;
        if report.result == Outcome::Broken.to_string() {
            return Err("its run broke off, so it has no results".into());
        }
        Ok(report)
    }

    /// Whether it has the finding of `result`, which is one of `source`'s.
    fn shows(&self, result: &SavedResult, source: &Self) -> bool {
        let is_shared = is_named_for_its_cause(&self.subject.kind, result.status);
        let is_same = |a: &SavedResult, b: &SavedResult| {
            a.id == b.id && a.finding == b.finding
                || is_shared && a.finding.is_some() && a.finding == b.finding
        };
        // Where a report names no findings, only the checks can be compared.
        let shares_check =
            |own: &SavedResult| {
                source.checks.iter().filter(|it| is_same(it, result)).any(|it| {
                    it.id == own.id && (it.id != GENERATED.id || result.id == GENERATED.id)
                })
            };
        self.checks.iter().filter(|own| own.status == result.status).any(|own| {
            match own.finding.is_some() && result.finding.is_some() {
                true => is_same(own, result),
                false => shares_check(own),
            }
        })
    }

    fn result_of(&self, check: &str) -> Option<&SavedResult> {
        self.checks.iter().find(|result| result.id == check)
    }
}

impl SavedResult {
    fn words(&self) -> &str {
        self.finding.as_deref().unwrap_or(&self.title)
    }
}

impl Comparison {
    /// Compares two reports on the same kind of subject.
    pub fn new(earlier: &SavedReport, later: &SavedReport) -> Result<Self, Error> {
        if earlier.subject.kind != later.subject.kind {
            return Err("one report is of a host and the other of a plugin".into());
        }
        let mut found = Self::default();
        for result in
            later.checks.iter().filter(|it| it.status.is_finding() && !earlier.shows(it, later))
        {
            let is_failure = result.status == Status::Fail;
            let list =
                if is_failure { &mut found.newly_failing } else { &mut found.new_advisories };
            add(list, &result.id, result.words());
        }
        for result in
            earlier.checks.iter().filter(|it| it.status.is_tested() && it.id != RETIRED_CHECK)
        {
            let now = later.result_of(&result.id);
            if !now.is_some_and(|now| now.status.is_tested()) {
                let why =
                    now.and_then(|now| now.reason.as_deref()).unwrap_or("not in the later report");
                add(&mut found.newly_untested, &result.id, why);
            } else if result.status.is_finding() && !later.shows(result, earlier) {
                let is_sure = |it: &SavedResult| {
                    it.words() == result.words() && !it.intermittent && it.id != GENERATED.id
                };
                let is_mended = earlier.checks.iter().any(is_sure);
                let list = if is_mended { &mut found.mended } else { &mut found.not_seen_again };
                add(list, &result.id, result.words());
            }
        }
        Ok(found)
    }

    /// `Fail` if something is newly failing, or else `Incomplete` if something is newly untested.
    pub fn result(&self) -> Outcome {
        match (self.newly_failing.is_empty(), self.newly_untested.is_empty()) {
            (false, _) => Outcome::Fail,
            (true, false) => Outcome::Incomplete,
            (true, true) => Outcome::Pass,
        }
    }
}

fn add(changes: &mut Vec<Change>, check: &str, what: &str) {
    match changes.iter_mut().find(|change| change.what == what) {
        Some(change) if change.checks.iter().any(|it| it == check) => {}
        Some(change) => change.checks.push(check.into()),
        None => changes.push(Change { checks: vec![check.into()], what: what.into() }),
    }
}
