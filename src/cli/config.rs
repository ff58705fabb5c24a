//! `plugin config`.

use clap::{Args, Subcommand};
use serde_json::Value;

use super::installed::{Named, tell_running_host};
use super::{Outcome, form, input, output};
use crate::host::Home;
use crate::host::plugins::{is_secret, masked};
use crate::invocation::{Error, ProfileId, ProfileSource, Reason};
use crate::package::{Changes, FieldKind, Schema};
use crate::process::MASK;
use crate::protocol::grpc::Config;

const MAX_VALUE_BYTES: usize = 1 << 20;

#[derive(Args)]
pub(super) struct Command {
    #[command(flatten)]
    name: Named,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Print the configuration, with secrets masked
    #[command(after_help = "Example:\n  utility-host plugin config notes show --json")]
    Show {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Set properties, and restart the plugin
    #[command(
        after_help = "Example:\n  utility-host plugin config notes set agent_profile=fast --from-file api_token=-"
    )]
    Set {
        /// A property and its value; write lists and objects as JSON
        #[arg(value_name = "K=V", required_unless_present = "from_file")]
        values: Vec<String>,
        /// Read a value from a file, to keep it off the command line; "-" is standard input
        #[arg(long, value_name = "K=FILE")]
        from_file: Vec<String>,
    },
    /// Remove properties, and restart the plugin
    #[command(after_help = "Example:\n  utility-host plugin config notes unset agent_profile")]
    Unset {
        /// The properties
        #[arg(value_name = "K", required = true)]
        names: Vec<String>,
    },
    /// Edit it in a form, with a picker for profiles
    #[command(after_help = "Example:\n  utility-host plugin config notes edit")]
    Edit,
}

impl Command {
    pub(super) async fn run(self, home: &Home) -> Outcome {
        let store = home.plugins()?;
        let manifest = store.get(&self.name.id)?.manifest;
        let (schema, saved) = (manifest.schema(), store.config(&manifest)?);
        let changes = match self.action {
            Action::Show { json } => return show(home, schema, saved, json).await,
            Action::Set { values, from_file } => parse(schema, &values, &from_file)?,
            // A restart would cut the plugin's calls short for nothing.
            Action::Unset { names } if !names.iter().any(|name| saved.contains_key(name)) => {
                output::message(format_args!("nothing changed: {names:?} had no value"));
                return Ok(());
            }
            Action::Unset { names } => names.into_iter().map(|name| (name, None)).collect(),
            Action::Edit => {
                let eligible = async { home.settings()?.eligible_profiles("", usize::MAX).await };
                let Some(changes) = form::edit(&manifest, &saved, &eligible.await)? else {
                    output::message("discarded; nothing was written");
                    return Ok(());
                };
                changes
            }
        };
        store.save_config(manifest.id(), changes.clone())?;
        for (name, value) in &changes {
            if !schema.declares(name) && !saved.contains_key(name) {
                output::message(format_args!(
                    "warning: the manifest declares no property {name:?}"
                ));
            } else if let Some(value) = value
                && is_unavailable(home, schema, name, value).await
            {
                output::message(format_args!(
                    "warning: {name:?} names no eligible profile, so calls will fail"
                ));
            }
        }
        tell_running_host(home, manifest.id()).await
    }
}

fn parse(schema: Schema<'_>, values: &[String], from_file: &[String]) -> Outcome<Changes> {
    let read = |argument: &String| {
        let (name, path) = input::assignment(argument)?;
        let text = input::read_text(&path, MAX_VALUE_BYTES)?;
        Ok((name, text.trim_end_matches(['\r', '\n']).to_owned()))
    };
    let given = values.iter().map(|text| input::assignment(text)).chain(from_file.iter().map(read));
    given
        .map(|assignment| {
            let (name, text) = assignment?;
            let field = schema.field(&name);
            if is_secret(schema, &field.name) && text == MASK {
                return Err(format!("{MASK} is how {name:?} is shown, not its value").into());
            }
            Ok((name, Some(field.parse(&text))))
        })
        .collect()
}

async fn show(home: &Home, schema: Schema<'_>, saved: Config, as_json: bool) -> Outcome {
    let shown = masked(schema, saved.clone());
    if as_json {
        return output::json(&shown.0);
    }
    let mut rows = Vec::new();
    for (name, value) in shown.iter() {
        let note = if is_unavailable(home, schema, name, &saved[name]).await {
            " (unavailable)"
        } else {
            ""
        };
        rows.push([name.clone(), form::plain(value) + note]);
    }
    let unset = schema.fields().filter(|field| !shown.contains_key(&field.name));
    rows.extend(unset.map(|field| [field.name, "(not set)".into()]));
    output::table(["PROPERTY", "VALUE"], rows, "this plugin has no configuration")
}

/// Whether `value` is a choice of profile that could not run now.
async fn is_unavailable(home: &Home, schema: Schema<'_>, name: &str, value: &Value) -> bool {
    let id = value.as_str().and_then(ProfileId::new);
    let Some(id) = id.filter(|_| schema.field(name).kind == FieldKind::AgentProfile) else {
        return false;
    };
    let check = async { <dyn ProfileSource>::eligible(&home.settings()?, &id).await };
    check.await.is_err_and(|error: Error| error.reason() != Reason::Storage)
}
