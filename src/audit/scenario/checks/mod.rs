//! The named checks: short scenarios that a person can read. None states a result, since the model
//! judges every call.

mod lifecycle;
mod refusals;
mod selection;
mod table;

use crate::audit::check::Check;
use crate::spec::AC_8;
pub use table::NamedCheck;

/// The check that stands for the generated scenarios. What they find counts against the criterion
/// that it breaks.
pub const GENERATED: Check = Check {
    id: "random-sequences",
    criterion: AC_8,
    rules: &[],
    advisory: false,
    reported: false,
    title: "Generated scenarios of changes and calls agree with the model",
};

/// The named checks, in the order in which they run.
pub fn all() -> impl Iterator<Item = &'static NamedCheck> {
    [selection::CHECKS, refusals::CHECKS, lifecycle::CHECKS].into_iter().flatten()
}
