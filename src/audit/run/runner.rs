//! One host's run, from its driver's start to the search of its log.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::time::sleep;

use super::agents::Agents;
use super::logs::{self, Search};
use super::operator::Operator;
use super::patience::Patience;
use super::recorder::Recorder;
use super::session::{EarlyEnd, POLL, Session};
use crate::audit::Error;
use crate::audit::driver::{Driver, Launch, Request, Started, Stop};
use crate::audit::history::{Gap, History, Step};
use crate::spec::model::{Generation, HostState, Operation, Outage, Plugin, Rpc, Which};

/// A host under its driver, and all that has been seen of it.
pub struct Runner {
    /// What the driver said of the host.
    pub started: Started,
    session: Session,
    log: Arc<Mutex<Search>>,
    _agents: Agents,
}

/// What came of a host's run.
pub struct Played {
    /// All that was seen.
    pub history: History,
    /// Why the driver takes no census, if it does not.
    pub no_census: Option<String>,
    /// Whether a call or an agent did not end, so that the rest was not played.
    pub has_hung: bool,
    /// Why the driver could not go on, if it could not.
    pub broken: Option<Error>,
}

impl Runner {
    /// Starts a driver, and its host.
    pub async fn start(
        launch: &Launch,
        generation: Generation,
        patience: Patience,
    ) -> Result<Self, Error> {
        let secret = format!("zq{:06x}", fastrand::u32(..1 << 24));
        let log = Arc::new(Mutex::new(Search::new(&secret, None)));
        let searched = log.clone();
        let mut driver = Driver::spawn(launch, move |bytes| searched.lock().unwrap().push(bytes))?;
        // Agents report their directories with links resolved, and on macOS /tmp is one.
        let directory = driver.folder().canonicalize()?.join("chosen-by-the-caller");
        std::fs::create_dir(&directory)?;
        let directory = directory.to_string_lossy().into_owned();
        let recorder = Recorder::new(History::new(generation, directory.clone(), secret));
        let agents = Agents::listen(driver.folder(), recorder.clone())?;
        let started = match driver.start(&agents.executable).await {
            Ok(started) => started,
            Err(stop) => {
                let error = driver.explain(stop.into_error()).await;
                driver.end().await;
                return Err(error);
            }
        };
        let session = Session::new(
            Operator::new(driver, HostState::new(directory), recorder.clone()),
            recorder,
            patience,
        )?;
        Ok(Self { started, session, log, _agents: agents })
    }

    /// Changes how long it waits from now on.
    pub fn set_patience(&mut self, patience: Patience) {
        self.session.patience = patience;
    }

    /// Finds out, and from then on records, which contract the host serves.
    ///
    /// A host that is still starting may answer Unimplemented, as an old one does, but it does so
    /// on both RPCs. The new RPC is tried after the old one, since a host may get ready between them.
    pub async fn learn_generation(&mut self) -> Generation {
        let learned: Result<(), Stop> = async {
            self.session.change(Plugin::Permitted.installation()).await?;
            let (since, mut serves_old_rpc) = (Instant::now(), false);
            while since.elapsed() < self.session.patience.call {
                if self.session.is_served(Rpc::New).await? {
                    break;
                } else if serves_old_rpc {
                    self.session.recorder.write(|it| it.history.generation = Generation::Old);
                    break;
                }
                serves_old_rpc = self.session.is_served(Rpc::Old).await?;
                sleep(POLL).await;
            }
            Ok(())
        }
        .await;
        self.session.early_end = learned.err().map(|stop| EarlyEnd::Broken(stop.into_error()));
        self.session.is_serving = true;
        self.session.generation()
    }

    /// Whether the driver goes on after an operation that it does not know, as it should.
    pub async fn survives_an_unknown_operation(&mut self) -> bool {
        let told = self.session.operator.driver.tell(Request::Unknown).await;
        !matches!(told, Err(Stop::Broken(_)))
    }

    /// The host's migration guide, if its driver has one.
    pub async fn guide(&mut self) -> Option<String> {
        #[derive(serde::Deserialize)]
        struct Guide {
            text: String,
        }
        self.session.early_end.is_none().then_some(())?;
        Some(self.session.operator.driver.ask::<Guide>(Request::Guide).await.ok()?.text)
    }

    /// The host's state, as the model has it.
    pub fn state(&self) -> &HostState {
        &self.session.operator.state
    }

    /// How many steps have been played.
    pub fn steps(&self) -> usize {
        self.session.recorder.read(|it| it.history.steps.len())
    }

    /// Whether nothing more can be played.
    pub fn has_ended_early(&self) -> bool {
        self.session.early_end.is_some()
    }

    /// Plays one operation, unless the run has ended early. Says what could not be done.
    pub async fn play(&mut self, operation: Operation) -> Option<Gap> {
        self.session.early_end.is_none().then_some(())?;
        let start = self.session.recorder.now();
        self.session
            .recorder
            .write(|it| it.history.steps.push(Step { operation, start, end: start, gap: None }));
        let gap = match self.session.perform(operation).await {
            Ok(()) => None,
            Err(Stop::Cannot(why)) => Some(Gap::Untested(why)),
            Err(Stop::NotApplicable(why)) => Some(Gap::NotApplicable(why)),
            Err(Stop::Failed(error) | Stop::Broken(error)) => {
                self.session.early_end = Some(EarlyEnd::Broken(error));
                None
            }
        };
        self.session.recorder.write(|it| {
            let end = it.now();
            it.history.steps.last_mut().map(|step| (step.end, step.gap) = (end, gap.clone()))
        });
        gap
    }

    /// Lets every call end, and takes the census that follows them.
    pub async fn wind_down(&mut self) {
        if self.session.recorder.read(|it| !it.pending.is_empty()) {
            self.play(Operation::Release(Which::All, Outage::None)).await;
        }
        if self.session.early_end.is_none() {
            let counted = self.session.operator.end_census().await;
            self.session.early_end = counted.err().map(|stop| EarlyEnd::Broken(stop.into_error()));
        }
    }

    /// Stops the host, and searches its log and files. No process or file is left afterwards.
    /// Until `linger` has passed, what the host does after its last call is still recorded.
    pub async fn finish(mut self, linger: Duration) -> Played {
        if !linger.is_zero() {
            sleep(linger).await;
        }
        self.wind_down().await;
        let mut history = self.session.recorder.write(|it| {
            let now = it.now();
            it.pending.keys().for_each(|call| it.history.calls[*call].end = now);
            it.release_all();
            it.history.clone()
        });
        let Operator { mut driver, no_census, .. } = self.session.operator;
        let (has_hung, mut broken) = (matches!(self.session.early_end, Some(EarlyEnd::Hung)), None);
        match self.session.early_end {
            None => driver.stop().await,
            Some(EarlyEnd::Hung | EarlyEnd::PluginLost) => {}
            Some(EarlyEnd::Broken(error)) => broken = Some(driver.explain(error).await),
        }
        {
            let log = self.log.lock().unwrap();
            (history.log_bytes, history.traces) = (log.bytes, log.traces.clone());
        }
        history.traces.extend(logs::search_files(&driver.host_folder(), &history.secret));
        driver.end().await;
        Played { history, no_census, has_hung, broken }
    }
}
