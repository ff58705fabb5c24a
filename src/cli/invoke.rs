//! `invoke`.

use humantime::Duration;

use super::profile::advise;
use super::{Outcome, input, output};
use crate::host::{Home, Limits, LocalHost, Options};
use crate::invocation::MAX_REQUEST_BYTES;
use crate::sdk::{Host, UtilityAgentOptions};

#[derive(clap::Args)]
pub(super) struct Command {
    /// The profile that must run it, in place of the default
    #[arg(long, value_name = "ID")]
    profile: Option<String>,
    /// How long to wait for the answer, such as 30s
    #[arg(long, default_value_t = Limits::default().timeout.into(), value_name = "T")]
    timeout: Duration,
    /// The prompt; "-" reads standard input
    prompt: String,
}

impl Command {
    pub(super) async fn run(self, home: &Home) -> Outcome {
        let prompt = match self.prompt.as_str() {
            "-" => input::read_text("-", MAX_REQUEST_BYTES)?,
            _ => self.prompt,
        };
        let mut options = Options::default();
        options.limits.timeout = self.timeout.into();
        options.limits.max_spares = 0;
        let host = LocalHost::open(home, options)?;

        let choice = self.profile.map(UtilityAgentOptions::profile);
        let answer = host.caller("invoke").invoke_utility_agent(&prompt, choice.as_slice()).await;
        let printed = answer
            .map_err(advise)
            .and_then(|text| output::line(text.strip_suffix('\n').unwrap_or(&text)));
        host.shutdown().await;
        printed
    }
}
