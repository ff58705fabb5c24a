//! The database file: its schema, its version and the connections to it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, OpenFlags, Params, TransactionBehavior};

use crate::invocation::Error;

const VERSION: i64 = 2;
const VERSION_1: &str = "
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
/// Stored profiles become tool-free. Older programs refuse the file, as they would allow tools.
const VERSION_1_TO_2: &str = "
    ALTER TABLE profiles ADD COLUMN allow_tools INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE profiles ADD COLUMN auth_method TEXT;
    PRAGMA user_version = 2;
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

    /// Runs `query` on this thread, which takes microseconds. A lock is waited for asynchronously.
    pub(super) async fn read<T>(
        &self,
        query: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        let since = Instant::now();
        loop {
            match self.try_read(&query) {
                Err(cause) if is_busy(&*cause) && since.elapsed() < LOCK_WAIT => {}
                result => return result.map_err(|cause| self.failure(cause)),
            }
            tokio::time::sleep(since.elapsed() / 4).await;
        }
    }

    /// The connection is kept only while it works and the file is the same, so a mended file is
    /// picked up.
    fn try_read<T>(&self, query: impl Fn(&Connection) -> rusqlite::Result<T>) -> Fallible<T> {
        let mut reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = reader.take();
        let stamp = Stamp::of(&self.path)?;
        let connection = match kept.filter(|(_, seen)| *seen == stamp) {
            Some((connection, _)) => connection,
            None => self.connect(Duration::ZERO)?,
        };
        let value = query(&connection)?;
        *reader = Some((connection, stamp));
        Ok(value)
    }

    /// Runs one statement, and returns how many rows it changed.
    pub(super) fn write(&self, statement: &str, values: impl Params) -> Result<usize, Error> {
        let write = || -> Fallible<usize> {
            let connection = self.connect(LOCK_WAIT)?;
            let changed = connection.execute(statement, values)?;
            checkpoint(&connection);
            Ok(changed)
        };
        write().map_err(|cause| self.failure(cause))
    }

    fn connect(&self, lock_wait: Duration) -> Fallible<Connection> {
        // Without CREATE: a file that has vanished is a failure, not empty settings (R8).
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = Connection::open_with_flags(&self.path, flags)?;
        connection.busy_timeout(lock_wait)?;
        // Removed profiles may have held API keys.
        connection.pragma_update(None, "secure_delete", true)?;
        match version_of(&connection)? {
            VERSION => Ok(connection),
            1 => Ok(migrate(&mut connection).map(|()| connection)?),
            ..1 => Err("not a settings database; restore it, or remove it to start anew".into()),
            newer => Err(format!("schema version {newer} needs a newer utility-host").into()),
        }
    }

    /// SQLite's "I/O error" hides the system's own, such as a full disk. A trial write shows it.
    fn failure(&self, cause: Box<dyn std::error::Error + Send + Sync>) -> Error {
        let code = cause.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
        let is_vague = matches!(code, Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen));
        let write_in = |folder| tempfile::tempfile_in(folder)?.write_all(&[0; 32 << 10]);
        let detail = self.path.parent().filter(|_| is_vague).and_then(|it| write_in(it).err());
        let detail = detail.map(|error| format!(": {error}")).unwrap_or_default();
        Error::storage(format_args!("{}: {cause}{detail}", self.path.display()))
    }
}

fn version_of(connection: &Connection) -> rusqlite::Result<i64> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

fn migrate(connection: &mut Connection) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have been first.
    if version_of(&transaction)? == 1 {
        transaction.execute_batch(VERSION_1_TO_2)?;
    }
    transaction.commit()?;
    checkpoint(connection);
    Ok(())
}

/// Makes a copy of the one file a whole backup, even while a host has it open. A change is already
/// safe in the log if this cannot finish.
fn checkpoint(connection: &Connection) {
    let _ = connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
}

fn is_busy(cause: &(dyn std::error::Error + 'static)) -> bool {
    let code = cause.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    code == Some(ErrorCode::DatabaseBusy)
}

/// Builds the file under another name, so that no process ever sees half a schema. It is private
/// from its first byte, and SQLite gives its log files the same mode.
fn create(path: &Path) -> Fallible<()> {
    let folder = path.parent().filter(|p| !p.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    let connection = Connection::open(draft.path())?;
    connection.pragma_update(None, "synchronous", "OFF")?;
    connection.execute_batch(VERSION_1)?;
    connection.execute_batch(VERSION_1_TO_2)?;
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
