//! Our packages and SDK under the real Kandev, and its plugins folder under our host.

use std::fs;

use serde_json::json;
use spec_tests::e2e::{Kandev, Running, Scratch, assert_has, in_loopback_namespace};

use crate::{NOTES, NOTHING, scratch, with_profiles};

fn pack_and_install(scratch: &Scratch, kandev: &Kandev, folder: &str) {
    kandev.install(&scratch.path(scratch.run(&format!("plugin pack {folder}")).ok().trim()));
}

#[test]
#[ignore = "needs Kandev"]
fn ac_09_r17_kandev_installs_our_package_and_runs_the_saved_preference() {
    in_loopback_namespace(|| {
        let scratch = scratch();
        let kandev = Kandev::start(&scratch);
        let (a, b) = (kandev.profile("a"), kandev.profile("b"));
        kandev.set_default(&a);
        scratch.notes_folder(NOTES);
        pack_and_install(&scratch, &kandev, "notes");

        let summarize = || kandev.webhook("notes", "summarize").send("Buy milk.");
        assert_eq!(summarize().ok(), "from a");
        assert_eq!(scratch.ran(), ["a"]);
        for (config, expected) in [(json!({"agent_profile": b}), "b"), (json!({}), "a")] {
            kandev.configure("notes", &config);
            assert_eq!(summarize().ok(), format!("from {expected}"));
            assert_eq!(scratch.ran(), [expected]);
        }

        kandev.configure("notes", &json!({"agent_profile": "absent"}));
        assert_eq!(summarize().status, 503);
        assert_eq!(scratch.ran(), NOTHING);
    });
}

#[test]
#[ignore = "needs Kandev and the Go peer"]
fn ac_09_r14_a_copy_of_kandevs_plugins_folder_loads() {
    in_loopback_namespace(|| {
        let scratch = with_profiles();
        let kandev = Kandev::start(&scratch);
        scratch.notes_folder(NOTES);
        scratch.go_peer_folder();
        pack_and_install(&scratch, &kandev, "notes");
        pack_and_install(&scratch, &kandev, "go-peer");
        kandev.configure("notes", &json!({"agent_profile": "b"}));
        kandev.configure("go-peer", &json!({"api_token": "in the vault", "utility_agent": "u1"}));
        kandev.api("POST", "/api/plugins/go-peer/disable", &json!({}));
        let plugins = kandev.home().join("plugins");
        drop(kandev);
        let mut copy = scratch.program("cp");
        Running::start(copy.arg("-R").arg(&plugins).arg("home/")).finish().ok();
        fs::remove_dir_all(plugins).unwrap();

        let host = scratch.serve("");
        let listed = scratch.run("plugin list --json").json();
        let states = listed.as_array().unwrap().iter().map(|plugin| &plugin["state"]);
        assert_eq!(Vec::from_iter(states), ["disabled", "running"]);
        crate::assert_runs(&scratch, &host, "b");

        scratch.run("plugin enable go-peer").ok();
        assert_has(&scratch.read("home/plugins/go-peer.yml"), "installation_id");
        assert_has(&scratch.run("plugin config go-peer show").ok(), "unresolved vault reference");
        let seen = host.webhook("go-peer", "config").send("").json();
        assert_eq!((&seen["code"], &seen["config"]), (&json!("FailedPrecondition"), &json!({})));
    });
}
