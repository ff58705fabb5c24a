//! One run of a plugin's process.

use std::io;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::io::BufReader;
use tokio::process::{Child, ChildStdout, Command};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::{Endpoint, Installed, Variables, kandev_limits};
use crate::process::{Group, Tail, drain, read_line};
use crate::protocol::go_plugin::{GrpcService, Handshake, Invitation, Link, socket_root};

/// All that a plugin inherits from the host. The operator's API keys are not among them.
const INHERITED: [&str; 10] = [
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "TMPDIR",
    "TZ",
    "LANG",
    "LC_ALL",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];
const START_WAIT: Duration = kandev_limits::HANDSHAKE;
const EXIT_WAIT: Duration = Duration::from_secs(2);
const LAST_WORDS_WAIT: Duration = Duration::from_millis(200);
const HEALTH_INTERVAL: Duration = Duration::from_secs(2);
const HEALTH_WAIT: Duration = Duration::from_secs(10);
const MAX_HANDSHAKE_BYTES: usize = 16 << 10;

/// Takes whatever a plugin prints.
pub type OutputSink = Arc<dyn Fn(&[u8]) + Send + Sync>;

/// A running plugin. Dropping it kills its process group and removes its sockets.
pub struct Instance {
    endpoint: Endpoint,
    link: Link,
    child: Child,
    group: Group,
    readers: JoinSet<()>,
}

impl Instance {
    /// Starts `plugin` and serves it `host`. An error names the cause and shows the last lines of
    /// the plugin's stderr.
    pub async fn start(
        plugin: &Installed,
        variables: &Variables,
        host: GrpcService,
        output: OutputSink,
    ) -> Result<Self, String> {
        let (group, invitation, mut child) =
            spawn(plugin, variables).map_err(|error| error.to_string())?;
        let (Some(stdout), Some(stderr)) = (child.stdout.take(), child.stderr.take()) else {
            unreachable!("both streams are piped");
        };
        let tail = Tail::default();
        let (kept, sink) = (tail.clone(), output.clone());
        let mut readers = JoinSet::new();
        readers.spawn(drain(stderr, move |bytes| {
            kept.push(bytes);
            sink(bytes);
        }));

        let connect = async {
            let mut stdout = BufReader::new(stdout);
            let handshake = read_handshake(&mut stdout, &mut child).await?;
            let sink = output.clone();
            readers.spawn(drain(stdout, move |bytes| sink(bytes)));
            let link = invitation.connect(handshake, host, move |bytes| output(bytes)).await;
            link.map_err(|error| format!("cannot connect to it: {error}"))
        };
        let silent = || format!("it did not complete its handshake within {START_WAIT:?}");
        match timeout(START_WAIT, connect).await.unwrap_or_else(|_| Err(silent())) {
            Ok(link) => {
                let endpoint = Endpoint::new(plugin.manifest.clone().into(), link.channel());
                Ok(Self { endpoint, link, child, group, readers })
            }
            Err(cause) => {
                group.end(child).await;
                let _ = timeout(EXIT_WAIT, readers.join_all()).await;
                Err(tail.explain(cause))
            }
        }
    }

    /// Where it takes deliveries.
    pub fn endpoint(&self) -> Endpoint {
        self.endpoint.clone()
    }

    /// Waits until it exits or stops answering, and says which. By now its stderr may hold prompts,
    /// so none of that is shown (R15).
    pub async fn failure(&mut self) -> String {
        let unhealthy = async {
            loop {
                sleep(HEALTH_INTERVAL).await;
                match timeout(HEALTH_WAIT, self.link.check_health()).await {
                    Ok(Ok(())) => {}
                    Ok(Err(error)) => return error.to_string(),
                    Err(_) => return format!("it answered no health check for {HEALTH_WAIT:?}"),
                }
            }
        };
        tokio::select! {
            biased;
            status = self.child.wait() => format!("it exited ({})", ending(status)),
            cause = unhealthy => cause,
        }
    }

    /// Asks it to exit, then ends its group. All that it printed has reached the sink afterwards.
    pub async fn stop(mut self) {
        let exit = async {
            self.link.request_shutdown().await;
            self.child.wait().await
        };
        let _ = timeout(EXIT_WAIT, exit).await;
        self.group.end(self.child).await;
        let _ = timeout(EXIT_WAIT, self.readers.join_all()).await;
    }
}

fn spawn(plugin: &Installed, variables: &Variables) -> io::Result<(Group, Invitation, Child)> {
    let program = plugin.folder.join(plugin.manifest.executable().map_err(io::Error::other)?);
    let mut group = Group::new(&socket_root())?;
    let invitation = Invitation::new(group.folder())?;
    std::fs::create_dir_all(&plugin.data)?;

    let inherited = INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    let mut command = Command::new(&program);
    command.env_clear().envs(inherited).envs(variables.iter()).envs(invitation.environment());
    command.env("KANDEV_PLUGIN_DATA_DIR", &plugin.data).current_dir(&plugin.folder);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = group.spawn(&mut command).map_err(|error| {
        io::Error::other(format!("cannot start {}: {error}", program.display()))
    })?;
    Ok((group, invitation, child))
}

async fn read_handshake(
    stdout: &mut BufReader<ChildStdout>,
    child: &mut Child,
) -> Result<Handshake, String> {
    let line = tokio::select! {
        line = read_line(stdout, MAX_HANDSHAKE_BYTES) => line,
        // A child of its own may hold the pipe open.
        () = child.wait().then(|_| sleep(LAST_WORDS_WAIT)) => Ok(None),
    };
    match line {
        Ok(Some(line)) => String::from_utf8_lossy(&line).parse(),
        Ok(None) => Err(format!("it exited before its handshake ({})", ending(child.wait().await))),
        Err(error) => Err(format!("{error} in place of a handshake")),
    }
}

fn ending(status: io::Result<std::process::ExitStatus>) -> String {
    status.map_or_else(|error| error.to_string(), |status| status.to_string())
}
