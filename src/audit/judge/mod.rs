//! A pure function from a history to the ways in which it departs from `spec`'s model.

mod call;
mod host;
mod outcome;
mod runs;
#[cfg(test)]
pub(super) mod tests;
mod timeline;

pub use super::flaw::{Flaw, Violation};
pub use host::{Judgement, judge};
