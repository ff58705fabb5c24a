//! Collects the files that a plugin has written.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::audit::plugin::history::History;

/// The most that is kept of one trial's output, and of its files together.
pub(super) const MAX_KEPT_BYTES: usize = 16 << 20;

/// The size of each file under `folder`.
pub(in crate::audit::plugin) fn file_sizes(folder: &Path) -> BTreeMap<PathBuf, u64> {
    let entries = WalkDir::new(folder).into_iter().flatten().filter(|it| it.file_type().is_file());
    entries.filter_map(|entry| Some((entry.path().into(), entry.metadata().ok()?.len()))).collect()
}

/// Adds to `history` each file under `folder` that is not as `before` has it, named from `prefix`.
pub(in crate::audit::plugin) fn read_new_files(
    history: &mut History,
    (folder, prefix): (&Path, &str),
    before: &BTreeMap<PathBuf, u64>,
) {
    for (path, size) in
        file_sizes(folder).into_iter().filter(|(path, size)| before.get(path) != Some(size))
    {
        let kept: usize = history.files.iter().map(|(_, content)| content.len()).sum();
        let (room, mut content) = ((MAX_KEPT_BYTES - kept) as u64, Vec::new());
        let read = File::open(&path).and_then(|file| file.take(room).read_to_end(&mut content));
        history.is_cut |= read.is_err() || size > room;
        history
            .files
            .push((Path::new(prefix).join(path.strip_prefix(folder).unwrap_or(&path)), content));
    }
}
