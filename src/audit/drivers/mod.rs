//! The drivers that come with the audit. They speak the same protocol as any other.

mod http;
pub mod kandev;
pub mod reference;

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use serde_json::{Map, Value};

use super::Error;
use super::protocol::{Reply, Request, VERSION};

/// A host under a driver's control.
trait Driven: Sized {
    async fn obey(&mut self, request: Request) -> Result<Reply, Error>;
    async fn stop(self);
}

/// Answers requests on standard input until it ends. `start` gives the host, and its name and
/// version, from the scratch folder and the agent.
async fn serve<H: Driven>(
    start: impl AsyncFnOnce(&Path, &Path) -> Result<(H, Value), Error>,
) -> Result<(), Error> {
    let Some(Request::Start { protocol: VERSION, folder, agent }) = receive().await? else {
        return Err(format!("the first request must be \"start\", of protocol {VERSION}").into());
    };
    let (mut host, started) = match start(&folder, &agent).await {
        Ok(started) => started,
        Err(error) => return send(&Reply::Error(error.to_string())),
    };
    let converse = async {
        send(&Reply::Ok(started))?;
        while let Some(request) = receive().await? {
            send(
                &host.obey(request).await.unwrap_or_else(|error| Reply::Error(error.to_string())),
            )?;
        }
        Ok(())
    };
    let conversed = converse.await;
    host.stop().await;
    conversed
}

async fn receive() -> Result<Option<Request>, Error> {
    let line = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await?.transpose()?;
    Ok(line.map(|line| serde_json::from_str(&line)).transpose()?)
}

fn send(reply: &Reply) -> Result<(), Error> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(reply)?)?)
}

/// Adds `fields` to a plugin's record, which both hosts keep as `ID.yml` under `plugins`.
fn mark(home: &Path, plugin: &str, fields: Map<String, Value>) -> Result<(), Error> {
    let path = home.join(format!("plugins/{plugin}.yml"));
    let mut record = crate::package::Manifest::read(&path)?.document().clone();
    record.extend(fields);
    Ok(fs::write(path, serde_saphyr::to_string(&record)?)?)
}

/// Makes a plugin's configuration file unreadable, or mends it. The damage is real, so that the
/// host's own reader meets it.
fn damage_config(home: &Path, plugin: &str, broken: bool) -> Result<(), Error> {
    const JUNK: &str = "\n]: [";
    let path = home.join(format!("plugins/{plugin}.config.yml"));
    let text = if path.exists() { fs::read_to_string(&path)? } else { String::new() };
    Ok(fs::write(path, if broken { text + JUNK } else { text.replace(JUNK, "") })?)
}

/// The same for a table.
fn damage_table(database: &rusqlite::Connection, table: &str, broken: bool) -> Result<(), Error> {
    let (from, to) = if broken { (table, "damaged") } else { ("damaged", table) };
    Ok(database.execute_batch(&format!("ALTER TABLE {from} RENAME TO {to}"))?)
}
