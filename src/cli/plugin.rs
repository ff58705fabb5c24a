//! `plugin`: install, pack, list, enable, disable and remove.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde::Serialize;

use super::installed::{Named, tell_running_host};
use super::{Outcome, config, output, plugin_call, plugin_env, plugin_test};
use crate::host::plugins::Error;
use crate::host::{Home, Remote, Report};
use crate::package;

#[derive(Subcommand)]
pub(super) enum Command {
    #[command(flatten)]
    Stored(Stored),
    /// Make a package that this host and Kandev install
    #[command(after_help = "Example:\n  utility-host plugin pack ./notes -o notes.tar.gz")]
    Pack(Pack),
    /// Play scenario files on a plugin, with no host and no model
    #[command(after_help = "Example:\n  utility-host plugin test ./notes scenarios/*.yaml")]
    Test(plugin_test::Command),
}

/// The commands that use the home folder.
#[derive(Subcommand)]
pub(super) enum Stored {
    /// Install or upgrade a plugin; an upgrade keeps its configuration and data
    #[command(after_help = "Example:\n  utility-host plugin install ./notes")]
    Install {
        /// A package, or a folder with manifest.yaml
        path: PathBuf,
    },
    /// List the plugins, with their state and last error
    #[command(after_help = "Example:\n  utility-host plugin list --json")]
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Let a plugin run
    #[command(after_help = "Example:\n  utility-host plugin enable notes")]
    Enable(Named),
    /// Stop a plugin from running
    #[command(after_help = "Example:\n  utility-host plugin disable notes")]
    Disable(Named),
    /// Remove a plugin, keeping its configuration and data
    #[command(after_help = "Example:\n  utility-host plugin remove notes --purge")]
    Remove {
        #[command(flatten)]
        name: Named,
        /// Delete its configuration, data, state, secrets and variables too
        #[arg(long)]
        purge: bool,
    },
    /// Send a plugin a webhook, an action or an event, and print the reply's body
    #[command(
        after_help = "Example:\n  utility-host plugin call notes --webhook summarize --body @notes.txt"
    )]
    Call(Box<plugin_call::Command>),
    /// Show or change a plugin's configuration
    #[command(after_help = "Example:\n  utility-host plugin config notes set agent_profile=fast")]
    Config(config::Command),
    /// Show or change the variables that a plugin gets, such as HTTPS_PROXY
    #[command(after_help = "Example:\n  utility-host plugin env notes set HTTPS_PROXY")]
    Env(plugin_env::Command),
}

#[derive(Args)]
pub(super) struct Pack {
    /// A folder with manifest.yaml and the executables; hidden files are left out
    dir: PathBuf,
    /// Where to write it [default: ID-VERSION.tar.gz]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Pack {
    pub(super) fn run(self) -> Outcome {
        output::line(package::pack(&self.dir, self.output.as_deref())?.display())
    }
}

impl Stored {
    pub(super) async fn run(self, home: &Home) -> Outcome {
        let store = home.plugins()?;
        match self {
            Self::Install { path } => {
                let manifest = store.install(&path)?.manifest;
                output::message(format_args!("installed {} {}", manifest.id(), manifest.version()));
                tell_running_host(home, manifest.id()).await
            }
            Self::List { json } => list(home, json).await,
            Self::Enable(Named { id }) => {
                store.set_enabled(&id, true)?;
                tell_running_host(home, &id).await
            }
            Self::Disable(Named { id }) => {
                store.set_enabled(&id, false)?;
                tell_running_host(home, &id).await
            }
            Self::Remove { name: Named { id }, purge } => {
                let removed = store.remove(&id);
                // Before the purge, so that the plugin writes no more data.
                tell_running_host(home, &id).await?;
                match removed {
                    Ok(()) | Err(Error::NotInstalled(_)) if purge && store.purge(&id)? => Ok(()),
                    removed => Ok(removed?),
                }
            }
            Self::Call(command) => command.run(home).await,
            Self::Config(command) => command.run(home).await,
            Self::Env(command) => command.run(home).await,
        }
    }
}

async fn list(home: &Home, as_json: bool) -> Outcome {
    #[derive(Serialize)]
    struct Listed {
        id: String,
        version: Option<String>,
        enabled: bool,
        #[serde(flatten)]
        report: Report,
    }

    let mut reports = match Remote::find(home)? {
        Some(host) => host.reports().await?,
        None => Default::default(),
    };
    let store = home.plugins()?;
    let idle = |state: &str, last_error| Report { state: state.into(), failures: 0, last_error };
    let describe = |id: String| match store.get(&id) {
        Ok(plugin) => Listed {
            version: Some(plugin.manifest.version().into()),
            enabled: plugin.enabled,
            report: match reports.remove(&id) {
                _ if !plugin.enabled => idle("disabled", None),
                report => report.unwrap_or_else(|| idle("stopped", None)),
            },
            id,
        },
        Err(error) => Listed {
            id,
            version: None,
            enabled: false,
            report: idle("broken", Some(error.to_string())),
        },
    };
    let plugins: Vec<_> = store.ids()?.into_iter().map(describe).collect();
    if as_json {
        return output::json(&plugins);
    }
    let rows = plugins.into_iter().map(|Listed { id, version, report, .. }| {
        let error = report.last_error.unwrap_or_default().replace("\n  ", " | ");
        [id, version.unwrap_or_else(|| "-".into()), report.state, error]
    });
    let when_empty = "no plugins yet; see `utility-host plugin install --help`";
    output::table(["ID", "VERSION", "STATE", "LAST ERROR"], rows, when_empty)
}
