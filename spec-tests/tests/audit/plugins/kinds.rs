//! Go plugins of each kind that people have published, under the audit and under Kandev.

use std::os::unix::fs::symlink;

use serde_json::json;
use spec_tests::e2e::{
    Kandev, Running, Scratch, assert_has, eventually, in_loopback_namespace, repository, tool,
    wait_until,
};

use crate::{Audited, scratch};

const KINDS: [&str; 5] = ["notes", "brainstorm", "mindmap", "bot", "fork"];
const TEXT: &str = "the login page forgets my name";
const COMPLETION: &str = "Remember the name";

/// A scratch folder with a plugin of each kind, and the mock chat service on its `PATH`.
fn with_kinds() -> Scratch {
    let scratch = scratch();
    for kind in KINDS {
        let manifest = repository(&format!("spec-tests/go-peer/cmd/kinds/{kind}/manifest.yaml"));
        scratch.plugin_folder(kind, &manifest, &tool("go/kinds"), kind);
    }
    symlink(tool("go/kinds"), scratch.path("bin/chat")).unwrap();
    scratch
}

#[test]
#[ignore = "needs the Go peer"]
fn each_kind_reaches_its_call_and_passes() {
    let scratch = with_kinds();
    for kind in KINDS {
        let scenario = repository(&format!("spec-tests/go-peer/cmd/kinds/{kind}/scenario.yaml"));
        let line = format!("plugin {kind} --quick --settle 500ms");
        let audited =
            Audited::run(&scratch, &line, &["--scenario", scenario.to_str().unwrap()]).exits(0);
        assert!(audited.with("pass").contains(&"plugin-scenario"), "{}", audited.stdout);
    }
    scratch.assert_nothing_left();
}

#[test]
#[ignore = "needs Go"]
fn the_go_example_passes_a_whole_audit() {
    let (scratch, example) = (scratch(), repository("examples/go-plugin"));
    scratch.write("digest/manifest.yaml", std::fs::read(example.join("manifest.yaml")).unwrap());
    let mut go = std::process::Command::new("go");
    assert!(
        go.current_dir(&example)
            .args(["build", "-o"])
            .arg(scratch.path("digest/digest"))
            .status()
            .unwrap()
            .success()
    );
    let scenario = example.join("scenario.yaml");
    let audited =
        Audited::run(&scratch, "plugin digest", &["--scenario", scenario.to_str().unwrap()])
            .exits(0);
    assert_eq!(audited.with("pass").len(), audited.checks().len());
}

/// The same requests as in their scenarios give the same prompts, replies and tasks.
#[test]
#[ignore = "needs Kandev and the Go peer"]
fn each_kind_behaves_the_same_on_kandev() {
    in_loopback_namespace(|| {
        let scratch = with_kinds();
        let kandev = Kandev::start(&scratch);
        let [default, chosen] = ["default", "chosen"].map(|label| {
            kandev.profile_with(
                label,
                &[("SCRIPTED_AGENT_LABEL", label), ("SCRIPTED_AGENT_REPLY", COMPLETION)],
            )
        });
        kandev.set_default(&default);
        for kind in KINDS {
            kandev.install(&scratch.path(scratch.run(&format!("plugin pack {kind}")).ok().trim()));
        }
        let send = |plugin: &str, key: &str, body: &str| {
            let attempt =
                || Some(kandev.webhook(plugin, key).send(body)).filter(|it| it.status != 503);
            eventually("the plugin to start", attempt)
        };
        let assert_asked = |label: &str, ending: &str| {
            wait_until("a prompt", || scratch.read("records").ends_with('\n'));
            let [record] = &scratch.take_records()[..] else { panic!("several prompts") };
            assert_eq!(record.label, label);
            assert!(record.prompt.ends_with(ending), "{}", record.prompt);
        };
        let id = |body: String| {
            serde_json::from_str::<serde_json::Value>(&body).unwrap()["id"]
                .as_str()
                .unwrap()
                .to_owned()
        };

        let note = json!({"content": TEXT}).to_string();
        assert_eq!(send("notes", "enhance", &note).status, 412);
        kandev.configure("notes", &json!({"agent_profile": chosen}));
        assert_eq!(send("notes", "enhance", &note).ok(), COMPLETION);
        assert_asked("chosen", &format!("Tidy up this note:\n{TEXT}"));

        let job = id(send("brainstorm", "ideas", TEXT).body);
        assert_asked("default", &format!("List ideas on {TEXT:?}"));
        let poll = || kandev.webhook_with("GET", "brainstorm", &format!("ideas?id={job}")).send("");
        assert_eq!(
            eventually("the result", || Some(poll()).filter(|it| it.status == 200)).body,
            COMPLETION
        );

        let map = |command: serde_json::Value| send("mindmap", "map", &command.to_string()).body;
        let root = id(map(json!({"op": "new-map", "title": "Bugs"})));
        let node = id(map(json!({"op": "new-node", "parent": root, "title": TEXT})));
        assert_eq!(map(json!({"op": "expand", "parent": node, "profile": chosen})), COMPLETION);
        assert_asked("chosen", &format!("Suggest branches for: {TEXT}"));

        let board = format!(
            "\nBoard: Default Workspace / Development / Backlog / In Progress / Review / Done\nName a task for: {TEXT}"
        );
        let _chats = ["127.0.0.1:18091", "127.0.0.1:18092"].map(|address| {
            let chat = Running::start(scratch.program("chat").arg(address));
            wait_until("the chat to listen", || std::net::TcpStream::connect(address).is_ok());
            Running::start(scratch.program("chat").args([address, TEXT])).finish().ok();
            chat
        });
        kandev.configure(
            "bot",
            &json!({"chat_url": "http://127.0.0.1:18091", "agent_profile": chosen}),
        );
        assert_asked("chosen", &board);
        kandev.configure(
            "fork",
            &json!({"chat_url": "http://127.0.0.1:18092", "utility_agent": "any"}),
        );
        assert_eq!(send("fork", "scan", "").ok(), "filed");
        assert_asked("default", &board);

        let workspaces = kandev.api("GET", "/api/v1/workspaces", &json!({}));
        let path = format!(
            "/api/v1/workspaces/{}/tasks",
            workspaces["workspaces"][0]["id"].as_str().unwrap()
        );
        let both = || {
            kandev.api("GET", &path, &json!({}))["tasks"]
                .as_array()
                .filter(|it| it.len() == 2)
                .cloned()
        };
        for task in eventually("both tasks", both) {
            let fields =
                ["title", "description", "state", "priority"].map(|name| task[name].clone());
            assert_eq!(fields, [COMPLETION, TEXT, "CREATED", "medium"]);
            assert_has(&task["metadata"].to_string(), "plugin:");
        }
    });
}
