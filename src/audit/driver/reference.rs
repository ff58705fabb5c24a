//! Drives the reference host, which runs in the driver's process.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::watch;
use walkdir::WalkDir;

use super::protocol::{Kind, Request, Response, Store};
use super::serve::Driven;
use crate::audit::Error;
use crate::host::plugins::{Context, ServiceHook};
use crate::host::{Home, Limits, LocalHost, Options, Trigger, instrumented};
use crate::invocation::{
    self, Agent, DefaultSource, Dependencies, Late, Profile, ProfileId, ProfileSource,
};
use crate::package::Changes;

/// Serves the driver protocol on standard input and output. `inner` makes the service that each
/// plugin is served, in place of the host's own.
pub async fn serve(limits: Limits, inner: Option<ServiceHook>) -> Result<(), Error> {
    // An audit leaves the user's home alone, and its scripted agent reads no folder above its own.
    let options =
        Options { limits, agents_folder: Some(std::env::temp_dir()), ..Options::default() };
    let meter = Arc::<Meter>::default();
    let hooked = meter.clone();
    let service: ServiceHook = Arc::new(move |context: Context| {
        *hooked.ports.lock().unwrap() = context.dependencies.clone();
        match &inner {
            Some(service) => service(context),
            None => context.service,
        }
    });
    super::serve::serve(async |folder: &Path, agent: &Path| {
        let home = Home::open(folder)?;
        let host = instrumented::unwired(&home, options.clone(), service.clone())?;
        host.wire();
        let (folder, agent) = (folder.into(), agent.to_string_lossy().into());
        let name =
            json!({"name": "utility-host", "version": env!("CARGO_PKG_VERSION"), "parallel": true});
        Ok((Reference { folder, home, agent, options, service, host, meter }, name))
    })
    .await
}

struct Reference {
    folder: PathBuf,
    home: Home,
    agent: String,
    options: Options,
    service: ServiceHook,
    host: LocalHost,
    meter: Arc<Meter>,
}

impl Driven for Reference {
    async fn handle(&mut self, request: Request) -> Result<Response, Error> {
        let settings = self.host.settings();
        let profile_id = |id: String| ProfileId::new(id).ok_or("an empty profile ID");
        match request {
            Request::Start { .. } => return Err("the host has started already".into()),
            Request::AddProfile { name, kind, model, env } => {
                let agent =
                    Agent { command: vec![self.agent.clone()], env, model, ..Agent::default() };
                settings.add_profile(&Profile {
                    workspace: (kind == Kind::InWorkspace).then(|| "audit".into()),
                    cli_passthrough: kind == Kind::CliPassthrough,
                    inference_capable: kind != Kind::NoInference,
                    ..Profile::new(profile_id(name.clone())?, agent)
                })?;
                return Ok(Response::Ok(json!({"id": name})));
            }
            Request::EditProfile { id, model, env } => {
                let profile = settings.profile(&profile_id(id)?).await?.ok_or("no such profile")?;
                let agent = Agent { env, model, ..profile.agent.clone() };
                settings.replace_profile(&Profile { agent, ..profile })?;
            }
            Request::SetEnabled { id, enabled } => {
                settings.set_enabled(&profile_id(id)?, enabled)?
            }
            Request::DeleteProfile { id } => settings.remove_profile(&profile_id(id)?)?,
            Request::SetDefault { id } => {
                settings.set_default(id.and_then(ProfileId::new).as_ref())?
            }
            Request::Install { plugin, package } => {
                self.home.plugins()?.install(&package)?;
                self.host.reload_plugin(&plugin).await?;
            }
            Request::Configure { plugin, config } => {
                let store = self.home.plugins()?;
                let saved = store.config(&store.get(&plugin)?.manifest)?;
                let mut changes: Changes = saved.keys().map(|name| (name.clone(), None)).collect();
                changes.extend(config.into_iter().map(|(name, value)| (name, Some(value))));
                store.save_config(&plugin, changes)?;
                self.host.reload_plugin(&plugin).await?;
            }
            Request::Trigger { plugin, webhook, body } => {
                self.host.deliver(&plugin, Trigger::webhook(&webhook, body.into()), None).await?;
            }
            Request::Mark { plugin, fields } => super::stored::mark(&self.folder, &plugin, fields)?,
            Request::Restart { wired } => {
                self.host.shutdown().await;
                self.host =
                    instrumented::unwired(&self.home, self.options.clone(), self.service.clone())?;
                if wired {
                    self.host.wire();
                }
                self.host.start_plugins().await?;
            }
            Request::Unknown => return Ok(Response::Cannot("no such operation".into())),
            Request::Wire => self.host.wire(),
            Request::Break { store: Store::Config, plugin, broken } => {
                super::stored::damage_config(&self.folder, &plugin, broken)?;
            }
            Request::Break { store, broken, .. } => {
                let table = if store == Store::Default { "settings" } else { "profiles" };
                let database = rusqlite::Connection::open(self.folder.join("settings.db"))?;
                super::stored::damage_table(&database, table, broken)?;
            }
            Request::Stall { store, stalled } => self.meter.stall(stalled.then_some(store)),
            Request::Reads => return Ok(Response::Ok(self.meter.read())),
            Request::Census => {
                // This host has no tasks, sessions or worktrees, so count all that it could keep.
                let kept = WalkDir::new(&self.folder).into_iter().flatten();
                let kept = kept.filter(|it| !it.file_name().to_string_lossy().contains(".db-"));
                return Ok(Response::Ok(json!({"files in the home folder": kept.count()})));
            }
            Request::Guide => {
                return Ok(Response::Ok(
                    json!({"text": include_str!("../../../docs/migration.md")}),
                ));
            }
        }
        Ok(Response::Ok(Value::Null))
    }

    async fn stop(self) {
        self.host.shutdown().await;
    }
}

/// Counts the core's reads, or holds them up, by standing between it and its ports.
#[derive(Default)]
struct Meter {
    ports: Mutex<Late<Dependencies>>,
    /// The ports as they were last metered. A restarted host has others.
    metered: Mutex<Option<Arc<Dependencies>>>,
    stalled: watch::Sender<Option<Store>>,
    default: AtomicU64,
    profiles: AtomicU64,
}

impl Meter {
    fn read(self: &Arc<Self>) -> Value {
        self.attach();
        json!({"default": self.default.load(Relaxed), "profiles": self.profiles.load(Relaxed)})
    }

    fn stall(self: &Arc<Self>, store: Option<Store>) {
        self.attach();
        self.stalled.send_replace(store);
    }

    async fn pass(&self, store: Store, count: &AtomicU64) {
        count.fetch_add(1, Relaxed);
        // The sender is this value's own, so the wait cannot fail.
        let _ = self.stalled.subscribe().wait_for(|stalled| *stalled != Some(store)).await;
    }

    fn attach(self: &Arc<Self>) {
        let (late, mut metered) = (self.ports.lock().unwrap(), self.metered.lock().unwrap());
        if let Some(ports) = late.get()
            && !metered.as_ref().is_some_and(|metered| Arc::ptr_eq(metered, &ports))
        {
            let runner = ports.runner.clone();
            let counted = Arc::new(Counted { meter: self.clone(), ports });
            late.set(Dependencies { default: counted.clone(), profiles: counted, runner });
            *metered = late.get();
        }
    }
}

struct Counted {
    meter: Arc<Meter>,
    ports: Arc<Dependencies>,
}

#[async_trait]
impl DefaultSource for Counted {
    async fn default_profile(&self) -> Result<Option<ProfileId>, invocation::Error> {
        self.meter.pass(Store::Default, &self.meter.default).await;
        self.ports.default.default_profile().await
    }
}

#[async_trait]
impl ProfileSource for Counted {
    async fn profile(&self, id: &ProfileId) -> Result<Option<Profile>, invocation::Error> {
        self.meter.pass(Store::Profiles, &self.meter.profiles).await;
        self.ports.profiles.profile(id).await
    }
}
