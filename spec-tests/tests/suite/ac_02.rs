//! .2: an override runs.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use spec_tests::rig::judge;
use spec_tests::rpc::{self, LooseRequest, NEW_RPC};
use utility_host::spec::{Failure, Fault, Port, Situation};

use crate::cases::{id, override_call};
use crate::trial::{Trial, Verdict};

checks![
    ac_02_r02_r17_the_runner_gets_exactly_the_override,
    ac_02_r05_an_override_runs_while_the_default_cannot_be_read,
    ac_02_r01_several_options_are_refused_and_nothing_is_sent,
    ac_02_a_repeated_field_means_its_last_value,
];

fn ac_02_r02_r17_the_runner_gets_exactly_the_override(trial: &Trial) -> Verdict {
    trial.for_all_conform(override_call())
}

fn ac_02_r05_an_override_runs_while_the_default_cannot_be_read(trial: &Trial) -> Verdict {
    trial.for_all_conform((override_call(), select(&Failure::ALL)).prop_map(|(call, failure)| {
        Situation { fault: Some(Fault::At(Port::Default, failure)), ..call }
    }))
}

fn ac_02_r01_several_options_are_refused_and_nothing_is_sent(trial: &Trial) -> Verdict {
    let options = vec(prop_oneof![id(), Just(String::new())], 2..5);
    let calls =
        (override_call(), options).prop_map(|(call, options)| Situation { options, ..call });
    trial.for_all(calls, async |call| {
        let rig = trial.rig(&call);
        rig.conforms(&call).await?;
        prop_assert!(rig.sent().is_empty(), "sent {:?}", rig.sent());
        Ok(())
    })
}

/// As protobuf defines it, so that every peer reads the same override from the same bytes.
fn ac_02_a_repeated_field_means_its_last_value(trial: &Trial) -> Verdict {
    trial.for_all((override_call(), id()), async |(call, earlier)| {
        let rig = trial.rig(&call);
        let request =
            LooseRequest::new(&call.prompt).with_profile(earlier).with_profile(&*call.options[0]);
        let reply = rpc::call(&rig.connection, NEW_RPC, request).await.map_err(Into::into);
        judge(&call.expected(), &reply, &rig.ports.take())
    })
}
