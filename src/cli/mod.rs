//! The command line: arguments and terminal output only.

mod agent_command;
mod arguments;
mod audit;
mod config;
mod form;
mod input;
mod installed;
mod invoke;
mod outcome;
mod output;
mod plugin;
mod plugin_call;
mod plugin_env;
mod plugin_test;
mod profile;
mod runtime;
mod serve;
mod stderr;
mod trigger;

pub use arguments::main;
use outcome::{Failure, Outcome};
use runtime::block_on;
