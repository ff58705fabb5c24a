//! Our SDK under a host on the real go-plugin and grpc-go.

use serde_json::{Value, json};
use spec_tests::e2e::{Running, assert_has, tool};
use utility_host::protocol::go_plugin::Identity;

use crate::{NOTES, SDK_PEER, run_notes, scratch};

fn deliver(plugin: &str, arguments: &[&str]) -> Value {
    Running::start(scratch().program(tool("go/host")).args(arguments).arg(plugin)).finish().json()
}

fn body(report: &Value) -> Value {
    serde_json::from_str(report["body"].as_str().unwrap()).unwrap_or_else(|_| panic!("{report}"))
}

#[test]
#[ignore = "needs the Go peer"]
fn ac_09_r03_notes_has_its_host_at_once_and_always_uses_the_new_rpc() {
    for (config, profile_id) in [("{}", ""), (r#"{"agent_profile": " b"}"#, " b")] {
        let report = deliver(NOTES, &["-webhook", "summarize", "-body", "Hi", "-config", config]);
        let prompt = "Summarise these notes:\n\nHi";
        let expected = json!({
            "status": 200, "body": "go host answer", "error": "", "deliveries": 1,
            "calls": [{"rpc": "new", "prompt": prompt, "profile_id": profile_id}],
        });
        assert_eq!(report, expected);
    }
}

#[test]
#[ignore = "needs the Go peer"]
fn ac_10_r03_an_old_host_gives_the_compatibility_error_and_sees_no_call() {
    let report = deliver(SDK_PEER, &["-mode", "old", "-body", "hello"]);
    assert_eq!(body(&report), json!({"class": "Compatibility", "reason": "UNSUPPORTED"}));
    assert_eq!(report["calls"], json!([]));

    let report = deliver(NOTES, &["-mode", "old", "-config", r#"{"agent_profile": "b"}"#]);
    assert_has(report["error"].as_str().unwrap(), "code = Unimplemented");
    assert_eq!(report["calls"], json!([]));
}

#[test]
#[ignore = "needs the Go peer"]
fn ac_07_r10_400_of_400_deadlines_expire_as_such_against_a_go_host() {
    let report = deliver(SDK_PEER, &["-mode", "hang", "-webhook", "deadlines"]);
    assert_eq!(body(&report), json!({"DEADLINE_EXCEEDED": 400}));
    assert_ne!(report["calls"], json!([]));
}

#[test]
#[ignore = "needs the Go peer"]
fn our_plugin_refuses_a_go_host_with_another_certificate() {
    let (scratch, other) = (scratch(), Identity::generate().unwrap().pem());
    let plugin = scratch.script("plugin", &format!("PLUGIN_CLIENT_CERT='{other}' {}", run_notes()));
    let report = deliver(&plugin, &[]);
    assert_has(report["error"].as_str().unwrap(), "code = Unavailable");
    assert_eq!(report["calls"], json!([]));
}
