//! Explores the host's real dispatcher against every order of events, with stateright.
//!
//! `world` plays everything around it: plugins, the operator, agents and the shell. `invariants`
//! judges only what can be seen from there. The tests are in `tests/suite/dispatcher.rs`.

#[path = "../../../src/host/runner/dispatcher/mod.rs"]
#[allow(clippy::clone_on_copy, reason = "the host's own types are not Copy")]
#[allow(dead_code, unused_imports, reason = "`When` is ignored, since every order is tried")]
mod dispatcher;
mod explore;
mod history;
mod invariants;
mod invocation;
mod moves;
mod scope;
mod twins;
mod world;

pub use dispatcher::AgentId;
pub use explore::{Counterexample, explore};
pub use invariants::Invariant;
pub use invocation::ProfileId;
pub use moves::{Disturbance, Move};
pub use scope::{PlannedCall, Scope};
pub use twins::Twin;
