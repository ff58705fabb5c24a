//! The contract as data, and a model that says what a call must do.
//!
//! It shares no code with `invocation`, so it can judge that module as well as any other host.
//! Describe a call as a [`Situation`], and [`Situation::expected`] gives its outcome and the exact
//! port calls that lead there.

mod clauses;
pub mod model;
mod outcome;
mod situation;
mod table;
pub mod wire;

pub use clauses::{CRITERIA, Criterion, REQUIREMENT, RULES, Rule, criterion, rule};
pub use outcome::{Cause, Code, Expected, Outcome, PortCall};
pub use situation::{Failure, Fault, Port, ProfileState, Situation, Transport};
