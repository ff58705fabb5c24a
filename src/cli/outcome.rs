//! How a command ends.

/// An error that is shown to the user.
pub(super) type Failure = Box<dyn std::error::Error + Send + Sync>;
pub(super) type Outcome<T = ()> = Result<T, Failure>;
