//! One entry of a baseline: what it accepts, and when it is out of date.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::audit::report::result::{CheckResult, Status, is_named_for_its_cause};
use crate::audit::report::summary::Report;
use crate::audit::scenario::checks::GENERATED;

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    /// The check that showed it.
    pub check: String,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<String>,
    /// Whether a run may miss it although nothing was mended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub intermittent: bool,
    #[serde(default)]
    pub note: String,
}

/// What a run says of an entry.
pub(super) enum EntryState {
    /// It still holds.
    Met,
    /// Its check was not selected.
    LeftOut,
    /// It did not show, for this reason, which does not fail the run.
    Unmet(String),
    /// It is out of date, for this reason.
    Stale(String),
}

impl Entry {
    pub fn of(result: &CheckResult) -> Self {
        Self {
            check: result.id.into(),
            status: result.status,
            finding: result.finding.clone(),
            intermittent: result.intermittent,
            note: result.note.clone().or(result.reason.clone()).unwrap_or_default(),
        }
    }

    pub fn accepts(&self, subject_kind: &str, result: &CheckResult) -> bool {
        let is_own = self.check == result.id;
        self.status == result.status
            && match &self.finding {
                None => is_own,
                finding => {
                    *finding == result.finding
                        && (is_own || is_named_for_its_cause(subject_kind, self.status))
                }
            }
    }

    pub fn state(&self, report: &Report) -> EntryState {
        let accepts = |result: &CheckResult| self.accepts(report.subject.kind, result);
        let own = || report.checks.iter().filter(|result| result.id == self.check);
        let is_intermittent =
            self.intermittent || self.check == GENERATED.id && self.status.is_finding();
        match own().next() {
            None if report.left_out.iter().any(|check| check.id == self.check) => {
                EntryState::LeftOut
            }
            None => EntryState::Stale("names no check of this audit".into()),
            Some(_) if own().any(accepts) => EntryState::Met,
            Some(_) if is_intermittent && report.checks.iter().any(accepts) => EntryState::Met,
            Some(_) if is_intermittent => {
                EntryState::Unmet("is intermittent, and did not show in this run".into())
            }
            Some(now) if now.status == self.status => {
                EntryState::Stale("no longer shows, and its check has another finding".into())
            }
            Some(now) => EntryState::Stale(format!(
                "is listed as {}, and is now {}",
                self.status, now.status
            )),
        }
    }

    /// A sentence that says `what` of this entry, and gives its note.
    pub fn sentence(&self, what: &str) -> String {
        let note = if self.note.is_empty() { "".into() } else { format!(" (note: {})", self.note) };
        format!("{self} {what}{note}")
    }
}

impl Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.check)?;
        self.finding.iter().try_for_each(|finding| write!(f, " ({finding})"))
    }
}
