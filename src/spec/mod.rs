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

pub use clauses::{AC_1, AC_2, AC_3, AC_4, AC_5, AC_6, AC_7, AC_8, AC_9, AC_10, AC_11, AC_12};
pub use clauses::{CRITERIA, Criterion, REQUIREMENT, RULES, Rule, criterion, rule};
pub use outcome::{Cause, Code, Expected, Outcome, PortCall};
pub use situation::{Failure, Fault, Port, ProfileState, Situation, Transport};
