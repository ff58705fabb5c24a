//! Random inputs, in which any part can meet any other.

use fastrand::Rng;

use super::named::filled;
use super::parts::{self, MISSING, Part};
use crate::audit::fuzz::encode::{
    PROFILE_ID, PROMPT, field, frame, groups, padded_text, text, varint,
};
use crate::audit::fuzz::input::{Case, DIRECTORY, Input, PERMITTED_PLUGIN, Profiles};
use crate::spec::wire::{Field, MAX_MESSAGE_BYTES, Rpc};

/// Agents are most of the cost, so once a run is under way only one input in this many needs one.
const INPUTS_PER_RUN: u64 = 96;
/// Until this many inputs, four times as many do, since a short run should see prompts too.
const EARLY_INPUTS: u64 = 8_000;
/// Parts larger than this are drawn less often, since they cost as much as many other inputs.
const SMALL_PART_BYTES: usize = 400;

/// An endless series of inputs, which its seed decides.
pub struct Generator {
    random: Rng,
    profiles: Profiles,
    count: u64,
    skipped: Vec<Part>,
    damaged: Vec<Part>,
    near_misses: Vec<Part>,
    headers: Vec<Part>,
}

impl Generator {
    /// Makes inputs for a host with these profiles.
    pub fn new(seed: u32, profiles: &Profiles) -> Self {
        Self {
            random: Rng::with_seed(seed.into()),
            profiles: profiles.clone(),
            count: 0,
            skipped: parts::skipped_fields(&profiles.other),
            damaged: parts::damaged_fields(&profiles.other),
            near_misses: parts::near_misses(&profiles.other),
            headers: parts::headers(profiles, PERMITTED_PLUGIN),
        }
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    /// An input that is likely to be served if `to_run`, and else to be refused.
    fn input(&mut self, to_run: bool) -> Input {
        // A request that is damaged names an eligible profile, so that a lenient host runs it.
        // One that is sound names a missing one, so that only a host that misreads it does.
        let (damage, permitted) = match to_run {
            true => (if self.one_in(8) { self.random.u8(1..10) } else { 0 }, true),
            false => (self.random.u8(..20).saturating_sub(10), !self.one_in(8)),
        };
        let is_eligible = to_run || damage > 0 || !permitted;
        let rpc = if is_eligible && self.one_in(3) { Rpc::Old } else { Rpc::New };
        let mut fields = self.fields(is_eligible);
        if (1..=4).contains(&damage) {
            let damaged = self.damaged_field();
            // Most damage is best hidden at the end, where nothing trips over it.
            let at = if self.one_in(2) { fields.len() } else { self.random.usize(..=fields.len()) };
            fields.insert(at, damaged);
        }
        let mut message = fields.concat();
        if (5..=7).contains(&damage) {
            self.mutate(&mut message);
        }
        if self.one_in(20_000) {
            let size = MAX_MESSAGE_BYTES + self.pick(&[0, 5, 6, 7, 1024, 1 << 20]) - 6;
            message = filled(size, b"", &message);
        }

        let mut input = Input { permitted, ..Input::new(rpc, frame(&message)) };
        if damage == 8 {
            let (_, encoding, framing) = self.pick(&parts::FRAMINGS);
            // Setting up a compressor takes as long as many inputs.
            if encoding != Some("gzip") || self.one_in(4) {
                input.request.body = framing(&message, &self.fields(true).concat());
                input = encoding
                    .into_iter()
                    .fold(input, |it, name| it.with_header("grpc-encoding", name));
            }
        } else if damage == 9 {
            self.mutate(&mut input.request.body);
        }
        while self.one_in(6) {
            let (name, value) = draw(&mut self.random, &self.headers);
            input = input.with_header(name, &value[..]);
        }
        if !to_run && self.one_in(40) {
            let timeout = format!("{}{}", self.random.u32(..2000), self.pick(&['n', 'u', 'm']));
            input = input.with_header("grpc-timeout", timeout);
        }
        let length = input.request.body.len() as u32;
        while self.one_in(if input.splits.is_empty() { 8 } else { 2 }) {
            let most = self.pick(&[1, 6, length + 1]);
            input.splits.push(self.random.u32(1..=most));
        }
        input
    }

    /// The fields of a sound message, in any order.
    fn fields(&mut self, is_eligible: bool) -> Vec<Vec<u8>> {
        let prompt = self.prompt();
        let mut fields = vec![self.text(PROMPT, prompt.as_bytes())];
        if !is_eligible || !self.one_in(3) {
            let id = if is_eligible { self.eligible_id() } else { self.missing_id() };
            let at = usize::from(!self.one_in(4));
            fields.insert(at, self.text(PROFILE_ID, &id));
            while self.one_in(5) {
                let earlier = if self.one_in(4) { self.missing_id() } else { self.eligible_id() };
                let at = self.random.usize(..=at);
                fields.insert(at, self.text(PROFILE_ID, &earlier));
            }
        }
        if self.one_in(8) {
            let earlier = self.pick(&["", "hidden", "a longer prompt that is hidden"]);
            fields.insert(0, self.text(PROMPT, earlier.as_bytes()));
        }
        while self.one_in(2) {
            let at = self.random.usize(..=fields.len());
            fields.insert(at, self.unknown_field(0));
        }
        fields
    }

    fn prompt(&mut self) -> String {
        let mut prompt = format!("r{}", self.count);
        while self.one_in(4) {
            let (_, text) = self.pick(&parts::UNUSUAL_TEXTS);
            let at = self.pick(&[0, prompt.len()]);
            prompt.insert_str(at, text);
        }
        if self.one_in(16) {
            // A character of several bytes may then straddle the end of a buffer.
            let (size, filler) = (self.size(), self.pick(&["x", "x", "é", "🦀"]));
            prompt += &filler.repeat(size.saturating_sub(prompt.len()) / filler.len());
        }
        if self.one_in(200) { self.pick(&["", " "]).into() } else { prompt }
    }

    fn size(&mut self) -> usize {
        match self.random.u8(..16) {
            0 => self.pick(&parts::SIZES),
            1..4 => (1 << self.random.u8(4..13)) + self.random.usize(..3) - 1,
            _ => self.random.usize(..300),
        }
    }

    fn eligible_id(&mut self) -> Vec<u8> {
        match self.random.u8(..8) {
            0 => Vec::new(),
            1 => self.profiles.default.clone().into(),
            _ => self.profiles.other.clone().into(),
        }
    }

    fn missing_id(&mut self) -> Vec<u8> {
        match self.random.u8(..8) {
            0 | 1 => draw(&mut self.random, &self.near_misses).1.clone(),
            2 => {
                let tail = "x".repeat(self.size().clamp(1, parts::MAX_ID_BYTES));
                (self.profiles.other.clone() + &tail).into()
            }
            _ => format!("{MISSING}{}", self.random.u8(..)).into(),
        }
    }

    fn text(&mut self, number: u64, value: &[u8]) -> Vec<u8> {
        let (key, length) = (self.width(), self.width());
        padded_text(number, value, key, length)
    }

    fn width(&mut self) -> usize {
        if self.one_in(16) { self.pick(&[2, 2, 3, 3, 4, 5, 5, 6, 9, 10]) } else { 1 }
    }

    /// A field that a decoder must skip, inside `depth` groups.
    fn unknown_field(&mut self, depth: u8) -> Vec<u8> {
        let number = match self.random.u8(..4) {
            0 if depth > 0 => self.pick(&[PROMPT, PROFILE_ID]),
            0 | 1 => self.random.u64(3..24),
            2 => self.pick(&parts::UNKNOWN_NUMBERS),
            _ => (self.random.u64(..1 << 29) >> self.random.u8(..24)).max(3),
        };
        let bits = self.random.u64(..) >> self.random.u8(..64);
        match self.random.u8(..10) {
            0 => field(number, Field::VARINT, &varint(bits, self.width())),
            1 => field(number, Field::FIXED_32, &bits.to_le_bytes()[..4]),
            2 => field(number, Field::FIXED_64, &bits.to_le_bytes()),
            3 | 4 => {
                let value = match self.random.u8(..5) {
                    0 => DIRECTORY.into(),
                    1 => text(PROFILE_ID, self.eligible_id()),
                    2 => vec![self.random.u8(..); self.size()],
                    _ => self.eligible_id(),
                };
                self.text(number, &value)
            }
            5 | 6 if depth < 4 => {
                let count = self.random.u8(..3);
                let inner: Vec<_> = (0..count).map(|_| self.unknown_field(depth + 1)).collect();
                groups(number, 1, &inner.concat())
            }
            _ => draw(&mut self.random, &self.skipped).1.clone(),
        }
    }

    fn damaged_field(&mut self) -> Vec<u8> {
        match self.random.u8(..8) {
            0 => groups(3, 1, &self.damaged_field()),
            1 => {
                let mut field = self.unknown_field(0);
                field.truncate(self.random.usize(1..field.len()));
                field
            }
            2 => {
                let number = self.pick(&[PROMPT, PROFILE_ID]);
                let mut value =
                    if number == PROMPT { self.prompt().into() } else { self.eligible_id() };
                let (at, (_, bytes)) =
                    (self.random.usize(..=value.len()), self.pick(&parts::NOT_UTF8));
                value.splice(at..at, bytes.iter().copied());
                self.text(number, &value)
            }
            _ => draw(&mut self.random, &self.damaged).1.clone(),
        }
    }

    /// Damages `bytes` with no regard for their structure.
    fn mutate(&mut self, bytes: &mut Vec<u8>) {
        let at = self.random.usize(..bytes.len());
        match self.random.u8(..6) {
            0 | 1 => bytes.truncate(at),
            2 => bytes[at] ^= 1 << self.random.u8(..8),
            3 => bytes[at] = self.pick(&[0, 1, 0x0a, 0x12, 0x7f, 0x80, 0xff]),
            4 => bytes.insert(at, self.random.u8(..)),
            _ => drop(bytes.remove(at)),
        }
    }

    /// A call to the slow profile that times out.
    fn expiring_input(&mut self) -> Input {
        let mut fields = self.fields(true);
        fields.push(text(PROFILE_ID, &self.profiles.slow));
        let timeout = self.pick(&parts::SHORT_TIMEOUTS);
        Input::new(Rpc::New, frame(&fields.concat())).with_header("grpc-timeout", timeout)
    }
}

impl Iterator for Generator {
    type Item = Case;

    fn next(&mut self) -> Option<Case> {
        self.count += 1;
        let period = if self.count < EARLY_INPUTS { INPUTS_PER_RUN / 4 } else { INPUTS_PER_RUN };
        let must_run = self.count.is_multiple_of(period);
        // Those that only some hosts run have a smaller share of their own.
        let may_run = self.count % (8 * period) == 1;
        let expires = self.count % 4_000 == 2;
        loop {
            let input =
                if expires { self.expiring_input() } else { self.input(must_run || may_run) };
            let case = Case::new(input, &self.profiles);
            let fits = match &case.allowed.run {
                None => !must_run && !may_run,
                // A host may rewrite a prompt that an agent would take for a command or a file.
                Some(run) if run.prompt.contains(['/', '@', '$', '!']) => false,
                Some(_) if case.must_run() => must_run || expires,
                Some(_) => may_run,
            };
            if fits {
                return Some(case);
            }
        }
    }
}

fn draw<'a>(random: &mut Rng, parts: &'a [Part]) -> &'a Part {
    loop {
        let part = &parts[random.usize(..parts.len())];
        if part.1.len() <= SMALL_PART_BYTES || random.u8(..16) == 0 {
            return part;
        }
    }
}
