//! Hosts that differ from the reference in what they do with an operator's changes, and drivers
//! that lack operations. Each stands between the audit and the reference's driver.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

const BASIC: [&str; 5] = ["start", "add_profile", "set_default", "install", "trigger"];

/// Serves the driver protocol as the host called `name`.
pub fn relay(name: &str) {
    let lines = io::stdin().lines();
    let mut requests =
        lines.map(|it| serde_json::from_str::<Value>(&it.unwrap()).unwrap()).peekable();
    let Some(start) = requests.peek() else { return };
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["inner", name]).current_dir(start["folder"].as_str().unwrap());
    let inner = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut driver = Driver { inner, earlier: Vec::new(), ids: BTreeSet::new() };
    for request in requests {
        println!("{}", driver.handle(name, request.clone()));
        driver.earlier.push(request);
    }
    driver.inner.wait().unwrap();
}

struct Driver {
    inner: Child,
    /// The requests so far, as the audit sent them.
    earlier: Vec<Value>,
    /// The numbers that are in use as IDs.
    ids: BTreeSet<String>,
}

impl Driver {
    fn ask(&mut self, request: &Value) -> Value {
        let mut line = String::new();
        let _ = self.inner.stdin.as_ref().unwrap().write_all(format!("{request}\n").as_bytes());
        BufReader::new(self.inner.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        // If the host has crashed, so does its driver.
        serde_json::from_str(&line).unwrap_or_else(|_| std::process::exit(1))
    }

    fn first(&self, op: &str) -> Option<Value> {
        self.earlier.iter().find(|it| it["op"] == op).cloned()
    }

    fn handle(&mut self, name: &str, mut request: Value) -> Value {
        let op = request["op"].as_str().unwrap().to_owned();
        let (done, cannot) = (json!({"ok": null}), json!({"cannot": "no such operation"}));
        let is_repeated = |it: &Value| it["op"] == op && it["plugin"] == request["plugin"];
        match (name, &*op) {
            ("version_1", "edit_profile" | "stall") => return cannot,
            // As the driver of 0.1.0 does.
            ("exits_at_an_unknown_operation", "edit_profile" | "stall" | "unknown") => {
                std::process::exit(2)
            }
            ("basic_operations", _) if !BASIC.contains(&&*op) => return cannot,
            ("numbers_profiles", "add_profile") => {
                let id = (1..).map(|it: u32| it.to_string()).find(|it| self.ids.insert(it.clone()));
                request["name"] = id.into();
            }
            ("numbers_profiles", "delete_profile") => {
                self.ids.remove(request["id"].as_str().unwrap());
            }
            ("gives_uuids", "add_profile") => {
                let number = self.earlier.len();
                request["name"] = format!("{number:08x}-7c1e-4b5a-9d3f-{number:012x}").into();
            }
            // The audit names a package by its plugin and its version.
            ("keeps_the_first_package_of_a_version", "install")
                if self.earlier.contains(&request) =>
            {
                return done;
            }

            ("ignores_an_edit", "edit_profile")
            | ("ignores_a_deletion", "delete_profile")
            | ("ignores_a_save", "configure") => return done,
            ("never_disables", "set_enabled") => request["enabled"] = true.into(),
            ("never_enables", "set_enabled") => request["enabled"] = false.into(),
            ("ignores_an_upgrade", "install") if self.earlier.iter().any(is_repeated) => {
                return done;
            }
            ("ignores_the_model", "add_profile") => request["model"] = Value::Null,
            ("ignores_the_kind", "add_profile") => request["kind"] = "eligible".into(),
            ("leaks_variables", "add_profile") => {
                let first = self.first("add_profile").unwrap_or(request.clone());
                for (key, value) in first["env"].as_object().unwrap() {
                    request["env"].as_object_mut().unwrap().entry(key).or_insert(value.clone());
                }
            }
            ("saves_to_the_default", "configure") => {
                self.ask(&json!({"op": "set_default", "id": request["config"]["agent_profile"]}));
            }
            ("migrates_markers", "mark") => {
                self.ask(&json!({"op": "set_default", "id": request["fields"]["agent_profile"]}));
            }
            ("stores_only_the_first_default", "restart") => {
                self.first("set_default").map(|first| self.ask(&first));
            }
            ("loses_a_configuration_at_a_restart", "restart")
            | ("drops_a_stale_preference", "set_enabled") => {
                let saved = self.first("configure").map(|it| it["plugin"].clone());
                saved.map(|it| self.ask(&json!({"op": "configure", "plugin": it, "config": {}})));
            }
            ("ignores_an_empty_save", "configure") if request["config"] == json!({}) => {
                return done;
            }
            ("fills_an_empty_preference", "configure")
                if request["config"]["agent_profile"] == "" =>
            {
                request["config"]["agent_profile"] = "default".into();
            }
            ("knows_one_selector", "configure") => {
                request["config"].as_object_mut().unwrap().remove("reviewer");
            }
            ("shares_a_configuration", "configure") => {
                let plugin = self.first("configure").unwrap_or(request.clone())["plugin"].take();
                self.ask(
                    &json!({"op": "configure", "plugin": plugin, "config": request["config"]}),
                );
            }
            ("logs_the_configuration", "configure") => eprintln!("saved {}", request["config"]),
            // The file is there from the start, so that no call creates it.
            ("stores_the_prompt", "start") => {
                let folder = Path::new(request["folder"].as_str().unwrap());
                std::fs::write(folder.join("history"), "").unwrap();
            }
            ("ignores_the_stop_reason", "start") => wrap_agent(
                &mut request,
                r#"AGENT | sed -u 's/"stopReason":"[a-z_]*"/"stopReason":"end_turn"/'"#,
            ),
            ("passes_commands_on", "start") => {
                wrap_agent(&mut request, "sed -u 's/\u{2060}//g' | AGENT");
            }
            _ => {}
        }
        self.ask(&request)
    }
}

/// Has the host run `pipeline`, in which `AGENT` stands for the audit's agent.
fn wrap_agent(start: &mut Value, pipeline: &str) {
    let agent = start["agent"].as_str().unwrap();
    let wrapper = format!("{agent}-wrapped");
    let script = format!("#!/bin/sh\n{}\n", pipeline.replace("AGENT", &format!("{agent:?}")));
    std::fs::write(&wrapper, script).unwrap();
    std::fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o755)).unwrap();
    start["agent"] = wrapper.into();
}
