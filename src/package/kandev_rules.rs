//! Rules of Kandev 0.95.1 that this host does without. A package must keep them to install there.
//!
//! Each rule is a test and the words that complete "Kandev needs".

use std::collections::HashSet;

use serde_json::Value;

use super::names::is_identifier;
use super::yaml::{boolean, text};

const MAX_PUBLIC_BODY_BYTES: f64 = (4 << 20) as f64;
const MAX_ACTION_BODY_BYTES: f64 = (1 << 20) as f64;
/// The first release that has admin actions and lets a plugin read messages.
const ADMIN_AND_MESSAGES_SINCE: [u64; 3] = [0, 91, 1];
const CATEGORIES: [&str; 5] = ["analytics", "automation", "canvas", "connector", "tools"];
const MODIFIERS: [&str; 7] = ["alt", "cmd", "ctrl", "meta", "mod", "option", "shift"];

/// Where Kandev expects each type. `*` stands for every item of a list.
const TEXTS: &str = "display_name description author icon repo_url base_url min_kandev_version \
    categories.* repository_providers.* capabilities.api_write.* webhooks.*.description \
    webhooks.*.method actions.*.scope actions.*.resource_scope ui.bundle ui.styles.* \
    ui.pages.*.key ui.pages.*.title ui.pages.*.path";
const BOOLEANS: &str = "capabilities.agent_invoke capabilities.state capabilities.secrets \
    capabilities.auth capabilities.user_state capabilities.agent_conversation";
const NUMBERS: &str = "api_version webhooks.*.max_body_bytes actions.*.max_body_bytes";
const LISTS: &str = "categories repository_providers reference_sources auth_providers agent_tools \
    automation_conditions capabilities.api_write ui.styles ui.pages ui.keybindings ui.web_apps";
const MAPPINGS: &str = "config_schema ui endpoints auth_providers.*";

type Rule = (bool, &'static str);

/// What Kandev needs that `manifest`, as it was written, lacks.
pub(super) fn unmet_needs(manifest: &Value) -> Vec<String> {
    let rules = [package(manifest), routes(manifest), interface(manifest), extensions(manifest)];
    let unmet = rules.into_iter().flatten().filter(|(is_met, _)| !is_met);
    wrong_types(manifest).into_iter().chain(unmet.map(|(_, need)| need.into())).collect()
}

fn wrong_types(manifest: &Value) -> Vec<String> {
    let mut needs = Vec::new();
    let mut expect = |paths: &str, has_type: fn(&Value) -> bool, form: &str| {
        let wrong = paths.split(' ').filter(|path| !all(manifest, path, has_type));
        needs.extend(wrong.map(|path| format!("{} {form}", path.replace(".*", "[]"))));
    };
    expect(TEXTS, |value| !value.is_array() && !value.is_object(), "as text");
    expect(BOOLEANS, |value| boolean(value).is_some(), "as true or false, without quotes");
    expect(NUMBERS, Value::is_number, "without quotes");
    expect(LISTS, Value::is_array, "as a list");
    expect(MAPPINGS, Value::is_object, "as a mapping");
    needs
}

fn package(manifest: &Value) -> Vec<Rule> {
    let executables = manifest["runtime"]["executables"].as_object();
    let mut paths = executables.into_iter().flatten().map(|(_, path)| text(path));
    let is_clean = |path: String| path.split('/').all(|part| !matches!(part, "" | "."));
    let endpoints = manifest["endpoints"].as_object().into_iter().flat_map(|all| all.values());
    let mut remote = endpoints.chain([&manifest["base_url"]]);
    let url = text(&manifest["repo_url"]).trim().to_lowercase();
    let is_resource = |name: &Value| is_identifier(&format!("a{}", text(name)), "_") && name != "";
    let reads_messages = !all(manifest, "capabilities.api_read.*", |name| name != "messages");
    vec![
        (!text(&manifest["version"]).contains(' '), "a version with no space"),
        (manifest["runtime"]["type"] == "binary", "`type: binary` under runtime"),
        (paths.all(is_clean), "executables' paths without `./` or `//`"),
        (remote.all(|value| text(value).is_empty()), "no base_url or endpoints"),
        (manifest["distribution"].is_null(), "no distribution, which is for canvases"),
        (
            url.is_empty() || url.starts_with("http://") || url.starts_with("https://"),
            "a repo_url that starts with https:// or http://",
        ),
        (
            all(manifest, "categories.*", |name| is_one_of(name, &CATEGORIES)),
            "categories from analytics, automation, canvas, connector and tools",
        ),
        (
            text(&manifest["min_kandev_version"]).trim().is_empty() || oldest(manifest).is_some(),
            "a min_kandev_version such as 0.95.1",
        ),
        (
            all(manifest, "capabilities.api_read.*", is_resource)
                && all(manifest, "capabilities.api_write.*", is_resource),
            "names of lower-case letters, digits and `_` under api_read and api_write",
        ),
        (
            !reads_messages || oldest(manifest) >= Some(ADMIN_AND_MESSAGES_SINCE),
            "a min_kandev_version of 0.91.1 or more to read messages",
        ),
    ]
}

fn routes(manifest: &Value) -> Vec<Rule> {
    let is_small_or_authenticated = |webhook: &Value| {
        let access = text(&webhook["access"]);
        webhook["max_body_bytes"].as_f64() <= Some(MAX_PUBLIC_BODY_BYTES)
            || access == "authenticated"
            || access.is_empty() && manifest["api_version"].as_f64() == Some(2.0)
    };
    let has_scope = |action: &Value| {
        let mut scopes = vec![&action["scope"], &action["resource_scope"]];
        scopes.retain(|scope| !text(scope).is_empty());
        scopes.dedup();
        matches!(scopes[..], [scope] if is_one_of(scope, &["workspace", "task", "repository"]))
    };
    let has_limit = |action: &Value| {
        matches!(action["max_body_bytes"].as_f64(), Some(1.0..=MAX_ACTION_BODY_BYTES))
    };
    let actions = |test: &dyn Fn(&Value) -> bool| all(manifest, "actions.*", test);
    vec![
        (are_distinct(manifest, "webhooks", "key"), "a different key for each webhook"),
        (
            all(manifest, "webhooks.*", is_small_or_authenticated),
            "authenticated access above 4 MiB",
        ),
        (are_distinct(manifest, "actions", "key"), "a different key for each action"),
        (
            actions(&|action| is_identifier(&text(&action["key"]), "._-")),
            "each action's key to match [a-z0-9][a-z0-9._-]*",
        ),
        (actions(&has_scope), "each action's scope: workspace, task or repository"),
        (actions(&has_limit), "each action's max_body_bytes, up to 1 MiB"),
        (
            actions(&|action| action["access"] != "public"),
            "each action's access to be authenticated or admin",
        ),
        (
            actions(&|action| action["access"] != "admin")
                || oldest(manifest) >= Some(ADMIN_AND_MESSAGES_SINCE),
            "a min_kandev_version of 0.91.1 or more for an action with admin access",
        ),
    ]
}

fn interface(manifest: &Value) -> Vec<Rule> {
    let ui = &manifest["ui"];
    let is_rooted = |path: &Value| text(path).starts_with('/');
    let has_surface =
        |page: &Value| is_one_of(&page["surface"], &["settings", "task-panel", "main-nav"]);
    let is_keybinding = |binding: &Value| {
        let combination = text(&binding["default"]).to_lowercase();
        let (modifiers, keys): (Vec<_>, Vec<_>) =
            combination.split('+').map(str::trim).partition(|part| MODIFIERS.contains(part));
        is_rooted(&ui["bundle"])
            && is_identifier(&text(&binding["id"]), "-")
            && has_texts(binding, &["description"])
            && matches!(keys[..], [key] if is_identifier(key, ""))
            && (boolean(&binding["allow_in_editor"]) != Some(true)
                || modifiers.iter().any(|modifier| *modifier != "shift"))
    };
    let is_web_app = |app: &Value| {
        is_identifier(&text(&app["key"]), "._-")
            && has_texts(app, &["title", "entry"])
            && !app["placements"][0].is_null()
    };
    vec![
        (
            all(ui, "bundle", |path| path == "" || is_rooted(path))
                && all(ui, "styles.*", is_rooted),
            "paths that start with `/` in ui.bundle and ui.styles",
        ),
        (all(ui, "pages.*", has_surface), "each page's surface: settings, task-panel or main-nav"),
        (
            all(ui, "keybindings.*", is_keybinding) && are_distinct(ui, "keybindings", "id"),
            "a ui.bundle, and for each keybinding its own lower-case id, a description, and a \
             default with one named key (and ctrl, cmd, mod or alt to work in the editor)",
        ),
        (
            all(ui, "web_apps.*", is_web_app),
            "each web app's lower-case key, title, entry and placements",
        ),
    ]
}

fn extensions(manifest: &Value) -> Vec<Rule> {
    let mut providers = HashSet::new();
    let are_providers = values(manifest, "repository_providers.*")
        .into_iter()
        .all(|name| is_identifier(&text(name), "._-") && providers.insert(name));
    let is_source = |source: &Value| {
        ["source", "provider", "kind"].iter().all(|key| is_identifier(&text(&source[key]), "._:-"))
            && has_texts(source, &["display_name", "kind_label"])
    };
    let is_tool = |tool: &Value| {
        let name = text(&tool["name"]);
        is_identifier(&name, "_")
            && name.len() <= 32
            && (1..=1024).contains(&text(&tool["description"]).len())
            && !tool["surfaces"][0].is_null()
            && all(tool, "surfaces.*", |name| is_one_of(name, &["kanban-task", "office-task"]))
            && tool["input_schema"]["type"] == "object"
    };
    let is_condition = |condition: &Value| {
        is_identifier(&text(&condition["key"]), "._-")
            && has_texts(condition, &["label"])
            && condition["access"] == "public"
            && condition["config_schema"]["type"] == "object"
    };
    vec![
        (are_providers, "different, lower-case names under repository_providers"),
        (
            all(manifest, "reference_sources.*", is_source)
                && are_distinct(manifest, "reference_sources", "source"),
            "for each reference source its own lower-case source, a provider, a kind, a \
             display_name and a kind_label",
        ),
        (
            all(manifest, "agent_tools.*", is_tool)
                && are_distinct(manifest, "agent_tools", "name"),
            "for each agent tool its own lower-case name, a description, surfaces (kanban-task, \
             office-task) and an input_schema of type object",
        ),
        (
            all(manifest, "automation_conditions.*", is_condition),
            "each automation condition's lower-case key, label, `access: public` and config_schema",
        ),
    ]
}

/// The release that `min_kandev_version` names.
fn oldest(manifest: &Value) -> Option<[u64; 3]> {
    let written = text(&manifest["min_kandev_version"]);
    let mut release = [0; 3];
    for (at, part) in written.trim().trim_start_matches('v').split('.').enumerate() {
        *release.get_mut(at)? = part.parse().ok()?;
    }
    Some(release)
}

/// The values at a dotted path. Kandev reads a null as if it were not there.
fn values<'a>(root: &'a Value, path: &str) -> Vec<&'a Value> {
    path.split('.').fold(vec![root], |found, step| {
        let inside = found.into_iter().flat_map(|value| match value {
            Value::Array(items) if step == "*" => items.as_slice(),
            _ => std::slice::from_ref(&value[step]),
        });
        inside.filter(|value| !value.is_null()).collect()
    })
}

fn all(root: &Value, path: &str, test: impl Fn(&Value) -> bool) -> bool {
    values(root, path).into_iter().all(test)
}

fn are_distinct(root: &Value, list: &str, key: &str) -> bool {
    let mut seen = HashSet::new();
    values(root, &format!("{list}.*")).into_iter().all(|item| seen.insert(text(&item[key])))
}

fn is_one_of(value: &Value, names: &[&str]) -> bool {
    names.iter().any(|name| value == name)
}

fn has_texts(item: &Value, keys: &[&str]) -> bool {
    keys.iter().all(|key| !text(&item[key]).trim().is_empty())
}
