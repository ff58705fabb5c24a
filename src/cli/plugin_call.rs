//! `plugin call`.

use std::time::Duration;

use clap::Args;

use super::installed::Named;
use super::serve::{copy_to_stderr, use_scenario};
use super::trigger::TriggerArguments;
use super::{Outcome, output};
use crate::host::scenario::Placeholders;
use crate::host::{Delivery, Home, LocalHost, Options, Remote};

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
    /// With --wait, how long the plugin must make no further call to count as done
    #[arg(long, default_value_t = Delivery::SETTLE.into(), value_name = "T", requires = "wait")]
    settle: humantime::Duration,
    /// Copy what the plugin prints to standard error, unless it runs under `serve`
    #[arg(long)]
    plugin_output: bool,
}

impl Command {
    pub(super) async fn run(self, home: &Home) -> Outcome {
        let has_scenario = self.trigger.scenario_file().is_some();
        let (id, scenario) = (self.name.id, self.trigger.read(None)?);
        let plugin_output = self.plugin_output.then(copy_to_stderr);
        let mut options = Options { plugin_output, ..Options::default() };
        options.limits.max_spares = 0;
        if has_scenario {
            use_scenario(&mut options, &scenario, std::slice::from_ref(&id))?;
        }
        let mut values = Placeholders::default();
        options.stand_ins.iter().for_each(|it| values.set("workspace", it.workspace()));
        let trigger = scenario.trigger.trigger(&values)?;
        let trigger = trigger.ok_or("give a webhook, an action or an event")?;
        trigger.check(&home.plugins()?.get(&id)?.manifest)?;

        let (wait, settle) = (self.wait, self.settle.into());
        if let Some(host) = Remote::find(home)? {
            if has_scenario {
                output::message(
                    "warning: a host is running, so only the scenario's trigger is used",
                );
            }
            return print(
                host.deliver_and_settle(&id, trigger, wait, settle).await?,
                wait.is_some(),
            );
        }
        let host = LocalHost::open(home, options)?;
        let call = async {
            host.reload_plugin(&id).await?;
            print(host.deliver_and_settle(&id, trigger, wait, settle).await?, wait.is_some())
        };
        let outcome = call.await;
        host.shutdown().await;
        outcome
    }
}

fn print(Delivery { reply, calls, failed, timed_out }: Delivery, has_waited: bool) -> Outcome {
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
        // Its reply came before them, and so cannot have told of this.
        _ if has_waited && failed >= calls => {
            Err("none of the plugin's utility calls succeeded".into())
        }
        _ => Ok(()),
    }
}
