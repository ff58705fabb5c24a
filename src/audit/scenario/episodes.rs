//! The episodes of which generated scenarios are made.

use super::builder::Builder;
use super::changes::{ChangeKind, PLUGINS, SETTINGS};
use super::draw::{Draw, USABLE};
use crate::spec::ProfileState;
use crate::spec::model::{
    Call, Change, Ending, Id, Literal, Operation, Outage, Plugin, Profile, Prompt, Reads, Rpc,
    Which,
};

/// What befalls the default's profile while calls queue. Most stand alone, since one change can
/// refresh what another has left stale.
const UNDER_A_QUEUE: [&[ChangeKind]; 6] = {
    use ChangeKind::*;
    [&[Disable], &[Delete], &[Edit], &[NewDefault], &[Disable, NewDefault], &[NewDefault, Delete]]
};

impl Builder {
    /// The first calls meet a host with no profile, or with just one, and no default.
    pub(super) fn open(&mut self, number: usize) {
        if number.is_multiple_of(2) {
            self.call(Call::PLAIN);
        }
        let only = self.draw.deal("only profiles", &USABLE);
        self.change(Change::Add(only));
        if number % 4 == 1 {
            self.change(Change::Restart);
        }
        let bad = self.draw.pick(&[Id::UNKNOWN, Id::Text(Literal::Default)]);
        for id in [Id::Absent, bad, Id::of(only), Id::Absent] {
            self.call(Call::PLAIN.naming(id));
        }
        self.call(Call::PLAIN.over(Rpc::Old));
        if number % 4 == 2 {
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
    pub(super) fn recover(&mut self) {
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

    pub(super) fn any_calls(&mut self) {
        for _ in 0..12 {
            let call = self.choose(|call, _| call);
            self.call(call);
        }
    }

    pub(super) fn change_between_calls(&mut self) {
        let (kind, profile) = (self.any_kind(), self.profile_to_change());
        let (change, mut calls) = self.change_and_calls(kind, profile);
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
    pub(super) fn change_and_restart(&mut self) {
        let profile = self.profile_to_change();
        let kinds = [
            self.draw.deal("plugins before a restart", &PLUGINS[1..]),
            self.draw.deal("settings before a restart", &SETTINGS[1..]),
        ];
        let [(first, mut calls), (second, more)] =
            kinds.map(|kind| self.change_and_calls(kind, profile));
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
                let (plain, any) = (Call::PLAIN, self.draw.pick(&calls));
                let early = [plain.by(Plugin::Denied), plain.over(Rpc::Old), any];
                let call = self.draw.deal("calls before wiring", &early);
                self.call(call.during(Outage::Unwired));
                calls.push(call);
            }
        }
        calls.into_iter().for_each(|call| self.call(call));
    }

    /// A call that reaches an agent, if the default does.
    pub(super) fn running_call(&mut self, ending: impl Fn(&mut Draw) -> Ending) -> Call {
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

    pub(super) fn failures(&mut self) {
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

    /// A deadline that passes while a store is being read, and a cancellation of one of two calls
    /// that wait for it.
    pub(super) fn stalled_read(&mut self) {
        let profile = self.ensure_default();
        let outage = self.draw.deal("stalls", &[Outage::DefaultStalled, Outage::ProfilesStalled]);
        let is_default = outage == Outage::DefaultStalled || self.draw.chance(50);
        let call = if is_default { self.default_call() } else { Call::PLAIN.on(profile) };
        self.call(call.during(outage).ending(Ending::Expires));
        self.call(call.during(outage).times(2));
        self.call(call);
    }

    pub(super) fn held_call(&mut self) -> Call {
        let call =
            self.running_call(|draw| if draw.chance(35) { draw.ending() } else { Ending::Answers });
        Call { reads: Reads::Uncounted, ..call }
    }

    /// A change that bears on `call`, and calls that show its effect.
    pub(super) fn change_under(&mut self, call: Call) -> Vec<Call> {
        let profile = call.id.profile().or(self.default_profile()).unwrap_or(Profile::A);
        let kind = match self.draw.chance(80) {
            true => self.draw.deal("settings under a call", &SETTINGS[..9]),
            false => self.draw.deal("plugins under a call", &PLUGINS),
        };
        let plugin = if self.draw.chance(60) { call.plugin } else { self.draw.plugin() };
        let (change, calls) = self.change_of_and_calls(kind, profile, plugin);
        self.change(change);
        calls
    }

    pub(super) fn held(&mut self) {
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

    /// The very same call again while the first is held, with a change between them.
    pub(super) fn twins(&mut self) {
        use ChangeKind::*;
        let profile = self.ensure_default();
        let twin = Call::PLAIN.by(self.permitted_plugin()).asking(Prompt::Repeated);
        let twin = self.draw.deal("twins", &[twin, twin.over(Rpc::Old), twin.on(profile)]);
        self.push(Operation::Hold(twin));
        let kind = self.draw.deal("changes between twins", &[NewDefault, NoDefault, Disable, Edit]);
        let (change, _) = self.change_and_calls(kind, profile);
        self.change(change);
        self.call(twin);
        self.push(Operation::Release(Which::All, Outage::None));
    }

    /// The first calls fill the slots, and the changes bear on those that then queue.
    pub(super) fn burst(&mut self) {
        self.ensure_default();
        let filler = Call::PLAIN.by(self.permitted_plugin()).on(self.eligible_profile());
        let size = self.draw.deal("bursts", &[17, 17, 17, 17, 33]);
        let ending = self.draw.deal(
            "burst endings",
            &[Ending::Answers, Ending::Answers, Ending::FailsMidAnswer, Ending::Cancelled],
        );
        let mut queued = vec![self.default_call().by(filler.plugin)];
        queued.extend(USABLE.map(|profile| filler.on(profile)));
        queued.extend([self.held_call(), self.held_call()]);
        let denied =
            Call::PLAIN.by(self.draw.deal("denied", &[Plugin::Denied, Plugin::Undeclared]));
        queued.iter().chain([&denied]).for_each(|call| {
            self.state()
                .prerequisites(&Operation::Call(*call))
                .into_iter()
                .for_each(|change| self.change(change))
        });
        self.push(Operation::Hold(filler.ending(ending).times(size)));
        // This waits until the slots are full, so that the next calls cannot overtake.
        self.call(Call::PLAIN.naming(Id::UNKNOWN));
        self.call(denied);
        queued.iter().for_each(|call| self.push(Operation::Hold(*call)));
        self.push(Operation::Hold(filler.ending(Ending::Expires)));
        self.push(Operation::Hold(filler));
        self.push(Operation::Abandon(Which::Newest));
        let default = self.default_profile().unwrap_or(Profile::A);
        let mut later = Vec::new();
        for kind in self.draw.deal("changes under a queue", &UNDER_A_QUEUE) {
            let (change, calls) = self.change_and_calls(*kind, default);
            self.change(change);
            later = calls;
        }
        // A call that sees the change may show it to those that wait.
        if self.draw.deal("calls after a change under a queue", &[true, true, false]) {
            later.into_iter().for_each(|call| self.push(Operation::Hold(call)));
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

    pub(super) fn race(&mut self) {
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
    pub(super) fn streak(&mut self) {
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
        let kind = self.draw.deal(
            "settings after a streak",
            &[ChangeKind::NewDefault, ChangeKind::Disable, ChangeKind::Edit],
        );
        let (change, calls) = self.change_and_calls(kind, changed);
        self.change(change);
        calls.into_iter().for_each(|call| self.call(call));
    }
}
