//! `plugin call`.

use std::time::Duration;

use clap::{ArgGroup, Args};

use super::installed::Named;
use super::serve::copy_to_stderr;
use super::{Outcome, input, output};
use crate::host::{Delivery, Home, LocalHost, Options, Remote, Trigger};

/// No manifest can allow more.
const MAX_BODY_BYTES: usize = 16 << 20;

#[derive(Args)]
pub(super) struct Command {
    #[command(flatten)]
    name: Named,
    #[command(flatten)]
    trigger: TriggerArguments,
    /// Wait up to this long for utility calls that the plugin makes after its reply
    #[arg(long, num_args = 0..=1, default_missing_value = "1m", value_name = "T")]
    #[arg(value_parser = humantime::parse_duration)]
    wait: Option<Duration>,
    /// Copy what the plugin prints to standard error, unless it runs under `serve`
    #[arg(long)]
    plugin_output: bool,
}

/// What to send a plugin.
#[derive(Args)]
#[command(group = ArgGroup::new("trigger").required(true))]
pub(super) struct TriggerArguments {
    /// Send a POST to this webhook
    #[arg(long, value_name = "KEY", group = "trigger")]
    webhook: Option<String>,
    /// Send this action
    #[arg(long, value_name = "KEY", group = "trigger")]
    action: Option<String>,
    /// Send an event of this type; the body is its payload, a JSON object
    #[arg(long, value_name = "TYPE", group = "trigger")]
    event: Option<String>,
    /// The body; "@-" reads standard input
    #[arg(long, value_name = "TEXT|@FILE", allow_hyphen_values = true)]
    body: Option<String>,
}

impl TriggerArguments {
    pub(super) fn read(self) -> Outcome<Trigger> {
        let body = self.body.unwrap_or_default();
        let body = match body.strip_prefix('@') {
            Some(path) => input::read(path, MAX_BODY_BYTES)?,
            None => body.into_bytes(),
        };
        Ok(match (self.webhook, self.action, self.event) {
            (Some(key), ..) => Trigger::webhook(&key, body),
            (_, Some(key), _) => Trigger::action(&key, body),
            (.., event_type) => {
                let json = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
                Trigger::event(&event_type.unwrap_or_default(), json).map_err(|error| {
                    format!("an event's body must be a JSON object; see line {}", error.line())
                })?
            }
        })
    }
}

impl Command {
    pub(super) async fn run(self, home: &Home) -> Outcome {
        let (id, trigger) = (self.name.id, self.trigger.read()?);
        trigger.check(&home.plugins()?.get(&id)?.manifest)?;
        if let Some(host) = Remote::find(home)? {
            return print(host.deliver(&id, trigger, self.wait).await?);
        }

        let plugin_output = self.plugin_output.then(copy_to_stderr);
        let mut options = Options { plugin_output, ..Options::default() };
        options.limits.max_spares = 0;
        let host = LocalHost::open(home, options)?;
        let call = async {
            host.reload_plugin(&id).await?;
            print(host.deliver(&id, trigger, self.wait).await?)
        };
        let outcome = call.await;
        host.shutdown().await;
        outcome
    }
}

fn print(Delivery { reply, calls, failed, timed_out }: Delivery) -> Outcome {
    output::bytes(&reply.body)?;
    if failed > 0 {
        output::message(format_args!(
            "warning: {failed} of the plugin's utility calls failed; see the log (-v)"
        ));
    }
    match (reply.status, timed_out, calls) {
        (400.., ..) => Err(format!("the plugin answered with status {}", reply.status).into()),
        (_, true, 0) => Err("the plugin made no utility call within --wait".into()),
        (_, true, _) => Err("the plugin's utility calls did not end within --wait".into()),
        _ => Ok(()),
    }
}
