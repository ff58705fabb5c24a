//! Writes protobuf fields and gRPC frames, well-formed or not.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::spec::wire::Field;

pub(super) const PROMPT: u64 = 1;
pub(super) const PROFILE_ID: u64 = 2;

/// `value` in at least `width` bytes.
pub(super) fn varint(mut value: u64, width: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 || bytes.len() + 1 < width {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}

/// A key, and then `rest` as it is.
pub(super) fn field(number: u64, wire_type: u8, rest: &[u8]) -> Vec<u8> {
    [&varint(number << 3 | u64::from(wire_type), 1), rest].concat()
}

/// A string field.
pub(super) fn text(number: u64, value: impl AsRef<[u8]>) -> Vec<u8> {
    padded_text(number, value.as_ref(), 1, 1)
}

/// A string field whose key and length have at least these widths.
pub(super) fn padded_text(number: u64, value: &[u8], key: usize, length: usize) -> Vec<u8> {
    let key = varint(number << 3 | u64::from(Field::BYTES), key);
    [&key, &varint(value.len() as u64, length), value].concat()
}

/// A string field that declares `length`, whatever its value has.
pub(super) fn text_of_length(number: u64, length: u64, value: &[u8]) -> Vec<u8> {
    field(number, Field::BYTES, &[&varint(length, 1), value].concat())
}

/// `inner` inside `depth` groups.
pub(super) fn groups(number: u64, depth: usize, inner: &[u8]) -> Vec<u8> {
    let [start, end] =
        [Field::START_GROUP, Field::END_GROUP].map(|it| field(number, it, b"").repeat(depth));
    [&start, inner, &end].concat()
}

/// A well-formed frame.
pub(super) fn frame(message: &[u8]) -> Vec<u8> {
    frame_with(0, message.len(), message)
}

/// A frame that declares this flag and length, whatever follows.
pub(super) fn frame_with(flag: u8, length: usize, bytes: &[u8]) -> Vec<u8> {
    [&[flag][..], &(length as u32).to_be_bytes(), bytes].concat()
}

pub(super) fn gzip(message: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(message).and_then(|()| encoder.finish()).expect("memory takes any write")
}
