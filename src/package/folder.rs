//! Which files of a folder belong to the plugin.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::Error;
use super::budget::Budget;
use super::error::At;

pub(super) const NOT_PLAIN: &str =
    "is a link or a special file; a plugin holds only plain files and folders";

pub(super) struct Listed {
    /// Relative to the folder.
    pub(super) name: PathBuf,
    pub(super) bytes: u64,
    pub(super) executable: bool,
}

/// Such as `.git` and `.env`, which nobody means to ship.
pub(super) fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

/// The plain files under `folder` in a fixed order, without those whose name is `left_out`.
pub(super) fn list(folder: &Path, left_out: impl Fn(&OsStr) -> bool) -> Result<Vec<Listed>, Error> {
    let (mut files, mut budget) = (Vec::new(), Budget::default());
    let walk = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| !left_out(entry.file_name())) {
        let entry = entry.at(folder)?;
        let metadata = entry.metadata().at(entry.path())?;
        let name = entry.path().strip_prefix(folder).at(folder)?;
        if metadata.is_dir() {
            budget.spend(name, 0)?;
        } else if metadata.is_file() {
            budget.spend(name, metadata.len())?;
            let executable = metadata.permissions().mode() & 0o111 != 0;
            files.push(Listed { name: name.into(), bytes: metadata.len(), executable });
        } else {
            return Err(Error::file(entry.path(), NOT_PLAIN));
        }
    }
    Ok(files)
}
