//! What to do to a plugin. No I/O.

mod errors;
mod generate;
mod input;
mod trial;

pub(super) use generate::{Traits, as_written, control, generate, without_preference};
pub(super) use input::{Input, MARKER, UserText, strings_in};
pub(super) use trial::{
    CALL, Fault, GET_CONFIG, HostError, LEFTOVER, Listing, Saved, Step, Times, Trial,
};
