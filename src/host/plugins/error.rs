//! Why something could not be done with a plugin.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::package;

/// Why something could not be done with a plugin.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file cannot be read or written, or holds something wrong.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// No plugin has this ID.
    #[error("plugin {0:?} is not installed; see `utility-host plugin list`")]
    NotInstalled(String),
    /// The configuration does not fit the manifest's schema.
    #[error("nothing was saved: {0}")]
    Invalid(String),
    /// The manifest does not declare this webhook, action or event.
    #[error("{0}")]
    Undeclared(String),
    /// A trigger has a detail that is malformed, or that its kind cannot have.
    #[error("{0}")]
    InvalidTrigger(String),
    /// A body is over the limit, which this holds.
    #[error("the body is over the limit of {0} bytes")]
    TooLarge(usize),
    /// The plugin is disabled, has crashed or cannot start.
    #[error("plugin {id:?} is not running: {cause}")]
    NotRunning {
        /// The plugin.
        id: String,
        /// Why not.
        cause: String,
    },
    /// The plugin's reply has this status, which HTTP does not.
    #[error("the plugin sent the status {0}, which is not one of HTTP's")]
    InvalidStatus(i32),
    /// The plugin answered with an error.
    #[error("the plugin failed with {code:?}: {message}")]
    Failed {
        /// The gRPC code.
        code: tonic::Code,
        /// The plugin's words.
        message: String,
    },
}

impl Error {
    pub(super) fn file(path: impl AsRef<Path>, cause: impl Display) -> Self {
        Self::File { path: path.as_ref().into(), cause: cause.to_string() }
    }
}

impl From<tonic::Status> for Error {
    fn from(status: tonic::Status) -> Self {
        Self::Failed { code: status.code(), message: status.message().into() }
    }
}

impl From<package::Error> for Error {
    fn from(error: package::Error) -> Self {
        match error {
            package::Error::File { path, cause } => Self::File { path, cause },
            package::Error::Invalid(cause) => Self::Invalid(cause),
            package::Error::Undeclared(cause) => Self::Undeclared(cause),
        }
    }
}
