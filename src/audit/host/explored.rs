//! How far the generated scenarios went.

use std::collections::BTreeMap;

use super::entries::PREDATES;
use crate::audit::history::History;
use crate::audit::report::{CheckResult, Evidence, Exploration};
use crate::audit::scenario::Coverage;
use crate::audit::scenario::checks::GENERATED;
use crate::spec::model::Generation;

/// What no audit from outside can see.
const UNSEEN: [&str; 3] = [
    "what happens inside a plugin or its SDK (see `audit plugin`)",
    "the host's settings pages, and logs or files outside its standard error and its folder",
    "whether the migration guide names the change that .11 asks it to (the HTML and JSON reports show the guide)",
];

/// What the generated scenarios came to.
#[derive(Default)]
pub(super) struct Explored {
    coverage: Coverage,
    scenarios: Vec<Evidence>,
    /// How many steps were left out, by why.
    left_out: BTreeMap<String, usize>,
    seconds: f64,
}

impl Explored {
    pub(super) fn add(&mut self, history: &History) {
        let played = history.steps.iter().filter(|step| step.gap.is_none());
        self.coverage.add_all(played.map(|step| step.operation));
        for gap in history.steps.iter().filter_map(|step| step.gap.as_ref()) {
            *self.left_out.entry(gap.reason().into()).or_default() += 1;
        }
        self.seconds += history.steps.last().map_or(0.0, |step| step.end.as_secs_f64());
        let (steps, calls) = (history.steps.len(), history.calls.len());
        self.scenarios
            .push(Evidence::done(format!("on a new host, play {steps} steps with {calls} calls")));
    }

    pub(super) fn entry(&self, generation: Generation) -> CheckResult {
        let mut entry = CheckResult::new(&GENERATED);
        (entry.steps, entry.seconds) = (self.scenarios.clone(), self.seconds);
        if self.scenarios.is_empty() {
            entry.skip(
                if generation == Generation::Old {
                    PREDATES
                } else {
                    "there were too many failures"
                }
                .into(),
            );
        }
        entry
    }

    pub(super) fn summary(&self, calls: usize, guide: Option<String>) -> Exploration {
        let (dimension_pairs_covered, dimension_pairs) = self.coverage.dimension_pairs();
        let left_out = self
            .left_out
            .iter()
            .map(|(why, count)| format!("all or part of {count} generated steps, since {why}"));
        Exploration {
            calls,
            scenarios: self.scenarios.len(),
            dimensions: self.coverage.dimensions(),
            dimension_pairs_covered,
            dimension_pairs,
            value_pairs: self.coverage.value_pairs(),
            unseen: UNSEEN.into_iter().map(String::from).chain(left_out).collect(),
            guide,
        }
    }
}
