//! Episodes that cost a host much time, so that each comes only once in several scenarios.

use super::builder::Builder;
use super::changes::ChangeKind;
use super::draw::{NEVER_ELIGIBLE, USABLE};
use crate::spec::model::{
    Call, Capabilities, Change, Declarations, Decoys, Dimension, Ending, Id, Operation, Outage,
    Plugin, Profile, Property, Rpc, Which,
};

impl Builder {
    /// Calls that take seconds, and then a host that has been idle for as long.
    pub(super) fn slow_calls(&mut self) {
        let default = self.ensure_default();
        let other = other_than(default);
        let call = Call::PLAIN.on(other);
        self.call(call);
        self.push(Operation::Start(call.ending(Ending::ExpiresLate)));
        for held in [call, Call::PLAIN, call.ending(Ending::FailsMidAnswer)] {
            self.push(Operation::Hold(held));
        }
        self.push(Operation::Pause);
        self.push(Operation::Release(Which::All, Outage::None));
        [call, Call::PLAIN].into_iter().for_each(|call| self.call(call));
    }

    /// Upgrades of a plugin that has a configuration, from each kind of manifest to others.
    pub(super) fn upgrades(&mut self) {
        let profile = self.ensure_default();
        let plugin = self.draw.deal("upgraded plugins", Plugin::ALL);
        let save = self.draw.save(plugin);
        self.change(save);
        if self.draw.deal("marks before upgrades", &[false, false, false, true]) {
            self.change(Change::Mark(plugin));
        }
        for _ in 0..2 {
            let (change, calls) = self.change_of_and_calls(ChangeKind::Upgrade, profile, plugin);
            self.change(change);
            calls.into_iter().for_each(|call| self.call(call));
        }
    }

    /// A change must outlast every other kind, and what it has left stale must work again once it
    /// is undone. It is to the default's profile, or to a plugin that prefers that profile.
    pub(super) fn lasting_change(&mut self) {
        use ChangeKind::*;
        let (profile, plugin) = (self.ensure_default(), self.permitted_plugin());
        let other = other_than(profile);
        self.change(Change::Save(plugin, Property::Every, Id::of(profile), Decoys::None));
        let kinds = [Disable, Disable, Delete, NoDefault, BadDefault, Edit, Clear, Upgrade];
        let kind = self.draw.deal("lasting changes", &kinds);
        let (lasting, _) = self.change_of_and_calls(kind, profile, plugin);
        let own = Call::PLAIN.by(plugin);
        let calls = [own, own.on(profile), own.naming(Id::Saved(Property::PLAIN))];
        self.change_before_outages(lasting, calls);

        let capabilities = self.state().plugins[&plugin].capabilities;
        let others = [
            Change::Add(other),
            Change::Disable(other),
            Change::Enable(other),
            Change::Delete(other),
            Change::Edit(profile, self.draw.any()),
            Change::Install(plugin, capabilities, self.draw.new_version()),
            self.draw.deal("restarts to outlast", &[Change::Restart, Change::Mark(plugin)]),
            match kind {
                Clear | Upgrade | Edit => Change::SetDefault(Id::of(other)),
                _ => Change::Save(plugin, Property::PLAIN, Id::of(other), Decoys::None),
            },
        ];
        for _ in others {
            let change = self.draw.deal("changes to outlast", &others);
            self.change(change);
            calls.into_iter().for_each(|call| self.call(call));
        }
        let undo = match kind {
            Disable => Change::Enable(profile),
            Delete | BadDefault => Change::Add(profile),
            Upgrade => Change::Install(plugin, Capabilities::Granted, Declarations::Plain),
            _ => Change::SetDefault(Id::of(profile)),
        };
        self.change_before_outages(undo, calls);
        self.call(own.over(Rpc::Old));
    }

    /// Each store fails its first read after `change`, when what was last read is out of date.
    fn change_before_outages(&mut self, change: Change, calls: [Call; 3]) {
        let [default, named, preferred] = calls;
        calls.into_iter().for_each(|call| self.call(call));
        self.change(change);
        self.call(default.during(Outage::DefaultUnreadable));
        self.call(named.during(Outage::ProfilesUnreadable));
        self.call(default.during(Outage::ProfilesUnreadable));
        self.call(preferred.during(Outage::ConfigUnreadable));
        calls.into_iter().for_each(|call| self.call(call));
    }

    /// No change to a profile mends another cause of its ineligibility.
    pub(super) fn ineligible_through_changes(&mut self) {
        let profile = self.draw.deal("changed ineligible profiles", &NEVER_ELIGIBLE);
        let (edit, default) = (Change::Edit(profile, self.draw.any()), Id::of(profile));
        let changes =
            [Change::Disable(profile), Change::Enable(profile), edit, Change::SetDefault(default)];
        for change in changes {
            self.change(change);
            self.call(Call::PLAIN.on(profile));
        }
        self.call(Call::PLAIN);
    }

    /// A plugin's author installs one version again and again. Nothing can follow that on a host
    /// that keeps the first package.
    pub(super) fn reinstall(&mut self) {
        let (profile, plugin) = (self.ensure_default(), self.permitted_plugin());
        self.change(Change::Save(plugin, Property::PLAIN, Id::of(profile), Decoys::None));
        for capabilities in [Capabilities::Omitted, Capabilities::Granted] {
            self.change(Change::Install(plugin, capabilities, Declarations::SameVersion));
            self.call(Call::PLAIN.by(plugin).naming(Id::Saved(Property::PLAIN)));
        }
    }

    /// An upgrade retires a selector in which a profile is saved.
    pub(super) fn retired_selector(&mut self) {
        let (plugin, other) = (Plugin::Other, other_than(self.ensure_default()));
        self.change(plugin.installation());
        self.change(Change::Save(plugin, Property::PLAIN, Id::of(other), Decoys::None));
        self.change(Change::Install(plugin, Capabilities::Granted, Declarations::Plain));
        let own = Call::PLAIN.by(plugin);
        [own, own.over(Rpc::Old)].into_iter().for_each(|call| self.call(call));
    }

    /// A read that hangs for seconds, when what was last read is out of date.
    pub(super) fn slow_store(&mut self, stall: Outage) {
        let default = self.ensure_default();
        self.call(Call::PLAIN);
        self.change(match stall {
            Outage::DefaultStalled => Change::SetDefault(Id::of(other_than(default))),
            _ => Change::Disable(default),
        });
        self.call(Call::PLAIN.during(stall).ending(Ending::ExpiresLate));
        self.call(Call::PLAIN);
    }

    /// An upgrade that the host refuses must leave the plugin as it was.
    pub(super) fn damaged_upgrades(&mut self) {
        let profile = self.ensure_default();
        for (plugin, opposite) in
            [(Plugin::Other, Capabilities::Omitted), (Plugin::Denied, Capabilities::Granted)]
        {
            self.change(plugin.installation());
            self.change(Change::Save(plugin, Property::PLAIN, Id::of(profile), Decoys::None));
            self.change(Change::Install(plugin, opposite, Declarations::Damaged));
            self.call(Call::PLAIN.by(plugin).naming(Id::Saved(Property::PLAIN)));
        }
    }

    /// Changes that are undone again, between two restarts.
    pub(super) fn there_and_back(&mut self) {
        let default = self.ensure_default();
        let other = other_than(default);
        let mut calls = vec![Call::PLAIN, Call::PLAIN.on(other)];
        calls.extend(self.state().plugins.keys().map(|plugin| Call::PLAIN.by(*plugin)));
        self.change(Change::Add(other));
        self.change(Change::Restart);
        let back = Change::SetDefault(Id::of(default));
        let pairs = [
            [Change::SetDefault(Id::of(other)), back],
            [Change::Disable(other), Change::Enable(other)],
        ];
        self.draw.deal("undone changes", &pairs).into_iter().for_each(|change| self.change(change));
        self.change(Change::Restart);
        calls.into_iter().for_each(|call| self.call(call));
    }

    /// A plugin's crash. Nothing can follow it on a host that does not start the plugin again.
    pub(super) fn crash(&mut self) {
        let (default, plugin) = (
            self.ensure_default(),
            self.draw.deal("crashing plugins", &[Plugin::Permitted, Plugin::Denied, Plugin::Other]),
        );
        let kind = if self.draw.chance(50) { ChangeKind::Upgrade } else { ChangeKind::Save };
        for kind in [ChangeKind::Save, kind] {
            let (change, _) = self.change_of_and_calls(kind, default, plugin);
            self.change(change);
        }
        self.change(Change::Crash(plugin));
        let own = Call::PLAIN.by(plugin);
        let calls = [own.naming(Id::Saved(Property::PLAIN)), own, own.over(Rpc::Old), Call::PLAIN];
        calls.into_iter().for_each(|call| self.call(call));
    }

    pub(super) fn many_profiles(&mut self) {
        self.ensure_default();
        self.change(Change::AddMany);
        let calls =
            USABLE.into_iter().chain([Profile::Filler]).map(|profile| Call::PLAIN.on(profile));
        calls.clone().chain([Call::PLAIN]).for_each(|call| self.call(call));
        self.change(Change::SetDefault(Id::of(Profile::Filler)));
        self.change(Change::Restart);
        calls.chain([Call::PLAIN]).for_each(|call| self.call(call));
    }

    pub(super) fn long_life(&mut self) {
        let profile = self.eligible_profile();
        self.ensure_default();
        self.call(Call::PLAIN.naming(Id::UNKNOWN).times(1030));
        self.call(Call::PLAIN.times(66));
        self.call(Call::PLAIN.on(profile).times(66));
        self.change_between_calls();
    }
}

fn other_than(profile: Profile) -> Profile {
    if profile == Profile::B { Profile::C } else { Profile::B }
}
