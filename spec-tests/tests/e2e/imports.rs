//! The import rules, read from the table in docs/architecture.md.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use spec_tests::e2e::repository;

/// It runs the reference host, so it may import what it likes.
const EXCEPTION: &str = "src/audit/driver/reference.rs";

/// What each folder in `src/` may import.
fn rules() -> BTreeMap<String, BTreeSet<String>> {
    let page = fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Modules")).unwrap();
    let names =
        |cell: &str| cell.split('`').skip(1).step_by(2).map(String::from).collect::<Vec<_>>();
    let rows = section.lines().filter(|line| line.starts_with("| `"));
    rows.map(|row| {
        let cells: Vec<_> = row.split('|').collect();
        (names(cells[1]).remove(0), names(cells[3]).into_iter().collect())
    })
    .collect()
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// The first name after each `prefix` in the file's code. A `{` gives an empty name, which no rule
/// allows, so that a grouped import cannot hide one.
fn names_after(prefix: &str, file: &Path) -> BTreeSet<String> {
    let text = fs::read_to_string(file).unwrap();
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    let name = |rest: &str| rest.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
    code.flat_map(|line| line.split(prefix).skip(1).map(name)).collect()
}

#[test]
fn every_module_imports_only_what_the_architecture_allows() {
    let (rules, root) = (rules(), repository("src"));
    let folders =
        fs::read_dir(&root).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_dir());
    let folders: BTreeSet<_> =
        folders.map(|entry| entry.file_name().into_string().unwrap()).collect();
    assert_eq!(folders, rules.keys().cloned().collect());

    for (module, allowed) in &rules {
        for file in sources(&root.join(module)).iter().filter(|file| !file.ends_with(EXCEPTION)) {
            // Enough `super::`s reach the crate's root too.
            let depth = file.strip_prefix(&root).unwrap().components().count();
            let to_root = "super::".repeat(depth - usize::from(file.ends_with("mod.rs")));
            let mut imported = names_after("crate::", file);
            imported.extend(names_after(&to_root, file));
            imported.retain(|name| name != module && !allowed.contains(name));
            assert!(imported.is_empty(), "{} imports {imported:?}", file.display());
        }
    }
}

#[test]
fn the_core_and_the_model_do_no_io() {
    for file in
        ["src/invocation", "src/spec"].into_iter().flat_map(|folder| sources(&repository(folder)))
    {
        let used = names_after("std::", &file);
        for name in ["", "env", "fs", "io", "net", "process", "thread", "time"] {
            assert!(!used.contains(name), "{} uses std::{name}", file.display());
        }
    }
}
