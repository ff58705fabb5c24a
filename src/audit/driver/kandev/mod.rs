//! The driver for Kandev.

mod api;
mod backend;
mod driver;

pub use driver::serve;
