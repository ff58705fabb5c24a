//! The driver for Kandev.

mod api;
mod backend;
mod driver;

// The test suite and the benchmark start Kandev through these too.
pub use backend::{Backend, Launcher};
pub use driver::serve;
