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
    scratch.write("data.toml", "");
    scratch.script("script", "");
    scratch.write("src/agent/index.js", "");
    let before = scratch.run("profile list --json").ok();
    for (line, cause) in [
        ("profile add a -- true", "already exists; pass --replace"),
        ("profile add d --env KEY -- true", "KEY=VALUE"),
        ("profile add d -- true --mode ask", "--mode stands after `--`"),
        ("profile add d -- true --env=KEY=marked", "--env stands after `--`"),
        ("profile add d -- --allow-tools true", "--allow-tools stands after `--`"),
        ("profile add a --replace -- absent", r#"there is no program "absent""#),
        ("profile add d -- ./absent", "there is no program"),
        ("profile add d --env PATH=/absent -- true", "there is no program"),
        ("profile add d -- KEY=marked true", "give variables with --env"),
        ("profile add d -- ./data.toml", "is not executable"),
        ("profile add d -- sh dist/absent.js", "is a relative path"),
        ("profile add d -- sh src/agent", "is a relative path"),
        ("profile add d -- sh script", "is a relative path"),
        ("profile add d -- true --config=data.toml", "is a relative path"),
        ("profile enable d", "not found"),
        ("profile disable d", "not found"),
        ("profile remove d", "not found"),
        ("default set d", "not found"),
        ("default set c", "not eligible"),
    ] {
        assert_lacks(&scratch.run(line).fails(cause), "marked");
    }
    assert_eq!(scratch.run("profile list --json").ok(), before);
    assert_eq!(scratch.run("default show").ok(), "a\n");
    assert_has(&scratch.run("profile list").ok(), "not inference-capable");
}

#[test]
fn a_command_that_only_looks_mistaken_is_stored() {
    let scratch = scratch();
    scratch.write("acp", "");
    for line in [
        "-- true acp bin @scope/agent.js https://example.com/agent.js vendor/model",
        "--model a -- true --model b",
        "--verbatim -- absent --mode ask ./agent.js",
    ] {
        scratch.run(&format!("profile add p --replace {line}")).ok();
    }
}

#[test]
fn r15_listings_mask_the_secrets_in_arguments() {
    let scratch = scratch();
    let arguments = [
        ["--api-key", "MARKED"],
        ["--token=MARKED two", "--kept"],
        ["API_KEY=MARKED-set", "sk-MARKED-bare"],
        ["--header", "Authorization: Bearer MARKED-header"],
        ["https://me:MARKED-login@example.com/kept", "https://example.com/?key=MARKED-query"],
        ["--settings", r#"{"apiKey": "MARKED-json", "kept": 1}"#],
        ["-c", "env PASSWORD=MARKED-shell kept --secret MARKED-inner"],
    ];
    scratch.run_with("profile add p --allow-tools -- true", arguments.as_flattened()).ok();
    for listing in ["profile list", "profile list --json"].map(|line| scratch.run(line).ok()) {
        assert_lacks(&listing, "MARKED");
        assert_eq!(listing.matches("kept").count(), 4, "{listing}");
    }
    assert_has(&scratch.run("profile list").ok(), "allowed  true --api-key ********");
}

#[test]
fn a_listing_masks_nothing_that_only_stands_near_a_secret() {
    let scratch = scratch();
    let (code, json) = ("token counting --model smallest", r#"{"name" : "assistant"}"#);
    let arguments = ["--token", "ab", "grab", code, json];
    scratch.run_with("profile add p -- true", &arguments).ok();
    let listing = scratch.run("profile list").ok();
    assert_eq!(listing.matches("********").count(), 1, "{listing}");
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
    let script =
        "umask 0; utility-host plugin install notes; utility-host profile add a --verbatim -- agent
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
    let add = |n| Running::start(&mut scratch.command(&format!("profile add p{n} -- true")));
    for writer in Vec::from_iter((0..12).map(add)) {
        writer.finish().ok();
    }
    assert_eq!(scratch.run("profile list --json").json().as_array().unwrap().len(), 12);
}

#[test]
fn a_version_1_database_opens_whole_and_tool_free() {
    let scratch = scratch();
    // Written by version 0.1.0's `profile add`, `profile disable` and `default set`.
    scratch.write(DATABASE, include_bytes!("settings-0.1.0.db"));
    // Whichever is first migrates it.
    let calls = [(); 4].map(|()| Running::start(&mut scratch.command("invoke hello")));
    assert_eq!(calls.map(|call| call.finish().ok()), ["stored\n"; 4]);
    scratch.profile("new");
    let off = json!({
        "id": "off", "default": false, "eligible": false, "enabled": false, "workspace": "w",
        "cli_passthrough": true, "inference_capable": false, "model": null, "mode": null,
        "allow_tools": false, "auth_method": null, "command": ["agent"], "env": [],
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
