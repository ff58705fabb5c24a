//! Kandev, which runs only where there is no network but loopback.

use serde_json::json;
use spec_tests::e2e::{Kandev, assert_has, eventually, in_loopback_namespace, repository, tool};

use crate::{Audited, notes_manifest, scratch, with_plugin};

#[test]
#[ignore = "needs Kandev and unshare"]
fn kandev_matches_its_baseline_and_its_page() {
    in_loopback_namespace(|| {
        let (scratch, binaries) = (scratch(), tool("kandev"));
        let baseline = repository("spec-tests/kandev-baseline.json");
        let paths =
            ["--kandev", binaries.to_str().unwrap(), "--baseline", baseline.to_str().unwrap()];
        let audited = Audited::run(&scratch, "--seed 1 --calls 600", &paths).exits(0);
        assert_eq!(audited.report["subject"]["version"], "0.95.1");
        scratch.assert_nothing_left();

        let page = std::fs::read_to_string(repository("docs/kandev.md")).unwrap();
        let results = audited.stdout.lines().skip_while(|line| !line.is_empty()).skip(1).take(12);
        // Whether the probe meets the late wiring is a race.
        let met = |line: &str| {
            line.replace("5 passed, 1 skipped, 1 not applicable", "6 passed, 1 skipped")
        };
        results.for_each(|line| assert_has(&page, &met(line)));
        let findings =
            ["advisory", "skipped", "not_applicable"].map(|it| audited.with(it)).concat();
        findings.iter().for_each(|id| assert_has(&page, &format!("`{id}`")));
    });
}

/// With none of the audit's probe, driver or judgement.
#[test]
#[ignore = "needs Kandev, the Go peer and unshare"]
fn each_advisory_on_kandev_shows_without_the_audit() {
    in_loopback_namespace(|| {
        let scratch = with_plugin("wrong_wire_type+", &notes_manifest());
        scratch.go_peer_folder();
        let kandev = Kandev::start(&scratch);
        for plugin in ["notes", "go-peer"] {
            scratch.run(&format!("plugin pack {plugin}")).ok();
            kandev.install(&scratch.path(&format!("{plugin}-0.1.0.tar.gz")));
        }
        let profile = kandev.profile("a");
        kandev.set_default(&profile);
        let post = |plugin, key, body: &str| {
            let attempt =
                || Some(kandev.webhook(plugin, key).send(body)).filter(|it| it.status != 503);
            eventually("the plugin to start", attempt)
        };
        let complete = |prompt: &str| {
            let reply = post("go-peer", "invoke", &json!({"prompt": prompt}).to_string()).json();
            json!([reply["calls"][0]["code"], reply["calls"][0]["text"]])
        };

        assert_eq!(post("notes", "summarize", "Hello").ok(), "from a");
        complete("/review this");
        assert_eq!(scratch.take_records().pop().unwrap().prompt, "/review this");

        for ending in ["max-tokens", "refusal", "cancelled"] {
            let script = json!({"env_vars": [
                {"key": "SCRIPTED_AGENT_FAIL", "value": ending},
                {"key": "SCRIPTED_AGENT_REPLY", "value": "  half an \n"},
            ]});
            kandev.api("PATCH", &format!("/api/v1/agent-profiles/{profile}"), &script);
            assert_eq!(complete("Hello"), json!(["OK", "half an"]), "{ending}");
        }
    });
}
