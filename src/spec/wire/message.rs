//! A decoder of the two request messages. It accepts exactly what Go's protobuf does, to which the
//! tests hold it.

use super::feature::Feature::{self, *};
use super::feature::Features;

const MAX_FIELD_NUMBER: u64 = (1 << 29) - 1;
const GO_MAX_OPEN_GROUPS: usize = 10_001;
const PROST_MAX_OPEN_GROUPS: usize = 100;
/// A key and a length have 32 bits, so a decoder need read no more of either.
const MAX_VARINT32_BYTES: usize = 5;

/// One of the two utility RPCs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rpc {
    /// The prompt-only one. Its request has the same shape as a reply.
    Old,
    /// The one that takes an override.
    New,
}

/// What a request asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fields {
    /// Field 1.
    pub prompt: String,
    /// Field 2, which only the new RPC has.
    pub profile_id: String,
}

impl Rpc {
    /// Its name in the service `kandev.plugin.v1.Host`.
    pub fn method(self) -> &'static str {
        match self {
            Self::Old => "InvokeUtilityAgent",
            Self::New => "InvokeUtilityAgentWithOptions",
        }
    }

    /// The name of its request's field with this number.
    pub fn field_name(self, number: u64) -> Option<&'static str> {
        match (self, number) {
            (_, 1) => Some("prompt"),
            (Self::New, 2) => Some("profile_id"),
            _ => None,
        }
    }

    /// Reads `message` as its request, and adds what it meets to `features`.
    pub fn decode(self, message: &[u8], features: &mut Features) -> Option<Fields> {
        self.read(message, features).map_err(|defect| features.insert(defect)).ok()
    }

    fn read(self, mut message: &[u8], features: &mut Features) -> Result<Fields, Feature> {
        let (mut prompt, mut profile_id, mut groups) = (None, None, Vec::new());
        while !message.is_empty() {
            let Field { number, wire_type, value } = Field::take(&mut message, features)?;
            let is_known = groups.is_empty() && self.field_name(number).is_some();
            features.insert_if(!is_known && number != 0, UnknownField);
            match number {
                0 => return Err(FieldZero),
                1..=MAX_FIELD_NUMBER => {}
                _ if groups.is_empty() || number > i32::MAX as u64 => return Err(LargeNumber),
                _ => features.insert(LargeNumberInGroup),
            }
            if wire_type == Field::END_GROUP {
                groups.pop().filter(|open| *open == number).ok_or(StrayGroupEnd)?;
                continue;
            }
            features.insert_if(groups.len() >= PROST_MAX_OPEN_GROUPS, DeepGroups);
            features.insert_if(is_known && wire_type != Field::BYTES, WrongWireType);
            if is_known && wire_type == Field::BYTES {
                features.insert_if(number == 1 && profile_id.is_some(), ProfileFirst);
                let (slot, defect) = match number {
                    1 => (&mut prompt, PromptNotUtf8),
                    _ => (&mut profile_id, ProfileNotUtf8),
                };
                // Every occurrence must be text, and the last one counts.
                let text = str::from_utf8(value).map_err(|_| defect)?;
                features.insert_if(slot.replace(text).is_some(), RepeatedField);
                let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'-';
                features.insert_if(!value.iter().all(is_plain), UnusualText);
            }
            if wire_type == Field::START_GROUP {
                features.insert(Group);
                groups.push(number);
                if groups.len() > GO_MAX_OPEN_GROUPS {
                    return Err(TooManyGroups);
                }
            }
        }
        if !groups.is_empty() {
            return Err(OpenGroup);
        }
        features.insert_if(profile_id == Some(""), EmptyProfile);
        let [prompt, profile_id] = [prompt, profile_id].map(|it| it.unwrap_or_default().to_owned());
        Ok(Fields { prompt, profile_id })
    }
}

/// One key and its value. The start and the end of a group are each a field with no value.
#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    /// Its number, which may be out of range.
    pub number: u64,
    /// From 0 to 5.
    pub wire_type: u8,
    /// Its bytes, after the key and any length.
    pub value: &'a [u8],
}

impl<'a> Field<'a> {
    /// The wire type of a varint.
    pub const VARINT: u8 = 0;
    /// The wire type of 8 bytes.
    pub const FIXED_64: u8 = 1;
    /// The wire type of a length and that many bytes, which a string has.
    pub const BYTES: u8 = 2;
    /// The wire type that starts a group.
    pub const START_GROUP: u8 = 3;
    /// The wire type that ends a group.
    pub const END_GROUP: u8 = 4;
    /// The wire type of 4 bytes.
    pub const FIXED_32: u8 = 5;

    /// Takes the field at the start of `bytes`, or says what is wrong there and takes nothing.
    pub fn take(bytes: &mut &'a [u8], features: &mut Features) -> Result<Self, Feature> {
        let mut rest = *bytes;
        let key = take_varint32(&mut rest, features)?;
        let wire_type = (key & 7) as u8;
        let length = match wire_type {
            Self::VARINT => varint(rest, features)?.1,
            Self::FIXED_64 => 8,
            Self::BYTES => take_varint32(&mut rest, features)?.try_into().unwrap_or(usize::MAX),
            Self::START_GROUP | Self::END_GROUP => 0,
            Self::FIXED_32 => 4,
            _ => return Err(NoSuchWireType),
        };
        let value = rest.split_off(..length).ok_or(ValueCutShort)?;
        features.insert_if(length >= 128, LongValue);
        *bytes = rest;
        Ok(Self { number: key >> 3, wire_type, value })
    }
}

/// Takes a key or a length.
fn take_varint32(bytes: &mut &[u8], features: &mut Features) -> Result<u64, Feature> {
    let (value, size) = varint(bytes, features)?;
    features.insert_if(size > MAX_VARINT32_BYTES && value <= u32::MAX.into(), WideVarint);
    *bytes = &bytes[size..];
    Ok(value)
}

/// The value and the size of the varint at the start of `bytes`.
fn varint(bytes: &[u8], features: &mut Features) -> Result<(u64, usize), Feature> {
    let mut value = 0;
    for index in 0..10 {
        let byte = *bytes.get(index).ok_or(VarintCutShort)?;
        value |= u128::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            features.insert_if(index > 0 && byte == 0, PaddedVarint);
            return Ok((value.try_into().map_err(|_| VarintOverflow)?, index + 1));
        }
    }
    Err(VarintOverflow)
}
