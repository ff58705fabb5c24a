//! The database file: its schema, its version and the connections to it.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, Params};

use crate::invocation::Error;

const VERSION: i64 = 1;
const SCHEMA: &str = "
    CREATE TABLE profiles (
        id TEXT PRIMARY KEY CHECK (id <> ''),
        command TEXT NOT NULL,
        env TEXT NOT NULL,
        model TEXT,
        mode TEXT,
        enabled INTEGER NOT NULL,
        workspace TEXT,
        cli_passthrough INTEGER NOT NULL,
        inference_capable INTEGER NOT NULL,
        revision INTEGER NOT NULL
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE settings (default_profile TEXT) STRICT;
    INSERT INTO settings VALUES (NULL);
    PRAGMA journal_mode = WAL;
";

/// How long to wait for another process's lock.
const LOCK_WAIT: Duration = Duration::from_secs(3);

type Fallible<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub(super) struct Database {
    path: PathBuf,
    reader: Mutex<Option<(Connection, Stamp)>>,
}

impl Database {
    pub(super) fn open(path: &Path) -> Result<Self, Error> {
        let database = Self { path: path.into(), reader: Mutex::default() };
        if !path.exists() {
            create(path).map_err(|cause| database.failure(cause))?;
        }
        Ok(database)
    }

    /// Runs `query` in place, which takes microseconds. If that fails for any reason, it runs again
    /// on a new connection and on a thread that may wait, so a mended file is picked up.
    pub(super) async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        query: impl Fn(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        if let Some(value) = self.read_in_place(&query) {
            return Ok(value);
        }
        let this = self.clone();
        let patient = tokio::task::spawn_blocking(move || -> Fallible<T> {
            let stamp = Stamp::of(&this.path)?;
            let connection = this.connect()?;
            let value = query(&connection)?;
            connection.busy_timeout(Duration::ZERO)?;
            *this.reader.lock().unwrap_or_else(PoisonError::into_inner) = Some((connection, stamp));
            Ok(value)
        });
        patient.await.unwrap_or_else(|panic| Err(panic.into())).map_err(|e| self.failure(e))
    }

    fn read_in_place<T>(&self, query: impl Fn(&Connection) -> rusqlite::Result<T>) -> Option<T> {
        let mut reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        let (connection, stamp) = reader.take()?;
        if Stamp::of(&self.path).ok()? != stamp {
            return None;
        }
        let value = query(&connection).ok()?;
        *reader = Some((connection, stamp));
        Some(value)
    }

    /// Runs one statement, and returns how many rows it changed.
    pub(super) fn write(&self, statement: &str, values: impl Params) -> Result<usize, Error> {
        let write = || -> Fallible<usize> {
            let connection = self.connect()?;
            let changed = connection.execute(statement, values)?;
            // So that a copy of the one file is a whole backup, even while a host has it open.
            // The change is already safe in the log if this cannot finish.
            let _ = connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
            Ok(changed)
        };
        write().map_err(|cause| self.failure(cause))
    }

    fn connect(&self) -> Fallible<Connection> {
        // Without CREATE: a file that has vanished is a failure, not empty settings (R8).
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.path, flags)?;
        connection.busy_timeout(LOCK_WAIT)?;
        // Removed profiles may have held API keys.
        connection.pragma_update(None, "secure_delete", true)?;
        match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            VERSION => Ok(connection),
            ..VERSION => {
                Err("not a settings database; restore it, or remove it to start anew".into())
            }
            newer => Err(format!("schema version {newer} needs a newer utility-host").into()),
        }
    }

    fn failure(&self, cause: impl std::fmt::Display) -> Error {
        Error::storage(format_args!("{}: {cause}", self.path.display()))
    }
}

/// Builds the file under another name, so that no process ever sees half a schema. It is private
/// from its first byte, and SQLite gives its log files the same mode.
fn create(path: &Path) -> Fallible<()> {
    let folder = path.parent().filter(|p| !p.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    let connection = Connection::open(draft.path())?;
    connection.pragma_update(None, "synchronous", "OFF")?;
    connection.pragma_update(None, "user_version", VERSION)?;
    connection.execute_batch(SCHEMA)?;
    connection.close().map_err(|(_, error)| error)?;
    draft.as_file().sync_all()?;
    // Closing a descriptor drops this process's SQLite locks, so close it before anyone holds one.
    match draft.into_temp_path().persist_noclobber(path) {
        Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error.into()),
        _ => Ok(File::open(folder)?.sync_all()?),
    }
}

/// Tells when the file was replaced or damaged behind SQLite's back, which its cache would hide.
#[derive(PartialEq, Eq)]
struct Stamp(u64, u64, i64, i64);

impl Stamp {
    fn of(path: &Path) -> io::Result<Self> {
        let file = fs::metadata(path)?;
        Ok(Self(file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
    }
}
