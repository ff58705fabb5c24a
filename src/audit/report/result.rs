//! What came of one check, and the steps that show it.

use std::fmt::{self, Display};
use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};

use crate::audit::check::Check;
use crate::audit::history::Gap;
use crate::spec::Criterion;

/// What came of one check. A check with several findings has a result for each.
#[derive(Serialize)]
#[expect(missing_docs)]
pub struct CheckResult {
    pub id: &'static str,
    #[serde(serialize_with = "as_number")]
    pub criterion: Criterion,
    pub title: &'static str,
    pub status: Status,
    pub evidence: &'static str,
    /// Whether the baseline accepts it.
    pub known: bool,
    /// The note of the baseline's entry.
    pub note: Option<String>,
    /// Why it was skipped.
    pub reason: Option<String>,
    /// What went wrong, in a few words that stay the same from run to run and from seed to seed.
    pub finding: Option<String>,
    /// Whether another run may miss the finding, since it took random inputs or a race to show it.
    pub intermittent: bool,
    /// How to mend it.
    pub advice: Option<String>,
    pub replay: Option<String>,
    /// How often its replay failed, if not every time.
    pub reproduced: Option<Reproduced>,
    pub seconds: f64,
    pub steps: Vec<Evidence>,
    #[serde(skip)]
    pub(super) advisory: bool,
    /// The criterion that the check tests. A failure may be blamed on another.
    #[serde(skip)]
    pub(super) tested: Criterion,
}

fn as_number<S: Serializer>(criterion: &Criterion, serializer: S) -> Result<S::Ok, S::Error> {
    criterion.number.serialize(serializer)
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

/// One step of a check. One that only prepares for later ones expects nothing.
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

impl Status {
    /// Whether the check found something wrong.
    pub fn is_finding(self) -> bool {
        matches!(self, Self::Fail | Self::Advisory)
    }

    /// Whether the check was run.
    pub fn is_tested(self) -> bool {
        !matches!(self, Self::Skipped | Self::Inapplicable)
    }
}

impl Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Advisory => "advisory",
            Self::Skipped => "skipped",
            Self::Inapplicable => "not applicable",
        })
    }
}

impl CheckResult {
    pub(in crate::audit) fn new(check: &Check) -> Self {
        Self {
            id: check.id,
            criterion: check.criterion,
            title: check.title,
            status: Status::Pass,
            evidence: check.evidence(),
            known: false,
            note: None,
            intermittent: false,
            reason: None,
            finding: None,
            advice: None,
            replay: None,
            reproduced: None,
            seconds: 0.0,
            tested: check.criterion,
            steps: Vec::new(),
            advisory: check.advisory,
        }
    }

    pub(in crate::audit) fn skip(&mut self, reason: String) {
        (self.status, self.reason) = (Status::Skipped, Some(reason));
    }

    pub(in crate::audit) fn leave_out(&mut self, gap: &Gap) {
        self.skip(gap.reason().into());
        if matches!(gap, Gap::NotApplicable(_)) {
            self.status = Status::Inapplicable;
        }
    }

    pub(in crate::audit) fn miss(&mut self) {
        self.status = if self.advisory { Status::Advisory } else { Status::Fail };
    }

    /// An advisory check has no bearing on a verdict, however it ends.
    pub(super) fn counts_as(&self, status: Status) -> bool {
        self.status == status && !self.advisory
    }

    /// Divides the `time` of one run equally among the checks that it tested.
    pub(in crate::audit) fn share_time(results: &mut [Self], time: Duration) {
        let tested = Vec::from_iter(results.iter_mut().filter(|it| it.status.is_tested()));
        let share = time.as_secs_f64() / tested.len() as f64;
        tested.into_iter().for_each(|result| result.seconds = share);
    }

    pub(super) fn accept(&mut self, note: &str) {
        self.known = true;
        self.note = self.note.take().or((!note.is_empty()).then(|| note.into()));
    }

    /// What went wrong, or else what should have held.
    pub fn headline(&self) -> &str {
        self.finding.as_deref().unwrap_or(self.title)
    }

    /// The baseline's note, unless it only repeats why the check was skipped.
    pub fn remark(&self) -> Option<&str> {
        self.note.as_deref().filter(|_| self.note != self.reason)
    }

    /// The requirement, the steps, and how the last one went wrong, as lines of plain text.
    pub fn account(&self) -> Vec<String> {
        let criterion = self.criterion;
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
        lines.extend(self.reproduced.map(|it| it.to_string()));
        lines.extend(self.advice.iter().map(|advice| format!("To mend it: {advice}")));
        lines.extend(self.replay.iter().map(|command| format!("Replay: {command}")));
        lines.extend(self.remark().map(|note| format!("Note: {note}")));
        lines
    }
}

impl Display for Reproduced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "It is a race: it showed in {} of {} tries on new hosts.", self.times, self.tries)
    }
}

/// Whether two checks that name a finding alike have found the same thing. A host's failures are
/// named for their cause. An advisory, or a plugin's failure, is named only within its check.
pub(super) fn is_named_for_its_cause(subject_kind: &str, status: Status) -> bool {
    subject_kind == "host" && status == Status::Fail
}

impl Evidence {
    pub(in crate::audit) fn done(action: impl Display) -> Self {
        Self { action: action.to_string(), expected: None, happened: None, ok: true, span: None }
    }

    pub(in crate::audit) fn judged(
        action: impl Display,
        expected: impl Display,
        happened: impl Display,
        ok: bool,
    ) -> Self {
        let (expected, happened) = (Some(expected.to_string()), Some(happened.to_string()));
        Self { action: action.to_string(), expected, happened, ok, span: None }
    }
}
