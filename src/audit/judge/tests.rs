//! The judge on written histories.

mod accounts;
pub mod builder;
mod failures;
mod flaws;
mod reads;
mod runs;
mod samples;
