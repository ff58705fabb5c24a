//! Changes the host through its driver, and keeps the model's state in step.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::plugins::{self, plugin_id};
use super::recorder::Recorder;
use crate::audit::driver::protocol::{Kind, Store};
use crate::audit::driver::{Driver, Request, Stop};
use crate::audit::fixtures::audited_agent::LABEL_VARIABLE;
use crate::audit::fixtures::package::{self, WEBHOOK};
use crate::audit::history::{EventKind, Reads};
use crate::audit::text::shell_word;
use crate::spec::ProfileState;
use crate::spec::model::{
    Change, Declarations, Dimension, HostState, Outage, Plugin, Profile, ProfileRecord,
};

pub(super) struct Operator {
    pub driver: Driver,
    pub state: HostState,
    /// Why the driver takes no census, once it has said so.
    pub no_census: Option<String>,
    /// Whether the driver has declined to count reads.
    has_no_reads: bool,
    /// Whether a census was taken since the driver last changed anything.
    is_counting: bool,
    /// How many packages have been made, which is the number of the latest.
    pub packages: usize,
    /// The last part of each installed plugin's version.
    versions: BTreeMap<Plugin, usize>,
    recorder: Recorder,
}

impl Operator {
    pub fn new(driver: Driver, state: HostState, recorder: Recorder) -> Self {
        Self {
            driver,
            state,
            no_census: None,
            has_no_reads: false,
            is_counting: false,
            packages: 0,
            versions: BTreeMap::new(),
            recorder,
        }
    }

    pub async fn change(&mut self, change: Change) -> Result<(), Stop> {
        self.end_census().await?;
        let start = self.recorder.now();
        let new_id = match self.request(change).await {
            Err(stop) if self.is_optional(change) => return Err(not_applicable(change, stop)),
            requested => requested?,
        };
        self.state.apply(change, new_id.clone());
        self.recorder.event(start, EventKind::Changed(change, new_id));
        Ok(())
    }

    /// Whether a sound host may refuse `change`, or a driver may lack the operation for it.
    fn is_optional(&self, change: Change) -> bool {
        match change {
            Change::Add(role) => self.state.new_profile(role).is_unusable(),
            Change::Edit(..) => true,
            Change::Install(plugin, ..) => self.state.plugins.contains_key(&plugin),
            Change::Save(plugin, _, id, _) => {
                let id = self.state.text(id, plugin).filter(|id| !id.is_empty());
                let state = |id| self.state.profiles.get(&id).map(ProfileRecord::state);
                id.is_some_and(|id| state(id) != Some(ProfileState::Eligible))
            }
            _ => false,
        }
    }

    /// Gives the ID of an added profile.
    async fn request(&mut self, change: Change) -> Result<Option<String>, Stop> {
        let mut next = self.state.clone();
        next.apply(change, None);
        let id = |profile| self.state.id(profile).unwrap_or_default().to_owned();
        let request = match change {
            Change::Add(role) => return self.add_profile(role).await.map(Some),
            Change::AddMany | Change::Crash(_) => return Ok(None),
            Change::SetDefault(_) => Request::SetDefault { id: next.default },
            Change::Edit(profile, _) => {
                let (model, env) = model_and_variables(&next.profiles[&id(profile)]);
                Request::EditProfile { id: id(profile), model, env }
            }
            Change::Enable(profile) => Request::SetEnabled { id: id(profile), enabled: true },
            Change::Disable(profile) => Request::SetEnabled { id: id(profile), enabled: false },
            Change::Delete(profile) => Request::DeleteProfile { id: id(profile) },
            Change::Install(plugin, _, declarations) => {
                return self.install(plugin, declarations, &next).await.map(|()| None);
            }
            Change::Save(plugin, ..) | Change::Clear(plugin) => {
                let config = plugins::config_to_json(&next.plugins[&plugin]);
                Request::Configure { plugin: plugin_id(plugin).into(), config }
            }
            Change::Mark(plugin) => {
                let (plugin, fields) = (plugin_id(plugin).into(), plugins::markers(&next));
                self.driver.tell(Request::Mark { plugin, fields }).await?;
                Request::Restart { wired: true }
            }
            Change::Restart => Request::Restart { wired: true },
        };
        self.driver.tell(request).await.map(|()| None)
    }

    /// Installs `plugin` as `next` has it.
    async fn install(
        &mut self,
        plugin: Plugin,
        declarations: Declarations,
        next: &HostState,
    ) -> Result<(), Stop> {
        self.packages += 1;
        let kept = self.versions.get(&plugin).filter(|_| declarations == Declarations::SameVersion);
        let version = kept.copied().unwrap_or(self.packages);
        let manifest = plugins::manifest(plugin, version, next);
        let boot_flag = shell_word(&self.boot_flag().to_string_lossy());
        let arguments = format!("audit probe {boot_flag} {}", self.packages);
        let package = package::pack(self.driver.folder(), &manifest, &arguments)?;
        if declarations == Declarations::Damaged {
            package::damage(&package)?;
        }
        self.driver.tell(Request::Install { plugin: plugin_id(plugin).into(), package }).await?;
        self.versions.insert(plugin, version);
        Ok(())
    }

    async fn add_profile(&mut self, role: Profile) -> Result<String, Stop> {
        #[derive(Deserialize)]
        struct Added {
            id: String,
        }
        let profile = self.state.new_profile(role);
        let kind = match profile.state() {
            ProfileState::InWorkspace => Kind::InWorkspace,
            ProfileState::CliPassthrough => Kind::CliPassthrough,
            ProfileState::NoInference => Kind::NoInference,
            _ => Kind::Eligible,
        };
        let (model, env) = model_and_variables(&profile);
        let Added { id } =
            self.driver.ask(Request::AddProfile { name: profile.name, kind, model, env }).await?;
        if id.is_empty() || self.state.profiles.get(&id).is_some_and(|taken| !taken.deleted) {
            return Err(format!("the driver gave {id:?} for a new profile, not a new ID").into());
        }
        Ok(id)
    }

    /// Begins `outage`, or ends it. That of a configuration is of `plugin`'s.
    pub async fn set_outage(
        &mut self,
        outage: Outage,
        plugin: Plugin,
        on: bool,
    ) -> Result<(), Stop> {
        let unreadable =
            |store| Request::Break { store, plugin: plugin_id(plugin).into(), broken: on };
        let request = match outage {
            Outage::None => return Ok(()),
            Outage::DefaultUnreadable => unreadable(Store::Default),
            Outage::ProfilesUnreadable => unreadable(Store::Profiles),
            Outage::ConfigUnreadable => unreadable(Store::Config),
            Outage::DefaultStalled => Request::Stall { store: Store::Default, stalled: on },
            Outage::ProfilesStalled => Request::Stall { store: Store::Profiles, stalled: on },
            Outage::Unwired if on => Request::Restart { wired: false },
            Outage::Unwired => Request::Wire,
            Outage::Booted if on => {
                std::fs::write(self.boot_flag(), "")?;
                return self.change(Change::Restart).await;
            }
            Outage::Booted => return Ok(std::fs::remove_file(self.boot_flag())?),
        };
        self.end_census().await?;
        let start = self.recorder.now();
        match self.driver.tell(request).await {
            Err(Stop::Cannot(why) | Stop::NotApplicable(why)) if !on => {
                return Err(format!("the driver cannot undo an outage that it made: {why}").into());
            }
            Err(Stop::Failed(error)) if on && outage.is_stall() => {
                return Err(Stop::Cannot(error.to_string()));
            }
            told => told?,
        }
        self.state.outage = if on { outage } else { Outage::None };
        self.recorder.event(start, EventKind::Outage(self.state.outage));
        Ok(())
    }

    /// While this file exists, a probe that starts makes a call at once.
    fn boot_flag(&self) -> PathBuf {
        self.driver.folder().join("call-at-boot")
    }

    /// Has the host tell `plugin` to connect to `socket_path`.
    pub async fn trigger(&mut self, plugin: Plugin, socket_path: &str) -> Result<(), Stop> {
        self.end_census().await?;
        let (plugin, body) = (plugin_id(plugin).into(), socket_path.into());
        self.driver.tell(Request::Trigger { plugin, webhook: WEBHOOK.into(), body }).await
    }

    pub async fn reads(&mut self) -> Result<Reads, Stop> {
        self.driver.ask(Request::Reads).await
    }

    /// Takes a census before calls, unless nothing but calls has happened since the last.
    pub async fn begin_census(&mut self) -> Result<(), Stop> {
        if self.is_counting { Ok(()) } else { self.census().await }
    }

    /// Takes a census after calls, before something else may create what the driver counts.
    pub async fn end_census(&mut self) -> Result<(), Stop> {
        if self.is_counting {
            self.census().await?;
        }
        self.is_counting = false;
        Ok(())
    }

    pub async fn census(&mut self) -> Result<(), Stop> {
        // A driver may count in the very store that is out of order.
        if self.no_census.is_some() || self.state.outage.is_stall() {
            return Ok(());
        }
        let start = self.recorder.now();
        match self.driver.ask::<BTreeMap<_, _>>(Request::Census).await {
            Ok(counts) if counts.is_empty() => {
                return Err("the driver's census has no count".into());
            }
            Ok(counts) => self.recorder.event(start, EventKind::Census(counts)),
            Err(Stop::Cannot(why) | Stop::NotApplicable(why)) => self.no_census = Some(why),
            Err(Stop::Failed(_)) if self.state.outage != Outage::None => return Ok(()),
            Err(stop) => return Err(stop),
        }
        if !self.has_no_reads {
            match self.reads().await {
                Ok(reads) => self.recorder.event(start, EventKind::Reads(reads)),
                Err(Stop::Broken(error)) => return Err(Stop::Broken(error)),
                Err(_) => self.has_no_reads = true,
            }
        }
        self.is_counting = true;
        Ok(())
    }
}

fn model_and_variables(profile: &ProfileRecord) -> (Option<String>, BTreeMap<String, String>) {
    let mut variables = profile.definition.variables.clone();
    variables.insert(LABEL_VARIABLE.into(), profile.label.clone());
    (profile.definition.model.map(String::from), variables)
}

fn not_applicable(change: Change, stop: Stop) -> Stop {
    Stop::NotApplicable(match (stop, change) {
        (Stop::Cannot(why), _) => why,
        (Stop::Failed(_), Change::Add(role)) => format!("the host refuses {}", role.phrase()),
        (Stop::Failed(_), Change::Save(..)) => {
            "the host refuses a preference that names no eligible profile".into()
        }
        (Stop::Failed(_), Change::Install(.., Declarations::SameVersion)) => {
            "the host refuses a second package of one version".into()
        }
        (Stop::Failed(error), _) => error.to_string(),
        (other, _) => return other,
    })
}
