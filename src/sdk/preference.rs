//! A plugin's saved choice of profile (.9).

use serde_json::Value;

use super::{Error, Host, Reason, UtilityAgentOptions};

/// Reads the configuration property `name` as the options of a utility call.
///
/// An absent, null or empty value selects the default. A failed read or a value that is not text
/// is an error, so that the default never runs in place of a saved choice (R12).
pub async fn preference(host: &dyn Host, name: &str) -> Result<UtilityAgentOptions, Error> {
    match host.get_config().await?.remove(name) {
        None | Some(Value::Null) => Ok(UtilityAgentOptions::default()),
        Some(Value::String(profile_id)) => Ok(UtilityAgentOptions { profile_id }),
        Some(_) => Err(Error::new(
            Reason::InvalidPreference,
            format!("configuration property {name:?} must be a string"),
        )),
    }
}
