//! Makes a package from a folder.

use std::fs::{File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::budget::Budget;
use super::checksums::{self, Digests, copy_hashed};
use super::error::At;
use super::folder::{self, Listed};
use super::{Error, Manifest, kandev_rules, yaml};

/// Packs `folder` into `output`, by default `ID-VERSION.tar.gz`, and returns that path.
///
/// Hidden files and earlier packages are left out. The same files give the same bytes.
pub fn pack(folder: &Path, output: Option<&Path>) -> Result<PathBuf, Error> {
    let manifest = read_portable(&folder.join(Manifest::FILE))?;
    let prefix = format!("{}-", manifest.id());
    let output =
        output.map_or(format!("{prefix}{}.tar.gz", manifest.version()).into(), PathBuf::from);
    let is_package = |name: &str| name.starts_with(&prefix) && name.ends_with(".tar.gz");
    let mut files = folder::list(folder, |name| {
        folder::is_hidden(name) || name.to_str().is_some_and(is_package)
    })?;
    let earlier = output.canonicalize().ok();
    files.retain(|file| {
        file.name != Path::new(checksums::FILE)
            && file.name != Path::new(checksums::SIGNATURE)
            && folder.join(&file.name).canonicalize().ok() != earlier
    });

    let is_declared = |file: &Listed| manifest.executables().any(|path| path == file.name);
    if !files.iter().any(is_declared) {
        let name = folder.join(manifest.executable()?);
        return Err(Error::file(name, "is named under runtime.executables but missing"));
    }

    let parent = std::path::absolute(&output).at(&output)?.with_file_name("");
    let mode = Permissions::from_mode(0o644);
    let draft = tempfile::Builder::new().permissions(mode).tempfile_in(parent).at(&output)?;
    let mut archive = tar::Builder::new(GzEncoder::new(draft, Compression::default()));
    let (mut digests, mut budget) = (Digests::new(), Budget::default());
    for file in &files {
        let path = folder.join(&file.name);
        // Kandev splits each line of the list at white space.
        if file
            .name
            .to_str()
            .is_none_or(|name| name.contains(|c: char| c.is_whitespace() || c == '\\'))
        {
            return Err(Error::file(
                path,
                "Kandev needs a name in UTF-8, with no space or backslash",
            ));
        }
        budget.spend(&file.name, file.bytes)?;
        let open = || File::open(&path).map(|opened| opened.take(file.bytes)).at(&path);
        digests.insert(file.name.clone(), copy_hashed(open()?, io::sink()).at(&path)?);
        let mut header = header(file.bytes, file.executable || is_declared(file));
        archive.append_data(&mut header, &file.name, open()?).at(&path)?;
    }
    let listing = checksums::write(&digests);
    budget.spend(checksums::FILE.as_ref(), listing.len() as u64)?;
    let mut header = header(listing.len() as u64, false);
    archive.append_data(&mut header, checksums::FILE, listing.as_bytes()).at(&output)?;
    archive.into_inner().and_then(GzEncoder::finish).at(&output)?.persist(&output).at(&output)?;
    Ok(output)
}

fn read_portable(path: &Path) -> Result<Manifest, Error> {
    let text = yaml::read(path).at(path)?;
    let manifest = Manifest::parse_new(&text).at(path)?;
    match &kandev_rules::unmet_needs(&yaml::mapping(&text).at(path)?.into())[..] {
        [] => Ok(manifest),
        needs => Err(Error::file(path, format!("Kandev needs {}", needs.join("; ")))),
    }
}

fn header(bytes: u64, executable: bool) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(tar::EntryType::Regular);
    header.set_size(bytes);
    header.set_mode(if executable { 0o755 } else { 0o644 });
    header
}
