//! The judge on written histories.

mod accounts;
mod builder;
mod failures;
mod flaws;
mod reads;
mod runs;
mod samples;
