//! Secrets in places that are easy to overlook.

use spec_tests::e2e::{assert_has, assert_lacks};

use crate::{NOTES_CONFIG, notes_manifest, scratch, with_profiles, write_plugin};

const SCHEMA: &str = "
    referred: {$ref: '#/$defs/hidden'}
    either: {anyOf: [{type: integer}, {type: string, format: password}]}
    list: {type: array, items: {type: string, secret: true}}
    long: {type: string, secret: true}
    open: {type: string}
  $defs:
    hidden: {type: string, secret: true}
";

fn config() -> String {
    let long = "MARKED".repeat(40);
    format!(
        "long: {long}\nreferred: MARKED-1\neither: MARKED-2\nlist: [MARKED-3]\n\
         old_token: MARKED-4\nopen: plain-value\n"
    )
}

#[test]
fn r15_secrets_of_every_shape_are_masked_when_shown_and_when_a_start_fails() {
    let scratch = with_profiles();
    // Its first line is cut in the error, and so is no longer the whole secret.
    let leak = format!("cat {0:?} >&2; cat {0:?}", scratch.path(NOTES_CONFIG));
    write_plugin(&scratch, "notes", &(notes_manifest() + SCHEMA), &leak);
    scratch.run("plugin install notes").ok();
    scratch.write(NOTES_CONFIG, config());

    let host = scratch.serve("-vv");
    for shown in [scratch.run("plugin config notes show").ok(), scratch.run("plugin list").ok()] {
        assert_has(&shown, "plain-value");
        assert_lacks(&shown, "MARKED");
    }
    let log = host.stop();
    assert_has(&log, "failed");
    assert_lacks(&log, "long: ");
}

#[test]
fn r15_an_agent_that_cannot_start_shows_none_of_its_profiles_secrets() {
    let scratch = scratch();
    let agent = scratch.script("agent", r#"echo "no login: $STORE $*" >&2; exit 1"#);
    let add = format!("profile add a --env STORE=MARKED-value -- {agent}");
    scratch.run(&format!("{add} --api-key MARKED-apart --token=MARKED-joined --verbose")).ok();
    assert_lacks(&scratch.run("invoke --profile a hello").fails("--verbose"), "MARKED");
}

#[test]
fn r15_an_agent_that_quotes_part_of_a_key_shows_none_of_it() {
    let scratch = scratch();
    let agent = scratch.script("agent", r#"printf 'bad key %.16s...\n' "$API_KEY" >&2; exit 1"#);
    scratch.run(&format!("profile add a --env API_KEY=sk-MARKED-0123456789abcdef -- {agent}")).ok();
    scratch.run("invoke --profile a hello").fails("bad key ********...");
}

#[test]
fn r15_of_paths_and_addresses_only_a_login_is_masked_in_part() {
    let scratch = scratch();
    let words = "no /opt/agent/lib; see https://example.com/help";
    let agent = scratch.script("agent", &format!("echo '{words} as me:MARKED-password' >&2"));
    let env = "--env STORE=/opt/agent/store --env API=https://me:MARKED-password@example.com";
    scratch.run(&format!("profile add a {env} -- {agent}")).ok();
    scratch.run("invoke --profile a hello").fails(&format!("{words} as ********"));
}
