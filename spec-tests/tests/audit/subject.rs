//! What the audit's tests audit: `audit-subject host NAME` is a driver of the reference host, with
//! one fault or one sound variation. NAME is in the gallery, here, or in one of the modules.

#[path = "subject/calls.rs"]
mod calls;
#[path = "subject/requests.rs"]
mod requests;
#[path = "subject/runners.rs"]
mod runners;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use spec_tests::gallery::{self, Wiring};
use spec_tests::rpc::{self, OLD_RPC};
use tonic::body::Body;
use tonic::{Code, Status};
use tower::ServiceExt;
use utility_host::audit::driver::reference;
use utility_host::host::Limits;
use utility_host::host::plugins::Context;
use utility_host::protocol::go_plugin::GrpcService;

fn main() {
    let [_, role, name] = std::env::args().collect::<Vec<_>>().try_into().unwrap();
    if role == "host" {
        eprintln!("hosting as {name}");
        return requests::relay(&name);
    }
    let limits = limits(&name);
    let hook = Arc::new(move |context| service(&name, context));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(reference::serve(limits, Some(hook))).unwrap();
}

fn limits(name: &str) -> Limits {
    let mut limits = Limits::default();
    match name {
        "queues_for_one_agent" => limits.max_agents = 1,
        "starts_no_agent_ahead" => limits.max_spares = 0,
        "starts_many_agents_ahead" => limits.max_spares = 64,
        _ => {}
    }
    limits
}

fn service(name: &str, context: Context) -> GrpcService {
    let Context { caller, dependencies, host, manifest, service: correct, .. } = context;
    let wiring = Wiring { caller, dependencies, host };
    match name {
        "old" => rpc::old_host(wiring),
        "refuses_everything" => refusing(usize::MAX, Status::failed_precondition("no"), correct),
        "starts_slowly" => refusing(5, Status::unimplemented("not wired yet"), correct),
        "one_slot" => with_one_slot(correct),
        "serves_an_unknown_rpc" => GrpcService::new(correct.map_request(to_a_known_rpc)),
        "uses_other_codes" => GrpcService::new(correct.map_response(with_another_code)),
        _ if gallery::faults().chain(gallery::decoder_faults()).any(|it| it.name == name) => {
            gallery::named(name).subject.service(wiring)
        }
        _ => rpc::serve(Arc::new(calls::Altered { name: name.into(), wiring, manifest })),
    }
}

/// A host that refuses every request while it serves another.
fn with_one_slot(correct: GrpcService) -> GrpcService {
    static SLOT: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    GrpcService::new(tower::service_fn(move |request| {
        let correct = correct.clone();
        async move {
            match SLOT.try_lock() {
                Ok(_slot) => correct.oneshot(request).await,
                Err(_) => Ok(Status::resource_exhausted("busy").into_http()),
            }
        }
    }))
}

/// Answers a plugin's first `count` calls with `status`.
fn refusing(count: usize, status: Status, correct: GrpcService) -> GrpcService {
    let calls = Arc::new(AtomicUsize::new(0));
    GrpcService::new(tower::service_fn(move |request| {
        let refusal = (calls.fetch_add(1, Ordering::Relaxed) < count).then(|| status.clone());
        let correct = correct.clone();
        async move {
            match refusal {
                Some(status) => Ok(status.into_http()),
                None => correct.oneshot(request).await,
            }
        }
    }))
}

fn to_a_known_rpc(mut request: http::Request<Body>) -> http::Request<Body> {
    if request.uri().path().starts_with(OLD_RPC) && request.uri().path() != rpc::NEW_RPC {
        *request.uri_mut() = http::Uri::from_static(OLD_RPC);
    }
    request
}

/// Gives the core's internal errors each other code that the contract accepts, in turn.
fn with_another_code(response: http::Response<Body>) -> http::Response<Body> {
    use Code::*;
    static FAILURES: AtomicUsize = AtomicUsize::new(0);
    let codes = [Unknown, Unavailable, Aborted, DataLoss, ResourceExhausted];
    match Status::from_header_map(response.headers()) {
        Some(status) if status.code() == Internal && !status.details().is_empty() => {
            let code = codes[FAILURES.fetch_add(1, Ordering::Relaxed) % codes.len()];
            Status::new(code, status.message()).into_http()
        }
        _ => response,
    }
}
