//! Child process groups that never outlive us.

mod group;
mod guard;
mod init;
mod limits;
mod mask;
mod output;

pub use group::{Group, remove_folder};
pub use guard::GuardHandle;
pub use init::run_under_init;
pub use limits::{descriptor_limit, make_room_for_children};
pub use mask::{MASK, mask, suggests_secret};
pub use output::{Tail, drain, read_line};
