//! Makes a package from a folder.

use std::fs::{File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::checksums::{self, Digests, copy_hashed};
use super::error::At;
use super::folder::{self, Listed};
use super::portable;
use super::{Error, Manifest, yaml};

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
    let mut digests = Digests::new();
    for file in &files {
        let path = folder.join(&file.name);
        if file
            .name
            .to_str()
            .is_none_or(|name| name.contains(['\n', '\r', '\\']) || name.trim_end() != name)
        {
            return Err(Error::file(
                path,
                format!("has a name that {} cannot list", checksums::FILE),
            ));
        }
        let open = || File::open(&path).map(|opened| opened.take(file.bytes)).at(&path);
        digests.insert(file.name.clone(), copy_hashed(open()?, io::sink()).at(&path)?);
        let mut header = header(file.bytes, file.executable || is_declared(file));
        archive.append_data(&mut header, &file.name, open()?).at(&path)?;
    }
    let listing = checksums::write(&digests);
    let mut header = header(listing.len() as u64, false);
    archive.append_data(&mut header, checksums::FILE, listing.as_bytes()).at(&output)?;
    archive.into_inner().and_then(GzEncoder::finish).at(&output)?.persist(&output).at(&output)?;
    Ok(output)
}

fn read_portable(path: &Path) -> Result<Manifest, Error> {
    let text = yaml::read(path).at(path)?;
    let manifest = Manifest::parse(&text).at(path)?;
    match &portable::unmet_needs(&yaml::mapping(&text).at(path)?.into())[..] {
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
