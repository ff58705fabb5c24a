//! Counts what a run has sent and seen.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::checks::CHECKS;
use super::history::{History, Response};
use super::input::Case;

pub(super) struct Tally {
    since: Instant,
    pub(super) inputs: u64,
    /// How many inputs bore on each of [`CHECKS`].
    pub(super) by_check: [u64; CHECKS.len()],
    runs: usize,
    /// By ending and code.
    outcomes: BTreeMap<(i32, i32), u64>,
}

impl Tally {
    pub(super) fn new() -> Self {
        let (by_check, outcomes) = Default::default();
        Self { since: Instant::now(), inputs: 0, by_check, runs: 0, outcomes }
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.since.elapsed()
    }

    pub(super) fn add_inputs(&mut self, cases: &[Case]) {
        self.inputs += cases.len() as u64;
        for (count, check) in self.by_check.iter_mut().zip(&CHECKS) {
            *count += cases.iter().filter(|case| (check.applies)(case)).count() as u64;
        }
    }

    pub(super) fn add_outcomes(&mut self, history: &History) {
        self.runs += history.runs.len();
        for response in &history.responses {
            let code = response.status().map_or(0, |code| code as i32);
            *self.outcomes.entry((response.ending, code)).or_default() += 1;
        }
    }

    /// Such as `2048 inputs, 9100/s, 31 reached an agent; 1200 InvalidArgument, 31 Ok`.
    pub(super) fn line(&self) -> String {
        let mut outcomes: Vec<_> = self.outcomes.iter().collect();
        outcomes.sort_by_key(|(_, count)| u64::MAX - **count);
        let outcomes = outcomes.into_iter().map(|(&(ending, code), count)| {
            format!("{count} {}", Response { ending, code, ..Response::default() }.label())
        });
        let (Self { inputs, runs, .. }, outcomes) = (self, outcomes.collect::<Vec<_>>().join(", "));
        let rate = *inputs as f64 / self.elapsed().as_secs_f64();
        format!("{inputs} inputs, {rate:.0}/s, {runs} reached an agent; {outcomes}")
    }
}
