//! What to send. No I/O.

pub mod named;
mod parts;
mod random;

pub use random::Generator;
