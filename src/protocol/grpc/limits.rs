//! Limits that both ends of a connection share.

/// The largest message other than a request to the host: a 16 MiB body or answer, and its fields.
pub const MAX_MESSAGE_BYTES: usize = 18 << 20;

/// A flag and a length come before each message.
pub(super) const PREFIX_BYTES: usize = 5;
