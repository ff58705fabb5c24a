//! Drives a throwaway Kandev: through its API where it has one, else through its stored data.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use http::StatusCode;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Map, Value, json};
use tokio::net::TcpListener;
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

use super::http::{Api, Refusal};
use super::protocol::{Kind, Request, Response, Store};
use super::serve::Driven;
use crate::audit::Error;
use crate::process::Group;

/// The name under which Kandev runs a stand-in for an agent.
const AGENT: &str = "mock-agent";
const POLL: Duration = Duration::from_millis(25);
const EXIT_WAIT: Duration = Duration::from_secs(5);
/// How many ports Kandev may give to its agents' helpers.
const INSTANCE_PORTS: u16 = 50;

/// Serves the driver protocol on standard input and output, for the Kandev in `binaries`.
pub async fn serve(binaries: &Path) -> Result<(), Error> {
    super::serve::serve(async |folder: &Path, agent: &Path| {
        let group = Group::new(folder)?;
        install(binaries, agent, &group.folder().join("bin"))?;
        let mut launcher = Launcher { proxy: dead_end().await?, temporary: folder.into(), group };
        let backend = launcher.start().await?;
        let version = backend.api.get("/health").await?["version"].clone();
        let version = version.as_str().unwrap_or("unknown").trim_start_matches('v');
        let name = json!({"name": "Kandev", "version": version});
        Ok((Kandev { backend, launcher, log_copied: 0 }, name))
    })
    .await
}

/// Kandev looks for its agent beside its own executable, after following symbolic links.
fn install(binaries: &Path, agent: &Path, bin: &Path) -> Result<(), Error> {
    fs::create_dir(bin)?;
    for name in ["kandev", "agentctl"] {
        let (from, to) = (binaries.join(name), bin.join(name));
        let link =
            |from: PathBuf| fs::hard_link(&from, &to).or_else(|_| fs::copy(from, to).map(drop));
        from.canonicalize().and_then(link).map_err(|error| {
            let fix = "give --kandev the folder that holds kandev and agentctl";
            format!("{}: {error}; {fix}", from.display())
        })?;
    }
    Ok(fs::copy(agent, bin.join(AGENT)).map(drop)?)
}

/// The port of a proxy that hangs up on everyone.
async fn dead_end() -> io::Result<u16> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let port = listener.local_addr()?.port();
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    Ok(port)
}

struct Launcher {
    group: Group,
    /// Short, since sockets go under it.
    temporary: PathBuf,
    proxy: u16,
}

struct Backend {
    process: Child,
    api: Api,
    agent_id: String,
}

impl Launcher {
    fn home(&self) -> PathBuf {
        self.group.folder().join("kandev")
    }

    /// The audit bounds the wait.
    async fn start(&mut self) -> Result<Backend, Error> {
        let bind = || std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
        // All are held at once, so that they differ.
        let held = [bind()?, bind()?, bind()?];
        let [port, control, instances] = held.map(|it| it.local_addr().map_or(0, |it| it.port()));
        let (scratch, proxy) = (self.group.folder(), format!("http://127.0.0.1:{}", self.proxy));
        let mut command = Command::new(scratch.join("bin/kandev"));
        command.arg("__backend").current_dir(scratch).env_clear();
        command.env("PATH", format!("{}/bin:/usr/bin:/bin", scratch.display()));
        command.envs([("HOME", scratch), ("TMPDIR", &self.temporary)]);
        command.env("KANDEV_HOME_DIR", self.home()).envs([
            ("KANDEV_SERVER_HOST", "127.0.0.1"),
            ("KANDEV_SERVER_PORT", &port.to_string()),
            ("AGENTCTL_LISTEN_HOST", "127.0.0.1"),
            ("AGENTCTL_PORT", &control.to_string()),
            ("AGENTCTL_INSTANCE_PORT_BASE", &instances.to_string()),
            ("AGENTCTL_INSTANCE_PORT_MAX", &instances.saturating_add(INSTANCE_PORTS).to_string()),
            // Kandev looks for updates as it starts. Go never sends loopback through a proxy.
            ("HTTP_PROXY", &proxy),
            ("HTTPS_PROXY", &proxy),
            ("KANDEV_FEATURES_AUTH", "false"),
            ("KANDEV_DOCKER_ENABLED", "false"),
            ("KANDEV_MOCK_AGENT", "only"),
        ]);
        let mut process = self.group.spawn(command.stdin(Stdio::null()).stdout(io::stderr()))?;

        let mut api = Api { port, interlock: String::new() };
        let agent_id = loop {
            if let Some(status) = process.try_wait()? {
                return Err(format!("Kandev exited as it started ({status})").into());
            }
            let listed = api.get("/api/v1/agents").await.unwrap_or_default();
            let mut agents = listed["agents"].as_array().into_iter().flatten();
            match agents.find(|agent| agent["name"] == AGENT).and_then(|it| it["id"].as_str()) {
                Some(id) => break id.into(),
                None => sleep(POLL).await,
            }
        };
        let state = api.get("/api/v1/app-state?path=%2Fsettings%2Fagents").await?;
        api.interlock = state["interimSettingsInterlockToken"].as_str().unwrap_or_default().into();
        Ok(Backend { process, api, agent_id })
    }
}

impl Backend {
    /// Politely, so that Kandev ends the helpers that it keeps in process groups of their own.
    async fn stop(&mut self) {
        if let Some(id) = self.process.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            let _ = kill_process(id, Signal::TERM);
        }
        let _ = timeout(EXIT_WAIT, self.process.wait()).await;
        let _ = self.process.kill().await;
    }
}

struct Kandev {
    backend: Backend,
    launcher: Launcher,
    /// How much of Kandev's log file has gone to standard error.
    log_copied: u64,
}

impl Driven for Kandev {
    async fn handle(&mut self, request: Request) -> Result<Response, Error> {
        let reply = self.perform(request).await;
        let mut log = File::open(self.launcher.home().join("logs/backend-logs.log"))?;
        log.seek(io::SeekFrom::Start(self.log_copied))?;
        self.log_copied += io::copy(&mut log, &mut io::stderr())?;
        reply
    }

    async fn stop(mut self) {
        self.backend.stop().await;
    }
}

impl Kandev {
    async fn perform(&mut self, request: Request) -> Result<Response, Error> {
        let (api, home) = (&self.backend.api, self.launcher.home());
        let profile = |id: &str| format!("/api/v1/agent-profiles/{id}?force=true");
        let cannot = |reason: &str| Ok(Response::Cannot(reason.into()));
        match request {
            Request::Start { .. } => return Err("the host has started already".into()),
            Request::AddProfile { kind: Kind::NoInference, .. } => {
                return cannot("Kandev's stand-in agent is always inference-capable");
            }
            Request::AddProfile { name, kind, model, env } => {
                let env: Vec<_> = env.iter().map(|(k, v)| json!({"key": k, "value": v})).collect();
                let definition = json!({
                    "name": name, "model": model.unwrap_or_default(), "env_vars": env,
                    "cli_passthrough": kind == Kind::CliPassthrough,
                });
                let path = format!("/api/v1/agents/{}/profiles", self.backend.agent_id);
                let id = api.json("POST", &path, definition).await?["id"].clone();
                if kind == Kind::InWorkspace {
                    let workspace = api.get("/api/v1/workspaces").await?["workspaces"][0].clone();
                    let update = "UPDATE agent_profiles SET workspace_id = ?1 WHERE id = ?2";
                    self.database()?.execute(update, [workspace["id"].as_str(), id.as_str()])?;
                }
                return Ok(Response::Ok(json!({"id": id})));
            }
            Request::SetEnabled { id, enabled } => {
                api.json("PATCH", &profile(&id), json!({"enabled": enabled})).await?;
            }
            Request::DeleteProfile { id } => {
                drop(api.json("DELETE", &profile(&id), json!({})).await?)
            }
            Request::SetDefault { id } => {
                let change = json!({"default_utility_agent_profile_id": id.unwrap_or_default()});
                api.json("PATCH", "/api/v1/user/settings", change).await?;
            }
            Request::Install { package, .. } => {
                api.upload("/api/plugins/install", "package", &fs::read(package)?).await?;
            }
            Request::Configure { plugin, config } => {
                api.json("PATCH", &format!("/api/plugins/{plugin}"), json!({"config": config}))
                    .await?;
            }
            Request::Trigger { plugin, webhook, body } => {
                self.trigger(&plugin, &webhook, body).await?
            }
            Request::Mark { plugin, fields } => super::stored::mark(&home, &plugin, fields)?,
            Request::Restart { wired: true } => {
                self.backend.stop().await;
                self.backend = self.launcher.start().await?;
            }
            Request::Restart { wired: false } | Request::Wire => {
                return cannot("Kandev cannot be held before it wires its dependencies");
            }
            Request::Break { store: Store::Config, plugin, broken } => {
                super::stored::damage_config(&home, &plugin, broken)?;
            }
            Request::Break { store, broken, .. } => {
                let table = if store == Store::Default { "users" } else { "agent_profiles" };
                super::stored::damage_table(&self.database()?, table, broken)?;
            }
            Request::Reads => return cannot("Kandev does not count its reads of settings"),
            Request::Census => return Ok(Response::Ok(self.census()?.into())),
            Request::Guide => return cannot("Kandev's binaries come with no migration guide"),
        }
        Ok(Response::Ok(Value::Null))
    }

    /// A plugin that is still starting gives 503, and so has not been triggered.
    async fn trigger(&self, plugin: &str, webhook: &str, body: String) -> Result<(), Error> {
        let path = format!("/api/plugins/{plugin}/webhooks/{webhook}");
        let is_early = |it: &Refusal| it.status == StatusCode::SERVICE_UNAVAILABLE;
        loop {
            match self.backend.api.send("POST", &path, "text/plain", body.clone().into()).await {
                Err(error) if error.downcast_ref().is_some_and(is_early) => sleep(POLL).await,
                sent => return sent.map(drop),
            }
        }
    }

    fn census(&self) -> Result<Map<String, Value>, Error> {
        let (database, mut counts) = (self.database()?, Map::new());
        for table in ["tasks", "task_sessions", "task_environments"] {
            let query = format!("SELECT count(*) FROM {table}");
            let count: i64 = database.query_one(&query, [], |row| row.get(0))?;
            counts.insert(table.into(), count.into());
        }
        let worktrees = fs::read_dir(self.launcher.home().join("tasks"))?.count();
        counts.insert("task folders".into(), worktrees.into());
        Ok(counts)
    }

    fn database(&self) -> rusqlite::Result<rusqlite::Connection> {
        rusqlite::Connection::open(self.launcher.home().join("data/kandev.db"))
    }
}
