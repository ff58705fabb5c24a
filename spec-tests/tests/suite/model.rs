//! The reference against the whole model, and the generators against its outcomes.

use std::cell::RefCell;
use std::collections::BTreeSet;

use spec_tests::gallery::{self, Subject};
use utility_host::spec::{
    Cause, Failure, Fault, Outcome, Port, ProfileState, Situation, Transport,
};

use crate::cases::{any_call, with_state};
use crate::page::{snapshot, table};
use crate::trial::{Trial, Verdict};

checks![r04_any_call_does_what_the_model_says, r04_r05_r08_every_row_of_the_table_holds];

fn r04_any_call_does_what_the_model_says(trial: &Trial) -> Verdict {
    trial.for_all_conform(any_call())
}

fn r04_r05_r08_every_row_of_the_table_holds(trial: &Trial) -> Verdict {
    trial.for_each(every_situation(), async |call| trial.rig(call).conforms(call).await)
}

#[test]
fn both_checks_catch_a_fault() {
    let trial = Trial::fixed(gallery::named("checks_permission_late").subject, 256);
    for check in CHECKS {
        assert!((check.run)(&trial).is_err(), "{}", check.name);
    }
}

/// Every combination of the values that the model tells apart.
fn every_situation() -> Vec<Situation> {
    fn vary<T: Clone>(
        all: Vec<Situation>,
        values: &[T],
        set: impl Fn(Situation, T) -> Situation,
    ) -> Vec<Situation> {
        let set = &set;
        all.iter().flat_map(|s| values.iter().map(move |v| set(s.clone(), v.clone()))).collect()
    }
    let states = ProfileState::INELIGIBLE.into_iter().chain([ProfileState::Eligible]).map(Some);
    let states: Vec<_> = states.chain([None]).collect();
    let failures = Port::ALL.into_iter().flat_map(|at| Failure::ALL.map(|t| Fault::At(at, t)));
    let faults = failures.chain(ProfileState::INELIGIBLE.map(Fault::BeforeDispatch)).map(Some);
    let faults: Vec<_> = faults.chain([None]).collect();

    let with_default = Situation { default: Some("operator".into()), ..Situation::new("") };
    let mut hosts = vary(vec![with_default], &states, with_state);
    hosts.push(Situation::new(""));
    let with_options = |call, ids: &[&str]| Situation {
        options: ids.iter().map(|id| id.to_string()).collect(),
        ..call
    };
    let overrides = vary(hosts.clone(), &[&["asked"][..]], with_options);
    let mut all = vary(overrides, &states, with_state);
    all.extend(vary(hosts, &[&[][..], &[""], &["operator", "operator"]], with_options));

    let all = vary(all, &Transport::ALL, |call, transport| Situation { transport, ..call });
    let all = vary(all, &[true, false], |call, permitted| Situation { permitted, ..call });
    let all = vary(all, &[true, false], |call, wired| Situation { wired, ..call });
    let all = vary(all, &["hi", ""], |call, prompt| Situation { prompt: prompt.into(), ..call });
    vary(all, &faults, |call, fault| Situation { fault, ..call })
}

/// What a call does, without its IDs and its prompt: the way in, the ports and the outcome.
fn shape(situation: &Situation) -> [String; 3] {
    let expected = situation.expected();
    let variant = |debug: String| debug.split([' ', '(']).next().unwrap().to_owned();
    let calls: Vec<_> = expected.calls.iter().map(|call| variant(format!("{call:?}"))).collect();
    let outcome = match expected.outcome {
        Outcome::Answer { .. } => "Answer".into(),
        Outcome::Failure(Cause::Operational(failure)) => format!("{failure:?}"),
        Outcome::Failure(failure) => variant(format!("{failure:?}")),
    };
    [format!("{:?}", situation.transport), calls.join(", "), outcome]
}

#[test]
fn r04_the_generator_reaches_every_outcome_of_the_table() {
    let situations = every_situation();
    let possible: BTreeSet<_> = situations.iter().map(shape).collect();
    let reached = RefCell::new(BTreeSet::new());
    let note = async |call| Ok(_ = reached.borrow_mut().insert(shape(&call)));
    Trial::fixed(Subject::Reference, 8000).for_all(any_call(), note).unwrap();
    let missed: Vec<_> = possible.symmetric_difference(&reached.take()).cloned().collect();
    assert!(missed.is_empty(), "only the table or only the generator has {missed:#?}");

    let ways_to = |calls: &str, outcome: &str| {
        let shapes = possible.iter().filter(|shape| shape[1] == calls && shape[2] == outcome);
        shapes.map(|shape| shape[0].as_str()).collect::<Vec<_>>().join(", ")
    };
    let rows: BTreeSet<_> = possible
        .iter()
        .map(|[_, calls, outcome]| vec![calls.clone(), outcome.clone(), ways_to(calls, outcome)])
        .collect();
    let outcomes = table(&["Port calls", "Outcome", "Ways in"], rows);
    snapshot("outcomes", &format!("{} situations\n\n{outcomes}", situations.len()));
}

#[test]
fn the_model_accepts_only_the_wording_that_plugins_match() {
    let not_found = "agent profile \"a\" not found";
    let ineligible = "agent profile \"a\" is not eligible for utility execution";
    let accepts = |failure: Cause| [not_found, ineligible].map(|m| failure.accepts_message(m));
    assert_eq!(accepts(Cause::Missing("a".into())), [true, false]);
    assert_eq!(accepts(Cause::Ineligible("a".into())), [false, true]);
    assert_eq!(accepts(Cause::Deleted("a".into())), [true, true]);
    assert_eq!(accepts(Cause::Missing("b".into())), [false, false]);
    assert_eq!(accepts(Cause::NoDefault), [false, false]);
}
