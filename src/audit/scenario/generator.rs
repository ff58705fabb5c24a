//! Generates scenarios from the model.
//!
//! A scenario is a run of episodes. Each episode sets up one shape in which bugs sit, such as a
//! change between two like calls, and leaves all else to chance. Of several random calls, the one
//! that brings the most new pairs of values together is made.

use super::builder::Builder;
use super::notation::Scenario;
use crate::spec::model::Outage;

/// A scenario of fewer calls has none of the episodes that take long.
const FULL_SIZE: usize = 200;

#[derive(Clone, Copy)]
enum Episode {
    /// Calls of any kind.
    Calls,
    /// A change, between calls that it bears on.
    Change,
    /// The same with a restart after the change.
    ChangeAndRestart,
    /// Calls whose agents fail, each followed by calls that must not suffer from it.
    Failures,
    /// Changes while a few calls are held at their agents.
    Held,
    /// Changes while more calls are held than a host has slots.
    Burst,
    /// Changes that race calls.
    Race,
    /// Dozens of like calls.
    Streak,
}

/// One of each entry is played before any is played again.
const EPISODES: [Episode; 32] = {
    use Episode::*;
    [
        Calls,
        Calls,
        Calls,
        Calls,
        Calls,
        Calls,
        Change,
        Change,
        Change,
        Change,
        Change,
        Change,
        Change,
        Change,
        Change,
        Change,
        ChangeAndRestart,
        ChangeAndRestart,
        Failures,
        Failures,
        Failures,
        Failures,
        Held,
        Held,
        Held,
        Held,
        Held,
        Burst,
        Burst,
        Race,
        Race,
        Streak,
    ]
};

/// Gives one scenario after another. A seed decides them all.
pub struct Generator {
    builder: Builder,
    scenarios: usize,
}

impl Generator {
    /// Starts with the first scenario of `seed`.
    pub fn new(seed: u64) -> Self {
        Self { builder: Builder::new(seed), scenarios: 0 }
    }

    /// The next scenario. It makes at least `calls` calls.
    pub fn scenario(&mut self, calls: usize) -> Scenario {
        let builder = &mut self.builder;
        builder.open(self.scenarios);
        let is_full_size = calls >= FULL_SIZE;
        if is_full_size {
            if self.scenarios.is_multiple_of(12) {
                builder.slow_calls();
            }
            builder.lasting_change();
            builder.recover();
        }
        while builder.calls < calls {
            match builder.draw.deal("episodes", &EPISODES) {
                Episode::Calls => builder.any_calls(),
                Episode::Change => builder.change_between_calls(),
                Episode::ChangeAndRestart => builder.change_and_restart(),
                Episode::Failures => builder.failures(),
                Episode::Held => builder.held(),
                Episode::Burst => builder.burst(),
                Episode::Race => builder.race(),
                Episode::Streak => builder.streak(),
            }
            builder.recover();
        }
        if is_full_size {
            builder.twins();
            builder.ineligible_through_changes();
            builder.stalled_read();
            builder.upgrades();
            match self.scenarios % 12 {
                1 => builder.many_profiles(),
                2 => builder.long_life(),
                4 | 6 => {
                    builder.retired_selector();
                    builder.damaged_upgrades();
                    builder.there_and_back();
                }
                3 | 5 | 7 => builder.crash(),
                0 | 8 => builder.reinstall(),
                // These take seconds, so they lie beyond the default audit.
                10 => builder.slow_store(Outage::DefaultStalled),
                11 => builder.slow_store(Outage::ProfilesStalled),
                _ => {}
            }
        }
        self.scenarios += 1;
        builder.finish()
    }
}
