//! .3: no hidden routing.

use proptest::prelude::*;
use spec_tests::rig::judge;

use crate::cases::{Decoyed, bad_choice, decoyed, good_call};
use crate::trial::{Trial, Verdict};

checks![
    ac_03_r11_r14_configuration_is_never_read_and_picks_no_profile,
    ac_03_configuration_is_no_fallback_for_a_bad_choice,
];

fn ignores(trial: &Trial, cases: impl Strategy<Value = Decoyed>) -> Verdict {
    trial.for_all(cases, async |case| {
        let rig = trial.rig(&case.call);
        case.plant(&rig);
        let reply = rig.call(&case.call).await;
        let record = rig.ports.take();
        judge(&case.call.expected(), &reply, &record)?;
        prop_assert_eq!(record.config_reads, 0, "the host read the plugin's configuration");
        Ok(())
    })
}

fn ac_03_r11_r14_configuration_is_never_read_and_picks_no_profile(trial: &Trial) -> Verdict {
    ignores(trial, decoyed(good_call()))
}

fn ac_03_configuration_is_no_fallback_for_a_bad_choice(trial: &Trial) -> Verdict {
    ignores(trial, decoyed(bad_choice()))
}
