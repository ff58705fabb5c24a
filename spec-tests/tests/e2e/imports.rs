//! The import rules, read from the tables under "Modules" in docs/architecture.md.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use spec_tests::e2e::repository;

use crate::import_graph::{Import, Source, imports};

/// What a file or folder in `src/` may import besides itself, and what it never may.
struct Rule {
    place: String,
    may: Vec<String>,
    never: Vec<String>,
}

/// The word for what a place that does no I/O may never import.
const IO: &str = "I/O";
const IO_PATHS: &str = "std::env std::fs std::io std::net std::os std::process std::thread \
    std::time::Instant std::time::SystemTime std::time::* std::* tokio rustix tempfile getrandom";

fn rules(page: &str) -> Vec<Rule> {
    let section = page.split("\n## ").find(|section| section.starts_with("Modules")).unwrap();
    let (mut rules, mut headings) = (Vec::new(), Vec::new());
    for line in section.lines().filter(|line| line.starts_with("| ") && !line.starts_with("| -")) {
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        if !cells[1].starts_with('`') {
            headings = cells;
            continue;
        }
        let column = |heading| {
            let at = headings.iter().position(|it| it.to_lowercase().contains(heading));
            at.map_or("", |at| cells[at])
        };
        let names = |cell: &str| -> Vec<String> {
            let quoted = cell.split('`').skip(1).step_by(2);
            quoted.chain(cell.contains(IO).then_some(IO)).map(String::from).collect()
        };
        let (may, never) = (column("may import"), column("never"));
        let rule = |place| Rule { place, may: names(may), never: names(never) };
        rules.extend(names(cells[1]).into_iter().map(rule));
    }
    rules
}

fn is_in(file: &str, place: &str) -> bool {
    Path::new(file).starts_with(place)
}

/// Why `import` breaks the rules, if it does.
fn objection(rules: &[Rule], import: &Import) -> Option<String> {
    let rules = || rules.iter().filter(|rule| is_in(&import.by, &rule.place));
    let mut may = rules().flat_map(|rule| rule.may.iter().chain([&rule.place]));
    let mut never = rules().flat_map(|rule| &rule.never);
    match &import.source {
        Source::External(path) => {
            let is_excepted = may.any(|allowed| allowed == path);
            let path = format!("{path}::");
            let is_io = IO_PATHS.split_whitespace().any(|io| path.starts_with(&format!("{io}::")));
            (is_io && !is_excepted && never.any(|place| place == IO))
                .then(|| "which does I/O".into())
        }
        Source::Glob(_) => Some("which hides the names that it takes".into()),
        Source::Item(file) | Source::Module(file) => {
            // A folder may be named on the way to something in it that is allowed.
            let named = file.strip_suffix("/mod.rs");
            let folder = named.filter(|_| matches!(import.source, Source::Module(_)));
            let leads_to = |place| folder.is_some_and(|folder| is_in(place, folder));
            let allowed = may.any(|place| is_in(file, place) || leads_to(place));
            (!allowed || never.any(|place| is_in(file, place))).then(|| format!("from {file}"))
        }
    }
}

/// The shortest circle of imports through each file that is on one.
fn circles(imports: &BTreeSet<Import>) -> BTreeSet<String> {
    let mut sources = BTreeMap::<&str, BTreeSet<&str>>::new();
    for import in imports {
        if let Source::Item(file) = &import.source {
            sources.entry(&import.by).or_default().insert(file);
        }
    }
    let circle_through = |start: &str| {
        let (mut trails, mut seen) = (vec![vec![start]], BTreeSet::new());
        while !trails.is_empty() {
            for trail in std::mem::take(&mut trails) {
                for &next in sources.get(trail.last().unwrap()).into_iter().flatten() {
                    if next == start {
                        // Written from its first name, so that each circle is reported once.
                        let first = (0..trail.len()).min_by_key(|at| trail[*at]).unwrap();
                        return Some(
                            [&trail[first..], &trail[..=first]].concat().join(" imports "),
                        );
                    } else if seen.insert(next) {
                        trails.push([&trail[..], &[next]].concat());
                    }
                }
            }
        }
        None
    };
    sources.keys().filter_map(|file| circle_through(file)).collect()
}

fn violations(page: &str, src: &Path) -> Vec<String> {
    let (rules, imports) = (rules(page), imports(src));
    let places = rules.iter().flat_map(|it| it.may.iter().chain(&it.never).chain([&it.place]));
    let gone =
        places.filter(|place| *place != IO && !place.contains("::") && !src.join(place).exists());
    let mut found: Vec<_> =
        gone.map(|place| format!("the page names {place}, which is gone")).collect();

    for entry in fs::read_dir(src).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let is_root = ["lib.rs", "main.rs"].contains(&&*name);
        if !is_root && !name.starts_with('.') && !rules.iter().any(|rule| rule.place == name) {
            found.push(format!("the page has no row for {name}"));
        }
    }
    for import in imports.iter().filter(|import| import.by != "lib.rs") {
        let Import { by, written, .. } = import;
        found.extend(objection(&rules, import).map(|why| format!("{by} imports {written}, {why}")));
    }
    found.extend(circles(&imports));
    found
}

#[test]
fn the_source_keeps_the_import_rules_of_the_architecture() {
    let page = fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let found = violations(&page, &repository("src"));
    assert!(found.is_empty(), "{}", found.join("\n"));
}

const SMALL_PAGE: &str = "
## Modules
| Folder | Job | May import |
| --- | --- | --- |
| `core` | | |
| `sdk` | | `core` |
| `host` | | `core` |
| `audit` | | `sdk` `core/error.rs` |

| In | Also may import | Never |
| --- | --- | --- |
| `core` | | I/O |
| `host/plugins.rs` | | `host/settings.rs` |
| `audit/driver.rs` | `host/plugins.rs` | |
";

const SMALL_CRATE: [(&str, &str); 12] = [
    ("lib.rs", "mod audit; mod core; mod host; mod sdk; pub use host::Settings;"),
    ("core/mod.rs", "mod error; mod resolver; pub use self::{error::Error, resolver::Invoker};"),
    ("core/error.rs", "use std::time::Duration; pub struct Error;"),
    ("core/resolver.rs", "use super::Error; pub struct Invoker;"),
    ("sdk/mod.rs", "pub use crate::core::{Error, Invoker as Client};"),
    ("host/mod.rs", "mod plugins; mod settings; pub use {plugins::Plugin, settings::Settings};"),
    ("host/plugins.rs", "pub(in crate::host) struct Plugin; mod tests { use super::*; }"),
    ("host/settings.rs", "use std::fs; pub struct Settings;"),
    ("audit/mod.rs", "mod driver; mod judge; mod run; pub fn run() { run::all() }"),
    ("audit/driver.rs", "use crate::host; fn start(_: host::Plugin) {}"),
    ("audit/judge.rs", "/// Not [`crate::host::Settings`].\npub fn judge() {}"),
    ("audit/run.rs", "use crate::sdk::Error; pub fn all() { super::judge::judge() }"),
];

#[test]
fn each_kind_of_planted_violation_is_found() {
    let with = |planted_in: &str, code: &str| {
        let src = tempfile::tempdir().unwrap();
        for (file, text) in SMALL_CRATE {
            let (path, code) = (src.path().join(file), if file == planted_in { code } else { "" });
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n{code}")).unwrap();
        }
        violations(SMALL_PAGE, src.path()).join("\n")
    };
    assert_eq!(with("", ""), "");

    let (settings, resolver) = ("from host/settings.rs", "from core/resolver.rs");
    for (file, code, expected) in [
        ("host/plugins.rs", "use super::settings::Settings;", settings),
        ("host/plugins.rs", "use super::Settings as Plain;", settings),
        ("host/plugins.rs", "use crate::Settings;", settings),
        ("host/plugins.rs", "use crate::{core::Error, host::{self as h}}; h::Settings", settings),
        ("host/plugins.rs", "mod inner { use super::super::Settings; }", settings),
        ("host/plugins.rs", "fn f() { dbg!(crate::host::Settings::open()); }", settings),
        ("host/plugins.rs", "use super::*;", "hides the names"),
        ("audit/judge.rs", "use crate::sdk::Client;", resolver),
        ("audit/judge.rs", "use crate::host::Plugin;", "from host/plugins.rs"),
        ("audit/driver.rs", "fn f(_: host::Settings) {}", settings),
        ("sdk/mod.rs", "pub use crate::host::Plugin;", "from host/plugins.rs"),
        ("core/error.rs", "use std::{fmt, fs::File};", "does I/O"),
        ("core/error.rs", "use std::time; fn f() { time::Instant::now(); }", "does I/O"),
        (
            "core/error.rs",
            "use super::Invoker;",
            "error.rs imports core/resolver.rs imports core/e",
        ),
        ("audit/judge.rs", "use super::run::all;", "run.rs imports audit/j"),
        (
            "audit/judge.rs",
            "use super::Defined;",
            "mod.rs imports audit/run.rs imports audit/judge",
        ),
    ] {
        let found = with(file, code);
        assert!(found.contains(expected), "{code}: {found}");
    }
}
