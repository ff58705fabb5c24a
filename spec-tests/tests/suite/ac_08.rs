//! .8: a new default takes effect.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use spec_tests::rig::judge;
use utility_host::spec::Port;

use crate::cases::{default_call, good_call, id, with_default};
use crate::trial::{Trial, Verdict, settle};

checks![
    ac_08_r05_each_call_sees_the_default_of_its_moment,
    ac_08_a_new_default_leaves_a_call_in_flight_alone,
    ac_08_r07_new_dependencies_reach_the_next_call,
];

fn ac_08_r05_each_call_sees_the_default_of_its_moment(trial: &Trial) -> Verdict {
    trial.for_all((good_call(), vec(id(), 2..4)), async |(call, defaults)| {
        let rig = trial.rig(&call);
        for default in defaults {
            rig.conforms(&with_default(call.clone(), default)).await?;
        }
        Ok(())
    })
}

fn ac_08_a_new_default_leaves_a_call_in_flight_alone(trial: &Trial) -> Verdict {
    let cases = (good_call(), select(&[Port::Profiles, Port::Runner]), id());
    trial.for_all(cases, async |(call, port, new_default)| {
        let rig = trial.rig(&call);
        let hold = rig.ports.hold(port);
        let mut flight = Box::pin(rig.call(&call));
        let ended = settle(&mut flight).await;
        prop_assert!(ended.is_none(), "the call ended without waiting: {ended:?}");

        rig.ports.set_situation(&with_default(call.clone(), new_default));
        drop(hold);
        judge(&call.expected(), &flight.await, &rig.ports.take())
    })
}

fn ac_08_r07_new_dependencies_reach_the_next_call(trial: &Trial) -> Verdict {
    trial.for_all((default_call(), id()), async |(before, new_default)| {
        let mut rig = trial.rig(&before);
        rig.conforms(&before).await?;
        rig.ports = Default::default();
        rig.dependencies.set(rig.ports.dependencies());
        rig.conforms(&with_default(before, new_default)).await
    })
}
