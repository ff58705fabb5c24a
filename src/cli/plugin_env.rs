//! `plugin env`.

use clap::{Args, Subcommand};

use super::installed::{Named, tell_running_host};
use super::{Outcome, input, output};
use crate::host::Home;
use crate::process::MASK;

#[derive(Args)]
pub(super) struct Command {
    #[command(flatten)]
    name: Named,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Print the variables' names; values may hold passwords, and are masked
    #[command(after_help = "Example:\n  utility-host plugin env notes show")]
    Show,
    /// Set variables, and restart the plugin
    #[command(
        after_help = "Example:\n  utility-host plugin env notes set HTTPS_PROXY=http://127.0.0.1:3128"
    )]
    Set {
        /// A variable and its value; a name alone copies the value that it has now
        #[arg(value_name = "NAME[=VALUE]", required = true)]
        variables: Vec<String>,
    },
    /// Remove variables, and restart the plugin
    #[command(after_help = "Example:\n  utility-host plugin env notes unset HTTPS_PROXY")]
    Unset {
        /// The variables
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
}

impl Command {
    pub(super) async fn run(self, home: &Home) -> Outcome {
        let (store, id) = (home.plugins()?, &self.name.id);
        let saved = store.variables(&store.get(id)?.manifest)?;
        match self.action {
            Action::Show => {
                let rows = saved.iter().map(|(name, _)| [name.into(), MASK.into()]);
                return output::table(["NAME", "VALUE"], rows, "this plugin has no variables");
            }
            Action::Set { variables } => {
                let given: Vec<_> =
                    variables.iter().map(|text| parse(text)).collect::<Outcome<_>>()?;
                store.edit_variables(id, |variables| {
                    given.iter().try_for_each(|(name, value)| variables.set(name, value))
                })?;
            }
            Action::Unset { names } => {
                if !saved.iter().any(|(name, _)| names.iter().any(|given| given == name)) {
                    output::message(format_args!("nothing changed: {names:?} had no value"));
                    return Ok(());
                }
                store.edit_variables(id, |variables| {
                    names.iter().for_each(|name| variables.unset(name));
                    Ok(())
                })?;
            }
        }
        tell_running_host(home, id).await
    }
}

/// The error does not quote the argument, which may be a value typed without its name.
fn parse(text: &str) -> Outcome<(String, String)> {
    if text.contains('=') {
        return input::assignment(text);
    }
    let value =
        std::env::var(text).map_err(|_| "write NAME=VALUE, or name a variable that is set")?;
    Ok((text.into(), value))
}
