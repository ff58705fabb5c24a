//! `plugin test`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::serve::copy_to_stderr;
use super::{Outcome, output};
use crate::audit::plugin::Audit;
use crate::host::scenario::Scenario;

#[derive(Args)]
pub(super) struct Command {
    /// The plugin's folder or package
    path: PathBuf,
    /// The scenario files
    #[arg(required = true, value_name = "SCENARIO")]
    scenarios: Vec<PathBuf>,
    #[command(flatten)]
    run: RunArguments,
}

/// How to run a plugin with no host.
#[derive(Args)]
pub(super) struct RunArguments {
    /// How long the plugin may take to make its first call
    #[arg(long, default_value = "10s", value_name = "T", value_parser = duration)]
    wait: Duration,
    /// How long to watch for a further call, such as a retry
    #[arg(long, default_value = "1s", value_name = "T", value_parser = duration)]
    settle: Duration,
    /// Copy what the plugin prints to standard error; in an audit, that of its first run
    #[arg(long)]
    plugin_output: bool,
}

fn duration(text: &str) -> Outcome<Duration> {
    let duration = humantime::parse_duration(text)?;
    if duration > Duration::from_hours(24) { Err("the most is 24h".into()) } else { Ok(duration) }
}

impl RunArguments {
    pub(super) fn audit(&self, path: PathBuf, scenario: Scenario) -> Audit {
        Audit {
            path,
            scenario,
            settings: Vec::new(),
            wait: self.wait,
            settle: self.settle,
            jobs: None,
            quick: false,
            output: self.plugin_output.then(copy_to_stderr),
            selection: Default::default(),
        }
    }
}

impl Command {
    pub(super) async fn run(self) -> Outcome {
        let scenarios = self.scenarios.iter().map(|path| Scenario::read(path));
        let (mut failures, mut shown) = (0, Ok(()));
        for (scenario, file) in
            scenarios.collect::<Result<Vec<_>, _>>()?.into_iter().zip(&self.scenarios)
        {
            let mismatches = self.run.audit(self.path.clone(), scenario).test().await;
            let mismatches = mismatches.map_err(|error| format!("{}: {error}", file.display()))?;
            failures += usize::from(!mismatches.is_empty());
            let verdict = if mismatches.is_empty() { "pass" } else { "fail" };
            let details = mismatches.iter().map(|it| format!("\n      {}", output::one_line(it)));
            let name = output::one_line(&file.to_string_lossy());
            // A reader that has left, as `head` does, must not hide a failure.
            shown = shown
                .and(output::line(format_args!("{verdict}  {name}{}", String::from_iter(details))));
        }
        match failures {
            0 => shown,
            _ => Err(format!("{failures} of {} scenarios failed", self.scenarios.len()).into()),
        }
    }
}
