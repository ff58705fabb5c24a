//! Where a report or a baseline is written.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::cli::{Outcome, output};

pub(super) fn is_standard_output(path: &Path) -> bool {
    path == Path::new("-")
}

/// Whether `path` keeps what is written to it, as a pipe or a device does not.
pub(super) fn is_file(path: &Path) -> bool {
    // These lead to whatever the shell has opened, which may be a file that it appends to.
    let is_descriptor =
        ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|it| path.starts_with(it));
    !is_standard_output(path)
        && !is_descriptor
        && fs::metadata(path).map_or(true, |it| it.is_file())
}

/// `path` with its links followed, as far as it exists.
pub(super) fn resolved(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or(path.into());
    fs::canonicalize(&absolute).unwrap_or(absolute)
}

pub(super) fn write(path: &Path, content: &str) -> Outcome {
    if is_standard_output(path) {
        return output::bytes(content.as_bytes());
    }
    let written =
        if is_file(path) { replace(&resolved(path), content) } else { fs::write(path, content) };
    Ok(written
        .map_err(|error| format!("cannot write the report to {}: {error}", path.display()))?)
}

/// A reader sees the old file or the new one, never a part.
fn replace(path: &Path, content: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let rename = || -> io::Result<()> {
        // The umask narrows this, as it does for any new file.
        let mut file = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        if let Ok(old) = fs::metadata(path) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(content.as_bytes())?;
        Ok(file.persist(path).map(drop)?)
    };
    rename().or_else(|error| match error.kind() {
        // A file that is mounted into a container can be written, but not replaced.
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::ResourceBusy => {
            fs::write(path, content)
        }
        _ => Err(error),
    })
}
