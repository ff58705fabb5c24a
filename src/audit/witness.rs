//! Hears from the probe and the agents directly, so that no verdict rests on the host's word (R17).

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::call::Ending;
use super::fixtures::agent::{Cue, Record};
use super::fixtures::probe::{Answer, Order};
use super::lines;

/// How long a host may take over a call whose agent answers at once.
pub(super) const CALL_WAIT: Duration = Duration::from_secs(10);
/// How long a host may take to act on a cancellation or a deadline.
pub(super) const STOP_WAIT: Duration = Duration::from_secs(5);
/// The model that the agent offers beside its own choice.
pub(super) const OTHER_MODEL: &str = "scripted-large";

type Line = BufReader<UnixStream>;

/// One prompt that reached an agent.
pub(super) struct Run {
    pub(super) record: Record,
    /// What the agent was told to answer. No host can know it without running that agent.
    /// Empty if the call had ended by then.
    pub(super) reply: String,
}

/// All that was seen of one call.
#[derive(Default)]
pub(super) struct Seen {
    /// `None` if the call never ended.
    pub(super) answer: Option<Answer>,
    pub(super) runs: Vec<Run>,
    /// Whether an agent was left running after the call had ended early.
    pub(super) lingered: bool,
}

/// How to treat the agents of one call.
pub(super) struct Plan {
    /// In the prompt, and in no other.
    pub(super) marker: String,
    /// The label of the profile that should run, if any should.
    pub(super) label: Option<String>,
    /// How that profile's agent ends. Any other answers, so that a fallback shows.
    pub(super) ending: Ending,
    /// Put around the agent's answer.
    pub(super) wrapping: (&'static str, &'static str),
}

struct Route {
    marker: String,
    runs: mpsc::UnboundedSender<(Record, Line)>,
    /// The profile that may still start after the call has ended early.
    excused: Option<String>,
}

#[derive(Default)]
struct Routes {
    calls: Vec<Route>,
    strays: Vec<Record>,
}

pub(super) struct Witness {
    /// The executable that hosts run as their agent.
    pub(super) agent: PathBuf,
    /// Where probes take their orders.
    pub(super) desk: String,
    probes: UnixListener,
    routes: Arc<Mutex<Routes>>,
    _gate: AbortOnDropHandle<()>,
}

impl Witness {
    pub(super) fn open(folder: &Path) -> io::Result<Self> {
        let socket = |name| folder.join(name).to_string_lossy().into_owned();
        let (gate, desk, agent) = (socket("gate"), socket("desk"), folder.join("agent"));
        let variables = format!(
            "SCRIPTED_AGENT_GATE={} SCRIPTED_AGENT_MODELS=scripted,{OTHER_MODEL}",
            super::text::shell_word(&gate)
        );
        super::fixtures::package::write_launcher(&agent, &variables, "scripted-agent")?;
        let routes = Arc::<Mutex<Routes>>::default();
        let keeper = tokio::spawn(keep_gate(UnixListener::bind(gate)?, routes.clone()));
        let probes = UnixListener::bind(&desk)?;
        Ok(Self { agent, desk, probes, routes, _gate: AbortOnDropHandle::new(keeper) })
    }

    /// The probe that was just triggered.
    pub(super) async fn probe(&self) -> Option<Line> {
        let (probe, _) = timeout(CALL_WAIT, self.probes.accept()).await.ok()?.ok()?;
        Some(BufReader::new(probe))
    }

    /// Has `probe` make a call.
    pub(super) fn launch(&self, probe: Line, order: Order, plan: Plan) -> Flight {
        let (sender, runs) = mpsc::unbounded_channel();
        let excused = plan.label.clone().filter(|_| plan.ending.is_early());
        let route = Route { marker: plan.marker.clone(), runs: sender, excused };
        self.routes.lock().unwrap().calls.push(route);
        let ((arrive, arrived), (release, released)) = (oneshot::channel(), oneshot::channel());
        let task = tokio::spawn(follow(probe, order, plan, runs, (arrive, released)));
        Flight { arrived, release, task: AbortOnDropHandle::new(task) }
    }

    /// The runs that began after their call had ended.
    pub(super) fn strays(&self) -> Vec<Record> {
        self.routes.lock().unwrap().strays.clone()
    }
}

async fn keep_gate(gate: UnixListener, routes: Arc<Mutex<Routes>>) {
    let mut readers = JoinSet::new();
    while let Ok((agent, _)) = gate.accept().await {
        let routes = routes.clone();
        readers.spawn(async move {
            let mut agent = BufReader::new(agent);
            let Ok(record) = lines::receive::<Record>(&mut agent).await else { return };
            let Routes { calls, strays } = &mut *routes.lock().unwrap();
            // A prompt that is empty, or that the host has replaced, belongs to the latest call.
            let marked = calls.iter().rfind(|call| record.prompt.contains(&call.marker));
            if let Some(call) = marked.or(calls.last())
                && let Err(mpsc::error::SendError((record, _))) = call.runs.send((record, agent))
                && call.excused.as_ref() != Some(&record.label)
            {
                strays.push(record);
            }
        });
    }
}

/// A call under way. Its first agent is held until [`Flight::land`].
pub(super) struct Flight {
    arrived: oneshot::Receiver<()>,
    release: oneshot::Sender<()>,
    task: AbortOnDropHandle<io::Result<Seen>>,
}

impl Flight {
    /// Waits until an agent has the prompt, or the call has ended without one.
    pub(super) async fn dispatched(&mut self) {
        let _ = (&mut self.arrived).await;
    }

    pub(super) async fn land(self) -> io::Result<Seen> {
        drop(self.release);
        self.task.await?
    }
}

async fn follow(
    probe: Line,
    order: Order,
    plan: Plan,
    mut runs: mpsc::UnboundedReceiver<(Record, Line)>,
    hold: (oneshot::Sender<()>, oneshot::Receiver<()>),
) -> io::Result<Seen> {
    let (from_probe, mut to_probe) = probe.into_inner().into_split();
    lines::send(&mut to_probe, &order).await?;
    let mut from_probe = BufReader::new(from_probe);
    let mut answer = std::pin::pin!(lines::receive(&mut from_probe));
    let (mut seen, mut stalled, mut hold) = (Seen::default(), Vec::new(), Some(hold));
    let mut wait = CALL_WAIT;
    // An agent waits for its cue, so every run that the answer depends on is seen before it.
    loop {
        let (record, mut agent) = tokio::select! {
            biased;
            Some(run) = runs.recv() => run,
            answer = timeout(wait, &mut answer) => {
                seen.answer = answer.ok().and_then(Result::ok);
                break;
            }
        };
        if let Some((arrive, released)) = hold.take() {
            drop(arrive);
            let _ = released.await;
        }
        let is_expected = plan.label.as_ref() == Some(&record.label);
        let ending = if is_expected { plan.ending } else { Ending::Answers };
        let (before, after) = plan.wrapping;
        let reply = format!("{before}answer-{:08x}{after}", fastrand::u32(..));
        let cue = Cue { reply: reply.clone(), fail: ending.fail(), stall: ending.is_early() };
        // The host may have ended the agent already.
        let _ = lines::send(&mut agent, &cue).await;
        seen.runs.push(Run { record, reply });
        if ending.is_early() {
            stalled.push(agent);
            wait = STOP_WAIT + order.deadline.unwrap_or_default();
        }
        if ending == Ending::Cancelled {
            let _ = to_probe.write_all(b"\n").await;
        }
        // A host that starts agents without end would otherwise hold the audit for ever.
        if seen.runs.len() > 20 {
            break;
        }
    }
    for mut agent in stalled.into_iter().filter(|_| seen.answer.is_some()) {
        seen.lingered |= timeout(STOP_WAIT, agent.read_u8()).await.is_err();
    }
    runs.close();
    while let Ok((record, _)) = runs.try_recv() {
        seen.runs.push(Run { record, reply: String::new() });
    }
    Ok(seen)
}
