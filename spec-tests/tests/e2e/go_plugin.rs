//! An unmodified Go plugin under our host.

use serde_json::{Value, json};
use spec_tests::e2e::{
    Gate, Response, Scratch, assert_has, eventually, is_alive, tool, wait_until,
};

use crate::launch::{assert_small_environment, assert_wrong_certificates_are_refused};
use crate::{NOTHING, with_profiles};

fn with_go_peer() -> Scratch {
    let scratch = with_profiles();
    scratch.go_peer_folder();
    scratch.run("plugin install go-peer").ok();
    scratch
}

fn webhook(scratch: &Scratch, key: &str, body: &Value) -> Value {
    let line = format!("plugin call go-peer --webhook {key} --body @-");
    scratch.pipe(&line, body.to_string()).json()
}

/// The code, reason and message of a call, or `OK` and its text.
fn outcome(call: &Value) -> String {
    let parts = ["code", "reason", "message", "text"].map(|key| call[key].as_str().unwrap_or(""));
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

fn invoke(scratch: &Scratch, mut plan: Value) -> String {
    plan.as_object_mut().unwrap().entry("prompt").or_insert("hello".into());
    outcome(&webhook(scratch, "invoke", &plan)["calls"][0])
}

fn count(report: &Value, code: &str) -> usize {
    report["calls"].as_array().unwrap().iter().filter(|call| call["code"] == code).count()
}

#[test]
#[ignore = "needs the Go peer"]
fn ac_01_ac_02_ac_11_r17_it_gets_the_default_then_an_override() {
    let scratch = with_go_peer();
    for (plan, expected) in [
        (json!({}), "a"),
        (json!({"profile_id": "b"}), "b"),
        (json!({"profile_id": ""}), "a"),
        (json!({"rpc": "old"}), "a"),
    ] {
        assert_eq!(invoke(&scratch, plan), format!("OK from {expected}"));
        assert_eq!(scratch.ran(), [expected]);
    }
    scratch.assert_nothing_left();
}

#[test]
#[ignore = "needs the Go peer"]
fn ac_04_r02_an_override_that_cannot_run_has_kandevs_exact_message() {
    let scratch = with_go_peer();
    for (id, quoted) in
        [("absent", "absent"), (" ", " "), ("a ", "a "), ("A", "A"), ("é\"\\\n%", r#"é\"\\\n%"#)]
    {
        let expected =
            format!(r#"FailedPrecondition PROFILE_NOT_FOUND agent profile "{quoted}" not found"#);
        assert_eq!(invoke(&scratch, json!({"profile_id": id})), expected);
    }
    let long = invoke(&scratch, json!({"profile_id": "x".repeat(100_000)}));
    assert_has(&long, &format!("profile \"{}\" not found", "x".repeat(256)));

    scratch.run("profile disable b").ok();
    for option in ["--workspace w", "--cli-passthrough", "--no-inference"] {
        assert_eq!(
            invoke(&scratch, json!({"profile_id": "b"})),
            "FailedPrecondition PROFILE_INELIGIBLE \
             agent profile \"b\" is not eligible for utility execution"
        );
        scratch.profile_with("b", &format!("--replace {option}"), "");
        scratch.run("profile enable b").ok();
    }
    assert_has(&invoke(&scratch, json!({"profile_id": "b"})), "PROFILE_INELIGIBLE");
    assert_eq!(scratch.ran(), NOTHING);
}

#[test]
#[ignore = "needs the Go peer"]
fn ac_05_ac_06_r08_r10_both_rpcs_give_each_refusal_its_code_and_reason() {
    let scratch = with_go_peer();
    // A `$` at the end of `start` makes the match exact.
    let assert_refused = |mut plan: Value, start: &str| {
        for rpc in ["new", "old"] {
            plan["rpc"] = rpc.into();
            let outcome = invoke(&scratch, plan.clone()) + "$";
            assert!(outcome.starts_with(start), "{rpc}: {outcome}");
        }
        assert_eq!(scratch.ran(), NOTHING);
    };
    assert_refused(json!({"prompt": ""}), "InvalidArgument EMPTY_PROMPT");
    assert_refused(json!({"prompt_bytes": 4 << 20}), "ResourceExhausted TOO_LARGE");

    scratch.run("profile disable a").ok();
    assert_refused(json!({}), "FailedPrecondition PROFILE_INELIGIBLE");
    scratch.run("profile remove a").ok();
    assert_refused(json!({}), "FailedPrecondition PROFILE_NOT_FOUND");
    scratch.run("default clear").ok();
    assert_refused(json!({}), "FailedPrecondition NO_DEFAULT no default agent profile configured$");
    scratch.write("home/settings.db", "not a database");
    assert_refused(json!({}), "Internal STORAGE storage failure");

    let manifest = scratch.read("go-peer/manifest.yaml").replace("  agent_invoke: true\n", "");
    scratch.write("go-peer/manifest.yaml", manifest);
    scratch.run("plugin install go-peer").ok();
    let denied = "PermissionDenied CAPABILITY_MISSING capability 'agent_invoke' not declared$";
    assert_refused(json!({}), denied);
}

#[test]
#[ignore = "needs the Go peer"]
fn ac_07_r10_a_failed_agent_is_internal_and_no_other_runs() {
    let scratch = with_go_peer();
    scratch.profile_with("b", "--replace", "--fail refusal");
    let failure = "Internal RUNNER agent failure: it refused to answer (refusal)";
    assert_eq!(invoke(&scratch, json!({"profile_id": "b"})), failure);
    assert_eq!(scratch.ran(), ["b"]);
}

#[test]
#[ignore = "needs the Go peer"]
fn ac_07_r10_400_of_400_deadlines_expire_as_such_against_our_host() {
    let scratch = with_go_peer();
    scratch.profile_with("a", "--replace", "--fail hang");
    for server_deadline_only in [false, true] {
        let plan = json!({
            "prompt": "wait", "count": 400, "in_flight": 16,
            "timeout_ms": 20, "server_deadline_only": server_deadline_only,
        });
        assert_eq!(count(&webhook(&scratch, "invoke", &plan), "DeadlineExceeded"), 400);
    }
    scratch.assert_nothing_left();
}

#[test]
#[ignore = "needs the Go peer"]
fn ac_07_r10_a_call_past_the_queue_is_exhausted() {
    let scratch = with_go_peer();
    let gate = Gate::new(&scratch);
    scratch.profile_with("a", "--replace", gate.option());
    let host = scratch.serve("--max-agents 1 --max-queued 0");
    let request = || host.webhook("go-peer", "invoke");
    let first = request().begin(r#"{"prompt": "wait"}"#);
    let held = gate.arrival();

    let second = request().send(r#"{"prompt": "x"}"#).json();
    assert_has(&outcome(&second["calls"][0]), "ResourceExhausted QUEUE_FULL");
    drop(held);
    assert_eq!(outcome(&Response::read(first).json()["calls"][0]), "OK from a");
}

#[test]
#[ignore = "needs the Go peer"]
fn ac_07_r10_a_burst_of_cancellations_spares_a_call_under_way() {
    let scratch = with_go_peer();
    let gate = Gate::new(&scratch);
    scratch.profile_with("b", "--replace", gate.option());
    scratch.profile_with("a", "--replace", "--fail hang");
    let host = scratch.serve("");
    let request = || host.webhook("go-peer", "invoke");
    let slow = request().begin(r#"{"prompt": "wait", "profile_id": "b"}"#);
    let held = gate.arrival();

    let burst = r#"{"prompt": "x", "count": 2000, "in_flight": 64, "cancel_after_us": 200}"#;
    assert_eq!(count(&request().send(burst).json(), "Canceled"), 2000);
    drop(held);
    assert_eq!(outcome(&Response::read(slow).json()["calls"][0]), "OK from b");
}

#[test]
#[ignore = "needs the Go peer"]
fn ac_03_ac_11_r14_a_prompt_only_plugin_gets_the_default_whatever_it_saved() {
    let scratch = with_go_peer();
    let record = "home/plugins/go-peer.yml";
    scratch.write(record, scratch.read(record) + "utility_agent_fallback: true\nprofile_id: b\n");
    let saved = "agent_profile=b utility_agent=b legacy_utility_agent_fallback=b fault=old-rpc";
    scratch.run(&format!("plugin config go-peer set {saved}")).ok();
    let host = scratch.serve("");
    let summarize = || host.webhook("go-peer", "summarize").send("hello").json();

    assert_eq!(outcome(&summarize()["calls"][0]), "OK from a");
    assert_eq!(scratch.ran(), ["a"]);
    scratch.run("plugin config go-peer unset fault").ok();
    assert_eq!(outcome(&summarize()["calls"][0]), "OK from b");
    assert_eq!(scratch.ran(), ["b"]);
}

#[test]
#[ignore = "needs the Go peer"]
fn large_messages_and_a_flood_of_output_get_through() {
    let scratch = with_go_peer();
    let host = scratch.serve("");
    let send = |key, body: Value| host.webhook("go-peer", key).send(body.to_string());

    let largest_prompt = (4 << 20) - 5;
    send("invoke", json!({"prompt_bytes": largest_prompt})).ok();
    assert_eq!(scratch.take_records()[0].prompt.len(), largest_prompt);
    assert_eq!(send("reply", json!({"bytes": 6 << 20})).ok().len(), 6 << 20);
    assert_eq!(send("flood", json!({"bytes": 2 << 20})).json()["bytes"], 2 << 20);
    let large = host.webhook("go-peer", "inspect-large").send(vec![0; 16 << 20]);
    assert_eq!(large.json()["body_bytes"], 16 << 20);
    assert!(host.stop().len() < 2000, "the plugin's output reached the log");
}

#[test]
#[ignore = "needs the Go peer"]
fn it_lists_eligible_profiles_in_pages_and_other_rpcs_are_unimplemented() {
    let scratch = with_go_peer();
    scratch.profile_with("ab", "--no-inference", "");
    let first = webhook(&scratch, "profiles", &json!({"limit": 1}));
    let second = webhook(&scratch, "profiles", &json!({"cursor": first["next_cursor"]}));
    for (page, id, has_more) in [(first, "a", true), (second, "b", false)] {
        let ids = page["profiles"].as_array().unwrap().iter().map(|profile| &profile["id"]);
        assert_eq!((Vec::from_iter(ids), &page["has_more"]), (vec![&json!(id)], &json!(has_more)));
    }

    let unknown = scratch.run("plugin call go-peer --webhook unknown-rpc");
    assert_has(&unknown.stderr, "NoSuchMethod");
    assert_eq!(unknown.json()["code"], "Unimplemented");

    let manifest = scratch.read("go-peer/manifest.yaml").replace("[agent_profiles]", "[tasks]");
    scratch.write("go-peer/manifest.yaml", manifest);
    scratch.run("plugin install go-peer").ok();
    let denied = webhook(&scratch, "profiles", &json!({}));
    assert_eq!(denied["message"], "capability 'api_read:agent_profiles' not declared");
}

#[test]
#[ignore = "needs the Go peer"]
fn it_takes_actions_and_events_from_its_first_moment() {
    let scratch = with_go_peer();
    for trigger in ["--action invoke", "--event task.created --wait --settle 200ms"].repeat(5) {
        let body = r#"{"prompt":"hello","profile_id":"b"}"#;
        scratch.run(&format!("plugin call go-peer {trigger} --body {body}")).ok();
        assert_eq!(scratch.ran(), ["b"]);
    }
}

#[test]
#[ignore = "needs the Go peer"]
fn it_is_restarted_after_a_crash_and_stopped_with_the_host() {
    let scratch = with_go_peer();
    let host = scratch.serve("");
    host.webhook("go-peer", "crash").send("").refused(503, "the plugin failed");
    wait_until("the crash", || scratch.listed("go-peer")["failures"] == 1);
    assert_eq!(scratch.listed("go-peer")["last_error"], "it exited (exit status: 3)");
    let report = eventually("the restart", || {
        Some(host.webhook("go-peer", "inspect").send("")).filter(|reply| reply.status == 200)
    });
    host.stop();
    assert!(!is_alive(serde_json::from_value(report.json()["pid"].take()).unwrap()));
    scratch.assert_nothing_left();
}

#[test]
#[ignore = "needs the Go peer"]
fn it_gets_a_small_environment() {
    assert_small_environment(&with_go_peer(), "go-peer");
}

#[test]
#[ignore = "needs the Go peer"]
fn neither_side_accepts_another_certificate() {
    assert_wrong_certificates_are_refused(&format!("exec {:?}", tool("go/plugin")));
}

#[test]
#[ignore = "needs the Go peer"]
fn it_gets_its_host_even_if_it_first_dials_after_go_has_forgotten_the_announcement() {
    let scratch = with_go_peer();
    scratch.run("plugin env go-peer set DIAL_AFTER=5500ms").ok();
    let host = scratch.serve("");
    wait_until("its Host", || host.webhook("go-peer", "config").send("").status == 200);
    wait_until("the warning", || host.process.stderr().contains("dialled its host over 5s"));
}
