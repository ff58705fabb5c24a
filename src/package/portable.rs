//! Rules of Kandev's that this host does without. A package must keep them to install there.

use std::collections::HashSet;

use serde_json::Value;

const MAX_PUBLIC_BODY_BYTES: u64 = 4 << 20;
const MAX_ACTION_BODY_BYTES: u64 = 1 << 20;

/// What Kandev needs that `manifest`, as it was written, lacks.
pub(super) fn unmet_needs(manifest: &Value) -> Vec<&'static str> {
    let routes = |kind: &str| manifest[kind].as_array().into_iter().flatten();
    let has_distinct_keys = |kind| {
        let mut seen = HashSet::new();
        routes(kind).all(|route| seen.insert(&route["key"]))
    };
    let executables = manifest["runtime"]["executables"].as_object();
    let mut paths = executables.into_iter().flatten().filter_map(|(_, path)| path.as_str());
    let is_clean = |path: &str| path.split('/').all(|part| !matches!(part, "" | "."));
    let is_small_or_authenticated = |webhook: &Value| {
        let by_default = manifest["api_version"] != 1;
        webhook["max_body_bytes"].as_u64() <= Some(MAX_PUBLIC_BODY_BYTES)
            || webhook["access"].as_str().map_or(by_default, |access| access != "public")
    };
    let is_complete = |action: &Value| {
        action["scope"].is_string()
            && matches!(action["max_body_bytes"].as_u64(), Some(1..=MAX_ACTION_BODY_BYTES))
    };
    let needs = [
        (manifest["api_version"].is_number(), "api_version without quotes"),
        (manifest["runtime"]["type"] == "binary", "`type: binary` under runtime"),
        (paths.all(is_clean), "executables' paths without `./` or `//`"),
        (has_distinct_keys("webhooks"), "a different key for each webhook"),
        (routes("webhooks").all(is_small_or_authenticated), "authenticated access above 4 MiB"),
        (routes("actions").all(is_complete), "each action's scope, and max_body_bytes up to 1 MiB"),
    ];
    needs.into_iter().filter_map(|(is_met, need)| (!is_met).then_some(need)).collect()
}
