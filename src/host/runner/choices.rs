//! A profile's model and mode: how an agent is told them, and whether it keeps to them.

use serde_json::{Value, json};

use super::failure::Failure;
use super::known_agents::Meaning;
use super::update::Update;
use crate::invocation::Agent;

/// Something that a profile can choose.
#[derive(Clone, Copy, PartialEq)]
enum Setting {
    Model,
    Mode,
}

/// The profile's value for one setting.
pub(super) struct Choice {
    setting: Setting,
    value: String,
    /// What the agent has said that it uses in its place.
    replacement: Option<String>,
}

impl Choice {
    /// The model comes first, since a new model may bring other modes.
    pub(super) fn all_of(agent: &Agent) -> Vec<Self> {
        let settings = [(Setting::Model, &agent.model), (Setting::Mode, &agent.mode)];
        let chosen = |(setting, value): (_, &Option<_>)| {
            Some(Self { setting, value: value.clone()?, replacement: None })
        };
        settings.into_iter().filter_map(chosen).collect()
    }

    /// The method and parameters that apply it to `session`, a result of `session/new`.
    pub(super) fn request(&self, session: &Value) -> Result<(&'static str, Value), Failure> {
        let Self { setting, value, .. } = self;
        let id = &session["sessionId"];
        if let Some(option) = setting.find(session) {
            setting.require_offered(value, &values_of(option))?;
            let params = json!({"sessionId": id, "configId": option["id"], "value": value});
            return Ok(("session/set_config_option", params));
        }
        // Agents that are older than config options have a method for each.
        let (method, key, listed, listed_key) = match setting {
            Setting::Model => {
                ("session/set_model", "modelId", &session["models"]["availableModels"], "modelId")
            }
            Setting::Mode => {
                ("session/set_mode", "modeId", &session["modes"]["availableModes"], "id")
            }
        };
        let ids = items(listed).iter().filter_map(|it| it[listed_key].as_str());
        setting.require_offered(value, &Vec::from_iter(ids))?;
        Ok((method, json!({"sessionId": id, key: value})))
    }

    /// Takes the result of its `session/set_config_option`, which must show the new value.
    pub(super) fn confirm(&self, result: &Value) -> Result<(), Failure> {
        let Self { setting, value, .. } = self;
        match setting.find(result) {
            Some(now) if now["currentValue"] == **value => Ok(()),
            _ => Err(Failure::Other(format!("it did not switch to {} {value:?}", setting.name()))),
        }
    }

    pub(super) fn observe(&mut self, update: &Update<'_>) {
        let current = match (update, self.setting) {
            (Update::Settings(settings), setting) => setting.current_in(settings),
            (Update::Remark(Meaning::Reroute, words), Setting::Model) => Some(words.clone()),
            (Update::Remark(Meaning::ModeChange, words), Setting::Mode) => {
                words.rsplit(' ').next().map(String::from)
            }
            _ => None,
        };
        if let Some(current) = current {
            self.replacement = Some(current).filter(|current| *current != self.value);
        }
    }

    /// What is wrong, if the agent has left this choice. It quotes the agent.
    pub(super) fn breach(&self) -> Option<String> {
        let (name, value, now) = (self.setting.name(), &self.value, self.replacement.as_ref()?);
        Some(format!("it changed from the profile's {name} {value:?} to another: {now}"))
    }
}

impl Setting {
    fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Mode => "mode",
        }
    }

    fn current_in(self, settings: &Value) -> Option<String> {
        let older = match self {
            Self::Model => settings["currentModelId"].as_str().or(settings["modelId"].as_str()),
            Self::Mode => settings["currentModeId"].as_str().or(settings["modeId"].as_str()),
        };
        let option = self.find(settings).and_then(|option| option["currentValue"].as_str());
        option.or(older).map(String::from)
    }

    /// Its entry among the `configOptions` of `holder`: the one of its name, or else the first of
    /// its category. Options of kinds that we do not know are passed over.
    fn find(self, holder: &Value) -> Option<&Value> {
        let selects =
            holder["configOptions"].as_array()?.iter().filter(|it| it["type"] == "select");
        let with = |key| selects.clone().find(|option| option[key] == self.name());
        with("id").or_else(|| with("category"))
    }

    /// Some agents accept a model that they do not list, and answer with another.
    fn require_offered(self, value: &str, offered: &[&str]) -> Result<(), Failure> {
        if offered.contains(&value) {
            return Ok(());
        }
        Err(Failure::Other(format!("it offers no {} {value:?}, only {offered:?}", self.name())))
    }
}

/// The values that a config option offers, directly or in groups.
fn values_of(option: &Value) -> Vec<&str> {
    let entries = items(&option["options"]);
    let grouped = entries.iter().flat_map(|entry| items(&entry["options"]));
    entries.iter().chain(grouped).filter_map(|entry| entry["value"].as_str()).collect()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
