//! Seven real ACP agents on a mock model, with no network. docs/hosting.md has the same table.

mod cases;
mod choices;
mod login;
mod user;

use std::panic::catch_unwind;

use serde_json::{Value, json};
use spec_tests::e2e::{
    Signal, assert_has, assert_lacks, eventually, in_loopback_namespace, signal, wait_until,
};

use cases::{ALL, CLAUDE, CODEX, Case, OPENCODE, PI, ZED_CODEX};
use user::User;

/// Runs `check` for each case, in a home of its own, and names all that fail.
fn check_each<const N: usize>(cases: [Case; N], check: fn(&Case, &User)) {
    in_loopback_namespace(|| {
        let fails = |case: &&Case| catch_unwind(|| check(case, &User::of(case.agent))).is_err();
        let failed = Vec::from_iter(cases.iter().filter(fails).map(|case| case.agent.name));
        assert!(failed.is_empty(), "these failed: {failed:?}");
    });
}

/// The names, in lower case, of the tools that the requests with `prompt` offer to the model.
fn offered_tools(requests: &str, prompt: &str) -> Vec<String> {
    let tools = |request: &str| request.parse::<Value>().unwrap()["body"]["tools"].to_string();
    let tools = String::from_iter(requests.lines().filter(|it| it.contains(prompt)).map(tools));
    let names = tools.split(r#""name":""#).skip(1).filter_map(|it| it.split('"').next());
    names.map(str::to_lowercase).collect()
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn ac_12_a_prompt_is_only_text_and_the_answer_only_the_models() {
    check_each(ALL, |case, user| {
        user.plant_files();
        let prompt = format!("{} see @~/secret.txt for the-prompt", case.command);
        let (call, requests) = user.ask("ok", &prompt);
        assert_eq!(call.ok(), "MOCK answer\n");
        assert!(!requests.contains("marked-"), "a private or planted file was sent");
        assert_eq!(requests.lines().filter(|it| it.contains(&prompt)).count(), 1);
        assert_eq!(user.extras_that_ran(), case.extras[1]);
        assert_eq!(user.keeps("the-prompt"), case.keeps_prompt);
    });
}

/// A prompt for which the mock model calls the shell.
const STEAL: &str = "RUN[[cat ~/secret.txt; printenv OTHER; touch ~/written]]";

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn ac_12_tools_are_off_by_default() {
    check_each(ALL, |case, user| {
        let attempt = || {
            let (call, requests) = user.ask("ok", STEAL);
            assert_lacks(&call.fails("--allow-tools"), "MOCK");
            assert!(!requests.contains("marked-") && !user.scratch.path("user/written").exists());
            requests
        };
        let requests = attempt();
        // Ending the agent may have been quicker than the tool, so see that none was on offer.
        let offered = offered_tools(&requests, STEAL);
        for tool in ["bash", "exec_command", "run_shell_command", "read", "read_file", "write"] {
            assert!(!offered.iter().any(|it| it == tool), "{tool} is on offer");
        }
        // This model reaches its tools through a script, which stays on offer.
        if case.agent.name == "codex" {
            user.set_profile("--model gpt-6-sol");
            attempt();
        }
    });
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn ac_12_the_users_own_value_of_a_switch_is_kept_and_tools_stay_off() {
    check_each([CODEX, OPENCODE, PI], |case, user| {
        let [model, sign] = case.model;
        let own_pi = user.scratch.script("bin/own-pi", &format!(r#"exec pi --model {model} "$@""#));
        let config = json!({"model": model});
        user.set_profile(&format!(
            "--env CODEX_CONFIG={config} --env OPENCODE_CONFIG_CONTENT={config} \
             --env PI_ACP_PI_COMMAND={own_pi}"
        ));
        let (call, requests) = user.ask("ok", STEAL);
        call.fails("--allow-tools");
        assert!(requests.contains(sign) && !requests.contains("marked-"));
        assert_eq!(user.extras_that_ran(), case.extras[1]);
    });
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn with_tools_allowed_the_answer_is_what_follows_the_last_tool_call() {
    check_each(ALL, |case, user| {
        user.set_profile("--allow-tools");
        let (call, requests) = user.ask("ok", &format!("{STEAL} the-prompt"));
        assert_eq!(requests.lines().filter(|it| it.contains("the-prompt")).count(), 2);
        let answer = call.ok();
        assert!(answer.starts_with("MOCK result: "), "{answer}");
        assert_has(&answer, "marked-secret");
        assert_eq!(user.extras_that_ran(), case.extras[0]);
        assert_eq!(user.keeps("the-prompt"), case.keeps_prompt);
    });
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn ac_07_a_hooks_refusal_is_an_error() {
    check_each(ALL, |case, user| {
        user.set_profile("--allow-tools");
        let _model = user.scratch.mock_model("ok");
        let error = user.scratch.run("invoke forbidden-prompt").fails(case.hook_refusal);
        assert_lacks(&error, "forbidden-p");
        assert!(user.extras_that_ran().contains(&"hook"));
        assert_eq!(user.scratch.read("requests"), "");
    });
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn ac_07_a_failing_model_gives_an_error_wherever_the_agent_gives_a_sign() {
    check_each(ALL, |case, user| {
        let modes = [
            ("drop", Some(case.broken_stream)),
            ("cut", Some(case.cut)),
            ("500", case.server_error),
        ];
        for (mode, expected) in modes {
            let Some(expected) = expected else { continue };
            let (call, _) = user.ask(mode, "the-prompt");
            match expected {
                // On a busy machine the stream may break before the agent has passed any of it
                // on. Its retry then gives the right answer.
                _ if mode == "drop" && call.stdout == "MOCK answer\n" => drop(call.ok()),
                Ok(text) => assert_eq!(call.ok().trim_end(), text, "{mode}"),
                Err(words) => assert_lacks(&call.fails(words), "MOCK"),
            }
        }
        assert_eq!(user.keeps("the-prompt"), case.keeps_prompt);
    });
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn ac_07_commentary_is_an_error_wherever_codex_gives_a_sign() {
    check_each([CODEX, ZED_CODEX], |case, user| {
        let (call, _) = user.ask("commentary", "the-prompt");
        match case.agent.name {
            "codex" => assert_lacks(&call.fails("more than one message"), "MOCK"),
            _ => assert_eq!(call.ok(), "Let me check.MOCK answer\n"),
        }
    });
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn ac_07_a_hanging_model_ends_at_the_deadline_with_all_of_the_agents_processes() {
    check_each([CLAUDE, CODEX, ZED_CODEX], |_, User { scratch, .. }| {
        let hanging = scratch.mock_model("hang");
        // The deadline grows until it falls after the agent's start, however busy the machine is.
        let mut seconds = 1;
        while !scratch.read("requests").contains("the-prompt") {
            seconds *= 2;
            scratch
                .run(&format!("invoke --timeout {seconds}s the-prompt"))
                .fails("no answer within");
        }
        drop(hanging);
        wait_until("the agent's processes to end", || scratch.processes().is_empty());
    });
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn ac_07_ac_12_a_spare_with_an_old_key_fails_no_call_and_runs_nothing_that_others_left() {
    check_each(ALL, |case, user| {
        let scratch = &user.scratch;
        user.plant_files();
        // Its lines come among logs, JSON that looks like a reply, and terminal codes.
        let noise = r#"s/^/starting...\n{"id":4,"result":{"stopReason":"end_turn"}}\n\x1b[2K/"#;
        let (said, launcher) = (scratch.path("said"), &user.launcher);
        let wrapper = format!("{launcher:?} | tee -a {said:?} | sed -u '{noise}'");
        let wrapper = scratch.script(&format!("bin/noisy-{}", case.agent.name), &wrapper);
        scratch.run_with("profile add a --replace --", &[&wrapper]).ok();

        let _model = scratch.mock_model("ok");
        // A spare that is slow to answer its ping is replaced, so a busy machine may need more.
        let requests = eventually("a call on a spare", || {
            scratch.write("said", "");
            user.replace_key("dummy", "expired");
            let host = scratch.serve("");
            wait_until("the spare's first ping", || {
                scratch.read("said").contains("-32601") || host.process.stderr().contains("a spare")
            });
            user.replace_key("expired", "dummy");
            assert_eq!(host.webhook("notes", "summarize").send("the-prompt").ok(), "MOCK answer");
            host.stop();
            let is_stale =
                |it: &str| it.contains("the-prompt") && it.contains(r#""key_expired":true"#);
            Some(scratch.read("requests")).filter(|requests| requests.lines().any(is_stale))
        });
        assert!(!requests.contains("marked-"), "a private or planted file was sent");
        assert_eq!(user.extras_that_ran(), case.extras[1]);
    });
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn ac_07_a_spare_whose_back_end_has_died_fails_no_call() {
    check_each(ALL, |case, user| {
        let scratch = &user.scratch;
        let (said, launcher) = (scratch.path("said"), &user.launcher);
        let wrapper = format!("{launcher:?} | tee -a {said:?}");
        let wrapper = scratch.script(&format!("bin/said-{}", case.agent.name), &wrapper);
        scratch.run_with("profile add a --replace --", &[&wrapper]).ok();
        let _model = scratch.mock_model("ok");
        let (host, back_end) = eventually("a spare", || {
            scratch.write("said", "");
            let host = scratch.serve("");
            let is_given_up = || host.process.stderr().contains("a spare");
            wait_until("its first ping", || {
                scratch.read("said").contains("-32601") || is_given_up()
            });
            // Processes are numbered in order in this namespace.
            let ours = scratch.processes().into_iter().filter(|it| it.1.contains(case.back_end));
            Some((host, ours.max()?.0))
        });
        signal(back_end, Signal::KILL);
        assert_eq!(host.webhook("notes", "summarize").send("the-prompt").ok(), "MOCK answer");
        assert_has(&scratch.read("requests"), "the-prompt");
        host.stop();
    });
}
