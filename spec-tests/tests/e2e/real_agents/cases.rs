//! How the seven agents differ.

use spec_tests::e2e::RealAgent;

/// What a call gives when its model misbehaves: an error with these words, or this text if the
/// agent gives no sign.
type Expected = Result<&'static str, &'static str>;

pub struct Case {
    pub agent: RealAgent,
    /// How a prompt starts that the agent would take for a command.
    pub command: &'static str,
    /// Which of the user's `hook` and `mcp` server run with tools allowed, and which without.
    pub extras: [&'static [&'static str]; 2],
    pub keeps_prompt: bool,
    pub broken_stream: Expected,
    pub cut: Expected,
    /// `None` if it retries for minutes.
    pub server_error: Option<Expected>,
    /// Words of the error when its key is refused.
    pub refused_key: &'static str,
    /// Words of the error when it has no key.
    pub no_key: &'static str,
    /// Words of the error when the user's hook refuses the prompt.
    pub hook_refusal: &'static str,
    /// A model that is not its own choice, and what then shows in a request.
    pub model: [&'static str; 2],
    /// The same for a mode, if it has modes.
    pub mode: Option<[&'static str; 2]>,
    /// The tool with which its model can change the mode.
    pub mode_tool: Option<&'static str>,
    /// Whether it says so when the server answers with another model.
    pub tells_of_reroute: bool,
    /// Words of the error when its model is overloaded.
    pub overload: &'static str,
    /// Part of the command line of the process that talks to the model.
    pub back_end: &'static str,
}

const TWO_MESSAGES: Expected = Err("more than one message");
const TWO: &str = r#""model":"two""#;
const EMPTY: &str = "its answer is empty";
const BROKE_OFF: Expected = Err("broke off");
pub const CLAUDE: Case = Case {
    agent: RealAgent::CLAUDE,
    command: "/init",
    extras: [&["hook", "mcp"], &[]],
    keeps_prompt: false,
    broken_stream: TWO_MESSAGES,
    cut: Err("output token maximum"),
    server_error: Some(Err("API Error: 500")),
    refused_key: "the key has expired",
    no_key: "log in with the agent's own program",
    hook_refusal: "Policy 7",
    model: ["sonnet", "\"claude-sonnet"],
    mode: Some(["plan", "Plan mode is active"]),
    mode_tool: Some("EnterPlanMode"),
    tells_of_reroute: false,
    overload: "the mock model is overloaded",
    back_end: "--output-format",
};
pub const CODEX: Case = Case {
    agent: RealAgent::CODEX,
    keeps_prompt: true,
    cut: Err("max_output_tokens"),
    server_error: Some(Err("high demand")),
    refused_key: "its log-in methods: api-key",
    no_key: "its log-in methods: api-key",
    model: ["gpt-6-sol", "\"gpt-6-sol\""],
    mode: Some(["read-only", "`sandbox_mode` is `read-only`"]),
    mode_tool: None,
    tells_of_reroute: true,
    back_end: "app-server",
    ..CLAUDE
};
pub const ZED_CODEX: Case = Case {
    agent: RealAgent::ZED_CODEX,
    broken_stream: BROKE_OFF,
    extras: [&["hook", "mcp"], &["hook"]],
    refused_key: CLAUDE.refused_key,
    no_key: "its log-in methods: codex-api-key, openai-api-key",
    hook_refusal: EMPTY,
    back_end: "codex-acp-linux",
    model: ["gpt-5.2", "\"gpt-5.2\""],
    ..CODEX
};
const GEMINI: Case = Case {
    agent: RealAgent::GEMINI,
    command: "$memory show",
    keeps_prompt: true,
    broken_stream: Err("terminated"),
    cut: Ok("MOCK answer"),
    server_error: Some(Err("the mock model failed")),
    no_key: "its log-in methods: oauth-personal, gemini-api-key",
    hook_refusal: EMPTY,
    back_end: "--acp",
    model: ["gemini-3.5-flash-lite", "\"gemini-3.5-flash-lite\""],
    mode: Some(["plan", "Active Approval Mode: Plan"]),
    mode_tool: Some("enter_plan_mode"),
    ..CLAUDE
};
pub const OPENCODE: Case = Case {
    agent: RealAgent::OPENCODE,
    extras: [&["hook", "mcp"], &["mcp"]],
    no_key: "its log-in methods: opencode-login",
    hook_refusal: "service failure",
    back_end: "opencode acp",
    model: ["mock/two", TWO],
    mode: Some(["plan", "Plan Mode - System Reminder"]),
    mode_tool: None,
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
    no_key: "its log-in methods: openai",
    back_end: "--acp",
    model: ["two(openai)", TWO],
    mode_tool: Some("enter_plan_mode"),
    server_error: None,
    ..CLAUDE
};
pub const PI: Case = Case {
    agent: RealAgent::PI,
    command: "/session",
    extras: [&["hook"], &[]],
    broken_stream: BROKE_OFF,
    cut: Ok("MOCK answer"),
    server_error: Some(Err(EMPTY)),
    refused_key: EMPTY,
    no_key: "its log-in methods: pi_terminal_login",
    model: ["mock/two", TWO],
    mode: None,
    mode_tool: None,
    overload: EMPTY,
    back_end: "pi  ",
    ..CLAUDE
};
pub const ALL: [Case; 7] = [CLAUDE, CODEX, ZED_CODEX, GEMINI, OPENCODE, QWEN, PI];
