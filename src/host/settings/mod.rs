//! Profiles and the default, in SQLite. Nothing is cached: each call reads what is stored now.

mod database;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::invocation::{Agent, DefaultSource, Error, Profile, ProfileId, ProfileSource, Reason};
use database::Database;

/// The operator's settings. Several processes may use one file at once. Clones share a connection.
#[derive(Clone)]
pub struct Settings(Arc<Database>);

impl Settings {
    /// Opens the database at `path`, creating it if there is none.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Ok(Self(Arc::new(Database::open(path)?)))
    }

    /// Stores a new profile. It is an error if the ID is taken.
    pub fn add_profile(&self, profile: &Profile) -> Result<(), Error> {
        if self.insert("IGNORE", profile)? == 0 {
            let message = format!("agent profile {:?} already exists", profile.id.as_str());
            return Err(Error::new(Reason::InvalidRequest, message));
        }
        Ok(())
    }

    /// Stores a profile in place of any with its ID.
    pub fn replace_profile(&self, profile: &Profile) -> Result<(), Error> {
        self.insert("REPLACE", profile).map(drop)
    }

    /// Lets a profile run, or stops it from running.
    pub fn set_enabled(&self, id: &ProfileId, enabled: bool) -> Result<(), Error> {
        let update = "UPDATE profiles SET enabled = ?2, revision = random() WHERE id = ?1";
        found(id, self.0.write(update, params![id.as_str(), enabled])?)
    }

    /// Deletes a profile. A default that names it stays, and fails as "not found" (.5).
    pub fn remove_profile(&self, id: &ProfileId) -> Result<(), Error> {
        found(id, self.0.write("DELETE FROM profiles WHERE id = ?1", [id.as_str()])?)
    }

    /// Sets or clears the default. Whether it may run is decided at each call.
    pub fn set_default(&self, id: Option<&ProfileId>) -> Result<(), Error> {
        let update = "UPDATE settings SET default_profile = ?1";
        self.0.write(update, [id.map(ProfileId::as_str)]).map(drop)
    }

    /// Every profile, in order of ID.
    pub async fn profiles(&self) -> Result<Vec<Profile>, Error> {
        self.list("", usize::MAX, |_| true).await
    }

    /// Up to `limit` eligible profiles whose IDs sort after `after`.
    pub async fn eligible_profiles(
        &self,
        after: &str,
        limit: usize,
    ) -> Result<Vec<Profile>, Error> {
        self.list(after, limit, |profile| profile.ineligibility().is_none()).await
    }

    async fn list(
        &self,
        after: &str,
        limit: usize,
        wanted: fn(&Profile) -> bool,
    ) -> Result<Vec<Profile>, Error> {
        let query = |db: &Connection| {
            let mut select =
                db.prepare_cached("SELECT * FROM profiles WHERE id > ?1 ORDER BY id")?;
            let rows = select.query_map([after], profile_from)?;
            rows.filter(|row| row.as_ref().map_or(true, wanted)).take(limit).collect()
        };
        self.0.read(query).await
    }

    fn insert(&self, on_conflict: &str, profile: &Profile) -> Result<usize, Error> {
        let Agent { command, env, model, mode, allow_tools, auth_method } = &profile.agent;
        self.0.write(
            &format!(
                "INSERT OR {on_conflict} INTO profiles VALUES (?,?,?,?,?,?,?,?,?,random(),?,?)"
            ),
            params![
                profile.id.as_str(),
                json!(command).to_string(),
                json!(env).to_string(),
                model,
                mode,
                profile.enabled,
                profile.workspace,
                profile.cli_passthrough,
                profile.inference_capable,
                allow_tools,
                auth_method,
            ],
        )
    }
}

#[async_trait]
impl DefaultSource for Settings {
    async fn default_profile(&self) -> Result<Option<ProfileId>, Error> {
        // The row always exists, so its absence is a failure and not "no default" (R8).
        let query = |db: &Connection| -> rusqlite::Result<Option<String>> {
            db.prepare_cached("SELECT default_profile FROM settings")?
                .query_one([], |row| row.get(0))
        };
        Ok(self.0.read(query).await?.and_then(ProfileId::new))
    }
}

#[async_trait]
impl ProfileSource for Settings {
    async fn profile(&self, id: &ProfileId) -> Result<Option<Profile>, Error> {
        let query = |db: &Connection| {
            let mut select = db.prepare_cached("SELECT * FROM profiles WHERE id = ?1")?;
            select.query_row([id.as_str()], profile_from).optional()
        };
        self.0.read(query).await
    }
}

fn found(id: &ProfileId, rows_changed: usize) -> Result<(), Error> {
    if rows_changed == 0 { Err(Error::profile_not_found(id)) } else { Ok(()) }
}

fn profile_from(row: &Row<'_>) -> rusqlite::Result<Profile> {
    Ok(Profile {
        id: ProfileId::new(row.get::<_, String>(0)?).ok_or_else(|| malformed(0, "id"))?,
        agent: Agent {
            command: json_at(row, 1, "command")?,
            env: json_at(row, 2, "env")?,
            model: row.get(3)?,
            mode: row.get(4)?,
            allow_tools: row.get(10)?,
            auth_method: row.get(11)?,
        },
        enabled: row.get(5)?,
        workspace: row.get(6)?,
        cli_passthrough: row.get(7)?,
        inference_capable: row.get(8)?,
        revision: row.get(9)?,
    })
}

/// serde's own message is dropped, since it may quote an API key.
fn json_at<T: DeserializeOwned>(row: &Row<'_>, column: usize, name: &str) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|_| malformed(column, name))
}

fn malformed(column: usize, name: &str) -> rusqlite::Error {
    let cause = format!("a profile's {name} is malformed");
    rusqlite::Error::FromSqlConversionFailure(column, Type::Text, cause.into())
}
