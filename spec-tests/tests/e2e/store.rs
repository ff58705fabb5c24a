//! The plugins folder: Kandev's layout, and what survives in it.

use std::fs;
use std::os::unix::fs::{chown, symlink};

use rustix::process::geteuid;
use serde_json::{Map, Value};
use spec_tests::e2e::{Running, assert_has, assert_lacks, wait_until};

use crate::{
    NOTES_CONFIG, assert_runs, notes_manifest, run_notes, with_notes, with_profiles, write_plugin,
};

const RECORD: &str = "home/plugins/notes.yml";

#[test]
fn ac_09_r14_a_version_1_record_and_configuration_load_from_a_moved_folder() {
    let scratch = with_profiles();
    let record = "\
id: notes
api_version: 1
version: 0.1.0
author: \"\"
categories: []
capabilities:
    agent_invoke: true
webhooks:
    - key: summarize
      access: public
runtime:
    type: binary
    executables: {linux-amd64: notes, linux-arm64: notes, darwin-amd64: notes, darwin-arm64: notes}
status: active
install_path: /another/machine/plugins/notes/0.1.0
installed_at: 2027-01-02T08:07:59.44965627Z
restart_count: 0
";
    scratch.write(RECORD, record);
    scratch.write(NOTES_CONFIG, "agent_profile: b\n");
    scratch.script("home/plugins/notes/0.1.0/notes", &run_notes());
    for stranger in ["approvals.json", "webapps/index.html", ".host/state.yml"] {
        scratch.write(&format!("home/plugins/{stranger}"), "{}");
    }
    assert_eq!(scratch.run("plugin list --json").json().as_array().unwrap().len(), 1);
    assert_runs(&scratch, &scratch.serve(""), "b");
}

#[test]
fn ac_03_r14_unknown_fields_do_nothing_and_survive_every_rewrite() {
    let scratch = with_notes();
    let markers = [
        "utility_agent_fallback: true",
        "agent_profile: b",
        "large: 18446744073709551615",
        "quoted: \"1.10\"",
        "nested:\n  list:\n  - 1\n  - null",
    ];
    scratch.write(RECORD, scratch.read(RECORD) + &markers.join("\n"));
    scratch.write(NOTES_CONFIG, "utility_agent: b\n");
    scratch.write("notes/manifest.yaml", notes_manifest().replace("0.1.0", "0.2.0"));
    for line in ["disable notes", "enable notes", "install notes", "config notes set other=1"] {
        scratch.run(&format!("plugin {line}")).ok();
        markers.iter().for_each(|marker| assert_has(&scratch.read(RECORD), marker));
    }
    assert_has(&scratch.read(NOTES_CONFIG), "utility_agent: b");
    assert_runs(&scratch, &scratch.serve(""), "a");
}

#[test]
fn an_upgrade_drops_what_only_the_old_manifest_declared() {
    let scratch = with_notes();
    let manifest = notes_manifest().replace("capabilities:\n  agent_invoke: true\n", "");
    scratch.write("notes/manifest.yaml", manifest.replace("display_name: Notes\n", ""));
    scratch.run("plugin install notes").ok();
    assert_lacks(&scratch.read(RECORD), "display_name");
    scratch.run("plugin call notes --webhook summarize").fails("'agent_invoke' not declared");
}

#[test]
fn text_that_looks_like_something_else_survives_a_rewrite() {
    let scratch = with_notes();
    let plain = "1.10 yes No on y true null Null ~ 007 0x1F 0o7 1e3 1_000 .inf .nan 12:30 \
        2027-01-02 - --- ... # *a &a !a | > [a] {a} ' \" \\ << % @ ` ? : é";
    let spaced = ["", " a", "a ", "a: b", "a #b", "a\n", "\na\n\n", " a\n b", "a\r\nb", "\t"];
    let odd = ["\u{1b}", "\u{85}", "\u{2028}", "\u{feff}a", "\u{7f}", &"word ".repeat(40)];
    let texts = Vec::from_iter(plain.split(' ').chain(spaced).chain(odd));
    let as_values = texts.iter().enumerate().map(|(n, text)| (format!("k{n}"), *text));
    let as_keys = texts.iter().filter(|text| !text.is_empty()).map(|text| (text.to_string(), "v"));
    let expected: Map<_, _> = as_values.chain(as_keys).map(|(k, v)| (k, v.into())).collect();

    let pairs = expected.iter().map(|(key, value)| format!("{key}={}", value.as_str().unwrap()));
    Running::start(scratch.command("plugin config notes set --").args(pairs)).finish().ok();
    scratch.run("plugin config notes unset agent_profile").ok();
    assert_eq!(scratch.run("plugin config notes show --json").json(), Value::from(expected));
}

#[test]
fn a_broken_record_is_reported_and_stops_no_other() {
    let scratch = with_notes();
    scratch.write("home/plugins/broken.yml", "id: broken\nversion: [\n");
    scratch.write("home/plugins/copy.yml", scratch.read(RECORD));
    let host = scratch.serve("");
    assert_runs(&scratch, &host, "a");
    wait_until("the warning", || host.process.stderr().contains("broken.yml"));
    for (id, cause) in [("broken", "line 2"), ("copy", r#"holds the record of "notes""#)] {
        let listed = scratch.listed(id);
        assert_eq!(listed["state"], "broken");
        assert_has(listed["last_error"].as_str().unwrap(), cause);
    }

    scratch.run("plugin remove copy").ok();
    let mended = notes_manifest().replace("id: notes", "id: broken");
    write_plugin(&scratch, "mended", &mended, &run_notes());
    scratch.run("plugin install mended").ok();
    assert_eq!(scratch.listed("broken")["state"], "running");
    assert_runs(&scratch, &host, "a");
}

#[test]
fn ac_09_r12_a_configuration_that_is_there_and_cannot_be_read_is_not_an_empty_one() {
    let scratch = with_notes();
    let path = scratch.path(NOTES_CONFIG);
    symlink("gone", &path).unwrap();
    scratch.run("plugin config notes show").fails("notes.config.yml");
    fs::remove_file(&path).and_then(|()| fs::create_dir(&path)).unwrap();
    scratch.run("plugin config notes show").fails("notes.config.yml");
}

#[test]
fn a_record_cannot_point_at_the_plugins_data_for_its_files() {
    let scratch = with_notes();
    let record = scratch.read(RECORD);
    assert_has(&record, "/notes/0.1.0");
    scratch.write(RECORD, record.replace("/notes/0.1.0", "/notes/data"));
    assert_eq!(scratch.run("plugin call notes --webhook summarize").ok(), "from a");
}

#[test]
fn a_host_clears_away_what_a_killed_install_left() {
    let scratch = with_notes();
    scratch.write("home/plugins/.staging/files/half", "");
    let _host = scratch.serve("");
    assert!(!scratch.path("home/plugins/.staging").exists());
}

#[test]
fn writers_at_once_lose_nothing_and_readers_see_only_whole_files() {
    let scratch = with_notes();
    scratch.run("plugin config notes set agent_profile=b").ok();
    let start = |line: &str| Running::start(&mut scratch.command(&format!("plugin {line}")));
    let (mut writers, mut readers) = (vec![start("disable notes")], Vec::new());
    for n in 0..8 {
        writers.extend([start(&format!("config notes set k{n}=v")), start("install notes")]);
        readers.push(start("config notes show --json"));
    }
    for reader in readers {
        assert_eq!(reader.finish().json()["agent_profile"], "b");
    }
    for writer in writers {
        writer.finish().ok();
    }
    let saved = scratch.run("plugin config notes show --json").json();
    assert_eq!(saved.as_object().unwrap().len(), 9);
    assert_eq!(scratch.listed("notes")["state"], "disabled");
    scratch.run("plugin enable notes").ok();
    assert_eq!(scratch.run("plugin call notes --webhook summarize").ok(), "from b");
}

/// Version 0.1.0 wrote these files, from a manifest with keys that it did not check.
#[test]
fn a_store_of_version_0_1_0_opens_whole() {
    let scratch = with_profiles();
    let record = include_str!("store_0.1.0/notes.yml");
    scratch.write(NOTES_CONFIG, include_str!("store_0.1.0/notes.config.yml"));
    scratch.script("home/plugins/notes/0.1.0+reinstalled/notes", &run_notes());
    // With no `access` beside it, the misspelling would keep a new plugin from being installed.
    for record in [record.into(), record.replace("  access: authenticated\n", "")] {
        scratch.write(RECORD, &record);
        assert_eq!(scratch.listed("notes")["state"], "disabled");
        scratch.run("plugin enable notes").ok();
        assert_eq!(scratch.read(RECORD), record.replace("disabled", "active"));
        assert_eq!(scratch.run("plugin call notes --webhook summarize").ok(), "from b");
    }
    assert_eq!(scratch.run("plugin config notes show --json").json()["other"], "1.10");
}

#[test]
#[ignore = "needs root, without which it checks only that an owner is let in"]
fn root_writes_nothing_into_another_users_home() {
    let scratch = with_notes();
    let under_sudo = |home: &str| {
        let mut command = scratch.command(&format!("plugin install notes --home {home}"));
        Running::start(command.env("SUDO_UID", "4242")).finish()
    };
    under_sudo("home").ok();
    if !geteuid().is_root() {
        return;
    }
    for folder in ["home", "user"] {
        chown(scratch.path(folder), Some(4242), None).unwrap();
    }
    let before = crate::tree(&scratch.path("home"));
    for line in ["plugin disable notes", "plugin config notes set a=b", "default set b"] {
        scratch.run(line).fails("belongs to user 4242");
    }
    assert_eq!(crate::tree(&scratch.path("home")), before);
    under_sudo("user/new").fails("belongs to user 4242");
    // A container's root may work in a folder that is mounted from outside.
    scratch.run("plugin install notes --home user/new").ok();
}
