//! What can be wrong with a plugin's files, or with something held against them.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// What can be wrong with a plugin's files, or with something held against them.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file cannot be read or written, or holds something wrong.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The configuration does not fit the manifest's schema.
    #[error("nothing was saved: {0}")]
    Invalid(String),
    /// The manifest does not declare this webhook, action or event.
    #[error("{0}")]
    Undeclared(String),
}

impl Error {
    pub(super) fn file(path: impl AsRef<Path>, cause: impl Display) -> Self {
        Self::File { path: path.as_ref().into(), cause: cause.to_string() }
    }
}

/// Names the file that an error is about.
pub(crate) trait At<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T, Error>;
}

impl<T, E: Display> At<T> for Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T, Error> {
        self.map_err(|cause| Error::file(path, cause))
    }
}
