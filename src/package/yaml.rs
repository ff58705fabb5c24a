//! Reads YAML files as Kandev does, within limits.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub(crate) const MAX_BYTES: usize = 1 << 20;

/// The bytes of a file of at most [`MAX_BYTES`].
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_BYTES {
        return Err(io::Error::other(format!("the file is over {MAX_BYTES} bytes")));
    }
    Ok(bytes)
}

/// Parses into fields of known types, where `yes` is a boolean and `1.10` can be text.
pub(crate) fn typed<T: DeserializeOwned>(yaml: &[u8]) -> Result<T, serde_saphyr::Error> {
    parse(yaml, false)
}

/// Parses into fields that may hold values of any shape, where `yes` is text.
pub(crate) fn strict<T: DeserializeOwned>(yaml: &[u8]) -> Result<T, serde_saphyr::Error> {
    parse(yaml, true)
}

/// Parses a mapping of any shape, where `yes` is text. An empty file is an empty mapping.
pub(crate) fn mapping(yaml: &[u8]) -> Result<Map<String, Value>, serde_saphyr::Error> {
    parse::<Option<_>>(yaml, true).map(Option::unwrap_or_default)
}

/// `mapping` as YAML, unless it could not be read back.
pub(crate) fn write(mapping: &Map<String, Value>) -> Result<String, &'static str> {
    let text = serde_saphyr::to_string(mapping).ok();
    text.filter(|text| text.len() <= MAX_BYTES && self::mapping(text.as_bytes()).is_ok())
        .ok_or("would be over 1 MiB, or too deeply nested to load")
}

/// A value from [`mapping`] as Kandev reads it into a boolean, where `yes` and `on` count too.
pub(super) fn boolean(value: &Value) -> Option<bool> {
    match value.as_str() {
        Some("y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON") => Some(true),
        Some("n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF") => Some(false),
        _ => value.as_bool(),
    }
}

/// A value from [`mapping`] as Kandev reads it into text. Null is empty.
pub(super) fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn parse<T: DeserializeOwned>(
    yaml: &[u8],
    strict_booleans: bool,
) -> Result<T, serde_saphyr::Error> {
    let options = serde_saphyr::options! {
        strict_booleans: strict_booleans,
        coerce_quoted_scalars: true,
        skip_null_documents: false,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: 32,
            max_nodes: 100_000,
            max_total_scalar_bytes: 2 * MAX_BYTES,
        },
    };
    serde_saphyr::from_reader_with_options(yaml, options)
}
