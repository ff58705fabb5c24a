//! The ACP conversation: `initialize`, `session/new`, model, mode, `session/prompt`.

use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;

use super::answer::Answer;
use super::choices::Choice;
use super::failure::{Failure, excerpt, parse};
use super::known_agents::KnownAgent;
use super::login::Login;
use super::retry_log::{RetryLog, RetrySign};
use super::rpc::{Connection, Event};
use super::update::Update;
use super::{redact, switches};
use crate::invocation::Agent;

/// The stable version of ACP. Some agents speak a draft if it is offered.
const VERSION: u64 = 1;
/// Agents take a prompt that starts with one of these for a command of their own.
const COMMAND_SIGNS: [char; 2] = ['/', '$'];
/// Between two of these, no prompt is taken for a command.
const WORD_JOINER: &str = "\u{2060}";
/// After this long, an agent that has not answered its first ping is taken to ignore pings.
const FIRST_PING_WAIT: Duration = Duration::from_secs(2);

/// A conversation with an agent that prints to `R` and reads from `W`.
pub struct Session<R, W> {
    connection: Connection<R, W>,
    known: &'static KnownAgent,
    login: Login,
    allow_tools: bool,
    /// The `_meta` for `session/new`, until that is sent.
    meta: Value,
    choices: Vec<Choice>,
    id: String,
    banner: Option<String>,
    retry_log: RetryLog,
    can_retry: bool,
    answers_pings: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Prompt<'a> {
    session_id: &'a str,
    prompt: Vec<TextBlock<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "text")]
struct TextBlock<'a> {
    text: &'a str,
}

impl<R: AsyncRead + Unpin, W: AsyncWrite + Unpin> Session<R, W> {
    /// Learns who the agent is. [`open`](Self::open) comes next.
    pub async fn initialize(output: R, input: W, agent: &Agent) -> Result<Self, Failure> {
        let mut connection = Connection::new(output, input);
        let hello = json!({
            "protocolVersion": VERSION,
            "clientCapabilities": {
                "fs": {"readTextFile": false, "writeTextFile": false},
                "terminal": false,
                // Without this, agents put their warnings into the answer.
                "session": {"notices": {}},
            },
            "clientInfo": {"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")},
        });
        let offer = connection.ask("initialize", &hello, |_| Ok(())).await?;
        let version = &offer["protocolVersion"];
        if *version != VERSION {
            return Err(Failure::Other(format!("it speaks ACP version {version}, not {VERSION}")));
        }
        let known = KnownAgent::named(offer["agentInfo"]["name"].as_str().unwrap_or_default());
        switches::check(known, agent).map_err(Failure::Other)?;
        Ok(Self {
            connection,
            known,
            login: Login::new(&offer, agent.auth_method.as_deref())?,
            allow_tools: agent.allow_tools,
            meta: switches::session_meta(agent),
            choices: Choice::all_of(agent),
            id: String::new(),
            banner: None,
            retry_log: RetryLog::default(),
            can_retry: false,
            answers_pings: false,
        })
    }

    /// Opens the session in `folder` with the profile's model and mode, or fails.
    pub async fn open(mut self, folder: &Path) -> Result<Self, Failure> {
        let meta = self.meta.take();
        let new = json!({"cwd": folder.to_string_lossy(), "mcpServers": [], "_meta": meta});
        let mut session = loop {
            match self.connection.ask("session/new", &new, |_| Ok(())).await {
                Ok(session) => break session,
                Err(failure) => self.log_in(failure, "").await?,
            }
        };
        let malformed = || Failure::Other("its reply to session/new is malformed".into());
        self.id = session["sessionId"].as_str().ok_or_else(malformed)?.into();
        self.banner = session["_meta"]["piAcp"]["startupInfo"].as_str().map(String::from);
        if self.known.needs_title {
            let title = json!({"sessionId": self.id, "title": "Completion"});
            self.offer("session/set_title", title).await?;
        }

        for index in 0..self.choices.len() {
            let (method, params) = self.choices[index].request(&session)?;
            let earlier = watching(&mut self.choices[..index], &self.id, self.known);
            let result = self.connection.ask(method, &params, earlier).await?;
            if params.get("configId").is_some() {
                self.choices[index].confirm(&result)?;
                session["configOptions"] = result["configOptions"].clone();
                // A mode may bring another model.
                let settings = Update::Settings(result);
                self.choices[..index].iter_mut().for_each(|earlier| earlier.observe(&settings));
            }
        }
        // Agents greet just after their reply. A round trip puts that before the prompt.
        self.answers_pings =
            timeout(FIRST_PING_WAIT, self.ping()).await.ok().transpose()?.is_some();
        require_kept(&self.choices, "").map(|()| self)
    }

    /// Sends `prompt`, and returns the model's whole answer and nothing else.
    pub async fn complete(&mut self, prompt: &str) -> Result<String, Failure> {
        loop {
            match self.turn(prompt).await {
                Err(failure) if self.can_retry => self.log_in(failure, prompt).await?,
                result => return result.map_err(|failure| self.login.advise(failure)),
            }
        }
    }

    /// Takes the agent's standard error as a further source of signs.
    pub(super) fn watch(&mut self, log: RetryLog) {
        if let Some(sign) = self.known.retry_sign {
            log.watch_for(sign);
        }
        self.retry_log = log;
    }

    pub(super) fn known_agent(&self) -> &'static KnownAgent {
        self.known
    }

    /// Whether the prompt failed before its model had produced anything, or had declined to.
    pub(super) fn can_retry(&self) -> bool {
        self.can_retry
    }

    /// Whether it answered the ping that ends [`open`](Self::open).
    pub(super) fn answers_pings(&self) -> bool {
        self.answers_pings
    }

    /// ACP has no ping, but an agent must answer an unknown extension method with an error.
    pub(super) async fn ping(&mut self) -> Result<(), Failure> {
        self.offer("_utility_host/ping", json!({})).await
    }

    /// Sends a request that the agent may refuse.
    async fn offer(&mut self, method: &'static str, params: Value) -> Result<(), Failure> {
        let observe = watching(&mut self.choices, &self.id, self.known);
        match self.connection.request(method, params, observe).await {
            Ok(_) | Err(Failure::Refused { .. }) => Ok(()),
            Err(failure) => Err(failure),
        }
    }

    async fn turn(&mut self, prompt: &str) -> Result<String, Failure> {
        // A spare may have left its model while it waited.
        self.can_retry = true;
        require_kept(&self.choices, "")?;

        // Agents trim before they look for a command, and JavaScript trims U+FEFF too.
        let start = prompt.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let fence = start.starts_with(COMMAND_SIGNS).then_some(WORD_JOINER);
        let blocks = [fence, Some(prompt), fence].into_iter().flatten();
        let blocks = blocks.map(|text| TextBlock { text }).collect();
        let params = Prompt { session_id: &self.id, prompt: blocks };

        let mut answer = Answer::new(prompt, self.allow_tools, self.banner.as_deref());
        let mut retries = self.retry_log.retries();
        let logged_update = || match self.known.retry_sign {
            Some(RetrySign::Request(_)) => Update::NewRequest,
            _ => Update::retry(),
        };
        let absorb = |event: Event<'_>| match event {
            Event::ToolRequest => answer.absorb_tool_request(),
            Event::EarlierUpdate(_) => {
                watching(&mut self.choices, &self.id, self.known)(event)?;
                require_kept(&self.choices, prompt)
            }
            Event::Update(params) => {
                let update = Update::read(params, &self.id, self.known)?;
                self.choices.iter_mut().for_each(|choice| choice.observe(&update));
                require_kept(&self.choices, prompt)?;
                let logged = self.retry_log.retries();
                if std::mem::replace(&mut retries, logged) < logged {
                    answer.absorb(logged_update())?;
                }
                answer.absorb(update)
            }
        };
        let result = self.connection.request("session/prompt", params, absorb).await;
        if retries < self.retry_log.retries() {
            answer.absorb(logged_update())?;
        }
        match result.and_then(|it| parse::<Value>(&it, "reply to session/prompt")) {
            Ok(result) => {
                let stop_reason = result["stopReason"].as_str().unwrap_or_default();
                self.can_retry = stop_reason == "end_turn" && !answer.has_output("");
                answer.finish(stop_reason)
            }
            Err(failure) => {
                self.can_retry = match &failure {
                    Failure::Closed { .. } => !answer.has_output(""),
                    Failure::Refused { message, .. } => !answer.has_output(message),
                    Failure::Other(_) => false,
                };
                let mut failure = without_prompt(failure, prompt);
                if let Failure::Refused { message, .. } = &mut failure {
                    *message += &answer.said();
                }
                Err(failure)
            }
        }
    }

    /// Logs in if `failure` asks for that and a method is left to try. Otherwise fails with it.
    async fn log_in(&mut self, failure: Failure, prompt: &str) -> Result<(), Failure> {
        let result = match self.login.method_for(&failure) {
            None => Err(failure),
            Some(method) => {
                let params = json!({"methodId": method});
                let result = self.connection.request("authenticate", params, |_| Ok(())).await;
                result.map(drop).map_err(|failure| without_prompt(failure, prompt))
            }
        };
        result.map_err(|failure| self.login.advise(failure))
    }
}

/// Shows `choices` the updates to `session` that come outside a turn.
fn watching(
    choices: &mut [Choice],
    session: &str,
    agent: &KnownAgent,
) -> impl FnMut(Event<'_>) -> Result<(), Failure> {
    move |event| {
        if let Event::Update(params) | Event::EarlierUpdate(params) = event
            && let Ok(update) = Update::read(params, session, agent)
        {
            choices.iter_mut().for_each(|choice| choice.observe(&update));
        }
        Ok(())
    }
}

fn without_prompt(mut failure: Failure, prompt: &str) -> Failure {
    if let Failure::Refused { message, .. } = &mut failure {
        *message = redact::prompt(message, prompt);
    }
    failure
}

/// Fails if the agent has left one of `choices`. The cause does not quote `prompt`.
fn require_kept(choices: &[Choice], prompt: &str) -> Result<(), Failure> {
    match choices.iter().find_map(Choice::breach) {
        Some(cause) => Err(Failure::Other(redact::prompt(&excerpt(cause.as_bytes()), prompt))),
        None => Ok(()),
    }
}
