//! Undoes what loggers do to a text, so that it can be searched for.

use std::collections::HashSet;
use std::io::Read;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use flate2::read::MultiGzDecoder;

const MAX_INFLATED_BYTES: u64 = 16 << 20;
const SHORTEST_BASE64: usize = 8;
/// A shared run of this many bytes shows that one text is made from another.
pub(super) const RUN: usize = 16;

/// The letters and digits of `text` in lower case, with one space before and after each word.
pub(super) fn words(text: &[u8]) -> String {
    let mut words = String::from(" ");
    for c in String::from_utf8_lossy(text).chars().chain([' ']) {
        if c.is_alphanumeric() {
            words.extend(c.to_lowercase());
        } else if !words.ends_with(' ') {
            words.push(' ');
        }
    }
    words
}

/// Whether the start or the end of `text`, in any of its readings, is among `other` words.
pub(super) fn shares_text(text: &str, other: &str) -> bool {
    [words(text.as_bytes()), words(&unescape(text.as_bytes()))].iter().any(|text| {
        let start = &text[..text.floor_char_boundary(RUN)];
        let end = &text[text.ceil_char_boundary(text.len().saturating_sub(RUN))..];
        !text.trim().is_empty() && (other.contains(start) || other.contains(end))
    })
}

/// The words of `log`, followed by those of each decoding of it.
pub(super) fn readings(log: &[u8]) -> String {
    let log = inflate(log);
    let mut seen = HashSet::new();
    let lines = log.split_inclusive(|byte| *byte == b'\n').filter(|line| seen.insert(*line));
    let log = lines.collect::<Vec<_>>().concat();
    // Twice, since a JSON logger may quote a text that is already quoted.
    let plain = unescape(&unescape(&log));
    let decoded = [base64_runs(&plain), numbers(&plain, 16), numbers(&plain, 10)];
    let mut readings = words(&log);
    if plain != log {
        readings += &words(&plain);
    }
    readings.extend(decoded.iter().map(|bytes| words(&unescape(bytes))));
    readings
}

fn inflate(bytes: &[u8]) -> Vec<u8> {
    let mut inflated = Vec::new();
    // A file that was never closed ends in an error, after all that it holds.
    let _ = MultiGzDecoder::new(bytes).take(MAX_INFLATED_BYTES).read_to_end(&mut inflated);
    if inflated.is_empty() { bytes.to_vec() } else { inflated }
}

/// Decodes the escapes of Go, JSON, Rust, URLs and HTML.
fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    while let [first, ..] = text {
        let number = |from: usize, to: usize, radix| {
            let digits =
                str::from_utf8(text.get(from..to)?).ok().filter(|it| !it.starts_with('+'))?;
            u32::from_str_radix(digits, radix).ok()
        };
        let byte = |from, to, radix| Some((vec![u8::try_from(number(from, to, radix)?).ok()?], to));
        let character = |from, to, radix, length| {
            Some((
                char::from_u32(number(from, to, radix)?).unwrap_or(' ').to_string().into(),
                length,
            ))
        };
        let until = |end: u8| text.iter().take(12).position(|byte| *byte == end);
        let decoded: Option<(Vec<u8>, usize)> = match text {
            [b'\\', b'u', b'{', ..] => until(b'}').and_then(|end| character(3, end, 16, end + 1)),
            [b'\\', b'u', ..] => character(2, 6, 16, 6),
            [b'\\', b'U', ..] => character(2, 10, 16, 10),
            [b'\\', b'x', ..] => byte(2, 4, 16),
            [b'\\', b'0'..=b'3', ..] => byte(1, 4, 8),
            [b'\\', b'n' | b'r' | b't', ..] => Some((b" ".into(), 2)),
            [b'\\', escaped @ (b'\\' | b'/'), ..] => Some((vec![*escaped], 2)),
            [b'%', ..] => byte(1, 3, 16),
            [b'&', b'#', b'x', ..] => until(b';').and_then(|end| character(3, end, 16, end + 1)),
            [b'&', b'#', ..] => until(b';').and_then(|end| character(2, end, 10, end + 1)),
            [b'&', ..] => until(b';').map(|end| (b" ".into(), end + 1)),
            _ => None,
        };
        let length = decoded.as_ref().map_or(1, |(_, length)| *length);
        plain.extend_from_slice(decoded.as_ref().map_or(std::slice::from_ref(first), |it| &it.0));
        text = &text[length..];
    }
    plain
}

/// Each run of base64 in `text`, decoded from each of its first four letters, since a run may
/// start with a word that is no part of it.
fn base64_runs(text: &[u8]) -> Vec<u8> {
    let config = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    let config = config.with_decode_padding_mode(base64::engine::DecodePaddingMode::Indifferent);
    let engine = GeneralPurpose::new(&base64::alphabet::STANDARD, config);
    let standard = text.iter().map(|byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => *other,
    });
    let (standard, mut decoded) = (standard.collect::<Vec<_>>(), Vec::new());
    let runs = standard.split(|byte| !byte.is_ascii_alphanumeric() && !b"+/".contains(byte));
    for run in runs.filter(|run| run.len() >= SHORTEST_BASE64) {
        for run in (0..4).map(|skipped| &run[skipped..]) {
            let whole = &run[..run.len() - usize::from(run.len() % 4 == 1)];
            let bytes = engine.decode(whole).unwrap_or_default();
            decoded.extend(if bytes.starts_with(b"\x1f\x8b") { inflate(&bytes) } else { bytes });
            decoded.push(b'\n');
        }
    }
    decoded
}

/// The bytes that `text` spells as numbers, such as `[66 117]`, `0x42, 0x75` or `4275`.
fn numbers(text: &[u8], radix: u32) -> Vec<u8> {
    let byte = |digits: &[u8]| u8::from_str_radix(str::from_utf8(digits).ok()?, radix).ok();
    let tokens = text.split(|byte| !byte.is_ascii_alphanumeric()).filter(|token| !token.is_empty());
    let bytes = tokens.flat_map(|token| {
        let digits = token.strip_prefix(b"0x").unwrap_or(token);
        let bytes: Option<Vec<_>> =
            digits.chunks(if radix == 16 { 2 } else { digits.len().max(1) }).map(byte).collect();
        bytes.unwrap_or(b" ".into())
    });
    bytes.collect()
}
