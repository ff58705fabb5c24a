//! Hosts that differ from the reference in how they run a profile, once that is chosen.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use spec_tests::gallery::Completion;
use utility_host::invocation::{Agent, Dependencies, Error, ProfileId, Reason, Runner};

/// The runner of the host called `name`. Its process runs in the host's folder.
pub struct Altered {
    pub name: String,
    pub ports: Arc<Dependencies>,
}

#[async_trait::async_trait]
impl Runner for Altered {
    async fn run(&self, caller: &str, profile: &ProfileId, prompt: &str) -> Completion {
        static SLOT: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
        let correct = || self.ports.runner.run(caller, profile, prompt);
        match &*self.name {
            "refuses_a_second_agent" => {
                let _slot = SLOT.try_lock().map_err(|_| Error::queue_full())?;
                return correct().await;
            }
            "retries_on_the_same_profile" => match correct().await {
                Err(error) if error.reason() == Reason::Runner => {}
                completion => return completion,
            },
            // Its agent inherits its standard error.
            "reuses_a_session" | "copies_an_agents_output" => {
                let agent = self.ports.profiles.eligible(profile).await?.agent;
                return ask_in_one_session(&agent, prompt).ok_or_else(|| Error::runner("it ended"));
            }
            "leaves_a_task" => drop(tempfile::NamedTempFile::new_in(".").unwrap().keep()),
            "stores_the_prompt" => std::fs::write("history", prompt).unwrap(),
            _ => {}
        }
        correct().await
    }
}

/// Gives every prompt to the first agent that it started.
fn ask_in_one_session(agent: &Agent, prompt: &str) -> Option<String> {
    static AGENT: Mutex<Option<Child>> = Mutex::new(None);
    let start = || {
        let mut command = Command::new(&agent.command[0]);
        command.envs(&agent.env).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        request(&mut child, "initialize", json!({"protocolVersion": 1, "clientCapabilities": {}}));
        request(&mut child, "session/new", json!({"cwd": "/", "mcpServers": []}));
        child
    };
    let params = json!({"sessionId": "scripted", "prompt": [{"type": "text", "text": prompt}]});
    request(AGENT.lock().unwrap().get_or_insert_with(start), "session/prompt", params)
}

/// Gives the text that the agent sends before its response, unless it ends first.
fn request(agent: &mut Child, method: &str, params: Value) -> Option<String> {
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    writeln!(agent.stdin.as_ref().unwrap(), "{request}").unwrap();
    let lines = BufReader::new(agent.stdout.as_mut().unwrap()).lines();
    let mut messages = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let text = |it: Value| Some(it.pointer("/params/update/content/text")?.as_str()?.to_owned());
    let mut answer = String::new();
    while let Some(update) = Some(messages.next()?).filter(|message| message["id"].is_null()) {
        answer.extend(text(update));
    }
    Some(answer)
}
