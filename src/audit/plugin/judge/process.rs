//! Judges whether a plugin keeps running and replying.

use super::offence::Offence;
use crate::audit::plugin::checks::Duty;
use crate::audit::plugin::history::{Event, History, Reply};
use crate::audit::text::quote;

const SHOWN_LINES: usize = 8;

pub(super) fn offences(history: &History) -> Vec<Offence> {
    let offence = |(index, event): (usize, &Event)| {
        let offence = match event {
            Event::Crashed(cause) => {
                Offence::new(Duty::NoCrash, "crashed", with_last_lines(cause, history))
            }
            Event::NotStarted(_) if history.start_failure().is_none() => Offence::new(
                Duty::NoCrash,
                "crashed",
                with_last_lines("it ended as it started", history),
            ),
            Event::Reply(Reply::Invalid(what)) => {
                Offence::new(Duty::Reply, "gave no valid reply", what)
            }
            _ => return None,
        };
        Some(offence.at(index))
    };
    history.events.iter().enumerate().filter_map(offence).collect()
}

/// The cause of a panic stands above its stack, which is long.
fn with_last_lines(cause: &str, history: &History) -> String {
    let output = String::from_utf8_lossy(&history.output);
    let lines: Vec<_> = output.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let is_panic = |line: &&str| {
        line.starts_with("panic: ")
            || line.starts_with("fatal error: ")
            || line.contains(" panicked at ")
    };
    let first = lines.iter().rposition(is_panic).unwrap_or(lines.len().saturating_sub(SHOWN_LINES));
    let shown: Vec<_> = lines[first..].iter().take(SHOWN_LINES).map(|line| quote(line)).collect();
    if shown.is_empty() {
        format!("{cause}, and printed nothing")
    } else {
        format!("{cause}; its last lines: {}", shown.join(" "))
    }
}
