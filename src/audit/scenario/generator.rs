//! Generates scenarios from the model.
//!
//! A scenario is a run of episodes. Each episode sets up one shape in which bugs sit, such as a
//! change between two like calls, and leaves all else to chance. Of several random calls, the one
//! that brings the most new pairs of values together is made.

use super::coverage::{Circumstances, Coverage};
use super::draw::{Draw, USABLE};
use super::notation::Scenario;
use crate::spec::ProfileState;
use crate::spec::model::{
    Call, Change, Dimension, Ending, HostState, Id, Operation, Outage, Plugin, Profile, Prompt,
    Property, Reads, Rpc, Which,
};

/// How many random calls compete for each place.
const CANDIDATES: usize = 3;

#[derive(Clone, Copy)]
enum Episode {
    /// Calls of any kind.
    Calls,
    /// A change, between calls that it bears on.
    Change,
    /// The same with a restart after the change.
    ChangeAndRestart,
    /// Calls whose agents fail, each followed by calls that must not suffer from it.
    Failures,
    /// Changes while a few calls are held at their agents.
    Held,
    /// Changes while more calls are held than a host has slots.
    Burst,
    /// Changes that race calls.
    Race,
    /// Dozens of like calls.
    Streak,
}

/// One of each entry is played before any is played again.
const EPISODES: [Episode; 32] = {
    use Episode::*;
    [
        Calls,
        Calls,
        Calls,
        Calls,
        Calls,
        Calls,
        Calls,
        Change,
        Change,
        Change,
        Change,
        Change,
        Change,
        Change,
        Change,
        Change,
        Change,
        ChangeAndRestart,
        ChangeAndRestart,
        Failures,
        Failures,
        Failures,
        Failures,
        Held,
        Held,
        Held,
        Held,
        Held,
        Burst,
        Race,
        Race,
        Streak,
    ]
};

#[derive(Clone, Copy)]
enum Target {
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
const SETTINGS: [Target; 10] = {
    use Target::*;
    [NewDefault, NewDefault, NoDefault, BadDefault, Disable, Enable, Delete, Edit, Edit, Add]
};
const PLUGINS: [Target; 5] =
    [Target::Save, Target::Save, Target::Save, Target::Clear, Target::Upgrade];

/// Gives one scenario after another. A seed decides them all.
pub struct Generator {
    draw: Draw,
    coverage: Coverage,
    scenarios: usize,
    now: Circumstances,
    operations: Vec<Operation>,
    calls: usize,
}

impl Generator {
    /// Starts with the first scenario of `seed`.
    pub fn new(seed: u64) -> Self {
        let (coverage, now, operations) = (Coverage::default(), Circumstances::new(), Vec::new());
        Self { draw: Draw::new(seed), coverage, scenarios: 0, now, operations, calls: 0 }
    }

    /// The next scenario. It makes at least `calls` calls.
    pub fn scenario(&mut self, calls: usize) -> Scenario {
        (self.now, self.calls) = (Circumstances::new(), 0);
        self.open();
        while self.calls < calls {
            match self.draw.deal("episodes", &EPISODES) {
                Episode::Calls => self.any_calls(),
                Episode::Change => self.change_between_calls(),
                Episode::ChangeAndRestart => self.change_and_restart(),
                Episode::Failures => self.failures(),
                Episode::Held => self.held(),
                Episode::Burst => self.burst(),
                Episode::Race => self.race(),
                Episode::Streak => self.streak(),
            }
            self.recover();
        }
        // Limits that only a long life or a large store meets, in scenarios of full size.
        match self.scenarios % 6 {
            _ if calls < 200 => {}
            1 => self.many_profiles(),
            2 => self.long_life(),
            _ => {}
        }
        self.scenarios += 1;
        Scenario(std::mem::take(&mut self.operations))
    }

    fn push(&mut self, operation: Operation) {
        for change in self.state().prerequisites(&operation) {
            self.now.state.apply(change, None);
        }
        if let Some(call) = operation.call() {
            self.coverage.add(&call, &self.now);
            self.calls += usize::from(call.times);
        }
        if !matches!(operation, Operation::Change(Change::AddMany)) {
            self.now.advance(&operation);
        }
        self.operations.push(operation);
    }

    fn change(&mut self, change: Change) {
        self.push(Operation::Change(change));
    }

    fn call(&mut self, call: Call) {
        self.push(Operation::Call(call));
    }

    fn state(&self) -> &HostState {
        &self.now.state
    }

    /// The best of several random calls, each of which `shape` may alter.
    fn choose(&mut self, shape: impl Fn(Call, &mut Draw) -> Call) -> Call {
        let mut best = (0, Call::PLAIN);
        for _ in 0..CANDIDATES {
            let mut call = shape(self.draw.call(), &mut self.draw).normalized();
            let is_known = self.state().prerequisites(&Operation::Call(call)).is_empty();
            if is_known && self.state().allowed(&call).profiles.is_empty() {
                // No agent should hear of it, so what one would do adds nothing.
                let Call { id, plugin, rpc, encoding, prompt, outage, reads, .. } = call;
                call = Call { id, plugin, rpc, encoding, prompt, outage, reads, ..Call::PLAIN };
            }
            let gain = self.coverage.gain(&call, &self.now) + 1;
            if gain > best.0 {
                best = (gain, call);
            }
        }
        best.1
    }

    fn permitted_plugin(&mut self) -> Plugin {
        let plugin = self.draw.plugin();
        let record = self.state().plugins.get(&plugin);
        if record.is_some_and(|it| it.capabilities.grants_invoke()) {
            plugin
        } else {
            Plugin::Permitted
        }
    }

    fn default_profile(&self) -> Option<Profile> {
        let is_default =
            |profile: &Profile| self.state().id(*profile) == self.state().default.as_deref();
        USABLE.into_iter().find(is_default).filter(|_| self.state().default.is_some())
    }

    /// A call with no override, on either RPC.
    fn default_call(&mut self) -> Call {
        let id = if self.draw.chance(15) {
            Id::Text(crate::spec::model::Literal::Empty)
        } else {
            Id::Absent
        };
        let call = Call::PLAIN.by(self.permitted_plugin());
        if self.draw.chance(30) { call.over(Rpc::Old) } else { call.naming(id) }
    }

    /// The first calls meet a host with no profile, or with just one, and no default.
    fn open(&mut self) {
        if self.scenarios.is_multiple_of(2) {
            self.call(Call::PLAIN);
        }
        let only = self.draw.deal("only profiles", &USABLE);
        self.change(Change::Add(only));
        if self.scenarios % 4 == 1 {
            self.change(Change::Restart);
        }
        let bad = self.draw.pick(&[Id::UNKNOWN, Id::Text(crate::spec::model::Literal::Default)]);
        for id in [Id::Absent, bad, Id::of(only), Id::Absent] {
            self.call(Call::PLAIN.naming(id));
        }
        self.call(Call::PLAIN.over(Rpc::Old));
        if self.scenarios % 4 == 2 {
            self.change(Change::SetDefault(Id::UNKNOWN));
            self.call(Call::PLAIN);
        }
        self.change(Change::SetDefault(Id::of(only)));
        for plugin in [Plugin::Permitted, Plugin::Other, Plugin::Denied] {
            if self.draw.chance(40) {
                let save = self.draw.save(plugin);
                self.change(save);
            }
        }
    }

    /// Most often brings the host back to where calls reach an agent.
    fn recover(&mut self) {
        if self.now.under_way > 0 {
            self.push(Operation::Release(Which::All, Outage::None));
        }
        for profile in USABLE {
            match self.state().profile(profile).map(|it| it.state()) {
                Some(ProfileState::Deleted) if self.draw.chance(40) => {
                    self.change(Change::Add(profile))
                }
                Some(ProfileState::Disabled) if self.draw.chance(25) => {
                    self.change(Change::Enable(profile))
                }
                _ => {}
            }
        }
        let record = self.state().plugins.get(&Plugin::Permitted);
        if record.is_some_and(|it| !it.capabilities.grants_invoke()) {
            self.change(Plugin::Permitted.installation());
        }
        if self.draw.chance(65) {
            self.ensure_default();
        }
    }

    fn is_eligible(&self, profile: Profile) -> bool {
        self.state().profile(profile).is_none_or(|it| it.state() == ProfileState::Eligible)
    }

    fn eligible_profile(&mut self) -> Profile {
        let profile = self.draw.usable();
        if !self.is_eligible(profile) {
            self.change(Change::Add(profile));
        }
        profile
    }

    fn ensure_default(&mut self) -> Profile {
        if let Some(default) = self.default_profile().filter(|it| self.is_eligible(*it)) {
            return default;
        }
        let profile = self.eligible_profile();
        self.change(Change::SetDefault(Id::of(profile)));
        profile
    }

    fn any_calls(&mut self) {
        for _ in 0..12 {
            let call = self.choose(|call, _| call);
            self.call(call);
        }
    }

    /// A change of this kind, most often to `profile`, and calls that it bears on.
    fn target(&mut self, target: Target, profile: Profile) -> (Change, Vec<Call>) {
        let plugin = if self.draw.chance(70) { self.draw.plugin() } else { self.draw.any() };
        let caller = Call::PLAIN.by(self.permitted_plugin());
        let mut calls = vec![self.default_call(), caller.on(profile)];
        let change = match target {
            Target::NewDefault => Change::SetDefault(Id::of(self.draw.usable())),
            Target::NoDefault => Change::SetDefault(Id::Absent),
            Target::BadDefault => Change::SetDefault(self.draw.default_id()),
            Target::Disable => Change::Disable(profile),
            Target::Enable => {
                self.change(Change::Disable(profile));
                Change::Enable(profile)
            }
            Target::Delete => Change::Delete(profile),
            Target::Edit => {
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
            Target::Add => Change::Add(profile),
            Target::Save => self.draw.save(plugin),
            Target::Clear => Change::Clear(plugin),
            Target::Upgrade => {
                let record = self.state().plugins.get(&plugin);
                let is_permitted = record.is_some_and(|it| it.capabilities.grants_invoke());
                self.draw.upgrade(plugin, is_permitted)
            }
        };
        if matches!(target, Target::Clear | Target::Upgrade)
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
    fn profile_to_change(&mut self) -> Profile {
        let any = self.draw.usable();
        self.default_profile().filter(|_| self.draw.chance(50)).unwrap_or(any)
    }

    fn any_target(&mut self) -> Target {
        if self.draw.chance(70) {
            self.draw.deal("settings", &SETTINGS)
        } else {
            self.draw.deal("plugins", &PLUGINS)
        }
    }

    fn change_between_calls(&mut self) {
        let (target, profile) = (self.any_target(), self.profile_to_change());
        let (change, mut calls) = self.target(target, profile);
        if self.draw.chance(20) {
            calls.iter_mut().for_each(|call| call.prompt = Prompt::Repeated);
        }
        // Whatever a host keeps from a call is then out of date.
        for call in calls.clone() {
            if self.draw.chance(60) {
                self.call(call);
            }
        }
        self.change(change);
        if self.draw.chance(50) {
            calls.reverse();
        }
        if self.draw.chance(25) {
            let outage = self.draw.deal(
                "outages after a change",
                &[Outage::DefaultUnreadable, Outage::ProfilesUnreadable, Outage::ConfigUnreadable],
            );
            let call = self.draw.pick(&calls);
            self.call(call.during(outage));
        }
        calls.into_iter().for_each(|call| self.call(call));
    }

    /// Each of the two stores gets a change that no later write can bring to disk for it.
    fn change_and_restart(&mut self) {
        let profile = self.profile_to_change();
        let targets = [
            self.draw.deal("plugins before a restart", &PLUGINS[1..]),
            self.draw.deal("settings before a restart", &SETTINGS[1..]),
        ];
        let [(first, mut calls), (second, more)] =
            targets.map(|target| self.target(target, profile));
        calls.extend(more);
        self.change(first);
        self.change(second);
        // The restart must keep every other cause of ineligibility, and every plugin's permission.
        let others = [
            Profile::InWorkspace,
            Profile::Passthrough,
            Profile::NoInference,
            Profile::WithModel,
            Profile::B,
        ];
        let known = others.into_iter().filter(|profile| self.state().id(*profile).is_some());
        calls.extend(known.map(|profile| Call::PLAIN.on(profile)).collect::<Vec<_>>());
        calls.extend(
            self.state().plugins.keys().map(|plugin| Call::PLAIN.by(*plugin)).collect::<Vec<_>>(),
        );
        match self.draw.deal("restarts", &[0, 0, 0, 1, 2, 2]) {
            0 => self.change(Change::Restart),
            1 => {
                let plugin = self
                    .draw
                    .deal("marked plugins", &[Plugin::Permitted, Plugin::Denied, Plugin::Marked]);
                self.change(Change::Mark(plugin));
                calls.push(Call::PLAIN.by(plugin).over(Rpc::Old));
            }
            _ => {
                let call = self.draw.pick(&calls);
                self.call(call.during(Outage::Unwired));
            }
        }
        calls.into_iter().for_each(|call| self.call(call));
    }

    /// A call that reaches an agent, if the default does.
    fn running_call(&mut self, ending: impl Fn(&mut Draw) -> Ending) -> Call {
        let (plugin, profile) = (self.permitted_plugin(), self.eligible_profile());
        self.choose(|call, draw| {
            let (id, rpc) = match draw.count(1, 10) {
                1..=6 => (Id::of(profile), Rpc::New),
                7..=9 => (Id::Absent, Rpc::New),
                _ => (Id::Absent, Rpc::Old),
            };
            let ending = ending(draw);
            let call = Call { id, plugin, rpc, ending, reads: call.reads, ..Call::PLAIN };
            draw.text(call)
        })
    }

    fn failures(&mut self) {
        self.ensure_default();
        for _ in 0..8 {
            let mut call = self.running_call(Draw::ending);
            if call.ending == Ending::FailsAtModel && call.id != Id::Absent {
                call.id = Id::of(self.draw.pick(&[Profile::C, Profile::WithModel]));
            }
            self.call(call);
            if self.draw.chance(40) {
                self.call(Call::PLAIN.by(call.plugin).naming(call.id));
            }
        }
    }

    fn held_call(&mut self) -> Call {
        let call =
            self.running_call(|draw| if draw.chance(35) { draw.ending() } else { Ending::Answers });
        Call { reads: Reads::Uncounted, ..call }
    }

    /// A change that bears on `call`, and calls that show its effect.
    fn change_under(&mut self, call: Call) -> Vec<Call> {
        let profile = call.id.profile().or(self.default_profile()).unwrap_or(Profile::A);
        let target = match self.draw.chance(85) {
            true => self.draw.deal("settings under a call", &SETTINGS[..9]),
            false => self.draw.deal("plugins under a call", &PLUGINS),
        };
        let (change, calls) = self.target(target, profile);
        self.change(change);
        calls
    }

    fn held(&mut self) {
        self.ensure_default();
        let calls: Vec<_> = (0..self.draw.count(1, 3)).map(|_| self.held_call()).collect();
        let is_twin = self.draw.chance(20);
        let calls: Vec<_> = calls
            .into_iter()
            .map(|call| if is_twin { call.asking(Prompt::Repeated).normalized() } else { call })
            .collect();
        calls.iter().for_each(|call| self.push(Operation::Hold(*call)));
        let mut after = self.change_under(calls[0]);
        if is_twin {
            after.iter_mut().for_each(|call| call.prompt = Prompt::Repeated);
            after.push(calls[0]);
        }
        after
            .iter()
            .filter(|_| self.draw.chance(50))
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|call| self.call(call));
        let which = self.draw.pick(&[Which::Oldest, Which::Newest]);
        match self.draw.count(1, 4) {
            1 => self.push(Operation::Abandon(which)),
            2 => self.push(Operation::Release(which, Outage::None)),
            _ => {}
        }
        self.push(Operation::Release(Which::All, Outage::None));
        after.truncate(2);
        after.into_iter().for_each(|call| self.call(call));
    }

    /// The first calls fill the slots, and the changes bear on those that then queue.
    fn burst(&mut self) {
        self.ensure_default();
        let filler = Call::PLAIN.by(self.permitted_plugin()).on(self.eligible_profile());
        let size = self.draw.deal("bursts", &[9, 17, 17, 17, 33]);
        let ending = self.draw.deal(
            "burst endings",
            &[Ending::Answers, Ending::Answers, Ending::FailsMidAnswer, Ending::Cancelled],
        );
        let mut queued = vec![self.default_call().by(filler.plugin)];
        queued.extend(USABLE.map(|profile| filler.on(profile)));
        queued.extend([self.held_call(), self.held_call()]);
        queued.iter().for_each(|call| {
            self.state()
                .prerequisites(&Operation::Call(*call))
                .into_iter()
                .for_each(|change| self.change(change))
        });
        self.push(Operation::Hold(filler.ending(ending).times(size)));
        // This waits until the slots are full, so that the next calls cannot overtake.
        self.call(Call::PLAIN.naming(Id::UNKNOWN));
        queued.iter().for_each(|call| self.push(Operation::Hold(*call)));
        self.push(Operation::Hold(filler.ending(Ending::Expires)));
        self.push(Operation::Hold(filler));
        self.push(Operation::Abandon(Which::Newest));
        let default = self.default_profile().unwrap_or(Profile::A);
        let (first, second) = (self.draw.usable(), self.draw.usable());
        for profile in [default, first, second] {
            let target = self.draw.deal(
                "settings under a queue",
                &[
                    Target::Disable,
                    Target::Disable,
                    Target::Delete,
                    Target::Edit,
                    Target::NewDefault,
                ],
            );
            let (change, _) = self.target(target, profile);
            self.change(change);
        }
        let outages = [
            Outage::None,
            Outage::None,
            Outage::None,
            Outage::ProfilesUnreadable,
            Outage::DefaultUnreadable,
        ];
        let outage = self.draw.deal("outages at a release", &outages);
        self.push(Operation::Release(Which::All, outage));
    }

    fn race(&mut self) {
        self.ensure_default();
        let mut after = Vec::new();
        for _ in 0..2 {
            let calls: Vec<_> = (0..3).map(|_| self.held_call()).collect();
            let other = self.choose(|call, _| call.during(Outage::None));
            calls.iter().chain([&other]).for_each(|call| self.push(Operation::Start(*call)));
            after = self.change_under(calls[0]);
        }
        self.push(Operation::Release(Which::All, Outage::None));
        after.into_iter().for_each(|call| self.call(call));
    }

    /// Like calls, enough to trip a counter, exhaust a pool or warm a cache, and then others.
    fn streak(&mut self) {
        let default = self.ensure_default();
        let profile = self.eligible_profile();
        let (plain, on_profile) = (Call::PLAIN, Call::PLAIN.on(profile));
        let refusals = [
            plain.naming(Id::UNKNOWN),
            plain.on(Profile::Passthrough),
            plain.by(Plugin::Denied),
            plain.during(Outage::DefaultUnreadable),
            plain.asking(Prompt::Empty),
        ];
        let refusal = self.draw.deal("refusal streaks", &refusals);
        self.call(refusal.times(35));
        let runs = [
            plain,
            on_profile,
            on_profile.asking(Prompt::Repeated),
            on_profile.ending(Ending::FailsMidAnswer),
            plain.ending(Ending::FailsAtPrompt),
            on_profile.ending(Ending::FailsAtStart),
            on_profile.ending(Ending::FailsAtSession),
            on_profile.ending(Ending::Cancelled),
            on_profile.ending(Ending::MaxTokens),
            plain.on(Profile::Unstartable),
            plain.on(Profile::UnknownModel),
        ];
        let run = self.draw.deal("run streaks", &runs);
        let error = self.draw.any();
        self.call(Call { error, ..run }.normalized().times(26));
        [on_profile, plain].into_iter().for_each(|call| self.call(call));
        let changed = if run.id == Id::Absent { default } else { profile };
        let target = self
            .draw
            .deal("settings after a streak", &[Target::NewDefault, Target::Disable, Target::Edit]);
        let (change, calls) = self.target(target, changed);
        self.change(change);
        calls.into_iter().for_each(|call| self.call(call));
    }

    fn many_profiles(&mut self) {
        self.ensure_default();
        self.change(Change::AddMany);
        let calls =
            USABLE.into_iter().chain([Profile::Filler]).map(|profile| Call::PLAIN.on(profile));
        calls.clone().chain([Call::PLAIN]).for_each(|call| self.call(call));
        self.change(Change::SetDefault(Id::of(Profile::Filler)));
        self.change(Change::Restart);
        calls.chain([Call::PLAIN]).for_each(|call| self.call(call));
    }

    fn long_life(&mut self) {
        let profile = self.eligible_profile();
        self.ensure_default();
        self.call(Call::PLAIN.naming(Id::UNKNOWN).times(1030));
        self.call(Call::PLAIN.times(66));
        self.call(Call::PLAIN.on(profile).times(66));
        self.change_between_calls();
    }
}
