//! An ACP agent in shell, for behaviour that the scripted agent does not have.

use std::fmt::Write;

/// What each handler can call. Arguments are JSON, or text that needs no escapes in JSON.
const FUNCTIONS: &str = r#"
send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
reply() { send '"id":'"$id"',"result":'"$1"; }
fail() { send '"id":'"$id"',"error":{"code":'"$1"',"message":"'"$2"'"}'; }
update() {
    send '"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"'"$1"'"'"${2:+,$2}}}"
}
say() { update agent_message_chunk '"content":{"type":"text","text":"'"$1"'"}'"${2:+,$2}"; }
ask() { send '"id":'"$1"',"method":"'"$2"'","params":'"$3"; hear; }
end_turn() { reply '{"stopReason":"end_turn"}'; }
hear() { IFS= read -r line && printf '%s\n' "$line" >>"${HEARD:-/dev/null}"; }
"#;

/// By default it opens the session `s`, answers `done`, and refuses every other method. If `HEARD`
/// is set, it appends each line that it reads to that file.
///
/// A handler is shell code. It has the request in `$line`, and these functions:
///
/// | Function | Sends |
/// | --- | --- |
/// | `reply RESULT`, `fail CODE MESSAGE`, `end_turn` | The reply to the request |
/// | `say TEXT [MEMBERS]`, `update KIND [MEMBERS]` | A session update |
/// | `ask ID METHOD PARAMS` | A request, and reads its reply into `$line` |
#[derive(Clone, Default)]
pub struct ShellAgent {
    start: String,
    handlers: Vec<(&'static str, String)>,
}

impl ShellAgent {
    /// The request with which the host checks that an agent is alive and has no more to say.
    pub const PING: &str = "_utility_host/ping";

    /// Runs `code` before it reads anything. This may redefine the functions.
    pub fn at_start(self, code: impl Into<String>) -> Self {
        Self { start: code.into(), ..self }
    }

    /// Handles `method` with `code`, in place of any earlier handler.
    pub fn on(mut self, method: &'static str, code: impl Into<String>) -> Self {
        self.handlers.insert(0, (method, code.into()));
        self
    }

    /// Handles `session/prompt` with `code`.
    pub fn on_prompt(self, code: impl Into<String>) -> Self {
        self.on("session/prompt", code)
    }

    /// The whole agent, for `sh`.
    pub fn script(&self) -> String {
        let defaults = [
            ("initialize", r#"reply '{"protocolVersion":1}'"#),
            ("session/new", r#"reply '{"sessionId":"s"}'"#),
            ("session/prompt", "say done; end_turn"),
        ];
        let handlers = self.handlers.iter().map(|(method, code)| (*method, code.as_str()));
        let mut cases = String::new();
        for (method, code) in handlers.chain(defaults) {
            writeln!(cases, "*'\"method\":\"{method}\"'*) {code}\n;;").unwrap();
        }
        format!(
            "{FUNCTIONS}{}\nwhile hear; do\nid=${{line#*'\"id\":'}}; id=${{id%%,*}}\n\
             case $line in\n{cases}*) fail -32601 'Method not found' ;;\nesac\ndone\n",
            self.start
        )
    }
}
