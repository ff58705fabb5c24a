//! Child process groups that never outlive us.

mod group;
mod guard;
mod limits;
mod mask;
mod output;

pub use group::Group;
pub use limits::make_room_for_children;
pub use mask::{MASK, mask, suggests_secret};
pub use output::{Tail, drain, read_line};
