//! Chooses the folder under which agents work.
//!
//! Agents read settings and instructions from every folder above their own, and run what those
//! name. So nobody else may be able to write up there, and no project may lie there.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::process::geteuid;

/// Any of these in a folder makes it the root of a project.
const PROJECT_MARKERS: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

/// Makes the best of the user's own places, of which `last_resort` is the least preferred.
pub(super) fn choose(last_resort: PathBuf) -> io::Result<PathBuf> {
    let usual_cache = dirs::home_dir().map(|home| home.join(".cache"));
    let places = [dirs::cache_dir(), usual_cache, dirs::runtime_dir()].into_iter().flatten();
    let places = places.filter(|place| place.is_absolute());
    let mut candidates: Vec<_> =
        places.map(|place| place.join("utility-host/agents")).chain([last_resort]).collect();
    candidates.sort_by_cached_key(|folder| Exposure::of(folder));

    let mut causes = Vec::new();
    for folder in candidates {
        match make_private(&folder) {
            Ok(()) => return Ok(folder),
            Err(cause) => causes.push(format!("{}: {cause}", folder.display())),
        }
    }
    Err(io::Error::other(format!("no folder for agents can be made: {}", causes.join("; "))))
}

/// What an agent would find above a folder, the worst first. Less is better.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Exposure {
    others_can_write: bool,
    in_temporary_folder: bool,
    in_project: bool,
}

impl Exposure {
    fn of(folder: &Path) -> Self {
        // Agents see the path with its links resolved.
        let nearest = folder.ancestors().find_map(|it| it.canonicalize().ok()).unwrap_or_default();
        let is_shared = |it: fs::Metadata| {
            it.mode() & 0o002 != 0 || ![0, geteuid().as_raw()].contains(&it.uid())
        };
        let is_project = |it: &Path| PROJECT_MARKERS.iter().any(|name| it.join(name).exists());
        let temporary = std::env::temp_dir().canonicalize();
        Self {
            others_can_write: nearest.ancestors().any(|it| it.metadata().is_ok_and(is_shared)),
            in_temporary_folder: temporary.is_ok_and(|it| nearest.starts_with(it)),
            in_project: nearest.ancestors().any(is_project),
        }
    }
}

fn make_private(folder: &Path) -> io::Result<()> {
    // Run as root with a user's HOME, this would leave folders that the user cannot enter.
    let nearest = folder.ancestors().find_map(|it| it.metadata().ok());
    if geteuid().is_root() && nearest.is_none_or(|it| it.uid() != 0) {
        return Err(io::Error::other("it belongs to another user"));
    }
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    // This also fails on another user's folder, and on a read-only file system.
    fs::set_permissions(folder, Permissions::from_mode(0o700))
}
