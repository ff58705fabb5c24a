//! A result that a scenario dictates: a value, or a gRPC error.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tonic::Code;

/// A value, or a gRPC error, which is written `{fail: Unavailable, message: ...}`.
#[derive(Clone, Debug, PartialEq)]
pub enum Scripted<T> {
    /// The call succeeds.
    Value(T),
    /// The call fails with this code and message.
    Failure(Code, String),
}

impl<'de, T: serde::de::DeserializeOwned> Deserialize<'de> for Scripted<T> {
    fn deserialize<D: Deserializer<'de>>(yaml: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Failure {
            fail: String,
            message: Option<String>,
        }
        let value = Value::deserialize(yaml)?;
        if value.get("fail").is_none() {
            let value = T::deserialize(value).map_err(|e| format!("{e}; put text in quotes"));
            return value.map(Self::Value).map_err(D::Error::custom);
        }
        let Failure { fail, message } = Failure::deserialize(value).map_err(D::Error::custom)?;
        // gRPC's own spelling is NOT_FOUND, and Go's has Canceled.
        let name = fail.replace('_', "").to_lowercase().replace("canceled", "cancelled");
        let code = (1..=16).map(Code::from_i32).find(|it| format!("{it:?}").to_lowercase() == name);
        let unknown =
            || D::Error::custom(format!("{fail:?} is no gRPC error code, as NotFound is"));
        Ok(Self::Failure(code.ok_or_else(unknown)?, message.unwrap_or("scripted failure".into())))
    }
}
