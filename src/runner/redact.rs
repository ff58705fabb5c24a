//! Keeps prompts and API keys out of what we quote from an agent (R15).

use std::collections::HashSet;

use crate::invocation::Agent;

/// The shortest run, in bytes, that counts as a quotation or a secret.
const RUN: usize = 8;

/// `message` without any run that it shares with `prompt`, since agents quote in part and escape.
pub(super) fn prompt(message: &str, prompt: &str) -> String {
    let prompt = prompt.trim();
    let run = RUN.min(prompt.len()).max(1);
    let runs: HashSet<_> = message.as_bytes().windows(run).collect();
    let shared: HashSet<_> = prompt.as_bytes().windows(run).filter(|w| runs.contains(w)).collect();

    let mut quoted = vec![false; message.len()];
    for (start, window) in message.as_bytes().windows(run).enumerate() {
        if shared.contains(window) {
            quoted[start..start + run].fill(true);
        }
    }
    let mut kept = String::new();
    for (at, c) in message.char_indices() {
        if !quoted[at] {
            kept.push(c);
        } else if !kept.ends_with('…') {
            kept.push('…');
        }
    }
    kept
}

/// `message` without the values of the agent's secret-looking variables. Plugins read it.
pub(super) fn secrets(message: String, agent: &Agent) -> String {
    let inherited = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let is_secret = |name: &str| {
        let name = name.to_uppercase();
        ["KEY", "TOKEN", "SECRET", "PASS", "AUTH", "CREDENTIAL"].iter().any(|w| name.contains(w))
    };
    inherited
        .chain(agent.env.clone())
        .filter(|(name, value)| is_secret(name) && value.len() >= RUN)
        .fold(message, |message, (_, value)| message.replace(&value, "********"))
}
