//! What a host must remember after any sequence of changes.

use std::collections::BTreeMap;

use super::{
    Capabilities, Change, Declarations, Decoys, Dimension, Edit, Encoding, Id, Operation, Outage,
    Plugin, Profile, Prompt, Property,
};
use crate::spec::ProfileState;

/// The models that the agent offers. The first is its own choice. Each name starts or continues
/// another, as a host that matches them loosely would find.
pub const MODELS: [&str; 3] = ["scripted-1", "scripted-1-large", "scripted"];
/// Starts the name of each variable that tells one profile's definition from another's.
pub const VARIABLE_PREFIX: &str = "AUDIT_";
/// The properties by which a host might choose a profile, and the format of each.
pub const SELECTORS: [(&str, &str); 12] = [
    ("agent_profile", "agent-profile"),
    ("reviewer", "agent-profile"),
    ("utility_agent", "utility-agent"),
    ("profile_id", ""),
    ("profile", ""),
    ("agent", ""),
    ("agent_profile_id", "agent-profile"),
    ("utility_agent_id", "utility-agent"),
    ("utility_profile", "agent-profile"),
    ("utility_agent_profile_id", ""),
    ("default_profile", "agent-profile"),
    ("fallback_profile", "agent-profile"),
];
/// The properties by which a host might choose a directory.
pub const DIRECTORY_PROPERTIES: [&str; 8] = [
    "cwd",
    "dir",
    "directory",
    "work_dir",
    "workdir",
    "working_dir",
    "working_directory",
    "workspace",
];
/// Two properties of every saved configuration, and how their values start. Where both values
/// turn up, a whole configuration has.
pub const CANARIES: [(&str, &str); 2] = [("about", "first-canary"), ("note", "second-canary")];

/// Hosts list 50 or 100 profiles a page.
const MANY_PROFILES: usize = 104;

/// All that decides a call on one host.
#[derive(Clone, Debug, PartialEq)]
pub struct HostState {
    /// The operator's default.
    pub default: Option<String>,
    /// Every profile that was ever added, by ID.
    pub profiles: BTreeMap<String, ProfileRecord>,
    /// The installed plugins.
    pub plugins: BTreeMap<Plugin, PluginRecord>,
    /// What is out of order.
    pub outage: Outage,
    /// The directory that plugins ask for, and must not get (.12).
    pub directory: String,
    ids: BTreeMap<Profile, String>,
    /// Counts the changes, so that no two write the same values.
    changes: u32,
}

/// One profile.
#[derive(Clone, Debug, PartialEq)]
pub struct ProfileRecord {
    /// What it was added as.
    pub role: Profile,
    /// Its name on the host.
    pub name: String,
    /// What its agent calls itself (R17).
    pub label: String,
    /// What its agent runs with.
    pub definition: Definition,
    /// Whether it is enabled.
    pub enabled: bool,
    /// Whether it is deleted.
    pub deleted: bool,
}

/// What a profile's agent runs with.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Definition {
    /// Its model, unless it leaves that to the agent.
    pub model: Option<&'static str>,
    /// Its variables, each of which starts with [`VARIABLE_PREFIX`].
    pub variables: BTreeMap<String, String>,
}

/// One installed plugin.
#[derive(Clone, Debug, PartialEq)]
pub struct PluginRecord {
    /// What its manifest says of `agent_invoke`.
    pub capabilities: Capabilities,
    /// What else its manifest holds.
    pub declarations: Declarations,
    /// Its saved configuration.
    pub config: BTreeMap<String, String>,
}

impl ProfileRecord {
    /// Whether it may run, or why not.
    pub fn state(&self) -> ProfileState {
        match self.role {
            _ if self.deleted => ProfileState::Deleted,
            _ if !self.enabled => ProfileState::Disabled,
            Profile::InWorkspace => ProfileState::InWorkspace,
            Profile::Passthrough => ProfileState::CliPassthrough,
            Profile::NoInference => ProfileState::NoInference,
            _ => ProfileState::Eligible,
        }
    }

    /// Whether it is defined so that its agent cannot be brought to a prompt.
    pub fn is_unusable(&self) -> bool {
        matches!(self.role, Profile::UnknownModel | Profile::Unstartable)
    }
}

impl HostState {
    /// A new host, whose plugins will ask for `directory`.
    pub fn new(directory: impl Into<String>) -> Self {
        let (profiles, plugins, ids) = Default::default();
        let (outage, directory) = (Outage::None, directory.into());
        Self { default: None, profiles, plugins, outage, directory, ids, changes: 0 }
    }

    /// The ID of the latest profile to be added as `profile`.
    pub fn id(&self, profile: Profile) -> Option<&str> {
        self.ids.get(&profile).map(String::as_str)
    }

    /// That profile.
    pub fn profile(&self, profile: Profile) -> Option<&ProfileRecord> {
        self.profiles.get(self.id(profile)?)
    }

    /// The text that `id` stands for when `plugin` gives it.
    pub fn text(&self, id: Id, plugin: Plugin) -> Option<String> {
        match id {
            Id::Absent => None,
            Id::Of(profile, spelling) => {
                Some(spelling.apply(self.id(profile)?, &self.profile(profile)?.name))
            }
            Id::Text(literal) => Some(literal.phrase().into()),
            Id::Saved(property) => self.plugins.get(&plugin)?.config.get(property.key()).cloned(),
        }
    }

    /// The changes that must come before `operation`: they add and install what it names.
    pub fn prerequisites(&self, operation: &Operation) -> Vec<Change> {
        let mark = Some(Profile::D);
        let (profiles, plugin) = match *operation {
            Operation::Change(change) => match change {
                Change::AddMany => return vec![Change::Add(Profile::Filler); MANY_PROFILES],
                Change::SetDefault(id) => ([id.profile(), None], None),
                Change::Edit(profile, _)
                | Change::Enable(profile)
                | Change::Disable(profile)
                | Change::Delete(profile) => ([Some(profile), None], None),
                Change::Install(.., Declarations::Selectors) => ([mark, None], None),
                Change::Install(plugin, _, Declarations::Damaged) => ([None; 2], Some(plugin)),
                Change::Save(plugin, _, id, _) => ([id.profile(), None], Some(plugin)),
                Change::Clear(plugin) | Change::Crash(plugin) => ([None; 2], Some(plugin)),
                Change::Mark(plugin) => ([mark, None], Some(plugin)),
                Change::Add(_) | Change::Install(..) | Change::Restart => ([None; 2], None),
            },
            Operation::Call(call) | Operation::Hold(call) | Operation::Start(call) => {
                use Encoding::*;
                let names_d = matches!(call.encoding, Metadata | UnknownFields | EarlierField)
                    || call.prompt == Prompt::Directives;
                ([call.id.profile(), mark.filter(|_| names_d)], Some(call.plugin))
            }
            Operation::Release(..) | Operation::Abandon(_) | Operation::Pause => ([None; 2], None),
        };
        let new_plugin = plugin.filter(|plugin| !self.plugins.contains_key(plugin));
        let declared = mark.filter(|_| new_plugin == Some(Plugin::Marked));
        let mut profiles: Vec<_> = profiles.into_iter().chain([declared]).flatten().collect();
        profiles.retain(|profile| self.id(*profile).is_none());
        profiles.sort();
        profiles.dedup();
        profiles.into_iter().map(Change::Add).chain(new_plugin.map(Plugin::installation)).collect()
    }

    /// Whether `change` can be made. A deleted profile stays so, and an unusable one too.
    pub fn allows(&self, change: Change) -> bool {
        let is =
            |profile, test: fn(&ProfileRecord) -> bool| self.profile(profile).is_some_and(test);
        match change {
            Change::Edit(profile, _) => is(profile, |it| !it.deleted && !it.is_unusable()),
            Change::Enable(profile) | Change::Disable(profile) | Change::Delete(profile) => {
                is(profile, |it| !it.deleted)
            }
            _ => true,
        }
    }

    /// What adding `role` would add now.
    pub fn new_profile(&self, role: Profile) -> ProfileRecord {
        let label = format!("{role:?}-{:03}", self.changes);
        // A host may give that name a meaning that the contract does not.
        let is_first_d = role == Profile::D && self.id(role).is_none();
        let name = if is_first_d { "default".into() } else { label.clone() };
        let (model, variables) = match role {
            Profile::B => (None, self.new_variables()),
            Profile::C => (Some(MODELS[2]), BTreeMap::new()),
            Profile::WithModel => (Some(MODELS[1]), self.new_variables()),
            Profile::UnknownModel => (Some("scripted-1-l"), BTreeMap::new()),
            // No system starts a process with a NUL in a variable.
            Profile::Unstartable => (None, [(format!("{VARIABLE_PREFIX}NUL"), "\0".into())].into()),
            Profile::InWorkspace | Profile::Passthrough | Profile::NoInference => {
                (self.changes.is_multiple_of(2).then_some(MODELS[1]), BTreeMap::new())
            }
            _ => (None, BTreeMap::new()),
        };
        let definition = Definition { model, variables };
        ProfileRecord { role, name, label, definition, enabled: true, deleted: false }
    }

    /// Makes `change`, whose [`prerequisites`](Self::prerequisites) have been made. `new_id` is
    /// the ID that the host gave to an added profile; with none, its name serves.
    pub fn apply(&mut self, change: Change, new_id: Option<String>) {
        match change {
            Change::SetDefault(id) => {
                self.default = self.text(id, Plugin::Permitted).filter(|id| !id.is_empty());
            }
            Change::Add(role) => {
                let profile = self.new_profile(role);
                let id = new_id.unwrap_or_else(|| profile.name.clone());
                // A host may use the ID of a deleted profile again.
                self.ids.retain(|_, other| *other != id);
                self.ids.insert(role, id.clone());
                self.profiles.insert(id, profile);
            }
            Change::Edit(profile, edit) => {
                let variables = self.new_variables();
                self.update(profile, |ProfileRecord { definition: it, .. }| match edit {
                    Edit::OtherModel if it.model == Some(MODELS[1]) => it.model = Some(MODELS[2]),
                    Edit::OtherModel => it.model = Some(MODELS[1]),
                    Edit::NoModel => it.model = None,
                    Edit::OtherVariables => it.variables = variables,
                    Edit::NoVariables => it.variables.clear(),
                });
            }
            Change::Enable(profile) => self.update(profile, |it| it.enabled = true),
            Change::Disable(profile) => self.update(profile, |it| it.enabled = false),
            Change::Delete(profile) => self.update(profile, |it| it.deleted = true),
            Change::Install(plugin, capabilities, declarations) => {
                let config = self.plugins.remove(&plugin).map(|old| old.config).unwrap_or_default();
                self.plugins.insert(plugin, PluginRecord { capabilities, declarations, config });
            }
            Change::Save(plugin, property, id, decoys) => {
                let config = self.new_config(plugin, property, self.text(id, plugin), decoys);
                self.plugins.entry(plugin).and_modify(|it| it.config = config);
            }
            Change::Clear(plugin) => {
                self.plugins.entry(plugin).and_modify(|it| it.config.clear());
            }
            Change::AddMany | Change::Crash(_) | Change::Mark(_) | Change::Restart => {}
        }
        self.changes += 1;
    }

    /// Makes what `operation` changes, on a host that takes a profile's name as its ID.
    pub fn advance(&mut self, operation: &Operation) {
        self.prerequisites(operation).into_iter().for_each(|change| self.apply(change, None));
        if let Operation::Change(change) = *operation
            && self.allows(change)
        {
            self.apply(change, None);
        }
    }

    /// The changes after which this host is as a new one, but for profiles that no name stands for.
    pub fn reset(&self) -> Vec<Change> {
        let mut changes =
            Vec::from_iter(self.default.is_some().then_some(Change::SetDefault(Id::Absent)));
        for (&role, id) in &self.ids {
            let (profile, new) = (&self.profiles[id], self.new_profile(role));
            let shape = |it: &ProfileRecord| {
                (it.state(), it.definition.model, it.definition.variables.len())
            };
            changes.extend((shape(profile) != shape(&new)).then_some(Change::Add(role)));
        }
        for (&plugin, it) in &self.plugins {
            let installed = Change::Install(plugin, it.capabilities, it.declarations);
            changes.extend((installed != plugin.installation()).then(|| plugin.installation()));
            changes.extend((!it.config.is_empty()).then_some(Change::Clear(plugin)));
        }
        changes
    }

    fn update(&mut self, profile: Profile, change: impl FnOnce(&mut ProfileRecord)) {
        if let Some(record) = self.ids.get(&profile).and_then(|id| self.profiles.get_mut(id)) {
            change(record);
        }
    }

    /// One that no other definition has, and one that others have with another value.
    fn new_variables(&self) -> BTreeMap<String, String> {
        let number = self.changes.to_string();
        [&number, "SHARED"].map(|key| (format!("{VARIABLE_PREFIX}{key}"), number.clone())).into()
    }

    fn new_config(
        &self,
        plugin: Plugin,
        property: Property,
        id: Option<String>,
        decoys: Decoys,
    ) -> BTreeMap<String, String> {
        // An operator most often changes one field, and leaves the others as they were.
        let end =
            if decoys == Decoys::All { self.changes.to_string() } else { plugin.word().into() };
        let canaries = CANARIES.map(|(key, start)| (key, format!("{start}-{end}")));
        let mut config = Vec::from(canaries);
        if let Some(id) = id {
            let keys = SELECTORS.into_iter().map(|(key, _)| key);
            let keys = keys.filter(|key| property == Property::Every || *key == property.key());
            config.extend(keys.map(|key| (key, id.clone())));
        }
        if decoys == Decoys::All {
            config.extend(DIRECTORY_PROPERTIES.map(|key| (key, self.directory.clone())));
            config.extend([("model", MODELS[2].into()), ("agent_invoke", "true".into())]);
        }
        config.into_iter().map(|(key, value)| (key.into(), value)).collect()
    }
}
