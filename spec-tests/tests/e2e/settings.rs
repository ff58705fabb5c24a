//! Profiles and the default: their commands, and the database under them.

use rusqlite::Connection;
use serde_json::json;
use spec_tests::e2e::{Running, assert_has, assert_lacks};

use crate::{NOTHING, assert_runs, mode_of, scratch, summarize, with_notes, with_profiles};

const DATABASE: &str = "home/settings.db";

#[test]
fn ac_01_ac_02_ac_04_ac_05_invoke_runs_the_default_or_the_override_or_nothing() {
    let scratch = with_profiles();
    assert_eq!(scratch.run("invoke hello").ok(), "from a\n");
    assert_eq!(scratch.run("invoke --profile= hello").ok(), "from a\n");
    assert_eq!(scratch.run("invoke --profile b hello").ok(), "from b\n");
    assert_eq!(scratch.ran(), ["a", "a", "b"]);

    scratch.run("invoke --profile c hello").fails(r#"agent profile "c" not found"#);
    scratch.run("profile disable a").says("that is the default");
    scratch.run("invoke hello").fails(r#"agent profile "a" is not eligible"#);
    scratch.run("default clear").ok();
    scratch.run("invoke hello").fails("no default agent profile configured; choose one with");
    assert_eq!(scratch.ran(), NOTHING);
    scratch.run("profile enable a").ok();
    assert_eq!(scratch.run("invoke --profile a hello").ok(), "from a\n");
}

#[test]
fn a_mistaken_command_changes_nothing() {
    let scratch = with_profiles();
    scratch.profile_with("c", "--no-inference", "");
    let before = scratch.run("profile list --json").ok();
    for (line, cause) in [
        ("profile add a -- other", "already exists; pass --replace"),
        ("profile add d --env KEY -- agent", "KEY=VALUE"),
        ("profile enable d", "not found"),
        ("profile disable d", "not found"),
        ("profile remove d", "not found"),
        ("default set d", "not found"),
        ("default set c", "not eligible"),
    ] {
        scratch.run(line).fails(cause);
    }
    assert_eq!(scratch.run("profile list --json").ok(), before);
    assert_eq!(scratch.run("default show").ok(), "a\n");
    assert_has(&scratch.run("profile list").ok(), "not inference-capable");
}

#[test]
fn a_profile_keeps_its_variables_private_and_its_relative_command_working() {
    let scratch = scratch();
    scratch.script("agent", "exec utility-host scripted-agent");
    scratch.run("profile add p --env SCRIPTED_AGENT_REPLY=marked=value -- ./agent").ok();
    assert_eq!(scratch.run("invoke --profile p hello").ok(), "marked=value\n");
    assert_lacks(
        &(scratch.run("profile list").ok() + &scratch.run("profile list --json").ok()),
        "marked",
    );
}

#[test]
fn the_home_is_private_whatever_the_umask() {
    let scratch = scratch();
    crate::write_plugin(&scratch, "notes", &crate::notes_manifest(), &crate::run_notes());
    let script = "umask 0; utility-host plugin install notes; utility-host profile add a -- agent
        utility-host plugin config notes set agent_profile=a
        exec utility-host serve --listen 127.0.0.1:0";
    let mut host = Running::start(scratch.program("sh").args(["-ec", script]));
    host.first_line();
    scratch.run("plugin call notes --webhook summarize").fails("cannot start");
    for name in ["", "plugins", "plugins/notes", "plugins/notes/data"] {
        assert_eq!(mode_of(scratch.path("home").join(name)), 0o700, "{name}");
    }
    let files = "settings.db settings.db-wal settings.db-shm token serve.lock \
        plugins/notes.yml plugins/notes.config.yml";
    for name in files.split(' ') {
        assert_eq!(mode_of(scratch.path("home").join(name)), 0o600, "{name}");
    }
}

#[test]
fn many_processes_on_a_new_home_lose_nothing() {
    let scratch = scratch();
    let add = |n| Running::start(&mut scratch.command(&format!("profile add p{n} -- agent")));
    for writer in Vec::from_iter((0..12).map(add)) {
        writer.finish().ok();
    }
    assert_eq!(scratch.run("profile list --json").json().as_array().unwrap().len(), 12);
}

#[test]
fn a_version_1_database_opens() {
    let scratch = scratch();
    std::fs::create_dir(scratch.path("home")).unwrap();
    let version_1 = r#"
        PRAGMA user_version = 1;
        CREATE TABLE profiles (
            id TEXT PRIMARY KEY CHECK (id <> ''), command TEXT NOT NULL, env TEXT NOT NULL,
            model TEXT, mode TEXT, enabled INTEGER NOT NULL, workspace TEXT,
            cli_passthrough INTEGER NOT NULL, inference_capable INTEGER NOT NULL,
            revision INTEGER NOT NULL
        ) STRICT, WITHOUT ROWID;
        CREATE TABLE settings (default_profile TEXT) STRICT;
        INSERT INTO settings VALUES ('kept');
        INSERT INTO profiles VALUES
            ('kept', '["utility-host","scripted-agent"]', '{"SCRIPTED_AGENT_REPLY":"stored"}',
             'scripted', 'default', 1, NULL, 0, 1, 5),
            ('off', '["agent"]', '{}', NULL, NULL, 0, 'w', 1, 0, -5);
    "#;
    Connection::open(scratch.path(DATABASE)).unwrap().execute_batch(version_1).unwrap();

    assert_eq!(scratch.run("invoke hello").ok(), "stored\n");
    scratch.profile("new");
    let off = json!({
        "id": "off", "default": false, "eligible": false, "enabled": false, "workspace": "w",
        "cli_passthrough": true, "inference_capable": false, "model": null, "mode": null,
        "command": ["agent"], "env": [],
    });
    assert_eq!(scratch.run("profile list --json").json()[2], off);
}

#[test]
fn a_database_of_another_version_is_refused_and_left_alone() {
    let scratch = with_profiles();
    for (version, cause) in [(3, "version 3 needs a newer utility-host"), (0, "not a settings")] {
        let database = Connection::open(scratch.path(DATABASE)).unwrap();
        database.pragma_update(None, "user_version", version).unwrap();
        drop(database);
        let before = std::fs::read(scratch.path(DATABASE)).unwrap();
        for line in ["invoke hello", "profile list", "profile remove a", "default clear"] {
            assert_has(&scratch.run(line).fails(cause), "settings.db");
        }
        assert!(std::fs::read(scratch.path(DATABASE)).unwrap() == before);
    }
}

#[test]
fn ac_07_r08_damaged_settings_are_a_storage_failure_until_they_are_restored() {
    let scratch = with_notes();
    let host = scratch.serve("");
    assert_runs(&scratch, &host, "a");
    let backup = std::fs::read(scratch.path(DATABASE)).unwrap();

    scratch.write(DATABASE, vec![7; backup.len()]);
    summarize(&host).refused(503, "Internal: storage failure");
    std::fs::remove_file(scratch.path(DATABASE)).unwrap();
    summarize(&host).refused(503, "Internal: storage failure");
    assert_eq!(scratch.ran(), NOTHING);

    scratch.write(DATABASE, backup);
    assert_runs(&scratch, &host, "a");
}

#[test]
fn a_writer_that_holds_the_database_does_not_stop_calls() {
    let scratch = with_notes();
    let host = scratch.serve("");
    let writer = Connection::open(scratch.path(DATABASE)).unwrap();
    writer.execute_batch("BEGIN IMMEDIATE; UPDATE settings SET default_profile = 'b'").unwrap();
    assert_runs(&scratch, &host, "a");
    writer.execute_batch("COMMIT").unwrap();
    assert_runs(&scratch, &host, "b");
}

#[test]
fn replacing_a_disabled_profile_does_not_enable_it() {
    let scratch = crate::with_profiles();
    scratch.run("profile disable b").ok();
    scratch.profile_with("b", "--replace", "");
    scratch.run("invoke --profile b hello").fails("is not eligible");
}
