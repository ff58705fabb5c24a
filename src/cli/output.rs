//! Results go to standard output and messages to standard error. Text from elsewhere stays text.

use std::fmt::{Display, Write as _};
use std::io::{self, IsTerminal, Write};

use serde::Serialize;

use super::{Outcome, stderr};

/// Nobody reads standard output any more.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
pub(super) struct ClosedPipe;

/// Prints `result` exactly, unless it would reach a terminal, which control characters can steer.
pub(super) fn bytes(result: &[u8]) -> Outcome {
    let mut stdout = io::stdout().lock();
    let written = if stdout.is_terminal() {
        let text = escaped(&String::from_utf8_lossy(result).replace("\r\n", "\n"), &['\n', '\t']);
        write!(stdout, "{text}{}", if text.is_empty() || text.ends_with('\n') { "" } else { "\n" })
    } else {
        stdout.write_all(result)
    };
    written.and_then(|()| stdout.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => ClosedPipe.into(),
        _ => format!("cannot write to standard output: {error}").into(),
    })
}

pub(super) fn line(result: impl Display) -> Outcome {
    bytes(format!("{result}\n").as_bytes())
}

pub(super) fn json(result: &impl Serialize) -> Outcome {
    line(serde_json::to_string_pretty(result)?)
}

/// Prints aligned columns, or `when_empty` as a message if there are no rows.
pub(super) fn table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    when_empty: &str,
) -> Outcome {
    let mut lines = vec![heading.map(String::from)];
    lines.extend(rows.into_iter().map(|row| row.map(|cell| one_line(&cell))));
    if lines.len() == 1 {
        message(when_empty);
        return Ok(());
    }
    let widest = |column: usize| lines.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| widest(column).unwrap_or(0).min(60));
    let mut text = String::new();
    for row in &lines {
        for (cell, width) in row.iter().zip(widths) {
            write!(text, "{cell:width$}  ")?;
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    bytes(text.as_bytes())
}

pub(super) fn message(text: impl Display) {
    stderr::write((escaped(&text.to_string(), &['\n']) + "\n").as_bytes());
}

pub(super) fn one_line(text: &str) -> String {
    escaped(text, &[])
}

pub(super) fn escaped(text: &str, allowed: &[char]) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        // The last two turn the text that follows them around.
        if (c.is_control() || matches!(c, '\u{202d}' | '\u{202e}')) && !allowed.contains(&c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}
