//! .1: the default runs.

use proptest::prelude::*;
use utility_host::spec::Situation;

use crate::cases::{default_call, good_call, override_call};
use crate::trial::{Trial, Verdict};

checks![
    ac_01_r05_a_call_with_no_override_reads_the_default_once_and_runs_it,
    ac_01_an_override_lasts_for_one_call,
    ac_01_r07_a_plugin_started_before_wiring_is_served_after_it,
];

fn ac_01_r05_a_call_with_no_override_reads_the_default_once_and_runs_it(trial: &Trial) -> Verdict {
    trial.for_all_conform(default_call())
}

fn ac_01_an_override_lasts_for_one_call(trial: &Trial) -> Verdict {
    trial.for_all((override_call(), default_call()), async |(first, second)| {
        let rig = trial.rig(&first);
        let _ = rig.call(&first).await;
        rig.ports.take();
        rig.conforms(&second).await
    })
}

fn ac_01_r07_a_plugin_started_before_wiring_is_served_after_it(trial: &Trial) -> Verdict {
    trial.for_all((good_call(), any::<bool>()), async |(late, calls_early)| {
        let early = Situation { wired: false, ..late.clone() };
        let rig = trial.rig(&early);
        if calls_early {
            rig.conforms(&early).await?;
        }
        rig.dependencies.set(rig.ports.dependencies());
        rig.conforms(&late).await
    })
}
