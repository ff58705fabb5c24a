//! The host's state, changed through the driver and mirrored for the model.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Map;

use super::call::Id;
use super::driver::Driver;
use super::driver::protocol::{Kind, Request};
use super::fixtures::probe;
use super::halt::Halt;
use super::step::{Probe, Profile, Step};
use super::witness::OTHER_MODEL;
use crate::spec::{ProfileState, Situation};

pub(super) struct Scene {
    pub(super) driver: Driver,
    default: Option<String>,
    /// The ID that each name in a check stands for.
    ids: BTreeMap<Profile, String>,
    standings: BTreeMap<String, ProfileState>,
    /// What each profile's agent calls itself, by ID.
    labels: BTreeMap<String, String>,
    /// The installed probes, with the one property that each has saved.
    probes: BTreeMap<Probe, Option<(&'static str, String)>>,
}

impl Scene {
    pub(super) fn new(driver: Driver) -> Self {
        let (ids, standings, labels, probes) = Default::default();
        Self { driver, default: None, ids, standings, labels, probes }
    }

    /// Leaves no default and no configuration, but for what `next` replaces before any call.
    /// The names of changed profiles will get new ones.
    pub(super) async fn reset(&mut self, next: &[Step]) -> Result<(), Halt> {
        let opening =
            || next.iter().take_while(|it| matches!(it, Step::SetDefault(_) | Step::Save(..)));
        if !opening().any(|step| matches!(step, Step::SetDefault(_))) {
            self.set_default(Id::None).await?;
        }
        for (probe, saved) in self.probes.clone() {
            if let Some((property, _)) = saved
                && !opening().any(|step| matches!(step, Step::Save(next, ..) if *next == probe))
            {
                self.save(probe, property, Id::None).await?;
            }
        }
        let is_changed =
            |id: &str| matches!(self.standings[id], ProfileState::Disabled | ProfileState::Deleted);
        self.ids.retain(|_, id| !is_changed(id));
        Ok(())
    }

    /// A call of `prompt` on the host as it is now.
    pub(super) fn situation(&self, prompt: &str) -> Situation {
        let (default, profiles) = (self.default.clone(), self.standings.clone());
        Situation { default, profiles, ..Situation::new(prompt) }
    }

    pub(super) fn label(&self, id: &str) -> Option<String> {
        self.labels.get(id).cloned()
    }

    /// The text that `id` stands for when `probe` gives it.
    pub(super) async fn resolve(&mut self, id: Id, probe: Probe) -> Result<Option<String>, Halt> {
        let swap_case = |c: char| match c.is_ascii_lowercase() {
            true => c.to_ascii_uppercase(),
            false => c.to_ascii_lowercase(),
        };
        Ok(Some(match id {
            Id::None => return Ok(None),
            Id::Text(text) => text.into(),
            Id::Of(profile) => self.profile(profile).await?,
            Id::Padded(profile) => format!(" {} ", self.profile(profile).await?),
            Id::CaseSwapped(profile) => {
                self.profile(profile).await?.chars().map(swap_case).collect()
            }
            Id::Shortened(profile) => {
                let mut id = self.profile(profile).await?;
                id.pop();
                id
            }
            Id::Preference(wanted) => {
                let saved = self.probes.get(&probe).cloned().flatten();
                return Ok(saved.filter(|(property, _)| *property == wanted).map(|(_, id)| id));
            }
        }))
    }

    pub(super) async fn profile(&mut self, profile: Profile) -> Result<String, Halt> {
        #[derive(Deserialize)]
        struct Added {
            id: String,
        }
        if let Some(id) = self.ids.get(&profile) {
            return Ok(id.clone());
        }
        let name = format!("{profile:?}-{:03}", self.labels.len());
        let request = Request::AddProfile {
            name: name.clone(),
            kind: profile.kind(),
            model: (profile == Profile::WithModel).then(|| OTHER_MODEL.into()),
            env: [("SCRIPTED_AGENT_LABEL".into(), name.clone())].into(),
        };
        let Added { id } = self.driver.ask(request).await?;
        if id.is_empty() || self.labels.insert(id.clone(), name).is_some() {
            return Err(format!("the driver gave {id:?} for a new profile, not a new ID").into());
        }
        let standing = match profile.kind() {
            Kind::Eligible => ProfileState::Eligible,
            Kind::InWorkspace => ProfileState::InWorkspace,
            Kind::CliPassthrough => ProfileState::CliPassthrough,
            Kind::NoInference => ProfileState::NoInference,
        };
        self.standings.insert(id.clone(), standing);
        self.ids.insert(profile, id.clone());
        Ok(id)
    }

    pub(super) async fn set_default(&mut self, id: Id) -> Result<(), Halt> {
        let id = self.resolve(id, Probe::Permitted).await?;
        if id != self.default {
            self.driver.tell(Request::SetDefault { id: id.clone() }).await?;
            self.default = id;
        }
        Ok(())
    }

    /// Enables, disables or deletes a profile. A deleted one stays so.
    pub(super) async fn change(&mut self, profile: Profile, to: ProfileState) -> Result<(), Halt> {
        let id = self.profile(profile).await?;
        let request = match (self.standings[&id], to) {
            (ProfileState::Deleted, _) => return Ok(()),
            (_, ProfileState::Deleted) => Request::DeleteProfile { id: id.clone() },
            _ => Request::SetEnabled { id: id.clone(), enabled: to == ProfileState::Eligible },
        };
        self.driver.tell(request).await?;
        self.standings.insert(id, to);
        Ok(())
    }

    pub(super) async fn install(&mut self, probe: Probe) -> Result<(), Halt> {
        if self.probes.contains_key(&probe) {
            return Ok(());
        }
        let declared = match probe {
            Probe::Marked => Some(self.profile(Profile::D).await?),
            _ => None,
        };
        let (folder, permitted) = (self.driver.folder(), probe != Probe::Denied);
        let package = probe::pack(folder, probe.id(), permitted, declared.as_deref())?;
        self.driver.tell(Request::Install { plugin: probe.id().into(), package }).await?;
        self.probes.insert(probe, None);
        Ok(())
    }

    pub(super) async fn save(
        &mut self,
        probe: Probe,
        property: &'static str,
        id: Id,
    ) -> Result<(), Halt> {
        self.install(probe).await?;
        let id = self.resolve(id, probe).await?;
        let config = Map::from_iter(id.clone().map(|id| (property.into(), id.into())));
        self.driver.tell(Request::Configure { plugin: probe.id().into(), config }).await?;
        self.probes.insert(probe, id.map(|id| (property, id)));
        Ok(())
    }

    pub(super) async fn mark(&mut self) -> Result<(), Halt> {
        self.install(Probe::Marked).await?;
        let fields = probe::markers(&self.profile(Profile::D).await?);
        self.driver.tell(Request::Mark { plugin: Probe::Marked.id().into(), fields }).await?;
        Ok(())
    }
}
