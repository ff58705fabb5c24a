//! `plugin env`.

use spec_tests::e2e::{Running, assert_has, assert_lacks};

use crate::{inspect, mode_of, with_peer};

const FILE: &str = "home/plugins/peer/.env.yml";

#[test]
fn a_plugin_has_its_variables_when_the_command_returns() {
    let scratch = with_peer();
    let host = scratch.serve("");
    let mut set = scratch.command("plugin env peer set HTTPS_PROXY HOME=a=b PORT=007 EMPTY=");
    Running::start(set.env("HTTPS_PROXY", "http://me:marked@proxy")).finish().ok();
    let seen = inspect(&host)["env"].take();
    let values = ["HTTPS_PROXY", "HOME", "PORT", "EMPTY"].map(|name| seen[name].clone());
    assert_eq!(values, ["http://me:marked@proxy", "a=b", "007", ""]);

    let shown = scratch.run("plugin env peer show").ok();
    assert_has(&shown, "HTTPS_PROXY");
    assert_lacks(&shown, "marked");
    assert_eq!(mode_of(scratch.path(FILE)), 0o600);

    scratch.run("plugin env peer unset HTTPS_PROXY").ok();
    scratch.run("plugin install peer").ok();
    let seen = inspect(&host)["env"].take();
    assert_eq!((seen.get("HTTPS_PROXY"), seen["PORT"].as_str()), (None, Some("007")));
}

#[test]
fn a_bad_variable_is_refused_without_its_value_and_nothing_is_saved() {
    let scratch = with_peer();
    for (variable, cause) in [
        ("PLUGIN_CLIENT_CERT=marked", "the host sets PLUGIN_CLIENT_CERT itself"),
        ("http://marked?a=b", "a variable's name is"),
        ("marked", "write NAME=VALUE"),
        (&format!("LONG={}", "marked".repeat(11_000)), "past 64 KiB"),
    ] {
        assert_lacks(
            &scratch.run_with("plugin env peer set A=1", &[variable]).fails(cause),
            "marked",
        );
    }
    assert_eq!(scratch.read(FILE), "");

    scratch.write(FILE, "A: 1\nB: [marked");
    let refusal = scratch.run("plugin call peer --webhook inspect").fails(".env.yml: line 2");
    assert_lacks(&refusal, "marked");
}
