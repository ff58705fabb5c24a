//! Replays each target's corpus, which also keeps the input of every finding.

use std::fs;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};

use spec_tests::fuzz;

/// `FUZZ_CORPUS` adds the inputs that a fuzzer has grown.
fn replay(name: &str, target: fn(&[u8])) {
    let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fuzz/corpus");
    let corpora = [Some(seeds), std::env::var_os("FUZZ_CORPUS").map(PathBuf::from)];
    let entries = corpora.iter().flatten().flat_map(|all| fs::read_dir(all.join(name)).unwrap());
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty());
    files.retain(|file| {
        let input = fs::read(file).unwrap();
        catch_unwind(|| target(&input)).is_err()
    });
    assert!(files.is_empty(), "these inputs fail: {files:#?}");
}

#[test]
fn host_wire() {
    replay("host_wire", fuzz::host_wire);
}

#[test]
fn differential() {
    replay("differential", fuzz::differential);
}

#[test]
fn sdk() {
    replay("sdk", fuzz::sdk);
}

#[cfg(feature = "full")]
#[test]
fn parsers() {
    replay("parsers", fuzz::parsers);
}
