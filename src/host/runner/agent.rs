//! A started agent: its session and its process together, and what its failures say.

use std::time::Duration;

use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::launcher::{ExitNotice, Launcher, Parts, Process};
use super::redact;
use super::rpc::Failure;
use super::session::Session;
use crate::invocation::{Agent, Error};
use crate::process::{Group, Tail, drain};

/// How long a spare gets to show that it is alive, before a new agent takes its place.
const PING_WAIT: Duration = Duration::from_millis(500);
/// How long to wait for an exit status and last words, once an agent has closed its output.
const EXIT_WAIT: Duration = Duration::from_millis(500);

/// A prompt that got no answer.
pub(super) struct PromptFailure {
    pub(super) error: Error,
    /// Whether the agent had sent no text and used no tool, and did not end its turn in good order.
    /// Only then may another agent be given the same prompt.
    pub(super) can_retry: bool,
}

/// An agent whose session is open, with its model and mode set. Dropping it ends the agent.
pub(super) struct ReadyAgent {
    session: Session<ChildStdout, ChildStdin>,
    process: Process,
    definition: Agent,
    _stderr: AbortOnDropHandle<()>,
}

impl ReadyAgent {
    pub(super) async fn start(
        definition: Agent,
        exit_notice: ExitNotice,
        launcher: &Launcher,
    ) -> Result<Self, Error> {
        let mut process =
            launcher.launch(definition.clone(), exit_notice).await.map_err(Error::runner)?;
        let Parts { group, child, .. } = process.parts();
        let pipes = (child.stdout.take(), child.stdin.take(), child.stderr.take());
        let (Some(output), Some(input), Some(stderr)) = pipes else {
            unreachable!("all three streams are piped");
        };
        let tail = Tail::default();
        let sink = tail.clone();
        let mut stderr =
            AbortOnDropHandle::new(tokio::spawn(drain(stderr, move |bytes| sink.push(bytes))));

        let opening = Session::open(output, input, group.folder(), &definition);
        match until_exit(group, opening).await {
            Ok(session) => Ok(Self { session, process, definition, _stderr: stderr }),
            Err(failure) => {
                if matches!(failure, Failure::Closed) {
                    let _ = timeout(EXIT_WAIT, &mut stderr).await;
                }
                let cause = tail.explain(describe(child, failure).await);
                Err(Error::runner(redact::secrets(cause, &definition)))
            }
        }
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
                let is_broken = matches!(failure, Failure::Closed | Failure::Refused { .. });
                let can_retry = is_broken && !self.session.has_output();
                let cause = describe(child, failure).await;
                let error = Error::runner(redact::secrets(cause, &self.definition));
                Err(PromptFailure { error, can_retry })
            }
        }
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
        () = group.leader_exit() => timeout(EXIT_WAIT, exchange).await.unwrap_or(Err(Failure::Closed)),
    }
}

async fn describe(child: &mut Child, failure: Failure) -> String {
    if matches!(failure, Failure::Closed)
        && let Ok(Ok(status)) = timeout(EXIT_WAIT, child.wait()).await
    {
        return format!("it ended before it answered ({status})");
    }
    failure.to_string()
}
