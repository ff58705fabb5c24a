//! Findings and gaps that are known, and accepted for now.

mod entry;
mod file;
mod version_1;

pub use file::Baseline;
pub(super) use version_1::RETIRED_CHECK;
