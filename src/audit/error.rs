//! Why an audit could not run.

/// Why an audit could not run.
pub type Error = Box<dyn std::error::Error + Send + Sync>;
