//! `plugin call`, by itself and through a running host.

use spec_tests::e2e::{Gate, Scratch, assert_has};

use crate::{NOTHING, peer_pid, with_notes, with_peer};

/// Runs `check` with no host, and then with one.
fn either_way(scratch: &Scratch, check: impl Fn()) {
    check();
    scratch.assert_nothing_left();
    let _host = scratch.serve("");
    check();
}

fn prompts(scratch: &Scratch) -> Vec<String> {
    scratch.take_records().into_iter().map(|record| record.prompt).collect()
}

#[test]
fn a_webhook_takes_text_a_file_or_standard_input() {
    let scratch = with_notes();
    scratch.write("list.txt", "file");
    either_way(&scratch, || {
        for (body, seen) in [("-text", "-text"), ("@list.txt", "file"), ("@-", "piped")] {
            let line = format!("plugin call notes --webhook summarize --body {body}");
            assert_eq!(scratch.pipe(&line, "piped").ok(), "from a");
            assert_eq!(prompts(&scratch), [format!("Summarise these notes:\n\n{seen}")]);
        }
    });
}

#[test]
fn actions_and_events_are_delivered_and_background_calls_awaited() {
    let scratch = with_peer();
    either_way(&scratch, || {
        assert_eq!(scratch.run("plugin call peer --action greet --body Ada").ok(), "from a");
        assert_eq!(prompts(&scratch), ["greet Ada"]);

        scratch
            .run(r#"plugin call peer --event task.created --body {"n":1} --wait --settle 1s"#)
            .ok();
        assert_eq!(prompts(&scratch), [r#"task.created {"n":1}"#, "from a"]);

        let reply =
            scratch.run("plugin call peer --webhook later --body hello --wait --settle 1s").json();
        assert_eq!(reply, "accepted");
        assert_eq!(prompts(&scratch), ["hello", "from a"]);
    });
}

#[test]
fn a_wait_that_runs_out_is_a_failure() {
    let scratch = with_peer();
    let gate = Gate::new(&scratch);
    scratch.profile_with("a", "--replace", gate.option());
    either_way(&scratch, || {
        let idle = r#"plugin call peer --webhook reply --body {"status":200} --wait 10ms"#;
        scratch.run(idle).fails("made no utility call within --wait");
        scratch.run("plugin call peer --event task.moved --wait 300ms").fails("within --wait");
    });
}

#[test]
fn what_cannot_be_delivered_is_refused() {
    let scratch = with_peer();
    either_way(&scratch, || {
        for (arguments, cause) in [
            ("absent --webhook inspect", r#"plugin "absent" is not installed"#),
            ("peer --webhook other", r#"declares no webhook "other""#),
            ("peer --action other", r#"declares no action "other""#),
            ("peer --event user.created", r#"declares no event "user.created""#),
            ("peer --event task.a.b", r#"declares no event "task.a.b""#),
            ("peer --event task.created --body [1]", "must be a JSON object"),
            ("peer --action greet --body 12345678901", "over the limit of 10 bytes"),
            ("peer --webhook inspect --body @absent.txt", "absent.txt: No such file"),
            ("peer --webhook inspect --body @/dev/zero", "over the limit"),
            (r#"peer --webhook reply --body {"status":418}"#, "answered with status 418"),
        ] {
            scratch.run(&format!("plugin call {arguments}")).fails(cause);
        }
        scratch.run("plugin disable peer").ok();
        scratch.run("plugin call peer --webhook invoke --body hello").fails("it is disabled");
        scratch.run("plugin enable peer").ok();
        assert_eq!(scratch.ran(), NOTHING);
    });
}

#[test]
fn a_call_uses_the_running_hosts_plugin() {
    let scratch = with_peer();
    let host = scratch.serve("");
    assert_eq!(scratch.run("plugin call peer --webhook inspect").json()["pid"], peer_pid(&host));
}

#[test]
fn a_plugins_output_is_shown_on_request() {
    let scratch = with_peer();
    let call = "plugin call peer --webhook invoke --body marked";
    assert_eq!(scratch.run(call).stderr, "");
    assert_has(&scratch.run(&format!("{call} --plugin-output")).stderr, "marked");
}

#[test]
fn ac_06_r11_a_profile_field_grants_no_permission() {
    let scratch = with_notes();
    let manifest = scratch.read("notes/manifest.yaml");
    scratch.write("notes/manifest.yaml", manifest.replace("invoke: true", "invoke: false"));
    scratch.run("plugin install notes").ok();
    scratch.run("plugin config notes set agent_profile=b").ok();
    let call = scratch.run("plugin call notes --webhook summarize --body hello");
    call.fails("PermissionDenied: capability 'agent_invoke' not declared");
    assert_eq!(scratch.ran(), NOTHING);
}
