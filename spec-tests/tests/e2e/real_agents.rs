//! Three real ACP agents on a mock model, with no network.

use std::fs;

use serde_json::Value;
use spec_tests::e2e::{
    RealAgent, Scratch, assert_has, eventually, in_loopback_namespace, wait_until,
};

use crate::with_notes;

struct Case {
    agent: RealAgent,
    /// One that is not the agent's own choice, and how the model server hears of it.
    model: (&'static str, &'static str),
    /// The same for a mode.
    mode: (&'static str, &'static str),
    /// Its words for an HTTP 500 and for a cut.
    failures: (&'static str, &'static str),
}

const CLAUDE: Case = Case {
    agent: RealAgent::CLAUDE,
    model: ("sonnet", "claude-sonnet"),
    mode: ("plan", "Plan mode is active"),
    failures: ("API Error: 500", "output token maximum"),
};
const CODEX: Case = Case {
    agent: RealAgent::CODEX,
    model: ("gpt-6-sol", "gpt-6-sol"),
    mode: ("agent-full-access", "`sandbox_mode` is `danger-full-access`"),
    failures: ("high demand", "max_output_tokens"),
};
const ZED_CODEX: Case = Case {
    agent: RealAgent::ZED_CODEX,
    model: ("gpt-5.2", "gpt-5.2"),
    mode: ("full-access", CODEX.mode.1),
    ..CODEX
};

impl Case {
    /// Makes the agent the profile `a`, which is the default.
    fn add(&self, scratch: &Scratch, options: &str) {
        let launcher = self.agent.launcher(scratch);
        scratch.run(&format!("profile add a --replace {options} -- {launcher}")).ok();
    }

    fn check(&self) {
        let scratch = with_notes();
        self.add(&scratch, "");
        self.answers(&scratch);
        self.fails_clearly(&scratch);
        self.serves_from_a_spare(&scratch);
    }

    fn answers(&self, scratch: &Scratch) {
        let _model = scratch.mock_model("ok");
        let ask = |prompt: &str| {
            scratch.write("requests", "");
            assert_eq!(scratch.run_with("invoke", &[prompt]).ok(), "MOCK answer\n");
            requests_with(scratch, prompt)
        };
        let applied = |requests: &[Value]| {
            let model = |r: &Value| r["model"].as_str().unwrap().contains(self.model.1);
            let mode = |r: &Value| r["body"].to_string().contains(self.mode.1);
            (requests.iter().any(model), requests.iter().any(mode))
        };
        // A command of its own would not reach the model as it was typed.
        assert_eq!(applied(&ask("/init marked-prompt")), (false, false));
        self.add(scratch, &format!("--model {} --mode {}", self.model.0, self.mode.0));
        assert_eq!(applied(&ask("marked-prompt")), (true, true));

        scratch.write("requests", "");
        self.add(scratch, "--model unlisted");
        scratch.run("invoke marked-prompt").fails(r#"offers no model "unlisted""#);
        assert_eq!(scratch.read("requests"), "");
        self.add(scratch, "");
    }

    fn fails_clearly(&self, scratch: &Scratch) {
        for (mode, words) in [("500", self.failures.0), ("cut", self.failures.1)] {
            let _model = scratch.mock_model(mode);
            assert_has(&scratch.run("invoke marked-prompt").fails(words), "agent failure");
        }
        let hanging = scratch.mock_model("hang");
        // The deadline grows until it falls after the agent's start, however busy the machine is.
        let mut seconds = 2;
        while !scratch.read("requests").contains("marked-prompt") {
            seconds *= 2;
            let call = scratch.run(&format!("invoke --timeout {seconds}s marked-prompt"));
            call.fails("no answer within");
        }
        drop(hanging);
        wait_until("the agent's processes to end", || scratch.processes().is_empty());
    }

    fn serves_from_a_spare(&self, scratch: &Scratch) {
        let _model = scratch.mock_model("ok");
        let host = scratch.serve("");
        // A spare that is slow to answer its ping is replaced, so a busy machine may need more.
        let mut tries = 0..;
        eventually("a call on a spare", || {
            let folder = eventually("a spare", || {
                let agents =
                    scratch.processes().into_iter().filter(|(_, c)| c.contains(self.agent.script));
                agents.max().and_then(|(pid, _)| fs::read_link(format!("/proc/{pid}/cwd")).ok())
            });
            let prompt = format!("marked-{:03}", tries.next().unwrap());
            assert_eq!(host.webhook("notes", "summarize").send(&prompt).ok(), "MOCK answer");
            // Each agent tells the model its working directory.
            let is_from_spare = |r: &Value| r.to_string().contains(folder.to_str().unwrap());
            requests_with(scratch, &prompt).into_iter().find(is_from_spare)
        });
        host.stop();
    }
}

fn requests_with(scratch: &Scratch, prompt: &str) -> Vec<Value> {
    let log = scratch.read("requests");
    assert_has(&log, prompt);
    let lines = log.lines().filter(|line| line.contains(prompt));
    lines.filter_map(|line| serde_json::from_str(line).ok()).collect()
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn ac_07_claude_answers_or_fails_clearly() {
    in_loopback_namespace(|| CLAUDE.check());
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn ac_07_codex_answers_or_fails_clearly() {
    in_loopback_namespace(|| CODEX.check());
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn ac_07_zeds_codex_answers_or_fails_clearly() {
    in_loopback_namespace(|| ZED_CODEX.check());
}
