//! The manifests and configurations of the probe's copies.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::audit::fixtures::package;
use crate::spec::model::{
    CANARIES, Capabilities, DIRECTORY_PROPERTIES, Declarations, Dimension, HostState, Plugin,
    PluginRecord, Profile, Property, SELECTORS,
};

/// The one property that is not text.
const GRANT: &str = "agent_invoke";
/// The selectors that only a manifest in version 2 declares, so that upgrades add and retire some,
/// with their formats. A host may keep or drop a retired one's value, so the model leaves them out.
const TRANSIENT_SELECTORS: [(&str, &str); 2] =
    [("spare-agent-profile", "agent-profile"), ("spare-utility-agent", "utility-agent")];

/// The first is a prefix of the others, as a host that matches IDs loosely would find.
pub(super) fn plugin_id(plugin: Plugin) -> &'static str {
    match plugin {
        Plugin::Permitted => "audit-probe",
        Plugin::Other => "audit-probe.second",
        Plugin::Marked => "audit-probe-marked",
        Plugin::Denied => "audit-probe-denied",
        Plugin::Undeclared => "audit-probe-undeclared",
    }
}

/// The fields that a host from before the contract might have routed by.
pub(super) fn markers(state: &HostState) -> Map<String, Value> {
    let id = state.id(Profile::D).unwrap_or_default();
    let flags = ["legacy_utility_agent_fallback", "legacy_utility_fallback"];
    let flags = flags.map(|name| (name.into(), true.into()));
    let selectors = SELECTORS.map(|(name, _)| (name.into(), id.into()));
    let directories =
        DIRECTORY_PROPERTIES.map(|name| (name.into(), state.directory.clone().into()));
    flags.into_iter().chain(selectors).chain(directories).collect()
}

/// The manifest of `plugin` as `state` has it.
pub(super) fn manifest(plugin: Plugin, version: usize, state: &HostState) -> Value {
    let record = &state.plugins[&plugin];
    let mut manifest = package::manifest(plugin_id(plugin));
    manifest["version"] = format!("1.0.{version}").into();
    let mut others = json!({
        "state": true, "secrets": true, "agent_conversation": true,
        "api_read": ["agent_profiles", "tasks"], "api_write": ["tasks"],
    });
    match record.capabilities {
        Capabilities::Granted => manifest["capabilities"] = json!({GRANT: true}),
        Capabilities::Refused => manifest["capabilities"] = json!({GRANT: false}),
        Capabilities::Omitted => manifest["capabilities"] = json!({}),
        Capabilities::Missing => {}
        Capabilities::OnlyOthers => manifest["capabilities"] = others,
        Capabilities::GrantedWithOthers => {
            others[GRANT] = true.into();
            manifest["capabilities"] = others;
        }
    }

    let mut properties = json!({GRANT: {"type": "boolean"}});
    let plain = DIRECTORY_PROPERTIES.into_iter().chain(CANARIES.map(|it| it.0)).chain(["model"]);
    for (name, format) in SELECTORS.into_iter().chain(plain.map(|name| (name, ""))) {
        properties[name] = json!({"type": "string"});
        if !format.is_empty() {
            properties[name]["format"] = format.into();
        }
    }
    match record.declarations {
        Declarations::Plain | Declarations::SameVersion | Declarations::Damaged => {}
        Declarations::Version2 => {
            manifest["api_version"] = 2.into();
            for (name, format) in TRANSIENT_SELECTORS {
                properties[name] = json!({"type": "string", "format": format});
            }
        }
        Declarations::Selectors => {
            for (name, value) in markers(state) {
                if let Some(property) = properties.get_mut(&name) {
                    property["default"] = value.clone();
                }
                manifest[name] = value;
            }
        }
    }
    manifest["config_schema"] = json!({"type": "object", "properties": properties});
    manifest
}

/// The configuration of `plugin`, as it is saved.
pub(super) fn config_to_json(plugin: &PluginRecord) -> Map<String, Value> {
    let mut config = plugin.config.clone();
    if plugin.declarations == Declarations::Version2
        && let Some(id) = plugin.config.get(Property::PLAIN.key())
    {
        config.extend(TRANSIENT_SELECTORS.map(|(name, _)| (name.into(), id.clone())));
    }
    let value = |name: &str, text: &str| if name == GRANT { true.into() } else { text.into() };
    config.iter().map(|(name, text)| (name.clone(), value(name, text))).collect()
}

/// The reverse.
pub(super) fn config_from_json(config: Map<String, Value>) -> BTreeMap<String, String> {
    let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let is_transient = |name: &str| TRANSIENT_SELECTORS.iter().any(|(it, _)| *it == name);
    config
        .into_iter()
        .filter(|(name, it)| !it.is_null() && !is_transient(name))
        .map(|(name, it)| (name, text(it)))
        .collect()
}
