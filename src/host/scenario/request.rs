//! Something that a scenario does to a plugin.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;

use crate::host::plugins::{self, Trigger};
use crate::package::{At, Error};
use crate::protocol::grpc::MAX_MESSAGE_BYTES;

/// Where a request goes.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Target {
    /// The webhook with this key.
    Webhook(String),
    /// The action with this key.
    Action(String),
    /// An event of this type.
    Event(String),
    /// A shell command, which makes some other program prompt the plugin.
    Command(String),
    /// Nothing is sent, since the plugin acts by itself.
    #[default]
    Nothing,
}

/// A request, in which `${NAME}` stands for one of the [`Placeholders`].
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(try_from = "Written")]
pub struct Request {
    /// Where it goes.
    pub target: Target,
    /// A webhook's method, if not POST.
    pub method: Option<String>,
    /// A webhook's query, without the `?`.
    pub query: String,
    /// A webhook's headers.
    pub headers: BTreeMap<String, String>,
    /// The workspace of an action or an event.
    pub workspace: Option<String>,
    /// The task of an action or an event.
    pub task: Option<String>,
    /// The repository of an action or an event.
    pub repository: Option<String>,
    /// The body, or an event's payload.
    pub body: Vec<u8>,
    /// A file that holds the body.
    pub body_file: Option<PathBuf>,
    /// Values to take from the reply, each by a JSON pointer. The empty one takes all of it.
    pub save: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    webhook: Option<String>,
    action: Option<String>,
    event: Option<String>,
    command: Option<String>,
    method: Option<String>,
    query: String,
    headers: BTreeMap<String, String>,
    workspace: Option<String>,
    task: Option<String>,
    repository: Option<String>,
    body: Value,
    body_file: Option<PathBuf>,
    save: BTreeMap<String, String>,
}

impl TryFrom<Written> for Request {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let Written {
            method, query, headers, workspace, task, repository, body_file, save, ..
        } = written;
        let targets = [
            written.webhook.map(Target::Webhook),
            written.action.map(Target::Action),
            written.event.map(Target::Event),
            written.command.map(Target::Command),
        ];
        let mut targets = targets.into_iter().flatten();
        let (target, None) = (targets.next().unwrap_or_default(), targets.next()) else {
            return Err("a request takes just one of webhook, action, event and command");
        };
        let body = match written.body {
            Value::Null => Vec::new(),
            _ if body_file.is_some() => return Err("a request takes body or body_file, not both"),
            Value::String(text) => text.into(),
            json => json.to_string().into(),
        };
        let request = Self {
            target,
            method,
            query,
            headers,
            workspace,
            task,
            repository,
            body,
            body_file,
            save,
        };
        request.check_target().map(|()| request)
    }
}

impl Request {
    /// Checks that it has no details with nowhere to send them.
    pub fn check_target(&self) -> Result<(), &'static str> {
        let bare = Self { target: self.target.clone(), save: self.save.clone(), ..Self::default() };
        match self.target {
            Target::Command(_) | Target::Nothing if *self != bare => {
                Err("a body and other details of a request need a webhook, an action or an event")
            }
            _ => Ok(()),
        }
    }

    pub(super) fn load_body(&mut self, folder: &Path) -> Result<(), Error> {
        let Some(path) = self.body_file.take().map(|name| folder.join(name)) else { return Ok(()) };
        // No manifest allows this much, so a body that is cut here is refused later.
        let mut file = File::open(&path).at(&path)?.take(MAX_MESSAGE_BYTES as u64);
        file.read_to_end(&mut self.body).map(drop).at(&path)
    }

    /// Whether it uses the placeholder `name`.
    pub fn mentions(&self, name: &str) -> bool {
        let body = String::from_utf8_lossy(&self.body);
        let command = if let Target::Command(line) = &self.target { line } else { "" };
        let mut texts = self.headers.values().map(|it| &**it).chain([&*self.query, &body, command]);
        texts.any(|text| text.contains(&format!("${{{name}}}")))
    }

    /// What a host would deliver, or `None` for a target outside the plugin.
    pub fn trigger(&self, values: &Placeholders) -> Result<Option<Trigger>, plugins::Error> {
        let body = match str::from_utf8(&self.body) {
            Ok(json) if json.trim_start().starts_with(['{', '[']) => {
                values.fill_with(json, escape_json).into()
            }
            Ok(text) => values.fill(text).into(),
            Err(_) => self.body.clone(),
        };
        let mut trigger = match &self.target {
            Target::Webhook(key) => Trigger::webhook(key, body),
            Target::Action(key) => Trigger::action(key, body),
            Target::Event(event_type) => {
                let json = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
                Trigger::event(event_type, json).map_err(|error| {
                    let fault =
                        format!("an event's body must be a JSON object; see line {}", error.line());
                    plugins::Error::InvalidTrigger(fault)
                })?
            }
            Target::Command(_) | Target::Nothing => return Ok(None),
        };
        if let Some(method) = &self.method {
            trigger = trigger.with_method(method)?;
        }
        if !self.query.is_empty() {
            let escape = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
            trigger = trigger.with_query(&values.fill_with(&self.query, escape))?;
        }
        for (name, value) in &self.headers {
            trigger = trigger.with_header(name, &values.fill(value))?;
        }
        // Every action of Kandev's is in a workspace.
        let usual = values.0.get("workspace").filter(|_| matches!(trigger, Trigger::Action(_)));
        if let Some(id) = self.workspace.as_ref().or(usual) {
            trigger = trigger.with_workspace(&values.fill(id))?;
        }
        if let Some(id) = &self.task {
            trigger = trigger.with_task(&values.fill(id))?;
        }
        if let Some(id) = &self.repository {
            trigger = trigger.with_repository(&values.fill(id))?;
        }
        Ok(Some(trigger))
    }
}

fn escape_json(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}

/// The values of `${NAME}` in a scenario.
#[derive(Clone, Default)]
pub struct Placeholders(pub BTreeMap<String, String>);

impl Placeholders {
    /// Gives `name` a value.
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.0.insert(name.into(), value.to_string());
    }

    /// `text` with each value in place. Any other `${...}` is just text.
    pub fn fill(&self, text: &str) -> String {
        self.fill_with(text, str::to_owned)
    }

    /// Fills each string in `json`.
    pub fn fill_json(&self, json: &mut Value) {
        match json {
            Value::String(text) => *text = self.fill(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.fill_json(item)),
            Value::Object(members) => members.values_mut().for_each(|it| self.fill_json(it)),
            _ => {}
        }
    }

    fn fill_with(&self, text: &str, escape: impl Fn(&str) -> String) -> String {
        let mut parts = text.split("${");
        let mut filled = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            match part.split_once('}').and_then(|(name, rest)| Some((self.0.get(name)?, rest))) {
                Some((value, rest)) => filled.extend([&escape(value), rest]),
                None => filled.extend(["${", part]),
            }
        }
        filled
    }
}
