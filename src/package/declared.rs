//! The keys of a manifest that have an effect here, each checked as it is read.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::names::{confined, is_valid_id, is_valid_version};

const MAX_BODY_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct Declared {
    #[serde(deserialize_with = "id")]
    pub(super) id: String,
    #[serde(deserialize_with = "version")]
    pub(super) version: String,
    #[serde(deserialize_with = "api_version")]
    pub(super) api_version: usize,
    pub(super) runtime: Runtime,
    #[serde(default, deserialize_with = "or_default")]
    pub(super) capabilities: Capabilities,
    #[serde(default, deserialize_with = "or_default")]
    pub(super) webhooks: Vec<Option<DeclaredWebhook>>,
    #[serde(default, deserialize_with = "or_default")]
    pub(super) actions: Vec<Option<DeclaredAction>>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct Runtime {
    pub(super) executables: BTreeMap<String, Executable>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct Executable(#[serde(deserialize_with = "executable")] pub(super) PathBuf);

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Capabilities {
    #[serde(deserialize_with = "or_default")]
    pub(super) agent_invoke: bool,
    /// Read so that a value which is no list is refused with its line.
    #[serde(deserialize_with = "or_default")]
    api_read: Vec<Option<String>>,
    #[serde(deserialize_with = "or_default")]
    pub(super) events: Vec<Option<String>>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct DeclaredWebhook {
    pub(super) key: Option<String>,
    #[serde(deserialize_with = "webhook_access")]
    pub(super) access: Option<String>,
    #[serde(deserialize_with = "body_limit")]
    pub(super) max_body_bytes: usize,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct DeclaredAction {
    pub(super) key: String,
    /// Only checked: here every action comes from the operator.
    #[serde(default, deserialize_with = "action_access")]
    access: Option<String>,
    #[serde(default)]
    pub(super) scope: Value,
    /// An older name of `scope`.
    #[serde(default)]
    pub(super) resource_scope: Value,
    #[serde(default, deserialize_with = "body_limit")]
    pub(super) max_body_bytes: usize,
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

fn api_version<'de, D: Deserializer<'de>>(yaml: D) -> Result<usize, D::Error> {
    let version = whole_number(&Value::deserialize(yaml)?).filter(|number| matches!(number, 1 | 2));
    version.ok_or_else(|| D::Error::custom("api_version must be 1 or 2"))
}

fn executable<'de, D: Deserializer<'de>>(yaml: D) -> Result<PathBuf, D::Error> {
    let inside = confined(&PathBuf::deserialize(yaml)?).filter(|path| path.file_name().is_some());
    inside
        .ok_or_else(|| D::Error::custom("an executable must be a path inside the plugin's folder"))
}

fn webhook_access<'de, D: Deserializer<'de>>(yaml: D) -> Result<Option<String>, D::Error> {
    access(yaml, &["public", "authenticated"], "access must be public or authenticated")
}

fn action_access<'de, D: Deserializer<'de>>(yaml: D) -> Result<Option<String>, D::Error> {
    access(yaml, &["public", "authenticated", "admin"], "access must be authenticated or admin")
}

fn access<'de, D: Deserializer<'de>>(
    yaml: D,
    allowed: &[&str],
    rule: &str,
) -> Result<Option<String>, D::Error> {
    let access = Option::<String>::deserialize(yaml)?.filter(|access| !access.is_empty());
    let is_valid = access.as_deref().is_none_or(|access| allowed.contains(&access));
    is_valid.then_some(access).ok_or_else(|| D::Error::custom(rule))
}

fn body_limit<'de, D: Deserializer<'de>>(yaml: D) -> Result<usize, D::Error> {
    let limit = Option::<Value>::deserialize(yaml)?.map_or(Some(0), |value| whole_number(&value));
    let rule = format!("max_body_bytes must be a whole number of at most {MAX_BODY_BYTES}");
    limit.filter(|limit| *limit <= MAX_BODY_BYTES).ok_or_else(|| D::Error::custom(rule))
}

/// A count in any of YAML's spellings, such as `1e6` or `2.0`, or in quotes.
fn whole_number(value: &Value) -> Option<usize> {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
    (number >= 0.0 && number.fract() == 0.0).then_some(number as usize)
}

/// A key with nothing after it is the same as no key.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    yaml: D,
) -> Result<T, D::Error> {
    Option::deserialize(yaml).map(Option::unwrap_or_default)
}
