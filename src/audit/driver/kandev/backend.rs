//! Starts and stops a throwaway Kandev.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{fs, io};

use rustix::process::{Pid, Signal, kill_process};
use tokio::net::TcpListener;
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

use super::api::Api;
use crate::audit::Error;
use crate::process::Group;

/// The name under which Kandev runs a stand-in for an agent.
const AGENT: &str = "mock-agent";
pub(super) const POLL: Duration = Duration::from_millis(25);
const EXIT_WAIT: Duration = Duration::from_secs(5);
/// How many ports Kandev may give to its agents' helpers.
const INSTANCE_PORTS: u16 = 50;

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

/// A free port that is given to no other Kandev before this one has bound it. Closing a connection
/// from the server's side leaves the port in TIME_WAIT, where only a bind that names it gets it.
fn reserve_port() -> io::Result<u16> {
    let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    let _client = std::net::TcpStream::connect(address)?;
    drop(listener.accept()?);
    Ok(address.port())
}

/// The port of a proxy that hangs up on everyone.
async fn dead_end() -> io::Result<u16> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let port = listener.local_addr()?.port();
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    Ok(port)
}

pub struct Launcher {
    group: Group,
    /// Short, since sockets go under it.
    temporary: PathBuf,
    proxy: u16,
}

pub struct Backend {
    process: Child,
    pub api: Api,
    pub agent_id: String,
}

impl Launcher {
    /// For the Kandev in `binaries`, with `agent` as its one agent and its data in `folder`.
    pub async fn new(binaries: &Path, agent: &Path, folder: &Path) -> Result<Self, Error> {
        let group = Group::new(folder)?;
        install(binaries, agent, &group.folder().join("bin"))?;
        Ok(Self { proxy: dead_end().await?, temporary: folder.into(), group })
    }

    pub fn home(&self) -> PathBuf {
        self.temporary.join("kandev")
    }

    /// The audit bounds the wait.
    pub async fn start(&mut self) -> Result<Backend, Error> {
        let (port, control, instances) = (reserve_port()?, reserve_port()?, reserve_port()?);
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

        let mut api = Api { address: (Ipv4Addr::LOCALHOST, port).into(), interlock: String::new() };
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
    pub async fn stop(&mut self) {
        if let Some(id) = self.process.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            let _ = kill_process(id, Signal::TERM);
        }
        let _ = timeout(EXIT_WAIT, self.process.wait()).await;
        let _ = self.process.kill().await;
    }
}
