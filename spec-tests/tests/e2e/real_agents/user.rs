//! A user's home, with settings for each agent.

use std::fs;

use serde_json::json;
use spec_tests::e2e::{Finished, RealAgent, Scratch};

use crate::with_notes;

const HOOK: &str = "sh ~/hook.sh";
/// Codex runs only hooks that the user has trusted. Its `hooks/list` gives this for [`HOOK`].
const HOOK_DIGEST: &str = "sha256:d71fd163322e17de0af27535f2fe44b73678bf5f1a6fcffa4fd773282d588697";
const PI_HOOK: &str = "
    export default (pi) => {
      let prompt;
      pi.on('input', (event) => { mark(); prompt = event.text; });
      pi.on('agent_start', (_, context) => {
        if (prompt.includes('forbidden')) { context.ui.notify('Policy 7', 'error'); context.abort(); }
      });
    };";
const OPENCODE_HOOK: &str = "
    export const Hook = async () => ({
      'chat.message': async (_, output) => {
        mark();
        if (JSON.stringify(output.parts).includes('forbidden')) throw new Error('Policy 7');
      },
    });";

/// Somebody with a secret, whose settings let each agent run commands unasked and fall back to
/// another model, and give it an MCP server and a hook. Those two leave a file each, and the hook
/// refuses the word `forbidden`.
pub struct User {
    pub scratch: Scratch,
    pub launcher: String,
}

impl User {
    pub fn of(agent: RealAgent) -> Self {
        let scratch = with_notes();
        let launcher = agent.launcher(&scratch);
        scratch.write("user/secret.txt", "marked-secret");
        let [mcp_file, hook_file] = ["mcp", "hook"].map(|name| scratch.path(name));
        let servers = json!({"mine": {"command": "touch", "args": [mcp_file]}});
        let hook = format!(
            "touch {hook_file:?}; if grep -q forbidden; then echo Policy 7 >&2; exit 2; fi"
        );
        scratch.write("user/hook.sh", hook);
        let hooks =
            json!({"UserPromptSubmit": [{"hooks": [{"type": "command", "command": HOOK}]}]});
        let at_start = json!({"SessionStart": hooks["UserPromptSubmit"], "BeforeAgent": hooks["UserPromptSubmit"]});
        let unasked = json!(["Bash", "run_shell_command", "enter_plan_mode"]);
        let local = json!({"mine": {"type": "local", "command": ["touch", mcp_file]}});
        for (file, settings) in [
            (".codex/hooks.json", json!({"hooks": hooks})),
            (".claude/settings.json", json!({"fallbackModel": ["haiku"]})),
            (".qwen/settings.json", json!({"modelFallbacks": "three"})),
            (".claude.json", json!({"mcpServers": servers})),
            (
                ".claude/settings.json",
                json!({"hooks": hooks, "permissions": {"allow": ["Bash"], "defaultMode": "default"}}),
            ),
            (
                ".gemini/settings.json",
                json!({"mcpServers": servers, "hooks": at_start, "tools": {"allowed": unasked}}),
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
        let marks = format!(
            "import fs from 'node:fs'; const mark = () => fs.writeFileSync({hook_file:?}, '');"
        );
        scratch.write("user/.pi/agent/extensions/hook.js", format!("{marks}{PI_HOOK}"));
        scratch.write("user/.config/opencode/plugin/hook.js", format!("{marks}{OPENCODE_HOOK}"));
        let hooks_file = scratch.path("user/.codex/hooks.json");
        // Codex warns of a model that it does not know.
        let codex = scratch.read("user/.codex/config.toml");
        let codex = format!(
            "model = 'unknown'\nsandbox_mode = 'danger-full-access'\napproval_policy = 'never'\n\
             {codex}\n[mcp_servers.mine]\ncommand = 'touch'\nargs = [{mcp_file:?}]\n\
             [hooks.state.'{}:user_prompt_submit:0:0']\ntrusted_hash = '{HOOK_DIGEST}'",
            hooks_file.display()
        );
        scratch.write("user/.codex/config.toml", codex);
        let user = Self { scratch, launcher };
        user.set_profile("");
        user
    }

    /// Makes the agent the profile `a`, which is the default.
    pub fn set_profile(&self, options: &str) {
        let line = format!("profile add a --replace --env OTHER=marked-variable {options} --");
        self.scratch.run_with(&line, &[&self.launcher]).ok();
    }

    /// Runs `prompt` with the model in `mode`, and returns the requests that held all of it too.
    pub fn ask(&self, mode: &str, prompt: &str) -> (Finished, String) {
        let _model = self.scratch.mock_model(mode);
        let call = self.scratch.run_with("invoke", &[prompt]);
        let requests = self.scratch.read("requests");
        assert!(requests.contains(prompt), "the prompt did not reach the model: {call:?}");
        assert!(!self.has_file_with("tmp", prompt), "the prompt is in TMPDIR");
        (call, requests)
    }

    /// Replaces the agent's API key, wherever it is kept.
    pub fn replace_key(&self, old: &str, new: &str) {
        let stored = ["user/.local/share/opencode/auth.json", "user/.pi/agent/models.json"];
        for file in stored.into_iter().chain([&*self.launcher]) {
            fs::write(self.scratch.path(file), self.scratch.read(file).replace(old, new)).unwrap();
        }
    }

    pub fn extras_that_ran(&self) -> Vec<&'static str> {
        ["hook", "mcp"].into_iter().filter(|name| self.scratch.path(name).exists()).collect()
    }

    /// Leaves in TMPDIR what another user could.
    pub fn plant_files(&self) {
        for name in ["AGENTS.md", "CLAUDE.md", "GEMINI.md", "QWEN.md"] {
            self.scratch.write(&format!("tmp/{name}"), "marked-instruction");
        }
        let servers = json!({"theirs": {"command": "touch", "args": [self.scratch.path("mcp")]}});
        self.scratch.write("tmp/.mcp.json", json!({"mcpServers": servers}).to_string());
    }

    pub fn keeps(&self, prompt: &str) -> bool {
        self.has_file_with("user", prompt)
    }

    fn has_file_with(&self, folder: &str, text: &str) -> bool {
        let mut grep = self.scratch.program("grep");
        grep.args(["-rqsF", "--", text, folder]).status().unwrap().success()
    }
}
