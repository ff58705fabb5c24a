//! The kinds of change, each with the calls that would show it going wrong.

use super::builder::Builder;
use super::draw::USABLE;
use crate::spec::model::{Call, Change, Dimension, Id, Plugin, Profile, Property, Rpc};

#[derive(Clone, Copy)]
pub(super) enum ChangeKind {
    NewDefault,
    NoDefault,
    BadDefault,
    Disable,
    Enable,
    Delete,
    Edit,
    Add,
    Save,
    Clear,
    Upgrade,
}

/// The changes to the settings, and to plugins. The commoner stand twice.
pub(super) const SETTINGS: [ChangeKind; 10] = {
    use ChangeKind::*;
    [NewDefault, NewDefault, NoDefault, BadDefault, Disable, Enable, Delete, Edit, Edit, Add]
};
pub(super) const PLUGINS: [ChangeKind; 5] =
    [ChangeKind::Save, ChangeKind::Save, ChangeKind::Save, ChangeKind::Clear, ChangeKind::Upgrade];

impl Builder {
    /// A change of this kind, most often to `profile`, and calls that it bears on.
    pub(super) fn change_and_calls(
        &mut self,
        kind: ChangeKind,
        profile: Profile,
    ) -> (Change, Vec<Call>) {
        let plugin = if self.draw.chance(70) { self.draw.plugin() } else { self.draw.any() };
        self.change_of_and_calls(kind, profile, plugin)
    }

    /// The same, where a change to a plugin is to this one.
    pub(super) fn change_of_and_calls(
        &mut self,
        kind: ChangeKind,
        profile: Profile,
        plugin: Plugin,
    ) -> (Change, Vec<Call>) {
        let caller = Call::PLAIN.by(self.permitted_plugin());
        let mut calls = vec![self.default_call(), caller.on(profile)];
        let change = match kind {
            ChangeKind::NewDefault => {
                let others = USABLE.into_iter().filter(|it| Some(*it) != self.default_profile());
                let others: Vec<_> = others.collect();
                Change::SetDefault(Id::of(self.draw.pick(&others)))
            }
            ChangeKind::NoDefault => Change::SetDefault(Id::Absent),
            ChangeKind::BadDefault => Change::SetDefault(self.draw.default_id()),
            ChangeKind::Disable => Change::Disable(profile),
            ChangeKind::Enable => {
                self.change(Change::Disable(profile));
                Change::Enable(profile)
            }
            ChangeKind::Delete => Change::Delete(profile),
            ChangeKind::Edit => {
                // Editing or enabling must not mend what else is wrong with a profile.
                let edited = match self.draw.count(1, 10) {
                    1 => self.draw.pick(&[
                        Profile::InWorkspace,
                        Profile::Passthrough,
                        Profile::NoInference,
                    ]),
                    _ => profile,
                };
                calls.push(caller.on(edited));
                match self.draw.count(1, 8) {
                    1 => self.change(Change::Disable(edited)),
                    2 => self.change(Change::Enable(edited)),
                    _ => {}
                }
                Change::Edit(edited, self.draw.any())
            }
            ChangeKind::Add => Change::Add(profile),
            ChangeKind::Save => self.draw.save(plugin),
            ChangeKind::Clear => Change::Clear(plugin),
            ChangeKind::Upgrade => {
                let record = self.state().plugins.get(&plugin);
                let is_permitted = record.is_some_and(|it| it.capabilities.grants_invoke());
                self.draw.upgrade(plugin, is_permitted)
            }
        };
        if change.restarts(plugin)
            && self.state().plugins.get(&plugin).is_none_or(|it| it.config.is_empty())
            && self.draw.chance(70)
        {
            let save = self.draw.save(plugin);
            self.change(save);
        }
        if change.restarts(plugin) {
            let own = Call::PLAIN.by(plugin);
            calls = vec![own.naming(Id::Saved(Property::PLAIN)), own, own.over(Rpc::Old)];
            calls.push(Call::PLAIN.by(self.draw.plugin()).naming(Id::Saved(Property::PLAIN)));
        } else if let Some((plugin, _)) = self.state().plugins.iter().find(|(_, it)| {
            it.config
                .get(Property::PLAIN.key())
                .is_some_and(|id| Some(id.as_str()) == self.state().id(profile))
        }) {
            let own = Call::PLAIN.by(*plugin);
            calls.extend([own.naming(Id::Saved(Property::PLAIN)), own]);
        }
        (change, calls)
    }

    /// The default half of the time, else any usable profile.
    pub(super) fn profile_to_change(&mut self) -> Profile {
        let any = self.draw.usable();
        self.default_profile().filter(|_| self.draw.chance(50)).unwrap_or(any)
    }

    pub(super) fn any_kind(&mut self) -> ChangeKind {
        if self.draw.chance(70) {
            self.draw.deal("settings", &SETTINGS)
        } else {
            self.draw.deal("plugins", &PLUGINS)
        }
    }
}
