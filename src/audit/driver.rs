//! The audit's end of the driver protocol.

use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;
use tokio::io::BufReader;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::hosts::Audit;
use super::protocol::{Reply, Request};
use super::{Error, lines};
use crate::process::{Group, Tail, drain};

/// How long a driver gets to stop its host once its input has ended.
const EXIT_WAIT: Duration = Duration::from_secs(10);
/// How long a failed driver's last words may take to arrive.
const LAST_WORDS: Duration = Duration::from_millis(500);

/// Why a check stops before its last step.
pub(super) enum Halt {
    /// The last step went otherwise than expected, which breaks this criterion.
    Mismatch(u8),
    /// The driver cannot set the scene.
    Cannot(String),
    /// The audit cannot go on.
    Broken(Error),
}

impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Broken(error.into())
    }
}

/// What the driver's stderr, which carries the host's log, has held so far.
#[derive(Clone, Default)]
pub(super) struct Log {
    pub(super) bytes: usize,
    pub(super) holds_secret: bool,
    /// The secret may straddle two reads.
    end: Vec<u8>,
}

impl Log {
    fn push(&mut self, bytes: &[u8], secret: &str) {
        self.bytes += bytes.len();
        self.end.extend_from_slice(bytes);
        self.holds_secret |= String::from_utf8_lossy(&self.end).contains(secret);
        self.end.drain(..self.end.len().saturating_sub(secret.len()));
    }
}

/// A running driver. Dropping it kills its process group and removes its folder.
pub(super) struct Driver {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    patience: Duration,
    tail: Tail,
    log: Arc<Mutex<Log>>,
    stderr: AbortOnDropHandle<()>,
    child: Child,
    group: Group,
}

impl Driver {
    /// Runs the driver in a shell, and watches its stderr for `secret`.
    pub(super) fn spawn(audit: &Audit, secret: String) -> Result<Self, Error> {
        let mut group = Group::new(&audit.scratch)?;
        let patience = audit.driver_timeout;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &audit.driver]);
        let mut child = group
            .spawn(shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        let (Some(input), Some(output), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three streams are piped");
        };
        let (tail, log) = (Tail::default(), Arc::new(Mutex::new(Log::default())));
        let (kept, watched) = (tail.clone(), log.clone());
        let stderr = AbortOnDropHandle::new(tokio::spawn(drain(stderr, move |bytes| {
            kept.push(bytes);
            watched.lock().unwrap().push(bytes, &secret);
        })));
        let output = BufReader::new(output);
        Ok(Self { input, output, patience, tail, log, stderr, child, group })
    }

    /// A private folder that goes when the driver does.
    pub(super) fn folder(&self) -> &Path {
        self.group.folder()
    }

    pub(super) fn log(&self) -> Log {
        self.log.lock().unwrap().clone()
    }

    pub(super) async fn tell(&mut self, request: Request) -> Result<(), Halt> {
        self.ask::<IgnoredAny>(request).await.map(drop)
    }

    pub(super) async fn ask<T: DeserializeOwned>(&mut self, request: Request) -> Result<T, Halt> {
        let exchange = async {
            // A driver that has gone shows in what can be read from it.
            let _ = lines::send(&mut self.input, &request).await;
            lines::receive(&mut self.output).await
        };
        let cause = match timeout(self.patience, exchange).await {
            Ok(Ok(Reply::Ok(result))) => match serde_json::from_value(result) {
                Ok(result) => return Ok(result),
                Err(error) => format!("its result is malformed: {error}"),
            },
            Ok(Ok(Reply::Cannot(reason))) => return Err(Halt::Cannot(reason)),
            Ok(Ok(Reply::Error(cause))) => cause,
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("it gave no reply within {:?} (--driver-timeout)", self.patience),
        };
        Err(self
            .explain(format!("the driver failed at {}: {cause}", json!(request)["op"]))
            .await
            .into())
    }

    /// `cause`, with the driver's last lines.
    pub(super) async fn explain(&mut self, cause: String) -> Error {
        if !self.stderr.is_finished() {
            let _ = timeout(LAST_WORDS, &mut self.stderr).await;
        }
        self.tail.explain(cause).into()
    }

    /// Ends the driver's input, which asks it to stop, and then ends its group.
    pub(super) async fn stop(mut self, in_good_order: bool) {
        drop(self.input);
        let wait = if in_good_order { EXIT_WAIT } else { LAST_WORDS };
        let _ = timeout(wait, self.child.wait()).await;
        self.group.end(self.child).await;
    }
}
