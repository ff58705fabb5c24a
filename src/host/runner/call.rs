//! Takes one call's steps, as the dispatcher directs them.

use std::ops::DerefMut;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OwnedMutexGuard;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{sleep, timeout};

use super::agent::{PromptFailure, ReadyAgent, warn_of_silent_spare};
use super::dispatcher::{AgentId, CallId, Event, Step};
use super::shell::Shell;
use crate::invocation::{Error, ProfileId, Reason};

/// The next spare starts once an answer has taken this long, or else after it. Agents compute as
/// they take a prompt, and a start beside that would slow the call.
const QUICK_ANSWER: Duration = Duration::from_millis(250);

/// Makes a call. Dropping the future cancels it.
pub(super) async fn run(
    shell: &Arc<Shell>,
    caller: &str,
    profile: &ProfileId,
    prompt: &str,
    time_limit: Duration,
) -> Result<String, Error> {
    let (id, steps) = shell.register();
    let mut call = OpenCall { shell, id, profile, prompt, has_returned: false };
    shell.handle(Event::Arrived { call: id, caller: caller.into(), profile: profile.clone() });
    let result = call.follow(steps, time_limit).await;
    call.has_returned = true;
    result
}

struct OpenCall<'a> {
    shell: &'a Arc<Shell>,
    id: CallId,
    profile: &'a ProfileId,
    prompt: &'a str,
    has_returned: bool,
}

impl OpenCall<'_> {
    async fn follow(
        &self,
        mut steps: UnboundedReceiver<Step>,
        time_limit: Duration,
    ) -> Result<String, Error> {
        let mut deadline = pin!(sleep(time_limit));
        let mut step = None;
        loop {
            if let Some(Step::Finish(result)) = step {
                return result;
            }
            let event = tokio::select! {
                biased;
                next = steps.recv() => {
                    step = next;
                    continue;
                }
                () = &mut deadline => {
                    let limit = humantime::format_duration(time_limit);
                    let message = format!("no answer within {limit}");
                    Event::Interrupted(self.id, Error::new(Reason::DeadlineExceeded, message))
                }
                Some(event) = self.take(step.take()) => event,
            };
            self.shell.handle(event);
        }
    }

    /// What came of `step`. `None` if there is nothing to do but wait for the next.
    async fn take(&self, step: Option<Step>) -> Option<Event> {
        match step? {
            Step::ReadProfile => {
                Some(Event::ProfileRead(self.id, self.shell.profiles.eligible(self.profile).await))
            }
            Step::Ping(agent) => Some(self.ping(&mut *self.session(agent).await?).await),
            Step::Prompt(agent) => Some(self.complete(&mut *self.session(agent).await?).await),
            Step::Finish(_) => None,
        }
    }

    async fn session(&self, id: AgentId) -> Option<impl DerefMut<Target = ReadyAgent>> {
        OwnedMutexGuard::try_map(self.shell.agent(id)?.lock_owned().await, Option::as_mut).ok()
    }

    async fn ping(&self, agent: &mut ReadyAgent) -> Event {
        let is_alive = agent.is_alive().await;
        if !is_alive {
            warn_of_silent_spare(self.profile);
        }
        Event::Pinged { call: self.id, is_alive }
    }

    async fn complete(&self, agent: &mut ReadyAgent) -> Event {
        let mut answer = pin!(agent.complete(self.prompt));
        let result = match timeout(QUICK_ANSWER, &mut answer).await {
            Ok(result) => result,
            Err(_) => {
                self.shell.handle(Event::AnswerIsSlow(self.id));
                answer.await
            }
        };
        match result {
            Ok(text) => Event::Answered(self.id, text),
            Err(PromptFailure { error, can_retry }) => {
                Event::PromptFailed { call: self.id, error, can_retry }
            }
        }
    }
}

impl Drop for OpenCall<'_> {
    fn drop(&mut self) {
        if !self.has_returned {
            self.shell.handle(Event::Interrupted(self.id, Error::cancelled()));
        }
    }
}
