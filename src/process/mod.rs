//! Child process groups that never outlive us.

mod group;
mod output;

pub use group::Group;
pub use output::{Tail, drain, read_line};
