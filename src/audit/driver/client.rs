//! The audit's end of the driver protocol.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;
use tokio::io::BufReader;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::protocol::{Request, Response, VERSION};
use crate::audit::fixtures::audited_agent::LABEL_VARIABLE;
use crate::audit::{Error, lines};
use crate::process::{Group, Tail, drain};

/// How long a driver gets to stop its host once its input has ended.
const EXIT_WAIT: Duration = Duration::from_secs(10);
/// How long the end of a driver's standard error may take to arrive.
const STDERR_WAIT: Duration = Duration::from_millis(500);

/// How to start a driver.
#[derive(Clone)]
pub struct Launch {
    /// The shell command.
    pub command: String,
    /// How long the driver may take over one request.
    pub timeout: Duration,
    /// Where its private folder is made. Sockets go in that, so the path must be short.
    pub scratch: PathBuf,
    /// Whether it exits at an operation that it does not know. It is then sent none that is newer
    /// than the protocol's first release.
    pub is_fragile: bool,
}

/// Why a request was not carried out.
#[derive(Debug)]
pub enum Stop {
    /// It is beyond the driver, for this reason.
    Cannot(String),
    /// The host cannot be in such a state, for this reason.
    NotApplicable(String),
    /// The driver tried, and replied with an error.
    Failed(Error),
    /// The driver has gone, hangs or talks nonsense, so the audit cannot go on.
    Broken(Error),
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Broken(error.into())
    }
}

impl Stop {
    /// As the error of an audit that cannot do without the request.
    pub fn into_error(self) -> Error {
        match self {
            Self::Cannot(why) | Self::NotApplicable(why) => {
                format!("the driver cannot set up a call: {why}").into()
            }
            Self::Failed(error) | Self::Broken(error) => error,
        }
    }
}

/// A driver's result for `start`.
#[derive(Clone, Default, Deserialize)]
pub struct Started {
    /// The host's name.
    pub name: String,
    /// The host's version.
    pub version: String,
    /// Whether several of this driver may run at once.
    #[serde(default)]
    pub parallel: bool,
}

/// A running driver. Dropping it kills its process group and removes its folder.
pub struct Driver {
    input: Option<ChildStdin>,
    output: BufReader<ChildStdout>,
    timeout: Duration,
    is_fragile: bool,
    tail: Tail,
    stderr: AbortOnDropHandle<()>,
    child: Child,
    group: Group,
}

impl Driver {
    /// Runs the driver in a shell. `on_log` gets its standard error, which carries the host's log.
    pub fn spawn(launch: &Launch, on_log: impl Fn(&[u8]) + Send + 'static) -> Result<Self, Error> {
        let mut group = Group::new(&launch.scratch)?;
        let mut shell = Command::new("/bin/sh");
        // Each profile sets this too, and its value must win over the host's own.
        shell.args(["-c", &launch.command]).env(LABEL_VARIABLE, "inherited");
        let mut child = group
            .spawn(shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        let (Some(output), Some(stderr)) = (child.stdout.take(), child.stderr.take()) else {
            unreachable!("both streams are piped");
        };
        let tail = Tail::default();
        let kept = tail.clone();
        let stderr = AbortOnDropHandle::new(tokio::spawn(drain(stderr, move |bytes| {
            kept.push(bytes);
            on_log(bytes);
        })));
        let (input, output) = (child.stdin.take(), BufReader::new(output));
        let Launch { timeout, is_fragile, .. } = *launch;
        Ok(Self { input, output, timeout, is_fragile, tail, stderr, child, group })
    }

    /// A private folder that goes when the driver does.
    pub fn folder(&self) -> &Path {
        self.group.folder()
    }

    /// Where the host keeps its data.
    pub fn host_folder(&self) -> PathBuf {
        self.folder().join("host")
    }

    /// Starts the host, whose profiles will run the executable `agent`.
    pub async fn start(&mut self, agent: &Path) -> Result<Started, Stop> {
        let folder = self.host_folder();
        std::fs::create_dir(&folder)?;
        self.ask(Request::Start { protocol: VERSION, folder, agent: agent.into() }).await
    }

    /// Makes a request that has no result.
    pub async fn tell(&mut self, request: Request) -> Result<(), Stop> {
        self.ask::<IgnoredAny>(request).await.map(drop)
    }

    /// Makes a request, and gives its result.
    pub async fn ask<T: DeserializeOwned>(&mut self, request: Request) -> Result<T, Stop> {
        if self.is_fragile && matches!(request, Request::EditProfile { .. } | Request::Stall { .. })
        {
            return Err(Stop::Cannot(
                "the driver exits at an operation that it does not know".into(),
            ));
        }
        let exchange = async {
            if let Some(input) = &mut self.input {
                // A driver that has gone shows in what can be read from it.
                let _ = lines::send(input, &request).await;
            }
            lines::receive(&mut self.output).await
        };
        let failed = |cause| format!("the driver failed at {}: {cause}", json!(request)["op"]);
        let cause = match timeout(self.timeout, exchange).await {
            Ok(Ok(Response::Ok(result))) => match serde_json::from_value(result) {
                Ok(result) => return Ok(result),
                Err(error) => format!("its result is malformed: {error}"),
            },
            Ok(Ok(Response::Cannot(reason))) => return Err(Stop::Cannot(reason)),
            Ok(Ok(Response::NotApplicable(reason))) => return Err(Stop::NotApplicable(reason)),
            Ok(Ok(Response::Error(cause))) => return Err(Stop::Failed(failed(cause).into())),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("it gave no reply within {:?} (--driver-timeout)", self.timeout),
        };
        Err(Stop::Broken(failed(cause).into()))
    }

    /// `cause`, with the driver's last lines.
    pub async fn explain(&mut self, cause: impl std::fmt::Display) -> Error {
        self.await_stderr().await;
        self.tail.explain(cause).into()
    }

    /// Ends the driver's input, which asks it to stop its host, and waits for its whole log. The
    /// folder stays until the driver is dropped.
    pub async fn stop(&mut self) {
        self.input = None;
        let _ = timeout(EXIT_WAIT, self.child.wait()).await;
        self.await_stderr().await;
    }

    /// Ends the driver's group, and removes its folder.
    pub async fn end(mut self) {
        self.input = None;
        let _ = timeout(STDERR_WAIT, self.child.wait()).await;
        self.group.end(self.child).await;
    }

    async fn await_stderr(&mut self) {
        if !self.stderr.is_finished() {
            let _ = timeout(STDERR_WAIT, &mut self.stderr).await;
        }
    }
}
