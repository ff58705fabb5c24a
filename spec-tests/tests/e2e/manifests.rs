//! Manifests as people write them.

use spec_tests::e2e::assert_has;

use crate::{assert_runs, notes_manifest, run_notes, scratch, with_profiles, write_plugin};

#[test]
fn a_manifest_from_windows_with_unknown_keys_and_a_bare_version_runs() {
    let scratch = with_profiles();
    let manifest = notes_manifest().replace("0.1.0", "1.10").replace("invoke: true", "invoke: yes");
    let unknown = "ui: {pages: [&page {key: a}, *page]}\nactions:\nmin_kandev_version: 0.90\n";
    let manifest = format!("\u{feff}---\n{manifest}{unknown}").replace('\n', "\r\n");
    write_plugin(&scratch, "notes", &manifest, &run_notes());
    scratch.run("plugin install notes").says("installed notes 1.10");
    scratch.run("plugin enable notes").ok();

    assert_eq!(scratch.listed("notes")["version"], "1.10");
    assert!(scratch.path("home/plugins/notes/1.10/notes").exists());
    assert_runs(&scratch, &scratch.serve(""), "a");
}

#[test]
fn text_that_looks_like_a_number_stays_text_in_the_record() {
    let scratch = with_profiles();
    let manifest =
        notes_manifest().replace("key: summarize", "key: 1.10").replace(": notes\n", ": 007\n");
    scratch.write("notes/manifest.yaml", manifest);
    scratch.script("notes/007", &run_notes());
    scratch.run("plugin install notes").says("installed 007");
    assert_eq!(scratch.run("plugin call 007 --webhook 1.10").ok(), "from a");
}

#[test]
fn an_error_gives_the_file_the_line_and_the_cause() {
    let (scratch, sound) = (scratch(), notes_manifest());
    for (right, wrong, cause) in [
        ("id: notes", "id: Notes", "id must match"),
        ("id: notes", "id: ../notes", "id must match"),
        ("id: notes", "id: notes.config", "not end in .config"),
        ("api_version: 1", "api_version: 3", "api_version must be 1 or 2"),
        ("version: 0.1.0", "version: ../0.1.0", "version must be one folder name"),
        ("version: 0.1.0", "version: data", "version must be one folder name"),
        ("display_name: Notes", "id: again", "duplicate"),
        ("description: Summarises notes.", "description: Notes: short", "mapping"),
        ("linux-arm64: notes", "linux-arm64: /bin/sh", "inside the plugin's folder"),
        ("linux-arm64: notes", "linux-arm64: ../notes", "inside the plugin's folder"),
        ("agent_invoke: true", "agent_invoke: sometimes", "boolean"),
        ("  agent_invoke", "\tagent_invoke", "tab"),
        ("access: authenticated", "access: private", "access must be public or authenticated"),
        ("method: POST", "max_body_bytes: 16777217", "at most 16777216"),
    ] {
        let line = sound.lines().position(|line| line.contains(right)).unwrap() + 1;
        write_plugin(&scratch, "notes", &sound.replace(right, wrong), "");
        let message = scratch.run("plugin install notes").fails(cause);
        assert_has(&message, "notes/manifest.yaml: ");
        assert_has(&message, &format!("line {line},"));
    }
    assert_eq!(scratch.run("plugin list --json").ok(), "[]\n");
}

#[test]
fn a_manifest_that_is_missing_incomplete_or_huge_is_refused() {
    let scratch = scratch();
    scratch.script("notes/notes", "");
    scratch.run("plugin install notes").fails("notes/manifest.yaml: No such file");
    let doubling = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    for (manifest, cause) in [
        (notes_manifest().replace("version: 0.1.0\n", ""), "missing field `version`"),
        (String::new(), "manifest.yaml"),
        (notes_manifest() + &"#".repeat(1 << 20), "over 1048576 bytes"),
        (notes_manifest() + "a: " + &"[".repeat(10_000), "manifest.yaml"),
        (notes_manifest() + "a0: &a0 x\n" + &doubling.collect::<String>(), "manifest.yaml"),
    ] {
        scratch.write("notes/manifest.yaml", manifest);
        scratch.run("plugin install notes").fails(cause);
    }
}

#[test]
fn a_misspelling_that_would_remove_a_protection_is_refused() {
    let (scratch, sound) = (scratch(), notes_manifest());
    let in_property = |keyword: &str| format!("{keyword}\n      title:");
    for (right, wrong, cause) in [
        ("access:", "acess:", "webhooks[0].acess would be ignored; write `access`"),
        ("access:", "Access:", "write `access`"),
        ("method: POST", "maxBodyBytes: 10", "write `max_body_bytes`"),
        ("webhooks:", "actions: [{key: a, acces: admin}]\nwebhooks:", "actions[0].acces "),
        ("config_schema:", "config-shema:", "write `config_schema`"),
        ("properties:", "propertys:", "write `properties`"),
        ("format:", "fromat:", "config_schema.properties.agent_profile.fromat "),
        ("format: agent-profile", "format: pasword", "write \"password\""),
        ("title:", &in_property("secert: true"), "write `secret`"),
        ("title:", &in_property("items: {anyOf: [{x-secret: true}]}"), "items.anyOf[0].x-secret "),
    ] {
        write_plugin(&scratch, "notes", &sound.replace(right, wrong), "");
        scratch.run("plugin install notes").fails(cause);
        scratch.run("plugin pack notes").fails(cause);
    }
    let unrelated = sound.replace("title:", &in_property("select: true")) + "    secrets: {}\n";
    write_plugin(&scratch, "notes", &unrelated, "");
    scratch.run("plugin install notes").ok();
}

#[test]
fn an_admin_action_with_the_older_name_for_its_scope_packs_installs_and_runs() {
    let scratch = crate::with_peer();
    let manifest = scratch.read("peer/manifest.yaml") + "min_kandev_version: 0.95.0\n";
    scratch
        .write("peer/manifest.yaml", manifest.replace("scope:", "access: admin, resource_scope:"));
    scratch.run("plugin pack peer -o p.tgz").ok();
    scratch.run("plugin install p.tgz").ok();
    assert_eq!(scratch.run("plugin call peer --action greet").ok(), "from a");
}
