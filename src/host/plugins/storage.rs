//! One plugin's state and secrets, in a SQLite database of its own.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use prost::Message;
use prost_types::Struct;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Row};
use tokio::sync::Mutex;

use crate::invocation::{Error, Reason};
use crate::protocol::grpc::pb::StateEntry;

/// The most that one plugin may save.
const MAX_BYTES: u32 = 256 << 20;
const PAGE_BYTES: u32 = 4096;
/// How long to wait for another process's lock.
const LOCK_WAIT: Duration = Duration::from_secs(3);

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS state (
        scope TEXT NOT NULL,
        scope_id TEXT NOT NULL,
        key TEXT NOT NULL,
        value BLOB, -- A protobuf Struct. NULL if the plugin set none.
        updated_at TEXT NOT NULL,
        PRIMARY KEY (scope, scope_id, key)
    ) STRICT;
    CREATE TABLE IF NOT EXISTS secrets (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
";

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Names one piece of state. As in Kandev, any text will do for each part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateKey {
    /// Such as `instance` or `workspace`.
    pub scope: String,
    /// Which workspace, task or agent.
    pub scope_id: String,
    /// The plugin's name for it.
    pub key: String,
}

/// One plugin's state and secrets. Clones share them.
#[derive(Clone)]
pub struct Storage {
    path: Option<PathBuf>,
    connection: Arc<Mutex<Option<Connection>>>,
}

impl Storage {
    /// Empty, and gone with its last clone.
    pub fn in_memory() -> Self {
        Self { path: None, connection: Arc::default() }
    }

    /// In the file at `path`, which is made at first use.
    pub(super) fn in_file(path: PathBuf) -> Self {
        Self { path: Some(path), connection: Arc::default() }
    }

    /// The entry under `key`, if any.
    pub async fn state(&self, key: StateKey) -> Result<Option<StateEntry>, Error> {
        let sql =
            "SELECT key, value, updated_at FROM state WHERE (scope, scope_id, key) = (?, ?, ?)";
        self.run(|db| db.query_row(sql, (key.scope, key.scope_id, key.key), entry).optional()).await
    }

    /// The entries of one scope, sorted by the bytes of their keys.
    pub async fn list_state(&self, scope: String, id: String) -> Result<Vec<StateEntry>, Error> {
        let sql = "SELECT key, value, updated_at FROM state WHERE (scope, scope_id) = (?, ?) ORDER BY key";
        self.run(|db| db.prepare(sql)?.query_map((scope, id), entry)?.collect()).await
    }

    /// Replaces the entry under `key`.
    pub async fn set_state(&self, key: StateKey, value: Option<Struct>) -> Result<(), Error> {
        let sql = "REPLACE INTO state VALUES (?, ?, ?, ?, strftime('%Y-%m-%dT%H:%M:%SZ'))";
        let value = value.map(|value| value.encode_to_vec());
        self.run(|db| db.execute(sql, (key.scope, key.scope_id, key.key, value)).map(drop)).await
    }

    /// Deletes the entry under `key`, if any.
    pub async fn delete_state(&self, key: StateKey) -> Result<(), Error> {
        let sql = "DELETE FROM state WHERE (scope, scope_id, key) = (?, ?, ?)";
        self.run(|db| db.execute(sql, (key.scope, key.scope_id, key.key)).map(drop)).await
    }

    /// The secret under `key`, if any.
    pub async fn secret(&self, key: &str) -> Result<Option<String>, Error> {
        let (sql, key) = ("SELECT value FROM secrets WHERE key = ?", secret_key(key)?);
        self.run(|db| db.query_row(sql, [key], |row| row.get(0)).optional()).await
    }

    /// Replaces the secret under `key`.
    pub async fn set_secret(&self, key: &str, value: String) -> Result<(), Error> {
        let (sql, key) = ("REPLACE INTO secrets VALUES (?, ?)", secret_key(key)?);
        self.run(|db| db.execute(sql, [key, value]).map(drop)).await
    }

    /// Deletes the secret under `key`, if any.
    pub async fn delete_secret(&self, key: &str) -> Result<(), Error> {
        let (sql, key) = ("DELETE FROM secrets WHERE key = ?", secret_key(key)?);
        self.run(|db| db.execute(sql, [key]).map(drop)).await
    }

    /// The value of every secret, so that a message can be cleared of them.
    pub(super) async fn secret_values(&self) -> Result<Vec<String>, Error> {
        let sql = "SELECT value FROM secrets";
        self.run(|db| db.prepare(sql)?.query_map([], |row| row.get(0))?.collect()).await
    }

    /// Runs `query` on another thread, since a write waits for the disk. Queries take their turns
    /// first, so that a burst of them occupies one thread.
    async fn run<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let (storage, mut kept) = (self.clone(), self.connection.clone().lock_owned().await);
        let work = tokio::task::spawn_blocking(move || -> Result<T, Failure> {
            let connection = kept.take().map_or_else(|| storage.open(), Ok)?;
            Ok(query(kept.insert(connection))?)
        });
        work.await.map_err(Error::storage)?.map_err(|cause| {
            let code = cause.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
            if code == Some(ErrorCode::DiskFull) {
                let limit = MAX_BYTES >> 20;
                let message = format!("the disk is full, or the plugin has saved {limit} MiB");
                return Error::new(Reason::Exhausted, message);
            }
            let path = self.path.clone().unwrap_or_default();
            Error::storage(format_args!("{}: {cause}", path.display()))
        })
    }

    fn open(&self) -> Result<Connection, Failure> {
        let connection = match &self.path {
            None => Connection::open_in_memory()?,
            Some(path) => {
                // SQLite would let others read a file of its own making. An existing one is not
                // opened here, since closing it would release this process's locks on it.
                match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
                    Err(error) if !path.exists() => return Err(error.into()),
                    _ => {}
                }
                Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?
            }
        };
        connection.busy_timeout(LOCK_WAIT)?;
        connection.pragma_update(None, "page_size", PAGE_BYTES)?;
        connection.pragma_update(None, "max_page_count", MAX_BYTES / PAGE_BYTES)?;
        // A deleted secret is overwritten, not just unlinked.
        connection.pragma_update(None, "secure_delete", true)?;
        connection.execute_batch(SCHEMA)?;
        Ok(connection)
    }
}

fn entry(row: &Row) -> rusqlite::Result<StateEntry> {
    let value = row.get_ref(1)?.as_blob_or_null()?.map(Struct::decode).transpose();
    let value = value.map_err(rusqlite::types::FromSqlError::other)?;
    Ok(StateEntry { key: row.get(0)?, value, updated_at: row.get(2)? })
}

/// `key`, if Kandev allows it. Its vault's IDs are joined with colons.
fn secret_key(key: &str) -> Result<String, Error> {
    let is_valid = key.len() <= 128
        && key.starts_with(|c: char| c.is_ascii_alphanumeric())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    let invalid = || Error::new(Reason::InvalidRequest, format!("invalid secret key {key:?}"));
    is_valid.then(|| key.into()).ok_or_else(invalid)
}
