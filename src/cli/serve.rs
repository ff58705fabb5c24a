//! `serve`.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::sync::Arc;

use humantime::Duration;
use tokio::signal::unix::{SignalKind, signal};

use super::runtime::no_thread;
use super::{Outcome, output, stderr};
use crate::host::plugins::OutputSink;
use crate::host::scenario::{Scenario, StandIns};
use crate::host::{Home, Limits, Options, Server};

#[derive(clap::Args)]
pub(super) struct Command {
    /// A loopback address; port 0 picks a free one
    #[arg(long, default_value = "127.0.0.1:7411", value_name = "ADDRESS")]
    listen: SocketAddr,
    /// The longest that a utility call may take
    #[arg(long, default_value_t = Limits::default().timeout.into(), value_name = "T")]
    timeout: Duration,
    /// Agents that serve calls at once; one plugin gets at most three quarters of them
    #[arg(long, default_value_t = Limits::default().max_agents, value_name = "N")]
    #[arg(value_parser = |text: &str| text.parse().map(NonZeroUsize::get))]
    max_agents: usize,
    /// Calls of one plugin that may wait for an agent
    #[arg(long, default_value_t = Limits::default().max_queued, value_name = "N")]
    max_queued: usize,
    /// Agents kept started for coming calls; 0 turns that off
    #[arg(long, default_value_t = Limits::default().max_spares, value_name = "N")]
    spares: usize,
    /// How long a spare agent waits before it is replaced
    #[arg(long, default_value_t = Limits::default().spare_lifetime.into(), value_name = "T")]
    spare_lifetime: Duration,
    /// Copy what plugins print to standard error; it may hold prompts
    #[arg(long)]
    plugin_output: bool,
    /// For tests: serve the plugins this scenario's stand-ins, canned replies and variables
    #[arg(long, value_name = "FILE")]
    scenario: Option<std::path::PathBuf>,
}

impl Command {
    pub(super) async fn run(self, home: &Home) -> Outcome {
        let mut options = Options {
            limits: Limits {
                timeout: self.timeout.into(),
                max_agents: self.max_agents,
                max_queued: self.max_queued,
                max_spares: self.spares,
                spare_lifetime: self.spare_lifetime.into(),
            },
            plugin_output: self.plugin_output.then(copy_to_stderr),
            ..Options::default()
        };
        if let Some(path) = &self.scenario {
            use_scenario(&mut options, &Scenario::read(path)?, &home.plugins()?.ids()?)?;
        }
        stderr::write_in_background().map_err(no_thread)?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut stop = std::pin::pin!(async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
        });
        let server = tokio::select! {
            server = Server::start(home, self.listen, options) => server?,
            () = &mut stop => return Ok(()),
        };
        output::line(format_args!("ready http://{}", server.address()?))?;
        Ok(server.run(stop).await?)
    }
}

/// Gives a host the stand-ins of `scenario`, and `plugins` its variables.
pub(super) fn use_scenario(
    options: &mut Options,
    scenario: &Scenario,
    plugins: &[String],
) -> Outcome {
    options.stand_ins = Some(StandIns::new(scenario)?);
    for id in plugins {
        let variables = options.plugin_variables.entry(id.clone()).or_default();
        scenario.env.iter().try_for_each(|(name, value)| variables.set(name, value))?;
    }
    let unused = scenario.keys_for_tests_alone().join(", ");
    if !unused.is_empty() {
        output::message(format_args!(
            "warning: a host keeps to its own settings, state and agents, so only `plugin test` \
             and `audit plugin` use these keys of the scenario: {unused}"
        ));
    }
    Ok(())
}

pub(super) fn copy_to_stderr() -> OutputSink {
    Arc::new(|bytes| {
        let text = output::escaped(&String::from_utf8_lossy(bytes), &['\n', '\t']);
        stderr::write(text.as_bytes());
    })
}
