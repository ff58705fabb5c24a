//! Audits a host: plays the named checks and the generated scenarios, and makes one finding of
//! each cause of failure.

mod audit;
mod blame;
mod entries;
mod evidence;
mod explored;
mod player;
mod replay;
#[cfg(test)]
mod tests;
mod trials;

pub use audit::{Audit, DEFAULT_CALLS, listing};
pub use replay::Replay;
