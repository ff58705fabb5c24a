//! Checks hosts and plugins against the contract.
//!
//! An audit flows one way, and each stage hands the next a plain value:
//! [`scenario`] -> [`run`] -> [`history`] -> [`judge`] -> [`report`].
//!
//! A host is seen from three sides. Its [`driver`] makes the operator's changes, the probe plugin
//! makes calls, and the scripted agent tells which profile ran them. The last two, the
//! [`fixtures`], report to the audit directly. [`host`] is the loop around the stages. [`plugin`]
//! has the same stages with a plugin as the subject, and [`fuzz`] with a host's wire decoder.

pub mod check;
pub mod driver;
mod error;
pub mod fixtures;
mod flaw;
pub mod fuzz;
pub mod history;
pub mod host;
pub mod judge;
mod lines;
mod listing;
pub mod plugin;
mod progress;
pub mod report;
pub mod run;
pub mod scenario;
pub mod text;

pub use error::Error;
pub use listing::listing;
pub use progress::Progress;
