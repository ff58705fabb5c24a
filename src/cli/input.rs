//! Reads what arguments point to, within limits.

use std::fs::File;
use std::io::{self, Read};

use super::Outcome;
use crate::invocation::ProfileId;

/// The bytes of the file at `path`, where `-` is standard input.
pub(super) fn read(path: &str, limit: usize) -> Outcome<Vec<u8>> {
    let name = if path == "-" { "standard input" } else { path };
    let read = || -> io::Result<Vec<u8>> {
        let source: Box<dyn Read> =
            if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut bytes = Vec::new();
        source.take(limit as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
    };
    match read() {
        Ok(bytes) if bytes.len() > limit => {
            Err(format!("{name} is over the limit of {limit} bytes").into())
        }
        read => Ok(read.map_err(|error| format!("{name}: {error}"))?),
    }
}

/// The same as text, without a byte-order mark.
pub(super) fn read_text(path: &str, limit: usize) -> Outcome<String> {
    let text = String::from_utf8(read(path, limit)?)
        .map_err(|e| format!("the input is not UTF-8: {e}"))?;
    Ok(text.strip_prefix('\u{feff}').map(String::from).unwrap_or(text))
}

pub(super) fn profile_id(text: &str) -> Result<ProfileId, &'static str> {
    ProfileId::new(text).ok_or("a profile's ID cannot be empty")
}

/// Splits `KEY=VALUE`. The error does not quote the argument, which may be a secret.
pub(super) fn assignment(text: &str) -> Outcome<(String, String)> {
    let parts = text.split_once('=').filter(|(key, _)| !key.is_empty());
    Ok(parts
        .map(|(key, value)| (key.into(), value.into()))
        .ok_or("write each setting as KEY=VALUE")?)
}
