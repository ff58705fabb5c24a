//! Generates `docs/traceability.md` from the tests that exist.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use spec_tests::gallery;
use utility_host::spec::{self, REQUIREMENT};

use crate::clause::Clause;
use crate::page::{repository, table};

const UPDATE: &str = "UPDATE_TRACEABILITY=1 cargo test -p spec-tests --test suite traceability";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Property,
    Model,
    Other,
}

/// A test, as its source shows it.
struct Test {
    name: String,
    /// From `spec-tests/tests`.
    file: String,
    kind: Kind,
    ignored: bool,
    snapshots: Vec<String>,
}

fn tests_in(path: &Path) -> Vec<Test> {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
        return entries.collect::<BTreeSet<_>>().iter().flat_map(|path| tests_in(path)).collect();
    }
    if path.extension().is_none_or(|extension| extension != "rs") {
        return Vec::new();
    }
    let file = path.strip_prefix(repository("spec-tests/tests")).unwrap().to_str().unwrap();
    let source = fs::read_to_string(path).unwrap();
    let starts = ["\nfn ", "\nasync fn "].into_iter().flat_map(|start| source.match_indices(start));
    let starts: BTreeSet<_> = starts.collect();
    let tests = starts.into_iter().filter_map(|(at, start)| {
        let attributes = source[..at].rsplit("\n\n").next()?;
        let (name, rest) = source[at + start.len()..].split_once('(')?;
        let body = rest.split("\n}").next()?;
        // A check that `checks!` does not list is dead code, which the lints refuse.
        let is_check =
            body.trim_start().starts_with("trial: &Trial") && source.contains("checks![");
        let is_test = attributes.contains("#[test]") || attributes.contains("#[tokio::test");
        let kind = match file {
            _ if is_check => Kind::Property,
            _ if file.starts_with("suite/races/") || file == "suite/dispatcher.rs" => Kind::Model,
            _ => Kind::Other,
        };
        let calls = body.split("snapshot(\"").skip(1).filter(|_| file.starts_with("suite/"));
        (is_check || is_test).then(|| Test {
            name: name.into(),
            file: file.into(),
            kind,
            ignored: attributes.contains("#[ignore"),
            snapshots: calls.filter_map(|call| Some(call.split_once('"')?.0.into())).collect(),
        })
    });
    tests.collect()
}

fn all_tests() -> Vec<Test> {
    tests_in(&repository("spec-tests/tests"))
}

/// The titled lists of all that holds `clause`.
fn evidence(clause: Clause, tests: &[Test]) -> [(&'static str, Vec<String>); 5] {
    let tests = || tests.iter().filter(|test| Clause::held_by(&test.name).contains(&clause));
    let of_kind = |kind| {
        let link = |Test { name, file, ignored, .. }: &Test| {
            let note = if *ignored { " (needs a tool)" } else { "" };
            format!("[`{name}`](../spec-tests/tests/{file}){note}")
        };
        tests().filter(|test| test.kind == kind).map(link).collect()
    };
    let snapshots = tests().flat_map(|test| &test.snapshots);
    let faults = gallery::faults().filter(|fault| Clause::broken_by(fault).contains(&clause));
    [
        ("Properties", of_kind(Kind::Property)),
        ("Model checks", of_kind(Kind::Model)),
        ("Other tests", of_kind(Kind::Other)),
        (
            "Snapshots",
            snapshots.map(|name| format!("[{name}](../snapshots/{name}.snap)")).collect(),
        ),
        ("Faults caught", faults.map(|fault| format!("`{}` {}", fault.name, fault.what)).collect()),
    ]
}

/// Why no model check holds a criterion.
fn without_model(criterion: spec::Criterion) -> &'static str {
    match criterion.number {
        3 => "the resolver has no access to configuration, so there is no shared state to race",
        6 => "permission is fixed when the plugin starts, and is checked before any shared state",
        9 => "the preference lives in a file and another process, which no model schedules",
        10 | 11 => "which RPC is sent and served does not depend on the order of threads",
        _ => panic!("{} has neither a model check nor a reason to lack one", criterion.id()),
    }
}

fn section(clause: Clause, tests: &[Test]) -> String {
    let (heading, detail) = match clause {
        Clause::Criterion(criterion) => {
            (format!("{clause} {}", criterion.title), format!("`{}`", criterion.identifier()))
        }
        Clause::Rule(number) => {
            let served = spec::rule(number).serves.iter().map(|n| format!(" .{n}"));
            (clause.to_string(), format!("Serves{}", served.collect::<String>()))
        }
    };
    let mut text = format!("\n### {heading}\n\n{detail}: {}\n\n", clause.text());
    for (title, items) in evidence(clause, tests) {
        if !items.is_empty() {
            text += &format!("- {title}\n  - {}\n", items.join("\n  - "));
        } else if let (Clause::Criterion(criterion), "Model checks") = (clause, title) {
            text += &format!("- There is no race to check: {}.\n", without_model(criterion));
        }
    }
    text
}

fn page(tests: &[Test]) -> String {
    let counts = Clause::criteria().chain(Clause::rules()).map(|clause| {
        let counts = evidence(clause, tests).map(|(_, items)| items.len().to_string());
        [clause.to_string()].into_iter().chain(counts).collect()
    });
    let titles = evidence(Clause::Rule(1), &[]).map(|(title, _)| title);
    let counts = table(&[&["Clause"], &titles[..]].concat(), counts);
    let criteria: String = Clause::criteria().map(|clause| section(clause, tests)).collect();
    let rules: String = Clause::rules().map(|clause| section(clause, tests)).collect();
    format!(
        "# Traceability\n\n\
         What holds each criterion and rule of `{REQUIREMENT}`. [Testing](testing.md) explains the \
         kinds of test.\nA fault is listed where it is aimed, and \
         [the matrix](../snapshots/gallery.snap) shows which other criteria catch it.\n\n\
         This page is generated from the names of the tests, and a test fails if it is stale. \
         To write it again:\n\n```sh\n{UPDATE}\n```\n\n\
         {counts}\n## Criteria\n{criteria}\n## Rules\n{rules}"
    )
}

#[test]
fn every_criterion_and_rule_has_a_test_that_needs_no_tool() {
    let tests = all_tests();
    let held = tests.iter().filter(|test| !test.ignored).flat_map(|t| Clause::held_by(&t.name));
    let held: BTreeSet<_> = held.collect();
    let bare = Clause::criteria().chain(Clause::rules()).filter(|clause| !held.contains(clause));
    assert_eq!(bare.collect::<Vec<_>>(), []);
}

#[test]
fn the_page_is_current() {
    let (path, page) = (repository("docs/traceability.md"), page(&all_tests()));
    if std::env::var_os("UPDATE_TRACEABILITY").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page, "docs/traceability.md is stale: {UPDATE}");
}

#[test]
fn the_contract_page_has_the_text_of_every_clause() {
    let page = fs::read_to_string(repository("docs/contract.md")).unwrap();
    for clause in Clause::criteria().chain(Clause::rules()) {
        let row = format!("| {clause} | {} |", clause.text());
        assert!(page.contains(&row), "docs/contract.md lacks {row}");
    }
}

#[test]
fn no_snapshot_is_an_orphan() {
    let used = all_tests().into_iter().flat_map(|test| test.snapshots).map(|name| name + ".snap");
    let entries = fs::read_dir(repository("snapshots")).unwrap().map(Result::unwrap);
    let files = entries.filter(|entry| entry.path().is_file());
    let stored = files.map(|entry| entry.file_name().into_string().unwrap());
    let used: BTreeSet<_> = used.collect();
    let orphans: Vec<_> = stored.filter(|file| !used.contains(file)).collect();
    assert!(orphans.is_empty(), "no test reads {orphans:?}");
}
