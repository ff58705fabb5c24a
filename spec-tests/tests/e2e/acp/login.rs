//! Agents that want a log-in.

use serde_json::json;
use spec_tests::e2e::{ShellAgent, assert_has, assert_lacks};

use super::profile::{invoke, requests};
use crate::scratch;

/// An agent that refuses `method` until it is told to use `saved`.
fn wanting_login(method: &'static str, default: Option<&str>) -> ShellAgent {
    let methods = json!([{"id": "web"}, {"id": "saved"}, {"id": "tui", "type": "terminal"}]);
    let meta = json!({"defaultAuthMethodId": default});
    let offer = json!({"protocolVersion": 1, "authMethods": methods, "_meta": meta});
    let serve = r#"say done; reply '{"sessionId":"s","stopReason":"end_turn"}'"#;
    ShellAgent::default()
        .on("initialize", format!("reply '{offer}'"))
        .on("authenticate", "case $line in *saved*) known=1 ;; esac; reply {}")
        .on(method, format!("if [ $known ]; then {serve}; else fail -32000 'Log in'; fi"))
}

#[test]
fn only_the_profiles_method_or_the_agents_default_is_used_and_only_on_demand() {
    let scratch = scratch();
    for method in ["session/new", "session/prompt"] {
        for (options, default) in [("", "saved"), ("--auth-method saved", "web")] {
            let agent = wanting_login(method, Some(default));
            assert_eq!(invoke(&scratch, options, &agent).ok(), "done\n");
            assert_eq!(requests(&scratch, "authenticate"), [json!({"methodId": "saved"})]);
        }
    }
    invoke(&scratch, "--auth-method saved", &wanting_login("none", Some("saved"))).ok();
    assert_eq!(requests(&scratch, "authenticate").len(), 0);
}

#[test]
fn ac_07_otherwise_the_error_lists_the_methods_and_says_what_to_do() {
    let scratch = scratch();
    for (method, default, attempts) in [
        ("session/new", None, 0),
        ("session/prompt", None, 0),
        ("session/new", Some("tui"), 0),
        ("session/new", Some("unlisted"), 0),
        ("session/new", Some("web"), 1),
    ] {
        let message = invoke(&scratch, "", &wanting_login(method, default)).fails("Log in; ");
        assert_has(&message, "--auth-method`; its log-in methods: web, saved, tui");
        assert_eq!(requests(&scratch, "authenticate").len(), attempts);
    }
    invoke(&scratch, "--auth-method tui", &wanting_login("session/new", None))
        .fails(r#"no log-in method "tui" to a host, only ["web", "saved"]"#);
}

#[test]
fn a_prompt_is_sent_again_after_a_login_only_if_the_model_had_said_nothing() {
    let scratch = scratch();
    for (text, prompts) in [("half", 1), ("Expired", 2)] {
        let turn = format!("say {text}; fail -32000 'Error: Expired'");
        invoke(&scratch, "", &wanting_login("none", Some("saved")).on_prompt(turn))
            .fails("Expired");
        assert_eq!(requests(&scratch, "session/prompt").len(), prompts, "{text}");
    }
}

#[test]
fn a_log_in_that_fails_gets_the_same_advice_and_no_other_failure_does() {
    let (scratch, agent) = (scratch(), wanting_login("session/new", Some("saved")));
    let refused = agent.clone().on("authenticate", "fail 7 Expired");
    invoke(&scratch, "", &refused).fails("Expired; log in with");
    let message = invoke(&scratch, "", &agent.on_prompt("fail 7 Busy")).fails("Busy");
    assert_lacks(&message, "log in");
}
