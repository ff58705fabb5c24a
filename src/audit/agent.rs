//! The scripted agent: an ACP agent that needs no model, and records what it was asked.

use std::fs::OpenOptions;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const SESSION: &str = "scripted";

/// What the agent does. Each option is also a variable, for hosts that pass no arguments.
#[derive(Clone, Debug, clap::Args)]
pub struct Script {
    /// The answer to every prompt
    #[arg(
        long,
        env = "SCRIPTED_AGENT_REPLY",
        default_value = "scripted reply",
        value_name = "TEXT"
    )]
    reply: String,
    /// Send the answer this many times, as one chunk each
    #[arg(long, env = "SCRIPTED_AGENT_REPEAT", default_value_t = 1, value_name = "N")]
    repeat: usize,
    /// Follow the answer with the prompt
    #[arg(long, env = "SCRIPTED_AGENT_ECHO")]
    echo: bool,
    /// A name for this agent in its records
    #[arg(long, env = "SCRIPTED_AGENT_LABEL", default_value = "", hide_default_value = true)]
    label: String,
    /// Append one JSON line for each prompt to this file; give an absolute path
    #[arg(long, env = "SCRIPTED_AGENT_RECORD", value_name = "FILE")]
    record: Option<PathBuf>,
    /// Send that line to this Unix socket, and hold the answer until it closes or sends a line
    #[arg(long, env = "SCRIPTED_AGENT_GATE", value_name = "SOCKET")]
    gate: Option<PathBuf>,
    /// Wait this long before each answer, such as 500ms
    #[arg(long, env = "SCRIPTED_AGENT_DELAY", value_parser = humantime::parse_duration)]
    delay: Option<Duration>,
    /// Wait this long before reading anything
    #[arg(long, env = "SCRIPTED_AGENT_START_DELAY", value_parser = humantime::parse_duration)]
    start_delay: Option<Duration>,
    /// Fail each prompt in this way, after sending the answer's text
    #[arg(long, env = "SCRIPTED_AGENT_FAIL", value_name = "HOW")]
    fail: Option<Fail>,
    /// The models that it offers; the first is its own choice
    #[arg(long, env = "SCRIPTED_AGENT_MODELS", value_delimiter = ',', default_value = "scripted")]
    models: Vec<String>,
    /// The modes that it offers; the first is its own choice
    #[arg(long, env = "SCRIPTED_AGENT_MODES", value_delimiter = ',', default_value = "default")]
    modes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
pub(super) enum Fail {
    /// Reply with a JSON-RPC error
    Error,
    /// Exit with status 1
    Crash,
    /// Never reply
    Hang,
    /// Stop with `refusal`
    Refusal,
    /// Stop with `max_tokens`
    MaxTokens,
    /// Stop with `cancelled`
    Cancelled,
}

/// A line from the gate that replaces the script for one prompt.
#[derive(Serialize, Deserialize)]
pub(super) struct Cue {
    pub(super) reply: String,
    pub(super) fail: Option<Fail>,
    /// Keep the gate open, and give no answer, until the host cancels the prompt.
    pub(super) stall: bool,
}

/// What the agent knew when a prompt arrived (R17).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// The agent's `--label`.
    pub label: String,
    /// Its process.
    pub pid: u32,
    /// The prompt's text blocks, joined.
    pub prompt: String,
    /// The session's model.
    pub model: String,
    /// The session's mode.
    pub mode: String,
    /// The session's directory.
    pub cwd: PathBuf,
    /// The names in that directory.
    pub cwd_entries: Vec<String>,
    /// What the client offered in `initialize`.
    pub client_capabilities: Value,
}

/// Serves ACP on standard input and output until the input ends.
pub fn run(script: &Script) -> io::Result<()> {
    thread::sleep(script.start_delay.unwrap_or_default());
    let mut state = Record {
        label: script.label.clone(),
        pid: std::process::id(),
        model: script.models.first().cloned().unwrap_or_default(),
        mode: script.modes.first().cloned().unwrap_or_default(),
        ..Record::default()
    };
    while let Some(message) = receive()? {
        let (Some(id), Some(method)) = (message.get("id"), message["method"].as_str()) else {
            continue;
        };
        send(&match script.answer(method, &message["params"], &mut state)? {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            Err((code, message)) => {
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
            }
        })?;
    }
    Ok(())
}

type Reply = Result<Value, (i32, &'static str)>;

impl Script {
    fn answer(&self, method: &str, params: &Value, state: &mut Record) -> io::Result<Reply> {
        let text = |key: &str| params[key].as_str().unwrap_or_default().to_owned();
        Ok(match method {
            "initialize" => {
                state.client_capabilities = params["clientCapabilities"].clone();
                Ok(json!({"protocolVersion": 1, "agentCapabilities": {}, "authMethods": []}))
            }
            "session/new" => {
                state.cwd = text("cwd").into();
                Ok(json!({"sessionId": SESSION, "configOptions": self.options(state)}))
            }
            "session/set_config_option" => self.choose(&text("configId"), text("value"), state),
            "session/set_model" => self.choose("model", text("modelId"), state),
            "session/set_mode" => self.choose("mode", text("modeId"), state),
            "session/prompt" => {
                let blocks = params["prompt"].as_array().into_iter().flatten();
                state.prompt = blocks.filter_map(|block| block["text"].as_str()).collect();
                match self.report(state)? {
                    None => self.complete(&state.prompt)?,
                    Some((Cue { stall: true, .. }, _gate)) => {
                        while receive()?.is_some_and(|next| next["method"] != "session/cancel") {}
                        Ok(json!({"stopReason": "cancelled"}))
                    }
                    Some((Cue { reply, fail, .. }, _)) => {
                        Self { reply, fail, ..self.clone() }.complete(&state.prompt)?
                    }
                }
            }
            _ => Err((-32601, "Method not found")),
        })
    }

    fn choose(&self, option: &str, value: String, state: &mut Record) -> Reply {
        match option {
            "model" if self.models.contains(&value) => state.model = value,
            "mode" if self.modes.contains(&value) => state.mode = value,
            _ => return Err((-32602, "no such option or value")),
        }
        Ok(json!({"configOptions": self.options(state)}))
    }

    fn options(&self, state: &Record) -> Value {
        let select = |name: &str, current: &str, values: &[String]| {
            let options: Vec<_> = values.iter().map(|v| json!({"value": v, "name": v})).collect();
            json!({
                "id": name, "name": name, "category": name,
                "type": "select", "currentValue": current, "options": options,
            })
        };
        json!([
            select("model", &state.model, &self.models),
            select("mode", &state.mode, &self.modes)
        ])
    }

    fn report(&self, state: &mut Record) -> io::Result<Option<(Cue, UnixStream)>> {
        if self.record.is_none() && self.gate.is_none() {
            return Ok(None);
        }
        let entries = std::fs::read_dir(&state.cwd).into_iter().flatten().flatten();
        state.cwd_entries = entries.map(|e| e.file_name().to_string_lossy().into()).collect();
        let line = serde_json::to_string(state)? + "\n";
        if let Some(path) = &self.record {
            // One write in append mode, so that agents can share a file.
            let mut file = OpenOptions::new().create(true).append(true).mode(0o600).open(path)?;
            file.write_all(line.as_bytes())?;
        }
        let Some(path) = &self.gate else { return Ok(None) };
        let (mut gate, mut cue) = (UnixStream::connect(path)?, Vec::new());
        gate.write_all(line.as_bytes())?;
        BufReader::new(&gate).read_until(b'\n', &mut cue)?;
        Ok(serde_json::from_slice(&cue).ok().map(|cue| (cue, gate)))
    }

    fn complete(&self, prompt: &str) -> io::Result<Reply> {
        thread::sleep(self.delay.unwrap_or_default());
        for text in
            std::iter::repeat_n(&*self.reply, self.repeat).chain(self.echo.then_some(prompt))
        {
            let content = json!({"type": "text", "text": text});
            let update = json!({"sessionUpdate": "agent_message_chunk", "content": content});
            let params = json!({"sessionId": SESSION, "update": update});
            send(&json!({"jsonrpc": "2.0", "method": "session/update", "params": params}))?;
        }
        let stop_reason = match self.fail {
            None => "end_turn",
            Some(Fail::Refusal) => "refusal",
            Some(Fail::MaxTokens) => "max_tokens",
            Some(Fail::Cancelled) => "cancelled",
            Some(Fail::Error) => return Ok(Err((-32603, "scripted failure"))),
            Some(Fail::Crash) => return Err(io::Error::other("scripted crash")),
            Some(Fail::Hang) => loop {
                thread::park();
            },
        };
        Ok(Ok(json!({"stopReason": stop_reason})))
    }
}

fn receive() -> io::Result<Option<Value>> {
    io::stdin().lines().next().map(|line| Ok(serde_json::from_str(&line?)?)).transpose()
}

fn send(message: &Value) -> io::Result<()> {
    io::stdout().write_all((serde_json::to_string(message)? + "\n").as_bytes())
}
