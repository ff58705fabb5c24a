//! Generated plugins: we install what the real Kandev installs, and pack exactly what it installs.

use std::fs;

use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;
use spec_tests::e2e::{Kandev, Scratch, in_loopback_namespace};
use utility_host::host::Store;
use utility_host::package::{Manifest, pack};

use crate::packages::{gzip, listed};
use crate::scratch;

/// Each line is a place in the plugin, then what may stand there. `-` leaves the key out. The first
/// is what a plain plugin has.
const PLACES: &str = r#"
id: p | P | p.config | 1-a_b.c | -
version: 1.0.0 | 1.10 | 1 0 | é+b | true | "" | a/b | -
api_version: 1 | 2 | 2.0 | "1" | 3 | -
runtime.type: binary | remote | -
runtime.executables.other: - | absent | ./run | ../run | a//b | ""
min_kandev_version: - | 0.91.1 | v0.95 | 0.91.0 | 0.90 | 0.91.1-rc1 | 0.9.0.1 | latest | ""
display_name: - | Notes | 1 | null | [a]
author: - | {name: a}
categories: - | [tools, tools] | [analytics, automation, canvas, connector] | [games] | tools
repo_url: - | HTTPS://a | ftp://a | a
base_url: - | "" | http://a
endpoints: - | {} | {health: /h}
distribution: - | {}
unknown: - | [a] | {1: a} | &a b
config_schema: - | {} | {properties: {a: {type: string, required: true}}} | [] | a
capabilities.agent_invoke: - | true | yes | "true" | 1
capabilities.state: - | True | "on" | "false" | [a]
capabilities.api_read: - | [tasks, null] | [messages] | [Tasks] | [a-b] | [""] | tasks
capabilities.api_write: - | [messages] | ["*"] | tasks
capabilities.events: - | [task.*, ""] | [1, null] | a
webhooks.key: a | A b | 1 | - | twin
webhooks.access: - | public | authenticated | "" | admin | Public
webhooks.method: - | PUT | [GET]
webhooks.max_body_bytes: - | 0 | 4194304 | 4194305 | 16777216 | 16777217 | 1e3 | 0x10 | "5" | -1
actions.key: a | 1a.b-c_d | doIt | _a | "" | - | twin
actions.scope: task | workspace | repository | global | Task | "" | -
actions.resource_scope: - | task | workspace
actions.access: - | admin | authenticated | "" | public
actions.max_body_bytes: 1 | 1048576 | 1048577 | 0 | 1.0 | 1_000 | "1" | -
ui.bundle: - | /b.js | b.js | ""
ui.styles: - | [/a.css] | [a.css] | a
ui.pages: - | [{key: a, surface: main-nav}] | [{key: a, surface: top}] | [{key: a}]
ui.keybindings: - | [{id: a, description: d, default: Mod+K}] | [{id: a, description: d, default: mod}] | [{id: A, description: d, default: k}] | [{id: a, description: d, default: shift+k, allow_in_editor: true}]
ui.web_apps: - | [{key: A}]
repository_providers: - | [a, b] | [a, a] | [A]
reference_sources: - | [{source: a, provider: b, kind: c, display_name: d, kind_label: e}] | [{source: a, provider: b, kind: c}]
agent_tools: - | [{name: a, description: d, surfaces: [kanban-task], input_schema: {type: object}}] | [{name: a-b, description: d, surfaces: [kanban-task], input_schema: {type: object}}] | [{name: a}]
automation_conditions: - | [{key: a}]
auth_providers: - | [{id: a}] | a
file: - | ui/é.js | *a | a b | a\b | data/a | checksums.txt.sig
"#;

/// How many plugins depart from the plain one in several places at once.
const COMBINATIONS: usize = 300;

/// A place, and what stands there in place of the plain value.
type Change = (&'static str, &'static str);

fn places() -> impl Iterator<Item = (&'static str, Vec<&'static str>)> {
    let lines = PLACES.lines().filter_map(|line| line.split_once(": "));
    lines.map(|(place, values)| (place, values.split(" | ").collect()))
}

fn changes(prefixes: &[&str]) -> Vec<Change> {
    let wanted = places().filter(|(place, _)| prefixes.iter().any(|it| place.starts_with(it)));
    wanted
        .flat_map(|(place, all)| all.into_iter().skip(1).map(move |value| (place, value)))
        .collect()
}

/// Every single change, every pair among places whose rules meet, and then random sets.
fn cases() -> Vec<Vec<Change>> {
    let mut cases = vec![vec![]];
    cases.extend(changes(&[""]).into_iter().map(|change| vec![change]));
    for (these, those) in [
        (&["min_kandev_version"][..], &["actions.access", "capabilities.api_read"][..]),
        (&["webhooks.max_body_bytes"], &["webhooks.access", "api_version"]),
        (&["actions.scope"], &["actions.resource_scope"]),
        (&["ui.bundle"], &["ui.keybindings"]),
    ] {
        for first in changes(these) {
            cases.extend(changes(those).into_iter().map(|second| vec![first, second]));
        }
    }
    let sets = proptest::collection::vec(subsequence(changes(&[""]), 2..5), COMBINATIONS);
    cases.extend(sets.new_tree(&mut TestRunner::deterministic()).unwrap().current());
    cases
}

fn files(changes: &[Change]) -> Vec<(&'static str, String)> {
    let chosen = Vec::from_iter(places().filter_map(|(place, values)| {
        let change = changes.iter().find(|(changed, _)| *changed == place);
        Some((place, change.map_or(values[0], |(_, value)| value)))
            .filter(|(_, value)| *value != "-")
    }));
    let under = |prefix: &str, indent: &str| -> String {
        let keys =
            chosen.iter().filter_map(|(place, value)| Some((place.strip_prefix(prefix)?, value)));
        let own = keys.filter(|(key, _)| !key.contains('.') && *key != "file");
        own.map(|(key, value)| format!("{indent}{key}: {value}\n")).collect()
    };
    let manifest = format!(
        "{}runtime:\n{}  executables:\n    {}: run\n{}capabilities:\n{}ui:\n{}\
         webhooks:\n- key: twin\n- description: d\n{}\
         actions:\n- {{key: twin, scope: task, max_body_bytes: 1}}\n-\n{}",
        under("", ""),
        under("runtime.", "  "),
        Manifest::platform(),
        under("runtime.executables.", "    "),
        under("capabilities.", "  "),
        under("ui.", "  "),
        under("webhooks.", "  "),
        under("actions.", "  "),
    );
    let extra =
        chosen.iter().filter(|(place, _)| *place == "file").map(|(_, name)| (*name, "x".into()));
    [("manifest.yaml", manifest), ("run", "#!/bin/sh\n".into())].into_iter().chain(extra).collect()
}

/// Kandev's reason, if it refuses the package.
fn refusal(kandev: &Kandev, package: &[u8]) -> Option<String> {
    let id = match kandev.upload(package) {
        Ok(mut installed) => installed["plugin"]["id"].take(),
        Err(refusal) => return Some(refusal.to_string()),
    };
    kandev.api("DELETE", &format!("/api/plugins/{}", id.as_str().unwrap()), &json!({}));
    None
}

/// Whether Kandev installs the plugin, or else how we differ from it.
fn compare(scratch: &Scratch, kandev: &Kandev, changes: &[Change]) -> Result<bool, String> {
    let files = files(changes);
    let _ = fs::remove_dir_all(scratch.path("plugin"));
    for (name, content) in &files {
        scratch.write(&format!("plugin/{name}"), content);
    }
    let by_hand = gzip(&listed(&Vec::from_iter(files.iter().map(|(name, text)| (*name, &**text)))));
    let packed = pack(&scratch.path("plugin"), Some(&scratch.path("packed.tgz")));
    match (refusal(kandev, &by_hand), packed) {
        (Some(_), Err(_)) => Ok(false),
        (Some(reason), Ok(_)) => Err(format!("we pack what Kandev refuses: {reason}")),
        (None, Err(error)) => Err(format!("we do not pack what Kandev installs: {error}")),
        (None, Ok(packed)) => {
            let store = Store::open(&scratch.path("store")).unwrap();
            let installed = store.install(scratch.write("by-hand.tgz", by_hand).as_ref());
            installed.map_err(|error| format!("we refuse what Kandev installs: {error}"))?;
            let refused = refusal(kandev, &fs::read(packed).unwrap());
            refused.map_or(Ok(true), |reason| Err(format!("Kandev refuses our package: {reason}")))
        }
    }
}

#[test]
#[ignore = "needs Kandev"]
fn we_install_and_pack_the_plugins_that_kandev_installs_and_pack_no_other() {
    in_loopback_namespace(|| {
        let scratch = scratch();
        let kandev = Kandev::start(&scratch);
        let (mut installed, mut refused, mut differences) = (0, 0, Vec::new());
        for changes in cases() {
            match compare(&scratch, &kandev, &changes) {
                Ok(true) => installed += 1,
                Ok(false) => refused += 1,
                Err(difference) => differences.push(format!("{changes:?}: {difference}")),
            }
        }
        assert!(differences.is_empty(), "{}", differences.join("\n"));
        assert!(installed > 100 && refused > 100, "{installed} installed, {refused} refused");
    });
}
