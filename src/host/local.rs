//! A host in this process.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::timeout;

use super::Home;
use crate::host::plugins::{
    self, Catalog, Endpoint, OutputSink, Report, ServiceHook, Supervisor, Trigger, Variables,
    Wiring,
};
use crate::host::runner::{AcpRunner, Limits};
use crate::host::scenario::StandIns;
use crate::host::settings::Settings;
use crate::invocation::{Caller, Dependencies, Error, Late, Profile};
use crate::protocol::grpc::Host;
use crate::protocol::grpc::pb::WebhookResponse;

/// What a plugin gets for a delivery beyond the time of one utility call.
const DELIVERY_MARGIN: Duration = Duration::from_mins(1);

/// How a host behaves.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Bounds on agents.
    pub limits: Limits,
    /// Takes what plugins print. By default that is dropped, since it may hold prompts.
    pub plugin_output: Option<OutputSink>,
    /// The folder under which each agent gets a folder of its own. Agents obey the files that
    /// they find above theirs. By default it is a private one in the user's cache folder.
    pub agents_folder: Option<PathBuf>,
    /// More variables for plugins, by plugin ID. They win over the stored ones.
    pub plugin_variables: BTreeMap<String, Variables>,
    /// Answers the methods that belong to Kandev, such as `CreateTask`, in a test of a plugin.
    pub stand_ins: Option<StandIns>,
}

/// What came of a delivery to a plugin.
#[derive(Debug)]
#[non_exhaustive]
pub struct Delivery {
    /// The plugin's reply. An action's or an event's takes the form of a webhook's.
    pub reply: WebhookResponse,
    /// How many utility calls the plugin began meanwhile.
    pub calls: u64,
    /// How many of its calls failed meanwhile.
    pub failed: u64,
    /// Whether the wait for calls in the background ran out.
    pub timed_out: bool,
}

impl Delivery {
    /// How long a plugin must make no call to count as done, unless the caller says otherwise.
    pub const SETTLE: Duration = Duration::from_secs(3);
}

/// A host in this process. It needs a tokio runtime with I/O and time enabled.
pub struct LocalHost {
    settings: Settings,
    runner: Arc<AcpRunner>,
    dependencies: Late<Dependencies>,
    plugins: Supervisor,
    delivery_timeout: Duration,
}

impl LocalHost {
    /// A host on `home`, ready for calls, with no plugin started.
    pub fn open(home: &Home, options: Options) -> Result<Self, Error> {
        let host = Self::unwired(home, options)?;
        host.wire();
        Ok(host)
    }

    /// A host that answers utility calls with Unavailable until [`wire`](Self::wire) is called.
    pub fn unwired(home: &Home, options: Options) -> Result<Self, Error> {
        Self::assemble(home, options, None)
    }

    pub(super) fn assemble(
        home: &Home,
        options: Options,
        service: Option<ServiceHook>,
    ) -> Result<Self, Error> {
        let settings = home.settings()?;
        let dependencies = Late::default();
        let service = service.or(options.stand_ins.map(StandIns::into_hook));
        let folder =
            options.agents_folder.map_or_else(|| home.agents_folder(), std::path::absolute);
        let folder = folder.map_err(Error::storage)?;
        Ok(Self {
            runner: Arc::new(AcpRunner::new(Arc::new(settings.clone()), &options.limits, folder)),
            plugins: Supervisor::new(Wiring {
                store: home.plugins().map_err(Error::storage)?,
                dependencies: dependencies.clone(),
                catalog: Arc::new(settings.clone()),
                output: options.plugin_output.unwrap_or_else(|| Arc::new(|_| ())),
                service,
                variables: options.plugin_variables,
            }),
            delivery_timeout: options.limits.timeout.saturating_add(DELIVERY_MARGIN),
            dependencies,
            settings,
        })
    }

    /// Hands the settings and the runner to every caller, those already started included (R7).
    pub fn wire(&self) {
        let settings = Arc::new(self.settings.clone());
        let (default, profiles) = (settings.clone(), settings);
        self.dependencies.set(Dependencies { default, profiles, runner: self.runner.clone() });
    }

    /// The profiles and the default.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// A [`Host`] for code in this process. `name` stands in the log and has its own share of agents.
    pub fn caller(&self, name: &str) -> impl Host + use<> {
        self.plugins.host_for(Caller { name: name.into(), agent_invoke: true })
    }

    /// Keeps a spare agent for the default and ends outdated ones, for as long as it is polled.
    pub async fn tend_spares(&self) {
        self.runner.tend_spares(&self.settings).await;
    }

    /// Starts every enabled plugin, and keeps it running. One that fails stops no other.
    pub async fn start_plugins(&self) -> Result<(), plugins::Error> {
        self.plugins.start_all().await
    }

    /// Starts, restarts or stops one plugin to match what is stored.
    pub async fn reload_plugin(&self, id: &str) -> Result<(), plugins::Error> {
        self.plugins.reload(id).await
    }

    /// How each plugin is doing.
    pub fn reports(&self) -> BTreeMap<String, Report> {
        self.plugins.reports()
    }

    /// Delivers `trigger` to a started plugin. With `wait`, also waits up to that long for the
    /// utility calls that it makes after its reply.
    pub async fn deliver(
        &self,
        id: &str,
        trigger: Trigger,
        wait: Option<Duration>,
    ) -> Result<Delivery, plugins::Error> {
        self.deliver_and_settle(id, trigger, wait, Delivery::SETTLE).await
    }

    /// The same, where the plugin counts as done once it has made no call for `settle`.
    pub async fn deliver_and_settle(
        &self,
        id: &str,
        trigger: Trigger,
        wait: Option<Duration>,
        settle: Duration,
    ) -> Result<Delivery, plugins::Error> {
        let (endpoint, activity) = self.plugins.endpoint(id).await?;
        let (mark, failed) = (activity.started(), activity.failed());
        let reply = self.deliver_to(&endpoint, trigger).await?;
        let timed_out = match wait {
            Some(wait) => !activity.settle_after(mark, settle, wait).await,
            None => false,
        };
        Ok(Delivery {
            reply,
            calls: activity.started() - mark,
            failed: activity.failed() - failed,
            timed_out,
        })
    }

    /// Stops the plugins and the agents, and waits until they are gone.
    pub async fn shutdown(&self) {
        self.plugins.stop_all().await;
        self.runner.shutdown().await;
    }

    pub(super) async fn endpoint(&self, id: &str) -> Result<Endpoint, plugins::Error> {
        Ok(self.plugins.endpoint(id).await?.0)
    }

    pub(super) async fn deliver_to(
        &self,
        endpoint: &Endpoint,
        trigger: Trigger,
    ) -> Result<WebhookResponse, plugins::Error> {
        timeout(self.delivery_timeout, endpoint.deliver(trigger)).await.unwrap_or_else(|_| {
            let message = format!("no reply within {:?}", self.delivery_timeout);
            Err(plugins::Error::Failed { code: tonic::Code::DeadlineExceeded, message })
        })
    }
}

#[async_trait]
impl Catalog for Settings {
    async fn eligible(&self, after: &str, limit: usize) -> Result<Vec<Profile>, Error> {
        self.eligible_profiles(after, limit).await
    }
}
