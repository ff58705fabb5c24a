//! .10: no silent downgrade.

use proptest::prelude::*;
use spec_tests::rpc::NEW_RPC;
use utility_host::spec::{PortCall, Situation, Transport};

use crate::cases::{decoyed, good_call, override_call};
use crate::trial::{Trial, Verdict};

checks![
    ac_10_r03_an_old_host_refuses_the_call_and_nothing_runs,
    ac_10_r03_every_call_is_one_new_rpc,
    ac_10_a_host_never_runs_another_profile_than_the_override,
];

fn ac_10_r03_an_old_host_refuses_the_call_and_nothing_runs(trial: &Trial) -> Verdict {
    let calls =
        good_call().prop_map(|call| Situation { transport: Transport::SdkToOldHost, ..call });
    trial.for_all(decoyed(calls), async |case| {
        let rig = trial.rig(&case.call);
        case.plant(&rig);
        rig.conforms(&case.call).await?;
        prop_assert_eq!(rig.sent(), [NEW_RPC]);
        Ok(())
    })
}

fn ac_10_r03_every_call_is_one_new_rpc(trial: &Trial) -> Verdict {
    trial.for_all(good_call(), async |call| {
        let call = Situation { transport: Transport::Sdk, ..call };
        let rig = trial.rig(&call);
        let _ = rig.call(&call).await;
        prop_assert_eq!(rig.sent(), [NEW_RPC]);
        Ok(())
    })
}

fn ac_10_a_host_never_runs_another_profile_than_the_override(trial: &Trial) -> Verdict {
    trial.for_all(override_call(), async |call| {
        let call = Situation { transport: Transport::Sdk, ..call };
        let rig = trial.rig(&call);
        let _ = rig.call(&call).await;
        for port_call in rig.ports.take().calls {
            if let PortCall::Run { profile, .. } = port_call {
                prop_assert_eq!(&profile, &call.options[0]);
            }
        }
        Ok(())
    })
}
