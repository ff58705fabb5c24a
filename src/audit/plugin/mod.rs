//! Audits a plugin.
//!
//! The audit plays the host. `scenario` generates trials from the model in `spec`, `run` plays each
//! on a fresh process and records a `history`, and `judge` turns the histories into findings.

mod audit;
mod checks;
mod history;
mod judge;
mod run;
mod scenario;
mod subject;

pub use audit::Audit;
pub(super) use checks::listing;
