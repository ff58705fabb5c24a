//! What needs the real SQLite settings, the real plugin store or the real runner.

mod configuration;
mod runner;
mod sequences;
mod whole_host;

use std::sync::Arc;

use serde_json::{Value, json};
use spec_tests::gallery::Wiring;
use spec_tests::recorder::CALLER;
use tempfile::TempDir;
use utility_host::host::Home;
use utility_host::host::plugins::{self, Activity, PluginHost, Store};
use utility_host::invocation::{Caller, Dependencies, Late};

/// A home folder that holds the record of one plugin.
struct Stored {
    folder: TempDir,
    home: Home,
}

impl Stored {
    /// The record has two fields that an older host might have left as markers.
    fn new(agent_invoke: bool, properties: Value) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let stored = Self { home: Home::open(folder.path()).unwrap(), folder };
        let record = json!({
            "id": CALLER,
            "api_version": 1,
            "version": "1",
            "runtime": {"type": "binary", "executables": {
                "linux-amd64": "plugin", "linux-arm64": "plugin",
                "darwin-amd64": "plugin", "darwin-arm64": "plugin",
            }},
            "capabilities": {"agent_invoke": agent_invoke},
            "config_schema": {"type": "object", "properties": properties},
            "legacy_utility_agent_fallback": true,
            "transition": {"utility_agent": "a"},
        });
        stored.store();
        std::fs::write(stored.file("yml"), yaml(&record)).unwrap();
        stored
    }

    fn store(&self) -> Store {
        self.home.plugins().unwrap()
    }

    fn file(&self, extension: &str) -> std::path::PathBuf {
        self.folder.path().join(format!("plugins/{CALLER}.{extension}"))
    }

    fn save(&self, property: &str, value: Option<&str>) {
        let changes = [(property.to_owned(), value.map(Value::from))].into();
        self.store().save_config(CALLER, changes).unwrap();
    }

    /// The plugin's real host, read afresh from the folder as at a start of the plugin.
    fn start(&self, ports: Dependencies) -> Wiring {
        let manifest = self.store().get(CALLER).unwrap().manifest;
        let caller = Caller { name: CALLER.into(), agent_invoke: manifest.agent_invoke() };
        let dependencies = Late::default();
        dependencies.set(ports);
        let parts = plugins::Wiring {
            store: self.store(),
            dependencies: dependencies.clone(),
            catalog: Arc::new(self.home.settings().unwrap()),
            output: Arc::new(|_| ()),
            service: None,
            variables: Default::default(),
        };
        let host =
            PluginHost::new(caller.clone(), Some(manifest.into()), &parts, Activity::default());
        Wiring { caller, dependencies, host: Arc::new(host) }
    }
}

/// JSON is YAML once all but printable ASCII is escaped.
fn yaml(value: &Value) -> String {
    let escape = |c: char| if c > '~' { format!("\\U{:08x}", c as u32) } else { c.into() };
    value.to_string().chars().map(escape).collect()
}

fn selector() -> Value {
    json!({"type": "string", "format": "agent-profile"})
}
