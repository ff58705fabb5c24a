//! The home folder: all that one operator has stored.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::net::SocketAddr;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::host::claim::{self, Claim};
use crate::host::plugins::{self, Store};
use crate::host::settings::Settings;
use crate::host::{agents_folder, ownership};
use crate::invocation::Error;

const TOKEN: &str = "token";

/// A home folder.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    /// Opens the folder at `path`, creating it for this user alone if there is none.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let home = Self(std::path::absolute(path)?);
        ownership::check(&home.0).map_err(|error| home.about("", error))?;
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&home.0);
        made.map_err(|error| home.about("", error))?;
        Ok(home)
    }

    /// The profiles and the default.
    pub fn settings(&self) -> Result<Settings, Error> {
        let path = self.0.join("settings.db");
        // A new file would turn a running host's storage failure into "no default" (R8).
        if !path.exists() && self.running_host().map_err(Error::storage)?.is_some() {
            let cause = "is missing; restore it, or stop the running host to start anew";
            return Err(Error::storage(self.about("settings.db", cause)));
        }
        Settings::open(&path)
    }

    /// The installed plugins.
    pub fn plugins(&self) -> Result<Store, plugins::Error> {
        Store::open(&self.0.join("plugins"))
    }

    /// The folder under which agents work. It lies in this home only if the user has no better
    /// place, since a home may be part of a project.
    pub(super) fn agents_folder(&self) -> io::Result<PathBuf> {
        agents_folder::choose(self.0.join("agents"))
    }

    /// The secret that authenticated requests carry. It is made at first use.
    pub fn token(&self) -> io::Result<String> {
        let read_or_make = || {
            let mut file = self.private_file(TOKEN)?;
            // So that no other process reads half a token, or makes a second.
            file.lock()?;
            let stored = io::read_to_string(&file)?;
            if !stored.trim().is_empty() {
                return Ok(stored.trim().to_owned());
            }
            let mut secret = [0; 32];
            getrandom::fill(&mut secret)?;
            let token = hex::encode(secret);
            file.write_all(format!("{token}\n").as_bytes()).map(|()| token)
        };
        read_or_make().map_err(|error| self.about(TOKEN, error))
    }

    /// The address of the host that is running on this folder, if one is.
    pub fn running_host(&self) -> io::Result<Option<SocketAddr>> {
        claim::running_host(&self.0).map_err(|error| self.about("", error))
    }

    /// Becomes this folder's one running host.
    pub(super) fn claim(&self) -> io::Result<Claim> {
        Claim::take(&self.0).map_err(|error| self.about("", error))
    }

    fn private_file(&self, name: &str) -> io::Result<File> {
        OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(self.0.join(name))
    }

    fn about(&self, name: &str, cause: impl std::fmt::Display) -> io::Error {
        io::Error::other(format!("{}: {cause}", self.0.join(name).display()))
    }
}
