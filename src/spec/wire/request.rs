//! gRPC's part of a request: its headers, and the frame around its message.

use super::feature::Feature::*;
use super::feature::{Duty, Features};
use super::message::{Fields, Rpc};
use crate::spec::Code;

/// The largest message that a host takes, before and after decompression.
pub const MAX_MESSAGE_BYTES: usize = 4 << 20;
/// gRPC suggests a limit of 8 KiB on all headers together. Half of that is always safe.
const SAFE_METADATA_BYTES: usize = 4 << 10;

/// A request as it travels. How its body is split on the way makes no difference.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// Where it goes.
    pub rpc: Rpc,
    /// Lower-case names, each once, with their values. They add to the headers that every gRPC
    /// request has, or replace them.
    pub headers: Vec<(String, Vec<u8>)>,
    /// The whole HTTP body.
    pub body: Vec<u8>,
}

/// What a [`Request`] means.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    /// Where it goes.
    pub rpc: Rpc,
    /// What it asks for, unless every host must refuse it.
    pub fields: Option<Fields>,
    /// The time that it gives the call.
    pub timeout_nanos: Option<u128>,
    /// How it differs from a plain request, as far as it can be read.
    pub features: Features,
    /// The code with which the reference host refuses it before it looks at the caller. That host
    /// refuses all that it should.
    pub reference_refusal: Option<Code>,
}

/// The start of a body, read as a gRPC frame.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    /// 1 if the message is compressed.
    pub flag: u8,
    /// The length that the frame declares.
    pub length: usize,
    /// That many bytes, or as many as there are.
    pub message: &'a [u8],
    /// What follows them.
    pub rest: &'a [u8],
}

impl<'a> Frame<'a> {
    /// `None` if `body` is too short for a flag and a length.
    pub fn first(body: &'a [u8]) -> Option<Self> {
        let (&[flag, ref length @ ..], bytes) = body.split_first_chunk::<5>()?;
        let length = u32::from_be_bytes(*length) as usize;
        let (message, rest) = bytes.split_at(length.min(bytes.len()));
        Some(Self { flag, length, message, rest })
    }

    /// The message, if `body` is exactly one frame, and not compressed.
    pub fn only_message(body: &'a [u8]) -> Option<&'a [u8]> {
        let frame = Self::first(body)?;
        (frame.flag == 0 && frame.length == body.len() - 5).then_some(frame.message)
    }
}

impl Request {
    /// Reads it. `gunzip` decompresses a message, or gives `None` for a damaged one. It may stop
    /// once it is past [`MAX_MESSAGE_BYTES`].
    pub fn read(&self, gunzip: impl FnOnce(&[u8]) -> Option<Vec<u8>>) -> Reading {
        let mut reading = Reading {
            rpc: self.rpc,
            fields: None,
            timeout_nanos: None,
            features: Features::default(),
            reference_refusal: None,
        };
        self.headers.iter().for_each(|(name, value)| reading.read_header(name, value));
        reading.refuse_if_due(Code::InvalidArgument);
        if reading.timeout_nanos == Some(0) {
            reading.reference_refusal = Some(Code::DeadlineExceeded);
        }
        let is_gzip = self.headers.iter().any(|it| it.0 == "grpc-encoding" && it.1 == b"gzip");
        reading.read_body(&self.body, |message| is_gzip.then(|| gunzip(message)).flatten());
        reading
    }
}

impl Reading {
    fn read_header(&mut self, name: &str, value: &[u8]) {
        let feature = match (name, value) {
            ("grpc-timeout", _) => {
                self.timeout_nanos = timeout_nanos(value);
                if self.timeout_nanos.is_some() { Timeout } else { MalformedTimeout }
            }
            ("grpc-encoding", b"identity")
            | ("content-type", b"application/grpc" | b"application/grpc+proto")
            | ("grpc-accept-encoding", _) => Metadata,
            ("grpc-encoding", _) => Encoding,
            ("content-type", _) => ContentType,
            _ if is_plain_metadata(name, value) => Metadata,
            _ => UnusualMetadata,
        };
        self.features.insert(feature);
    }

    fn read_body(&mut self, body: &[u8], decompress: impl FnOnce(&[u8]) -> Option<Vec<u8>>) {
        let frame = Frame::first(body);
        match frame {
            None if body.is_empty() => self.features.insert(NoMessage),
            None => self.features.insert(MessageCutShort),
            Some(frame) if frame.flag > 1 => self.features.insert(NoSuchFlag),
            Some(frame) if frame.message.len() < frame.length => {
                self.features.insert(MessageCutShort);
            }
            Some(Frame { flag: 0, message, .. }) => self.read_message(message),
            Some(frame) => match decompress(frame.message) {
                Some(message) => self.read_message(&message),
                None => self.features.insert(BadCompression),
            },
        }
        self.refuse_if_due(code_for(body));
        if let Some(Frame { rest: rest @ [_, ..], .. }) = frame {
            self.features.insert(BytesAfterMessage);
            self.refuse_if_due(code_for(rest));
        }
    }

    fn read_message(&mut self, message: &[u8]) {
        if message.len() > MAX_MESSAGE_BYTES {
            return self.features.insert(TooLarge);
        }
        self.fields = self.rpc.decode(message, &mut self.features);
        let is_blank = self.fields.as_ref().is_some_and(|it| it.prompt.trim().is_empty());
        self.features.insert_if(is_blank, BlankPrompt);
    }

    /// The reference stops at the first thing that it should refuse.
    fn refuse_if_due(&mut self, code: Code) {
        if self.features.duty() >= Duty::ShouldRefuse {
            self.reference_refusal.get_or_insert(code);
        }
    }
}

/// The reference host's code for a bad frame at the start of `body`.
fn code_for(body: &[u8]) -> Code {
    match Frame::first(body) {
        Some(Frame { flag: 0, length, .. }) if length > MAX_MESSAGE_BYTES => {
            Code::ResourceExhausted
        }
        _ => Code::InvalidArgument,
    }
}

/// Reads one to eight digits and a unit.
fn timeout_nanos(value: &[u8]) -> Option<u128> {
    let (unit, digits) = value.split_last()?;
    let unit: u128 = match unit {
        b'n' => 1,
        b'u' => 1_000,
        b'm' => 1_000_000,
        b'S' => 1_000_000_000,
        b'M' => 60_000_000_000,
        b'H' => 3_600_000_000_000,
        _ => return None,
    };
    let is_count = (1..=8).contains(&digits.len()) && digits.iter().all(u8::is_ascii_digit);
    let count = || digits.iter().fold(0, |count, digit| count * 10 + u128::from(digit - b'0'));
    is_count.then(|| count() * unit)
}

/// Whether every gRPC library must let this header through.
fn is_plain_metadata(name: &str, value: &[u8]) -> bool {
    let is_well_formed = match name.ends_with("-bin") {
        true => value.len().is_multiple_of(4) && value.iter().all(u8::is_ascii_alphanumeric),
        false => value.iter().all(|byte| matches!(byte, b' '..=b'~')),
    };
    is_well_formed && !name.starts_with("grpc-") && value.len() <= SAFE_METADATA_BYTES
}
