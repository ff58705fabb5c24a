//! What an agent is started with, and where. real_agents.rs shows what that achieves.

use std::fs;

use serde_json::{Value, json};
use spec_tests::e2e::{Running, Scratch, ShellAgent, assert_has, assert_lacks};

use super::profile::{invoke, named, requests};
use crate::{mode_of, scratch};

/// `agent`, which at each start appends the output of `code` to the file `seen`.
fn reporting(scratch: &Scratch, agent: ShellAgent, code: &str) -> ShellAgent {
    agent.at_start(format!("{{ {code}; }} >>{:?}", scratch.write("seen", "")))
}

#[test]
fn ac_12_tools_are_switched_off_unless_allowed_and_history_always() {
    let scratch = scratch();
    for (options, is_off) in [("", true), ("--allow-tools", false)] {
        invoke(&scratch, options, &reporting(&scratch, ShellAgent::default(), "env")).ok();
        assert_eq!(scratch.read("seen").contains("CODEX_EXEC_SERVER_URL=none"), is_off);
        assert_has(&scratch.read("seen"), "OPENCODE_DB=:memory:");
        let claude = &requests(&scratch, "session/new")[0]["_meta"]["claudeCode"]["options"];
        assert_eq!(
            (claude["tools"] == json!([]), &claude["persistSession"]),
            (is_off, &json!(false))
        );
    }
}

#[test]
fn the_users_own_value_of_a_switch_is_kept_unless_it_allows_tools() {
    let scratch = scratch();
    let report = r#"echo "$OPENCODE_DB $CODEX_EXEC_SERVER_URL"; echo "$CODEX_CONFIG""#;
    let options = r#"--env OPENCODE_DB=mine --env CODEX_EXEC_SERVER_URL=elsewhere
        --env CODEX_CONFIG={"model":"m","features":{"shell_tool":true,"other":true}}"#;
    invoke(&scratch, options, &reporting(&scratch, ShellAgent::default(), report)).ok();
    let seen = scratch.read("seen");
    let config: Value = seen.strip_prefix("mine none\n").unwrap().parse().unwrap();
    let features = &config["features"];
    let values = json!([config["model"], features["other"], features["shell_tool"]]);
    assert_eq!(values, json!(["m", true, false]));

    let unreadable = "--env OPENCODE_CONFIG_CONTENT={/*marked*/}";
    invoke(&scratch, unreadable, &ShellAgent::default()).ok();
    invoke(&scratch, "", &named("OpenCode")).ok();
    let message = invoke(&scratch, unreadable, &named("OpenCode")).fails("is not a JSON object");
    assert_lacks(&message, "marked");
}

#[test]
fn ac_12_an_agent_behind_a_wrapper_is_started_again_with_its_own_switches() {
    let scratch = scratch();
    let report = "echo $GEMINI_RESTRICTED_MODE $(ls .gemini)";
    invoke(&scratch, "", &reporting(&scratch, named("gemini-cli"), report)).ok();
    assert_eq!(scratch.read("seen"), "true\nfalse settings.json\n");
    assert_eq!(requests(&scratch, "session/new").len(), 1);

    let own = scratch.script("own", r#"echo "own $*""#);
    let agent = reporting(&scratch, named("pi-acp"), "$PI_ACP_PI_COMMAND rpc");
    let script = scratch.write("pi-acp", agent.script());
    scratch.run(&format!("profile add pi --env PI_ACP_PI_COMMAND={own} -- sh {script}")).ok();
    scratch.run("invoke --profile pi hello").ok();
    let arguments = "--no-session --no-tools --no-extensions --no-context-files";
    assert_eq!(scratch.read("seen"), format!("own {arguments} rpc\n"));
    scratch.assert_nothing_left();
}

#[test]
fn ac_12_agents_work_in_a_private_place_outside_tmpdir_and_projects() {
    let scratch = scratch();
    scratch.profile("a");
    let parent_with = |variables: &[(&str, &str)]| {
        let mut call = scratch.command("invoke --profile a hello");
        call.envs(variables.iter().map(|(name, folder)| (name, scratch.path(folder))));
        Running::start(&mut call).finish().ok();
        let parent = scratch.take_records()[0].cwd.parent().unwrap().to_owned();
        assert_eq!(mode_of(&parent), 0o700);
        parent
    };
    let under = |folder: &str| scratch.path(folder).join("utility-host/agents");
    scratch.write("project/.git", "");
    assert_eq!(parent_with(&[]), under("user/.cache"));
    assert_eq!(parent_with(&[("XDG_CACHE_HOME", "cache")]), under("cache"));
    assert_eq!(parent_with(&[("XDG_CACHE_HOME", "tmp/cache")]), under("user/.cache"));
    assert_eq!(parent_with(&[("XDG_CACHE_HOME", "project/cache")]), under("user/.cache"));
    assert_eq!(parent_with(&[("HOME", "project"), ("XDG_RUNTIME_DIR", "run")]), under("run"));
    fs::write(scratch.path("file"), "").unwrap();
    assert_eq!(parent_with(&[("HOME", "file")]), scratch.path("home/agents"));
}

#[test]
fn a_host_outlives_the_clearing_of_the_users_cache() {
    let scratch = crate::with_notes();
    let host = scratch.serve("--spares 0");
    fs::remove_dir_all(scratch.path("user/.cache")).unwrap();
    crate::assert_runs(&scratch, &host, "a");
}
