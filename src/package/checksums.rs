//! A package's `checksums.txt`: `sha256  path` for every other file.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::Error;
use super::error::At;
use super::names::{confined, is_macos_metadata};

pub(super) const FILE: &str = "checksums.txt";
/// A signature of the list, which therefore cannot be in it. This host checks no signatures.
pub(super) const SIGNATURE: &str = "checksums.txt.sig";

/// The SHA-256 of each file, by its path within the package.
pub(super) type Digests = BTreeMap<PathBuf, [u8; 32]>;

pub(super) fn write(digests: &Digests) -> String {
    let line =
        |(path, digest): (&PathBuf, _)| format!("{}  {}\n", hex::encode(digest), path.display());
    digests.iter().map(line).collect()
}

/// Checks that `listing` names exactly the files in `actual`, with their digests. A signature and
/// macOS's metadata are excused: those of them that it does not vouch for are returned.
pub(super) fn verify(listing: &str, actual: &Digests) -> Result<Vec<PathBuf>, Error> {
    let is_excused = |path: &Path| path == SIGNATURE || is_macos_metadata(path);
    let mut unlisted: BTreeMap<_, _> = actual.iter().collect();
    unlisted.remove(&PathBuf::from(FILE));
    let lines = listing.trim_start_matches('\u{feff}').lines().zip(1..);
    for (line, number) in lines.filter(|(line, _)| !line.trim().is_empty()) {
        let malformed = || format!("line {number} is not `SHA256  PATH`");
        let (path, digest) = parse_line(line).ok_or_else(malformed).at(FILE)?;
        match actual.get(&path) {
            Some(found) if *found == digest => unlisted.remove(&path),
            _ if is_excused(&path) => None,
            Some(_) => return Err(Error::file(path, format!("does not match its line in {FILE}"))),
            None => return Err(Error::file(path, format!("is in {FILE} but not in the package"))),
        };
    }
    match unlisted.keys().find(|path| !is_excused(path)) {
        Some(path) => Err(Error::file(path, format!("is not listed in {FILE}"))),
        None => Ok(unlisted.into_keys().cloned().collect()),
    }
}

fn parse_line(line: &str) -> Option<(PathBuf, [u8; 32])> {
    let (digest, path) = line.trim().split_once(' ')?;
    // `sha256sum` marks text mode with a second space and binary mode with a star.
    let path = path.strip_prefix([' ', '*']).unwrap_or(path);
    Some((confined(Path::new(path))?, hex::decode(digest).ok()?.try_into().ok()?))
}

/// Copies all of `from`, and returns its SHA-256.
pub(super) fn copy_hashed(mut from: impl Read, mut to: impl Write) -> io::Result<[u8; 32]> {
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 64 << 10]);
    while let count @ 1.. = from.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
        to.write_all(&buffer[..count])?;
    }
    Ok(hasher.finalize().into())
}
