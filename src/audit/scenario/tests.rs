//! The notation, the generator and the shrinker.

use std::collections::BTreeSet;

use futures_util::FutureExt;

use super::{Generator, Scenario, checks, shrink};
use crate::spec::model::{
    AgentError, Answer, Call, Capabilities, Change, Chunks, Declarations, Decoys, Dimension, Edit,
    Encoding, Ending, HostState, Id, Literal, Operation, Outage, Persistence, Plugin, Profile,
    Prompt, Property, Reads, Rpc, Spelling, Which, Writes,
};

/// The words of every value of these dimensions.
macro_rules! words {
    ($($dimension:ty),*) => {
        [$(Vec::from_iter(<$dimension>::ALL.iter().map(|it| it.word()))),*].concat()
    };
}

fn call_words() -> Vec<&'static str> {
    let request = words!(Profile, Spelling, Literal, Property, Plugin, Rpc, Encoding, Prompt);
    let course = words!(Outage, Reads, Answer, Chunks, Writes, Ending, AgentError, Persistence);
    [request, course].concat()
}

/// As many scenarios, and as long, as those of a default audit.
fn default_run(seed: u64) -> Vec<Scenario> {
    let mut generator = Generator::new(seed);
    (0..10).map(|_| generator.scenario(300)).collect()
}

fn parse(text: &str) -> Scenario {
    text.parse().unwrap()
}

#[test]
fn every_generated_scenario_and_named_check_reads_back_as_it_is_written() {
    let named = checks::all().flat_map(|it| [it.steps, it.fallback]).filter(|it| !it.is_empty());
    for scenario in default_run(1).into_iter().chain(named.map(|it| Scenario(it.into()))) {
        let text = scenario.to_string();
        assert!(text.chars().all(|c| c.is_ascii_alphanumeric() || "-_,".contains(c)), "{text}");
        assert_eq!(parse(&text), scenario);
    }
}

#[test]
fn no_word_has_two_meanings_in_one_step() {
    for words in [
        [call_words(), vec!["saved"]].concat(),
        words!(Plugin, Property, Profile, Spelling, Literal, Decoys),
        words!(Plugin, Capabilities, Declarations),
        words!(Profile, Edit),
        words!(Which, Outage),
    ] {
        let mut seen = BTreeSet::new();
        words.iter().for_each(|word| assert!(seen.insert(word), "{word} stands twice"));
    }
}

#[test]
fn the_steps_that_the_first_release_printed_keep_their_meaning() {
    use Profile::{A, B};
    let save = |id| Change::Save(Plugin::Permitted, Property::AgentProfile, id, Decoys::None);
    let changes = [
        ("default-a", Change::SetDefault(Id::of(A))),
        ("default-b", Change::SetDefault(Id::of(B))),
        ("no-default", Change::SetDefault(Id::Absent)),
        ("disable-a", Change::Disable(A)),
        ("disable-b", Change::Disable(B)),
        ("enable-a", Change::Enable(A)),
        ("enable-b", Change::Enable(B)),
        ("delete-b", Change::Delete(B)),
        ("save-a", save(Id::of(A))),
        ("save-b", save(Id::of(B))),
        ("unsave", Change::Clear(Plugin::Permitted)),
    ];
    let plain = Call::PLAIN;
    let calls = [
        ("call", plain),
        ("call-a", plain.on(A)),
        ("call-b", plain.on(B)),
        ("call-unknown", plain.naming(Id::UNKNOWN)),
        ("call-old", plain.over(Rpc::Old)),
        ("call-saved", plain.naming(Id::Saved(Property::AgentProfile))),
        ("call-denied", plain.by(Plugin::Denied)),
        ("call-unreadable", plain.during(Outage::DefaultUnreadable)),
        ("fail-b", plain.on(B).ending(Ending::FailsMidAnswer)),
        ("cancel", plain.ending(Ending::Cancelled)),
    ];
    changes.iter().for_each(|(word, it)| assert_eq!(parse(word).0, [Operation::Change(*it)]));
    calls.iter().for_each(|(word, it)| assert_eq!(parse(word).0, [Operation::Call(*it)]));
    assert_eq!(parse("hold").0, [Operation::Hold(plain)]);
}

#[test]
fn a_step_that_means_nothing_is_refused() {
    let too_many = "call-x60000,call-x60000";
    for text in ["", "call,", "dance", "call-a-b", "call-x0", "disable", "restart-a", too_many] {
        assert!(text.parse::<Scenario>().is_err(), "{text}");
    }
}

#[test]
fn a_seed_repeats_and_another_differs() {
    let two_scenarios = |seed| {
        let mut generator = Generator::new(seed);
        [generator.scenario(100), generator.scenario(100)]
    };
    let [first, second] = two_scenarios(7);
    assert!(first.calls() >= 100);
    assert_ne!(first, second);
    assert_ne!(first, two_scenarios(8)[0]);
    assert_eq!([first, second], two_scenarios(7));
}

#[test]
fn a_default_run_reaches_every_step_and_every_value() {
    // The named checks have these. They take megabytes or a wait, or mean more on an old host.
    let only_named = [
        "huge_prompt",
        "huge_answer",
        "oversized_answer",
        "default_stalled",
        "profiles_stalled",
        "booted",
        "newest",
    ];
    let verbs = "call hold start release abandon default no-default add add_many edit enable \
                 disable delete install save unsave mark restart crash pause";
    let words = |operation: &Operation| {
        let values = Scenario::values(operation).into_iter().map(|value| value.word);
        Vec::from_iter(values.chain([Scenario::verb(operation)]))
    };
    let named = checks::all().flat_map(|it| it.steps.iter().chain(it.fallback));
    let named: BTreeSet<_> = named.flat_map(words).collect();
    assert!(only_named.iter().all(|word| named.contains(word)));
    for seed in 1..=3 {
        let scenarios = default_run(seed);
        let reached: BTreeSet<_> = scenarios.iter().flat_map(|it| &it.0).flat_map(words).collect();
        let mut missed =
            [call_words(), words!(Which, Edit, Capabilities, Declarations, Decoys)].concat();
        missed.extend(verbs.split(' '));
        missed.retain(|word| !reached.contains(word) && !only_named.contains(word));
        assert_eq!(missed, [""; 0], "with seed {seed}");
    }
}

/// Shrinks `scenario`, where `fails` gives how many steps it takes to see the failure.
fn shrunk(scenario: Scenario, fails: impl Fn(&[Operation]) -> Option<usize>) -> String {
    assert!(fails(&scenario.0).is_some());
    shrink(scenario, async |it: &Scenario| fails(&it.0)).now_or_never().unwrap().to_string()
}

#[test]
fn a_long_scenario_shrinks_to_the_steps_that_its_failure_needs() {
    let old_rpc_after_a_save = |steps: &[Operation]| {
        let save = steps.iter().position(|it| matches!(it, Operation::Change(Change::Save(..))))?;
        let is_old = |it: &Operation| it.call().is_some_and(|call| call.rpc == Rpc::Old);
        Some(save + steps[save..].iter().position(is_old)? + 1)
    };
    let scenario = Generator::new(1).scenario(300);
    assert_eq!(shrunk(scenario, old_rpc_after_a_save), "save,call-old");
}

#[test]
fn a_failure_that_needs_only_its_last_steps_is_never_played_at_length() {
    let mut scenario = Generator::new(1).scenario(300);
    scenario.0.extend(parse("restart,call-future-x2").0);
    let (length, end) = (scenario.0.len(), parse("restart,call-future-x2").0);
    let fails = |steps: &[Operation]| {
        assert!(steps.len() == length || steps.len() < 10, "{} steps", steps.len());
        steps.ends_with(&end).then_some(steps.len())
    };
    assert_eq!(shrunk(scenario, fails), "restart,call-future-x2");
}

#[test]
fn each_value_becomes_the_plainest_that_still_fails() {
    let fails_on_a_streak = |steps: &[Operation]| {
        let is_bad = |call: Call| call.times >= 5 && call.prompt.kind() == Prompt::Long;
        Some(steps.iter().position(|it| it.call().is_some_and(is_bad))? + 1)
    };
    let scenario = parse("restart,hold-c-padded-second-huge_prompt-fail-crash-x26,call");
    assert_eq!(shrunk(scenario, fails_on_a_streak), "call-long_prompt-x5");
}

#[test]
fn a_step_that_only_installs_a_plugin_or_restarts_the_host_becomes_the_plainest_that_does() {
    let denied_and_restarted = |steps: &[Operation]| {
        let mut state = HostState::new("");
        let restart = steps.iter().position(|it| {
            state.advance(it);
            *it == Operation::Change(Change::Restart)
                || it.call().is_some_and(|call| call.outage == Outage::Unwired)
        })?;
        state.plugins.contains_key(&Plugin::Denied).then_some(restart + 1)
    };
    let scenario = parse("save-denied-b,call-unwired");
    assert_eq!(shrunk(scenario, denied_and_restarted), "call-denied,restart");
}

#[test]
fn a_scenario_that_alone_fails_stays_as_it_is() {
    let text = "default-a,hold-b-fail,delete-b,release-oldest";
    assert_eq!(shrunk(parse(text), |steps| (steps == parse(text).0).then_some(4)), text);
}
