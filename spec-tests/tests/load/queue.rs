//! The cap on agents, the queue behind it, and bursts of cancellations.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use spec_tests::e2e::{Gate, Held, PATIENCE, Response, Scratch, is_alive};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::timeout;
use utility_host::host::{Home, LocalHost, Options};
use utility_host::sdk::{Error, Host, Reason, with_timeout};

use super::{HOST, home_with_notes, shell_profile};

/// Four agents, of which one caller gets three, and two places to wait in.
fn small_host() -> (Scratch, Arc<Gate>, LocalHost) {
    let scratch = Scratch::new(HOST);
    let gate = Gate::new(&scratch);
    scratch.run(&format!("profile add a -- {HOST} scripted-agent {}", gate.option())).ok();
    scratch.run("default set a").ok();
    let mut options = Options::default();
    options.limits.max_agents = 4;
    options.limits.max_queued = 2;
    let host = LocalHost::open(&Home::open(scratch.path("home")).unwrap(), options).unwrap();
    (scratch, gate.into(), host)
}

type Calls = JoinSet<Result<String, Error>>;

fn call(calls: &mut Calls, host: &LocalHost, caller: &'static str, count: usize) {
    for _ in 0..count {
        let host = host.caller(caller);
        calls.spawn(async move { host.invoke_utility_agent(caller, &[]).await });
    }
}

async fn arrivals(gate: &Arc<Gate>, count: usize) -> Vec<Held> {
    let gate = gate.clone();
    spawn_blocking(move || (0..count).map(|_| gate.arrival()).collect()).await.unwrap()
}

#[tokio::test]
async fn ac_07_past_the_queue_a_call_is_refused_and_the_rest_complete() {
    let (_scratch, gate, host) = small_host();
    let mut calls = Calls::new();
    call(&mut calls, &host, "busy", 6);
    // No agent has been let go, so the first result can only be the refusal.
    let first = timeout(PATIENCE, calls.join_next()).await.expect("no call was refused");
    assert_eq!(first.unwrap().unwrap(), Err(Error::queue_full()));

    drop(arrivals(&gate, 3).await);
    drop(arrivals(&gate, 2).await);
    assert_eq!(calls.join_all().await, vec![Ok("scripted reply".into()); 5]);
    host.shutdown().await;
}

#[tokio::test]
async fn a_busy_caller_leaves_an_agent_for_another_and_the_cap_holds() {
    let (_scratch, gate, host) = small_host();
    let mut calls = Calls::new();
    call(&mut calls, &host, "busy", 5);
    let busy = arrivals(&gate, 3).await;
    call(&mut calls, &host, "other", 1);
    let other = arrivals(&gate, 1).await;
    assert_eq!(other[0].record.prompt, "other");

    // All four agents are taken, so this call waits out its deadline and never reaches one.
    let late = host.caller("late");
    let expired =
        with_timeout(Duration::from_millis(200), late.invoke_utility_agent("late", &[])).await;
    assert_eq!(expired.unwrap_err().reason(), Reason::DeadlineExceeded);

    drop((busy, other));
    let rest = arrivals(&gate, 2).await;
    assert!(rest.into_iter().all(|held| held.record.prompt == "busy"));
    assert_eq!(calls.join_all().await, vec![Ok("scripted reply".into()); 6]);
    host.shutdown().await;
}

#[tokio::test]
async fn ac_07_a_shutdown_ends_running_waiting_and_later_calls_as_unavailable() {
    let (_scratch, gate, host) = small_host();
    let mut calls = Calls::new();
    call(&mut calls, &host, "busy", 5);
    let held = arrivals(&gate, 3).await;
    timeout(PATIENCE, host.shutdown()).await.expect("the shutdown waited for the calls");
    assert!(!held.iter().any(|held| is_alive(held.record.pid)));
    call(&mut calls, &host, "late", 1);
    assert_eq!(calls.join_all().await, vec![Err(Error::shutting_down()); 6]);
}

#[test]
fn a_caller_that_waits_for_each_reply_is_never_refused() {
    let scratch = home_with_notes(&["notes"]);
    // Its slot stays taken for a while after each reply.
    shell_profile(&scratch, "a", "trap '' TERM; $agent; exec sleep 600");
    scratch.run("default set a").ok();
    let host = scratch.serve("--max-agents 1 --max-queued 0");
    for _ in 0..2 {
        assert_eq!(host.webhook("notes", "summarize").send("notes").ok(), "from a");
    }
}

#[test]
#[ignore = "needs Go"]
fn ac_07_ten_thousand_cancellations_fail_no_other_call() {
    let scratch = Scratch::new(HOST);
    let gate = Gate::new(&scratch);
    scratch.profile_with("held", "", gate.option());
    scratch.profile_with("never", "", "--fail hang");
    scratch.go_peer_folder();
    scratch.run("plugin install go-peer").ok();
    let host = scratch.serve("");
    let invoke =
        |body: serde_json::Value| host.webhook("go-peer", "invoke").begin(body.to_string());

    let unrelated = invoke(json!({"prompt": "p", "profile_id": "held"}));
    let held = gate.arrival();
    let burst = invoke(json!({
        "prompt": "p", "profile_id": "never", "count": 10_000, "in_flight": 100, "cancel_after_us": 300,
    }));
    let burst = Response::read(burst).json();
    let codes =
        burst["calls"].as_array().unwrap().iter().map(|call| call["code"].as_str().unwrap());
    let (cancelled, others): (Vec<_>, Vec<_>) = codes.partition(|code| *code == "Canceled");
    assert!(
        cancelled.len() > 9_000 && others.iter().all(|code| *code == "ResourceExhausted"),
        "{others:?}"
    );

    drop(held);
    assert_eq!(Response::read(unrelated).json()["calls"][0]["text"], "from held");
    host.stop();
    scratch.assert_nothing_left();
}
