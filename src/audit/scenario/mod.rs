//! What to do to a host: the named checks, the generator and the shrinker. No I/O.

mod builder;
mod changes;
pub mod checks;
mod coverage;
mod draw;
mod episodes;
mod generator;
mod life_cycle;
mod notation;
mod shrinker;
#[cfg(test)]
mod tests;

pub use coverage::Coverage;
pub use generator::Generator;
pub use notation::Scenario;
pub use shrinker::shrink;
