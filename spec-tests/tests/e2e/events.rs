//! Events that plugins send one another, and the details of a trigger.

use serde_json::{Value, json};
use spec_tests::e2e::{Scratch, Serving, assert_has, eventually};
use utility_host::host::Trigger;
use utility_host::protocol::grpc::from_struct;

use crate::scratch;
use crate::state::install_peer;

fn emit(host: &Serving, id: &str, name: &str, payload: Value) {
    let calls = json!([["emit_event", name, payload]]);
    assert_eq!(host.webhook(id, "host").send(calls.to_string()).json(), json!([null]));
}

/// Waits until the plugin has been sent `count` events, and returns all that it has.
fn received(scratch: &Scratch, id: &str, count: usize) -> Vec<Value> {
    eventually("the events", || {
        let lines = scratch.read(&format!("home/plugins/{id}/data/events"));
        let events = Vec::from_iter(lines.lines().flat_map(serde_json::from_str));
        (events.len() >= count).then_some(events)
    })
}

#[test]
fn an_event_reaches_each_subscriber_in_order_and_no_other() {
    let scratch = scratch();
    install_peer(&scratch, "sender", "events: [plugin.sender.last]");
    install_peer(&scratch, "listener", "events: [plugin.*.*]");
    let host = scratch.serve("");
    let mut expected = Vec::new();
    for n in 0..20 {
        emit(&host, "sender", "step", json!({"n": n}));
        expected.push(json!(["plugin.sender.step", "", {"n": n}]));
    }
    emit(&host, "sender", "last", json!({"workspace_id": "w1"}));
    expected.push(json!(["plugin.sender.last", "w1", {"workspace_id": "w1"}]));
    assert_eq!(received(&scratch, "listener", 21), expected);
    assert_eq!(received(&scratch, "sender", 1), expected[20..]);
}

#[test]
fn a_failed_event_is_tried_again_after_a_restart_and_then_given_up() {
    let scratch = scratch();
    install_peer(&scratch, "peer", "events: [plugin.peer.*]");
    let host = scratch.serve("");
    emit(&host, "peer", "bad", json!({"fail": true}));
    emit(&host, "peer", "good", json!({}));
    // A restart cuts the wait for the next try short.
    for tries in 1..=3 {
        received(&scratch, "peer", tries);
        scratch.run("plugin enable peer").ok();
    }
    let types = Vec::from_iter(received(&scratch, "peer", 5).iter().map(|event| event[0].clone()));
    assert_eq!(types, [["plugin.peer.bad"; 4].as_slice(), &["plugin.peer.good"]].concat());
    assert_has(&host.stop(), "dropped an event that the plugin kept failing");
}

#[test]
fn events_past_the_limit_of_a_queue_are_dropped_with_a_warning() {
    let scratch = scratch();
    install_peer(&scratch, "peer", "events: [plugin.peer.*]");
    let host = scratch.serve("");
    let calls = json!(vec![json!(["emit_event", "bad", {"fail": true}]); 1002]);
    host.webhook("peer", "host").send(calls.to_string()).ok();
    assert_eq!(host.stop().matches("too many are waiting").count(), 2);
}

#[test]
fn a_trigger_carries_the_details_of_its_kind_and_refuses_others()
-> Result<(), Box<dyn std::error::Error>> {
    let (webhook, action) = (Trigger::webhook("k", vec![]), Trigger::action("k", vec![]));
    let detailed = webhook.clone().with_method("get")?.with_query("?id=1")?;
    let detailed = detailed.with_header("x-tag", "a")?.with_header("X-TAG", "b")?;
    let Trigger::Webhook(request) = detailed else { panic!() };
    assert_eq!(
        [&request.method, &request.query, &request.headers["X-Tag"]],
        ["GET", "id=1", "a, b"]
    );

    let Trigger::Action(request) = action.clone().with_workspace("w")?.with_task("t")? else {
        panic!()
    };
    let context = request.context.unwrap();
    assert_eq!([context.workspace_id, context.task_id, context.repository_id], ["w", "t", ""]);

    let event = Trigger::event("task.created", br#"{"workspace_id": "w"}"#)?.with_task("t")?;
    let Trigger::Event(event) = event else { panic!() };
    assert_eq!(event.workspace_id, "w");
    let payload = Value::from(from_struct(event.payload.unwrap())?);
    assert_eq!(payload, json!({"task_id": "t", "workspace_id": "w"}));

    for (refused, cause) in [
        (webhook.clone().with_method("PUT"), "GET or POST"),
        (webhook.clone().with_header("X-Tag", "a\r\nX-Other: b"), "not valid HTTP"),
        (webhook.with_task("t"), "only an action or an event"),
        (action.with_query("id=1"), "only a webhook"),
    ] {
        assert_has(&refused.err().unwrap().to_string(), cause);
    }
    Ok(())
}
