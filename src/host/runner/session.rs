//! The ACP conversation: `initialize`, `session/new`, model, mode, `session/prompt`.

use std::path::Path;

use agent_client_protocol_schema::v1::{
    SessionConfigKind, SessionConfigOption, SessionConfigOptionCategory as Category,
    SessionConfigSelect, SessionConfigSelectOptions, SessionModeState,
};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};

use super::answer::Answer;
use super::redact;
use super::rpc::{Connection, Failure, parse};
use crate::invocation::Agent;

/// The stable version of ACP. Some agents speak a draft if it is offered.
const VERSION: u64 = 1;
/// Between two of these, a prompt that starts with `/` is not taken for a command.
const WORD_JOINER: &str = "\u{2060}";

/// An open session on an agent that prints to `R` and reads from `W`.
pub struct Session<R, W> {
    connection: Connection<R, W>,
    id: String,
    has_output: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Opened {
    session_id: String,
    config_options: Option<Vec<Value>>,
    modes: Option<SessionModeState>,
    /// How agents older than config options list their models.
    #[serde(default)]
    models: Value,
}

/// Something that a profile can choose.
#[derive(Clone, Copy)]
enum Setting {
    Model,
    Mode,
}

impl<R: AsyncRead + Unpin, W: AsyncWrite + Unpin> Session<R, W> {
    /// Opens a session in `folder` with the model and mode of `agent`, or fails.
    pub async fn open(output: R, input: W, folder: &Path, agent: &Agent) -> Result<Self, Failure> {
        let mut session = Self {
            connection: Connection::new(output, input),
            id: String::new(),
            has_output: false,
        };
        let hello = json!({
            "protocolVersion": VERSION,
            "clientCapabilities": {
                "fs": {"readTextFile": false, "writeTextFile": false},
                "terminal": false,
            },
            "clientInfo": {"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")},
        });
        let version = session.ask::<Value>("initialize", hello).await?["protocolVersion"].clone();
        if version != VERSION {
            return Err(Failure::Other(format!("it speaks ACP version {version}, not {VERSION}")));
        }

        let new = json!({"cwd": folder.to_string_lossy(), "mcpServers": []});
        let mut opened: Opened = session.ask("session/new", new).await?;
        session.id.clone_from(&opened.session_id);
        for (setting, value) in [(Setting::Model, &agent.model), (Setting::Mode, &agent.mode)] {
            if let Some(value) = value {
                session.choose(setting, value, &mut opened).await?;
            }
        }
        Ok(session)
    }

    /// Sends `prompt`, and returns the answer if it is complete.
    pub async fn complete(&mut self, prompt: &str) -> Result<String, Failure> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Prompt<'a> {
            session_id: &'a str,
            prompt: Vec<Text<'a>>,
        }
        #[derive(Serialize)]
        #[serde(tag = "type", rename = "text")]
        struct Text<'a> {
            text: &'a str,
        }

        // Agents trim before they look for a command, and JavaScript trims U+FEFF too.
        let start = prompt.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let fence = start.starts_with('/').then_some(WORD_JOINER);
        let blocks = [fence, Some(prompt), fence].into_iter().flatten();
        let params =
            Prompt { session_id: &self.id, prompt: blocks.map(|text| Text { text }).collect() };

        let mut answer = Answer::new(&self.id);
        let absorb = |update: &_| {
            let absorbed = answer.absorb(update);
            self.has_output = answer.has_output;
            absorbed
        };
        match self.connection.request("session/prompt", params, absorb).await {
            Ok(result) => answer.finish(&result, prompt),
            Err(Failure::Refused { method, code, message }) => {
                Err(Failure::Refused { method, code, message: redact::prompt(&message, prompt) })
            }
            Err(failure) => Err(failure),
        }
    }

    /// Whether the prompt has brought any text or tool call.
    pub(super) fn has_output(&self) -> bool {
        self.has_output
    }

    /// ACP has no ping, but an agent must answer an unknown extension method with an error.
    pub(super) async fn ping(&mut self) -> Result<(), Failure> {
        match self.ask::<IgnoredAny>("_utility_host/ping", json!({})).await {
            Ok(_) | Err(Failure::Refused { .. }) => Ok(()),
            Err(failure) => Err(failure),
        }
    }

    async fn choose(
        &mut self,
        setting: Setting,
        value: &str,
        opened: &mut Opened,
    ) -> Result<(), Failure> {
        let Some((option, select)) = setting.find(opened.config_options.iter().flatten()) else {
            let (method, key, offered) = setting.without_config_option(opened);
            setting.require_offered(value, &offered)?;
            let params = json!({"sessionId": self.id, key: value});
            return self.ask::<IgnoredAny>(method, params).await.map(drop);
        };
        setting.require_offered(value, &values_of(&select))?;
        let params = json!({"sessionId": self.id, "configId": option, "value": value});
        let reply: Value = self.ask("session/set_config_option", params).await?;
        // A new model may bring other modes.
        opened.config_options = reply["configOptions"].as_array().cloned();
        match setting.find(opened.config_options.iter().flatten()) {
            Some((_, now)) if &*now.current_value.0 == value => Ok(()),
            _ => Err(Failure::Other(format!("it did not switch to {} {value:?}", setting.name()))),
        }
    }

    async fn ask<T: DeserializeOwned>(
        &mut self,
        method: &'static str,
        params: Value,
    ) -> Result<T, Failure> {
        let result = self.connection.request(method, params, |_| Ok(())).await?;
        parse(&result, &format!("reply to {method}"))
    }
}

impl Setting {
    fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Mode => "mode",
        }
    }

    /// Its config option's ID and choices. Options of kinds that we do not know are passed over.
    fn find<'a>(
        self,
        options: impl Iterator<Item = &'a Value>,
    ) -> Option<(String, SessionConfigSelect)> {
        let category = match self {
            Self::Model => Category::Model,
            Self::Mode => Category::Mode,
        };
        let named = |option: &SessionConfigOption| &*option.id.0 == self.name();
        let option = options
            .filter_map(|option| SessionConfigOption::deserialize(option).ok())
            .filter(|option| named(option) || option.category.as_ref() == Some(&category))
            .min_by_key(|option| !named(option))?;
        match option.kind {
            SessionConfigKind::Select(select) => Some((option.id.to_string(), select)),
            _ => None,
        }
    }

    /// The method, its parameter and the choices, on an agent with no config option for this.
    fn without_config_option(self, opened: &Opened) -> (&'static str, &'static str, Vec<String>) {
        match self {
            Self::Model => {
                let models = opened.models["availableModels"].as_array().into_iter().flatten();
                let ids = models.filter_map(|model| model["modelId"].as_str());
                ("session/set_model", "modelId", ids.map(String::from).collect())
            }
            Self::Mode => {
                let modes = opened.modes.iter().flat_map(|state| &state.available_modes);
                ("session/set_mode", "modeId", modes.map(|mode| mode.id.to_string()).collect())
            }
        }
    }

    /// Some agents accept a model that they do not list, and answer with another.
    fn require_offered(self, value: &str, offered: &[String]) -> Result<(), Failure> {
        if offered.iter().any(|choice| choice == value) {
            return Ok(());
        }
        Err(Failure::Other(format!("it offers no {} {value:?}, only {offered:?}", self.name())))
    }
}

fn values_of(select: &SessionConfigSelect) -> Vec<String> {
    let choices: Vec<_> = match &select.options {
        SessionConfigSelectOptions::Ungrouped(choices) => choices.iter().collect(),
        SessionConfigSelectOptions::Grouped(groups) => {
            groups.iter().flat_map(|g| &g.options).collect()
        }
        _ => Vec::new(),
    };
    choices.iter().map(|choice| choice.value.to_string()).collect()
}
