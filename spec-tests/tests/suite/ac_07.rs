//! .7: failures keep their kind.

use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestCaseResult;
use spec_tests::gallery::Subject;
use spec_tests::recorder::Recorder;
use spec_tests::rig::Rig;
use spec_tests::rpc::{self, LooseRequest, NEW_RPC, OLD_RPC};
use utility_host::invocation::Reason;
use utility_host::protocol::grpc::{Host, HostClient};
use utility_host::sdk::with_timeout;
use utility_host::spec::{Failure, Fault, Port, Situation, Transport};

use crate::cases::{any_call, default_call, good_call, plain_call, port_failure};
use crate::trial::{Trial, Verdict, settle};

checks![
    ac_07_r09_r10_a_failure_at_any_step_keeps_its_kind_and_ends_the_call,
    ac_07_r08_a_failed_settings_read_is_not_an_unset_default,
    ac_07_a_cancellation_at_any_step_abandons_the_call,
    ac_07_r10_the_host_ends_a_call_at_its_deadline,
    ac_07_r15_no_error_quotes_the_prompt,
];

const TIMEOUT: Duration = Duration::from_millis(1);

fn ac_07_r09_r10_a_failure_at_any_step_keeps_its_kind_and_ends_the_call(trial: &Trial) -> Verdict {
    let calls = (good_call(), port_failure().prop_map(Some));
    trial.for_all_conform(calls.prop_map(|(call, fault)| Situation { fault, ..call }))
}

fn ac_07_r08_a_failed_settings_read_is_not_an_unset_default(trial: &Trial) -> Verdict {
    let fault = Some(Fault::At(Port::Default, Failure::Storage));
    trial.for_all_conform((default_call(), any::<bool>()).prop_map(move |(call, set)| Situation {
        fault,
        default: call.default.filter(|_| set),
        ..call
    }))
}

fn ac_07_a_cancellation_at_any_step_abandons_the_call(trial: &Trial) -> Verdict {
    let defaults = (default_call(), select(&Port::ALL));
    let cases = prop_oneof![defaults, (good_call(), select(&Port::ALL[1..]))];
    trial.for_all(cases, async |(call, port)| {
        let rig = trial.rig(&call);
        let hold = rig.ports.hold(port);
        let ended = settle(&mut Box::pin(rig.call(&call))).await;
        prop_assert!(ended.is_none(), "the call ended without waiting: {ended:?}");
        settle(&mut std::future::pending::<()>()).await;
        prop_assert!(hold.is_closed(), "the host still waits for a call that was dropped");

        let cancelled = Situation { fault: Some(Fault::At(port, Failure::Cancelled)), ..call };
        prop_assert_eq!(rig.ports.take().calls, cancelled.expected().calls);
        Ok(())
    })
}

/// Holds `call` at `port` past [`TIMEOUT`], and expects it to fail with `expected`.
async fn expires<E: std::fmt::Debug + PartialEq>(
    rig: &Rig,
    port: Port,
    call: impl Future<Output = Result<String, E>>,
    expected: E,
) -> TestCaseResult {
    let _hold = rig.ports.hold(port);
    let mut call = Box::pin(call);
    let mut ended = settle(&mut call).await;
    if ended.is_none() {
        // The call's timer was set first and is the shorter, so it has fired when this one has.
        tokio::time::sleep(TIMEOUT * 2).await;
        ended = settle(&mut call).await;
    }
    prop_assert_eq!(ended, Some(Err(expected)));
    prop_assert!(rig.ports.take().answers.is_empty());
    Ok(())
}

fn ac_07_r10_the_host_ends_a_call_at_its_deadline(trial: &Trial) -> Verdict {
    let cases = Port::ALL.into_iter().flat_map(|port| [(OLD_RPC, port), (NEW_RPC, port)]);
    trial.for_each(cases, async |&(path, port)| {
        let rig = trial.rig(&plain_call(Transport::Sdk, &[]));
        let mut request = tonic::Request::new(LooseRequest::new("hi"));
        request.set_timeout(TIMEOUT);
        let call = async { rpc::call(&rig.connection, path, request).await.map_err(|s| s.code()) };
        expires(&rig, port, call, tonic::Code::DeadlineExceeded).await
    })
}

/// Not run on the gallery: with a faulty host, the reply depends on which side's timer fires first.
#[tokio::test]
async fn ac_07_r10_the_sdk_ends_a_call_at_its_deadline() {
    for (transport, port) in
        Port::ALL.into_iter().flat_map(|at| [(Transport::InProcess, at), (Transport::Sdk, at)])
    {
        let situation = plain_call(transport, &[]);
        let rig = Rig::new(Subject::Reference, &situation);
        let call = with_timeout(TIMEOUT, rig.call(&situation));
        let call = async { call.await.map_err(|error| error.reason()) };
        expires(&rig, port, call, Reason::DeadlineExceeded).await.unwrap();
    }
}

#[tokio::test]
async fn ac_07_r10_a_cancellation_crosses_http2() {
    let situation = plain_call(Transport::Sdk, &[]);
    let ports = Recorder::new(&situation);
    let client = HostClient::new(rpc::over_http2(rpc::serve(ports.wiring(&situation).host)));
    let mut hold = ports.hold(Port::Runner);
    let mut call = client.invoke_utility_agent("hi", &[]);
    while ports.state().record.calls != situation.expected().calls {
        assert_eq!(settle(&mut call).await, None);
    }
    drop(call);
    let abandoned = tokio::time::timeout(Duration::from_mins(1), hold.closed()).await;
    abandoned.expect("the host still waits for a call that was dropped");
}

fn ac_07_r15_no_error_quotes_the_prompt(trial: &Trial) -> Verdict {
    const PROMPT: &str = "a confidential prompt";
    trial.for_all(any_call(), async |call| {
        let call = Situation { prompt: PROMPT.into(), ..call };
        if let Err(error) = trial.rig(&call).call(&call).await {
            prop_assert!(!format!("{error} {error:?}").contains(PROMPT), "{error:?}");
        }
        Ok(())
    })
}
