//! A manifest's `config_schema`: the fields of a plugin's settings, and what may be saved in them.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Map, Value};

use super::Error;

/// Each `$ref` can double the work of a check.
const MAX_REFERENCES: usize = 16;

/// Edits to a configuration. `None` removes the property.
pub type Changes = BTreeMap<String, Option<Value>>;

/// A plugin's configuration schema.
#[derive(Clone, Copy)]
pub struct Schema<'a>(&'a Value);

/// One property of a configuration.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// Its key.
    pub name: String,
    /// What a form calls it.
    pub title: String,
    /// What a form says of it.
    pub description: String,
    /// What it holds.
    pub kind: FieldKind,
    /// Whether the schema marks it as secret.
    pub secret: bool,
    /// Whether it must have a value.
    pub required: bool,
}

/// What a field holds.
#[derive(Clone, Debug, PartialEq)]
pub enum FieldKind {
    /// A profile's ID. It is plain data, and grants nothing (R11).
    AgentProfile,
    /// Text. A `format: utility-agent` field is text too (R14).
    Text,
    /// One of these values.
    OneOf(Vec<Value>),
    /// A number, list or object, written as JSON.
    Json,
}

impl<'a> Schema<'a> {
    pub(super) fn new(schema: Option<&'a Value>) -> Self {
        Self(schema.unwrap_or(&Value::Null))
    }

    /// The declared properties, in the manifest's order.
    pub fn fields(self) -> impl Iterator<Item = Field> + 'a {
        let names = self.0["properties"].as_object().into_iter().flat_map(|all| all.keys());
        names.map(move |name| self.field(name))
    }

    /// Whether the schema names this property.
    pub fn declares(self, name: &str) -> bool {
        self.0["properties"].get(name).is_some()
    }

    /// The property `name`. One that is not declared is text.
    pub fn field(self, name: &str) -> Field {
        let property = &self.0["properties"][name];
        let types =
            property["type"].as_array().map_or(std::slice::from_ref(&property["type"]), |t| t);
        let kind = match property["enum"].as_array() {
            _ if property["format"] == "agent-profile" => FieldKind::AgentProfile,
            Some(values) => FieldKind::OneOf(values.clone()),
            None if property["type"] == "boolean" => {
                FieldKind::OneOf(vec![true.into(), false.into()])
            }
            None if types.iter().any(|t| t == "string" || t.is_null()) => FieldKind::Text,
            None => FieldKind::Json,
        };
        Field {
            name: name.into(),
            title: property["title"].as_str().unwrap_or(name).into(),
            description: property["description"].as_str().unwrap_or_default().into(),
            kind,
            secret: if self.declares(name) {
                holds_secret(self.0, property)
            } else {
                holds_secret(self.0, &self.0["additionalProperties"])
            },
            required: self.0["required"]
                .as_array()
                .is_some_and(|all| all.iter().any(|n| n == name)),
        }
    }

    /// Checks a whole configuration. An error names each property at fault, and never a value.
    pub fn check(self, config: &Map<String, Value>) -> Result<(), Error> {
        if self.0.is_null() {
            return Ok(());
        }
        if references(self.0) > MAX_REFERENCES {
            let cause =
                format!("the manifest's config_schema has over {MAX_REFERENCES} references");
            return Err(Error::Invalid(cause));
        }
        let validator = jsonschema::validator_for(self.0).map_err(|error| {
            let at = error.instance_path();
            Error::Invalid(format!("the manifest's config_schema{at} is invalid: {error}"))
        })?;
        let config = Value::Object(config.clone());
        let faults: Vec<_> = validator
            .iter_errors(&config)
            .map(|fault| {
                let path = fault.instance_path().as_str().trim_start_matches('/');
                let subject = if path.is_empty() { "the configuration" } else { path };
                fault.masked_with(subject).to_string()
            })
            .collect();
        if faults.is_empty() { Ok(()) } else { Err(Error::Invalid(faults.join("; "))) }
    }
}

fn references(schema: &Value) -> usize {
    match schema {
        Value::Object(members) => {
            let keys = ["$ref", "$dynamicRef", "$recursiveRef"];
            let own = keys.into_iter().filter(|key| members.contains_key(*key)).count();
            own + members.values().map(references).sum::<usize>()
        }
        Value::Array(items) => items.iter().map(references).sum(),
        _ => 0,
    }
}

/// Whether anything in `part` of `schema`, or that it refers to, is marked as secret. A list or
/// object with a secret inside is a secret as a whole.
fn holds_secret(schema: &Value, part: &Value) -> bool {
    let (mut pending, mut followed) = (vec![part], HashSet::new());
    while let Some(part) = pending.pop() {
        if !matches!(part["secret"], Value::Null | Value::Bool(false))
            || part["format"] == "password"
        {
            return true;
        }
        if let Some(reference) =
            part["$ref"].as_str().filter(|reference| followed.insert(*reference))
        {
            // A reference that is not a plain pointer could lead anywhere in the schema.
            pending.push(schema.pointer(reference.trim_start_matches('#')).unwrap_or(schema));
        }
        pending.extend(part.as_object().into_iter().flat_map(|members| members.values()));
        pending.extend(part.as_array().into_iter().flatten());
    }
    false
}

/// What Kandev stores in place of a secret that it keeps in its vault.
pub fn is_vault_reference(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.starts_with("vault:plugin:"))
}

impl Field {
    /// The value that a person means by `text`. Text that does not fit stays text, for the schema's
    /// check to refuse.
    pub fn parse(&self, text: &str) -> Value {
        match &self.kind {
            FieldKind::AgentProfile | FieldKind::Text => text.into(),
            FieldKind::OneOf(values) if values.iter().any(|value| value == text) => text.into(),
            _ => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        }
    }
}
