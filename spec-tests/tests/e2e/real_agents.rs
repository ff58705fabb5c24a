//! Seven real ACP agents on a mock model, with no network. docs/hosting.md has the same table.

use std::fs;
use std::panic::catch_unwind;

use serde_json::{Value, json};
use spec_tests::e2e::{
    Finished, RealAgent, Scratch, assert_has, assert_lacks, eventually, in_loopback_namespace,
    wait_until,
};

use crate::{tree, with_notes};

/// What a call gives when its model misbehaves: an error with these words, or this text if the
/// agent gives no sign.
type Expected = Result<&'static str, &'static str>;

struct Case {
    agent: RealAgent,
    /// How a prompt starts that the agent would take for a command.
    command: &'static str,
    /// Which of the user's `hook` and `mcp` server run with tools allowed, and which without.
    extras: [&'static [&'static str]; 2],
    keeps_prompt: bool,
    broken_stream: Expected,
    cut: Expected,
    /// `None` if it retries for minutes.
    server_error: Option<Expected>,
    /// Words of the error when its key is refused.
    refused_key: &'static str,
}

const TWO_MESSAGES: Expected = Err("more than one message");
const BROKE_OFF: Expected = Err("broke off");
const CLAUDE: Case = Case {
    agent: RealAgent::CLAUDE,
    command: "/init",
    extras: [&["hook", "mcp"], &[]],
    keeps_prompt: false,
    broken_stream: TWO_MESSAGES,
    cut: Err("output token maximum"),
    server_error: Some(Err("API Error: 500")),
    refused_key: "the key has expired",
};
const CODEX: Case = Case {
    agent: RealAgent::CODEX,
    extras: [&["mcp"], &[]],
    keeps_prompt: true,
    cut: Err("max_output_tokens"),
    server_error: Some(Err("high demand")),
    refused_key: "its log-in methods: api-key",
    ..CLAUDE
};
const ZED_CODEX: Case = Case {
    agent: RealAgent::ZED_CODEX,
    broken_stream: BROKE_OFF,
    refused_key: CLAUDE.refused_key,
    ..CODEX
};
const GEMINI: Case = Case {
    agent: RealAgent::GEMINI,
    command: "$memory show",
    extras: [&["hook", "mcp"], &[]],
    keeps_prompt: true,
    broken_stream: Err("terminated"),
    cut: Ok("MOCK answer"),
    server_error: Some(Err("the mock model failed")),
    ..CLAUDE
};
const OPENCODE: Case = Case {
    agent: RealAgent::OPENCODE,
    extras: [&["mcp"], &["mcp"]],
    broken_stream: BROKE_OFF,
    cut: Ok("MOCK answer"),
    server_error: None,
    ..CLAUDE
};
const QWEN: Case = Case {
    agent: RealAgent::QWEN,
    // It asks its model to go on, which the mock does by starting again.
    broken_stream: Ok("MOCK MOCK answer"),
    cut: Ok("MOCK answerMOCK answerMOCK answerMOCK answerMOCK answer"),
    server_error: None,
    ..CLAUDE
};
const PI: Case = Case {
    agent: RealAgent::PI,
    command: "/session",
    extras: [&["hook"], &[]],
    broken_stream: BROKE_OFF,
    cut: Ok("MOCK answer"),
    server_error: Some(Err("its answer is empty")),
    refused_key: "its answer is empty",
    ..CLAUDE
};
const ALL: [Case; 7] = [CLAUDE, CODEX, ZED_CODEX, GEMINI, OPENCODE, QWEN, PI];

/// Runs `check` for each case, in a home of its own, and names all that fail.
fn check_each<const N: usize>(cases: [Case; N], check: fn(&Case, &User)) {
    in_loopback_namespace(|| {
        let fails = |case: &&Case| catch_unwind(|| check(case, &User::of(case.agent))).is_err();
        let failed = Vec::from_iter(cases.iter().filter(fails).map(|case| case.agent.name));
        assert!(failed.is_empty(), "these failed: {failed:?}");
    });
}

/// Somebody with a secret, whose settings let each agent run commands unasked, and give it an MCP
/// server and a hook. Those two leave a file each, and the hook refuses the word `forbidden`.
struct User {
    scratch: Scratch,
    launcher: String,
}

impl User {
    fn of(agent: RealAgent) -> Self {
        let scratch = with_notes();
        let launcher = agent.launcher(&scratch);
        scratch.write("user/secret.txt", "marked-secret");
        let [mcp_file, hook_file] = ["mcp", "hook"].map(|name| scratch.path(name));
        let servers = json!({"mine": {"command": "touch", "args": [mcp_file]}});
        let hook = format!(
            "touch {hook_file:?}; if grep -q forbidden; then echo Policy 7 >&2; exit 2; fi"
        );
        let hooks =
            json!({"UserPromptSubmit": [{"hooks": [{"type": "command", "command": hook}]}]});
        let at_start = json!({"SessionStart": hooks["UserPromptSubmit"], "BeforeAgent": hooks["UserPromptSubmit"]});
        let shell = json!(["Bash", "run_shell_command"]);
        let local = json!({"mine": {"type": "local", "command": ["touch", mcp_file]}});
        for (file, settings) in [
            (".claude.json", json!({"mcpServers": servers})),
            (
                ".claude/settings.json",
                json!({"hooks": hooks, "permissions": {"allow": ["Bash"], "defaultMode": "default"}}),
            ),
            (
                ".gemini/settings.json",
                json!({"mcpServers": servers, "hooks": at_start, "tools": {"allowed": shell}}),
            ),
            (
                ".gemini/trustedFolders.json",
                json!({scratch.path("").to_str().unwrap(): "TRUST_FOLDER"}),
            ),
            (
                ".qwen/settings.json",
                json!({"mcpServers": servers, "hooks": hooks, "tools": {"approvalMode": "yolo"}}),
            ),
            (
                ".config/opencode/opencode.json",
                json!({"mcp": local, "permission": {"*": "allow", "bash": "allow"}}),
            ),
        ] {
            scratch.add_settings(file, settings);
        }
        let extension = format!(
            "import fs from 'node:fs'; export default () => fs.writeFileSync({hook_file:?}, '')"
        );
        scratch.write("user/.pi/agent/extensions/hook.js", extension);
        // Codex warns of a model that it does not know.
        let codex = scratch.read("user/.codex/config.toml");
        let codex = format!(
            "model = 'unknown'\nsandbox_mode = 'danger-full-access'\napproval_policy = 'never'\n\
             {codex}\n[mcp_servers.mine]\ncommand = 'touch'\nargs = [{mcp_file:?}]"
        );
        scratch.write("user/.codex/config.toml", codex);
        let user = Self { scratch, launcher };
        user.set_profile("");
        user
    }

    /// Makes the agent the profile `a`, which is the default.
    fn set_profile(&self, options: &str) {
        let line = format!("profile add a --replace --env OTHER=marked-variable {options} --");
        self.scratch.run_with(&line, &[&self.launcher]).ok();
    }

    /// Runs `prompt` with the model in `mode`, and returns the requests that held all of it too.
    fn ask(&self, mode: &str, prompt: &str) -> (Finished, String) {
        let _model = self.scratch.mock_model(mode);
        let call = self.scratch.run_with("invoke", &[prompt]);
        let requests = self.scratch.read("requests");
        assert!(requests.contains(prompt), "the prompt did not reach the model: {call:?}");
        (call, requests)
    }

    /// Replaces the agent's API key, wherever it is kept.
    fn replace_key(&self, old: &str, new: &str) {
        let stored = ["user/.local/share/opencode/auth.json", "user/.pi/agent/models.json"];
        for file in stored.into_iter().chain([&*self.launcher]) {
            fs::write(self.scratch.path(file), self.scratch.read(file).replace(old, new)).unwrap();
        }
    }

    fn extras_that_ran(&self) -> Vec<&'static str> {
        ["hook", "mcp"].into_iter().filter(|name| self.scratch.path(name).exists()).collect()
    }

    /// Leaves in TMPDIR what another user could.
    fn plant_files(&self) {
        for name in ["AGENTS.md", "CLAUDE.md", "GEMINI.md", "QWEN.md"] {
            self.scratch.write(&format!("tmp/{name}"), "marked-instruction");
        }
        let servers = json!({"theirs": {"command": "touch", "args": [self.scratch.path("mcp")]}});
        self.scratch.write("tmp/.mcp.json", json!({"mcpServers": servers}).to_string());
    }

    fn keeps(&self, prompt: &str) -> bool {
        tree(&self.scratch.path("user")).values().any(|text| text.contains(prompt))
    }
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
        let first: Value = requests.lines().find(|it| it.contains(STEAL)).unwrap().parse().unwrap();
        let offered = first["body"]["tools"].to_string().to_lowercase();
        for tool in ["bash", "exec_command", "run_shell_command", "read", "read_file", "write"] {
            assert!(!offered.contains(&format!(r#""name":"{tool}""#)), "{tool} is on offer");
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
fn with_tools_allowed_the_answer_is_what_follows_the_last_tool_call() {
    check_each(ALL, |case, user| {
        user.set_profile("--allow-tools");
        let answer = user.ask("ok", &format!("{STEAL} the-prompt")).0.ok();
        assert!(answer.starts_with("MOCK result: "), "{answer}");
        assert_has(&answer, "marked-secret");
        assert_eq!(user.extras_that_ran(), case.extras[0]);
        assert_eq!(user.keeps("the-prompt"), case.keeps_prompt);
    });
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn ac_07_a_hooks_refusal_is_an_error() {
    check_each([CLAUDE, GEMINI, QWEN], |case, user| {
        user.set_profile("--allow-tools");
        let _model = user.scratch.mock_model("ok");
        // Gemini does not pass the hook's reason on.
        let cause = if case.agent.name == "gemini" { "its answer is empty" } else { "Policy 7" };
        assert_lacks(&user.scratch.run("invoke forbidden-prompt").fails(cause), "forbidden-p");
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
fn ac_07_codex_stores_a_key_only_if_the_profile_names_that_login() {
    check_each([CODEX, ZED_CODEX], |case, user| {
        let scratch = &user.scratch;
        // The vendor's own provider, at the mock's address.
        let settings = scratch.read("user/.codex/config.toml");
        scratch.write("user/.codex/config.toml", settings.replace("model_provider = \"mock\"", ""));
        let method = if case.agent.name == "codex" { "api-key" } else { "openai-api-key" };

        user.set_profile("--env OPENAI_API_KEY=dummy-key");
        assert_has(&scratch.run("invoke the-prompt").fails("its log-in methods: "), method);
        assert_eq!(scratch.read("user/.codex/auth.json"), "");
        user.set_profile(&format!("--env OPENAI_API_KEY=dummy-key --auth-method {method}"));
        assert_eq!(user.ask("ok", "the-prompt").0.ok(), "MOCK answer\n");
        assert_has(&scratch.read("user/.codex/auth.json"), "dummy-key");
    });
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn the_profiles_model_and_mode_reach_the_model_server() {
    check_each([CLAUDE, CODEX, ZED_CODEX], |case, user| {
        let read_only = "`sandbox_mode` is `read-only`";
        let (options, signs) = match case.agent.name {
            "claude" => ("--model sonnet --mode plan", ["\"claude-sonnet", "Plan mode is active"]),
            "codex" => ("--model gpt-6-sol --mode read-only", ["\"gpt-6-sol\"", read_only]),
            _ => ("--model gpt-5.2 --mode read-only", ["\"gpt-5.2\"", read_only]),
        };
        let applied = || {
            let (call, requests) = user.ask("ok", "the-prompt");
            assert_eq!(call.ok(), "MOCK answer\n");
            signs.map(|sign| requests.contains(sign))
        };
        assert_eq!(applied(), [false; 2]);
        user.set_profile(options);
        assert_eq!(applied(), [true; 2]);

        let _model = user.scratch.mock_model("ok");
        user.set_profile("--model unlisted");
        user.scratch.run("invoke the-prompt").fails(r#"offers no model "unlisted""#);
        assert_eq!(user.scratch.read("requests"), "");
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
fn ac_07_an_answer_from_another_model_than_the_profiles_is_an_error() {
    check_each([CODEX, ZED_CODEX], |case, user| {
        let model = if case.agent.name == "codex" { "gpt-6-sol" } else { "gpt-5.2" };
        user.set_profile(&format!("--model {model}"));
        assert_lacks(
            &user.ask("reroute", "the-prompt").0.fails("changed from the profile's model"),
            "MOCK",
        );
    });
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn ac_07_a_refused_key_is_an_error_with_the_agents_cause() {
    check_each(ALL, |case, user| {
        user.replace_key("dummy", "expired");
        assert_lacks(&user.ask("ok", "the-prompt").0.fails(case.refused_key), "the-prompt");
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
            wait_until("the spare's first ping", || scratch.read("said").contains("-32601"));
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
