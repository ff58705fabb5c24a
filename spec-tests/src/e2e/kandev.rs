//! A running Kandev, whose one agent is the scripted agent.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4, TcpStream};
use std::path::Path;

use serde_json::{Value, json};

use super::isolation::is_isolated;
use super::{Request, Response, Running, Scratch, eventually, tool, wait_until};

/// Always free, in a network namespace of the test's own.
const ADDRESS: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 18090));

/// Kandev, with its home in `kandev/` of a scratch folder. Dropping it kills it.
pub struct Kandev {
    _process: Running,
    agent: String,
    interlock: String,
}

impl Kandev {
    /// Starts it. Call this inside [`in_loopback_namespace`](super::in_loopback_namespace).
    pub fn start(scratch: &Scratch) -> Self {
        assert!(is_isolated(), "Kandev must not reach a network");
        // It looks for `mock-agent` beside its own executable, so a symbolic link will not do.
        for name in ["kandev", "agentctl"] {
            fs::copy(tool(&format!("kandev/{name}")), scratch.path("bin").join(name)).unwrap();
        }
        let (host, records) = (scratch.path("bin/utility-host"), scratch.path("records"));
        let agent = format!("exec {host:?} scripted-agent --record {records:?}");
        scratch.script("bin/mock-agent", &agent);

        let mut command = scratch.program(scratch.path("bin/kandev"));
        command.arg("__backend").env("KANDEV_HOME_DIR", scratch.path("kandev")).envs([
            ("KANDEV_SERVER_HOST", &*ADDRESS.ip().to_string()),
            ("KANDEV_SERVER_PORT", &ADDRESS.port().to_string()),
            ("KANDEV_FEATURES_AUTH", "false"),
            ("KANDEV_DOCKER_ENABLED", "false"),
            ("KANDEV_MOCK_AGENT", "only"),
        ]);
        let process = Running::start(&mut command);
        wait_until("Kandev to listen", || TcpStream::connect(ADDRESS).is_ok());

        let get = |path| Request::new(ADDRESS, "GET", path).send("").body;
        let agent = eventually("Kandev's mock agent", || {
            let reply: Value = serde_json::from_str(&get("/api/v1/agents")).ok()?;
            let mock = reply["agents"].as_array()?.iter().find(|a| a["name"] == "mock-agent")?;
            mock["id"].as_str().map(String::from)
        });
        let state = get("/api/v1/app-state?path=%2Fsettings%2Fagents");
        let (_, after) = state.split_once(r#""interimSettingsInterlockToken":""#).unwrap();
        Self { _process: process, agent, interlock: after.split('"').next().unwrap().into() }
    }

    /// A request with a JSON body, as its own pages make them.
    pub fn api(&self, method: &str, path: &str, body: &Value) -> Response {
        Request::new(ADDRESS, method, path)
            .header("Content-Type", "application/json")
            .header("X-Kandev-Interim-Settings-Interlock", &self.interlock)
            .send(body.to_string())
    }

    /// Adds a profile like [`Scratch::profile`], and returns the ID that Kandev gave it.
    pub fn profile(&self, name: &str) -> String {
        let reply = format!("from {name}");
        self.profile_with(name, &[("SCRIPTED_AGENT_LABEL", name), ("SCRIPTED_AGENT_REPLY", &reply)])
    }

    /// The same, with exactly these variables.
    pub fn profile_with(&self, name: &str, variables: &[(&str, &str)]) -> String {
        let variables: Vec<_> =
            variables.iter().map(|(key, value)| json!({"key": key, "value": value})).collect();
        let profile = json!({"name": name, "model": "", "env_vars": variables});
        let added = self.api("POST", &format!("/api/v1/agents/{}/profiles", self.agent), &profile);
        added.json()["id"].as_str().unwrap().into()
    }

    /// Chooses the default.
    pub fn set_default(&self, id: &str) {
        let settings = json!({"default_utility_agent_profile_id": id});
        self.api("PATCH", "/api/v1/user/settings", &settings).ok();
    }

    /// Saves a plugin's whole configuration.
    pub fn configure(&self, plugin: &str, config: &Value) {
        self.api("PATCH", &format!("/api/plugins/{plugin}"), &json!({"config": config})).ok();
    }

    /// Installs a package.
    pub fn install(&self, package: &Path) {
        self.upload(&fs::read(package).unwrap()).ok();
    }

    /// Offers it a package to install.
    pub fn upload(&self, package: &[u8]) -> Response {
        let boundary = "0b6f1c5e9a3d4f72";
        let head = format!(
            "--{boundary}\r\n\
             Content-Disposition: form-data; name=\"package\"; filename=\"plugin.tar.gz\"\r\n\r\n"
        );
        let tail = format!("\r\n--{boundary}--\r\n");
        Request::new(ADDRESS, "POST", "/api/plugins/install")
            .header("Content-Type", &format!("multipart/form-data; boundary={boundary}"))
            .send([head.as_bytes(), package, tail.as_bytes()].concat())
    }

    /// A POST to a webhook.
    pub fn webhook(&self, plugin: &str, key: &str) -> Request {
        Request::new(ADDRESS, "POST", &format!("/api/plugins/{plugin}/webhooks/{key}"))
    }
}
