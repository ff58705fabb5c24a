//! A second decoder of the utility messages. It shares no code with prost, and follows Go's
//! protobuf, to which the tests hold it.

use prost::Message;
use utility_host::protocol::grpc::pb::{
    InvokeUtilityAgentRequest, InvokeUtilityAgentWithOptionsRequest,
};

const MAX_FIELD_NUMBER: u64 = (1 << 29) - 1;
const GO_MAX_OPEN_GROUPS: usize = 10_001;
const OUR_MAX_OPEN_GROUPS: usize = 100;

/// Which request a message is read as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rpc {
    /// `InvokeUtilityAgent`. Its one field also makes it the shape of a reply.
    Old,
    /// `InvokeUtilityAgentWithOptions`.
    New,
}

/// The prompt and the profile ID.
pub type Fields = [String; 2];

/// Why we refuse a message that Go accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Difference {
    /// A known field has the wrong wire type. Go drops it.
    WireType,
    /// A field lies inside 100 groups or more.
    DeepGroups,
    /// A field in a group has a number above protobuf's largest.
    FieldNumber,
}

impl Rpc {
    /// What the product reads.
    pub fn ours(self, message: &[u8]) -> Option<Fields> {
        Some(match self {
            Self::Old => [InvokeUtilityAgentRequest::decode(message).ok()?.prompt, String::new()],
            Self::New => {
                let request = InvokeUtilityAgentWithOptionsRequest::decode(message).ok()?;
                [request.prompt, request.profile_id]
            }
        })
    }

    /// What the product must read: the same as Go, or nothing at a known difference.
    pub fn required(self, message: &[u8]) -> Option<Fields> {
        let (fields, difference) = self.like_go(message)?;
        difference.is_none().then_some(fields)
    }

    /// What Go reads, and the first reason that we have to refuse it.
    pub fn like_go(self, mut message: &[u8]) -> Option<(Fields, Option<Difference>)> {
        let known = if self == Self::Old { 1 } else { 2 };
        let (mut fields, mut difference, mut groups) = (Fields::default(), None, Vec::new());
        while !message.is_empty() {
            let key = varint(&mut message)?;
            let (number, wire_type) = (key >> 3, key & 7);
            let largest = if groups.is_empty() { MAX_FIELD_NUMBER } else { i32::MAX as u64 };
            if !(1..=largest).contains(&number) {
                return None;
            }
            let is_known = groups.is_empty() && number <= known;
            if is_known && wire_type != 2 {
                difference.get_or_insert(Difference::WireType);
            } else if number > MAX_FIELD_NUMBER {
                difference.get_or_insert(Difference::FieldNumber);
            } else if groups.len() >= OUR_MAX_OPEN_GROUPS && wire_type != 4 {
                difference.get_or_insert(Difference::DeepGroups);
            }

            let length = match wire_type {
                0 => varint(&mut message).map(|_| 0)?,
                1 => 8,
                2 => varint(&mut message)?.try_into().ok()?,
                3 if groups.len() < GO_MAX_OPEN_GROUPS => {
                    groups.push(number);
                    continue;
                }
                4 if groups.pop() == Some(number) => continue,
                5 => 4,
                _ => return None,
            };
            let value = message.split_off(..length)?;
            if is_known && wire_type == 2 {
                fields[number as usize - 1] = str::from_utf8(value).ok()?.into();
            }
        }
        groups.is_empty().then_some((fields, difference))
    }
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..70).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u128::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return value.try_into().ok();
        }
    }
    None
}

/// The length that the uncompressed gRPC frame at the start of `body` declares, and what follows
/// its header.
pub(super) fn frame_header(body: &[u8]) -> Option<(usize, &[u8])> {
    let (length, rest) = body.strip_prefix(&[0])?.split_first_chunk()?;
    Some((u32::from_be_bytes(*length) as usize, rest))
}

/// The message, if `body` is exactly one frame.
pub(super) fn only_message(body: &[u8]) -> Option<&[u8]> {
    frame_header(body).and_then(|(length, rest)| (length == rest.len()).then_some(rest))
}

/// The text of a reply's body.
pub(super) fn answer(body: &[u8]) -> Option<String> {
    Rpc::Old.required(only_message(body)?).map(|[text, _]| text)
}
