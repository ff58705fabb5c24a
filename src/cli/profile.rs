//! `profile` and `default`.

use clap::{Args, Subcommand};
use serde_json::json;

use super::input::{assignment, profile_id};
use super::{Outcome, agent_command, output};
use crate::host::runner::masked_command;
use crate::host::{Home, Settings};
use crate::invocation::{Agent, DefaultSource, Profile, ProfileId, ProfileSource, Reason};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Add a profile
    #[command(
        after_help = "Example:\n  utility-host profile add fast --model haiku -- claude-agent-acp"
    )]
    Add(Add),
    /// List the profiles
    #[command(after_help = "Example:\n  utility-host profile list --json")]
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Let a profile run
    #[command(after_help = "Example:\n  utility-host profile enable fast")]
    Enable(Named),
    /// Stop a profile from running; calls that select it fail
    #[command(after_help = "Example:\n  utility-host profile disable fast")]
    Disable(Named),
    /// Delete a profile; calls that select it fail
    #[command(after_help = "Example:\n  utility-host profile remove fast")]
    Remove(Named),
}

#[derive(Args)]
pub(super) struct Named {
    /// The profile's ID
    #[arg(value_parser = profile_id)]
    id: ProfileId,
}

#[derive(Args)]
pub(super) struct Add {
    #[command(flatten)]
    name: Named,
    /// One of the models that the agent offers [default: the agent's choice]
    #[arg(long)]
    model: Option<String>,
    /// One of the modes that the agent offers [default: the agent's choice]
    #[arg(long)]
    mode: Option<String>,
    /// Let the agent use its tools, hooks and MCP servers. A prompt can then read your files and
    /// run commands
    #[arg(long)]
    allow_tools: bool,
    /// One of the agent's log-in methods, to use if it asks for one. It may store a key on disk
    #[arg(long, value_name = "ID")]
    auth_method: Option<String>,
    /// A variable for the agent, beside those that it inherits from the host
    #[arg(long, value_name = "K=V")]
    env: Vec<String>,
    /// Tie it to a workspace, which makes it ineligible
    #[arg(long)]
    workspace: Option<String>,
    /// Mark it as CLI passthrough, which makes it ineligible
    #[arg(long)]
    cli_passthrough: bool,
    /// Mark its agent as not inference-capable, which makes it ineligible
    #[arg(long)]
    no_inference: bool,
    /// Replace the profile if its ID is taken; a disabled one stays disabled
    #[arg(long)]
    replace: bool,
    /// Store the command as it is, even if it looks mistaken or is not installed yet
    #[arg(long)]
    verbatim: bool,
    /// The ACP agent and its arguments. It starts in an empty folder, so give files by full path
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

#[derive(Subcommand)]
pub(super) enum DefaultCommand {
    /// Print the default's ID
    #[command(after_help = "Example:\n  utility-host default show")]
    Show {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Choose the default, from the next call on
    #[command(after_help = "Example:\n  utility-host default set fast")]
    Set(Named),
    /// Have no default; calls with no override fail
    #[command(after_help = "Example:\n  utility-host default clear")]
    Clear,
}

impl Command {
    pub(super) async fn run(self, home: &Home) -> Outcome {
        let settings = home.settings()?;
        let withdrawn = match self {
            Self::Add(add) => return add.run(&settings).await,
            Self::List { json } => return list(&settings, json).await,
            Self::Enable(Named { id }) => return settings.set_enabled(&id, true).map_err(advise),
            Self::Disable(Named { id }) => settings.set_enabled(&id, false).map(|()| id),
            Self::Remove(Named { id }) => settings.remove_profile(&id).map(|()| id),
        };
        if Some(withdrawn.map_err(advise)?) == settings.default_profile().await? {
            output::message("warning: that is the default, so calls with no override now fail");
        }
        Ok(())
    }
}

impl Add {
    async fn run(mut self, settings: &Settings) -> Outcome {
        if self.command[0].contains('/') {
            self.command[0] = std::path::absolute(&self.command[0])?.display().to_string();
        }
        agent_command::anchor_scripted_paths(&mut self.command)?;
        let env = self.env.iter().map(|text| assignment(text)).collect::<Outcome<_>>()?;
        if !self.verbatim {
            agent_command::check(&self.command, &env, &self.unused_options())?;
        }
        let given = |value: Option<String>| value.filter(|value| !value.is_empty());
        let agent = Agent {
            command: self.command,
            env,
            model: given(self.model),
            mode: given(self.mode),
            allow_tools: self.allow_tools,
            auth_method: given(self.auth_method),
        };
        let profile = Profile {
            workspace: given(self.workspace),
            cli_passthrough: self.cli_passthrough,
            inference_capable: !self.no_inference,
            ..Profile::new(self.name.id, agent)
        };
        if self.replace {
            let enabled = settings.profile(&profile.id).await?.is_none_or(|old| old.enabled);
            return Ok(settings.replace_profile(&Profile { enabled, ..profile })?);
        }
        settings.add_profile(&profile).map_err(|error| match error.reason() {
            Reason::InvalidRequest => format!("{error}; pass --replace to change it").into(),
            _ => error.into(),
        })
    }

    /// Our long options that may have been put after `--` by mistake. Agents have a `--model` and
    /// a `--mode` too, so one that is also given before `--` is meant for the agent.
    fn unused_options(&self) -> Vec<String> {
        let ours = Self::augment_args(clap::Command::new("add"));
        let names = ours.get_arguments().filter_map(clap::Arg::get_long).chain(["home"]);
        let is_given =
            |name| name == "model" && self.model.is_some() || name == "mode" && self.mode.is_some();
        names.filter(|name| !is_given(*name)).map(String::from).collect()
    }
}

/// Variables are listed by name alone, since their values may be API keys. So may arguments.
async fn list(settings: &Settings, as_json: bool) -> Outcome {
    #[derive(serde::Serialize)]
    struct Listed<'a> {
        id: &'a str,
        default: bool,
        eligible: bool,
        enabled: bool,
        workspace: &'a Option<String>,
        cli_passthrough: bool,
        inference_capable: bool,
        model: &'a Option<String>,
        mode: &'a Option<String>,
        allow_tools: bool,
        auth_method: &'a Option<String>,
        command: Vec<String>,
        env: Vec<&'a String>,
    }

    let default = settings.default_profile().await?;
    let is_default = |profile: &Profile| default.as_ref() == Some(&profile.id);
    let profiles = settings.profiles().await?;
    if as_json {
        let listed = profiles.iter().map(|profile| Listed {
            id: profile.id.as_str(),
            default: is_default(profile),
            eligible: profile.ineligibility().is_none(),
            enabled: profile.enabled,
            workspace: &profile.workspace,
            cli_passthrough: profile.cli_passthrough,
            inference_capable: profile.inference_capable,
            model: &profile.agent.model,
            mode: &profile.agent.mode,
            allow_tools: profile.agent.allow_tools,
            auth_method: &profile.agent.auth_method,
            command: masked_command(&profile.agent),
            env: profile.agent.env.keys().collect(),
        });
        return output::json(&listed.collect::<Vec<_>>());
    }
    let rows = profiles.iter().map(|profile| {
        let state = profile.ineligibility().unwrap_or("eligible");
        [
            profile.id.as_str().into(),
            if is_default(profile) { format!("{state}, default") } else { state.into() },
            profile.agent.model.as_deref().unwrap_or("-").into(),
            profile.agent.mode.as_deref().unwrap_or("-").into(),
            if profile.agent.allow_tools { "allowed" } else { "off" }.into(),
            masked_command(&profile.agent).join(" "),
        ]
    });
    let when_empty = "no profiles yet; see `utility-host profile add --help`";
    output::table(["ID", "STATE", "MODEL", "MODE", "TOOLS", "COMMAND"], rows, when_empty)
}

impl DefaultCommand {
    pub(super) async fn run(self, home: &Home) -> Outcome {
        let settings = home.settings()?;
        match self {
            Self::Show { json } => match settings.default_profile().await? {
                id if json => output::json(&json!({"id": id.as_ref().map(ProfileId::as_str)}))?,
                Some(id) => output::line(id.as_str())?,
                None => output::message("no default is set; see `utility-host default set --help`"),
            },
            Self::Set(Named { id }) => {
                <dyn ProfileSource>::eligible(&settings, &id).await.map_err(advise)?;
                settings.set_default(Some(&id))?;
            }
            Self::Clear => settings.set_default(None)?,
        }
        Ok(())
    }
}

/// Adds what to do next to one of the contract's errors, whose own words are fixed.
pub(super) fn advise(error: crate::invocation::Error) -> super::Failure {
    let advice = match error.reason() {
        Reason::NoDefault => "choose one with `utility-host default set ID`",
        Reason::ProfileNotFound | Reason::ProfileIneligible => "see `utility-host profile list`",
        Reason::DeadlineExceeded => "check the agent's model server, or raise --timeout",
        _ => return error.into(),
    };
    format!("{error}; {advice}").into()
}
