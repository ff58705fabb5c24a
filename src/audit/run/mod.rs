//! Plays operations on a host, and records a history. It judges nothing.

mod agents;
mod answers;
mod logs;
mod operations;
mod operator;
mod patience;
mod plugins;
mod probes;
mod recorder;
mod requests;
mod runner;
mod session;
mod waiting;

pub use patience::Patience;
pub use runner::{Played, Runner};
