//! Drives a throwaway Kandev: through its API where it has one, else through its stored data.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::Path;

use http::StatusCode;
use serde_json::{Map, Value, json};
use tokio::time::sleep;

use super::api::{has_status, variables};
use super::backend::{Backend, Launcher, POLL};
use crate::audit::Error;
use crate::audit::driver::protocol::{Kind, Request, Response, Store};
use crate::audit::driver::serve::{self, Driven};
use crate::audit::driver::stored;

/// Serves the driver protocol on standard input and output, for the Kandev in `binaries`.
pub async fn serve(binaries: &Path) -> Result<(), Error> {
    serve::serve(async |folder: &Path, agent: &Path| {
        let mut launcher = Launcher::new(binaries, agent, folder).await?;
        let backend = launcher.start().await?;
        let version = backend.api.get("/health").await?["version"].clone();
        let version = version.as_str().unwrap_or("unknown").trim_start_matches('v');
        let name = json!({"name": "Kandev", "version": version, "parallel": true});
        let database = rusqlite::Connection::open(launcher.home().join("data/kandev.db"))?;
        Ok((Kandev { database, backend, launcher, log_copied: 0 }, name))
    })
    .await
}

struct Kandev {
    backend: Backend,
    launcher: Launcher,
    database: rusqlite::Connection,
    /// How much of Kandev's log file has gone to standard error.
    log_copied: u64,
}

impl Driven for Kandev {
    async fn handle(&mut self, request: Request) -> Result<Response, Error> {
        // 503 comes from a plugin that is still starting, or for a while after Kandev has seen a
        // stalled table. Nothing has been done then, since a write is always an operation's last
        // request. The audit bounds the wait.
        let response = loop {
            match self.perform(request.clone()).await {
                Err(error) if has_status(&error, StatusCode::SERVICE_UNAVAILABLE) => {
                    sleep(POLL).await
                }
                response => break response,
            }
        };
        self.copy_log()?;
        response
    }

    async fn stop(mut self) {
        self.backend.stop().await;
        // Kandev writes its last lines as it stops. If they cannot be copied, its folder has them.
        let _ = self.copy_log();
    }
}

impl Kandev {
    fn copy_log(&mut self) -> io::Result<()> {
        let mut log = File::open(self.launcher.home().join("logs/backend-logs.log"))?;
        log.seek(io::SeekFrom::Start(self.log_copied))?;
        self.log_copied += io::copy(&mut log, &mut io::stderr())?;
        Ok(())
    }

    async fn perform(&mut self, request: Request) -> Result<Response, Error> {
        let (api, home) = (&self.backend.api, self.launcher.home());
        let profile = |id: &str| format!("/api/v1/agent-profiles/{id}?force=true");
        let cannot = |reason: &str| Ok(Response::Cannot(reason.into()));
        match request {
            Request::Start { .. } => return Err("the host has started already".into()),
            Request::AddProfile { kind: Kind::NoInference, .. } => {
                let why = "Kandev's stand-in agent is always inference-capable";
                return Ok(Response::NotApplicable(why.into()));
            }
            Request::AddProfile { name, kind, model, env } => {
                let (agent, model) = (&self.backend.agent_id, model.unwrap_or_default());
                let passthrough = kind == Kind::CliPassthrough;
                let workspaces = match kind {
                    Kind::InWorkspace => Some(api.get("/api/v1/workspaces").await?),
                    _ => None,
                };
                let id = match api.add_profile(agent, &name, &model, &env, passthrough).await {
                    Err(error) if has_status(&error, StatusCode::INTERNAL_SERVER_ERROR) => {
                        return cannot("Kandev failed to add a profile, three times in a row");
                    }
                    added => added?,
                };
                if let Some(workspaces) = workspaces {
                    let workspace = &workspaces["workspaces"][0];
                    let update = "UPDATE agent_profiles SET workspace_id = ?1 WHERE id = ?2";
                    self.database.execute(update, [workspace["id"].as_str(), Some(&id)])?;
                }
                return Ok(Response::Ok(json!({"id": id})));
            }
            Request::EditProfile { id, model, env } => {
                let change =
                    json!({"model": model.unwrap_or_default(), "env_vars": variables(&env)});
                api.json("PATCH", &profile(&id), change).await?;
            }
            Request::SetEnabled { id, enabled } => {
                api.json("PATCH", &profile(&id), json!({"enabled": enabled})).await?;
            }
            Request::DeleteProfile { id } => {
                drop(api.json("DELETE", &profile(&id), json!({})).await?)
            }
            Request::SetDefault { id } => {
                api.set_default(&id.unwrap_or_default()).await?;
            }
            Request::Install { package, .. } => {
                api.install(&fs::read(package)?).await?;
            }
            Request::Configure { plugin, config } => {
                api.configure(&plugin, config).await?;
            }
            Request::Trigger { plugin, webhook, body } => {
                let path = format!("/api/plugins/{plugin}/webhooks/{webhook}");
                api.send("POST", &path, "text/plain", body.into()).await?;
            }
            Request::Mark { plugin, fields } => stored::mark(&home, &plugin, fields)?,
            Request::Restart { wired: true } => {
                self.backend.stop().await;
                self.backend = self.launcher.start().await?;
            }
            Request::Restart { wired: false } | Request::Wire => {
                return cannot("Kandev cannot be held before it wires its dependencies");
            }
            Request::Break { store: Store::Config, plugin, broken } => {
                stored::damage_config(&home, &plugin, broken)?;
            }
            Request::Break { store, broken, .. } => {
                stored::damage_column(&self.database, column(store), broken)?;
            }
            Request::Stall { store, stalled } => {
                stored::stall_table(&self.database, column(store).0, stalled)?;
            }
            Request::Reads => return cannot("Kandev does not count its reads of settings"),
            Request::Census => return Ok(Response::Ok(self.census()?.into())),
            Request::Unknown => return cannot("no such operation"),
            Request::Guide => return cannot("Kandev's binaries come with no migration guide"),
        }
        Ok(Response::Ok(Value::Null))
    }

    fn census(&self) -> Result<Map<String, Value>, Error> {
        let (database, mut counts) = (&self.database, Map::new());
        for table in ["tasks", "task_sessions", "task_environments"] {
            let query = format!("SELECT count(*) FROM {table}");
            let count: i64 = database.prepare_cached(&query)?.query_one([], |row| row.get(0))?;
            counts.insert(table.into(), count.into());
        }
        let worktrees = fs::read_dir(self.launcher.home().join("tasks"))?.count();
        counts.insert("task folders".into(), worktrees.into());
        Ok(counts)
    }
}

/// A table, and a column that Kandev needs in order to read `store`.
fn column(store: Store) -> (&'static str, &'static str) {
    if store == Store::Default { ("users", "settings") } else { ("agent_profiles", "model") }
}
