//! Checks hosts and plugins against the contract.
//!
//! A host is audited from three sides. A [driver](driver) sets the scene, the probe plugin
//! makes calls, and the scripted agent tells which profile ran them. The probe and the agent
//! report to the audit directly, and `spec`'s model says what should have happened.

mod call;
pub mod check;
mod checks;
pub mod driver;
mod error;
pub mod fixtures;
pub mod fuzz;
mod halt;
pub mod hosts;
mod judge;
mod lines;
pub mod plugin;
pub mod report;
mod scene;
mod sequences;
mod stage;
mod step;
pub mod text;
mod witness;

pub use error::Error;

/// Every check, of hosts and then of plugins.
pub fn listing() -> Vec<check::Listed> {
    checks::listing().chain(plugin::listing()).collect()
}

/// Told of each check as it begins: how many are done, how many there are, and its ID.
pub type Progress<'a> = &'a dyn Fn(usize, usize, &str);
