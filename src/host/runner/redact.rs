//! Keeps prompts and API keys out of what we quote from an agent (R15). Plugins read those errors.

use crate::invocation::Agent;
use crate::process::{MASK, mask, suggests_secret};

/// Shorter values, such as `1` or `true`, are settings and not secrets.
const SHORTEST_SECRET: usize = 8;
const KEY_PREFIXES: [&str; 7] = ["sk-", "AIza", "AKIA", "ghp_", "github_pat_", "xai-", "gsk_"];

pub(super) fn prompt(message: &str, prompt: &str) -> String {
    mask(message, prompt, "…")
}

/// `message` without the values of the profile's variables, or of any inherited variable or
/// argument whose name suggests a secret.
pub(super) fn secrets(message: String, agent: &Agent) -> String {
    let inherited = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let inherited = inherited.filter_map(|(name, value)| suggests_secret(&name).then_some(value));
    inherited
        .chain(secrets_in_arguments(agent).map(String::from))
        .chain(agent.env.values().cloned())
        .filter(|value| value.len() >= SHORTEST_SECRET)
        .fold(message, |message, value| mask(&message.replace(&value, MASK), key_in(&value), MASK))
}

/// The agent's command, fit to be shown.
pub(crate) fn masked_command(agent: &Agent) -> Vec<String> {
    let of_variables = agent.env.iter().filter(|(name, _)| suggests_secret(name));
    let of_variables = of_variables.map(|(_, value)| value.as_str());
    let mut secrets: Vec<_> = secrets_in_arguments(agent).chain(of_variables).collect();
    // One secret may be part of another.
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let hide = |argument: String, secret: &&str| match argument.strip_suffix(secret) {
        _ if secret.len() >= SHORTEST_SECRET => argument.replace(secret, MASK),
        Some(start) if !secret.is_empty() && (start.is_empty() || start.ends_with(['=', ' '])) => {
            format!("{start}{MASK}")
        }
        _ => argument,
    };
    agent.command.iter().map(|argument| secrets.iter().fold(argument.clone(), hide)).collect()
}

/// Values that follow a name that suggests a secret, log-ins in addresses, and words that start
/// like the keys of large vendors. Arguments may be shell code, headers or JSON.
fn secrets_in_arguments(agent: &Agent) -> impl Iterator<Item = &str> {
    let is_option = |word: &str| word.starts_with('-') && !word.contains(['=', ' ']);
    let whole = agent.command.windows(2).filter_map(move |pair| {
        let is_value = is_option(&pair[0]) && suggests_secret(&pair[0]) && !is_option(&pair[1]);
        is_value.then_some(pair[1].as_str())
    });
    let joined = agent.command.iter().filter_map(move |argument| {
        let (name, value) = argument.split_once('=')?;
        (!name.contains([' ', '/']) && suggests_secret(name)).then_some(value)
    });
    whole.chain(joined).chain(agent.command.iter().flat_map(|argument| secrets_in_text(argument)))
}

fn secrets_in_text(text: &str) -> Vec<&str> {
    let is_gap = |c: char| c.is_whitespace() || "\"',;&?{}".contains(c);
    let mut secrets = Vec::new();
    let mut previous = "";
    for word in text.split(is_gap).filter(|word| !word.is_empty()) {
        let names_next =
            previous.starts_with('-') && !previous.contains('=') || previous.ends_with(['=', ':']);
        if ["Bearer", "Basic"].contains(&previous) || names_next && suggests_secret(previous) {
            secrets.extend((!word.starts_with('-')).then_some(word));
        }
        let assignments = word.match_indices(['=', ':']).take(2).map(|(at, _)| word.split_at(at));
        let mut named =
            assignments.filter(|(name, _)| !name.contains('/') && suggests_secret(name));
        secrets.extend(named.next().map(|(_, value)| &value[1..]));
        secrets.extend(word.contains("://").then(|| key_in(word)));
        let starts_as_key = |part: &&str| KEY_PREFIXES.iter().any(|it| part.starts_with(it));
        secrets.extend(word.split(['=', ':']).filter(starts_as_key));
        // In JSON, the colon stands apart from the name.
        previous = match word {
            ":" if suggests_secret(previous) => "secret:",
            _ => word,
        };
    }
    secrets
}

/// What must not show even in part. Paths and addresses share too much with harmless text.
fn key_in(value: &str) -> &str {
    match value.split_once("://") {
        Some((_, address)) => address.rsplit_once('@').map_or("", |(login, _)| login),
        None if value.starts_with('/') => "",
        None => value,
    }
}
