//! Generators of situations. Each starts from a call that succeeds, and a check spoils one thing.

use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::Value;
use spec_tests::gallery::PREFERENCE;
use spec_tests::rig::Rig;
use utility_host::spec::{Failure, Fault, Port, ProfileState, Situation, Transport};

/// Few, so that they meet, and alike, so that trimming or normalising turns one into another.
const IDS: &[&str] = &[
    "a", "b", "A", " a", "a ", "a\n", "a\0", " ", "\t", "\u{a0}", "\u{e9}", "e\u{301}", "default",
    "null", "%61", "\"a\\",
];
const TEXTS: &[&str] = &["hi", " hi ", "hi\r\n", " ", "\0", "\u{feff}hi", "/clear", "e\u{301}"];

fn any_text() -> impl Strategy<Value = String> {
    vec(any::<char>(), 1..12).prop_map(String::from_iter)
}

/// Never empty.
pub fn id() -> BoxedStrategy<String> {
    let long = (250..400_usize).prop_map(|bytes| "x".repeat(bytes % 2) + &"é".repeat(bytes / 2));
    prop_oneof![12 => select(IDS).prop_map(String::from), 2 => any_text(), 1 => long].boxed()
}

/// Never empty.
pub fn text() -> BoxedStrategy<String> {
    prop_oneof![select(TEXTS).prop_map(String::from), any_text()].boxed()
}

/// Exactly `bytes` long. Its period is a prime, so a block that is lost, repeated or moved shows, and
/// its characters of several bytes come to straddle every power of two.
pub fn long_text(bytes: usize) -> String {
    const PERIOD: &str = "a \"line\" of é€😀 text\\\r\n";
    const _: () = assert!(PERIOD.len() == 29);
    PERIOD.repeat(bytes / PERIOD.len()) + &"x".repeat(bytes % PERIOD.len())
}

/// Each reason for which a profile cannot run. `None` is a missing one.
pub fn unfit() -> impl Strategy<Value = Option<ProfileState>> {
    option::weighted(0.8, select(&ProfileState::INELIGIBLE))
}

pub fn profile_state() -> impl Strategy<Value = ProfileState> {
    prop_oneof![Just(ProfileState::Eligible), select(&ProfileState::INELIGIBLE)]
}

pub fn port_failure() -> impl Strategy<Value = Fault> {
    (select(&Port::ALL), select(&Failure::ALL)).prop_map(|(port, kind)| Fault::At(port, kind))
}

/// A call with no options, to a host with some profiles and perhaps a default of any state.
fn bare_call(transports: &'static [Transport]) -> impl Strategy<Value = Situation> {
    let default = option::weighted(0.8, (id(), profile_state()));
    (select(transports), text(), btree_map(id(), profile_state(), 0..4), default).prop_map(
        |(transport, prompt, mut profiles, default)| {
            profiles.extend(default.clone());
            Situation {
                transport,
                profiles,
                default: default.map(|(id, _)| id),
                ..Situation::new(prompt)
            }
        },
    )
}

/// A call that runs the default, through each way in.
pub fn default_call() -> BoxedStrategy<Situation> {
    let transports = &[Transport::InProcess, Transport::Sdk, Transport::PromptOnly];
    (bare_call(transports), id(), vec(Just(String::new()), 0..=1))
        .prop_map(|(call, id, options)| Situation { options, ..with_default(call, id) })
        .boxed()
}

/// A call that runs an override, through each way that can carry one.
pub fn override_call() -> BoxedStrategy<Situation> {
    (bare_call(&[Transport::InProcess, Transport::Sdk]), id())
        .prop_map(|(call, id)| Situation { options: vec![id], ..call })
        .prop_map(|call| with_state(call, Some(ProfileState::Eligible)))
        .boxed()
}

pub fn good_call() -> BoxedStrategy<Situation> {
    prop_oneof![default_call(), override_call()].boxed()
}

/// A call whose default is unset, or whose chosen profile cannot run.
pub fn bad_choice() -> BoxedStrategy<Situation> {
    let unset = default_call().prop_map(|call| Situation { default: None, ..call });
    let bad = (good_call(), unfit()).prop_map(|(call, state)| with_state(call, state));
    prop_oneof![unset, bad].boxed()
}

/// A call in which any number of things may be wrong.
pub fn any_call() -> BoxedStrategy<Situation> {
    let rarely = || prop::bool::weighted(0.1);
    let withdrawal = select(&ProfileState::INELIGIBLE).prop_map(Fault::BeforeDispatch);
    let fault = option::weighted(0.6, prop_oneof![4 => port_failure(), 1 => withdrawal]);
    let more_options = option::weighted(0.1, vec(prop_oneof![id(), Just(String::new())], 1..3));
    let spoilers = (rarely(), rarely(), rarely(), rarely(), rarely());
    (good_call(), option::weighted(0.3, unfit()), fault, more_options, spoilers)
        .prop_map(|(mut call, state, fault, more_options, spoilers)| {
            let (forbidden, unwired, no_default, no_prompt, old_host) = spoilers;
            if let Some(state) = state {
                call = with_state(call, state);
            }
            call.options.extend(more_options.into_iter().flatten());
            Situation {
                transport: if old_host { Transport::SdkToOldHost } else { call.transport },
                permitted: !forbidden,
                wired: !unwired,
                default: call.default.filter(|_| !no_default),
                prompt: if no_prompt { String::new() } else { call.prompt },
                fault,
                ..call
            }
        })
        .boxed()
}

/// Makes `id` an eligible profile and the default.
pub fn with_default(mut situation: Situation, id: String) -> Situation {
    situation.profiles.insert(id.clone(), ProfileState::Eligible);
    Situation { default: Some(id), ..situation }
}

/// Changes the state of the profile that a good call would run.
pub fn with_state(mut situation: Situation, state: Option<ProfileState>) -> Situation {
    let named = situation.options.first().filter(|id| !id.is_empty());
    let id = named.or(situation.default.as_ref()).expect("a good call").clone();
    match state {
        Some(state) => situation.profiles.insert(id, state),
        None => situation.profiles.remove(&id),
    };
    situation
}

/// A host whose default is `operator`, and on which `asked` and [`DECOY`] are eligible too.
pub fn plain_call(transport: Transport, options: &[&str]) -> Situation {
    let profiles = ["asked", DECOY].map(|id| (id.into(), ProfileState::Eligible)).into();
    let options = options.iter().map(|id| id.to_string()).collect();
    with_default(
        Situation { transport, options, profiles, ..Situation::new("hi") },
        "operator".into(),
    )
}

/// An eligible profile that only a plugin's configuration names.
pub const DECOY: &str = "saved";

/// A call, from a plugin whose configuration points at [`DECOY`].
#[derive(Clone, Debug)]
pub struct Decoyed {
    pub call: Situation,
    pub properties: Vec<String>,
}

impl Decoyed {
    /// Saves the configuration, with an old marker beside it.
    pub fn plant(&self, rig: &Rig) {
        let config = &mut rig.ports.state().config;
        config.extend(self.properties.iter().map(|name| (name.clone(), Value::from(DECOY))));
        config.insert("legacy_utility_agent_fallback".into(), true.into());
    }
}

pub fn decoyed(calls: impl Strategy<Value = Situation>) -> impl Strategy<Value = Decoyed> {
    let known = select(&[PREFERENCE, "utility_agent", "profile_id"]).prop_map(String::from);
    (calls, vec(prop_oneof![3 => known, 1 => text()], 1..4)).prop_map(|(mut call, properties)| {
        call.profiles.insert(DECOY.into(), ProfileState::Eligible);
        Decoyed { call, properties }
    })
}
