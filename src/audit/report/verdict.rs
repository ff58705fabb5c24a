//! The verdict on each criterion. No baseline changes one.

use std::fmt::{self, Display};

use serde::Serialize;

use super::result::{CheckResult, Status};
use crate::audit::check::Check;
use crate::spec::Criterion;

/// The verdict on one criterion.
#[derive(Serialize)]
#[expect(missing_docs)]
pub struct CriterionResult {
    pub id: String,
    pub number: u8,
    pub title: &'static str,
    pub text: &'static str,
    pub verdict: Verdict,
    pub summary: String,
}

/// How a criterion fared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Every check passed.
    Pass,
    /// One failed.
    Fail,
    /// All that were run passed, and some were not run.
    Partial,
    /// None was run.
    Untested,
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl CriterionResult {
    /// `None` if no check of this audit bears on it.
    pub(super) fn new(
        criterion: Criterion,
        checks: &[CheckResult],
        left_out: &[Check],
    ) -> Option<Self> {
        let Criterion { number, title, text } = criterion;
        // A check that failed for another criterion's sake has not tested its own.
        let blocked = checks
            .iter()
            .filter(|it| it.tested == criterion && it.criterion != criterion && !it.advisory)
            .count();
        let checks: Vec<_> = checks.iter().filter(|it| it.criterion == criterion).collect();
        let left_out: Vec<_> = left_out.iter().filter(|it| it.criterion == criterion).collect();
        let any = |status| checks.iter().any(|it| it.counts_as(status));
        let has_gaps =
            blocked > 0 || any(Status::Skipped) || left_out.iter().any(|check| !check.advisory);
        let verdict = match (any(Status::Fail), any(Status::Pass), has_gaps) {
            _ if checks.is_empty() && blocked == 0 && left_out.is_empty() => return None,
            (true, ..) => Verdict::Fail,
            (_, false, _) => Verdict::Untested,
            (_, true, true) => Verdict::Partial,
            (_, true, false) => Verdict::Pass,
        };
        let summary = tally(&checks, left_out.len(), blocked);
        Some(Self { id: criterion.identifier(), number, title, text, verdict, summary })
    }
}

pub(super) fn tally(checks: &[&CheckResult], left_out: usize, blocked: usize) -> String {
    let count = |status| checks.iter().filter(|check| check.status == status).count();
    let counts = [
        (count(Status::Pass), "passed"),
        (count(Status::Fail), "failed"),
        (count(Status::Advisory), "advisory"),
        (count(Status::Skipped), "skipped"),
        (count(Status::Inapplicable), "not applicable"),
        (blocked, "blocked by other failures"),
        (left_out, "not selected"),
    ];
    let parts = counts.iter().filter(|(count, _)| *count > 0);
    parts.map(|(count, what)| format!("{count} {what}")).collect::<Vec<_>>().join(", ")
}
