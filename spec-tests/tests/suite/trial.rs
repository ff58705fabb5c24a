//! Runs a check against a subject, and reports a failure.

use std::fmt::Debug;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::Poll;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestError, TestRunner};
use spec_tests::gallery::Subject;
use spec_tests::rig::Rig;
use utility_host::spec::Situation;

use crate::clause::Clause;

const SEED: u64 = 1;

/// The error says what went wrong, and on which case.
pub type Verdict = Result<(), String>;

/// Something that must hold of any subject.
pub struct Check {
    pub name: &'static str,
    pub run: fn(&Trial) -> Verdict,
}

impl Check {
    /// Runs on the reference, with the seed and the number of cases that proptest's variables give.
    pub fn must_hold(&self) {
        let Config { cases, rng_seed, .. } = Config::default();
        let seed = if let RngSeed::Fixed(seed) = rng_seed { seed } else { SEED };
        let trial = Trial { subject: Subject::Reference, cases, seed, shrink: true };
        if let Some(report) = self.report(&trial) {
            panic!("\n{report}");
        }
    }

    /// What a developer reads if the check fails.
    pub fn report(&self, trial: &Trial) -> Option<String> {
        let (name, Trial { seed, cases, .. }) = (self.name, trial);
        let failure = (self.run)(trial).err()?;
        let clauses = Clause::held_by(name).into_iter();
        let clauses: String =
            clauses.map(|clause| format!("{clause}: {}\n", clause.text())).collect();
        Some(format!(
            "{clauses}\n{failure}\n\nReplay it with:\n  \
             PROPTEST_RNG_SEED={seed} PROPTEST_CASES={cases} cargo test -p spec-tests {name}\n"
        ))
    }
}

/// A subject, and how hard to try it.
pub struct Trial {
    pub subject: Subject,
    pub cases: u32,
    pub seed: u64,
    pub shrink: bool,
}

impl Trial {
    /// The same on every run, whatever the environment says.
    pub fn fixed(subject: Subject, cases: u32) -> Self {
        Self { subject, cases, seed: SEED, shrink: false }
    }

    /// A sixteenth of the cases, for those that each take megabytes or processes.
    pub fn fewer(&self) -> Self {
        Self { cases: self.cases.div_ceil(16), ..*self }
    }

    pub fn rig(&self, situation: &Situation) -> Rig {
        Rig::new(self.subject, situation)
    }

    /// Checks generated cases.
    pub fn for_all<T: Debug>(
        &self,
        cases: impl Strategy<Value = T>,
        check: impl AsyncFn(T) -> TestCaseResult,
    ) -> Verdict {
        let config = Config {
            cases: self.cases,
            rng_seed: RngSeed::Fixed(self.seed),
            max_shrink_iters: if self.shrink { Config::default().max_shrink_iters } else { 0 },
            failure_persistence: None,
            ..Config::default()
        };
        let runtime = runtime();
        let outcome = TestRunner::new(config).run(&cases, |case| runtime.block_on(check(case)));
        outcome.map_err(|error| match error {
            TestError::Fail(why, case) => format!("{why}\n\nSmallest case: {case:#?}"),
            TestError::Abort(why) => panic!("the generator gave up: {why}"),
        })
    }

    /// Checks every case of a list.
    pub fn for_each<T: Debug>(
        &self,
        cases: impl IntoIterator<Item = T>,
        check: impl AsyncFn(&T) -> TestCaseResult,
    ) -> Verdict {
        let runtime = runtime();
        cases.into_iter().try_for_each(|case| {
            runtime.block_on(check(&case)).map_err(|why| format!("{why}\n\nCase: {case:#?}"))
        })
    }

    /// Checks that one call in each generated situation does just what the model says.
    pub fn for_all_conform(&self, situations: impl Strategy<Value = Situation>) -> Verdict {
        self.for_all(situations, async |situation| self.rig(&situation).conforms(&situation).await)
    }
}

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

/// Runs `call` and every other task until all are waiting. `None` if `call` is one of them.
///
/// There is one thread and no I/O, so a few turns are enough however busy the machine is.
pub async fn settle<F: Future + Unpin>(call: &mut F) -> Option<F::Output> {
    for _ in 0..4 {
        let polled = poll_fn(|context| Poll::Ready(Pin::new(&mut *call).poll(context))).await;
        if let Poll::Ready(output) = polled {
            return Some(output);
        }
        tokio::task::yield_now().await;
    }
    None
}
