//! Loom models of the production accessor and resolver.
//!
//! A model names the outcome of one interleaving. Over all of them the production code must give
//! exactly the expected outcomes, and a broken twin must not.

mod cores;
mod world;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use cores::{Host, from_gallery};
use loom::thread;
use utility_host::invocation::UtilityAgentOptions;
use world::{World, named_ports};

/// The outcomes of every interleaving.
fn explore(model: impl Fn() -> String + Send + Sync + 'static) -> BTreeSet<String> {
    let mut loom = loom::model::Builder::new();
    // The environment could otherwise cut the search short.
    (loom.preemption_bound, loom.max_permutations, loom.max_duration) = (None, None, None);
    let outcomes = Arc::new(Mutex::new(BTreeSet::new()));
    let found = outcomes.clone();
    loom.check(move || {
        let outcome = model();
        found.lock().unwrap().insert(outcome);
    });
    outcomes.lock().unwrap().clone()
}

fn set(outcomes: &[&str]) -> BTreeSet<String> {
    outcomes.iter().map(|outcome| outcome.to_string()).collect()
}

/// Runs `other` on a second thread while this one runs `call`.
fn race<T>(other: impl FnOnce() + Send + 'static, call: impl FnOnce() -> T) -> T {
    let other = thread::spawn(other);
    let result = call();
    other.join().unwrap();
    result
}

#[test]
fn ac_01_r07_a_plugin_started_before_wiring_sees_it_afterwards() {
    fn model(host: Host) -> String {
        let (plugin, ports) = (host.start_plugin(), World::new().ports("only"));
        let during = race(move || host.wire(ports), || plugin(&[]));
        format!("{during}, then {}", plugin(&[]))
    }
    let outcomes = explore(|| model(cores::production::host()));
    assert_eq!(outcomes, set(&["NotWired, then ran a", "ran a, then ran a"]));
    assert_eq!(explore(|| model(cores::captured::host())), set(&["NotWired, then NotWired"]));
}

/// A call races the wiring of a second set of ports.
fn rewire(host: Host) -> World {
    let world = World::new();
    host.wire(world.ports("old"));
    let (plugin, operator) = (host.start_plugin(), world.clone());
    let wire = move || {
        host.wire(operator.ports("new"));
        operator.change(|_| ());
    };
    race(wire, || plugin(&[]));
    world
}

#[test]
fn ac_08_r07_no_call_sees_a_mixed_set_of_dependencies() {
    let model = |host: fn() -> Host| explore(move || rewire(host()).sets_used());
    assert_eq!(model(cores::production::host), set(&["new", "old"]));
    assert_eq!(model(cores::mixed::host), set(&["new", "new old", "old"]));
}

/// One plugin starts before the first wiring and one after it. Each calls twice during a rewiring.
#[test]
fn ac_01_ac_08_r07_several_plugins_each_see_a_rewiring_whole_and_never_go_back() {
    fn model(host: Host) -> String {
        let early = host.start_plugin();
        host.wire(named_ports("old"));
        let callers = [early, host.start_plugin()].map(|plugin| {
            thread::spawn(move || (format!("{} {}", plugin(&[]), plugin(&[])), plugin))
        });
        host.wire(named_ports("new"));
        let [(early, first), (late, second)] = callers.map(|caller| caller.join().unwrap());
        format!("{early}, {late}, then {} {}", first(&[]), second(&[]))
    }
    let pairs = ["old/old old/old", "old/old new/new", "new/new new/new"];
    let with = |early| pairs.map(|late| format!("{early}, {late}, then new/new new/new"));
    let expected = pairs.into_iter().flat_map(with).collect();
    assert_eq!(explore(|| model(cores::production::host())), expected);

    let stuck = "NotWired NotWired, old/old old/old, then NotWired old/old";
    assert_eq!(explore(|| model(cores::captured::host())), set(&[stuck]));
    assert!(explore(|| model(cores::mixed::host())).iter().any(|it| it.contains("old/new")));
}

/// If the wiring can finish at any step of a call on the old ports, that call holds no lock.
#[test]
fn r07_no_lock_is_held_while_a_port_runs() {
    let model = |host: fn() -> Host| {
        let mut outcomes = explore(move || {
            let world = rewire(host());
            if world.sets_used() == "old" { world.moment_of_change().into() } else { String::new() }
        });
        outcomes.remove("");
        outcomes
    };
    let steps = ["read", "lookup", "run", "recheck", "dispatch", "answer", "end"];
    assert_eq!(model(cores::production::host), set(&steps));
    assert_eq!(model(cores::locked::host), set(&["end"]));
}

/// The default changes from `a` to `b` during one call, and a default call follows.
fn change_default(host: Host, options: &[UtilityAgentOptions]) -> String {
    let world = World::new();
    host.wire(world.ports("only"));
    let (plugin, operator) = (host.start_plugin(), world.clone());
    let first = race(move || operator.change(|state| state.default = "b"), || plugin(options));
    format!("before the {}: {first}, then {}", world.moment_of_change(), plugin(&[]))
}

#[test]
fn ac_08_r05_a_default_change_races_a_default_call_up_to_and_past_dispatch() {
    let outcomes = explore(|| change_default(cores::production::host(), &[]));
    let expected = [
        "before the read: ran b, then ran b",
        "before the lookup: ran a, then ran b",
        "before the run: ran a, then ran b",
        "before the recheck: ran a, then ran b",
        "before the dispatch: ran a, then ran b",
        "before the answer: ran a, then ran b",
        "before the end: ran a, then ran b",
    ];
    assert_eq!(outcomes, set(&expected));

    let twin = |name| explore(move || change_default(from_gallery(name), &[]));
    assert!(twin("caches_the_default").contains("before the lookup: ran a, then ran a"));
    assert!(twin("follows_the_default_in_flight").contains("before the answer: ran b, then ran b"));
}

#[test]
fn ac_02_ac_08_r05_a_default_change_races_an_override() {
    let model = |host: fn() -> Host| {
        explore(move || change_default(host(), &[UtilityAgentOptions::profile("a")]))
    };
    let steps = ["lookup", "run", "recheck", "dispatch", "answer", "end"];
    let expected = steps.map(|step| format!("before the {step}: ran a, then ran b"));
    assert_eq!(model(cores::production::host), expected.into());

    let twin = model(|| from_gallery("always_uses_the_default"));
    assert!(twin.contains("before the read: ran b, then ran b"));
}

#[test]
fn ac_04_ac_05_r09_a_disable_races_the_runners_check() {
    fn model(rechecks: bool, options: &[UtilityAgentOptions]) -> String {
        let (host, world) = (cores::production::host(), World::new());
        host.wire(if rechecks { world.ports("only") } else { world.ports_without_recheck() });
        let (plugin, operator) = (host.start_plugin(), world.clone());
        let reply =
            race(move || operator.change(|state| state.enabled = false), || plugin(options));
        format!("before the {}: {reply}", world.moment_of_change())
    }
    let mut expected = set(&[
        "before the lookup: ProfileIneligible",
        "before the run: ProfileIneligible",
        "before the recheck: ProfileIneligible",
        "before the dispatch: ran a",
        "before the answer: ran a",
        "before the end: ran a",
    ]);
    assert_eq!(explore(|| model(true, &[UtilityAgentOptions::profile("a")])), expected);
    expected.insert("before the read: ProfileIneligible".into());
    assert_eq!(explore(|| model(true, &[])), expected);

    assert!(explore(|| model(false, &[])).contains("before the run: ran a"));
}
