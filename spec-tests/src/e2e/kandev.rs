//! A running Kandev, started and driven by the same code as in `audit --kandev`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tokio::runtime::{Builder, Runtime};
use utility_host::audit::Error;
use utility_host::audit::driver::kandev::{Backend, Launcher};

use super::isolation::is_isolated;
use super::{PATIENCE, Request, Scratch, tool};

/// Kandev, with its files in a scratch folder. Dropping it stops it.
pub struct Kandev {
    backend: Backend,
    launcher: Launcher,
    runtime: Runtime,
}

impl Kandev {
    /// Starts it with the scripted agent. Call this inside
    /// [`in_loopback_namespace`](super::in_loopback_namespace).
    pub fn start(scratch: &Scratch) -> Self {
        let (host, records) = (scratch.path("bin/utility-host"), scratch.path("records"));
        let agent = format!("exec {host:?} scripted-agent --record {records:?}");
        Self::start_with(scratch, scratch.script("bin/mock-agent", &agent).as_ref())
    }

    /// The same, with the program `agent` as its one agent.
    pub fn start_with(scratch: &Scratch, agent: &Path) -> Self {
        assert!(is_isolated(), "Kandev must not reach a network");
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let (binaries, folder) = (tool("kandev"), scratch.path("tmp"));
        let mut launcher = wait(&runtime, Launcher::new(&binaries, agent, &folder)).unwrap();
        let backend = wait(&runtime, launcher.start()).unwrap();
        Self { backend, launcher, runtime }
    }

    /// The folder of its data, which outlasts it.
    pub fn home(&self) -> PathBuf {
        self.launcher.home()
    }

    /// Makes a request with a JSON body that must succeed, and returns the response's JSON.
    pub fn api(&self, method: &str, path: &str, body: &Value) -> Value {
        wait(&self.runtime, self.backend.api.json(method, path, body.clone())).unwrap()
    }

    /// Adds a profile like [`Scratch::profile`], and returns the ID that Kandev gave it.
    pub fn profile(&self, name: &str) -> String {
        let reply = format!("from {name}");
        self.profile_with(name, &[("SCRIPTED_AGENT_LABEL", name), ("SCRIPTED_AGENT_REPLY", &reply)])
    }

    /// The same, with exactly these variables.
    pub fn profile_with(&self, name: &str, variables: &[(&str, &str)]) -> String {
        let env = BTreeMap::from_iter(variables.iter().map(|&(k, v)| (k.into(), v.into())));
        let Backend { api, agent_id, .. } = &self.backend;
        wait(&self.runtime, api.add_profile(agent_id, name, "", &env, false)).unwrap()
    }

    /// Chooses the default.
    pub fn set_default(&self, id: &str) {
        wait(&self.runtime, self.backend.api.set_default(id)).unwrap();
    }

    /// Saves a plugin's whole configuration.
    pub fn configure(&self, plugin: &str, config: &Value) {
        wait(&self.runtime, self.backend.api.configure(plugin, config)).unwrap();
    }

    /// Installs a package.
    pub fn install(&self, package: &Path) {
        self.upload(&fs::read(package).unwrap()).unwrap();
    }

    /// Offers it a package to install.
    pub fn upload(&self, package: &[u8]) -> Result<Value, Error> {
        wait(&self.runtime, self.backend.api.install(package))
    }

    /// A POST to a webhook.
    pub fn webhook(&self, plugin: &str, key: &str) -> Request {
        self.webhook_with("POST", plugin, key)
    }

    /// The same with another method. `key` may end in a query.
    pub fn webhook_with(&self, method: &str, plugin: &str, key: &str) -> Request {
        let path = format!("/api/plugins/{plugin}/webhooks/{key}");
        Request::new(self.backend.api.address, method, &path)
    }
}

impl Drop for Kandev {
    fn drop(&mut self) {
        self.runtime.block_on(self.backend.stop());
    }
}

fn wait<T>(runtime: &Runtime, work: impl Future<Output = T>) -> T {
    let bounded = async { tokio::time::timeout(PATIENCE, work).await };
    runtime.block_on(bounded).expect("Kandev to answer")
}
