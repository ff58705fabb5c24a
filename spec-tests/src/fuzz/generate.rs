//! Makes protobuf messages and gRPC bodies that are valid or nearly so.

use http::HeaderValue;

use super::Input;

/// Profile IDs of each standing, and near misses.
const TEXTS: [&str; 10] =
    ["fast", "", "default", "saved", "disabled", "deleted", "Fast", " fast", " ", "é\n\"\0"];
const NUMBERS: [u64; 16] =
    [1, 2, 1, 2, 1, 2, 1, 2, 2, 3, 3, 16, 0, (1 << 29) - 1, 1 << 29, (1 << 32) + 2];
const WIRE_TYPES: [u64; 16] = [2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 0, 1, 5, 3, 4, 6];

/// The rest of `input` as it is, or as a series of fields.
pub(super) fn request(input: &mut Input<'_>) -> Vec<u8> {
    if input.one_in(2) {
        return input.rest().into();
    }
    let mut message = Vec::new();
    while !input.is_empty() {
        field(input, &mut message, true);
    }
    message
}

/// The rest of `input` as it is, or a frame around `message`, whole or damaged.
pub(super) fn grpc_body(
    input: &mut Input<'_>,
    message: impl FnOnce(&mut Input<'_>) -> Vec<u8>,
) -> Vec<u8> {
    let shape = input.below(16);
    if shape == 1 {
        return input.rest().into();
    }
    let tail = if shape == 2 { input.bytes(12) } else { &[] };
    let message = message(input);
    let mut body = [&[0][..], &(message.len() as u32).to_be_bytes(), &message, tail].concat();
    match shape {
        3 => body.extend_from_within(..),
        4 => body.truncate(body.len() - 1),
        5 => body.clear(),
        _ => {}
    }
    body
}

/// `bytes` without those that no header can hold.
pub(super) fn header(bytes: &[u8]) -> HeaderValue {
    let legal: Vec<_> = bytes.iter().copied().filter(|byte| !byte.is_ascii_control()).collect();
    HeaderValue::from_bytes(&legal).unwrap()
}

fn field(input: &mut Input<'_>, out: &mut Vec<u8>, may_nest: bool) {
    let key = input.pick(&NUMBERS) << 3;
    let wire_type = input.pick(&WIRE_TYPES);
    let padding = if input.one_in(16) { input.below(11) } else { 0 };
    varint(out, key | wire_type, padding);
    match wire_type {
        0 => varint(out, u64::MAX >> input.below(64), padding),
        1 => out.extend([0x12; 8]),
        5 => out.extend([0x12; 4]),
        2 => {
            let text = input.word(&TEXTS);
            varint(out, text.len() as u64, padding);
            out.extend(text);
        }
        3 => {
            let inner_groups = input.pick(&[0, 0, 0, 1, 98, 99, 100]);
            out.extend(std::iter::repeat_n(0x1b, inner_groups));
            if may_nest && input.one_in(2) {
                field(input, out, false);
            }
            out.extend(std::iter::repeat_n(0x1c, inner_groups));
            varint(out, key | 4, 0);
        }
        _ => {}
    }
}

/// Writes `value` with `padding` more bytes than it needs.
fn varint(out: &mut Vec<u8>, value: u64, padding: usize) {
    prost::encoding::encode_varint(value, out);
    for _ in 0..padding {
        *out.last_mut().unwrap() |= 0x80;
        out.push(0);
    }
}
