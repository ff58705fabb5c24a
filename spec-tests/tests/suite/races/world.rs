//! Settings and a runner behind one loom mutex, which note the order of a call's steps.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use loom::sync::Mutex;
use spec_tests::gallery::Completion;
use utility_host::invocation::{
    Agent, DefaultSource, Dependencies, Error, Profile, ProfileId, ProfileSource, Runner,
};

#[derive(Clone)]
pub struct World(Arc<Mutex<State>>);

pub struct State {
    pub default: &'static str,
    /// Whether every profile is.
    pub enabled: bool,
    /// Each step, and the set of ports that took it.
    steps: Vec<(&'static str, &'static str)>,
    steps_before_change: usize,
}

impl World {
    pub fn new() -> Self {
        let state = State { default: "a", enabled: true, steps: vec![], steps_before_change: 0 };
        Self(Arc::new(Mutex::new(state)))
    }

    pub fn ports(&self, set: &'static str) -> Dependencies {
        self.wired(set, true)
    }

    pub fn ports_without_recheck(&self) -> Dependencies {
        self.wired("only", false)
    }

    fn wired(&self, set: &'static str, rechecks: bool) -> Dependencies {
        let port = |lookup| Arc::new(Port { world: self.clone(), set, lookup, rechecks });
        Dependencies { default: port(""), profiles: port("lookup"), runner: port("recheck") }
    }

    /// What the operator does, as one step.
    pub fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.0.lock().unwrap();
        change(&mut state);
        state.steps_before_change = state.steps.len();
    }

    /// The step that came straight after the change.
    pub fn moment_of_change(&self) -> &'static str {
        let state = self.0.lock().unwrap();
        state.steps.get(state.steps_before_change).map_or("end", |(step, _)| step)
    }

    pub fn sets_used(&self) -> String {
        let sets: BTreeSet<_> = self.0.lock().unwrap().steps.iter().map(|(_, set)| *set).collect();
        Vec::from_iter(sets).join(" ")
    }
}

/// Ports that take no lock, for races with too many threads to try every order of a call's steps.
/// A call on them gives the names of the sets whose default and whose runner it used.
pub fn named_ports(set: &'static str) -> Dependencies {
    let ports = Arc::new(Named(set));
    Dependencies { default: ports.clone(), profiles: ports.clone(), runner: ports }
}

struct Named(&'static str);

#[async_trait]
impl DefaultSource for Named {
    async fn default_profile(&self) -> Result<Option<ProfileId>, Error> {
        Ok(ProfileId::new(self.0))
    }
}

#[async_trait]
impl ProfileSource for Named {
    async fn profile(&self, id: &ProfileId) -> Result<Option<Profile>, Error> {
        Ok(Some(Profile::new(id.clone(), Agent::default())))
    }
}

#[async_trait]
impl Runner for Named {
    async fn run(&self, _: &str, id: &ProfileId, _: &str) -> Completion {
        Ok(format!("{}/{}", id.as_str(), self.0))
    }
}

struct Port {
    world: World,
    set: &'static str,
    /// The name of the step in which this port looks a profile up.
    lookup: &'static str,
    rechecks: bool,
}

impl Port {
    fn step(&self, name: &'static str) -> loom::sync::MutexGuard<'_, State> {
        let mut state = self.world.0.lock().unwrap();
        state.steps.push((name, self.set));
        state
    }
}

#[async_trait]
impl DefaultSource for Port {
    async fn default_profile(&self) -> Result<Option<ProfileId>, Error> {
        Ok(ProfileId::new(self.step("read").default))
    }
}

#[async_trait]
impl ProfileSource for Port {
    async fn profile(&self, id: &ProfileId) -> Result<Option<Profile>, Error> {
        let enabled = self.step(self.lookup).enabled;
        Ok(Some(Profile { enabled, ..Profile::new(id.clone(), Agent::default()) }))
    }
}

/// The real runner needs tokio and processes. This one makes the same production check.
#[async_trait]
impl Runner for Port {
    async fn run(&self, _: &str, id: &ProfileId, _: &str) -> Completion {
        drop(self.step("run"));
        if self.rechecks {
            <dyn ProfileSource>::eligible(self, id).await?;
        }
        drop(self.step("dispatch"));
        drop(self.step("answer"));
        Ok(format!("ran {}", id.as_str()))
    }
}
