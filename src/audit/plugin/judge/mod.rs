//! A pure function from histories to findings.

mod calls;
mod decode;
mod expectations;
mod findings;
mod leaks;
mod offence;
mod process;
mod replies;
#[cfg(test)]
mod tests;
mod traits;

pub(super) use findings::{judge, scenario_mismatches};
pub(super) use traits::traits_of;
