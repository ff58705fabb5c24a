//! .4: a bad override fails.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use spec_tests::recorder::Record;
use spec_tests::rpc::{self, LooseRequest, NEW_RPC};
use utility_host::spec::{Fault, ProfileState, Situation};

use crate::cases::{default_call, override_call, unfit, with_state};
use crate::trial::{Trial, Verdict};

checks![
    ac_04_a_missing_or_ineligible_override_runs_nothing,
    ac_04_r02_an_id_with_spaces_around_it_is_another_id,
    ac_04_r09_a_refusal_by_the_runner_ends_the_call,
    ac_04_an_id_that_is_not_text_never_selects_the_default,
];

fn ac_04_a_missing_or_ineligible_override_runs_nothing(trial: &Trial) -> Verdict {
    let calls = (override_call(), unfit());
    trial.for_all_conform(calls.prop_map(|(call, state)| with_state(call, state)))
}

fn ac_04_r02_an_id_with_spaces_around_it_is_another_id(trial: &Trial) -> Verdict {
    let padded = select(&["_ ", " _", "_\n", " ", "\t", "\u{3000}"]);
    trial.for_all_conform((override_call(), padded).prop_map(|(call, padded)| {
        let options = vec![padded.replace('_', &call.options[0])];
        with_state(Situation { options, ..call }, None)
    }))
}

fn ac_04_r09_a_refusal_by_the_runner_ends_the_call(trial: &Trial) -> Verdict {
    let fault = select(&ProfileState::INELIGIBLE).prop_map(|to| Some(Fault::BeforeDispatch(to)));
    let calls = (override_call(), fault).prop_map(|(call, fault)| Situation { fault, ..call });
    trial.for_all_conform(calls)
}

fn ac_04_an_id_that_is_not_text_never_selects_the_default(trial: &Trial) -> Verdict {
    trial.for_all((default_call(), vec(any::<u8>(), 0..4)), async |(call, mut id)| {
        id.push(0xff);
        let rig = trial.rig(&call);
        let request = LooseRequest::new(&call.prompt).with_profile(id);
        let reply = rpc::call(&rig.connection, NEW_RPC, request).await;
        prop_assert_eq!(rig.ports.take(), Record::default());
        prop_assert_eq!(reply.map_err(|status| status.code()), Err(tonic::Code::InvalidArgument));
        Ok(())
    })
}
