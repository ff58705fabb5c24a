//! Scenario files, under `plugin test`, `audit plugin`, `plugin call` and `serve`.

use spec_tests::e2e::{Scratch, assert_has};

use crate::{Audited, broken, notes_manifest, with_plugin};

const TEST: &str = "plugin test notes s.yaml --settle 50ms --wait 50ms";
const MOTTO: &str =
    "syntax = 'proto3'; package kandev.plugin.v1; import 'google/protobuf/empty.proto';
service Host { rpc GetMotto(google.protobuf.Empty) returns (Motto); }
message Motto { string text = 1; }";

/// A plugin that makes the Host calls that its request lists.
fn relay() -> Scratch {
    let capabilities =
        "true\n  state: true\n  secrets: true\n  api_read: [tasks]\n  api_write: [tasks]";
    with_plugin("relays+", &notes_manifest().replace("true", capabilities))
}

#[test]
fn a_scenario_gives_state_secrets_variables_stand_ins_and_canned_replies() {
    let scratch = relay();
    scratch.write("motto.proto", MOTTO);
    let calls = [
        ("Variable MOOD", "no"),
        ("GetSecret token", "hush"),
        ("GetState seen", "true"),
        ("CreateTask Newer", "step-2"),
        ("CreateTask", "InvalidArgument"),
        ("ListTasks", "Newer true"),
        ("ListTasks 1", "Older false"),
        ("ListWorkspaces", "PermissionDenied"),
        ("GetMotto", "NotFound"),
        ("GetMotto", "Onward"),
        ("GetMotto", "Onward"),
        ("GetOther", "Unimplemented"),
    ];
    let (script, results) = (calls.map(|it| it.0).join("\n"), calls.map(|it| it.1).join("\n"));
    scratch.write("script.txt", script);
    let scenario = format!(
        "env: {{MOOD: no}}
secrets: {{token: hush}}
state: [{{key: seen, value: {{count: 1}}}}]
tasks: [{{title: Older}}]
proto: motto.proto
replies: {{GetMotto: [{{fail: NOT_FOUND}}, {{text: Onward}}]}}
trigger: {{webhook: summarize, body_file: script.txt}}
expect: {{prompts: [], reply: {{equals: {results:?}}}, tasks: [{{title: Newer, priority: medium}}]}}"
    );
    // As an editor on Windows saves it.
    scratch.write("s.yaml", format!("\u{feff}{}", scenario.replace('\n', "\r\n")));
    assert_eq!(scratch.run(TEST).ok(), "pass  s.yaml\n");
    scratch.assert_nothing_left();
}

#[test]
fn each_unmet_expectation_is_named() {
    let scratch = with_plugin("+", &notes_manifest());
    let scenario = "setup: [{webhook: summarize, body: first, save: {id: /id}}]
trigger: {webhook: summarize, body: 'note ${id}'}
completions: ['{\"id\": 7}', '{\"a\": 1, \"b\": 2}']
expect:
  prompts: [{contains: first}, {contains: note 7, lacks: first}]
  reply: {status: 200, json: {a: 1}}
  tasks: []";
    scratch.write("s.yaml", scenario);
    scratch.run(TEST).ok();
    for (right, wrong, complaint) in [
        ("contains: note 7", "contains: note 8", r#"prompt 2 lacks "note 8""#),
        ("lacks: first", "lacks: note", r#"prompt 2 contains "note""#),
        ("{contains: first}, ", "", "utility calls is 2, not 1"),
        ("status: 200", "status: 201", "not status 201"),
        ("{a: 1}", "{a: 2}", r#"the reply has 1 at "/a", not 2"#),
        ("tasks: []", "tasks: [{}]", "new tasks is 0, not 1"),
        ("/id", "/key", r#"no "/key" to save"#),
        (r#"'{"a": 1, "b": 2}'"#, "{fail: Unavailable, message: asleep}", "asleep"),
    ] {
        scratch.write("s.yaml", scenario.replace(right, wrong));
        let finished = scratch.run(TEST);
        assert_eq!(finished.status.code(), Some(1));
        assert_has(&finished.stdout, complaint);
    }
    let line = "plugin notes --scenario s.yaml --settle 50ms --only plugin-scenario";
    assert_eq!(Audited::run(&scratch, line, &[]).exits(1).with("fail"), ["plugin-scenario"]);
}

#[test]
fn a_slip_in_a_scenario_is_refused_with_its_cause() {
    let scratch = relay();
    scratch.write("bad.proto", "syntax = 'proto3';\nmessage {");
    for (scenario, cause) in [
        ("\nexpcet: {}", "unknown field `expcet`"),
        ("trigger: {webhook: summarize, action: a}", "just one of"),
        ("trigger: {body: text}", "need a webhook"),
        ("trigger: {webhook: summarize, task: t}", "only an action or an event"),
        ("trigger: {webhook: summarize, body_file: absent.txt}", "absent.txt"),
        ("completions: [{fail: Sad}]", "no gRPC error code"),
        ("replies: {GetMotto: {}}", "name a .proto file"),
        ("replies: {GetTask: {tsak: {}}}", "tsak"),
        ("workspaces: [{nmae: x}]", "nmae"),
        ("proto: bad.proto", "line 2"),
        ("other_selectors: absent", "declares no property"),
    ] {
        scratch.write("s.yaml", scenario);
        assert_has(&broken(scratch.run("audit plugin notes --scenario s.yaml")), cause);
    }
    scratch.write("s.yaml", "completions: Milk.");
    scratch.run(TEST).fails("would test nothing");
    assert_has(&broken(scratch.run("audit --seed 1 plugin notes --no-trigger")), "--seed");
}

#[test]
fn a_host_pretends_to_make_a_task_only_when_it_is_given_a_scenario() {
    let scratch = relay();
    scratch.write("s.yaml", "steps: [{id: inbox}]");
    scratch.run("plugin install notes").ok();
    let call = |more: &str| {
        let line = format!("plugin call notes --webhook summarize {more} --body");
        scratch.run_with(&line, &["CreateTask Milk"]).ok()
    };
    assert_eq!(call(""), "Unimplemented");
    assert_eq!(call("--scenario s.yaml"), "inbox");
    let _host = scratch.serve("--scenario s.yaml");
    assert_eq!(call(""), "inbox");
}

#[test]
fn a_wait_outlasts_a_pause_between_calls_and_fails_if_they_all_do() {
    let scratch = with_plugin("calls_twice_later+", &notes_manifest());
    scratch.run("plugin install notes").ok();
    let call = "plugin call notes --webhook summarize --wait";
    let refused = scratch.run(&format!("{call} --settle 50ms"));
    assert_eq!(refused.status.code(), Some(1));
    assert_has(&refused.stderr, "none of the plugin's utility calls");

    scratch.write("reply.txt", "- from a file");
    let add = "profile add a -- utility-host scripted-agent --reply @reply.txt --record records";
    scratch.run(add).ok();
    scratch.run("default set a").ok();
    scratch.run(call).ok();
    let prompts: Vec<_> = scratch.take_records().into_iter().map(|it| it.prompt).collect();
    assert_eq!(prompts, ["first", "- from a file"]);
}
