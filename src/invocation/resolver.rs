//! The resolution order (R4).

use super::{Dependencies, Error, Late, ProfileId, Selection, UtilityAgentOptions};

/// All that the core knows about a plugin (.3).
#[derive(Clone, Debug)]
pub struct Caller {
    /// The plugin's ID.
    pub name: String,
    /// Whether its manifest declares `agent_invoke`.
    pub agent_invoke: bool,
}

/// Makes one caller's utility calls.
#[derive(Clone)]
pub struct Invoker {
    caller: Caller,
    dependencies: Late<Dependencies>,
}

impl Invoker {
    /// `dependencies` may be wired later.
    pub fn new(caller: Caller, dependencies: Late<Dependencies>) -> Self {
        Self { caller, dependencies }
    }

    /// Runs `prompt` on the profile that `options` names, else on the default.
    ///
    /// `on_chosen` hears which profile that is, for a log. Every failure ends the call: none
    /// leads to another profile (.7).
    pub async fn invoke(
        &self,
        prompt: &str,
        options: &[UtilityAgentOptions],
        on_chosen: impl FnOnce(&ProfileId),
    ) -> Result<String, Error> {
        // .6: permission comes before anything is touched.
        if !self.caller.agent_invoke {
            return Err(Error::capability_missing("agent_invoke"));
        }

        // R1: at most one options value.
        let selection = Selection::from_options(options)?;

        // R7: one set of dependencies, read now, serves the whole call.
        let ports = self.dependencies.get().ok_or_else(Error::not_wired)?;

        let id = match selection {
            // .2, R5: an override never reads the default.
            Selection::Override(id) => id,
            // .1, .5, .8, R8: the default is read once, and a failed read is not "no default".
            Selection::Default => {
                let default = ports.default.default_profile().await?;
                default.ok_or_else(Error::no_default)?
            }
        };
        on_chosen(&id);

        // .4, .5: a missing or ineligible profile has no substitute.
        ports.profiles.eligible(&id).await?;

        // .12, R6: the prompt goes in and the text comes out, unchanged.
        ports.runner.run(&self.caller.name, &id, prompt).await
    }
}
