//! A host whose plugins are served by other code than its own. The audit's reference driver counts
//! the core's reads this way, and the audit's tests plant faults.

use super::home::Home;
use super::local::{LocalHost, Options};
use super::plugins::ServiceHook;
use crate::invocation::Error;

/// As [`LocalHost::unwired`], but each plugin is served whatever `service` makes for it.
pub fn unwired(home: &Home, options: Options, service: ServiceHook) -> Result<LocalHost, Error> {
    LocalHost::assemble(home, options, Some(service))
}
