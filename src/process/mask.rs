//! Keeps prompts and secrets out of what we quote from a child.

use std::collections::HashSet;

/// What stands in place of a secret.
pub const MASK: &str = "********";
/// The shortest run, in bytes, that counts as a quotation.
const RUN: usize = 8;

/// `message` with `placeholder` for each run that it shares with `hidden`, since programs quote in
/// part and with escapes. If `hidden` is shorter than a run, only where it stands as a word.
pub fn mask(message: &str, hidden: &str, placeholder: &str) -> String {
    let (bytes, hidden) = (message.as_bytes(), hidden.trim().as_bytes());
    let run = hidden.len().clamp(1, RUN);
    let runs: HashSet<_> = bytes.windows(run).collect();
    let shared: HashSet<_> = hidden.windows(run).filter(|window| runs.contains(window)).collect();

    let is_edge =
        |at: Option<usize>| !at.and_then(|at| bytes.get(at)).is_some_and(u8::is_ascii_alphanumeric);
    let mut quoted = vec![false; bytes.len()];
    for (start, window) in bytes.windows(run).enumerate() {
        let is_word = || is_edge(start.checked_sub(1)) && is_edge(Some(start + run));
        if shared.contains(window) && (run == RUN || is_word()) {
            quoted[start..start + run].fill(true);
        }
    }
    let mut kept = String::new();
    for (at, c) in message.char_indices() {
        if !quoted[at] {
            kept.push(c);
        } else if !kept.ends_with(placeholder) {
            kept += placeholder;
        }
    }
    kept
}

/// Whether a variable, option or property with this name is likely to hold a secret.
pub fn suggests_secret(name: &str) -> bool {
    let name = name.to_uppercase();
    ["KEY", "TOKEN", "SECRET", "PASS", "AUTH", "CREDENTIAL", "URL", "PROXY"]
        .iter()
        .any(|w| name.contains(w))
}

#[cfg(test)]
mod tests {
    use super::mask;

    #[test]
    fn masks_part_of_a_long_text_and_a_short_one_as_a_word() {
        assert_eq!(
            mask("bad input: \"summarise my di", "summarise my diary", "…"),
            "bad input: \"…"
        );
        assert_eq!(mask("scripted failure: e", "e", "…"), "scripted failure: …");
        assert_eq!(mask("nothing shared", "", "…"), "nothing shared");
    }
}
