//! Which IDs, versions and paths are safe to use as names in a folder.

use std::path::{Component, Path, PathBuf};

/// Leaves room for the suffixes that the store adds, within the 255 bytes of a file's name.
const MAX_NAME_BYTES: usize = 200;

/// Whether `text` starts with a lower-case letter or a digit, and has only those and `punctuation`.
pub(super) fn is_identifier(text: &str, punctuation: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    text.starts_with(alphanumeric)
        && text.chars().all(|c| alphanumeric(c) || punctuation.contains(c))
}

/// An ID names files in the store, so it must not collide with another plugin's.
pub(crate) fn is_valid_id(id: &str) -> bool {
    is_identifier(id, "._-")
        && id.len() <= MAX_NAME_BYTES
        && !id.ends_with(".config")
        && !id.ends_with(".yml")
}

/// A version names a folder beside the plugin's `data`.
pub(crate) fn is_valid_version(version: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&version.len())
        && !version.starts_with('.')
        && !version.contains(|c: char| c.is_control() || c == '/' || c == '\\')
        && !version.eq_ignore_ascii_case("data")
}

/// `path` without `./`, unless it could leave the folder that it is joined to.
pub(super) fn confined(path: &Path) -> Option<PathBuf> {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    parts.map(|part| matches!(part, Component::Normal(_)).then_some(part)).collect()
}

/// Whether macOS put this file there on its own: the Finder's settings, or another file's extended
/// attributes.
pub(super) fn is_macos_metadata(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name == b".DS_Store" || name.starts_with(b"._")
}
