//! What every request handler can reach.

use tokio::sync::Semaphore;

use super::guard::Token;
use crate::host::LocalHost;

pub(super) struct Shared {
    pub(super) host: LocalHost,
    pub(super) token: Token,
    /// One permit for each byte of the webhooks' bodies that may be in memory.
    pub(super) body_budget: Semaphore,
}
