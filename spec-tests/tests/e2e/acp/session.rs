//! The conversation with an agent, and the end of its process.

use std::os::unix::process::ExitStatusExt;

use serde_json::{Value, json};
use spec_tests::e2e::{
    Gate, Running, Scratch, ShellAgent, Signal, assert_has, assert_lacks, is_alive, wait_until,
};

use super::profile::{add, heard, invoke, offering, requests};
use crate::{NOTHING, mode_of, scratch, with_profiles};

/// An agent from before config options.
fn older() -> ShellAgent {
    let agent = offering(
        r#""models":{"currentModelId":"m1","availableModels":[{"modelId":"m1"},{"modelId":"m2"}]},
        "modes":{"currentModeId":"ask","availableModes":[{"id":"plan"}]}"#
            .replace('\n', "")
            .as_str(),
    );
    agent.on("session/set_model", "reply {}").on("session/set_mode", "reply null")
}

/// An agent with the model `m1`, and `m2` in a group. Asked for another, it takes `then`.
fn with_options(then: &str) -> ShellAgent {
    let options = |current| {
        let offered = json!([{"value": "m1"}, {"group": "g", "options": [{"value": "m2"}]}]);
        json!([7, {
            "id": "llm", "category": "model", "type": "select",
            "currentValue": current, "options": offered,
        }])
    };
    let switched = format!("reply '{}'", json!({"configOptions": options(then)}));
    offering(&format!(r#""configOptions":{}"#, options("m1")))
        .on("session/set_config_option", switched)
}

#[test]
fn r06_the_prompt_and_the_answer_pass_byte_for_byte() {
    let scratch = scratch();
    scratch.profile_with("echo", "", "--echo --repeat 2");
    let prompt = format!(" \t\"é\"\\\r\n\0\u{2028}{} ", "x".repeat(300_000));
    let printed = scratch.pipe("invoke --profile echo -", &prompt).ok();
    assert!(printed == format!("from echofrom echo{prompt}\n"));
    assert!(scratch.take_records()[0].prompt == prompt);
}

#[test]
fn the_model_and_the_mode_are_set_before_the_prompt() {
    let scratch = scratch();
    scratch.profile_with("p", "--model m2 --mode plan", "--models m1,m2 --modes ask,plan");
    scratch.run("invoke --profile p hello").ok();
    let record = scratch.take_records().remove(0);
    assert_eq!([record.model, record.mode], ["m2", "plan"]);
}

#[test]
fn an_older_agent_is_told_through_set_model_and_set_mode() {
    let scratch = scratch();
    assert_eq!(invoke(&scratch, "--model m2 --mode plan", &older()).ok(), "done\n");

    let heard = heard(&scratch);
    assert_eq!(heard[2]["method"], "session/set_model");
    assert_eq!(heard[2]["params"], json!({"sessionId": "s", "modelId": "m2"}));
    assert_eq!(heard[3]["method"], "session/set_mode");
    assert_eq!(heard[3]["params"], json!({"sessionId": "s", "modeId": "plan"}));
}

#[test]
fn a_model_is_found_by_its_category_and_in_a_group() {
    let scratch = scratch();
    assert_eq!(invoke(&scratch, "--model m2", &with_options("m2")).ok(), "done\n");
    let chosen = json!({"sessionId": "s", "configId": "llm", "value": "m2"});
    assert_eq!(requests(&scratch, "session/set_config_option"), [chosen]);
}

#[test]
fn no_prompt_is_sent_unless_the_model_and_the_mode_apply() {
    let scratch = scratch();
    let refusing = older().on("session/set_model", "fail -32602 'not in your plan'");
    for (choice, agent, cause) in [
        ("--model m3", older(), r#"offers no model "m3", only ["m1", "m2"]"#),
        ("--model m3", with_options("m3"), r#"offers no model "m3", only ["m1", "m2"]"#),
        ("--mode act", older(), r#"offers no mode "act", only ["plan"]"#),
        ("--model m2", ShellAgent::default(), r#"offers no model "m2""#),
        ("--model m2", refusing, "failed session/set_model with error -32602: not in your plan"),
        ("--model m2", with_options("m1"), r#"did not switch to model "m2""#),
    ] {
        invoke(&scratch, choice, &agent).fails(cause);
        assert_lacks(&scratch.read("heard"), "session/prompt");
    }
}

#[test]
fn ac_12_each_call_has_an_empty_folder_of_its_own_and_no_files_or_terminal() {
    let scratch = scratch();
    let gate = Gate::new(&scratch);
    scratch.profile_with("p", "", gate.option());
    let calls = [(); 2].map(|()| Running::start(&mut scratch.command("invoke --profile p hello")));
    let held = [gate.arrival(), gate.arrival()];

    assert_ne!(held[0].record.cwd, held[1].record.cwd);
    for record in held.iter().map(|held| &held.record) {
        assert_eq!(record.cwd_entries, NOTHING);
        assert_eq!(mode_of(&record.cwd), 0o700);
        if cfg!(target_os = "linux") {
            let real_folder = std::fs::read_link(format!("/proc/{}/cwd", record.pid)).unwrap();
            assert_eq!(real_folder, record.cwd);
        }
        let files = json!({"readTextFile": false, "writeTextFile": false});
        let none = json!({"fs": files, "terminal": false, "session": {"notices": {}}});
        assert_eq!(record.client_capabilities, none);
    }
    drop(held);
    assert_eq!(calls.map(|call| call.finish().ok()), ["from p\n"; 2]);
    scratch.assert_nothing_left();
}

#[test]
fn ac_12_requests_for_permission_files_and_terminals_are_declined() {
    let scratch = scratch();
    let ask = |method: &str, params: Value| format!("ask '\"{method}\"' {method} '{params}'");
    let permission = |kinds: &[&str]| {
        let options =
            kinds.iter().map(|kind| json!({"optionId": kind, "name": kind, "kind": kind}));
        ask("session/request_permission", json!({"options": options.collect::<Vec<_>>()}))
    };
    let (private, planted) = (scratch.write("private", "private text"), scratch.path("planted"));
    let rest = [
        permission(&["allow_once", "reject_always", "reject_once"]),
        permission(&["allow_once", "allow_always"]),
        ask("fs/read_text_file", json!({"path": private})),
        ask("fs/write_text_file", json!({"path": planted, "content": "x"})),
        ask("terminal/create", json!({"command": "touch", "args": [planted]})),
        "say done; end_turn".into(),
    ];
    let agent = ShellAgent::default().on_prompt(rest.join("\n"));
    assert_eq!(invoke(&scratch, "", &agent).ok(), "done\n");

    let replies = Vec::from_iter(heard(&scratch).into_iter().filter(|it| it["method"].is_null()));
    let rejected = json!({"outcome": "selected", "optionId": "reject_once"});
    assert_eq!(replies[0]["result"]["outcome"], rejected);
    assert_eq!(replies[1]["result"]["outcome"], json!({"outcome": "cancelled"}));
    assert_eq!(Vec::from_iter(replies[2..].iter().map(|it| &it["error"]["code"])), [-32601; 3]);
    assert!(!planted.exists());
}

#[test]
fn ac_07_a_cut_refused_empty_or_failed_answer_is_an_error_and_no_other_profile_runs() {
    let scratch = with_profiles();
    for (script, cause) in [
        ("--fail max-tokens", "cut at the token limit"),
        ("--fail refusal", "refused to answer"),
        ("--fail cancelled", "cancelled its own answer"),
        ("--fail error", "scripted failure"),
        ("--fail crash", "ended before it answered (exit status: 1)"),
        ("--repeat 0", "its answer is empty"),
    ] {
        scratch.profile_with("b", "--replace", script);
        assert_has(&scratch.run("invoke --profile b hello").fails(cause), "agent failure");
        assert_eq!(scratch.ran(), ["b"]);
    }
    for stop_reason in ["max_turn_requests", "of_a_later_version"] {
        let turn = format!("say done; reply '{}'", json!({"stopReason": stop_reason}));
        invoke(&scratch, "", &ShellAgent::default().on_prompt(turn)).fails("agent failure");
    }
    scratch.assert_nothing_left();
}

#[test]
fn a_prompt_that_looks_like_a_command_is_fenced_and_unchanged() {
    let scratch = scratch();
    for (prompt, blocks) in [
        ("/logout", &["\u{2060}", "/logout", "\u{2060}"][..]),
        ("\n /init", &["\u{2060}", "\n /init", "\u{2060}"]),
        ("\u{feff}$memory show", &["\u{2060}", "\u{feff}$memory show", "\u{2060}"]),
        ("and/or", &["and/or"]),
    ] {
        add(&scratch, "", &ShellAgent::default());
        scratch.run_with("invoke --profile sh", &[prompt]).ok();
        let blocks: Value = blocks.iter().map(|t| json!({"type": "text", "text": t})).collect();
        assert_eq!(requests(&scratch, "session/prompt")[0]["prompt"], blocks);
    }
}

#[test]
fn an_agent_that_cannot_start_says_why() {
    let scratch = scratch();
    scratch.run("profile add missing --verbatim -- no-such-agent").ok();
    scratch.run("invoke --profile missing hello").fails(r#"cannot start "no-such-agent""#);

    let script = r#"echo "bad key $API_KEY" >&2; exit 4"#;
    scratch.run_with("profile add exits --env API_KEY=key-marker -- sh -c", &[script]).ok();
    let message = scratch.run("invoke --profile exits hello").fails("exit status: 4");
    assert_has(&message, "bad key ********");

    let agent = ShellAgent::default().at_start("echo 'Update me first'; exit");
    invoke(&scratch, "", &agent).fails("Update me first");
    for version in ["2", r#""1""#] {
        let offer = format!(r#"reply '{{"protocolVersion":{version}}}'"#);
        invoke(&scratch, "", &ShellAgent::default().on("initialize", offer))
            .fails(&format!("speaks ACP version {version}, not 1"));
    }
    scratch.assert_nothing_left();
}

#[test]
fn ac_04_r09_a_profile_disabled_while_its_agent_starts_gets_no_prompt() {
    let scratch = with_profiles();
    let records = scratch.path("records");
    let script = format!(
        "utility-host profile disable b; exec utility-host scripted-agent --record {records:?}"
    );
    scratch.run_with("profile add b --replace -- sh -c", &[&script]).ok();
    scratch.run("invoke --profile b hello").fails(r#"agent profile "b" is not eligible"#);
    assert_eq!(scratch.ran(), NOTHING);
}

/// Starts a call whose agent never answers, and has a child that ignores SIGTERM.
fn call_with_a_stubborn_child(scratch: &Scratch, options: &str) -> Running {
    let child = scratch.path("child");
    let script = format!(
        "trap '' TERM; sleep 600 & echo $! >{child:?}; exec utility-host scripted-agent $0 $1 --fail hang"
    );
    let mut add = scratch.command("profile add p --replace -- sh -c");
    Running::start(add.arg(script).arg("--gate").arg(scratch.path("gate"))).finish().ok();
    Running::start(&mut scratch.command(&format!("invoke --profile p {options} hello")))
}

#[test]
fn ac_07_a_deadline_ends_the_whole_process_group() {
    let scratch = scratch();
    let _gate = Gate::new(&scratch);
    // The deadline grows until it falls after the child's start, however busy the machine is.
    let has_child = ["500ms", "2s", "8s"].into_iter().any(|limit| {
        let call = call_with_a_stubborn_child(&scratch, &format!("--timeout {limit}"));
        call.finish().fails(&format!("no answer within {limit}"));
        !scratch.read("child").is_empty()
    });
    assert!(has_child);
    scratch.assert_nothing_left();
    assert_has(&scratch.run("invoke --help").ok(), "[default: 5m]");
}

#[test]
fn ac_07_a_signal_ends_the_whole_process_group() {
    let scratch = scratch();
    let gate = Gate::new(&scratch);
    let call = call_with_a_stubborn_child(&scratch, "");
    let _held = gate.arrival();
    assert!(is_alive(scratch.read("child").trim().parse().unwrap()));
    // A shell has its background jobs ignore SIGINT, and these tests may be one.
    assert_eq!(call.stop(Signal::TERM).status.signal(), Some(Signal::TERM.as_raw()));
    wait_until("the folder to go", || scratch.temporary_files().is_empty());
    scratch.assert_nothing_left();
}
