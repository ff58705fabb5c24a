//! Finds misspellings that would silently remove a protection.
//!
//! Unknown keys are ignored, so `acess: authenticated` would leave a webhook public, and
//! `secert: true` would show a password.

use serde_json::{Map, Value};

/// A word that protects something, and how many edits away another still counts as a slip for it.
/// Only one is allowed where other real words lie close, such as `select` to `secret`.
type Protected = (&'static str, usize);

const IN_MANIFEST: [Protected; 1] = [("config_schema", 2)];
const IN_ROUTE: [Protected; 2] = [("access", 2), ("max_body_bytes", 2)];
const IN_SCHEMA: [Protected; 3] = [("secret", 1), ("format", 1), ("properties", 2)];
const PASSWORD: Protected = ("password", 2);

/// Names the first such misspelling in `manifest`.
pub(super) fn check(manifest: &Map<String, Value>) -> Result<(), String> {
    check_keys("", manifest, &IN_MANIFEST)?;
    for kind in ["webhooks", "actions"] {
        let routes = manifest.get(kind).and_then(Value::as_array).into_iter().flatten();
        for (index, route) in routes.enumerate() {
            let Some(route) = route.as_object() else { continue };
            check_keys(&format!("{kind}[{index}]."), route, &IN_ROUTE)?;
        }
    }
    manifest.get("config_schema").map_or(Ok(()), |schema| check_schema("config_schema.", schema))
}

fn check_schema(path: &str, schema: &Value) -> Result<(), String> {
    let Some(keywords) = schema.as_object() else { return Ok(()) };
    check_keys(path, keywords, &IN_SCHEMA)?;
    if let Some(format) = schema["format"].as_str().filter(|format| is_slip(format, PASSWORD)) {
        return Err(format!("{path}format is {format:?}, which hides nothing; write \"password\""));
    }
    for (keyword, value) in keywords {
        let inner: Vec<(String, &Value)> = match (keyword.as_str(), value) {
            // The keys under these are the author's own names, not keywords.
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(all)) => {
                all.iter().map(|(name, schema)| (format!(".{name}"), schema)).collect()
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(all)) => {
                all.iter().enumerate().map(|(at, schema)| (format!("[{at}]"), schema)).collect()
            }
            ("items" | "additionalProperties", schema) => vec![(String::new(), schema)],
            _ => continue,
        };
        for (step, schema) in inner {
            check_schema(&format!("{path}{keyword}{step}."), schema)?;
        }
    }
    Ok(())
}

fn check_keys(path: &str, keys: &Map<String, Value>, words: &[Protected]) -> Result<(), String> {
    for &protected @ (word, _) in words.iter().filter(|(word, _)| !keys.contains_key(*word)) {
        if let Some(key) = keys.keys().find(|key| is_slip(key, protected)) {
            return Err(format!("{path}{key} would be ignored; write `{word}`, or remove it"));
        }
    }
    Ok(())
}

/// Differences of case and punctuation count for nothing, so `maxBodyBytes` is a slip too.
fn is_slip(written: &str, (word, edits): Protected) -> bool {
    let plain = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    written != word && strsim::osa_distance(&plain(written), &plain(word)) <= edits
}
