//! Random values, calls and changes.

use std::collections::BTreeMap;

use crate::spec::model::{
    Answer, Call, Capabilities, Change, Declarations, Decoys, Dimension, Encoding, Ending, Id,
    Literal, Outage, Plugin, Profile, Prompt, Property, Reads, Rpc, Spelling,
};

/// The profiles that run when they are enabled.
pub(super) const USABLE: [Profile; 5] =
    [Profile::A, Profile::B, Profile::C, Profile::D, Profile::WithModel];
pub(super) const NEVER_ELIGIBLE: [Profile; 3] =
    [Profile::InWorkspace, Profile::Passthrough, Profile::NoInference];

/// A source of choices that is the same for one seed on every platform.
pub(super) struct Draw {
    random: fastrand::Rng,
    /// What is left of each set that is being dealt.
    decks: BTreeMap<&'static str, Vec<usize>>,
}

impl Draw {
    pub fn new(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), decks: BTreeMap::new() }
    }

    /// From `least` to `most`.
    pub fn count(&mut self, least: u16, most: u16) -> u16 {
        self.random.u16(least..=most)
    }

    pub fn chance(&mut self, percent: u16) -> bool {
        self.count(1, 100) <= percent
    }

    pub fn pick<T: Copy>(&mut self, values: &[T]) -> T {
        values[usize::from(self.count(1, values.len() as u16)) - 1]
    }

    /// Like [`pick`](Self::pick), but no value of the set `name` comes again until all have come.
    pub fn deal<T: Copy>(&mut self, name: &'static str, values: &[T]) -> T {
        let deck = self.decks.entry(name).or_default();
        if deck.is_empty() {
            deck.extend(0..values.len());
        }
        values[deck.swap_remove(usize::from(self.random.u16(..deck.len() as u16)))]
    }

    /// Any value of a dimension.
    pub fn any<D: Dimension>(&mut self) -> D {
        self.deal(std::any::type_name::<D>(), D::ALL)
    }

    /// With this chance any value of a dimension, else the plain one.
    fn maybe<D: Dimension>(&mut self, percent: u16) -> D {
        if self.chance(percent) { self.any() } else { D::PLAIN }
    }

    pub fn usable(&mut self) -> Profile {
        self.pick(&USABLE)
    }

    pub fn plugin(&mut self) -> Plugin {
        use Plugin::*;
        self.pick(&[
            Permitted, Permitted, Permitted, Permitted, Other, Other, Marked, Marked, Denied,
            Undeclared,
        ])
    }

    /// An ID that is unlikely to name an eligible profile.
    pub fn bad_id(&mut self) -> Id {
        match self.count(1, 10) {
            1..=5 => Id::Of(self.usable(), self.deal("misspellings", &Spelling::ALL[1..])),
            6..=8 => Id::Text(self.any()),
            _ => Id::of(self.deal("never eligible", &NEVER_ELIGIBLE)),
        }
    }

    fn id(&mut self) -> Id {
        match self.count(1, 100) {
            1..=30 => Id::Absent,
            31..=55 => Id::of(self.usable()),
            56..=58 => Id::of(self.pick(&[Profile::UnknownModel, Profile::Unstartable])),
            59..=68 => Id::Saved(self.maybe(40)),
            _ => self.bad_id(),
        }
    }

    /// A call on which every dimension may be at any of its values, but for the outages that
    /// restart the host.
    pub fn call(&mut self) -> Call {
        use Outage::*;
        let rpc = match self.count(1, 100) {
            1..=80 => Rpc::New,
            81..=99 => Rpc::Old,
            _ => Rpc::Future,
        };
        let outages = [DefaultUnreadable, ProfilesUnreadable, ConfigUnreadable];
        let call = Call {
            id: if rpc == Rpc::Old && self.chance(75) { Id::Absent } else { self.id() },
            plugin: self.plugin(),
            rpc,
            encoding: self.maybe::<Encoding>(25),
            outage: if self.chance(7) { self.deal("outages", &outages) } else { None },
            reads: if self.chance(25) { Reads::Counted } else { Reads::Uncounted },
            ending: if self.chance(22) { self.ending() } else { Ending::Answers },
            ..Call::PLAIN
        };
        self.text(call)
    }

    /// A way to end other than with an answer.
    pub fn ending(&mut self) -> Ending {
        // An expiry costs its deadline in waiting.
        loop {
            let ending = self.deal("endings", &Ending::ALL[1..]);
            if ending.kind() != Ending::Expires
                || (ending != Ending::ExpiresLate && self.chance(40))
            {
                return ending;
            }
        }
    }

    /// `call` with any prompt, answer and error. Texts of megabytes are rare.
    pub fn text(&mut self, call: Call) -> Call {
        let mut prompt = self.maybe(45);
        let mut answer = self.maybe(50);
        if prompt == Prompt::Huge && !self.chance(4) || prompt == Prompt::Large && self.chance(60) {
            prompt = Prompt::Long;
        }
        if matches!(answer, Answer::Huge | Answer::Oversized) && !self.chance(3)
            || answer == Answer::Large && self.chance(60)
        {
            answer = Answer::Plain;
        }
        if call.ending != Ending::Answers && !prompt.is_unique() {
            prompt = Prompt::Plain;
        }
        let (chunks, writes) = (self.maybe(60), self.maybe(35));
        Call { prompt, answer, chunks, writes, error: self.any(), persistence: self.any(), ..call }
            .normalized()
    }

    pub fn default_id(&mut self) -> Id {
        match self.count(1, 10) {
            1..=2 => Id::UNKNOWN,
            3..=5 => {
                let near = [Spelling::Name, Spelling::Shortened, Spelling::SwappedCase];
                Id::Of(self.usable(), self.deal("default spellings", &near))
            }
            6..=9 => Id::of(self.deal("never eligible defaults", &NEVER_ELIGIBLE)),
            _ => Id::of(self.pick(&[Profile::UnknownModel, Profile::Unstartable])),
        }
    }

    pub fn save(&mut self, plugin: Plugin) -> Change {
        let id = match self.count(1, 20) {
            1..=11 => Id::of(self.usable()),
            12..=13 => Id::Absent,
            14..=15 => Id::Text(Literal::Empty),
            16 => {
                // A store may read the last two back as other than text.
                use Literal::*;
                Id::Text(self.pick(&[Blank, Unknown, Default, Null, Zero]))
            }
            17 => Id::Of(
                self.usable(),
                self.pick(&[Spelling::Padded, Spelling::Name, Spelling::SwappedCase]),
            ),
            _ => Id::of(self.pick(&NEVER_ELIGIBLE[..2])),
        };
        let property = if self.chance(50) { Property::Every } else { self.any() };
        Change::Save(plugin, property, id, self.any::<Decoys>())
    }

    /// A new version of `plugin`, which most often has the opposite permission.
    pub fn upgrade(&mut self, plugin: Plugin, is_permitted: bool) -> Change {
        let (granting, refusing) = Capabilities::ALL.split_at(2);
        let capabilities = match is_permitted == self.chance(75) {
            true => self.deal("refusing", refusing),
            false => self.deal("granting", granting),
        };
        Change::Install(plugin, capabilities, self.new_version())
    }

    pub fn new_version(&mut self) -> Declarations {
        use Declarations::*;
        self.deal("new versions", &[Plain, Selectors, Version2])
    }
}
