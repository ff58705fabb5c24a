//! The core's [`Runner`] port, on ACP agents.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::sleep;

use super::call;
use super::dispatcher::{Demand, Event};
use super::launcher::Launcher;
use super::limits::Limits;
use super::shell::Shell;
use crate::invocation::{
    DefaultSource, Error, MAX_REQUEST_BYTES, ProfileId, ProfileSource, Runner,
};

const TEND_INTERVAL: Duration = Duration::from_secs(1);

/// The [`Runner`] that starts ACP agents. Dropping it ends them.
pub struct AcpRunner {
    shell: Arc<Shell>,
    time_limit: Duration,
}

impl AcpRunner {
    /// A runner that looks profiles up in `profiles`, and whose agents work under `folder`.
    pub fn new(profiles: Arc<dyn ProfileSource>, limits: &Limits, folder: PathBuf) -> Self {
        let shell = Shell::new(profiles, limits, Launcher::new(folder));
        Self { shell: shell.into(), time_limit: limits.timeout }
    }

    /// Keeps a spare for the default and ends those that are out of date, until dropped.
    ///
    /// This only frees memory and saves time. Without it, no call would get such a spare either.
    pub async fn tend_spares(&self, default: &dyn DefaultSource) {
        while let Some(profiles) = self.shell.spare_profiles() {
            for id in profiles {
                self.shell.review(id, Demand::None).await;
            }
            if let Ok(Some(id)) = default.default_profile().await {
                self.shell.review(id, Demand::Default).await;
            }
            sleep(TEND_INTERVAL).await;
        }
    }

    /// Fails every call from now on, those in flight included, and waits until every agent is gone.
    pub async fn shutdown(&self) {
        self.shell.handle(Event::Shutdown);
        self.shell.launcher.work.close();
        self.shell.launcher.work.wait().await;
    }
}

impl Drop for AcpRunner {
    fn drop(&mut self) {
        self.shell.handle(Event::Shutdown);
    }
}

#[async_trait]
impl Runner for AcpRunner {
    async fn run(&self, caller: &str, profile: &ProfileId, prompt: &str) -> Result<String, Error> {
        if prompt.is_empty() {
            return Err(Error::empty_prompt());
        }
        if prompt.len() > MAX_REQUEST_BYTES {
            return Err(Error::too_large());
        }
        call::run(&self.shell, caller, profile, prompt, self.time_limit).await
    }
}
