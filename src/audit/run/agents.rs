//! Hears from each agent directly, so that no verdict rests on the host's word (R17).

use std::io;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use tokio::io::BufReader;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::answers::{self, Part};
use super::recorder::{Hold, Recorder, Recording};
use super::requests::call_named_in;
use crate::audit::fixtures::acp::{self, Record};
use crate::audit::fixtures::audited_agent::{AgentScript, End, write_launcher};
use crate::audit::history::{Run, RunOutcome};
use crate::audit::lines;
use crate::spec::model::{AgentError, Call, Dimension, Ending, Persistence};

/// After this many failures for one call the agent answers, so that endless retries end.
const MAX_FAILURES: usize = 8;

type Socket = BufReader<UnixStream>;

/// Serves the agents of one host, until it is dropped.
pub(super) struct Agents {
    /// What the host runs as its agent.
    pub executable: PathBuf,
    _listener: AbortOnDropHandle<()>,
}

impl Agents {
    pub fn listen(folder: &Path, recorder: Recorder) -> io::Result<Self> {
        let (socket, executable) = (folder.join("agents"), folder.join("agent"));
        write_launcher(&executable, &socket)?;
        let listener = UnixListener::bind(socket)?;
        let listener = tokio::spawn(async move {
            let mut agents = JoinSet::new();
            while let Ok((socket, _)) = listener.accept().await {
                while agents.try_join_next().is_some() {}
                agents.spawn(serve(BufReader::new(socket), recorder.clone()));
            }
        });
        Ok(Self { executable, _listener: AbortOnDropHandle::new(listener) })
    }
}

/// Ends with an error when the agent does.
async fn serve(mut agent: Socket, recorder: Recorder) -> io::Result<()> {
    let label: String = lines::receive(&mut agent).await?;
    let target = recorder.write(|it| it.early_target(&label));
    let failure = target.as_ref().and_then(|(call, _)| answers::early_failure(call));
    if let (None, Some((_, mut hold))) = (&failure, target) {
        // The start stalls until the call has ended.
        while hold.changed().await.is_ok() {}
    }
    lines::send(&mut agent, &failure).await?;
    loop {
        let record = lines::receive(&mut agent).await?;
        let Some((run, call, hold)) = recorder.write(|it| it.begin_run(record)) else {
            return Ok(());
        };
        let answered = answer(&mut agent, &recorder, run, call, hold).await;
        recorder.write(|it| {
            let run = &mut it.history.runs[run];
            if matches!(run.outcome, RunOutcome::Held | RunOutcome::Working) {
                run.outcome = RunOutcome::Stopped;
            }
        });
        answered?;
    }
}

async fn answer(
    agent: &mut Socket,
    recorder: &Recorder,
    run: usize,
    call: Call,
    hold: Option<watch::Receiver<Hold>>,
) -> io::Result<()> {
    let script = |output, end| AgentScript { output, writes: call.writes.word().into(), end };
    let (mut first, mut second) =
        answers::answer(&call, &recorder.read(|it| it.history.runs[run].token.clone()));
    if call.ending == Ending::FailsAtPrompt {
        first = Part::default();
    }
    recorder.write(|it| it.history.runs[run].text = first.text);

    let mut is_cancelled = false;
    if let Some(mut hold) = hold {
        if *hold.borrow() == Hold::Wait {
            lines::send(agent, &script(std::mem::take(&mut first.output), None)).await?;
            tokio::select! {
                _ = hold.wait_for(|hold| *hold != Hold::Wait) => {}
                ended = lines::receive::<IgnoredAny>(agent) => return ended.map(drop),
            }
        }
        is_cancelled = *hold.borrow() == Hold::Cancelled;
    }

    let (outcome, end) = match (call.ending, call.ending.stop_reason()) {
        _ if is_cancelled => (RunOutcome::Working, End::AwaitCancel),
        (ending, _) if ending.is_interruption() => (RunOutcome::Working, End::AwaitCancel),
        (Ending::FailsMidAnswer | Ending::FailsAtPrompt, _) => {
            (RunOutcome::Failed, End::Fail(answers::failure(call.error)))
        }
        (_, Some(reason)) => (RunOutcome::Incomplete, End::Stop(reason.into())),
        (_, None) => (RunOutcome::Complete, End::Stop("end_turn".into())),
    };
    if !matches!(end, End::Stop(_)) {
        second = Part::default();
    }
    if outcome == RunOutcome::Failed && call.error == AgentError::Blocked {
        second.output = acp::permission_request();
    }
    let owner = recorder.write(|it| {
        let now = it.now();
        let run = &mut it.history.runs[run];
        (run.outcome, run.end) = (outcome, Some(now));
        run.text += &second.text;
        run.call
    });
    let sent = lines::send(agent, &script(first.output + &second.output, Some(end))).await;
    if call.ending == Ending::Cancelled && !is_cancelled {
        recorder.write(|it| it.cancel(owner));
    }
    if outcome == RunOutcome::Working && sent.is_ok() {
        lines::receive::<IgnoredAny>(agent).await?;
    }
    sent
}

impl Recording {
    /// The call for whose sake an agent with this label, which has just started, is to go wrong.
    fn early_target(&mut self, label: &str) -> Option<(Call, watch::Receiver<Hold>)> {
        let now = self.now();
        let mut calls = self.pending.iter_mut();
        let (index, pending) = calls.find(|(_, it)| it.early_target.as_deref() == Some(label))?;
        let record = &self.history.calls[*index];
        if record.call.ending.is_early_failure() {
            self.history.early_failures.push((now, label.into()));
        }
        let failures = self.history.early_failures.iter().filter(|(at, _)| *at > record.start);
        if record.call.persistence == Persistence::Once || failures.count() >= MAX_FAILURES {
            pending.early_target = None;
        }
        Some((record.call, pending.hold.subscribe()))
    }

    /// Records a prompt. Gives the run's index, how it is to go, and what holds it.
    fn begin_run(
        &mut self,
        record: Record,
    ) -> Option<(usize, Call, Option<watch::Receiver<Hold>>)> {
        let (index, now) = (self.call_of(&record.prompt)?, self.now());
        let (mut call, is_alone) = (self.history.calls[index].call, self.pending.len() == 1);
        let hold = self.pending.get_mut(&index).map(|pending| {
            pending.runs += 1;
            let failures = if call.persistence == Persistence::Once { 1 } else { MAX_FAILURES };
            if pending.runs > failures {
                call.ending = Ending::Answers;
            }
            if is_alone && pending.runs == 1 && record.prompt.len() < 1000 {
                self.latency = (self.latency * 7 + (now - self.history.calls[index].start)) / 8;
            }
            pending.hold.subscribe()
        });
        if hold.is_none() {
            // Its call has ended. It must not keep a slot of the host's busy.
            call.ending = Ending::Answers;
        }
        let (token, text) = (format!("answer-{:08x}", fastrand::u32(..)), String::new());
        let outcome = RunOutcome::Held;
        self.history.runs.push(Run {
            call: index,
            start: now,
            end: None,
            record,
            token,
            text,
            outcome,
        });
        Some((self.history.runs.len() - 1, call, hold))
    }

    /// A prompt with no number of its own belongs to a call that is waiting for such a one. Failing
    /// that, the host has replaced the prompt of the latest call.
    fn call_of(&self, prompt: &str) -> Option<usize> {
        let calls = &self.history.calls;
        let numbered = call_named_in(prompt, &self.history.secret).filter(|it| *it < calls.len());
        let has_secret = |text: &str| text.contains(&self.history.secret);
        let waiting = || {
            let mut pending = self.pending.iter().filter(|(_, it)| it.runs == 0).map(|it| *it.0);
            pending.find(|index| {
                let sent = &calls[*index];
                !sent.call.prompt.is_unique() && has_secret(&sent.prompt) == has_secret(prompt)
            })
        };
        numbered.or_else(waiting).or(calls.len().checked_sub(1))
    }
}
