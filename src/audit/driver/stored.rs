//! Edits what a host has stored, where it offers no other way.

use std::fs;
use std::path::Path;

use rusqlite::Connection;
use serde_json::{Map, Value};

use crate::audit::Error;

/// Adds `fields` to a plugin's record, which both hosts keep as `ID.yml` under `plugins`.
pub(super) fn mark(home: &Path, plugin: &str, fields: Map<String, Value>) -> Result<(), Error> {
    let path = home.join(format!("plugins/{plugin}.yml"));
    let mut record = crate::package::Manifest::read(&path)?.document().clone();
    record.extend(fields);
    Ok(fs::write(path, serde_saphyr::to_string(&record)?)?)
}

/// Makes a plugin's configuration file unreadable, or mends it. The damage is real, so that the
/// host's own reader meets it.
pub(super) fn damage_config(home: &Path, plugin: &str, broken: bool) -> Result<(), Error> {
    const JUNK: &str = "\n]: [";
    let path = home.join(format!("plugins/{plugin}.config.yml"));
    let text = if path.exists() { fs::read_to_string(&path)? } else { String::new() };
    Ok(fs::write(path, if broken { text + JUNK } else { text.replace(JUNK, "") })?)
}

/// The same for a table.
pub(super) fn damage_table(database: &Connection, table: &str, broken: bool) -> Result<(), Error> {
    let (from, to) = if broken { (table, "damaged") } else { ("damaged", table) };
    Ok(database.execute_batch(&format!("ALTER TABLE {from} RENAME TO {to}"))?)
}

/// The same for one column, for a host that stops serving when it finds a table missing.
pub(super) fn damage_column(
    database: &Connection,
    (table, column): (&str, &str),
    broken: bool,
) -> Result<(), Error> {
    let (from, to) = if broken { (column, "damaged") } else { ("damaged", column) };
    Ok(database.execute_batch(&format!("ALTER TABLE {table} RENAME COLUMN {from} TO {to}"))?)
}

/// Puts a view in a table's place that never gives a row, or puts the table back.
pub(super) fn stall_table(database: &Connection, table: &str, stalled: bool) -> Result<(), Error> {
    let endless =
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";
    let change = match stalled {
        true => format!(
            "ALTER TABLE {table} RENAME TO stalled; CREATE VIEW {table} AS SELECT * FROM stalled WHERE ({endless})"
        ),
        false => format!("DROP VIEW {table}; ALTER TABLE stalled RENAME TO {table}"),
    };
    Ok(database.execute_batch(&format!("BEGIN IMMEDIATE; {change}; COMMIT"))?)
}
