//! What a caller asks for: the default, or one profile.

use super::{Error, ProfileId};

/// The options of one utility call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UtilityAgentOptions {
    /// The profile that must run the call. Empty selects the default.
    pub profile_id: String,
}

impl UtilityAgentOptions {
    /// Options that name a profile.
    pub fn profile(id: impl Into<String>) -> Self {
        let profile_id = id.into();
        Self { profile_id }
    }
}

/// A call's options, parsed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selection {
    /// Whichever profile is the default when the call is made.
    Default,
    /// This profile or none.
    Override(ProfileId),
}

impl Selection {
    /// Accepts zero or one options value (R1).
    pub fn from_options(options: &[UtilityAgentOptions]) -> Result<Self, Error> {
        match options {
            [] => Ok(Self::Default),
            [one] => Ok(ProfileId::new(&one.profile_id).map_or(Self::Default, Self::Override)),
            _ => Err(Error::too_many_options()),
        }
    }
}
