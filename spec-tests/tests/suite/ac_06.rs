//! .6: permission comes first.

use proptest::prelude::*;
use utility_host::spec::{Situation, Transport};

use crate::cases::{any_call, decoyed, good_call};
use crate::trial::{Trial, Verdict};

checks![
    ac_06_r04_without_permission_no_port_is_touched_whatever_else_is_wrong,
    ac_06_r11_a_saved_profile_grants_nothing,
];

fn forbidden(call: Situation) -> Situation {
    let transport = if call.transport == Transport::SdkToOldHost {
        Transport::InProcess
    } else {
        call.transport
    };
    Situation { permitted: false, transport, ..call }
}

fn ac_06_r04_without_permission_no_port_is_touched_whatever_else_is_wrong(
    trial: &Trial,
) -> Verdict {
    trial.for_all_conform(any_call().prop_map(forbidden))
}

fn ac_06_r11_a_saved_profile_grants_nothing(trial: &Trial) -> Verdict {
    trial.for_all(decoyed(good_call().prop_map(forbidden)), async |case| {
        let rig = trial.rig(&case.call);
        case.plant(&rig);
        rig.conforms(&case.call).await
    })
}
