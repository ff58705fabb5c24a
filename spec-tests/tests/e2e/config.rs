//! `plugin config ID show | set | unset`.

use serde_json::{Value, json};
use spec_tests::e2e::{Scratch, assert_has, assert_lacks};

use crate::{mode_of, notes_manifest, scratch, with_peer, write_plugin};

const FILE: &str = "home/plugins/peer.config.yml";

fn seen_by_the_plugin(scratch: &Scratch) -> Value {
    scratch.run("plugin call peer --webhook config").json()
}

#[test]
fn values_take_the_schemas_types_and_reach_the_plugin() {
    let scratch = with_peer();
    assert_eq!(seen_by_the_plugin(&scratch), json!({}));
    scratch.run("plugin config peer set words=3 draft=true tone=warm helper=7=7").ok();
    let expected = json!({"words": 3, "draft": true, "tone": "warm", "helper": "7=7"});
    assert_eq!(seen_by_the_plugin(&scratch), expected);
    assert_eq!(scratch.run("plugin config peer show --json").json(), expected);

    scratch.run("plugin config peer unset words tone helper").ok();
    assert_eq!(seen_by_the_plugin(&scratch), json!({"draft": true}));
    assert_has(&scratch.run("plugin config peer show").ok(), "(not set)");
    assert_eq!(mode_of(scratch.path(FILE)), 0o600);
}

#[test]
fn a_change_that_does_not_fit_saves_nothing() {
    let scratch = with_peer();
    scratch.run("plugin config peer set words=3").ok();
    let before = scratch.read(FILE);
    for (change, cause) in [
        ("words=many", r#"words is not of type "integer""#),
        ("words=0", "words is less than the minimum"),
        ("draft=maybe", r#"draft is not of type "boolean""#),
        ("tone=loud", r#"tone is not one of "plain" or "warm""#),
        ("api_token=********", "is how \"api_token\" is shown"),
        ("words", "KEY=VALUE"),
        ("--from-file api_token=absent.txt", "absent.txt"),
    ] {
        scratch.run(&format!("plugin config peer set helper=ok {change}")).fails(cause);
        assert_eq!(scratch.read(FILE), before);
    }
    scratch.run("plugin config absent set a=b").fails("is not installed");
}

#[test]
fn a_required_property_cannot_be_unset() {
    let scratch = scratch();
    write_plugin(&scratch, "notes", &(notes_manifest() + "  required: [agent_profile]\n"), "");
    scratch.run("plugin install notes").ok();
    scratch.run("plugin config notes set agent_profile=a").ok();
    scratch.run("plugin config notes unset agent_profile").fails("is a required property");
}

#[test]
fn a_schema_whose_references_could_multiply_is_refused() {
    let scratch = scratch();
    for (levels, cause) in [(8, r#"is not of type "integer""#), (36, "over 16 references")] {
        let level =
            |n| format!("    d{n}: {{allOf: [&r{n} {{$ref: '#/$defs/d{}'}}, *r{n}]}}\n", n - 1);
        let manifest = format!(
            "{}    words: {{$ref: '#/$defs/d{}'}}\n  $defs:\n    d0: {{type: integer}}\n{}",
            notes_manifest(),
            levels - 1,
            (1..levels).map(level).collect::<String>(),
        );
        write_plugin(&scratch, "notes", &manifest, "");
        scratch.run("plugin install notes").ok();
        scratch.run("plugin config notes set words=many").fails(cause);
    }
}

#[test]
fn a_likely_mistake_is_saved_with_a_warning() {
    let scratch = with_peer();
    scratch.run("plugin config peer set writter=b").says(r#"declares no property "writter""#);
    scratch.run("plugin config peer set writer=c").says("names no eligible profile");
    assert_eq!(scratch.run("plugin config peer set writer=b").stderr, "");
}

#[test]
fn r15_secrets_stay_off_the_command_line_and_are_masked_everywhere() {
    let scratch = with_peer();
    scratch.write("password.txt", "\u{feff}marked-two\r\n");
    let set = "plugin config peer set --from-file api_token=- --from-file password=password.txt";
    scratch.pipe(set, "marked-one\n").ok();
    let secrets = json!({"api_token": "marked-one", "password": "marked-two"});
    assert_eq!(seen_by_the_plugin(&scratch), secrets);

    let masked = json!({"api_token": "********", "password": "********"});
    assert_eq!(scratch.run("plugin config peer show --json").json(), masked);
    let table = scratch.run("plugin config peer show").ok();
    assert_has(&table, "********");
    assert_lacks(&table, "marked");

    assert_lacks(
        &scratch.run("plugin config peer set api_token=marked").fails("shorter"),
        "marked",
    );
    scratch.write(FILE, "words: 1\napi_token: *marked\n");
    assert_lacks(&scratch.run("plugin config peer show").fails("config.yml: line 2"), "marked");
}

#[test]
fn a_vault_reference_is_reported_and_never_handed_over() {
    let scratch = with_peer();
    scratch.write(FILE, "api_token: vault:plugin:peer:config:api_token\n");
    assert_has(&scratch.run("plugin config peer show").ok(), "unresolved vault reference");
    let call = scratch.run("plugin call peer --webhook config");
    call.fails(r#""api_token" is an unresolved reference to Kandev's vault"#);

    scratch.run("plugin config peer set api_token=12345678").ok();
    assert_eq!(seen_by_the_plugin(&scratch), json!({"api_token": "12345678"}));
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let scratch = with_peer();
    scratch.write(FILE, "\u{feff}# Mine\r\nwriter: b\r\nwords: 3\r\n");
    assert_eq!(seen_by_the_plugin(&scratch), json!({"writer": "b", "words": 3}));
}

#[test]
fn a_malformed_keyword_that_kandev_ignores_blocks_no_save() {
    let scratch = scratch();
    let words = "    words: {type: integer, required: true, exclusiveMinimum: true, maximum: 9}\n";
    write_plugin(&scratch, "notes", &(notes_manifest() + words), "");
    scratch.run("plugin install notes").ok();
    scratch.run("plugin config notes set agent_profile=a").ok();
    scratch.run("plugin config notes set words=10").fails("words is greater than the maximum");

    write_plugin(&scratch, "notes", &(notes_manifest() + "    words: {type: count}\n"), "");
    scratch.run("plugin install notes").ok();
    scratch.run("plugin config notes set words=1").fails("properties/words/type is invalid");
}

#[test]
fn a_reference_to_kandevs_vault_is_not_held_to_the_secrets_pattern() {
    let scratch = scratch();
    let key = "    key: {type: string, secret: true, pattern: ^sk-}\n";
    write_plugin(&scratch, "notes", &(notes_manifest() + key), "");
    scratch.run("plugin install notes").ok();
    scratch.write(crate::NOTES_CONFIG, "key: vault:plugin:notes:config:key\n");
    scratch.run("plugin config notes set agent_profile=a").ok();
    scratch.run("plugin config notes set key=other").fails("key does not match");
}
