//! Puts a plugin's files into an empty folder, and checks them. After an error the caller discards
//! that folder. No link is ever made there, so nothing can be written outside it.

use std::cell::Cell;
use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use tar::EntryType;

use super::budget::{Budget, MAX_ENTRIES, MAX_PATH_BYTES};
use super::checksums::{self, Digests, copy_hashed};
use super::error::At;
use super::folder::{self, NOT_PLAIN};
use super::names::confined;
use super::sparse::SparseFile;
use super::{Error, Manifest, yaml};

/// Room for one entry's headers, which `tar` holds in memory.
const MAX_HEADER_BYTES: u64 = 64 << 10;
/// Room in `checksums.txt` for the longest line about each file.
const MAX_LISTING_BYTES: u64 = (MAX_ENTRIES * (MAX_PATH_BYTES + 80)) as u64;

/// Unpacks the package `name`, read from `package`, into `target`.
pub fn unpack(name: &Path, package: impl Read, target: &Path) -> Result<Manifest, Error> {
    let damaged = |error| Error::file(name, format!("is damaged, or not a tar.gz: {error}"));
    let allowance = Cell::new(MAX_HEADER_BYTES);
    let mut archive = tar::Archive::new(Metered(MultiGzDecoder::new(package), &allowance));
    let (mut files, mut budget) = (Files::new(target), Budget::default());
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let sparse = SparseFile::of(&mut entry);
        let (given, bytes) = match &sparse {
            Some(file) => (file.name.clone(), file.bytes.max(entry.size())),
            None => (entry.path().map_err(damaged)?.into_owned(), entry.size()),
        };
        let path = confined(&given).ok_or("leaves the plugin's folder").at(&given)?;
        budget.spend(&path, bytes)?;
        allowance.set(entry.size() + MAX_HEADER_BYTES);
        match entry.header().entry_type() {
            EntryType::Directory | EntryType::XGlobalHeader if entry.size() < MAX_HEADER_BYTES => {}
            EntryType::Regular => {
                let executable = entry.header().mode().map_err(damaged)? & 0o111 != 0;
                match sparse {
                    Some(file) => files.add(&path, file.expand(entry).at(&path)?, executable)?,
                    None => files.add(&path, entry, executable)?,
                }
            }
            _ => return Err(Error::file(path, NOT_PLAIN)),
        }
    }
    files.verify()?;
    files.finish()
}

/// Copies the plugin in `source` into `target`.
///
/// A folder with `checksums.txt` is an unpacked package and is checked as one. From any other,
/// hidden files are left out.
pub fn copy_folder(source: &Path, target: &Path) -> Result<Manifest, Error> {
    // First, so that a wrong folder is refused before it is copied.
    let manifest = source.join(Manifest::FILE);
    Manifest::parse_new(&yaml::read(&manifest).at(&manifest)?).at(&manifest)?;
    let has_checksums = source.join(checksums::FILE).exists();
    let mut files = Files::new(target);
    for file in folder::list(source, |name| !has_checksums && folder::is_hidden(name))? {
        let path = source.join(&file.name);
        files.add(&file.name, File::open(&path).at(&path)?.take(file.bytes), file.executable)?;
    }
    if has_checksums {
        files.verify()?;
    }
    files.finish()
}

struct Files<'a> {
    target: &'a Path,
    digests: Digests,
}

impl<'a> Files<'a> {
    fn new(target: &'a Path) -> Self {
        Self { target, digests: Digests::new() }
    }

    fn add(&mut self, name: &Path, content: impl Read, executable: bool) -> Result<(), Error> {
        if self.digests.contains_key(name) {
            return Err(Error::file(name, "is in the package twice"));
        }
        let path = self.target.join(name);
        fs::create_dir_all(self.target.join(name.with_file_name(""))).at(name)?;
        let mode = if executable { 0o755 } else { 0o644 };
        let file =
            OpenOptions::new().write(true).create_new(true).mode(mode).open(path).at(name)?;
        self.digests.insert(name.into(), copy_hashed(content, &file).at(name)?);
        Ok(())
    }

    /// Checks the files against their list, and removes those that it excuses.
    fn verify(&mut self) -> Result<(), Error> {
        let mut listing = String::new();
        let file = File::open(self.path_of(Path::new(checksums::FILE))?);
        file.and_then(|f| f.take(MAX_LISTING_BYTES).read_to_string(&mut listing))
            .at(checksums::FILE)?;
        for unchecked in checksums::verify(&listing, &self.digests)? {
            fs::remove_file(self.target.join(&unchecked)).at(&unchecked)?;
            self.digests.remove(&unchecked);
        }
        Ok(())
    }

    fn finish(self) -> Result<Manifest, Error> {
        let text = yaml::read(&self.path_of(Path::new(Manifest::FILE))?).at(Manifest::FILE)?;
        let manifest = Manifest::parse_new(&text).at(Manifest::FILE)?;
        // Archives made on Windows carry no mode.
        let executable = manifest.executable()?;
        fs::set_permissions(self.path_of(executable)?, Permissions::from_mode(0o755))
            .at(executable)?;
        Ok(manifest)
    }

    fn path_of(&self, name: &Path) -> Result<std::path::PathBuf, Error> {
        let found = self.digests.contains_key(name).then(|| self.target.join(name));
        found.ok_or("is missing from the plugin's files").at(name)
    }
}

/// A reader that fails once it has used an allowance, which its owner tops up.
struct Metered<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        let left = self.1.get().checked_sub(count as u64);
        self.1.set(left.ok_or_else(|| io::Error::other("an entry's header is too long"))?);
        Ok(count)
    }
}
