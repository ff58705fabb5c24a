//! Keeps prompts and API keys out of what we quote from an agent (R15). Plugins read those errors.

use crate::invocation::Agent;
use crate::process::{MASK, mask, suggests_secret};

/// Shorter values, such as `1` or `true`, are settings and not secrets.
const SHORTEST_SECRET: usize = 8;

pub(super) fn prompt(message: &str, prompt: &str) -> String {
    mask(message, prompt, "…")
}

/// `message` without the values of the profile's variables, or of any inherited variable or
/// argument whose name suggests a secret.
pub(super) fn secrets(message: String, agent: &Agent) -> String {
    let inherited = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let joined = agent.command.iter().filter_map(|argument| argument.split_once('='));
    let pairs = agent.command.windows(2).map(|pair| (pair[0].as_str(), pair[1].as_str()));
    let apart = pairs.filter(|(name, _)| name.starts_with('-') && !name.contains('='));
    let arguments = joined.chain(apart).map(|(name, value)| (name.into(), value.into()));
    inherited
        .chain(arguments)
        .filter_map(|(name, value): (String, String)| suggests_secret(&name).then_some(value))
        .chain(agent.env.values().cloned())
        .filter(|value| value.len() >= SHORTEST_SECRET)
        .fold(message, |message, value| mask(&message.replace(&value, MASK), key_in(&value), MASK))
}

/// What must not show even in part. Paths and addresses share too much with harmless text.
fn key_in(value: &str) -> &str {
    match value.split_once("://") {
        Some((_, address)) => address.rsplit_once('@').map_or("", |(login, _)| login),
        None if value.starts_with('/') => "",
        None => value,
    }
}
