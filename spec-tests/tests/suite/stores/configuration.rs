//! A plugin's stored record and configuration, and the picker of its form.

use serde_json::{Value, json};
use spec_tests::recorder::{CALLER, Recorder, error_for, profile_with};
use spec_tests::rig::judge;
use utility_host::host::plugins::picker;
use utility_host::invocation::{Error, Profile, ProfileId};
use utility_host::package::{Field, FieldKind};
use utility_host::spec::{Failure, ProfileState, Situation, Transport};

use super::{Stored, selector};
use crate::cases::{DECOY, plain_call};

/// Makes a default call through the plugin's real host, and compares it with the model.
async fn default_call_conforms(stored: &Stored, permitted: bool) {
    let call = Situation { permitted, ..plain_call(Transport::InProcess, &[]) };
    let ports = Recorder::new(&call);
    let host = stored.start(ports.dependencies()).host;
    let reply = host.invoke_utility_agent(&call.prompt, &[]).await;
    judge(&call.expected(), &reply, &ports.take()).unwrap();
}

fn field(stored: &Stored, name: &str) -> Field {
    stored.store().get(CALLER).unwrap().manifest.schema().field(name)
}

fn saved(stored: &Stored) -> Value {
    let manifest = stored.store().get(CALLER).unwrap().manifest;
    stored.store().config(&manifest).unwrap().0.into()
}

/// The labels of a picker, and the value that it saves if the operator changes nothing.
fn picked(saved: Option<&str>, listed: Result<&[&str], Error>) -> (Vec<String>, Option<Value>) {
    let profile = |id: &&str| profile_with(&ProfileId::new(*id)?, ProfileState::Eligible);
    let listed: Result<Vec<Profile>, _> =
        listed.map(|ids| ids.iter().filter_map(profile).collect());
    let field = field(&Stored::new(true, json!({"choice": selector()})), "choice");
    let (choices, start) = picker(&field, saved.map(Value::from).as_ref(), &listed);
    let kept = choices[start].value.clone();
    (choices.into_iter().map(|choice| choice.label).collect(), kept)
}

#[tokio::test]
async fn ac_03_ac_06_r11_a_selector_under_any_name_is_a_picker_and_only_data() {
    for name in ["agent_profile", "utility_agent", "summariser", "profile id", "é"] {
        for permitted in [true, false] {
            let stored = Stored::new(permitted, json!({name: selector()}));
            assert_eq!(field(&stored, name).kind, FieldKind::AgentProfile);
            stored.save(name, Some(DECOY));
            assert_eq!(saved(&stored), json!({name: DECOY}));
            default_call_conforms(&stored, permitted).await;
        }
    }
    let plain = Stored::new(true, json!({"agent_profile": {"type": "string"}}));
    assert_eq!(field(&plain, "agent_profile").kind, FieldKind::Text);
}

#[tokio::test]
async fn ac_03_an_unreadable_configuration_does_not_touch_a_call() {
    let stored = Stored::new(true, json!({"agent_profile": selector()}));
    std::fs::write(stored.file("config.yml"), "{{{").unwrap();
    let host = stored.start(Recorder::default().dependencies()).host;
    assert!(host.get_config().await.is_err());
    default_call_conforms(&stored, true).await;
}

#[test]
fn ac_09_r13_a_picker_starts_on_the_saved_choice() {
    let labels = ["Use the default", "a", "b"].map(String::from).to_vec();
    assert_eq!(picked(Some("b"), Ok(&["a", "b"])), (labels.clone(), Some(json!("b"))));
    assert_eq!(picked(None, Ok(&["a", "b"])), (labels.clone(), None));
    assert_eq!(picked(Some(""), Ok(&["a", "b"])), (labels, None));
}

#[test]
fn ac_09_r13_a_choice_that_is_not_listed_shows_as_unavailable_and_is_kept() {
    for listed in [Ok(&["a"][..]), Ok(&[]), Err(error_for(Failure::Storage))] {
        let (labels, kept) = picked(Some("b"), listed);
        assert_eq!((labels[0].as_str(), kept), ("b (unavailable)", Some(json!("b"))));
    }
}

#[tokio::test]
async fn ac_03_ac_11_r14_old_markers_and_utility_agent_ids_stay_and_do_nothing() {
    let old = json!({"type": "string", "format": "utility-agent"});
    let stored = Stored::new(true, json!({"utility_agent": old, "agent_profile": selector()}));
    std::fs::write(stored.file("config.yml"), format!("utility_agent: {DECOY}\n")).unwrap();
    default_call_conforms(&stored, true).await;
    assert_eq!(saved(&stored), json!({"utility_agent": DECOY}));

    assert_eq!(field(&stored, "utility_agent").kind, FieldKind::Text);
    stored.save("utility_agent", Some("asked"));
    stored.store().set_enabled(CALLER, true).unwrap();
    let record = stored.store().get(CALLER).unwrap().manifest;
    assert_eq!(record.document()["legacy_utility_agent_fallback"], true);
    default_call_conforms(&stored, true).await;

    stored.store().remove(CALLER).unwrap();
    let left = stored.store().config(&record).unwrap();
    assert_eq!(Value::from(left.0), json!({"utility_agent": "asked"}));
}
