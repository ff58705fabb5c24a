//! The host's dispatcher against every order of events. The model is in `spec-tests/dispatch-model`.

use dispatch_model::{
    Counterexample, Disturbance, Invariant, Move, PlannedCall, ProfileId, Scope, Twin, explore,
};

use crate::page::repository;

const fn call(plugin: &'static str, profile: Option<ProfileId>) -> PlannedCall {
    PlannedCall { plugin, profile }
}

/// Two calls meet on the default and two in one plugin's queue, and one spare serves two profiles.
const TWO_SLOTS: Scope = Scope {
    calls: &[call("one", None), call("one", Some(ProfileId::B)), call("two", None)],
    slots: 2,
    share: 1,
    queued: 1,
    spares: 1,
    disturbances: 1,
};

/// The plugins must take turns.
const ONE_SLOT: Scope = Scope { slots: 1, ..TWO_SLOTS };
const NO_QUEUE: Scope = Scope { queued: 0, spares: 0, disturbances: 2, ..TWO_SLOTS };
/// One plugin may hold two slots, so two of its calls can race for one spare.
const THREE_SLOTS: Scope =
    Scope { calls: &[call("one", None); 3], slots: 3, share: 2, disturbances: 0, ..TWO_SLOTS };
const ONE_CALL: Scope = Scope { calls: &[call("one", None)], disturbances: 3, ..TWO_SLOTS };

/// Asserts that every invariant holds in `scope`, and that the manual has its number of states.
fn holds(scope: Scope) {
    let states = explore(scope, None).unwrap_or_else(|found| panic!("{found:#?}"));
    let Scope { calls, slots, queued, spares, disturbances, .. } = scope;
    let calls = calls.len();
    let row = format!("| {calls} | {slots} | {queued} | {spares} | {disturbances} | {states} |");
    let manual = std::fs::read_to_string(repository("docs/testing.md")).unwrap();
    assert!(manual.replace(',', "").contains(&row), "docs/testing.md lacks the row {row}");
}

fn caught(twin: Twin, scope: Scope) -> Counterexample {
    explore(scope, Some(twin)).expect_err("the twin broke nothing")
}

#[test]
fn ac_02_ac_04_ac_05_ac_07_ac_08_ac_12_r09_three_calls_keep_every_invariant() {
    holds(TWO_SLOTS);
}

#[test]
fn ac_05_ac_07_r09_every_invariant_holds_under_other_limits() {
    [ONE_SLOT, THREE_SLOTS, NO_QUEUE, ONE_CALL].into_iter().for_each(holds);
}

#[test]
#[ignore = "takes a minute"]
fn ac_04_ac_05_ac_07_ac_08_r09_three_calls_keep_every_invariant_through_more_disturbances() {
    holds(Scope { disturbances: 2, ..TWO_SLOTS });
    holds(Scope { spares: 2, ..TWO_SLOTS });
}

#[test]
fn ac_02_ac_04_ac_07_ac_12_r09_each_invariant_catches_its_broken_twins() {
    for (twin, scope, invariant) in [
        (Twin::SkipsTheSecondCheck, TWO_SLOTS, Invariant::PromptsAreCurrent),
        (
            Twin::SubstitutesAProfile,
            Scope { disturbances: 0, ..TWO_SLOTS },
            Invariant::PromptsAreCurrent,
        ),
        (Twin::RefillsFromMemory, TWO_SLOTS, Invariant::StartsAreCurrent),
        (Twin::RetriesAfterOutput, ONE_CALL, Invariant::OneRunPerAnswer),
        (Twin::NeverRetries, TWO_SLOTS, Invariant::ErrorsAreTrue),
        (Twin::MissesExits, TWO_SLOTS, Invariant::NoSlotIsLost),
        (Twin::EndsNoAgent, TWO_SLOTS, Invariant::NoProcessIsLost),
        (Twin::HasAnExtraSlot, ONE_SLOT, Invariant::CapsHold),
        (Twin::HasAnExtraSpare, TWO_SLOTS, Invariant::CapsHold),
        (Twin::HasALongerQueue, NO_QUEUE, Invariant::CapsHold),
        (Twin::HasOneLine, Scope { queued: 2, ..ONE_SLOT }, Invariant::TurnsAreFair),
        (Twin::MissesFailedStarts, TWO_SLOTS, Invariant::EveryCallEnds),
        (Twin::ReadsForEver, TWO_SLOTS, Invariant::EveryCallEnds),
    ] {
        let found = caught(twin, scope);
        assert_eq!(found.broken, invariant, "{twin:?}: {:#?}", found.moves);
    }
}

/// `load/spares.rs` plays such histories on the real host.
#[test]
fn ac_04_r09_a_spare_from_a_remembered_profile_is_found_with_its_shortest_history() {
    let Counterexample { moves, .. } = caught(Twin::RefillsFromMemory, ONE_CALL);
    let expected = [
        Move::Arrive(0),
        Move::CompleteStep(0),
        Move::Disturb(Disturbance::Edit(ProfileId::A)),
        Move::Disturb(Disturbance::Cancel(0)),
        Move::Refill(ProfileId::A),
    ];
    assert_eq!(moves, expected);
}
