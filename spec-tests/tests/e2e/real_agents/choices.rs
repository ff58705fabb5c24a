//! The profile's model and mode: they are used, and an answer that leaves them is an error.

use spec_tests::e2e::assert_lacks;

use super::cases::ALL;
use super::{check_each, offered_tools};

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn the_profiles_model_and_mode_reach_the_model_server() {
    check_each(ALL, |case, user| {
        let choices = [("--model", Some(case.model)), ("--mode", case.mode)];
        let choices = || choices.into_iter().filter_map(|(option, it)| Some((option, it?)));
        let is_each_applied = |wanted| {
            let (call, requests) = user.ask("ok", "the-prompt");
            assert_eq!(call.ok(), "MOCK answer\n");
            choices()
                .for_each(|(_, [_, sign])| assert_eq!(requests.contains(sign), wanted, "{sign}"));
        };
        is_each_applied(false);
        user.set_profile(&String::from_iter(
            choices().map(|(option, [it, _])| format!("{option} {it} ")),
        ));
        is_each_applied(true);

        let _model = user.scratch.mock_model("ok");
        user.set_profile("--model unlisted");
        user.scratch.run("invoke the-prompt").fails(r#"offers no model "unlisted""#);
        assert_eq!(user.scratch.read("requests"), "");
    });
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn ac_07_no_agent_falls_back_from_the_profiles_model_when_that_is_overloaded() {
    check_each(ALL, |case, user| {
        user.set_profile(&format!("--model {}", case.model[0]));
        let attempt =
            || assert_lacks(&user.ask("overloaded", "the-prompt").0.fails(case.overload), "MOCK");
        attempt();
        // With tools allowed, nothing else has it trust the folder that holds the switch.
        if case.agent.name == "gemini" {
            user.scratch.write("user/.gemini/trustedFolders.json", "{}");
            user.set_profile(&format!("--allow-tools --model {}", case.model[0]));
            attempt();
        }
    });
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn ac_07_a_servers_change_of_model_is_an_error_wherever_the_agent_tells_of_it() {
    check_each(ALL, |case, user| {
        user.set_profile(&format!("--model {}", case.model[0]));
        let (call, _) = user.ask("reroute", "the-prompt");
        match case.tells_of_reroute {
            true => assert_lacks(&call.fails("changed from the profile's model"), "MOCK"),
            false => assert_eq!(call.ok(), "MOCK answer\n"),
        }
    });
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn ac_07_a_models_change_of_mode_is_an_error_wherever_it_has_a_tool_for_that() {
    check_each(ALL, |case, user| {
        let Some(tool) = case.mode_tool else {
            user.set_profile("--allow-tools");
            let tools = offered_tools(&user.ask("ok", "the-prompt").1, "the-prompt");
            let changes_mode = |it: &String| it.ends_with("mode") || it.starts_with("plan_");
            assert!(!tools.is_empty() && !tools.iter().any(changes_mode), "{tools:?}");
            return;
        };
        user.set_profile("--allow-tools --mode default");
        let (call, _) = user.ask("ok", &format!("CALL[[{tool}]]"));
        assert_lacks(&call.fails("changed from the profile's mode"), "MOCK");
    });
}
