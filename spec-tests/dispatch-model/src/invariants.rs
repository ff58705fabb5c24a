//! What must hold. Those that are about a state are checked here; `history` checks those that are
//! about an action, as it carries the action out.

use crate::invocation::ProfileId;
use crate::scope::Scope;
use crate::world::{CallState, Phase, World};

/// Something that must hold in every history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Invariant {
    /// A prompt goes only to an agent of the call's own profile, as it is stored and eligible now.
    PromptsAreCurrent,
    /// Only the command of a profile as it is stored and eligible now is started.
    StartsAreCurrent,
    /// An agent gets one prompt, no run follows one that gave output, and the answer is that run's.
    OneRunPerAnswer,
    /// A call fails only for a cause of its own, and with that cause. A spare's failure is none.
    ErrorsAreTrue,
    /// No call waits while there is a slot that it may have.
    NoSlotIsLost,
    /// Every agent serves an open call or is a known spare, or else it has been told to end, once.
    NoProcessIsLost,
    /// The slots, each plugin's share, the queues and the spares stay within their limits.
    CapsHold,
    /// While it is one plugin's turn for a slot, another runs no more calls than its share.
    TurnsAreFair,
    /// Every call is waiting for something that will come, takes few steps on each agent, and gives
    /// one up only if it has failed or is out of date.
    EveryCallEnds,
}

/// The most steps on one agent: a ping, a read and a prompt.
const MAX_STEPS: u8 = 3;

/// The first invariant that `world` breaks. `known_spares` is the dispatcher's own count.
pub(crate) fn broken_in(world: &World, scope: &Scope, known_spares: usize) -> Option<Invariant> {
    let calls = || 0..world.calls.len();
    let count_beside = |call: usize, counts: &dyn Fn(usize) -> bool| {
        let plugin = scope.calls[call].plugin;
        calls().filter(|&other| scope.calls[other].plugin == plugin && counts(other)).count()
    };
    let held = calls().filter(|&call| world.holds_slot(call)).count();
    let held_beside = |call| count_beside(call, &|other| world.holds_slot(other));
    let open_beside = |call| count_beside(call, &|other| world.calls[other].is_open());
    let spares = world.agents_of(None).count();
    let spares_of = |id| world.agents_of(None).filter(|spare| spare.profile.id == id).count();

    if held > scope.slots
        || calls().any(|call| held_beside(call) > scope.share)
        || calls().any(|call| open_beside(call) > scope.share + scope.queued)
        || spares > scope.spares
        || ProfileId::ALL.into_iter().any(|id| spares_of(id) > 1)
    {
        return Some(Invariant::CapsHold);
    }
    if spares != known_spares || (world.is_shut_down && spares > 0) {
        return Some(Invariant::NoProcessIsLost);
    }
    calls().find_map(|call| {
        let agents = || world.agents_of(Some(call));
        match world.calls[call] {
            state if agents().count() > usize::from(state.is_open()) => {
                Some(Invariant::NoProcessIsLost)
            }
            state if state.is_open() && world.is_shut_down => Some(Invariant::EveryCallEnds),
            CallState::Waiting { .. } if held < scope.slots && held_beside(call) < scope.share => {
                Some(Invariant::NoSlotIsLost)
            }
            CallState::Waiting { passed_by, .. } => {
                let passed = |other: usize| passed_by & (1 << other) != 0;
                let is_unfair = calls().any(|other| count_beside(other, &passed) > scope.share);
                is_unfair.then_some(Invariant::TurnsAreFair)
            }
            CallState::Running(running) => {
                let is_stuck =
                    running.work.is_none() && !agents().any(|it| it.phase == Phase::Starting);
                let is_looping = running.steps > MAX_STEPS;
                (is_stuck || is_looping).then_some(Invariant::EveryCallEnds)
            }
            CallState::Unmade | CallState::Returned => None,
        }
    })
}
