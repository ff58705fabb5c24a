//! The host core: which profile runs a call, or why none does.
//!
//! This module does no I/O, reads no clock and needs no runtime. It reaches the world through
//! three [ports](Dependencies), and dropping a call's future cancels it. Start at
//! [`Invoker::invoke`]. Numbers such as `.4` and `R5` name the contract's criteria and rules.

mod error;
mod late;
mod ports;
mod profile;
mod resolver;
mod selection;
mod sync;

pub use error::{Class, Code, Error, MAX_REQUEST_BYTES, Reason};
pub use late::Late;
pub use ports::{DefaultSource, Dependencies, ProfileSource, Runner};
pub use profile::{Agent, Profile, ProfileId};
pub use resolver::{Caller, Invoker};
pub use selection::{Selection, UtilityAgentOptions};
