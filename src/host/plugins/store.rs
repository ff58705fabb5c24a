//! Installed plugins on disk, in Kandev's layout.
//!
//! `ID.yml` is the record, `ID.config.yml` the configuration, `ID/VERSION/` the files and `ID/data/`
//! the plugin's own. `ID/.storage.db` and `ID/.env.yml` are ours alone, and no version can have
//! their names. Writers hold a lock on the folder, and each change takes effect by one rename.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::{Map, Value};
use walkdir::WalkDir;

use super::{Error, Storage, Variables};
use crate::package::{self, At, Changes, Manifest, is_valid_id, is_valid_version, yaml};
use crate::process::remove_folder;
use crate::protocol::grpc::Config;

const DATA: &str = "data";
/// Ends the name of the folder for a version that is installed over itself.
const REINSTALLED: &str = "+reinstalled";
/// Holds work in progress. Whatever a killed writer left there, the next one removes.
const STAGING: &str = ".staging";

/// The folder of installed plugins.
#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
}

/// An installed plugin.
#[derive(Clone, Debug)]
pub struct Installed {
    /// Its record: the manifest's keys, and any others.
    pub manifest: Manifest,
    /// Whether a host starts it.
    pub enabled: bool,
    /// Where its files are.
    pub folder: PathBuf,
    /// Where it may keep files of its own.
    pub data: PathBuf,
}

impl Store {
    /// Opens the store in `root`, creating the folder if there is none.
    pub fn open(root: &Path) -> Result<Self, Error> {
        DirBuilder::new().recursive(true).mode(0o700).create(root).at(root)?;
        Ok(Self { root: std::path::absolute(root).at(root)? })
    }

    /// The ID of every record, broken or not, in order.
    pub fn ids(&self) -> Result<Vec<String>, Error> {
        let mut ids = Vec::new();
        for entry in fs::read_dir(&self.root).at(&self.root)? {
            let name = entry.at(&self.root)?.file_name();
            let id = name.to_str().and_then(|name| name.strip_suffix(".yml"));
            ids.extend(id.filter(|id| is_valid_id(id)).map(String::from));
        }
        ids.sort();
        Ok(ids)
    }

    /// Reads one plugin's record.
    pub fn get(&self, id: &str) -> Result<Installed, Error> {
        let path = self.existing_record(id)?;
        let manifest = Manifest::read(&path)?;
        if manifest.id() != id {
            return Err(Error::file(path, format!("holds the record of {:?}", manifest.id())));
        }
        let text = |key| manifest.document().get(key).and_then(Value::as_str);
        // Only the last part counts, so that a copy of the store runs the copied files.
        let named = text("install_path").and_then(|path| Path::new(path).file_name()?.to_str());
        let folder = named.filter(|name| is_version_folder(name)).unwrap_or(manifest.version());
        Ok(Installed {
            enabled: text("status") != Some("disabled"),
            folder: self.root.join(id).join(folder),
            data: self.root.join(id).join(DATA),
            manifest,
        })
    }

    /// The plugin as it is now, if it has been installed again since `plugin` was read. The files
    /// that `plugin` names may then be gone.
    pub(super) fn successor(&self, plugin: &Installed) -> Option<Installed> {
        let installed_at = |of: &Installed| of.manifest.document().get("installed_at").cloned();
        self.get(plugin.manifest.id()).ok().filter(|now| installed_at(now) != installed_at(plugin))
    }

    /// Installs or upgrades the plugin in a folder or package, whole or not at all. An upgrade
    /// keeps the configuration, the data, and whether the plugin is disabled.
    pub fn install(&self, source: &Path) -> Result<Installed, Error> {
        let writer = self.lock()?;
        let staged = writer.staging.join("files");
        fs::create_dir(&staged).at(&staged)?;
        let manifest = if source.is_dir() {
            package::copy_folder(source, &staged)?
        } else {
            let package =
                File::open(source).map_err(|e| format!("{e}; give a plugin's folder or package"));
            package::unpack(source, package.at(source)?, &staged)?
        };
        for entry in WalkDir::new(&staged) {
            sync(entry.at(&staged)?.path())?;
        }

        let id = manifest.id();
        let old = self.get(id).ok();
        let mut folder = self.root.join(id).join(manifest.version());
        if old.as_ref().is_some_and(|old| old.folder == folder) {
            // The files in use stay whole until the record points elsewhere.
            folder.as_mut_os_string().push(REINSTALLED);
        }
        let data = self.root.join(id).join(DATA);
        DirBuilder::new().recursive(true).mode(0o700).create(&data).at(&data)?;
        writer.discard(&folder)?;
        fs::rename(&staged, &folder).at(&folder)?;
        sync(&self.root.join(id))?;

        let mut record = manifest.document().clone();
        for (key, value) in old.iter().flat_map(fields_beside_the_manifest) {
            record.entry(key).or_insert(value);
        }
        let now = humantime::format_rfc3339_nanos(SystemTime::now());
        record.insert("status".into(), status(old.is_none_or(|old| old.enabled)));
        record.insert("install_path".into(), folder.to_string_lossy().into());
        record.insert("installed_at".into(), now.to_string().into());
        writer.write(&self.record_path(id), &record)?;
        self.remove_versions(&writer, id, Some(&folder))?;
        self.get(id)
    }

    /// Says whether a host starts the plugin. The record's other fields stay (R14).
    pub fn set_enabled(&self, id: &str, enabled: bool) -> Result<(), Error> {
        let writer = self.lock()?;
        let mut record = self.get(id)?.manifest.document().clone();
        record.insert("status".into(), status(enabled));
        writer.write(&self.record_path(id), &record)
    }

    /// Removes a plugin's record and files. Its configuration, data, state, secrets and
    /// variables stay for a later install.
    pub fn remove(&self, id: &str) -> Result<(), Error> {
        let writer = self.lock()?;
        remove(&self.existing_record(id)?)?;
        self.remove_versions(&writer, id, None)
    }

    /// Deletes all that a removed plugin left. Says whether there was anything.
    pub fn purge(&self, id: &str) -> Result<bool, Error> {
        let _writer = self.lock()?;
        let left = [self.config_path(id), self.root.join(id)];
        if !is_valid_id(id) || self.record_path(id).exists() || !left.iter().any(|p| p.exists()) {
            return Ok(false);
        }
        left.iter().try_for_each(|path| remove(path)).map(|()| true)
    }

    /// Removes what a killed writer left behind.
    pub fn tidy(&self) -> Result<(), Error> {
        self.lock().map(drop)
    }

    /// Reads a plugin's configuration. Only a file that is not there is an empty one (R12).
    pub fn config(&self, plugin: &Manifest) -> Result<Config, Error> {
        read_private(&self.config_path(plugin.id()), yaml::mapping).map(Config)
    }

    /// Applies `changes` to the configuration as it is now, if the result fits the schema.
    pub fn save_config(&self, id: &str, changes: Changes) -> Result<(), Error> {
        let writer = self.lock()?;
        let manifest = self.get(id)?.manifest;
        let mut config = self.config(&manifest)?;
        for (name, change) in changes {
            match change {
                Some(value) => config.insert(name, value),
                None => config.shift_remove(&name),
            };
        }
        manifest.schema().check(&config)?;
        writer.write(&self.config_path(id), &config)
    }

    /// A plugin's state and secrets.
    pub fn storage(&self, plugin: &Manifest) -> Storage {
        Storage::in_file(self.root.join(plugin.id()).join(".storage.db"))
    }

    /// The variables that the operator has given a plugin.
    pub fn variables(&self, plugin: &Manifest) -> Result<Variables, Error> {
        let (path, mut variables) = (self.variables_path(plugin), Variables::default());
        let stored: Option<BTreeMap<String, String>> = read_private(&path, yaml::typed)?;
        for (name, value) in stored.unwrap_or_default() {
            variables.set(&name, &value).map_err(|error| match error {
                Error::Invalid(cause) => Error::file(&path, cause),
                other => other,
            })?;
        }
        Ok(variables)
    }

    /// Applies `edit` to the variables as they are now. If it fails, nothing is saved.
    pub fn edit_variables(
        &self,
        id: &str,
        edit: impl FnOnce(&mut Variables) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let writer = self.lock()?;
        let manifest = self.get(id)?.manifest;
        let mut variables = self.variables(&manifest)?;
        edit(&mut variables)?;
        let mapping = variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
        writer.write(&self.variables_path(&manifest), &mapping)
    }

    fn variables_path(&self, plugin: &Manifest) -> PathBuf {
        self.root.join(plugin.id()).join(".env.yml")
    }

    fn record_path(&self, id: &str) -> PathBuf {
        self.root.join(format!("{id}.yml"))
    }

    fn config_path(&self, id: &str) -> PathBuf {
        self.root.join(format!("{id}.config.yml"))
    }

    fn existing_record(&self, id: &str) -> Result<PathBuf, Error> {
        let path = self.record_path(id);
        if is_valid_id(id) && path.try_exists().at(&path)? {
            return Ok(path);
        }
        Err(Error::NotInstalled(id.into()))
    }

    /// Removes the folders under the plugin's that hold a manifest, but for `kept`.
    fn remove_versions(&self, writer: &Writer, id: &str, kept: Option<&Path>) -> Result<(), Error> {
        for entry in fs::read_dir(self.root.join(id)).into_iter().flatten().flatten() {
            let path = entry.path();
            if entry.file_name() != DATA
                && Some(&*path) != kept
                && path.join(Manifest::FILE).exists()
            {
                writer.discard(&path)?;
            }
        }
        Ok(())
    }

    fn lock(&self) -> Result<Writer, Error> {
        let root = File::open(&self.root).at(&self.root)?;
        root.lock().at(&self.root)?;
        let staging = self.root.join(STAGING);
        remove(&staging)?;
        DirBuilder::new().mode(0o700).create(&staging).at(&staging)?;
        Ok(Writer { root, staging })
    }
}

/// The right to change the store.
struct Writer {
    root: File,
    staging: PathBuf,
}

impl Writer {
    /// Replaces a file with a private one.
    fn write(&self, path: &Path, mapping: &Map<String, Value>) -> Result<(), Error> {
        let text = yaml::write(mapping).at(path)?;
        let mut draft = tempfile::NamedTempFile::new_in(&self.staging).at(path)?;
        draft.write_all(text.as_bytes()).and_then(|()| draft.as_file().sync_all()).at(path)?;
        draft.persist(path).at(path)?;
        Ok(self.root.sync_all().at(path)?)
    }

    /// Moves a version's folder, if there is one, into staging. Removed in place, a kill would leave
    /// half of it, which nothing would know for a version once its manifest was gone.
    fn discard(&self, folder: &Path) -> Result<(), Error> {
        let bin = tempfile::tempdir_in(&self.staging).at(folder)?;
        match fs::rename(folder, bin.path().join("old")) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(Error::file(folder, error))
            }
            _ => Ok(()),
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let _ = remove(&self.staging);
        // Closing would not do while a child that another thread is starting shares the descriptor.
        let _ = self.root.unlock();
    }
}

/// Parses a file that may hold secrets. One that is not there gives the default.
fn read_private<T: Default>(
    path: &Path,
    parse: impl FnOnce(&[u8]) -> Result<T, serde_saphyr::Error>,
) -> Result<T, Error> {
    let text = match yaml::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => {
            return Ok(T::default());
        }
        read => read.at(path)?,
    };
    // The parser's own words may quote a secret (R15).
    parse(&text).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line());
        Error::file(path, format!("line {line}: not valid YAML of the form `key: value`"))
    })
}

/// What a record holds that did not come from its manifest, such as old markers (R14).
fn fields_beside_the_manifest(plugin: &Installed) -> Map<String, Value> {
    let shipped = Manifest::read(&plugin.folder.join(Manifest::FILE)).ok();
    let mut fields = plugin.manifest.document().clone();
    fields.retain(|key, _| {
        !Manifest::KEYS.contains(&key.as_str())
            && !shipped.as_ref().is_some_and(|manifest| manifest.document().contains_key(key))
    });
    fields
}

fn is_version_folder(name: &str) -> bool {
    is_valid_version(name) || name.strip_suffix(REINSTALLED).is_some_and(is_valid_version)
}

fn status(enabled: bool) -> Value {
    if enabled { "active" } else { "disabled" }.into()
}

fn sync(path: &Path) -> Result<(), Error> {
    Ok(File::open(path).and_then(|file| file.sync_all()).at(path)?)
}

fn remove(path: &Path) -> Result<(), Error> {
    match if path.is_dir() { remove_folder(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::file(path, error)),
        _ => Ok(()),
    }
}
