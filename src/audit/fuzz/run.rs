//! Starts a host through its driver, sends it inputs, and records what follows. It judges nothing.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::time::{Duration, Instant};

use futures_util::future::join;
use serde::Deserialize;
use serde_json::{Map, json};
use tokio::net::{UnixListener, UnixStream};
use tokio::time::{sleep, timeout};
use tonic::Code;

use super::encode::{PROFILE_ID, PROMPT, frame, text};
use super::history::{AgentRun, Ending, History, Response, answer_of};
use super::input::{Input, PERMITTED_PLUGIN, Profiles};
use super::sender;
use crate::audit::driver::protocol::Kind;
use crate::audit::driver::{Driver, Launch, Request, Started, Stop};
use crate::audit::fixtures::acp::Record;
use crate::audit::fixtures::package::{self, WEBHOOK};
use crate::audit::text::{quote, shell_word};
use crate::spec::wire::Rpc;

/// How long the slow profile's agent takes.
const SLOW_AGENT_DELAY: &str = "700ms";
/// How long a host may take to start a plugin, and to serve its first call.
const START_WAIT: Duration = Duration::from_secs(10);
/// How long a plugin may take over a batch, however its requests fare.
const BATCH_WAIT: Duration = Duration::from_secs(300);
const POLL: Duration = Duration::from_millis(50);
/// The prompt of the plain calls that tell whether the host still serves.
const PLAIN_PROMPT: &str = "still-serving";
/// The property in which hosts from before the contract found a plugin's profile.
const PREFERENCE: &str = "agent_profile";

/// The plugins that the fuzzer installs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Caller {
    Permitted,
    Denied,
    /// Has permission, and makes only plain calls.
    Bystander,
}

impl Caller {
    const ALL: [Self; 3] = [Self::Permitted, Self::Denied, Self::Bystander];

    pub(super) fn id(self) -> &'static str {
        match self {
            Self::Permitted => PERMITTED_PLUGIN,
            Self::Denied => "fuzz-denied",
            Self::Bystander => "fuzz-bystander",
        }
    }
}

/// A started host with the fuzzer's profiles and plugins.
pub(super) struct Session {
    pub(super) started: Started,
    pub(super) profiles: Profiles,
    /// Why the host cannot be fuzzed, if so.
    pub(super) unfit: Option<String>,
    /// How long its first plain call took.
    pub(super) call_time: Duration,
    driver: Driver,
    listener: UnixListener,
    /// By [`Caller`].
    sockets: [Option<UnixStream>; 3],
    /// An RPC on which the host serves a plain call.
    plain_rpc: Rpc,
    records: BufReader<File>,
    /// The start of a record that an agent is still writing.
    unfinished_record: Vec<u8>,
}

impl Session {
    pub(super) async fn start(launch: &Launch) -> Result<Self, crate::audit::Error> {
        let driver = Driver::spawn(launch, |_| ())?;
        let records = File::create_new(driver.folder().join("records"))?;
        let mut target = Self {
            started: Started::default(),
            profiles: Profiles::names(),
            unfit: None,
            call_time: Duration::ZERO,
            listener: UnixListener::bind(driver.folder().join("batches"))?,
            driver,
            sockets: Default::default(),
            plain_rpc: Rpc::New,
            records: BufReader::new(records),
            unfinished_record: Vec::new(),
        };
        match target.set_up().await {
            Ok(()) => Ok(target),
            Err(stop) => {
                let error = target.driver.explain(stop.into_error()).await;
                target.driver.end().await;
                Err(error)
            }
        }
    }

    async fn set_up(&mut self) -> Result<(), Stop> {
        let folder = self.driver.folder().to_owned();
        let records = shell_word(&folder.join("records").to_string_lossy());
        let (agent, variables) = (folder.join("agent"), format!("SCRIPTED_AGENT_RECORD={records}"));
        package::write_launcher(&agent, &variables, "scripted-agent")?;
        self.started = self.driver.start(&agent).await?;

        let names = Profiles::names();
        self.profiles = Profiles {
            default: self.add_profile(&names.default, "0s").await?,
            other: self.add_profile(&names.other, "0s").await?,
            slow: self.add_profile(&names.slow, SLOW_AGENT_DELAY).await?,
        };
        self.driver.tell(Request::SetDefault { id: Some(self.profiles.default.clone()) }).await?;
        for caller in Caller::ALL {
            let mut manifest = package::manifest(caller.id());
            manifest["capabilities"] = json!({"agent_invoke": caller != Caller::Denied});
            let selector = json!({"type": "string", "format": "agent-profile"});
            manifest["config_schema"] =
                json!({"type": "object", "properties": {PREFERENCE: selector}});
            let package = package::pack(&folder, &manifest, "audit fuzz-sender")?;
            self.driver.tell(Request::Install { plugin: caller.id().into(), package }).await?;
        }
        // Where the driver can, the plugin gets a preference that no request passes on.
        let config = Map::from_iter([(PREFERENCE.into(), self.profiles.other.clone().into())]);
        match self.driver.tell(Request::Configure { plugin: PERMITTED_PLUGIN.into(), config }).await
        {
            Ok(()) | Err(Stop::Cannot(_) | Stop::NotApplicable(_)) => {}
            Err(stop) => return Err(stop),
        }
        for caller in Caller::ALL {
            self.connect(caller).await?;
        }
        self.unfit = self.await_service().await?.err();
        // A host may get ready for each plugin apart.
        let since = Instant::now();
        for caller in [Caller::Denied, Caller::Bystander] {
            while self.unfit.is_none()
                && since.elapsed() < START_WAIT
                && is_starting(&self.plain_call(caller, START_WAIT).await)
            {
                sleep(POLL).await;
            }
        }
        Ok(())
    }

    async fn add_profile(&mut self, name: &str, delay: &str) -> Result<String, Stop> {
        #[derive(Deserialize)]
        struct Added {
            id: String,
        }
        let env = BTreeMap::from([
            ("SCRIPTED_AGENT_LABEL".into(), name.into()),
            ("SCRIPTED_AGENT_REPLY".into(), answer_of(name)),
            ("SCRIPTED_AGENT_DELAY".into(), delay.into()),
        ]);
        let request =
            Request::AddProfile { name: name.into(), kind: Kind::Eligible, model: None, env };
        Ok(self.driver.ask::<Added>(request).await?.id)
    }

    async fn connect(&mut self, caller: Caller) -> Result<(), Stop> {
        if self.sockets[caller as usize].is_none() {
            let body = self.driver.folder().join("batches").to_string_lossy().into();
            let (plugin, webhook) = (caller.id().into(), WEBHOOK.into());
            self.driver.tell(Request::Trigger { plugin, webhook, body }).await?;
            let accepted = timeout(START_WAIT, self.listener.accept()).await;
            let (socket, _) =
                accepted.map_err(|_| "the driver's \"trigger\" did not reach the plugin")??;
            self.sockets[caller as usize] = Some(socket);
        }
        Ok(())
    }

    /// Waits until the host serves a plain call on either RPC, or says why it cannot be fuzzed.
    async fn await_service(&mut self) -> Result<Result<(), String>, Stop> {
        let (since, mut serves_old_rpc) = (Instant::now(), false);
        loop {
            self.read_runs()?;
            self.plain_rpc = Rpc::New;
            let new = self.plain_call(Caller::Permitted, START_WAIT).await;
            if new.is_ok() {
                return Ok(Ok(()));
            }
            self.plain_rpc = Rpc::Old;
            // The new RPC was tried after the old one, since a host may get ready between them.
            if serves_old_rpc {
                let is_old =
                    new.status() == Some(Code::Unimplemented) && self.read_runs()?.is_empty();
                return Ok(if is_old {
                    Err("the host predates the contract".into())
                } else {
                    Ok(())
                });
            }
            let old = self.plain_call(Caller::Permitted, START_WAIT).await;
            serves_old_rpc = old.is_ok();
            if !serves_old_rpc && (!is_starting(&old) || since.elapsed() > START_WAIT) {
                let (code, message) = (new.label(), quote(&String::from_utf8_lossy(&new.content)));
                return Ok(Err(format!("the host serves no plain call: {code} {message}")));
            }
            sleep(POLL).await;
        }
    }

    /// A call that names the default profile, and that every host must serve.
    pub(super) async fn plain_call(&mut self, caller: Caller, patience: Duration) -> Response {
        let mut message = text(PROMPT, PLAIN_PROMPT);
        if self.plain_rpc == Rpc::New {
            message.extend(text(PROFILE_ID, &self.profiles.default));
        }
        let input = Input::new(self.plain_rpc, frame(&message));
        // A plugin that cannot be reached shows in the response.
        let _ = self.connect(caller).await;
        let response =
            exchange(&mut self.sockets[caller as usize], &[&input], patience).await.remove(0);
        if response.is_ok() && self.call_time.is_zero() {
            self.call_time = Duration::from_nanos(response.nanos);
        }
        response
    }

    /// Sends `inputs` at once. Those still open when none has ended for `patience` are unanswered.
    pub(super) async fn send(
        &mut self,
        inputs: impl Iterator<Item = &Input> + Clone,
        patience: Duration,
    ) -> std::io::Result<History> {
        let (permitted, denied): (Vec<_>, Vec<_>) = inputs.clone().partition(|it| it.permitted);
        let [first, second, _] = &mut self.sockets;
        let both = join(exchange(first, &permitted, patience), exchange(second, &denied, patience));
        let (permitted, denied) = both.await;
        let mut responses = [denied.into_iter(), permitted.into_iter()];
        let responses =
            inputs.filter_map(|it| responses[usize::from(it.permitted)].next()).collect();
        let mut runs = self.read_runs()?;
        runs.retain(|run| !run.prompt.contains(PLAIN_PROMPT));
        Ok(History { responses, runs })
    }

    /// Reaches again each plugin that the host has restarted. False if one is gone for good.
    pub(super) async fn reconnect(&mut self) -> bool {
        self.connect(Caller::Permitted).await.is_ok() && self.connect(Caller::Denied).await.is_ok()
    }

    /// What agents have recorded since the last reading. Each records before it answers.
    fn read_runs(&mut self) -> std::io::Result<Vec<AgentRun>> {
        let (mut runs, line) = (Vec::new(), &mut self.unfinished_record);
        while self.records.read_until(b'\n', line)? > 0 && line.ends_with(b"\n") {
            // An agent that is killed as it writes leaves half a line, and the next record follows it.
            let start = line.windows(9).rposition(|it| it == br#"{"label":"#).unwrap_or(0);
            let Record { label, prompt, cwd, .. } = serde_json::from_slice(&line[start..])?;
            let profile = self.profiles.id_of(&label).map_or(label.clone(), String::from);
            runs.push(AgentRun { profile, prompt, directory: cwd });
            line.clear();
        }
        Ok(runs)
    }

    /// The end of the host's log, under a heading.
    pub(super) async fn last_lines(&mut self) -> Vec<String> {
        let text = self.driver.explain("read the driver's standard error").await.to_string();
        text.lines().map(String::from).collect()
    }

    /// Asks a host that still serves to stop, and then ends all that the driver started.
    pub(super) async fn stop(mut self, is_serving: bool) {
        self.sockets = Default::default();
        if is_serving {
            self.driver.stop().await;
        }
        self.driver.end().await;
    }
}

fn is_starting(response: &Response) -> bool {
    matches!(response.status(), Some(Code::Unimplemented | Code::Unavailable) | None)
}

/// A response for each input. A plugin that has gone loses its socket.
async fn exchange(
    socket: &mut Option<UnixStream>,
    inputs: &[&Input],
    patience: Duration,
) -> Vec<Response> {
    if let (Some(open), false) = (&mut *socket, inputs.is_empty()) {
        match timeout(BATCH_WAIT, sender::exchange(open, inputs, patience)).await {
            Ok(Ok(responses)) => return responses,
            _ => *socket = None,
        }
    }
    let content = b"the plugin has gone".into();
    vec![Response { ending: Ending::Reset.into(), content, ..Response::default() }; inputs.len()]
}
