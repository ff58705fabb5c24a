//! The plugin under audit, as its manifest and its scenario describe it.

use serde_json::{Map, Value};

use super::checks::Duty;
use crate::host::scenario::Scenario;
use crate::package::{FieldKind, Manifest};

/// What the audit saves as a utility agent, to see that it never becomes an override (R14).
pub(super) const UTILITY_AGENT: &str = "audit-utility-agent";

/// A property that holds a preference.
#[derive(Clone)]
pub(super) struct Selector {
    pub(super) name: String,
    /// The profile that is usually saved in it.
    pub(super) profile: String,
    pub(super) required: bool,
}

pub(super) struct Subject {
    pub(super) manifest: Manifest,
    pub(super) scenario: Scenario,
    /// The usual configuration, with every selector filled in.
    pub(super) config: Map<String, Value>,
    pub(super) selectors: Vec<Selector>,
    /// The properties with `format: utility-agent`.
    pub(super) old_selectors: Vec<String>,
    /// Whether a request carries the preference, as `${profile}`.
    pub(super) is_profile_sent: bool,
}

/// A profile's ID in the shape of Kandev's, which a plugin may insist on.
pub(super) fn profile_id(number: usize) -> String {
    format!("a0d17000-0000-4000-8000-{number:012}")
}

impl Subject {
    pub(super) fn new(manifest: Manifest, scenario: Scenario) -> Result<Self, String> {
        if !manifest.agent_invoke() {
            let fix = "add `capabilities: {agent_invoke: true}`, or no host will serve its calls";
            return Err(format!("{} lacks a capability; {fix}", Manifest::FILE));
        }
        check_names(&manifest, &scenario)?;
        let (schema, mut config) = (manifest.schema(), scenario.config.clone());
        let declared = schema.fields().filter(|field| field.kind == FieldKind::AgentProfile);
        let declared: Vec<_> = declared.map(|field| field.name).collect();
        let is_other = |name: &String| scenario.other_selectors.contains(name);
        let names = match &scenario.preference {
            Some(name) => vec![name.clone()],
            None => declared.iter().filter(|name| !is_other(name)).cloned().collect(),
        };
        let selectors = names.into_iter().zip(1..).map(|(name, number)| {
            let given = config.get(&name).and_then(Value::as_str).filter(|id| !id.is_empty());
            let profile = given.map_or_else(|| profile_id(number), String::from);
            Selector { required: schema.field(&name).required, profile, name }
        });
        let selectors: Vec<_> = selectors.collect();
        config.extend(selectors.iter().map(|it| (it.name.clone(), it.profile.clone().into())));
        // These get a profile of their own, which no utility call may use.
        for (name, number) in declared.iter().filter(|name| is_other(name)).zip(101..) {
            config.entry(name).or_insert(profile_id(number).into());
        }

        let properties =
            &manifest.document().get("config_schema").unwrap_or(&Value::Null)["properties"];
        let old = schema.fields().map(|field| field.name);
        let mut old_selectors: Vec<_> =
            old.filter(|it| properties[it]["format"] == "utility-agent").collect();
        for name in &old_selectors {
            config.entry(name).or_insert(UTILITY_AGENT.into());
        }
        old_selectors.retain(|name| !is_other(name) || config[name] == UTILITY_AGENT);

        if let Some(field) =
            schema.fields().find(|it| it.required && !config.contains_key(&it.name))
        {
            return Err(format!(
                "the plugin needs --config {}=VALUE, or that in its scenario",
                field.name
            ));
        }
        let is_profile_sent = scenario.requests().any(|request| request.mentions("profile"));
        Ok(Self { manifest, scenario, config, selectors, old_selectors, is_profile_sent })
    }

    pub(super) fn has_preference(&self) -> bool {
        !self.selectors.is_empty() || self.is_profile_sent
    }

    pub(super) fn has_optional_selector(&self) -> bool {
        self.selectors.iter().any(|selector| !selector.required)
    }

    /// Whether it can be left with no preference.
    pub(super) fn may_lack_preference(&self) -> bool {
        self.has_optional_selector() || (self.is_profile_sent && self.selectors.is_empty())
    }

    /// The usual preference, or the first of several.
    pub(super) fn profile(&self) -> String {
        self.selectors.first().map_or_else(|| profile_id(1), |selector| selector.profile.clone())
    }

    /// The selectors that are meant for its utility calls.
    pub(super) fn selector_names(&self) -> impl Iterator<Item = &String> {
        let old =
            self.old_selectors.iter().filter(|it| !self.scenario.other_selectors.contains(it));
        self.selectors.iter().map(|selector| &selector.name).chain(old)
    }

    /// Whether `duty` applies to it.
    pub(super) fn has(&self, duty: Duty) -> bool {
        use Duty::*;
        match duty {
            UtilityAgentId => !self.old_selectors.is_empty(),
            EverySelector => {
                self.selector_names().count() > usize::from(!self.selectors.is_empty())
            }
            Preference | ExactPreference | ChangedPreference | RefusedPreference => {
                self.has_preference()
            }
            AbsentPreference => self.may_lack_preference(),
            EmptyPreference | NewRpcForDefault => self.has_optional_selector(),
            WrongType | FailedRead => !self.selectors.is_empty(),
            Scenario => self.scenario.expect.is_some(),
            _ => true,
        }
    }
}

/// A misspelt name would leave the plugin without its setting, and nothing would say so.
fn check_names(manifest: &Manifest, scenario: &Scenario) -> Result<(), String> {
    let schema = manifest.schema();
    let declared: Vec<_> = schema.fields().map(|field| field.name).collect();
    let document = manifest.document().get("config_schema").unwrap_or(&Value::Null);
    let is_open = declared.is_empty()
        || document["patternProperties"].is_object()
        || !matches!(document["additionalProperties"], Value::Null | Value::Bool(false));
    let mut names =
        scenario.config.keys().chain(&scenario.preference).chain(&scenario.other_selectors);
    match names.find(|name| !is_open && !declared.contains(name)) {
        Some(name) => Err(format!("the manifest declares no property {name:?}, only {declared:?}")),
        None => Ok(()),
    }
}
