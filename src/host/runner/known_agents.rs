//! What we know of particular agents: the switches that turn their extras off, and the signs that
//! they give. The table in docs/hosting.md says what each row achieves.

use super::retry_log::RetrySign;
use crate::invocation::Agent;

/// One agent.
pub(super) struct KnownAgent {
    /// Its `agentInfo.name`.
    pub(super) name: &'static str,
    /// If its switches are costly, or would weaken another agent, they are set only for a command
    /// that holds this word. Other rows' switches go to every agent, as a name comes too late.
    pub(super) keyword: Option<&'static str>,
    /// Keep the prompt off the disk, and from being read as a file's name, and bring out signs.
    pub(super) always: &'static [Switch],
    /// Turn tools, hooks and MCP servers off. They apply on top of `always`.
    pub(super) tool_free: &'static [Switch],
    /// Keep it from falling back, with no sign, from the profile's model to another.
    pub(super) fixed_model: &'static [Switch],
    /// Its own words, which it sends unmarked as one chunk of the answer.
    pub(super) remarks: &'static [Remark],
    /// It sends `usage_update` only as a response of its model ends. Text after that belongs to a
    /// second response, which is the only sign of a tool call that it does not announce.
    pub(super) usage_ends_response: bool,
    pub(super) retry_sign: Option<RetrySign>,
    /// Unless a session has a title, it asks a second model for one, with the prompt and with none
    /// of our switches.
    pub(super) needs_title: bool,
}

pub(super) enum Switch {
    /// Sets a variable, since any other value of it would allow tools.
    Force(&'static str, &'static str),
    /// Sets a variable unless the user has.
    Default(&'static str, &'static str),
    /// Points a variable to the agent's folder, which is private and goes with it.
    Folder(&'static str),
    /// Merges a JSON object into the user's own value of a variable.
    Merge(&'static str, &'static str),
    /// Points a variable that names a program to a script, which calls that program with these
    /// arguments first.
    Wrap { variable: &'static str, program: &'static str, arguments: &'static str },
    /// Merges a JSON object into a file in the agent's folder.
    File(&'static str, &'static str),
    /// Merges a JSON object into the `_meta` of `session/new`.
    Meta(&'static str),
}

/// How a remark starts, how it ends, and what it means.
pub(super) struct Remark(pub(super) &'static str, pub(super) &'static str, pub(super) Meaning);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    /// It has no bearing on the answer.
    Notice,
    /// There will be no answer.
    Failure,
    /// The model is asked again from the start.
    Retry,
    /// Another model answers.
    Reroute,
    /// The session is now in another mode.
    ModeChange,
}

pub(super) const UNKNOWN: KnownAgent = KnownAgent {
    name: "",
    keyword: None,
    always: &[],
    tool_free: &[],
    fixed_model: &[],
    remarks: &[],
    usage_ends_response: false,
    retry_sign: None,
    needs_title: false,
};

/// With no server to run commands on, Codex has no shell, no file tools and no local MCP servers.
const NO_CODEX_EXECUTOR: Switch = Switch::Force("CODEX_EXEC_SERVER_URL", "none");

/// Gemini reads settings only from a folder that it trusts.
const TRUST_GEMINI_FOLDER: Switch = Switch::Default("GEMINI_CLI_TRUST_WORKSPACE", "true");

pub(super) static KNOWN_AGENTS: [KnownAgent; 8] = [
    KnownAgent {
        name: "@agentclientprotocol/claude-agent-acp",
        // With a title, it does not send the prompt to a second model for one.
        always: &[Switch::Meta(
            r#"{"claudeCode": {"options": {"persistSession": false, "verbatimPrompts": true,
                "settingSources": ["user"], "title": "Completion"}}}"#,
        )],
        tool_free: &[Switch::Meta(
            r#"{"claudeCode": {"options": {"tools": [], "strictMcpConfig": true,
                "settings": {"disableAllHooks": true}}}}"#,
        )],
        fixed_model: &[Switch::Meta(
            r#"{"claudeCode": {"options": {"settings": {"fallbackModel": []}}}}"#,
        )],
        remarks: &[
            Remark("Failed to authenticate. API Error: ", "", Meaning::Failure),
            Remark("", " · Please run /login", Meaning::Failure),
        ],
        ..UNKNOWN
    },
    KnownAgent {
        name: "@agentclientprotocol/codex-acp",
        tool_free: &[
            NO_CODEX_EXECUTOR,
            Switch::Merge(
                "CODEX_CONFIG",
                r#"{"web_search": "disabled", "features": {"shell_tool": false, "hooks": false,
                    "multi_agent": false, "apps": false, "plugins": false, "memories": false}}"#,
            ),
        ],
        usage_ends_response: true,
        needs_title: true,
        ..UNKNOWN
    },
    KnownAgent {
        name: "codex-acp",
        tool_free: &[NO_CODEX_EXECUTOR],
        remarks: &[
            Remark("Model metadata for `", "cause issues.", Meaning::Notice),
            Remark("Falling back from WebSockets to HTTPS transport.", "", Meaning::Retry),
            Remark("Your account was flagged for ", "cyber-safety", Meaning::Reroute),
            Remark("Under-development features enabled: ", "", Meaning::Notice),
        ],
        retry_sign: Some(RetrySign::Retry("Handled error during turn: ")),
        usage_ends_response: true,
        ..UNKNOWN
    },
    // Gemini starts MCP servers before it gives its name. This holds them back in case its command
    // lacks the keyword of the next row, until it is started again.
    KnownAgent { tool_free: &[Switch::Default("GEMINI_RESTRICTED_MODE", "true")], ..UNKNOWN },
    KnownAgent {
        name: "gemini-cli",
        keyword: Some("gemini"),
        // When its model fails, it writes the prompt to a temporary file that all users can read.
        always: &[Switch::Folder("TMPDIR")],
        tool_free: &[
            Switch::Default("GEMINI_RESTRICTED_MODE", "false"),
            TRUST_GEMINI_FOLDER,
            Switch::File(
                ".gemini/settings.json",
                r#"{"tools": {"core": []}, "mcp": {"allowed": ["none"]},
                    "hooksConfig": {"enabled": false}, "context": {"fileName": "none"}}"#,
            ),
        ],
        // Without this experiment, its lists of fallbacks are built in.
        fixed_model: &[
            TRUST_GEMINI_FOLDER,
            Switch::File(
                ".gemini/settings.json",
                r#"{"experimental": {"dynamicModelConfiguration": true},
                    "modelConfigs": {"modelChains": {"preview": [], "default": [], "lite": []}}}"#,
            ),
        ],
        remarks: &[Remark("[MODE_UPDATE] ", "", Meaning::ModeChange)],
        usage_ends_response: true,
        ..UNKNOWN
    },
    KnownAgent {
        name: "OpenCode",
        always: &[
            Switch::Default("OPENCODE_DB", ":memory:"),
            Switch::Default("OPENCODE_DISABLE_PROJECT_CONFIG", "1"),
            Switch::Default("OPENCODE_PRINT_LOGS", "1"),
            Switch::Merge("OPENCODE_CONFIG_CONTENT", r#"{"agent": {"title": {"disable": true}}}"#),
        ],
        retry_sign: Some(RetrySign::Request(" small=false agent=")),
        // Its last matching rule wins, and a user's own `*` would keep its earlier place.
        tool_free: &[
            Switch::Default("OPENCODE_PURE", "1"),
            Switch::Merge(
                "OPENCODE_CONFIG_CONTENT",
                r#"{"default_agent": "utility", "permission": {"**": "deny"}, "agent": {
                    "utility": {"mode": "primary", "permission": {"**": "deny"}},
                    "build": {"permission": {"**": "deny"}},
                    "plan": {"permission": {"**": "deny"}}}}"#,
            ),
        ],
        ..UNKNOWN
    },
    KnownAgent {
        name: "qwen-code",
        keyword: Some("qwen"),
        always: &[Switch::File(
            ".qwen/settings.json",
            r#"{"general": {"chatRecording": false}, "ui": {"enableFollowupSuggestions": false},
                "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false}}"#,
        )],
        tool_free: &[Switch::File(
            ".qwen/settings.json",
            r#"{"tools": {"core": ["none"]}, "permissions": {"deny": ["*"]},
                "mcp": {"allowed": ["none"]}, "disableAllHooks": true,
                "context": {"fileName": "none"}}"#,
        )],
        fixed_model: &[Switch::File(".qwen/settings.json", r#"{"modelFallbacks": ""}"#)],
        remarks: &[
            Remark("✗ **UserPromptSubmit blocked**: ", "", Meaning::Failure),
            Remark("✗ **PreToolUse blocked**: ", "", Meaning::Notice),
        ],
        ..UNKNOWN
    },
    KnownAgent {
        name: "pi-acp",
        keyword: Some("pi-acp"),
        always: &[wrap_pi("--no-session")],
        tool_free: &[wrap_pi("--no-session --no-tools --no-extensions --no-context-files")],
        remarks: &[
            Remark("Retrying (attempt ", "s)...", Meaning::Retry),
            Remark("Retry finished, resuming.", "resuming.", Meaning::Notice),
            Remark("Context nearing limit, running automatic ", "compaction...", Meaning::Retry),
            Remark("Automatic compaction finished; ", "the session.", Meaning::Notice),
            Remark(
                "Pi ",
                " UI request is not supported in ACP yet; cancelling it.",
                Meaning::Notice,
            ),
        ],
        ..UNKNOWN
    },
];

const fn wrap_pi(arguments: &'static str) -> Switch {
    Switch::Wrap { variable: "PI_ACP_PI_COMMAND", program: "pi", arguments }
}

impl KnownAgent {
    pub(super) fn named(name: &str) -> &'static Self {
        KNOWN_AGENTS.iter().find(|it| it.name == name && !name.is_empty()).unwrap_or(&UNKNOWN)
    }

    pub(super) fn switches(&self, agent: &Agent) -> impl Iterator<Item = &'static Switch> {
        let tool_free = if agent.allow_tools { &[] } else { self.tool_free };
        let fixed_model = if agent.model.is_some() { self.fixed_model } else { &[] };
        self.always.iter().chain(tool_free).chain(fixed_model)
    }

    /// What `text` means, if it is one of this agent's remarks.
    pub(super) fn meaning_of(&self, text: &[u8]) -> Option<Meaning> {
        let text = text.trim_ascii();
        let is_it = |Remark(start, end, _): &&Remark| {
            text.starts_with(start.as_bytes()) && text.ends_with(end.as_bytes())
        };
        self.remarks.iter().find(is_it).map(|Remark(.., meaning)| *meaning)
    }
}
