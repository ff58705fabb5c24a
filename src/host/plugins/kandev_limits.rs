//! How long Kandev 0.95.1 waits for a plugin. A test that applies these shows that a plugin is quick
//! enough there.

use std::time::Duration;

/// From a plugin's start to its handshake.
pub const HANDSHAKE: Duration = Duration::from_secs(30);
/// For the reply to a webhook. Then the caller's connection is dropped.
pub const WEBHOOK: Duration = Duration::from_secs(30);
/// For the reply to an action. Then the caller gets a 504.
pub const ACTION: Duration = Duration::from_secs(15);
/// For the acknowledgement of an event. Then the delivery counts as failed.
pub const EVENT: Duration = Duration::from_secs(10);
