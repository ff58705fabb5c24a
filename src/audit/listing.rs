//! Every check of every audit.

use super::check::Listed;
use super::{fuzz, host, plugin};

/// The checks of hosts, and then of plugins.
pub fn listing() -> Vec<Listed> {
    host::listing().chain(fuzz::listing()).chain(plugin::listing()).collect()
}
