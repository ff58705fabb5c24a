//! Random sequences of operations, and the shrinking of one that fails.

use std::time::{Duration, Instant};

use super::Error;
use super::call::{CALL, Ending, Id, Outage, Rpc};
use super::checks::UNKNOWN;
use super::driver::protocol::Store;
use super::halt::Halt;
use super::report::Evidence;
use super::stage::Stage;
use super::step::Probe::{Denied, Permitted};
use super::step::Profile::{A, B};
use super::step::Step::{self, Delete, Disable, Enable, Hold, Make, Save, SetDefault};

pub(super) const COUNT: usize = 3;
pub(super) const LENGTH: usize = 25;
/// A host that is slow to restart gets a sequence that is shrunk only this far.
const SHRINK_TIME: Duration = Duration::from_mins(1);

/// A step, its name in `--replay`, and how often it is drawn.
type Word = (&'static str, usize, Step);

/// Starts the evidence of a step that the driver could not do.
pub(super) const LEFT_OUT: &str = "left out: ";

static WORDS: [Word; 22] = [
    ("default-a", 6, SetDefault(Id::Of(A))),
    ("default-b", 6, SetDefault(Id::Of(B))),
    ("no-default", 1, SetDefault(Id::None)),
    ("disable-a", 2, Disable(A)),
    ("disable-b", 3, Disable(B)),
    ("enable-a", 5, Enable(A)),
    ("enable-b", 4, Enable(B)),
    ("delete-b", 1, Delete(B)),
    ("save-a", 1, Save(Permitted, "agent_profile", Id::Of(A))),
    ("save-b", 2, Save(Permitted, "agent_profile", Id::Of(B))),
    ("unsave", 1, Save(Permitted, "agent_profile", Id::None)),
    ("call", 12, Make(CALL)),
    ("call-a", 6, Make(CALL.on(A))),
    ("call-b", 6, Make(CALL.on(B))),
    ("call-unknown", 4, Make(CALL.naming(UNKNOWN))),
    ("call-old", 4, Make(CALL.over(Rpc::Old))),
    ("call-saved", 4, Make(CALL.naming(Id::Preference("agent_profile")))),
    ("call-denied", 2, Make(CALL.by(Denied))),
    ("call-unreadable", 2, Make(CALL.during(Outage::Unreadable(Store::Default)))),
    ("fail-b", 2, Make(CALL.on(B).ending(Ending::Fails(super::fixtures::agent::Fail::Error)))),
    ("cancel", 2, Make(CALL.ending(Ending::Cancelled))),
    ("hold", 4, Hold(CALL)),
];

/// Steps to play from a fresh start.
#[derive(Clone)]
pub struct Sequence(Vec<&'static Word>);

impl Sequence {
    pub(super) fn random(random: &mut fastrand::Rng) -> Self {
        let bag: Vec<_> = WORDS.iter().flat_map(|word| std::iter::repeat_n(word, word.1)).collect();
        // `u32`, since `usize` draws differently on each platform.
        let drawn = (1..LENGTH).map(|_| bag[random.u32(..bag.len() as u32) as usize]);
        // A default comes first, since without one most faults end in the same refusal.
        Self(std::iter::once(&WORDS[0]).chain(drawn).collect())
    }

    /// Plays it, leaving out the steps that the driver cannot do.
    pub(super) async fn play(&self, stage: &mut Stage) -> Result<(), Halt> {
        stage.reset(&[]).await?;
        match stage.restart().await {
            Ok(()) | Err(Halt::Cannot(_)) => {}
            halt => return halt,
        }
        for (.., step) in &self.0 {
            match stage.play(*step).await {
                Err(Halt::Cannot(why)) => {
                    stage.evidence.push(Evidence::done(format!("{LEFT_OUT}{step} ({why})")));
                }
                played => played?,
            }
        }
        stage.release().await
    }

    /// Drops steps from a sequence that has just broken `criterion`, until no single one can go.
    /// Leaves the evidence of the result on the stage, and says which criterion that breaks.
    pub(super) async fn shrink(
        &mut self,
        stage: &mut Stage,
        mut criterion: u8,
    ) -> Result<u8, Halt> {
        let (since, mut evidence) = (Instant::now(), stage.evidence.clone());
        let mut size = self.0.len() / 2;
        while size > 0 {
            let (length, mut end) = (self.0.len(), self.0.len());
            while end > 0 && since.elapsed() < SHRINK_TIME {
                let start = end.saturating_sub(size);
                let shorter = Self([&self.0[..start], &self.0[end..]].concat());
                match shorter.play(stage).await {
                    Ok(()) => {}
                    Err(Halt::Mismatch(broken)) => {
                        (*self, criterion, evidence) = (shorter, broken, stage.evidence.clone());
                    }
                    Err(halt) => return Err(halt),
                }
                end = start;
            }
            if size > 1 || self.0.len() == length {
                size /= 2;
            }
        }
        stage.evidence = evidence;
        Ok(criterion)
    }
}

impl std::str::FromStr for Sequence {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let find = |name: &str| {
            WORDS.iter().find(|word| word.0 == name.trim()).ok_or_else(|| {
                format!("no step is named {name:?}; the steps are {}", Self(WORDS.iter().collect()))
            })
        };
        Ok(Self(text.split(',').map(find).collect::<Result<_, _>>()?))
    }
}

impl std::fmt::Display for Sequence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.iter().map(|word| word.0).collect::<Vec<_>>().join(","))
    }
}
