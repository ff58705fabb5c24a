//! What an audit found, and the files that say so.

mod baseline;
mod html;
mod junit;

use std::fmt::{self, Display};
use std::time::{Duration, SystemTime};

pub use baseline::Baseline;
use serde::{Deserialize, Serialize};

use super::check::Check;
pub(super) use super::text::quote;
use crate::spec::{self, CRITERIA};

/// The version of the JSON report.
const VERSION: u32 = 1;

/// What an audit hands over.
pub struct Findings {
    pub(super) subject: Subject,
    pub(super) seed: Option<u32>,
    pub(super) notes: Vec<String>,
    pub(super) checks: Vec<Finding>,
    pub(super) exploration: Option<Exploration>,
    /// By `--only`.
    pub(super) left_out: Vec<Check>,
}

/// A finished audit. Its fields are those of the JSON report, which `docs/audit.md` describes.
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
    pub notes: Vec<String>,
    pub exploration: Option<Exploration>,
    pub stale_baseline: Vec<String>,
    pub criteria: Vec<Criterion>,
    pub checks: Vec<Finding>,
    #[serde(skip)]
    left_out: Vec<Check>,
}

/// How far the audit of a host looked.
#[derive(Serialize)]
pub struct Exploration {
    /// How many calls were judged.
    pub calls: usize,
    /// How many generated scenarios were played, each on a new host.
    pub scenarios: usize,
    /// In how many ways one call can differ from another.
    pub dimensions: usize,
    /// In how many pairs of dimensions two unusual values met.
    pub dimension_pairs_covered: usize,
    /// How many pairs of dimensions there are.
    pub dimension_pairs: usize,
    /// How many pairs of values met in some call.
    pub value_pairs: usize,
    /// What the audit cannot see.
    pub unseen: Vec<String>,
    /// The host's migration guide, for a person to hold against .11. It decides nothing.
    pub guide: Option<String>,
}

impl Exploration {
    /// One sentence.
    pub fn summary(&self) -> String {
        let Self {
            calls,
            scenarios,
            dimensions,
            dimension_pairs_covered,
            dimension_pairs,
            value_pairs,
            ..
        } = self;
        format!(
            "Judged {calls} calls. {scenarios} generated scenarios covered {dimension_pairs_covered} of the \
             {dimension_pairs} pairs of {dimensions} dimensions, with {value_pairs} pairs of values."
        )
    }
}

/// What was audited, in its own words.
#[derive(Serialize)]
#[expect(missing_docs)]
pub struct Subject {
    pub kind: &'static str,
    pub name: String,
    pub version: String,
}

/// The verdict on one criterion.
#[derive(Serialize)]
#[expect(missing_docs)]
pub struct Criterion {
    pub id: String,
    pub number: u8,
    pub title: &'static str,
    pub text: &'static str,
    pub verdict: Verdict,
    pub summary: String,
}

/// What came of one check.
#[derive(Serialize)]
#[expect(missing_docs)]
pub struct Finding {
    pub id: &'static str,
    pub criterion: u8,
    pub title: &'static str,
    pub status: Status,
    pub evidence: &'static str,
    /// Whether the baseline accepts its status.
    pub known: bool,
    /// Why it was skipped.
    pub reason: Option<String>,
    /// What went wrong, in a few words that stay the same from run to run and from seed to seed.
    /// A check may have an entry for each of several.
    pub finding: Option<String>,
    /// How to mend it.
    pub advice: Option<String>,
    pub replay: Option<String>,
    /// How often its replay failed, if not every time.
    pub reproduced: Option<Reproduced>,
    pub seconds: f64,
    pub steps: Vec<Evidence>,
    #[serde(skip)]
    advisory: bool,
    /// The criterion that the check tests. A failure may be blamed on another.
    #[serde(skip)]
    tested: u8,
}

/// How often a race showed.
#[derive(Clone, Copy, Serialize)]
#[expect(missing_docs)]
pub struct Reproduced {
    pub times: usize,
    pub tries: usize,
}

/// When a step and its agents were at work, in seconds from its scenario's start.
#[derive(Clone, Serialize)]
#[expect(missing_docs)]
pub struct Span {
    pub start: f64,
    pub end: f64,
    pub runs: Vec<AgentSpan>,
}

/// When one agent had a call's prompt.
#[derive(Clone, Serialize)]
#[expect(missing_docs)]
pub struct AgentSpan {
    pub profile: String,
    pub start: f64,
    pub end: f64,
}

/// One step of a check. One that only sets the scene expects nothing.
#[derive(Clone, Serialize)]
#[expect(missing_docs)]
pub struct Evidence {
    pub action: String,
    pub expected: Option<String>,
    pub happened: Option<String>,
    pub ok: bool,
    pub span: Option<Span>,
}

/// How a check ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It held.
    Pass,
    /// It did not, which breaks a criterion.
    Fail,
    /// It did not, which breaks none.
    Advisory,
    /// It could not be run.
    Skipped,
    /// It is about a state that the host cannot have, so it leaves no gap.
    #[serde(rename = "not_applicable")]
    Inapplicable,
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

/// How the audit ended, once the baseline is allowed for. The value is the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// Every check passed or matched the baseline.
    Pass = 0,
    /// A check failed, or the baseline is out of date.
    Fail = 1,
    /// A check could not be run.
    Incomplete = 3,
}

macro_rules! display_in_lower_case {
    ($($name:ident)*) => {$(
        impl Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&format!("{self:?}").to_lowercase())
            }
        }
    )*};
}

display_in_lower_case!(Status Verdict Outcome);

impl Report {
    /// Gives the verdicts on an audit that began at `started`.
    pub fn new(findings: Findings, started: SystemTime) -> Self {
        let Findings { subject, seed, notes, checks, left_out, exploration } = findings;
        let criteria = CRITERIA.iter().filter_map(|it| Criterion::new(it, &checks, &left_out));
        let mut report = Self {
            version: VERSION,
            auditor: concat!("utility-host ", env!("CARGO_PKG_VERSION")),
            requirement: spec::REQUIREMENT,
            subject,
            seed,
            started_at: humantime::format_rfc3339_seconds(started).to_string(),
            seconds: started.elapsed().unwrap_or(Duration::ZERO).as_millis() as f64 / 1000.0,
            result: Outcome::Pass,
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

    fn conclude(&mut self) {
        let any = |status| self.checks.iter().any(|it| it.counts_as(status) && !it.known);
        // A baseline can accept gaps, but not an audit in which nothing held.
        let has = |status| self.checks.iter().any(|it| it.status == status);
        let is_empty = has(Status::Skipped) && !has(Status::Pass);
        self.result = if any(Status::Fail) || !self.stale_baseline.is_empty() {
            Outcome::Fail
        } else if any(Status::Skipped) || is_empty {
            Outcome::Incomplete
        } else {
            Outcome::Pass
        };
    }

    /// The checks that count toward `criterion`.
    pub fn checks_of(&self, criterion: &Criterion) -> impl Iterator<Item = &Finding> + use<'_> {
        let number = criterion.number;
        self.checks.iter().filter(move |check| check.criterion == number)
    }

    /// The checks with this status, in groups that have one cause.
    pub fn by_cause(&self, status: Status) -> Vec<Vec<&Finding>> {
        let mut groups: Vec<Vec<&Finding>> = Vec::new();
        for check in self.checks.iter().filter(|check| check.status == status) {
            let is_same = |it: &Finding| {
                it.replay.is_some() && (&it.finding, &it.replay) == (&check.finding, &check.replay)
            };
            match groups.iter_mut().find(|group| is_same(group[0])) {
                Some(group) => group.push(check),
                None => groups.push(vec![check]),
            }
        }
        groups
    }

    /// Such as `10 of 12 criteria pass, 2 partial`.
    pub fn headline(&self) -> String {
        let count = |verdict| self.criteria.iter().filter(|it| it.verdict == verdict).count();
        let mut line = format!("{} of {} criteria pass", count(Verdict::Pass), self.criteria.len());
        for verdict in [Verdict::Fail, Verdict::Partial, Verdict::Untested] {
            if count(verdict) > 0 {
                line += &format!(", {} {verdict}", count(verdict));
            }
        }
        line
    }

    /// Such as `96 checks: 95 passed, 1 skipped`.
    pub fn tally(&self) -> String {
        let known = self.checks.iter().filter(|check| check.known).count();
        let known = if known > 0 { format!("; the baseline accepts {known}") } else { "".into() };
        format!("Checks: {}{known}", tally(&self.checks.iter().collect::<Vec<_>>(), 0, 0))
    }
}

impl Criterion {
    /// `None` if no check of this audit bears on it.
    fn new(criterion: &spec::Criterion, checks: &[Finding], left_out: &[Check]) -> Option<Self> {
        let spec::Criterion { number, title, text } = *criterion;
        // A check that failed for another criterion's sake has not tested its own.
        let blocked = checks
            .iter()
            .filter(|it| it.tested == number && it.criterion != number && !it.advisory)
            .count();
        let checks: Vec<_> = checks.iter().filter(|it| it.criterion == number).collect();
        let left_out: Vec<_> = left_out.iter().filter(|it| it.criterion == *criterion).collect();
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

fn tally(checks: &[&Finding], left_out: usize, blocked: usize) -> String {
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

impl Finding {
    pub(super) fn new(check: &Check) -> Self {
        Self {
            id: check.id,
            criterion: check.criterion.number,
            title: check.title,
            status: Status::Pass,
            evidence: check.evidence(),
            known: false,
            reason: None,
            finding: None,
            advice: None,
            replay: None,
            reproduced: None,
            seconds: 0.0,
            tested: check.criterion.number,
            steps: Vec::new(),
            advisory: check.advisory,
        }
    }

    pub(super) fn skip(&mut self, reason: String) {
        (self.status, self.reason) = (Status::Skipped, Some(reason));
    }

    pub(super) fn miss(&mut self) {
        self.status = if self.advisory { Status::Advisory } else { Status::Fail };
    }

    /// An advisory check has no bearing on a verdict, however it ends.
    fn counts_as(&self, status: Status) -> bool {
        self.status == status && !self.advisory
    }

    /// The requirement, the steps, and how the last one went wrong, as lines of plain text.
    pub fn account(&self) -> Vec<String> {
        let criterion = spec::criterion(self.criterion);
        let heading = if self.advisory { "Breaks no criterion. Nearest:" } else { "Requirement" };
        let mut lines = vec![format!("{heading} {}: {}", criterion.id(), criterion.text)];
        for (index, step) in self.steps.iter().enumerate() {
            lines.push(format!("{:>2}. {}", index + 1, step.action));
            if let (false, Some(expected), Some(happened)) =
                (step.ok, &step.expected, &step.happened)
            {
                lines.push(format!("    expected: {expected}"));
                lines.push(format!("    happened: {happened}"));
            }
        }
        lines.extend(self.reproduced.map(|Reproduced { times, tries }| {
            format!("It is a race: it showed in {times} of {tries} tries on new hosts.")
        }));
        lines.extend(self.advice.iter().map(|advice| format!("To mend it: {advice}")));
        lines.extend(self.replay.iter().map(|command| format!("Replay: {command}")));
        lines
    }
}

impl Evidence {
    pub(super) fn done(action: impl Display) -> Self {
        Self { action: action.to_string(), expected: None, happened: None, ok: true, span: None }
    }

    pub(super) fn judged(
        action: impl Display,
        expected: impl Display,
        happened: impl Display,
        ok: bool,
    ) -> Self {
        let (expected, happened) = (Some(expected.to_string()), Some(happened.to_string()));
        Self { action: action.to_string(), expected, happened, ok, span: None }
    }
}
