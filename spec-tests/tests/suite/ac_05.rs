//! .5: a bad default fails.

use proptest::option;
use proptest::prelude::*;
use utility_host::spec::Situation;

use crate::cases::{default_call, unfit, with_state};
use crate::trial::{Trial, Verdict};

checks![
    ac_05_an_unset_missing_or_ineligible_default_runs_nothing,
    ac_05_a_default_that_ran_before_is_no_substitute,
];

fn bad_default() -> impl Strategy<Value = Situation> {
    (default_call(), option::weighted(0.7, unfit())).prop_map(|(call, fault)| match fault {
        Some(state) => with_state(call, state),
        None => Situation { default: None, ..call },
    })
}

fn ac_05_an_unset_missing_or_ineligible_default_runs_nothing(trial: &Trial) -> Verdict {
    trial.for_all_conform(bad_default())
}

fn ac_05_a_default_that_ran_before_is_no_substitute(trial: &Trial) -> Verdict {
    trial.for_all((default_call(), bad_default()), async |(good, mut bad)| {
        let rig = trial.rig(&good);
        let _ = rig.call(&good).await;
        rig.ports.take();
        bad.transport = good.transport;
        for (id, state) in good.profiles {
            if bad.default.as_ref() != Some(&id) {
                bad.profiles.insert(id, state);
            }
        }
        rig.conforms(&bad).await
    })
}
