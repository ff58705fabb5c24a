//! An input as one word of a command line, and its move to a host whose profiles have other IDs.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::input::{Input, Profiles};
use crate::spec::wire::{MAX_MESSAGE_BYTES, Rpc};

/// A run of this many equal bytes is written once, with its length.
const MIN_RUN: usize = 16;
const MAX_BODY_BYTES: usize = 2 * MAX_MESSAGE_BYTES;
/// A part of an ID that is this long is taken for one.
const MIN_ID_PART: usize = 8;

/// An input, and the IDs that the profiles had when it was made.
#[derive(Clone, Debug, PartialEq)]
pub struct Replay {
    pub(super) input: Input,
    pub(super) profiles: Profiles,
}

/// `bytes` in hex, with a long run of one byte as in `0a.78_300.12`.
pub(super) fn hex_with_runs(bytes: &[u8]) -> String {
    let mut text = String::new();
    for run in bytes.chunk_by(|a, b| a == b) {
        match run.len() {
            length @ MIN_RUN.. => text += &format!(".{:02x}_{length}.", run[0]),
            _ => text += &hex::encode(run),
        }
    }
    text.trim_matches('.').replace("..", ".")
}

fn parse_hex(text: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for part in text.split('.') {
        let (digits, count) = part.split_once('_').unwrap_or((part, "1"));
        let (part, count) = (hex::decode(digits).ok()?, count.parse::<usize>().ok()?);
        if part.len().checked_mul(count)? > MAX_BODY_BYTES - bytes.len() {
            return None;
        }
        bytes.extend(part.repeat(count));
    }
    Some(bytes)
}

impl Display for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Input { permitted, request, splits } = &self.input;
        let rpc = if request.rpc == Rpc::Old { "old" } else { "new" };
        write!(f, "{rpc}/{}", hex_with_runs(&request.body))?;
        if !permitted {
            write!(f, "/denied")?;
        }
        splits.iter().try_for_each(|size| write!(f, "/split/{size}"))?;
        for (name, value) in &request.headers {
            write!(f, "/header/{name}/{}", hex_with_runs(value))?;
        }
        let names = Profiles::names();
        if translate(&self.input, &self.profiles, &self.profiles_with_other_bytes()) != self.input
            && self.profiles != names
        {
            write!(f, "/ids/{}", self.profiles.all().map(hex::encode).join("/"))?;
        }
        Ok(())
    }
}

impl Replay {
    /// IDs of the same lengths that share nothing with the real ones.
    fn profiles_with_other_bytes(&self) -> Profiles {
        self.profiles.all().map(|id| "\0".repeat(id.len())).into()
    }

    fn parse(text: &str) -> Option<Self> {
        let mut words = text.split('/');
        let rpc = match words.next()? {
            "old" => Rpc::Old,
            "new" => Rpc::New,
            _ => return None,
        };
        let (mut input, mut profiles) =
            (Input::new(rpc, parse_hex(words.next()?)?), Profiles::names());
        while let Some(word) = words.next() {
            match word {
                "denied" => input.permitted = false,
                "split" => input.splits.push(words.next()?.parse().ok()?),
                "header" => {
                    let name = http::HeaderName::try_from(words.next()?).ok()?;
                    let value = http::HeaderValue::try_from(parse_hex(words.next()?)?).ok()?;
                    input = input.with_header(name.as_str(), value.as_bytes());
                }
                "ids" => {
                    let mut id = || String::from_utf8(parse_hex(words.next()?)?).ok();
                    profiles = [id()?, id()?, id()?].into();
                }
                _ => return None,
            }
        }
        Some(Self { input, profiles })
    }
}

impl FromStr for Replay {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text).ok_or("expected what a finding prints, such as new/00000000030a0170")
    }
}

/// `input` with each ID of `from` replaced by that of `to`, also where it is cut or in upper case.
///
/// No length may change, since the input's own lengths are data. So an ID of another length is left
/// as it is, and then names a missing profile.
pub(super) fn translate(input: &Input, from: &Profiles, to: &Profiles) -> Input {
    let mut pairs = Vec::new();
    for (old, new) in from.all().into_iter().zip(to.all()) {
        pairs.extend([(old.to_owned(), new.to_owned()), (old.to_uppercase(), new.to_uppercase())]);
    }
    pairs.retain(|(old, new)| old.len() == new.len() && !old.is_empty());
    let mut may_start = [false; 256];
    pairs.iter().for_each(|(old, _)| may_start[usize::from(old.as_bytes()[0])] = true);
    let mut input = input.clone();
    let values = input.request.headers.iter_mut().map(|(_, value)| value);
    for bytes in values.chain([&mut input.request.body]) {
        let mut at = 0;
        while let Some(gap) = bytes[at..].iter().position(|byte| may_start[usize::from(*byte)]) {
            at += gap;
            let matches = pairs.iter().filter_map(|(old, new)| {
                let length = old.bytes().zip(&bytes[at..]).take_while(|(a, b)| a == *b).count();
                (length >= old.len().min(MIN_ID_PART)).then(|| &new.as_bytes()[..length])
            });
            // Of two that match as far, the first is the one in the ID's own case.
            let new = matches.min_by_key(|new| usize::MAX - new.len()).unwrap_or_default();
            bytes[at..][..new.len()].copy_from_slice(new);
            at += new.len().max(1);
        }
    }
    input
}
