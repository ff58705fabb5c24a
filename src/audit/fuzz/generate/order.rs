//! Which inputs a run sends, and in what order.

use super::named::{self, Named};
use super::random::Generator;
use crate::audit::fuzz::input::{Case, Profiles};
use crate::spec::wire::Duty;

/// Of the named inputs that need an agent, the slice has these, and one in so many of the others.
const SLICE_NAMES: [&str; 6] = [
    "new/no-profile",
    "new/override",
    "old/override",
    "new/unknown-directories/last",
    "new/prompt-with-crlf",
    "new/slow-agent/30m",
];
const SLICE_SHARE: usize = 24;
const SLICE_RANDOM_INPUTS: usize = 150;
const SLICE_MAX_BODY_BYTES: usize = 2048;

/// Every named input, and then random ones without end.
pub fn all(seed: u32, profiles: &Profiles) -> impl Iterator<Item = Case> {
    let case = |named: Named| Case::new(named.input, profiles);
    // Those that need no agent go first, since they find most faults in the least time.
    let (dear, cheap): (Vec<_>, Vec<_>) = small(profiles).map(case).partition(Case::must_run);
    let large = std::iter::once(profiles).flat_map(named::large).map(case);
    cheap.into_iter().chain(large).chain(dear).chain(random(seed, profiles))
}

/// The default audit's share. Its named inputs are the same for every seed, so that a baseline holds.
pub fn slice(seed: u32, profiles: &Profiles) -> impl Iterator<Item = Case> {
    let is_small = |case: &Case| case.input.request.body.len() <= SLICE_MAX_BODY_BYTES;
    let mut dear = 0_usize;
    let named = small(profiles).filter_map(move |Named { name, input }| {
        let case = Case::new(input, profiles);
        let is_chosen = match &case.allowed.run {
            _ if SLICE_NAMES.contains(&&*name) => true,
            Some(run) if run.profile == profiles.slow => false,
            Some(_) if case.reading.features.duty() < Duty::ShouldRefuse => {
                dear += 1;
                dear.is_multiple_of(SLICE_SHARE)
            }
            _ => true,
        };
        is_chosen.then_some(case)
    });
    let random = random(seed, profiles).filter(is_small).take(SLICE_RANDOM_INPUTS);
    named
        .filter(is_small)
        .chain([Case::new(named::past_the_limit(profiles), profiles)])
        .chain(random)
}

fn random(seed: u32, profiles: &Profiles) -> impl Iterator<Item = Case> {
    Generator::new(seed, profiles).map(|case| Case { is_random: true, ..case })
}

fn small(profiles: &Profiles) -> impl Iterator<Item = Named> {
    named::vectors(profiles).into_iter().chain(named::timed_and_split(profiles))
}
