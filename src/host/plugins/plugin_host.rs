//! The in-process [`Host`] of one caller.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;

use super::{Activity, Catalog, Store, Wiring};
use crate::invocation::{Caller, Error, Invoker, Profile, ProfileId, Reason, UtilityAgentOptions};
use crate::package::{Manifest, is_vault_reference};
use crate::protocol::grpc::pb::{AgentProfile, ListAgentProfilesResponse, Page, PageInfo};
use crate::protocol::grpc::{Config, Host};

const DEFAULT_PAGE: usize = 50;
const MAX_PAGE: usize = 200;

/// Answers one caller. Its configuration is here for `GetConfig` alone: the [`Invoker`] that picks
/// the profile has no way to read it (.3).
pub struct PluginHost {
    name: String,
    invoker: Invoker,
    manifest: Option<Arc<Manifest>>,
    store: Store,
    catalog: Arc<dyn Catalog>,
    activity: Activity,
}

impl PluginHost {
    /// The host of `caller`. With no manifest it has an empty configuration.
    pub fn new(
        caller: Caller,
        manifest: Option<Arc<Manifest>>,
        wiring: &Wiring,
        activity: Activity,
    ) -> Self {
        Self {
            name: caller.name.clone(),
            invoker: Invoker::new(caller, wiring.dependencies.clone()),
            manifest,
            store: wiring.store.clone(),
            catalog: wiring.catalog.clone(),
            activity,
        }
    }
}

#[async_trait]
impl Host for PluginHost {
    async fn invoke_utility_agent(
        &self,
        prompt: &str,
        options: &[UtilityAgentOptions],
    ) -> Result<String, Error> {
        let mut call = self.activity.begin();
        let mut line = LogLine {
            plugin: &self.name,
            is_override: options.iter().any(|option| !option.profile_id.is_empty()),
            profile: None,
            outcome: Reason::Cancelled.name(),
            since: Instant::now(),
        };
        let result =
            self.invoker.invoke(prompt, options, |id| line.profile = Some(id.clone())).await;
        line.outcome = result.as_ref().map_or_else(|error| error.reason().name(), |_| "OK");
        call.has_succeeded = result.is_ok();
        result
    }

    async fn get_config(&self) -> Result<Config, Error> {
        let Some(manifest) = &self.manifest else { return Ok(Config::default()) };
        let config = self.store.config(manifest).map_err(Error::storage)?;
        match config.iter().find(|(_, value)| is_vault_reference(value)) {
            None => Ok(config),
            Some((name, _)) => Err(Error::new(
                Reason::Misconfigured,
                format!("{name:?} is an unresolved reference to Kandev's vault; set it again"),
            )),
        }
    }

    async fn list_agent_profiles(&self, page: Page) -> Result<ListAgentProfilesResponse, Error> {
        let limit = match usize::try_from(page.limit) {
            Ok(limit @ 1..) => limit.min(MAX_PAGE),
            _ => DEFAULT_PAGE,
        };
        let found = self.catalog.eligible(&page.cursor, limit + 1).await?;
        let has_more = found.len() > limit;
        let profiles: Vec<_> = found.into_iter().take(limit).map(listed).collect();
        let last = profiles.last().filter(|_| has_more);
        let next_cursor = last.map(|profile| profile.id.clone()).unwrap_or_default();
        Ok(ListAgentProfilesResponse {
            profiles,
            page_info: Some(PageInfo { next_cursor, has_more }),
        })
    }
}

/// Leaves out the arguments and the environment, which may hold API keys.
fn listed(profile: Profile) -> AgentProfile {
    let id = profile.id.as_str();
    let program = profile.agent.command.first().and_then(|path| path.rsplit('/').next());
    AgentProfile {
        id: id.into(),
        agent_id: program.unwrap_or_default().into(),
        display_name: id.into(),
        name: id.into(),
        model: profile.agent.model.unwrap_or_default(),
        mode: profile.agent.mode.unwrap_or_default(),
    }
}

/// The one log line of a call, written on drop so that a cancelled call has one too. It has no
/// access to the prompt (R15).
struct LogLine<'a> {
    plugin: &'a str,
    is_override: bool,
    profile: Option<ProfileId>,
    outcome: &'static str,
    since: Instant,
}

impl Drop for LogLine<'_> {
    fn drop(&mut self) {
        let profile = self.profile.as_ref().map_or("", ProfileId::as_str);
        tracing::info!(
            plugin = self.plugin,
            selection = if self.is_override { "override" } else { "default" },
            profile = &profile[..profile.floor_char_boundary(256)],
            outcome = self.outcome,
            time = ?self.since.elapsed(),
            "invocation",
        );
    }
}
