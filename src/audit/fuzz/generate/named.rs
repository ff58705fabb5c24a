//! The named inputs: each part alone, in each place where it matters. Every run starts with them.

use super::parts::{self, MISSING};
use crate::audit::fuzz::encode::{PROFILE_ID, PROMPT, frame, gzip, padded_text, text};
use crate::audit::fuzz::input::{Input, PERMITTED_PLUGIN, Profiles};
use crate::spec::wire::MAX_MESSAGE_BYTES;
use crate::spec::wire::Rpc::{self, New, Old};

/// An input and a name that no other has.
pub struct Named {
    /// Such as `new/unknown-varint/before-override`.
    pub name: String,
    /// The input.
    pub input: Input,
}

struct List {
    named: Vec<Named>,
    /// Field 2, for an eligible profile and for a missing one.
    other: Vec<u8>,
    missing: Vec<u8>,
}

/// Those that need only two profiles and a single piece of modest size, simplest first.
pub fn vectors(profiles: &Profiles) -> Vec<Named> {
    let mut list = List::new(profiles);
    list.add_plain(profiles);
    list.add_fields(profiles);
    list.add_texts(profiles);
    list.add_frames();
    list.add_headers(profiles);
    list.named
}

/// Those about time and about how a body is split.
pub fn timed_and_split(profiles: &Profiles) -> Vec<Named> {
    let mut list = List::new(profiles);
    for timeout in parts::SHORT_TIMEOUTS.into_iter().chain(parts::LONG_TIMEOUTS) {
        let input = message(New, &[&list.prompt(), &text(PROFILE_ID, &profiles.slow)]);
        list.push(&format!("slow-agent/{timeout}"), input.with_header("grpc-timeout", timeout));
    }
    for (target, id) in list.targets() {
        // Short enough for the last split to fall inside a value.
        let prompt = text(PROMPT, "p");
        let splits = (0..=11).map(|at| vec![at]).chain([vec![1; 12], vec![5, 0, 3]]);
        for (index, splits) in splits.enumerate() {
            let input = Input { splits, ..message(New, &[&prompt, &id]) };
            list.push(&format!("split-{index}/{target}"), input);
        }
    }
    list.named
}

/// Those at and past the size limit, and at sizes where a buffer is likely to end.
pub fn large(profiles: &Profiles) -> Vec<Named> {
    let mut list = List::new(profiles);
    let (other, limit) = (list.other.clone(), MAX_MESSAGE_BYTES);
    for size in [65_536, 70_000, (1 << 20) + 1] {
        let prompt = text(PROMPT, "x".repeat(size));
        list.add(&format!("prompt-of-{size}-bytes"), New, &[&prompt, &other]);
    }
    list.push("past-the-limit", past_the_limit(profiles));
    for (rpc, size) in [(New, limit), (Old, limit), (Old, limit + 1)] {
        let message = filled(size, &list.prompt(), if rpc == New { &other } else { b"" });
        list.add(&format!("message-of-{size}-bytes"), rpc, &[&message]);
    }
    for size in [limit, limit + 1] {
        // The prompt's key and length take five bytes.
        let prompt = text(PROMPT, "x".repeat(size - other.len() - 5));
        list.add(&format!("prompt-filling-{size}-bytes"), New, &[&prompt, &other]);
    }
    // A decoder may take quadratic time over the first, and run out of stack over the second.
    let missing = list.missing.clone();
    list.add_after_prompt("100000-fields", New, &[&b"\x18\0".repeat(100_000), &missing]);
    list.add_after_prompt("4000000-open-groups", New, &[&vec![0x1b; 4_000_000]]);
    let inflating = gzip(&filled(limit + 1, &list.prompt(), &other));
    let input = Input::new(New, parts::flagged(1, &inflating));
    list.push("gzip-past-the-limit", input.with_header("grpc-encoding", "gzip"));
    list.named
}

/// A valid request that is one byte too large.
pub fn past_the_limit(profiles: &Profiles) -> Input {
    let other = text(PROFILE_ID, &profiles.other);
    message(New, &[&filled(MAX_MESSAGE_BYTES + 1, &text(PROMPT, "large"), &other)])
}

/// A message of exactly `size` bytes, from 3 MiB up, with an unknown field between its two ends.
pub(super) fn filled(size: usize, start: &[u8], end: &[u8]) -> Vec<u8> {
    // The unknown field's key takes one byte, and its length four.
    [start, &text(3, vec![b'x'; size - start.len() - end.len() - 5]), end].concat()
}

fn message(rpc: Rpc, fields: &[&[u8]]) -> Input {
    Input::new(rpc, frame(&fields.concat()))
}

fn denied(input: Input) -> Input {
    Input { permitted: false, ..input }
}

impl List {
    fn new(profiles: &Profiles) -> Self {
        let [other, missing] = [&*profiles.other, MISSING].map(|id| text(PROFILE_ID, id));
        Self { named: Vec::new(), other, missing }
    }

    /// A prompt of the next input's own.
    fn prompt(&self) -> Vec<u8> {
        text(PROMPT, format!("p{}", self.named.len()))
    }

    /// A missing profile tells without an agent whether a decoder read its ID.
    fn targets(&self) -> [(&'static str, Vec<u8>); 2] {
        [("missing", self.missing.clone()), ("override", self.other.clone())]
    }

    fn push(&mut self, name: &str, input: Input) {
        let rpc = if input.request.rpc == Old { "old" } else { "new" };
        let denied = if input.permitted { "" } else { "/denied" };
        self.named.push(Named { name: format!("{rpc}/{name}{denied}"), input });
    }

    fn add(&mut self, name: &str, rpc: Rpc, fields: &[&[u8]]) {
        self.push(name, message(rpc, fields));
    }

    /// Adds a message of a prompt and then `fields`.
    fn add_after_prompt(&mut self, name: &str, rpc: Rpc, fields: &[&[u8]]) {
        self.add(name, rpc, &[&self.prompt(), &fields.concat()]);
    }

    fn add_plain(&mut self, profiles: &Profiles) {
        let (other, missing) = (self.other.clone(), self.missing.clone());
        let (default, empty) = (text(PROFILE_ID, &profiles.default), text(PROFILE_ID, ""));
        let endings: [(_, &[&[u8]]); 11] = [
            ("no-profile", &[]),
            ("override", &[&other]),
            ("missing", &[&missing]),
            ("empty-profile", &[&empty]),
            ("override-then-missing", &[&other, &missing]),
            ("missing-then-override", &[&missing, &other]),
            ("override-then-empty", &[&other, &empty]),
            ("empty-then-missing", &[&empty, &missing]),
            ("override-twice", &[&other, &other]),
            ("three-profiles", &[&default, &other, &missing]),
            ("300-profiles", &[&other.repeat(299), &missing]),
        ];
        for rpc in [New, Old] {
            for (name, fields) in endings {
                self.add_after_prompt(name, rpc, fields);
                self.push(name, denied(message(rpc, &[&self.prompt(), &fields.concat()])));
            }
            self.add("empty-message", rpc, &[]);
            self.add("no-prompt", rpc, &[&other]);
            self.add("two-prompts", rpc, &[&text(PROMPT, "hidden"), &self.prompt()]);
            self.add_after_prompt("prompt-then-empty-prompt", rpc, &[&text(PROMPT, "")]);
            self.add("padded-prompt", rpc, &[&padded_text(PROMPT, b"padded", 2, 2)]);
        }
        for (target, id) in [("missing", MISSING), ("override", &profiles.other)] {
            let field = text(PROFILE_ID, id);
            self.add(&format!("profile-first/{target}"), New, &[&field, &self.prompt()]);
            let around = [&text(PROMPT, "hidden")[..], &field, &self.prompt()];
            self.add(&format!("profile-between-prompts/{target}"), New, &around);
            for (key, length) in [(2, 1), (1, 2), (5, 5), (10, 1), (1, 10)] {
                let padded = padded_text(PROFILE_ID, id.as_bytes(), key, length);
                let name = format!("key-of-{key}-length-of-{length}/{target}");
                self.add_after_prompt(&name, New, &[&padded]);
            }
        }
    }

    fn add_fields(&mut self, profiles: &Profiles) {
        let (other, missing) = (self.other.clone(), self.missing.clone());
        for (name, field) in parts::skipped_fields(&profiles.other) {
            self.add_after_prompt(&format!("{name}/before-missing"), New, &[&field, &missing]);
            self.add_after_prompt(&format!("{name}/after-missing"), New, &[&missing, &field]);
            self.add_after_prompt(&format!("{name}/last"), New, &[&field]);
            self.push(&name, denied(message(New, &[&self.prompt(), &field])));
            self.add(&format!("{name}/first"), Old, &[&field, &self.prompt()]);
        }
        for (name, field) in parts::damaged_fields(&profiles.other) {
            self.add_after_prompt(&format!("{name}/last"), New, &[&field]);
            self.add_after_prompt(&format!("{name}/after-override"), New, &[&other, &field]);
            self.add(&format!("{name}/first"), New, &[&field, &self.prompt(), &other]);
            self.add_after_prompt(&format!("{name}/last"), Old, &[&field]);
        }
        for rpc in [New, Old] {
            self.push("profile-key-alone", denied(message(rpc, &[&self.prompt(), b"\x12"])));
        }
    }

    fn add_texts(&mut self, profiles: &Profiles) {
        let other = self.other.clone();
        for (name, id) in parts::near_misses(&profiles.other) {
            self.add_after_prompt(&format!("profile-{name}"), New, &[&text(PROFILE_ID, id)]);
        }
        for (name, it) in parts::UNUSUAL_TEXTS {
            let prompt = text(PROMPT, format!("{it}a{it}b{it}"));
            self.add(&format!("prompt-with-{name}"), New, &[&prompt, &other]);
        }
        for size in parts::SIZES.into_iter().filter(|size| *size <= 16_384) {
            let long = "x".repeat(size);
            self.add(&format!("prompt-of-{size}-bytes"), New, &[&text(PROMPT, &long), &other]);
            if size <= parts::MAX_ID_BYTES {
                let id = text(PROFILE_ID, long);
                self.add_after_prompt(&format!("profile-of-{size}-bytes"), New, &[&id]);
            }
        }
    }

    fn add_frames(&mut self) {
        for (name, encoding, framing) in parts::FRAMINGS {
            let second = [text(PROMPT, "second"), self.other.clone()].concat();
            for (rpc, permitted) in [(New, true), (Old, true), (New, false)] {
                let input =
                    Input { permitted, ..Input::new(rpc, framing(&self.prompt(), &second)) };
                let with = |input: Input, it| input.with_header("grpc-encoding", it);
                self.push(&format!("frame/{name}"), encoding.into_iter().fold(input, with));
            }
        }
    }

    fn add_headers(&mut self, profiles: &Profiles) {
        for (index, (name, value)) in parts::headers(profiles, PERMITTED_PLUGIN).iter().enumerate()
        {
            let input = message(New, &[&self.prompt()]).with_header(name, &value[..]);
            let missing = message(New, &[&self.prompt(), &self.missing]);
            let label = format!("header-{index}-{name}");
            self.push(&format!("{label}/missing"), missing.with_header(name, &value[..]));
            self.push(&label, denied(input.clone()));
            self.push(&label, input);
        }
    }
}
