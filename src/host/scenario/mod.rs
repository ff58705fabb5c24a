//! Scenario files: how to test a plugin, and what stands in for the parts of Kandev that this host
//! lacks.

mod board;
mod descriptors;
mod file;
mod request;
mod scripted;
mod stand_ins;

pub use file::{Expectations, ReplyExpectation, Scenario, StateEntry, TextExpectation};
pub use request::{Placeholders, Request, Target};
pub use scripted::Scripted;
pub use stand_ins::StandIns;
