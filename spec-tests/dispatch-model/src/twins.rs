//! Broken dispatchers: the real one, with one flaw in what it hears or what it says.

use crate::dispatcher::{Action, Caps, Demand, Dispatcher, Event, Step};
use crate::invocation::{Profile, ProfileId};

/// A flaw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Twin {
    /// After a call, it starts a spare from the definition that the call ran, with no new read.
    RefillsFromMemory,
    /// A call reads its profile only once.
    SkipsTheSecondCheck,
    /// Every call runs profile `A`.
    SubstitutesAProfile,
    /// It tries a new agent even after a spare has given text.
    RetriesAfterOutput,
    /// A spare's failure is the call's.
    NeverRetries,
    /// It does not hear that an agent is gone.
    MissesExits,
    /// It ends no agent.
    EndsNoAgent,
    /// It has one slot more than it was given.
    HasAnExtraSlot,
    /// It keeps one spare more than it may.
    HasAnExtraSpare,
    /// It lets one more call wait than it may.
    HasALongerQueue,
    /// It takes all plugins for one.
    HasOneLine,
    /// It does not hear that a start failed.
    MissesFailedStarts,
    /// It reads a call's profile over and over.
    ReadsForEver,
}

/// The real dispatcher, or a twin of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Subject {
    pub(crate) dispatcher: Dispatcher,
    twin: Option<Twin>,
    /// What each call of a twin read first.
    first_reads: Vec<(u64, Profile)>,
}

impl Subject {
    pub(crate) fn new(mut caps: Caps, twin: Option<Twin>) -> Self {
        match twin {
            Some(Twin::HasAnExtraSlot) => caps.slots += 1,
            Some(Twin::HasAnExtraSpare) => caps.spares += 1,
            Some(Twin::HasALongerQueue) => caps.queued += 1,
            _ => {}
        }
        Self { dispatcher: Dispatcher::new(caps), twin, first_reads: Vec::new() }
    }

    pub(crate) fn handle(&mut self, mut event: Event) -> Vec<Action> {
        let mut actions = Vec::new();
        let Some(twin) = self.twin else {
            self.dispatcher.handle(event, &mut actions);
            return actions;
        };
        match (twin, &mut event) {
            (Twin::RefillsFromMemory, Event::Reviewed { id, current, demand: Demand::Used }) => {
                *current = self.first_reads.iter().map(|read| read.1).rfind(|it| it.id == *id);
            }
            (
                Twin::RefillsFromMemory | Twin::SkipsTheSecondCheck,
                Event::ProfileRead(call, read),
            ) => match self.first_reads.iter().find(|first| first.0 == call.0) {
                Some(first) if twin == Twin::SkipsTheSecondCheck => *read = Ok(first.1),
                Some(_) => {}
                None => self.first_reads.extend(read.map(|profile| (call.0, profile))),
            },
            (Twin::SubstitutesAProfile, Event::ProfileRead(_, Ok(read))) => read.id = ProfileId::A,
            (Twin::RetriesAfterOutput, Event::PromptFailed { can_retry, .. }) => *can_retry = true,
            (Twin::NeverRetries, Event::PromptFailed { can_retry, .. }) => *can_retry = false,
            (Twin::HasOneLine, Event::Arrived { caller, .. }) => *caller = "all".into(),
            (Twin::MissesExits, Event::AgentGone(_))
            | (Twin::MissesFailedStarts, Event::AgentStarted(_, Err(_))) => return actions,
            (Twin::ReadsForEver, Event::ProfileRead(call, _)) => {
                return vec![Action::Direct(*call, Step::ReadProfile)];
            }
            _ => {}
        }
        self.dispatcher.handle(event, &mut actions);
        actions.retain(|action| !matches!((twin, action), (Twin::EndsNoAgent, Action::End(..))));
        actions
    }
}
