//! `manifest.yaml`: what a plugin declares. Keys that we do not know are kept and do nothing.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Map, Value, json};

use super::declared::Declared;
use super::error::At;
use super::{Error, Schema, misspelling, yaml};

const DEFAULT_BODY_BYTES: usize = 4 << 20;
/// Room in a plugin's record for the fields that the store adds to its manifest.
const RECORD_MARGIN_BYTES: usize = 8 << 10;

/// A plugin's manifest.
#[derive(Clone, Debug)]
pub struct Manifest {
    declared: Declared,
    document: Map<String, Value>,
}

/// A declared webhook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Webhook {
    /// Whether a request needs the host's token.
    pub authenticated: bool,
    /// The largest body.
    pub max_body_bytes: usize,
}

/// A declared action.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Action {
    /// What it is about: `workspace`, `task` or `repository`. Its context names that.
    pub scope: String,
    /// The largest body.
    pub max_body_bytes: usize,
}

impl Manifest {
    /// Its name in a package.
    pub const FILE: &str = "manifest.yaml";

    /// The top-level keys that have an effect here.
    pub(crate) const KEYS: [&str; 8] = [
        "id",
        "version",
        "api_version",
        "runtime",
        "capabilities",
        "webhooks",
        "actions",
        "config_schema",
    ];

    /// Reads the manifest at `path`.
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::parse(&yaml::read(path).at(path)?).at(path)
    }

    /// Parses a manifest. An error gives the line and the cause.
    pub fn parse(text: &[u8]) -> Result<Self, serde_saphyr::Error> {
        let declared: Declared = yaml::typed(text)?;
        let mut document = yaml::mapping(text)?;
        let typed = json!(declared);
        document.iter_mut().for_each(|(key, value)| restore_text(value, &typed[key]));
        Ok(Self { declared, document })
    }

    /// Parses the manifest of a plugin that is being packed or installed. Unlike a stored record, it
    /// is also refused for a dangerous misspelling, or if no record could hold it.
    pub(super) fn parse_new(text: &[u8]) -> Result<Self, String> {
        let manifest = Self::parse(text).map_err(|error| error.to_string())?;
        misspelling::check(&manifest.document)?;
        match yaml::write(&manifest.document) {
            Ok(record) if record.len() + RECORD_MARGIN_BYTES <= yaml::MAX_BYTES => Ok(manifest),
            _ => Err("is too large to store, with its aliases written out".into()),
        }
    }

    /// The plugin's ID.
    pub fn id(&self) -> &str {
        &self.declared.id
    }

    /// The plugin's version.
    pub fn version(&self) -> &str {
        &self.declared.version
    }

    /// Every key, known or not.
    pub fn document(&self) -> &Map<String, Value> {
        &self.document
    }

    /// The schema of its configuration.
    pub fn schema(&self) -> Schema<'_> {
        Schema::new(self.document.get("config_schema"))
    }

    /// Whether it may make utility calls.
    pub fn agent_invoke(&self) -> bool {
        self.declared.capabilities.agent_invoke
    }

    /// Each capability that it declares, named as in a refusal: `state`, `api_read:tasks`.
    pub fn capabilities(&self) -> BTreeSet<String> {
        let declared = self.document.get("capabilities").and_then(Value::as_object);
        let mut names = BTreeSet::new();
        for (name, value) in declared.into_iter().flatten() {
            let items = value.as_array().into_iter().flatten().filter_map(Value::as_str);
            names.extend(items.map(|item| format!("{name}:{item}")));
            names.extend((yaml::boolean(value) == Some(true)).then(|| name.clone()));
        }
        names
    }

    /// This platform's name under `runtime.executables`, in Go's spelling.
    pub fn platform() -> String {
        let os = std::env::consts::OS.replace("macos", "darwin");
        let arch = std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
        format!("{os}-{arch}")
    }

    /// This platform's executable, relative to the plugin's folder.
    pub fn executable(&self) -> Result<&Path, Error> {
        let platform = Self::platform();
        let found = self.declared.runtime.executables.get(&platform);
        let missing = || format!("runtime.executables has no entry for {platform}");
        found.map(|path| path.0.as_path()).ok_or_else(missing).at(Self::FILE)
    }

    /// The executables of all platforms.
    pub(super) fn executables(&self) -> impl Iterator<Item = &Path> {
        self.declared.runtime.executables.values().map(|path| path.0.as_path())
    }

    /// The webhook with this key.
    pub fn webhook(&self, key: &str) -> Result<Webhook, Error> {
        let all = self.declared.webhooks.iter().flatten();
        let keys = all.clone().filter_map(|webhook| webhook.key.as_ref());
        let found = all.clone().find(|webhook| webhook.key.as_deref() == Some(key));
        let webhook = found.ok_or_else(|| self.undeclared("webhook", key, keys))?;
        let access = webhook.access.as_deref();
        Ok(Webhook {
            authenticated: access.map_or(self.declared.api_version > 1, |named| named != "public"),
            max_body_bytes: body_limit(webhook.max_body_bytes),
        })
    }

    /// The action with this key.
    pub fn action(&self, key: &str) -> Result<Action, Error> {
        let all = self.declared.actions.iter().flatten();
        let found = all.clone().find(|action| action.key == key);
        let action = found.ok_or_else(|| self.undeclared("action", key, all.map(|a| &a.key)))?;
        let mut scopes = [&action.scope, &action.resource_scope].into_iter().map(yaml::text);
        let scope = scopes.find(|scope| !scope.is_empty()).unwrap_or_default();
        Ok(Action { scope, max_body_bytes: body_limit(action.max_body_bytes) })
    }

    /// Checks that it subscribes to events of this type.
    pub(crate) fn check_subscription(&self, event_type: &str) -> Result<(), Error> {
        let found = self.subscribes_to(event_type).then_some(());
        let patterns = self.declared.capabilities.events.iter().flatten();
        found.ok_or_else(|| self.undeclared("event", event_type, patterns))
    }

    /// Whether it subscribes to events of this type. In a pattern, `*` stands for one part.
    pub fn subscribes_to(&self, event_type: &str) -> bool {
        let matches = |pattern: &String| {
            let (wanted, parts) = (pattern.split('.'), event_type.split('.'));
            wanted.clone().count() == parts.clone().count()
                && wanted.zip(parts).all(|(wanted, part)| wanted == "*" || wanted == part)
        };
        self.declared.capabilities.events.iter().flatten().any(matches)
    }

    fn undeclared<'a>(
        &self,
        kind: &str,
        key: &str,
        others: impl Iterator<Item = &'a String>,
    ) -> Error {
        let others = Vec::from_iter(others);
        Error::Undeclared(format!(
            "the manifest of {:?} declares no {kind} {key:?}, only {others:?}",
            self.id()
        ))
    }
}

/// Untyped, `version: 1.10` is the number 1.1, which a rewrite would store.
fn restore_text(untyped: &mut Value, typed: &Value) {
    match untyped {
        Value::Object(members) => {
            members.iter_mut().for_each(|(key, value)| restore_text(value, &typed[key]));
        }
        Value::Array(items) => {
            items.iter_mut().enumerate().for_each(|(at, item)| restore_text(item, &typed[at]));
        }
        scalar if typed.is_string() => *scalar = typed.clone(),
        _ => {}
    }
}

fn body_limit(declared: usize) -> usize {
    if declared == 0 { DEFAULT_BODY_BYTES } else { declared }
}
