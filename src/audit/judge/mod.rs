//! A pure function from a history to the ways in which it departs from `spec`'s model.

mod call;
mod flaw;
mod host;
mod outcome;
mod runs;
#[cfg(test)]
mod tests;
mod timeline;

pub use flaw::{Flaw, Violation};
pub use host::{Judgement, judge};
