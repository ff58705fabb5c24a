//! A scenario as it is being generated, and the choice of its calls.

use super::coverage::{Circumstances, Coverage};
use super::draw::{Draw, USABLE};
use super::notation::Scenario;
use crate::spec::ProfileState;
use crate::spec::model::{Call, Change, HostState, Id, Literal, Operation, Plugin, Profile, Rpc};

/// How many random calls compete for each place.
const CANDIDATES: usize = 3;

pub(super) struct Builder {
    pub draw: Draw,
    pub now: Circumstances,
    /// How many calls the scenario makes so far.
    pub calls: usize,
    operations: Vec<Operation>,
    /// Of this scenario and the earlier ones.
    coverage: Coverage,
}

impl Builder {
    pub(super) fn new(seed: u64) -> Self {
        let (operations, coverage) = Default::default();
        Self { draw: Draw::new(seed), now: Circumstances::new(), calls: 0, operations, coverage }
    }

    /// Gives the scenario, and begins one for a new host.
    pub(super) fn finish(&mut self) -> Scenario {
        (self.now, self.calls) = (Circumstances::new(), 0);
        Scenario(std::mem::take(&mut self.operations))
    }

    pub(super) fn push(&mut self, operation: Operation) {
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

    pub(super) fn change(&mut self, change: Change) {
        self.push(Operation::Change(change));
    }

    pub(super) fn call(&mut self, call: Call) {
        self.push(Operation::Call(call));
    }

    pub(super) fn state(&self) -> &HostState {
        &self.now.state
    }

    /// The best of several random calls, each of which `shape` may alter.
    pub(super) fn choose(&mut self, shape: impl Fn(Call, &mut Draw) -> Call) -> Call {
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

    pub(super) fn permitted_plugin(&mut self) -> Plugin {
        let plugin = self.draw.plugin();
        let record = self.state().plugins.get(&plugin);
        if record.is_some_and(|it| it.capabilities.grants_invoke()) {
            plugin
        } else {
            Plugin::Permitted
        }
    }

    pub(super) fn default_profile(&self) -> Option<Profile> {
        let is_default =
            |profile: &Profile| self.state().id(*profile) == self.state().default.as_deref();
        USABLE.into_iter().find(is_default).filter(|_| self.state().default.is_some())
    }

    /// A call with no override, on either RPC.
    pub(super) fn default_call(&mut self) -> Call {
        let id = if self.draw.chance(15) { Id::Text(Literal::Empty) } else { Id::Absent };
        let call = Call::PLAIN.by(self.permitted_plugin());
        if self.draw.chance(30) { call.over(Rpc::Old) } else { call.naming(id) }
    }

    pub(super) fn is_eligible(&self, profile: Profile) -> bool {
        self.state().profile(profile).is_none_or(|it| it.state() == ProfileState::Eligible)
    }

    pub(super) fn eligible_profile(&mut self) -> Profile {
        let profile = self.draw.usable();
        if !self.is_eligible(profile) {
            self.change(Change::Add(profile));
        }
        profile
    }

    pub(super) fn ensure_default(&mut self) -> Profile {
        if let Some(default) = self.default_profile().filter(|it| self.is_eligible(*it)) {
            return default;
        }
        let profile = self.eligible_profile();
        self.change(Change::SetDefault(Id::of(profile)));
        profile
    }
}
