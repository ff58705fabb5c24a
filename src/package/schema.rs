//! A manifest's `config_schema`: the fields of a plugin's settings, and what may be saved in them.

use std::collections::{BTreeMap, HashSet};

use jsonschema::Validator;
use serde_json::{Map, Value};

use super::Error;

/// Each `$ref` can double the work of a check.
const MAX_REFERENCES: usize = 16;
/// Each costs one more compilation of the schema.
const MAX_MALFORMED_KEYWORDS: usize = 100;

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
        let validator = validator(self.0.clone())?;
        let config = Value::Object(config.clone());
        let faults: Vec<_> = validator
            .iter_errors(&config)
            // Kandev checked the secret itself before it put a reference in its place.
            .filter(|fault| !is_vault_reference(fault.instance()))
            .map(|fault| {
                let path = fault.instance_path().as_str().trim_start_matches('/');
                let subject = if path.is_empty() { "the configuration" } else { path };
                fault.masked_with(subject).to_string()
            })
            .collect();
        if faults.is_empty() { Ok(()) } else { Err(Error::Invalid(faults.join("; "))) }
    }
}

/// Compiles `schema` without any malformed keyword that Kandev does not read, such as the
/// `required: true` inside a property of older drafts. Kandev would save in spite of it.
fn validator(mut schema: Value) -> Result<Validator, Error> {
    let mut left_out = 0;
    loop {
        let error = match jsonschema::validator_for(&schema) {
            Ok(validator) => return Ok(validator),
            Err(error) => error,
        };
        let at = error.instance_path().as_str();
        let (parent, keyword) = at.rsplit_once('/').unwrap_or_default();
        let is_ignored = !matches!(at, "/required" | "/properties")
            && !matches!(keyword, "type" | "enum")
            && !parent.ends_with("/properties");
        let holder = schema.pointer_mut(parent).and_then(Value::as_object_mut);
        left_out += 1;
        if !is_ignored
            || left_out > MAX_MALFORMED_KEYWORDS
            || holder.and_then(|keywords| keywords.shift_remove(keyword)).is_none()
        {
            let cause = format!("the manifest's config_schema{at} is invalid: {error}");
            return Err(Error::Invalid(cause));
        }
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
