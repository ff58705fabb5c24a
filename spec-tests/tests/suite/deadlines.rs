//! How a deadline travels from the SDK to the host.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use spec_tests::gallery::Completion;
use spec_tests::rpc::{self, LooseRequest, NEW_RPC};
use tower::ServiceExt;
use utility_host::invocation::{Error, Reason, UtilityAgentOptions};
use utility_host::protocol::grpc::{Host, HostClient, with_timeout};

use crate::snapshots::Failing;

const HOUR: Duration = Duration::from_hours(1);

/// A host that answers with the `grpc-timeout` of an SDK call made from inside it.
struct Relay;

#[async_trait]
impl Host for Relay {
    async fn invoke_utility_agent(&self, _: &str, _: &[UtilityAgentOptions]) -> Completion {
        let seen = Arc::new(Mutex::new(String::new()));
        let header = seen.clone();
        let far_end = rpc::direct(rpc::serve(Arc::new(Failing(Error::no_default()))));
        let client = HostClient::new(far_end.map_request(move |request: http::Request<_>| {
            let value = request.headers().get("grpc-timeout");
            *header.lock().unwrap() = value.map_or("", |value| value.to_str().unwrap()).into();
            request
        }));
        assert_eq!(client.invoke_utility_agent("hi", &[]).await, Err(Error::no_default()));
        Ok(seen.lock().unwrap().clone())
    }
}

/// Checks that the timeout that `call` reports is `expected`, less the time that it took.
async fn tells(expected: Duration, call: impl Future<Output = Completion>) {
    let start = Instant::now();
    let header = call.await.unwrap();
    let (count, unit) = header.split_at(header.len() - 1);
    let seconds = match unit {
        "n" => 1e-9,
        "u" => 1e-6,
        "m" => 1e-3,
        "S" => 1.0,
        _ => panic!("{header} is too coarse"),
    };
    let told = Duration::from_secs_f64(count.parse::<f64>().unwrap() * seconds);
    let allowed = expected.saturating_sub(start.elapsed())..expected.mul_f64(1.001);
    assert!(allowed.contains(&told), "{header} is not {expected:?}");
}

async fn relay_with_header(timeout: &str) -> Completion {
    let mut request = tonic::Request::new(LooseRequest::new("hi"));
    request.metadata_mut().insert("grpc-timeout", timeout.parse().unwrap());
    Ok(rpc::call(&rpc::direct(rpc::serve(Arc::new(Relay))), NEW_RPC, request).await?)
}

#[tokio::test]
async fn r10_the_host_is_told_the_nearest_deadline() {
    let relay = || Relay.invoke_utility_agent("hi", &[]);
    assert_eq!(relay().await.unwrap(), "");
    tells(HOUR, with_timeout(HOUR, relay())).await;
    tells(HOUR, with_timeout(HOUR, with_timeout(HOUR * 2, relay()))).await;
    tells(HOUR, with_timeout(HOUR * 2, with_timeout(HOUR, relay()))).await;
    tells(HOUR * 24 * 365, with_timeout(Duration::MAX, relay())).await;
}

#[tokio::test]
async fn r10_the_host_reads_each_unit_of_a_timeout() {
    for (header, seconds) in [("2H", 7200), ("2M", 120), ("99S", 99), ("99000m", 99)] {
        tells(Duration::from_secs(seconds), relay_with_header(header)).await;
    }
    tells(Duration::from_secs(99), relay_with_header("99000000u")).await;
    // Any number of nanoseconds that fits the header may pass on a busy machine, but zero must.
    assert_eq!(relay_with_header("0n").await, Err(Error::deadline_exceeded()));
}

#[tokio::test]
async fn r10_a_malformed_timeout_is_refused() {
    for header in ["", "S", "1", "1s", "+1S", "-1S", "1.5S", "123456789S"] {
        let reason = relay_with_header(header).await.map_err(|error| error.reason());
        assert_eq!(reason, Err(Reason::InvalidRequest), "{header:?}");
    }
}

#[tokio::test]
async fn r10_only_a_cancellation_after_the_deadline_is_an_expiry() {
    let late = |error| {
        with_timeout::<()>(Duration::from_millis(1), async {
            // Blocks, so that the error is ready before the timer can be seen.
            std::thread::sleep(Duration::from_millis(2));
            Err(error)
        })
    };
    assert_eq!(late(Error::cancelled()).await, Err(Error::deadline_exceeded()));
    assert_eq!(late(Error::no_default()).await, Err(Error::no_default()));
    let early = with_timeout::<()>(HOUR, async { Err(Error::cancelled()) });
    assert_eq!(early.await, Err(Error::cancelled()));
}
