//! Fuzzes the wire decoder of any host, through its driver.
//!
//! `generate` makes inputs, and [`crate::spec::wire`] gives the right outcomes of each. `run` has
//! the [`sender`] plugin send them in batches, and records a `history`. `judge` compares the two.
//! `trial` sends a suspect again alone, makes it smaller with `shrink`, and confirms it on a new
//! start of the host. `causes` keeps one finding for each cause, and `campaign` is the loop
//! around these.

mod campaign;
mod causes;
mod checks;
mod describe;
mod encode;
pub mod generate;
mod history;
mod input;
mod judge;
mod replay;
mod run;
pub mod sender;
mod shrink;
mod tally;
mod trial;
mod vectors;

pub use campaign::{Extent, Fuzz};
pub use checks::listing;
pub use input::{Case, Input, Profiles};
pub use replay::Replay;
pub use vectors::vectors;
