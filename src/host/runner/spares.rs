//! Agents started before their call, which takes the start off the caller's path.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::Limits;
use super::agent::ReadyAgent;
use super::launcher::Launcher;
use crate::invocation::{DefaultSource, Profile, ProfileSource};

const TEND_INTERVAL: Duration = Duration::from_secs(1);
/// A spare that is not ready by then counts as failed, so that no later call inherits its hang.
const START_WAIT: Duration = Duration::from_mins(1);

struct Spare {
    profile: Profile,
    since: Instant,
    /// A failed start keeps its place until it is taken or expires, so it causes no respawn loop.
    agent: AbortOnDropHandle<Option<ReadyAgent>>,
}

pub(super) struct Spares {
    /// Oldest first. `None` once closed.
    kept: Mutex<Option<Vec<Spare>>>,
    most: usize,
    lifetime: Duration,
    launcher: Launcher,
}

impl Spares {
    pub(super) fn new(limits: &Limits, launcher: Launcher) -> Self {
        Self {
            kept: Mutex::new((limits.max_spares > 0).then(Vec::new)),
            most: limits.max_spares,
            lifetime: limits.spare_lifetime,
            launcher,
        }
    }

    /// A live agent that was started for exactly this definition, if there is one.
    pub(super) async fn take(&self, profile: &Profile) -> Option<ReadyAgent> {
        let spare =
            self.with(|kept| kept.extract_if(.., |s| s.profile.id == profile.id).next())??;
        if spare.profile != *profile {
            return None;
        }
        let mut agent = spare.agent.await.ok()??;
        if !agent.is_alive().await {
            let profile = profile.id.as_str();
            tracing::warn!(profile, "a spare agent did not answer; if this recurs, try --spares 0");
            return None;
        }
        Some(agent)
    }

    /// Starts a spare for `profile` unless it has one.
    pub(super) fn refill(&self, profile: &Profile) {
        self.with(|kept| {
            if kept.iter().any(|spare| spare.profile == *profile) {
                return;
            }
            kept.retain(|spare| spare.profile.id != profile.id);
            if kept.len() == self.most {
                kept.remove(0);
            }
            let (Profile { id, agent, .. }, launcher) = (profile.clone(), self.launcher.clone());
            let start = self.launcher.work.spawn(async move {
                let started = timeout(START_WAIT, ReadyAgent::start(agent, None, &launcher)).await;
                let agent = started.ok().and_then(Result::ok);
                if agent.is_none() {
                    let profile = id.as_str();
                    tracing::warn!(profile, "a spare agent did not start; `invoke` shows why");
                }
                agent
            });
            let agent = AbortOnDropHandle::new(start);
            kept.push(Spare { profile: profile.clone(), since: Instant::now(), agent });
        });
    }

    /// Only frees memory and warms the default: `take` does not rely on it.
    pub(super) async fn tend(
        &self,
        default: &dyn DefaultSource,
        profiles: &(dyn ProfileSource + 'static),
    ) {
        let definitions = |kept: &mut Vec<Spare>| -> Vec<_> {
            kept.iter().map(|spare| spare.profile.clone()).collect()
        };
        while let Some(held) = self.with(definitions) {
            for profile in held {
                if profiles.eligible(&profile.id).await.as_ref() != Ok(&profile) {
                    self.with(|kept| kept.retain(|spare| spare.profile != profile));
                }
            }
            if let Ok(Some(id)) = default.default_profile().await
                && let Ok(profile) = profiles.eligible(&id).await
                // The default displaces no profile that is in use.
                && self.with(|kept| kept.len() < self.most) == Some(true)
            {
                self.refill(&profile);
            }
            sleep(TEND_INTERVAL).await;
        }
    }

    pub(super) fn close(&self) {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    /// Gives access to the spares that have not expired.
    fn with<R>(&self, access: impl FnOnce(&mut Vec<Spare>) -> R) -> Option<R> {
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = kept.as_mut()?;
        kept.retain(|spare| spare.since.elapsed() < self.lifetime);
        Some(access(kept))
    }
}
