//! How a plugin's configuration is shown to the operator.

use serde_json::Value;

use crate::invocation::{self, Profile};
use crate::package::{Field, Schema, is_vault_reference};
use crate::process::{MASK, suggests_secret};
use crate::protocol::grpc::Config;

/// Whether the value of the property `name` is never shown.
pub fn is_secret(schema: Schema, name: &str) -> bool {
    // An upgrade may have renamed a secret, and left its value behind.
    schema.field(name).secret || (!schema.declares(name) && suggests_secret(name))
}

/// `config` as it may be shown.
pub fn masked(schema: Schema, mut config: Config) -> Config {
    for (name, value) in config.iter_mut() {
        if is_vault_reference(value) {
            *value = "(unresolved vault reference)".into();
        } else if is_secret(schema, name) {
            *value = MASK.into();
        }
    }
    config
}

/// One line of a profile picker.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    /// What the operator reads.
    pub label: String,
    /// What is saved. `None` leaves the property out.
    pub value: Option<Value>,
}

/// The lines of a profile picker, and the index of the one that is saved.
///
/// A saved choice that is not in `eligible` stays on offer, also when the listing failed (R13).
pub fn picker(
    field: &Field,
    saved: Option<&Value>,
    eligible: &Result<Vec<Profile>, invocation::Error>,
) -> (Vec<Choice>, usize) {
    let saved = saved.filter(|value| !value.is_null() && *value != "");
    let default = Choice { label: "Use the default".into(), value: None };
    let mut choices = Vec::from_iter((!field.required).then_some(default));
    choices.extend(eligible.iter().flatten().map(|profile| {
        let id = profile.id.as_str();
        let label =
            profile.agent.model.as_ref().map_or(id.into(), |model| format!("{id} ({model})"));
        Choice { label, value: Some(id.into()) }
    }));
    let current = choices.iter().position(|choice| choice.value.as_ref() == saved);
    if let (None, Some(saved)) = (current, saved) {
        let name = saved.as_str().map_or_else(|| saved.to_string(), String::from);
        choices.insert(
            0,
            Choice { label: format!("{name} (unavailable)"), value: Some(saved.clone()) },
        );
    }
    (choices, current.unwrap_or(0))
}
