//! All that the core can reach. No port offers a plugin's configuration (.3) or a directory (.12).

use std::sync::Arc;

use async_trait::async_trait;

use super::{Error, Profile, ProfileId};

/// The operator's default.
#[async_trait]
pub trait DefaultSource: Send + Sync {
    /// The default of this moment. A failed read is an error, never `None` (R8).
    async fn default_profile(&self) -> Result<Option<ProfileId>, Error>;
}

/// The profiles.
#[async_trait]
pub trait ProfileSource: Send + Sync {
    /// The profile with exactly this ID. A deleted profile is `None`.
    async fn profile(&self, id: &ProfileId) -> Result<Option<Profile>, Error>;
}

impl dyn ProfileSource {
    /// The profile, if it may run now. Both the resolver and the runner ask (.4, R9).
    pub async fn eligible(&self, id: &ProfileId) -> Result<Profile, Error> {
        match self.profile(id).await? {
            None => Err(Error::profile_not_found(id)),
            Some(found) if found.ineligibility().is_some() => Err(Error::profile_ineligible(id)),
            Some(found) => Ok(found),
        }
    }
}

/// Runs completions.
#[async_trait]
pub trait Runner: Send + Sync {
    /// Checks that `profile` is still eligible (R9), then runs `prompt` on it. It may try again on
    /// the same profile only if nothing came of the first attempt, and never on another (.7).
    /// `caller` is only for sharing agents fairly.
    async fn run(&self, caller: &str, profile: &ProfileId, prompt: &str) -> Result<String, Error>;
}

/// The three ports, wired as one set.
#[derive(Clone)]
pub struct Dependencies {
    /// Read once by a default call, and never by an override.
    pub default: Arc<dyn DefaultSource>,
    /// Says whether the chosen profile may run.
    pub profiles: Arc<dyn ProfileSource>,
    /// Runs it.
    pub runner: Arc<dyn Runner>,
}
