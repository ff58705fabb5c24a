//! A history as the steps of a report.

use std::ops::Range;

use crate::audit::history::{History, Time};
use crate::audit::judge::{Judgement, Violation};
use crate::audit::report::{AgentSpan, Evidence, Span};

/// The given steps of `history`, with `violation` shown at its own.
pub(super) fn evidence(
    (history, judgement): (&History, &Judgement),
    steps: Range<usize>,
    violation: Option<&Violation>,
) -> Vec<Evidence> {
    let origin = history.steps.get(steps.start).map_or(Time::ZERO, |step| step.start);
    let seconds = |time: Time| time.saturating_sub(origin).as_micros() as f64 / 1e6;
    let describe = |index: usize| {
        let step = &history.steps[index];
        let calls =
            history.calls.iter().zip(&judgement.calls).filter(|(call, _)| call.step == index);
        let calls: Vec<_> =
            calls.filter_map(|(call, account)| Some((call, account.as_ref()?))).collect();
        let action = match &step.gap {
            Some(gap) => format!("{} (left out: {})", step.operation, gap.reason()),
            None => step.operation.to_string(),
        };
        let evidence = match (violation.filter(|it| it.step == index), calls.last()) {
            (Some(it), _) => Evidence::judged(action, &it.expected, &it.happened, false),
            (None, Some((_, it))) => Evidence::judged(action, &it.expected, &it.happened, true),
            (None, None) => Evidence::done(action),
        };
        let runs = calls.iter().flat_map(|(_, account)| &account.runs).map(|run| AgentSpan {
            profile: run.profile.clone(),
            start: seconds(run.start),
            end: seconds(run.end),
        });
        let start = calls.first().map_or(step.start, |(call, _)| call.start);
        let end = calls.iter().map(|(call, _)| call.end).max().unwrap_or(step.end);
        let span = Span { start: seconds(start), end: seconds(end), runs: runs.collect() };
        Evidence { span: Some(span), ..evidence }
    };
    steps.map(describe).collect()
}
