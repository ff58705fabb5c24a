//! Reads a JSON file that states its version.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::audit::Error;

/// The version is read first, so that a newer file is refused as such and not for its fields.
pub(super) fn parse<T: DeserializeOwned>(text: &str, newest: u32) -> Result<T, Error> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object with a version")]
    struct Versioned {
        version: u32,
    }
    let Versioned { version } = serde_json::from_str(text)?;
    if !(1..=newest).contains(&version) {
        return Err(
            format!("it has version {version}, and this program reads 1 to {newest}").into()
        );
    }
    Ok(serde_json::from_str(text)?)
}
