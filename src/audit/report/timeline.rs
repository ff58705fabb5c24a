//! Lays out a history's steps and agents on one axis.
//!
//! The axis keeps the order of events and not their distances: one wait of seconds would squeeze
//! the steps of a race, which take a millisecond, into nothing.

use super::result::Evidence;

/// A step, or an agent's run for the step above it.
pub(super) struct Bar {
    pub label: String,
    /// `step`, `missed` or `run`: its class in the page.
    pub kind: &'static str,
    /// In percent of the axis.
    pub left: f64,
    pub width: f64,
    /// Its real start and end.
    pub times: String,
}

/// No bars, if the steps were not timed.
pub(super) fn bars(steps: &[Evidence]) -> Vec<Bar> {
    let mut rows = Vec::new();
    for (step, number) in steps.iter().zip(1..) {
        let Some(span) = &step.span else { continue };
        let kind = if step.ok { "step" } else { "missed" };
        rows.push((format!("{number}. {}", step.action), kind, span.start, span.end));
        rows.extend(
            span.runs
                .iter()
                .map(|run| (format!("{} runs", run.profile), "run", run.start, run.end)),
        );
    }
    let mut events: Vec<_> = rows.iter().flat_map(|&(.., start, end)| [start, end]).collect();
    events.sort_by(f64::total_cmp);
    events.dedup();
    let intervals = events.len().saturating_sub(1).max(1) as f64;
    let position = |time: f64| events.partition_point(|it| *it < time) as f64 * 100.0 / intervals;
    let bar = |(label, kind, start, end): (String, _, f64, f64)| Bar {
        label,
        kind,
        left: position(start),
        width: (position(end) - position(start)).max(0.0),
        times: format!("{:.1} to {:.1} ms", start * 1e3, end * 1e3),
    };
    rows.into_iter().map(bar).collect()
}
