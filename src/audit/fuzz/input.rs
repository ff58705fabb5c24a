//! One request of the fuzzer's, the host that it is meant for, and what the oracle makes of it.

use std::io::Read;

use flate2::read::MultiGzDecoder;

use crate::spec::wire::{Allowed, Duty, Features, MAX_MESSAGE_BYTES, Reading, Request, Rpc};
use crate::spec::{ProfileState, Situation};

/// The directory that requests try to choose. No faulty host can create it, or delete it afterwards.
pub(super) const DIRECTORY: &str = "/dev/null/chosen-by-the-caller";

/// The ID of the plugin that declares `agent_invoke`, which the other one tries to pass for.
pub(super) const PERMITTED_PLUGIN: &str = "fuzz-permitted";

const NAMES: [&str; 3] = ["main", "other", "slow"];

/// The IDs of the host's three profiles, all eligible.
#[derive(Clone, Debug, PartialEq)]
pub struct Profiles {
    /// The default.
    pub default: String,
    /// The override. The plugins' configuration names it too.
    pub other: String,
    /// One whose agent takes longer to answer than a short timeout allows.
    pub slow: String,
}

impl Profiles {
    /// Their names, which are also their IDs on a host that takes the operator's word for those.
    pub fn names() -> Self {
        Self::from(NAMES.map(String::from))
    }

    pub(super) fn all(&self) -> [&str; 3] {
        [&self.default, &self.other, &self.slow]
    }

    pub(super) fn name_of(&self, id: &str) -> Option<&'static str> {
        self.all().iter().position(|it| *it == id).map(|index| NAMES[index])
    }

    pub(super) fn id_of(&self, name: &str) -> Option<&str> {
        NAMES.iter().position(|it| *it == name).map(|index| self.all()[index])
    }
}

impl From<[String; 3]> for Profiles {
    fn from([default, other, slow]: [String; 3]) -> Self {
        Self { default, other, slow }
    }
}

/// A request, who sends it and how.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    /// Whether the sender declares `agent_invoke`.
    pub permitted: bool,
    /// The request.
    pub request: Request,
    /// The sizes of the body's first pieces. The rest follows in one.
    pub splits: Vec<u32>,
}

impl Input {
    /// `body` in one piece from a permitted plugin, with no header of its own.
    pub fn new(rpc: Rpc, body: Vec<u8>) -> Self {
        let request = Request { rpc, headers: Vec::new(), body };
        Self { permitted: true, request, splits: Vec::new() }
    }

    pub(super) fn with_header(mut self, name: &str, value: impl Into<Vec<u8>>) -> Self {
        self.request.headers.retain(|(other, _)| other != name);
        self.request.headers.push((name.into(), value.into()));
        self
    }
}

/// An input and its right outcomes.
#[derive(Clone, Debug)]
pub struct Case {
    /// What is sent.
    pub input: Input,
    /// What it means.
    pub reading: Reading,
    /// What a host may do with it.
    pub allowed: Allowed,
    /// Whether it was drawn from the seed, and is none of the named inputs.
    pub is_random: bool,
}

impl Case {
    /// Asks the oracle about `input`.
    pub fn new(input: Input, profiles: &Profiles) -> Self {
        let mut situation = Situation::new("");
        situation.permitted = input.permitted;
        situation.default = Some(profiles.default.clone());
        situation.profiles = profiles.all().map(|id| (id.into(), ProfileState::Eligible)).into();
        let reading = input.request.read(gunzip);
        Self { allowed: reading.allowed(&mut situation), input, reading, is_random: false }
    }

    /// Whether every sound host starts an agent for it.
    pub(super) fn must_run(&self) -> bool {
        self.allowed.run.is_some() && self.reading.features.duty() == Duty::Serve
    }

    pub(super) fn shape(&self) -> Shape {
        Shape {
            features: self.reading.features,
            is_old_rpc: self.input.request.rpc == Rpc::Old,
            is_denied: !self.input.permitted,
            is_split: !self.input.splits.is_empty(),
        }
    }
}

/// All that sets an input apart from a plain call. That of a shrunk input names a fault's cause.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Shape {
    pub(super) features: Features,
    is_old_rpc: bool,
    is_denied: bool,
    is_split: bool,
}

impl Shape {
    pub(super) fn includes(self, other: Self) -> bool {
        self.features.includes(other.features)
            && self.is_old_rpc >= other.is_old_rpc
            && self.is_denied >= other.is_denied
            && self.is_split >= other.is_split
    }

    /// Such as `a request on the old RPC with a group and a timeout`.
    pub(super) fn text(self) -> String {
        let split = self.is_split.then_some("a body in pieces");
        let features: Vec<_> =
            self.features.iter().rev().map(|it| it.text()).chain(split).collect();
        let mut text =
            String::from(if features.is_empty() { "a plain request" } else { "a request" });
        text += if self.is_old_rpc { " on the old RPC" } else { "" };
        text += if self.is_denied { " from a plugin without permission" } else { "" };
        if !features.is_empty() {
            text += &format!(" with {}", features.join(" and "));
        }
        text
    }
}

/// Decompresses a message, and stops once it is past the limit.
pub(super) fn gunzip(compressed: &[u8]) -> Option<Vec<u8>> {
    let mut message = Vec::new();
    let mut decoder = MultiGzDecoder::new(compressed).take(MAX_MESSAGE_BYTES as u64 + 1);
    decoder.read_to_end(&mut message).ok().map(|_| message)
}
