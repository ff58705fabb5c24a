//! A plugin's state and secrets, through the SDK.

use serde_json::{Value, json};
use spec_tests::e2e::{Scratch, assert_has, assert_lacks};
use utility_host::host::plugins::Storage;
use utility_host::sdk::Reason;

use crate::{SDK_PEER, mode_of, scratch, tree};

const STORAGE: &str = "home/plugins/peer/.storage.db";
pub(crate) const BOTH: &str = "state: true, secrets: yes";

/// Makes the folder `id`, for the SDK peer with exactly these capabilities.
pub(crate) fn write_peer(scratch: &Scratch, id: &str, capabilities: &str) {
    let manifest = include_str!("sdk_peer/manifest.yaml").replace("id: peer", &format!("id: {id}"));
    let manifest =
        manifest.replace("capabilities:", &format!("capabilities: {{{capabilities}}}\nwas:"));
    scratch.write(&format!("{id}/manifest.yaml"), manifest);
    scratch.script(&format!("{id}/peer"), &format!("exec {SDK_PEER:?}"));
}

pub(crate) fn install_peer(scratch: &Scratch, id: &str, capabilities: &str) {
    write_peer(scratch, id, capabilities);
    scratch.run(&format!("plugin install {id}")).ok();
}

/// Starts a host and the plugin afresh, and has the plugin make `calls`.
fn call(scratch: &Scratch, id: &str, calls: Value) -> Value {
    scratch.pipe(&format!("plugin call {id} --webhook host --body @-"), calls.to_string()).json()
}

#[test]
fn state_is_kept_by_scope_and_key_across_restarts() {
    let scratch = scratch();
    install_peer(&scratch, "peer", BOTH);
    let value = json!({"n": 3, "list": [1.5, null, "é\0"], "inner": {}});
    let writes = json!([
        ["set_state", "b", {"replaced": true}],
        ["set_state", "b", value],
        ["set_state", "a", {}],
        ["set_state", "B", {}],
        ["set_state", "gone", {}],
        ["set_state", "a", {"of": "w1"}, "w1"],
        ["delete_state", "gone"],
        ["delete_state", "a", null, "w2"],
    ]);
    assert_eq!(call(&scratch, "peer", writes), json!(vec![(); 8]));
    let reads = json!([
        ["get_state", "b"],
        ["get_state", "gone"],
        ["get_state", "a", null, "w1"],
        ["list_state"],
        ["list_state", "", null, "w2"],
    ]);
    let listed = json!([["B", {}], ["a", {}], ["b", value]]);
    assert_eq!(call(&scratch, "peer", reads), json!([value, null, {"of": "w1"}, listed, []]));
}

#[test]
fn secrets_are_private_to_their_plugin_and_overwritten_when_deleted() {
    let scratch = scratch();
    install_peer(&scratch, "peer", BOTH);
    install_peer(&scratch, "other", BOTH);
    let writes = json!([
        ["set_secret", "token", "kept"],
        ["set_secret", "empty", ""],
        ["set_secret", "old", "MARKED"],
        ["set_state", "k", {}],
        ["delete_secret", "old"],
        ["set_secret", "a:b", "x"],
    ]);
    let invalid = r#"InvalidArgument: invalid secret key "a:b""#;
    assert_eq!(call(&scratch, "peer", writes), json!([null, null, null, null, null, invalid]));
    assert_eq!(mode_of(scratch.path(STORAGE)), 0o600);
    assert_lacks(&tree(&scratch.path("home"))[&scratch.path(STORAGE)], "MARKED");

    let reads = json!([
        ["get_secret", "token"],
        ["get_secret", "empty"],
        ["get_secret", "old"],
        ["get_state", "k"],
        ["reveal_secret", "plugin:peer:secret:token"],
    ]);
    assert_eq!(call(&scratch, "peer", reads.clone()), json!(["kept", "", null, {}, "kept"]));
    call(&scratch, "other", json!([["set_secret", "token", "its own"]]));
    let not_found = "Internal: secret not found: plugin:peer:secret:token";
    assert_eq!(call(&scratch, "other", reads), json!(["its own", null, null, null, not_found]));
}

#[test]
fn each_method_needs_its_capability_whether_or_not_it_is_served() {
    let scratch = scratch();
    let calls = json!([["set_state", "k", {}], ["set_secret", "k"], ["CreateTask"], ["ListTasks"]]);
    let denied = |name| format!("PermissionDenied: capability '{name}' not declared");
    let (write, read) = (denied("api_write:tasks"), denied("api_read:tasks"));

    install_peer(&scratch, "peer", "state: false, api_read: [workspaces]");
    let refused = json!([denied("state"), denied("secrets"), write, read]);
    assert_eq!(call(&scratch, "peer", calls.clone()), refused);
    assert!(!scratch.path(STORAGE).exists());

    install_peer(&scratch, "peer", "state: true, api_write: [tasks]");
    let lacking = "Unimplemented: this host lacks /kandev.plugin.v1.Host/CreateTask";
    assert_eq!(call(&scratch, "peer", calls), json!([null, denied("secrets"), lacking, read]));
}

#[test]
fn state_outlasts_an_upgrade_and_a_removal_but_not_a_purge() {
    let scratch = scratch();
    install_peer(&scratch, "peer", BOTH);
    call(&scratch, "peer", json!([["set_state", "k", {}], ["set_secret", "k", "v"]]));
    for (change, left) in [
        ("install peer", json!([{}, "v"])),
        ("remove peer", json!([{}, "v"])),
        ("remove peer --purge", json!([null, null])),
    ] {
        scratch.run(&format!("plugin {change}")).ok();
        scratch.run("plugin install peer").ok();
        assert_eq!(call(&scratch, "peer", json!([["get_state", "k"], ["get_secret", "k"]])), left);
    }
}

#[test]
fn damaged_storage_is_an_error_and_not_an_absent_key() {
    let scratch = scratch();
    install_peer(&scratch, "peer", BOTH);
    let junk = "not a database\n".repeat(100);
    scratch.write(STORAGE, &junk);
    let results = call(&scratch, "peer", json!([["get_state", "k"], ["set_secret", "k", "v"]]));
    for result in [&results[0], &results[1]] {
        assert_has(result.as_str().unwrap(), ".storage.db: file is not a database");
    }
    assert_eq!(scratch.read(STORAGE), junk);
}

#[test]
fn r15_a_failed_start_shows_no_saved_secret_or_variable() {
    let scratch = scratch();
    install_peer(&scratch, "peer", BOTH);
    call(&scratch, "peer", json!([["set_secret", "k", "saved-secret"]]));
    scratch.run("plugin env peer set HOOK=long-variable KEY=short DEBUG=1").ok();
    scratch.script("peer/peer", "echo cannot use saved-secret or $HOOK or $KEY >&2; exit 1");
    scratch.run("plugin install peer").ok();
    let message = scratch.run("plugin call peer --webhook host").fails("exit status: 1");
    assert_has(&message, "cannot use ******** or ******** or ********");
}

#[tokio::test]
#[ignore = "fills 256 MiB"]
async fn a_write_past_the_limit_is_refused_and_loses_nothing() {
    let (storage, large) = (Storage::in_memory(), "x".repeat(100 << 20));
    for key in ["a", "b"] {
        storage.set_secret(key, large.clone()).await.unwrap();
    }
    let refusal = storage.set_secret("c", large.clone()).await.unwrap_err();
    assert_eq!(refusal.reason(), Reason::Exhausted);
    assert!(refusal.to_string().contains("has saved 256 MiB"), "{refusal}");
    assert!(storage.secret("a").await.unwrap().as_ref() == Some(&large));
    storage.delete_secret("a").await.unwrap();
    storage.set_secret("c", large).await.unwrap();
}
