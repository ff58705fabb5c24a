//! A package, unpacked deep inside a scratch folder so that an escape would land where it is seen.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path};

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use tar::{Archive, EntryType, Header};
use utility_host::package::Manifest;
use utility_host::package::{MAX_BYTES, copy_folder, unpack};
use walkdir::WalkDir;

use crate::fuzz::Input;

const TARGET: &str = "a/b/target";
/// How many `..` it takes to get from the target to the scratch folder.
const DEPTH: usize = 3;
const NAMES: [&str; 12] = [
    "file",
    "folder/file",
    "folder",
    "./file",
    ".hidden",
    "plugin",
    "manifest.yaml",
    "checksums.txt",
    "../escaped",
    "folder/../../escaped",
    "..",
    "",
];

pub(super) fn any_bytes(package: &[u8]) {
    check(tempfile::tempdir().unwrap().path(), package);
}

/// A valid plugin with any further entries, right checksums, and then perhaps some damage.
pub(super) fn generated(input: &mut Input<'_>) {
    let scratch = tempfile::tempdir().unwrap();
    let absolute = scratch.path().join("escaped").into_os_string().into_encoded_bytes();
    let runtime = format!("{{type: binary, executables: {{{}: plugin}}}}", Manifest::platform());
    let manifest = format!("{{id: a, version: '1', api_version: 1, runtime: {runtime}}}");

    let mut tar = Tar::default();
    for (name, content) in [("manifest.yaml", manifest.as_str()), ("plugin", "#!/bin/sh")] {
        if !input.one_in(32) {
            tar.file(name.as_bytes(), content.as_bytes());
        }
    }
    for _ in 0..input.below(5) {
        let name = if input.one_in(16) { &absolute } else { input.word(&NAMES) };
        let (name, content) = (name.repeat(input.pick(&[1, 1, 1, 40])), input.word(&NAMES));
        if !input.one_in(2) {
            tar.file(&name, content);
            continue;
        }
        let mut header = header(EntryType::new(input.pick(b"0512Lx\0gKS36")), &name, content);
        header.set_mode(input.pick(&[0o755, 0o4777, 0]));
        header.set_link_name_literal(input.pick(&NAMES)).unwrap();
        match input.below(4) {
            1 => header.set_size(input.pick(&[0, 512, MAX_BYTES + 1, u64::MAX])),
            2 => header.as_mut_bytes()[input.below(256) * 2 + input.below(2)] = input.byte(),
            _ => {}
        }
        tar.entry(header, content);
    }
    let mut listing = std::mem::take(&mut tar.listing);
    damage(input, &mut listing);
    tar.file(b"checksums.txt", &listing);

    let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
    gzip.write_all(&tar.bytes).unwrap();
    let mut package = gzip.finish().unwrap();
    damage(input, &mut package);
    check(scratch.path(), &package);
}

fn damage(input: &mut Input<'_>, bytes: &mut Vec<u8>) {
    if input.one_in(4) {
        let start = bytes.len() * input.below(256) / 256;
        let end = bytes.len().min(start + input.pick(&[0, 1, 64, 1 << 20]));
        bytes.splice(start..end, input.bytes(16).iter().copied());
    }
}

/// Writes archives that the `tar` crate would refuse to.
#[derive(Default)]
struct Tar {
    bytes: Vec<u8>,
    listing: Vec<u8>,
}

impl Tar {
    fn file(&mut self, name: &[u8], content: &[u8]) {
        if name.len() > 100 {
            self.entry(header(EntryType::GNULongName, b"././@LongLink", name), name);
        }
        self.entry(header(EntryType::Regular, name, content), content);
        self.listing.extend([sha256(content).as_bytes(), b"  ", name, b"\n"].concat());
    }

    fn entry(&mut self, mut header: Header, content: &[u8]) {
        header.set_cksum();
        self.bytes.extend([header.as_bytes(), content].concat());
        self.bytes.resize(self.bytes.len().next_multiple_of(512), 0);
    }
}

fn header(kind: EntryType, name: &[u8], content: &[u8]) -> Header {
    let mut header = Header::new_gnu();
    header.as_old_mut().name.iter_mut().zip(name).for_each(|(slot, byte)| *slot = *byte);
    header.set_entry_type(kind);
    header.set_size(content.len() as u64);
    header.set_mode(0o644);
    header
}

fn sha256(content: &[u8]) -> String {
    hex::encode(Sha256::digest(content))
}

fn check(scratch: &Path, package: &[u8]) {
    if could_leave(scratch, package) {
        return;
    }
    let target = scratch.join(TARGET);
    fs::create_dir_all(&target).unwrap();
    let unpacked = unpack(Path::new("fuzz.tar.gz"), package, &target);

    let (mut files, mut bytes) = (Vec::new(), 0);
    for entry in WalkDir::new(scratch).into_iter().map(Result::unwrap) {
        let (path, metadata) = (entry.path(), entry.metadata().unwrap());
        assert!(path.starts_with(&target) || target.starts_with(path), "{path:?} escaped");
        if !metadata.is_dir() {
            let mode = metadata.permissions().mode();
            assert!(metadata.is_file() && mode & 0o7022 == 0, "{path:?} has mode {mode:o}");
            bytes += metadata.len();
            files.push(entry.into_path());
        }
    }
    assert!(bytes <= MAX_BYTES);

    let Ok(manifest) = unpacked else { return };
    assert!(files.contains(&target.join(manifest.executable().unwrap())));
    let listing = target.join("checksums.txt");
    let digests = fs::read_to_string(&listing).unwrap().to_lowercase();
    for file in files.iter().filter(|file| **file != listing) {
        assert!(digests.contains(&sha256(&fs::read(file).unwrap())), "{file:?} is unchecked");
    }
    copy_folder(&target, &scratch.join("copy")).expect("the unpacked package is refused");
}

/// Whether an unpacker with no guards might write outside `scratch`. Such a package is not run,
/// so that finding a fault cannot harm the machine.
fn could_leave(scratch: &Path, package: &[u8]) -> bool {
    let mut archive = Archive::new(MultiGzDecoder::new(package));
    let mut climbs = 0;
    for entry in archive.entries().unwrap().map_while(Result::ok) {
        for path in [entry.path().ok(), entry.link_name().ok().flatten()].iter().flatten() {
            let ups = path.components().filter(|part| *part == Component::ParentDir).count();
            climbs += ups;
            if climbs > DEPTH || path.is_absolute() && (ups > 0 || !path.starts_with(scratch)) {
                return true;
            }
        }
    }
    false
}
