//! What the audit's tests audit: `audit-subject host NAME` is a driver. NAME is a fault in the
//! gallery, or one of the few that only an audit can see.

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use spec_tests::gallery::{self, Wiring};
use spec_tests::rpc;
use tonic::Status;
use tower::ServiceExt;
use utility_host::audit::driver::reference;
use utility_host::host::plugins::Context;
use utility_host::protocol::go_plugin::GrpcService;
use utility_host::sdk::{self, Host};

fn main() -> ExitCode {
    let [_, _, name] = std::env::args().collect::<Vec<_>>().try_into().unwrap();
    eprintln!("hosting as {name}");
    let hook = Arc::new(move |Context { caller, dependencies, host, .. }| {
        service(&name, Wiring { caller, dependencies, host })
    });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(reference::serve(Some(hook))).unwrap();
    ExitCode::SUCCESS
}

fn service(name: &str, wiring: Wiring) -> GrpcService {
    match name {
        "old" => rpc::old_host(wiring),
        "refuses_everything" => refusing(usize::MAX, Status::failed_precondition("no"), wiring),
        "starts_slowly" => refusing(5, Status::unimplemented("not wired yet"), wiring),
        "one_slot" => with_one_slot(wiring),
        "logs_the_prompt" => rpc::serve(Arc::new(Chatty(wiring.host))),
        fault => gallery::named(fault).subject.service(wiring),
    }
}

/// A sound host that refuses every call while it serves another.
fn with_one_slot(wiring: Wiring) -> GrpcService {
    static SLOT: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let correct = rpc::serve(wiring.host);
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
fn refusing(count: usize, status: Status, wiring: Wiring) -> GrpcService {
    let (calls, correct) = (Arc::new(AtomicUsize::new(0)), rpc::serve(wiring.host));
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

struct Chatty(Arc<dyn Host>);

#[sdk::async_trait]
impl Host for Chatty {
    async fn invoke_utility_agent(
        &self,
        prompt: &str,
        options: &[sdk::UtilityAgentOptions],
    ) -> Result<String, sdk::Error> {
        eprintln!("asked {prompt:?}");
        self.0.invoke_utility_agent(prompt, options).await
    }
}
