//! What to send. No I/O.

pub(super) mod named;
pub(super) mod order;
mod parts;
mod random;

pub use random::Generator;
