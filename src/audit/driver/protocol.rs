//! What the audit and a driver say to each other: one JSON line each way, in turn.
//!
//! `docs/drivers.md` is the reference.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The protocol's version.
pub const VERSION: u32 = 1;

/// What the audit asks of a driver.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
#[expect(missing_docs, reason = "docs/drivers.md describes the fields")]
pub enum Request {
    /// Start an empty host. Gives its `name` and `version`.
    Start { protocol: u32, folder: PathBuf, agent: PathBuf },
    /// Add an enabled profile that runs the agent. Gives its `id`.
    AddProfile { name: String, kind: Kind, model: Option<String>, env: BTreeMap<String, String> },
    /// Replace a profile's model and variables.
    EditProfile { id: String, model: Option<String>, env: BTreeMap<String, String> },
    /// Enable or disable a profile.
    SetEnabled { id: String, enabled: bool },
    /// Delete a profile.
    DeleteProfile { id: String },
    /// Set or clear the default.
    SetDefault { id: Option<String> },
    /// Install and start a plugin, or upgrade it.
    Install { plugin: String, package: PathBuf },
    /// Replace a plugin's configuration, as an operator's Save does.
    Configure { plugin: String, config: Map<String, Value> },
    /// Deliver a webhook.
    Trigger { plugin: String, webhook: String, body: String },
    /// Add fields to a plugin's stored record.
    Mark { plugin: String, fields: Map<String, Value> },
    /// Stop the host and start it on the same data.
    Restart { wired: bool },
    /// Wire the dependencies of a host that was restarted without them.
    Wire,
    /// Make reads of a store fail, or work again.
    Break { store: Store, plugin: String, broken: bool },
    /// Make reads of the default or of profiles hang, or work again.
    Stall { store: Store, stalled: bool },
    /// Gives how often calls have read the `default` and `profiles`.
    Reads,
    /// Gives a count of each thing that a call must not create.
    Census,
    /// Gives the `text` of the migration guide.
    Guide,
    /// Any other operation. The audit sends one, to see that the driver declines it and goes on.
    #[serde(other)]
    Unknown,
}

/// What sort of profile to add.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Global, and fit for utility calls.
    Eligible,
    /// It belongs to a workspace.
    InWorkspace,
    /// It is CLI passthrough.
    CliPassthrough,
    /// Its agent is not inference-capable.
    NoInference,
}

/// Something that a host reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Store {
    /// The default.
    Default,
    /// The profiles.
    Profiles,
    /// One plugin's configuration.
    Config,
}

/// A driver's reply.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    /// It is done.
    Ok(Value),
    /// It is beyond this driver, for this reason, and nothing has changed.
    Cannot(String),
    /// The host cannot be in such a state, for this reason, and nothing has changed.
    NotApplicable(String),
    /// It went wrong, which ends the audit.
    Error(String),
}
