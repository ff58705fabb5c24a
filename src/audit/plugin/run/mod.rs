//! Plays trials on real processes, and records what happens. It judges nothing.

mod commands;
mod files;
mod host;
mod player;
mod requests;

pub(super) use files::{file_sizes, read_new_files};
pub(super) use player::{Player, Timing};
