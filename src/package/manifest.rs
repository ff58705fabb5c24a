//! `manifest.yaml`: what a plugin declares. Keys that we do not know are kept and do nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value, json};

use super::error::At;
use super::{Error, Schema, yaml};

const DEFAULT_BODY_BYTES: usize = 4 << 20;
const MAX_BODY_BYTES: usize = 16 << 20;

/// A plugin's manifest.
#[derive(Clone, Debug)]
pub struct Manifest {
    declared: Declared,
    document: Map<String, Value>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
struct Declared {
    #[serde(deserialize_with = "id")]
    id: String,
    #[serde(deserialize_with = "version")]
    version: String,
    #[serde(deserialize_with = "api_version")]
    api_version: u8,
    runtime: Runtime,
    #[serde(default, deserialize_with = "or_default")]
    capabilities: Capabilities,
    #[serde(default, deserialize_with = "or_default")]
    webhooks: Vec<Route>,
    #[serde(default, deserialize_with = "or_default")]
    actions: Vec<Route>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
struct Runtime {
    executables: BTreeMap<String, Executable>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
struct Executable(#[serde(deserialize_with = "executable")] PathBuf);

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
struct Capabilities {
    #[serde(deserialize_with = "or_default")]
    agent_invoke: bool,
    #[serde(deserialize_with = "or_default")]
    api_read: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    events: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
struct Route {
    key: String,
    scope: Option<String>,
    resource_scope: Option<String>,
    #[serde(default, deserialize_with = "access")]
    access: Option<String>,
    #[serde(default, deserialize_with = "body_limit")]
    max_body_bytes: usize,
}

impl Route {
    fn limit(&self) -> usize {
        if self.max_body_bytes == 0 { DEFAULT_BODY_BYTES } else { self.max_body_bytes }
    }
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
            names.extend((value == true).then(|| name.clone()));
        }
        names
    }

    /// Whether it may list agent profiles.
    pub fn reads_profiles(&self) -> bool {
        self.declared.capabilities.api_read.iter().any(|name| name == "agent_profiles")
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
        let route = self.route("webhook", &self.declared.webhooks, key)?;
        let access = route.access.as_deref();
        Ok(Webhook {
            authenticated: access.map_or(self.declared.api_version > 1, |named| named != "public"),
            max_body_bytes: route.limit(),
        })
    }

    /// The action with this key.
    pub fn action(&self, key: &str) -> Result<Action, Error> {
        let route = self.route("action", &self.declared.actions, key)?;
        let scope = route.scope.clone().or(route.resource_scope.clone()).unwrap_or_default();
        Ok(Action { scope, max_body_bytes: route.limit() })
    }

    /// Checks that it subscribes to events of this type.
    pub(crate) fn check_subscription(&self, event_type: &str) -> Result<(), Error> {
        let found = self.subscribes_to(event_type).then_some(());
        found.ok_or_else(|| {
            self.undeclared("event", event_type, self.declared.capabilities.events.iter())
        })
    }

    /// Whether it subscribes to events of this type. In a pattern, `*` stands for one part.
    pub fn subscribes_to(&self, event_type: &str) -> bool {
        let matches = |pattern: &String| {
            let (wanted, parts) = (pattern.split('.'), event_type.split('.'));
            wanted.clone().count() == parts.clone().count()
                && wanted.zip(parts).all(|(wanted, part)| wanted == "*" || wanted == part)
        };
        self.declared.capabilities.events.iter().any(matches)
    }

    fn route<'a>(&self, kind: &str, routes: &'a [Route], key: &str) -> Result<&'a Route, Error> {
        routes
            .iter()
            .find(|route| route.key == key)
            .ok_or_else(|| self.undeclared(kind, key, routes.iter().map(|route| &route.key)))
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

/// An ID names files in the store, so it must not collide with another plugin's.
pub(crate) fn is_valid_id(id: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    id.starts_with(alphanumeric)
        && id.len() <= 200
        && id.chars().all(|c| alphanumeric(c) || "._-".contains(c))
        && !id.ends_with(".config")
        && !id.ends_with(".yml")
}

/// A version names a folder beside the plugin's `data`.
pub(crate) fn is_valid_version(version: &str) -> bool {
    (1..=200).contains(&version.len())
        && !version.starts_with('.')
        && !version.contains(|c: char| c.is_control() || c == '/' || c == '\\')
        && !version.eq_ignore_ascii_case("data")
}

/// `path` without `./`, unless it could leave the folder that it is joined to.
pub(super) fn confined(path: &Path) -> Option<PathBuf> {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    parts.map(|part| matches!(part, Component::Normal(_)).then_some(part)).collect()
}

fn checked<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    yaml: D,
    is_valid: impl FnOnce(&T) -> bool,
    rule: &str,
) -> Result<T, D::Error> {
    Some(T::deserialize(yaml)?).filter(is_valid).ok_or_else(|| D::Error::custom(rule))
}

fn id<'de, D: Deserializer<'de>>(yaml: D) -> Result<String, D::Error> {
    let rule = "id must match [a-z0-9][a-z0-9._-]* and not end in .config or .yml";
    checked(yaml, |id: &String| is_valid_id(id), rule)
}

fn version<'de, D: Deserializer<'de>>(yaml: D) -> Result<String, D::Error> {
    let rule = "version must be one folder name, with no leading dot, other than \"data\"";
    checked(yaml, |version: &String| is_valid_version(version), rule)
}

fn api_version<'de, D: Deserializer<'de>>(yaml: D) -> Result<u8, D::Error> {
    checked(yaml, |version| matches!(version, 1 | 2), "api_version must be 1 or 2")
}

fn executable<'de, D: Deserializer<'de>>(yaml: D) -> Result<PathBuf, D::Error> {
    let inside = confined(&PathBuf::deserialize(yaml)?).filter(|path| path.file_name().is_some());
    inside
        .ok_or_else(|| D::Error::custom("an executable must be a path inside the plugin's folder"))
}

fn access<'de, D: Deserializer<'de>>(yaml: D) -> Result<Option<String>, D::Error> {
    let is_valid = |access: &Option<String>| {
        matches!(access.as_deref(), None | Some("" | "public" | "authenticated"))
    };
    let access = checked(yaml, is_valid, "access must be public or authenticated")?;
    Ok(access.filter(|access| !access.is_empty()))
}

fn body_limit<'de, D: Deserializer<'de>>(yaml: D) -> Result<usize, D::Error> {
    let rule = format!("max_body_bytes must be at most {MAX_BODY_BYTES}");
    let limit = checked(yaml, |limit: &Option<usize>| *limit <= Some(MAX_BODY_BYTES), &rule)?;
    Ok(limit.unwrap_or_default())
}

/// A key with nothing after it is the same as no key.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    yaml: D,
) -> Result<T, D::Error> {
    Option::deserialize(yaml).map(Option::unwrap_or_default)
}
