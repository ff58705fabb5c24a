//! A started agent: its session and its process together, and what its failures say.

use std::time::Duration;

use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::failure::Failure;
use super::launcher::{ExitNotice, Launcher, Parts, Process};
use super::retry_log::RetryLog;
use super::session::Session;
use super::{redact, switches};
use crate::invocation::{Agent, Error, ProfileId};
use crate::process::{Group, Tail, drain};

/// How long a spare gets to show that it is alive, before a new agent takes its place.
const PING_WAIT: Duration = Duration::from_millis(500);
/// How long to wait for an exit status and last words, once an agent has closed its output.
const EXIT_WAIT: Duration = Duration::from_millis(500);

/// A prompt that got no answer.
pub(super) struct PromptFailure {
    pub(super) error: Error,
    /// Whether the model had produced no text or tool call, and had not declined to. Only then may
    /// another agent be given the same prompt.
    pub(super) can_retry: bool,
}

/// An agent whose session is open, with its model and mode set. Dropping it ends the agent.
pub(super) struct ReadyAgent {
    session: Session<ChildStdout, ChildStdin>,
    process: Process,
    definition: Agent,
    stderr: Stderr,
}

impl ReadyAgent {
    pub(super) async fn start(
        definition: Agent,
        exit_notice: ExitNotice,
        launcher: &Launcher,
    ) -> Result<Self, Error> {
        let launch = |name, exit_notice| launcher.launch(definition.clone(), name, exit_notice);
        let process = launch(None, exit_notice).await.map_err(Error::runner)?;
        let mut agent = Self::initialize(process, &definition).await?;
        // Behind a wrapper, an agent that needs switches of its own is known only by now.
        let known = agent.session.known_agent();
        if !switches::are_set_unasked(known, &definition) {
            let exit_notice = agent.process.end().await;
            let process = launch(Some(known.name), exit_notice).await.map_err(Error::runner)?;
            agent = Self::initialize(process, &definition).await?;
        }
        let Parts { group, child, .. } = agent.process.parts();
        match until_exit(group, agent.session.open(group.folder())).await {
            Ok(session) => Ok(Self { session, ..agent }),
            Err(failure) => Err(agent.stderr.explain(failure, child, &definition).await),
        }
    }

    async fn initialize(mut process: Process, definition: &Agent) -> Result<Self, Error> {
        let Parts { group, child, .. } = process.parts();
        let pipes = (child.stdout.take(), child.stdin.take(), child.stderr.take());
        let (Some(output), Some(input), Some(stderr)) = pipes else {
            unreachable!("all three streams are piped");
        };
        let retry_log = RetryLog::default();
        let stderr = Stderr::follow(stderr, retry_log.clone());
        match until_exit(group, Session::initialize(output, input, definition)).await {
            Ok(mut session) => {
                session.watch(retry_log);
                Ok(Self { session, process, definition: definition.clone(), stderr })
            }
            Err(failure) => Err(stderr.explain(failure, child, definition).await),
        }
    }

    /// Fails if it was silent at the end of its start. As a spare, it could not be told from a
    /// frozen one.
    pub(super) fn into_spare(self) -> Result<Self, Error> {
        let is_fit = self.session.answers_pings();
        is_fit.then_some(self).ok_or_else(|| Error::runner("it answers no ping"))
    }

    /// Asks the agent itself, since a wrapper can outlive it.
    pub(super) async fn is_alive(&mut self) -> bool {
        matches!(timeout(PING_WAIT, self.session.ping()).await, Ok(Ok(())))
    }

    /// From here on an error shows no stderr, which may quote the prompt (R15).
    pub(super) async fn complete(&mut self, prompt: &str) -> Result<String, PromptFailure> {
        let Parts { group, child, .. } = self.process.parts();
        match until_exit(group, self.session.complete(prompt)).await {
            Ok(answer) => Ok(answer),
            Err(failure) => {
                let cause = describe(child, failure).await;
                let error = Error::runner(redact::secrets(cause, &self.definition));
                Err(PromptFailure { error, can_retry: self.session.can_retry() })
            }
        }
    }
}

pub(super) fn warn_of_silent_spare(profile: &ProfileId) {
    let profile = profile.as_str();
    tracing::warn!(profile, "a spare agent did not answer; if this recurs, try --spares 0");
}

/// The end of an agent's standard error.
struct Stderr {
    tail: Tail,
    draining: AbortOnDropHandle<()>,
}

impl Stderr {
    fn follow(stream: ChildStderr, retry_log: RetryLog) -> Self {
        let tail = Tail::default();
        let sink = tail.clone();
        let draining = tokio::spawn(drain(stream, move |bytes| {
            retry_log.scan(bytes);
            sink.push(bytes);
        }));
        Self { tail, draining: AbortOnDropHandle::new(draining) }
    }

    /// The error for a failed start, with the agent's last words.
    async fn explain(self, failure: Failure, child: &mut Child, definition: &Agent) -> Error {
        if matches!(failure, Failure::Closed { .. }) {
            let _ = timeout(EXIT_WAIT, self.draining).await;
        }
        let cause = self.tail.explain(describe(child, failure).await);
        Error::runner(redact::secrets(cause, definition))
    }
}

/// Gives up on `exchange` soon after the agent exits, even if a child of its holds the pipe open.
async fn until_exit<T>(
    group: &Group,
    exchange: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let mut exchange = std::pin::pin!(exchange);
    tokio::select! {
        biased;
        result = &mut exchange => result,
        () = group.leader_exit() => timeout(EXIT_WAIT, exchange).await.unwrap_or(Err(Failure::closed())),
    }
}

async fn describe(child: &mut Child, failure: Failure) -> String {
    let Failure::Closed { last_line } = &failure else { return failure.to_string() };
    let cause = match timeout(EXIT_WAIT, child.wait()).await {
        Ok(Ok(status)) => format!("it ended before it answered ({status})"),
        _ => failure.to_string(),
    };
    if last_line.is_empty() { cause } else { format!("{cause}; it printed: {last_line:?}") }
}
