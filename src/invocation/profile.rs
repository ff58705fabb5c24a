//! Agent profiles, and which of them may run a utility call.

use std::collections::BTreeMap;
use std::fmt;

/// A profile's ID: any text but the empty one, never trimmed or normalised (R2).
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProfileId(String);

impl ProfileId {
    /// `None` for the empty string, which names no profile.
    pub fn new(id: impl Into<String>) -> Option<Self> {
        let id = id.into();
        (!id.is_empty()).then_some(Self(id))
    }

    /// The ID exactly as it was given.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Says which agent, model and mode run a call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Profile {
    /// What a call or the default names it by.
    pub id: ProfileId,
    /// How to start and set up the agent.
    pub agent: Agent,
    /// Whether the operator lets it run.
    pub enabled: bool,
    /// The workspace that it belongs to. `None` is global.
    pub workspace: Option<String>,
    /// Whether it hands a terminal straight to the agent.
    pub cli_passthrough: bool,
    /// Whether its agent can give a one-off completion.
    pub inference_capable: bool,
    /// Its store changes this at every write, even one that restores an earlier definition.
    pub revision: i64,
}

impl Profile {
    /// An eligible profile.
    pub fn new(id: ProfileId, agent: Agent) -> Self {
        Self {
            id,
            agent,
            enabled: true,
            workspace: None,
            cli_passthrough: false,
            inference_capable: true,
            revision: 0,
        }
    }

    /// Why it may not run utility calls, or `None` if it is eligible.
    pub fn ineligibility(&self) -> Option<&'static str> {
        if !self.enabled {
            Some("disabled")
        } else if self.workspace.is_some() {
            Some("belongs to a workspace")
        } else if self.cli_passthrough {
            Some("CLI passthrough")
        } else if !self.inference_capable {
            Some("not inference-capable")
        } else {
            None
        }
    }
}

/// An ACP agent and its settings.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Agent {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// Variables added to the host's environment.
    pub env: BTreeMap<String, String>,
    /// `None` leaves the agent's own choice.
    pub model: Option<String>,
    /// `None` leaves the agent's own choice.
    pub mode: Option<String>,
    /// Whether the agent may use its tools, hooks and MCP servers. A prompt can then read the
    /// operator's files and run commands.
    pub allow_tools: bool,
    /// The log-in method to use if the agent asks for one. `None` leaves the agent's own default.
    pub auth_method: Option<String>,
}

/// Leaves out arguments and the values of variables, which may be API keys.
impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent")
            .field("program", &self.command.first())
            .field("env", &self.env.keys())
            .field("model", &self.model)
            .field("mode", &self.mode)
            .field("allow_tools", &self.allow_tools)
            .finish_non_exhaustive()
    }
}
