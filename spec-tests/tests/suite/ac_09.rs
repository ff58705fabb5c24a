//! .9: the plugin passes its preference. `stores` does the same across real saves and reloads.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestCaseResult;
use serde_json::{Value, json};
use spec_tests::gallery::{Completion, PREFERENCE};
use spec_tests::recorder::error_for;
use spec_tests::rig::{Rig, judge};
use utility_host::invocation::Reason;
use utility_host::spec::{Failure, ProfileState, Situation, Transport};

use crate::cases::{default_call, id, override_call, port_failure, unfit, with_state};
use crate::trial::{Trial, Verdict};

checks![
    ac_09_r12_each_save_and_clear_reaches_the_next_request,
    ac_09_a_preference_that_fails_has_no_substitute,
    ac_09_r12_a_failed_read_stops_the_request,
    ac_09_r12_a_preference_of_the_wrong_type_stops_the_request,
];

/// Saves `preference`, starts the plugin afresh as a host does, and gives it one request.
async fn request(trial: &Trial, rig: &Rig, preference: Option<Value>, prompt: &str) -> Completion {
    let saved = preference.map(|value| (PREFERENCE.to_owned(), value));
    rig.ports.state().config.0 = saved.into_iter().collect();
    trial.subject.plugin(rig.connection.clone()).complete(prompt).await
}

/// The plugin must do what an SDK call with its preference as the override does.
async fn passes(
    trial: &Trial,
    rig: &Rig,
    call: &Situation,
    preference: Option<Value>,
) -> TestCaseResult {
    let options = preference.iter().filter_map(Value::as_str).map(String::from).collect();
    let call = Situation { transport: Transport::Sdk, options, ..call.clone() };
    rig.ports.set_situation(&call);
    let reply = request(trial, rig, preference, &call.prompt).await;
    judge(&call.expected(), &reply, &rig.ports.take())
}

fn ac_09_r12_each_save_and_clear_reaches_the_next_request(trial: &Trial) -> Verdict {
    let cleared = select(vec![None, Some(json!("")), Some(Value::Null)]);
    let saves = vec(prop_oneof![id().prop_map(|id| Some(json!(id))), cleared], 1..4);
    trial.for_all((default_call(), saves), async |(mut call, saves)| {
        let rig = trial.rig(&call);
        for preference in saves {
            let id = preference.iter().filter_map(Value::as_str).filter(|id| !id.is_empty());
            call.profiles.extend(id.map(|id| (id.to_owned(), ProfileState::Eligible)));
            passes(trial, &rig, &call, preference).await?;
        }
        Ok(())
    })
}

fn ac_09_a_preference_that_fails_has_no_substitute(trial: &Trial) -> Verdict {
    let unfit = (override_call(), unfit()).prop_map(|(call, to)| with_state(call, to));
    let failing = (override_call(), port_failure().prop_map(Some))
        .prop_map(|(call, fault)| Situation { fault, ..call });
    trial.for_all(prop_oneof![unfit, failing], async |call| {
        passes(trial, &trial.rig(&call), &call, Some(json!(call.options[0]))).await
    })
}

fn ac_09_r12_a_failed_read_stops_the_request(trial: &Trial) -> Verdict {
    trial.for_all((default_call(), select(&Failure::ALL)), async |(call, failure)| {
        let rig = trial.rig(&call);
        rig.ports.state().config_failure = Some(failure);
        prop_assert_eq!(request(trial, &rig, None, &call.prompt).await, Err(error_for(failure)));
        prop_assert_eq!(rig.ports.take().calls, []);
        Ok(())
    })
}

fn ac_09_r12_a_preference_of_the_wrong_type_stops_the_request(trial: &Trial) -> Verdict {
    let wrong = vec![json!(0), json!(1.5), json!(false), json!([]), json!(["a"]), json!({})];
    trial.for_all((default_call(), select(wrong)), async |(call, preference)| {
        let rig = trial.rig(&call);
        let reply = request(trial, &rig, Some(preference), &call.prompt).await;
        prop_assert_eq!(reply.map_err(|error| error.reason()), Err(Reason::InvalidPreference));
        prop_assert_eq!(rig.ports.take().calls, []);
        Ok(())
    })
}
