//! `plugin pack`, `install` and `remove`.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};

use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use spec_tests::e2e::{Scratch, assert_has};
use tar::{EntryType, Header};

use crate::{
    NOTES_CONFIG, mode_of, notes_manifest, run_notes, scratch, tree, with_notes, with_profiles,
    write_plugin,
};

const CALL: &str = "plugin call notes --webhook summarize";
const DATA: &str = "home/plugins/notes/data/state";

/// An entry of a tar file, written by hand since `tar` will not build a harmful one.
fn entry(name: &str, kind: EntryType, size: usize, content: &str) -> Vec<u8> {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size as u64);
    header.set_mode(0o644);
    header.set_link_name("notes").unwrap();
    header.set_cksum();
    let mut bytes = [header.as_bytes(), content.as_bytes()].concat();
    bytes.resize(bytes.len().next_multiple_of(512), 0);
    bytes
}

fn file(name: &str, content: &str) -> Vec<u8> {
    entry(name, EntryType::Regular, content.len(), content)
}

fn line(name: &str, content: &str) -> String {
    format!("{}  {name}\n", hex::encode(Sha256::digest(content)))
}

/// The files as entries, and then their checksums.
pub(crate) fn listed(files: &[(&str, &str)]) -> Vec<u8> {
    let listing: String = files.iter().map(|(name, content)| line(name, content)).collect();
    let entries = files.iter().flat_map(|(name, content)| file(name, content));
    entries.chain(file("checksums.txt", &listing)).collect()
}

pub(crate) fn gzip(entries: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(&[entries, &[0; 1024]].concat()).unwrap();
    encoder.finish().unwrap()
}

fn upgraded_manifest() -> String {
    notes_manifest().replace("0.1.0", "0.2.0")
}

fn with_saved_notes() -> Scratch {
    let scratch = with_notes();
    scratch.run("plugin config notes set agent_profile=b").ok();
    scratch.write(DATA, "kept");
    scratch
}

#[test]
fn a_packed_folder_installs_and_runs() {
    let scratch = with_profiles();
    write_plugin(&scratch, "notes", &notes_manifest(), &run_notes());
    let long = format!("ui/é{}.js", "x".repeat(150));
    scratch.write(&format!("notes/{long}"), "page");
    scratch.write("notes/.env", "API_KEY=private");
    assert_eq!(scratch.run("plugin pack notes").ok(), "notes-0.1.0.tar.gz\n");
    for _ in 0..2 {
        scratch.run("plugin pack notes -o notes/again.tgz").ok();
    }
    let bytes = |name| fs::read(scratch.path(name)).unwrap();
    assert!(bytes("notes-0.1.0.tar.gz") == bytes("notes/again.tgz"));

    scratch.run("plugin install notes-0.1.0.tar.gz").says("installed notes 0.1.0");
    let folder = scratch.path("home/plugins/notes/0.1.0");
    let names = ["checksums.txt", "manifest.yaml", "notes", "ui", &long].map(|n| folder.join(n));
    assert_eq!(Vec::from_iter(tree(&folder).into_keys()), names);
    assert_eq!(scratch.run(CALL).ok(), "from a");
}

#[test]
fn a_package_from_other_tools_installs() {
    let scratch = with_profiles();
    let (manifest, script) = (notes_manifest(), format!("#!/bin/sh\n{}", run_notes()));
    let binary_mode = line("notes", &script).replace("  ", " *");
    let listing = format!("\u{feff}{}\n{binary_mode}", line("./manifest.yaml", &manifest));
    let entries = [
        entry("./", EntryType::Directory, 0, ""),
        file("./checksums.txt", &listing.replace('\n', " \r\n")),
        file("./manifest.yaml", &manifest),
        file("./notes", &script),
    ];
    scratch.write("p.tgz", gzip(&entries.concat()));
    scratch.run("plugin install p.tgz").ok();
    assert_eq!(scratch.run(CALL).ok(), "from a");
}

#[test]
fn a_bad_package_is_refused_by_name_and_changes_nothing() {
    let scratch = with_saved_notes();
    let manifest = upgraded_manifest();
    let (manifest_file, executable) = (("manifest.yaml", &*manifest), ("notes", "new"));
    let sound = listed(&[manifest_file, executable]);
    let plus = |extra: Vec<u8>| gzip(&[sound.clone(), extra].concat());
    let with_listing = |listing: &str| {
        let checksums = file("checksums.txt", &(line("manifest.yaml", &manifest) + listing));
        gzip(&[file("manifest.yaml", &manifest), file("notes", "new"), checksums].concat())
    };
    let outside = scratch.path("outside").display().to_string();
    let elsewhere = manifest.replace("linux", "plan9").replace("darwin", "aix");

    let before = tree(&scratch.path("home"));
    for (package, cause) in [
        (with_listing(&line("notes", "other")), "notes: does not match"),
        (with_listing(""), "notes: is not listed"),
        (with_listing(&line("ghost", "")), "ghost: is in checksums.txt but not in the package"),
        (with_listing("junk"), "checksums.txt: line 2"),
        (gzip(&file("manifest.yaml", &manifest)), "checksums.txt: is missing"),
        (gzip(&listed(&[executable])), "manifest.yaml: is missing"),
        (gzip(&listed(&[manifest_file])), "notes: is missing"),
        (gzip(&listed(&[("manifest.yaml", &elsewhere), executable])), "has no entry for"),
        (gzip(&listed(&[("manifest.yaml", "id: ["), executable])), "manifest.yaml: "),
        (plus(entry("soft", EntryType::Symlink, 0, "")), "soft: is a link"),
        (plus(entry("hard", EntryType::Link, 0, "")), "hard: is a link"),
        (plus(entry("pipe", EntryType::Fifo, 0, "")), "pipe: is a link or a special file"),
        (plus(file("../../../../outside", "")), "../outside: leaves the plugin's folder"),
        (plus(file("ui/../../outside", "")), "ui/../../outside: leaves"),
        (plus(file(&outside, "")), "/outside: leaves"),
        (plus(file("./notes", "again")), "notes: is in the package twice"),
        (plus(entry("big", EntryType::Regular, 200 << 20, "")), "big: takes the plugin past 200"),
        (gzip(&sound)[..60].to_vec(), "p.tgz: is damaged"),
        (b"<html>Not Found</html>".to_vec(), "p.tgz: is damaged, or not a tar.gz"),
    ] {
        scratch.write("p.tgz", package);
        scratch.run("plugin install p.tgz").fails(cause);
        assert_eq!(tree(&scratch.path("home")), before, "{cause}");
    }
    assert!(!scratch.path("outside").exists());
    scratch.write("p.tgz", gzip(&sound));
    scratch.run("plugin install p.tgz").says("installed notes 0.2.0");
}

#[test]
fn a_bad_folder_is_neither_installed_nor_packed() {
    let scratch = with_saved_notes();
    scratch.write("notes/manifest.yaml", upgraded_manifest());
    let before = tree(&scratch.path("home"));
    let assert_refused = |cause: &str| {
        scratch.run("plugin install notes").fails(cause);
        assert_eq!(tree(&scratch.path("home")), before);
        scratch.run("plugin pack notes -o p.tgz").fails(cause);
        assert!(!scratch.path("p.tgz").exists());
    };
    let extra = scratch.path("notes/extra");
    symlink(scratch.path("home/settings.db"), &extra).unwrap();
    assert_refused("extra: is a link");
    fs::remove_file(&extra).unwrap();
    fs::File::create(&extra).unwrap().set_len((200 << 20) + 1).unwrap();
    assert_refused("extra: takes the plugin past 200 MiB");
    fs::remove_file(&extra).unwrap();
    fs::remove_file(scratch.path("notes/notes")).unwrap();
    assert_refused("notes: is ");
    scratch.run("plugin install absent").fails("absent: No such file");
}

#[test]
fn a_manifest_that_kandev_would_refuse_is_not_packed() {
    let scratch = scratch();
    let with_action = |action| format!("actions: [{{key: a, {action}}}]\nwebhooks:");
    for (right, wrong, need) in [
        ("api_version: 1", "api_version: '1'", "api_version without quotes"),
        ("  type: binary\n", "", "`type: binary`"),
        ("arm64: notes", "arm64: ./notes", "paths without `./`"),
        ("webhooks:", "webhooks:\n  - key: summarize", "a different key"),
        ("access: authenticated", "max_body_bytes: 4194305", "authenticated access"),
        ("webhooks:", &with_action("scope: task"), "each action's"),
        ("webhooks:", &with_action("max_body_bytes: 1"), "each action's"),
        ("webhooks:", &with_action("scope: global, max_body_bytes: 1"), "each action's scope"),
        ("webhooks:", &with_action("scope: task, max_body_bytes: 1, access: admin"), "0.91.1"),
        ("webhooks:", "categories: [games]\nwebhooks:", "categories from"),
        ("webhooks:", "author: [a, b]\nwebhooks:", "author as text"),
        ("version: 0.1.0", "version: 0.1 beta", "a version with no space"),
    ] {
        write_plugin(&scratch, "notes", &notes_manifest().replace(right, wrong), "");
        assert_has(&scratch.run("plugin pack notes").fails(need), "manifest.yaml: Kandev needs");
    }
    let limits = notes_manifest().replace("method: POST", "max_body_bytes: 16777216");
    let limits = limits.replace("webhooks:", &with_action("scope: task, max_body_bytes: 1048576"));
    write_plugin(&scratch, "notes", &limits, "");
    scratch.run("plugin pack notes").ok();
    scratch.write("notes/read me", "");
    scratch.run("plugin pack notes").fails("read me: Kandev needs a name");
}

#[test]
fn an_upgrade_keeps_the_configuration_the_data_and_a_disabled_state() {
    let scratch = with_saved_notes();
    scratch.run("plugin disable notes").ok();
    scratch.write("notes/manifest.yaml", upgraded_manifest());
    for build in ["one", "two", "three"] {
        scratch.script("notes/notes", &format!("echo {build} >&2; {}", run_notes()));
        scratch.run("plugin install notes").ok();
        if build == "one" {
            assert_eq!(scratch.listed("notes")["state"], "disabled");
            scratch.run("plugin enable notes").ok();
        }
        let call = scratch.run(&format!("{CALL} --plugin-output"));
        assert_has(&call.stderr, build);
        assert_eq!(call.ok(), "from b");
        let folders = fs::read_dir(scratch.path("home/plugins/notes")).unwrap().count();
        assert_eq!(folders, 2, "one version and the data");
    }
    assert_eq!(scratch.listed("notes")["version"], "0.2.0");
    assert_eq!(scratch.read(DATA), "kept");
}

#[test]
fn r14_a_removal_keeps_the_configuration_and_the_data_unless_purged() {
    let scratch = with_saved_notes();
    scratch.run("plugin remove notes").ok();
    assert!(!scratch.path("home/plugins/notes/0.1.0").exists());
    scratch.run(CALL).fails("is not installed");
    scratch.run("plugin install notes").ok();
    assert_eq!([scratch.run(CALL).ok(), scratch.read(DATA)], ["from b", "kept"]);

    scratch.run("plugin remove notes --purge").ok();
    assert!(tree(&scratch.path("home/plugins")).is_empty());
    for line in ["remove notes", "remove notes --purge", "remove .. --purge", "enable ../token"] {
        scratch.run(&format!("plugin {line}")).fails("is not installed");
    }
    assert_eq!(scratch.read(NOTES_CONFIG), "");
}

#[test]
fn a_package_cannot_bring_special_modes() {
    let scratch = scratch();
    write_plugin(&scratch, "notes", &notes_manifest(), "");
    fs::set_permissions(scratch.path("notes/notes"), fs::Permissions::from_mode(0o6777)).unwrap();
    scratch.run("plugin install notes").ok();
    assert_eq!(mode_of(scratch.path("home/plugins/notes/0.1.0/notes")), 0o755);
}

/// An extended header, which macOS's tar puts before most entries.
fn extended(records: &[(&str, &str)]) -> Vec<u8> {
    let record = |(key, value): &(&str, &str)| {
        // The length counts its own two digits.
        format!("{} {key}={value}\n", key.len() + value.len() + 5)
    };
    let content: String = records.iter().map(record).collect();
    entry("PaxHeader/x", EntryType::XHeader, content.len(), &content)
}

/// A file of 3,000 bytes with holes, whose stored parts `map` lists.
fn sparse(name: &str, map: &str, stored: &str) -> Vec<u8> {
    let records =
        [("GNU.sparse.major", "1"), ("GNU.sparse.name", name), ("GNU.sparse.realsize", "3000")];
    [extended(&records), file("GNUSparseFile.0/x", &format!("{map:\0<512}{stored}"))].concat()
}

#[test]
fn a_package_made_on_macos_installs_without_its_unlisted_metadata() {
    let scratch = with_profiles();
    let (manifest, script) = (notes_manifest(), format!("#!/bin/sh\n{}", run_notes()));
    let with_holes = format!("{:\0<1000}{:\0<2000}", "start", "middle");
    let lines = [("manifest.yaml", &*manifest), ("notes", &script), ("holes", &with_holes)];
    let listing = lines.map(|(name, content)| line(name, content)).concat();
    let package = |holes: Vec<u8>| {
        let entries = [
            file("._.", "attributes"),
            file("./._notes", "attributes"),
            extended(&[("SCHILY.xattr.com.apple.provenance", "\x01\0\n\x02")]),
            file("./notes", &script),
            file("./manifest.yaml", &manifest),
            holes,
            file("./.DS_Store", "changed since it was listed"),
            file("./checksums.txt", &(line(".DS_Store", "") + &listing)),
            file("./checksums.txt.sig", "signature"),
        ];
        scratch.write("p.tgz", gzip(&entries.concat()));
        scratch.run("plugin install p.tgz")
    };
    package(sparse("../holes", "0\n", "")).fails("leaves the plugin's folder");
    for map in ["1\n2999\n5\n", "2\n9\n1\n0\n1\n", "many\n"] {
        package(sparse("holes", map, "start")).fails("holes: the map of its holes is malformed");
    }
    package(sparse("holes", "2\n0\n5\n1000\n6\n", "startmiddle")).ok();
    let folder = scratch.path("home/plugins/notes/0.1.0");
    let names = ["checksums.txt", "holes", "manifest.yaml", "notes"].map(|name| folder.join(name));
    assert_eq!(Vec::from_iter(tree(&folder).into_keys()), names);
    assert_eq!(scratch.run(CALL).ok(), "from a");

    // The Finder leaves its file in an unpacked package too.
    fs::rename(folder, scratch.path("unpacked")).unwrap();
    scratch.write("unpacked/.DS_Store", "");
    scratch.run("plugin install unpacked").ok();
    scratch.write("unpacked/.profile", "");
    scratch.run("plugin install unpacked").fails(".profile: is not listed");
}

#[test]
fn what_is_packed_at_a_limit_installs_and_what_is_past_it_is_not_packed() {
    let deep = |depth| vec!["d"; depth].join("/");
    let long = |bytes: usize| format!("{:d<199}/", "").repeat(4) + &"d".repeat(bytes - 800);
    let mut limits = vec![(deep(32), deep(33), "32 folders deep")];
    // macOS cannot name a file with so long a path.
    limits.extend(cfg!(target_os = "linux").then(|| (long(1024), long(1025), "over 1024 bytes")));
    for (at_limit, past_it, cause) in limits {
        let scratch = scratch();
        write_plugin(&scratch, "notes", &notes_manifest(), "");
        let file = scratch.write(&format!("notes/{at_limit}"), "");
        scratch.run("plugin pack notes -o p.tgz").ok();
        scratch.run("plugin install p.tgz").ok();
        fs::remove_file(file).unwrap();
        scratch.write(&format!("notes/{past_it}"), "");
        scratch.run("plugin pack notes").fails(cause);
    }
}

#[test]
fn a_manifest_that_no_record_could_hold_is_not_packed() {
    let scratch = scratch();
    let aliased = format!("a: &a {}\nb: *a\n", "x".repeat(600_000));
    write_plugin(&scratch, "notes", &(notes_manifest() + &aliased), "");
    scratch.run("plugin pack notes").fails("is too large to store");
}

#[test]
#[ignore = "hashes 200 MiB and writes 10,000 files"]
fn the_list_of_checksums_counts_towards_a_packages_limits() {
    let scratch = scratch();
    write_plugin(&scratch, "notes", &notes_manifest(), "");
    let used: usize = tree(&scratch.path("notes")).values().map(String::len).sum();
    let big = fs::File::create(scratch.path("notes/big")).unwrap();
    big.set_len((200 << 20) - used as u64).unwrap();
    scratch.run("plugin pack notes").fails("checksums.txt: takes the plugin past 200 MiB");
    big.set_len(0).unwrap();
    (3..10_000).for_each(|n| _ = scratch.write(&format!("notes/{n}"), ""));
    scratch.run("plugin pack notes").fails("checksums.txt: takes the plugin past 10000 files");
}

#[test]
fn the_longest_version_can_be_installed_over_itself() {
    let scratch = with_profiles();
    let manifest = notes_manifest().replace("0.1.0", &"v".repeat(200));
    write_plugin(&scratch, "notes", &manifest, &run_notes());
    for _ in 0..3 {
        scratch.run("plugin install notes").ok();
        assert_eq!(scratch.run(CALL).ok(), "from a");
    }
}
