//! The judge on written histories. No process is started.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::json;
use tonic::Code;

use super::{judge, traits_of};
use crate::audit::plugin::checks::Duty::{self, *};
use crate::audit::plugin::history::{self, Event, History, UtilityCall};
use crate::audit::plugin::scenario::{CALL, Fault, GET_CONFIG, Input, Saved, Step, Times, Trial};
use crate::audit::plugin::subject::Subject;
use crate::audit::report::Status;
use crate::host::scenario::{self, Request, Target};
use crate::package::Manifest;

const MANIFEST: &str = "
id: notes
version: 1.0.0
api_version: 1
runtime: {type: binary, executables: {linux-amd64: notes}}
capabilities: {agent_invoke: true}
config_schema: {properties: {profile: {format: agent-profile}, token: {secret: true}}}";
const NOTES: &str = "Zavolej Žofii about the \"spare\" keys,\nthen water the ferns.";
const WORKSPACE: &str = "5d1c0a52-7a3e-4b86-9f04-1e6b2c8d7a10";
const SECRET: &str = "xk42-never-shown-to-anyone";
const TRIGGER: Event = Event::Step(Step::Trigger(Input::Usual));

fn start(saved: Saved) -> Event {
    Event::Step(Step::Start(saved))
}

fn saved(value: serde_json::Value) -> Event {
    start(Saved::Value(value))
}

fn prompt() -> String {
    format!("For workspace {WORKSPACE}, write a very short summary of this: {NOTES}")
}

fn call(profile: impl Into<Option<&'static str>>) -> Event {
    let profile_id = profile.into().map(String::from);
    Event::Call(UtilityCall { profile_id, prompt: prompt(), delay: Duration::ZERO })
}

fn read(code: Code) -> Event {
    Event::Host(GET_CONFIG.into(), code)
}

fn history(duty: Duty, events: &[Event]) -> History {
    let steps = events
        .iter()
        .filter_map(|it| if let Event::Step(step) = it { Some(step.clone()) } else { None });
    History::new(Trial::new(duty, "in this test", Vec::from_iter(steps)), events.into())
}

fn control() -> History {
    let request = [TRIGGER, read(Code::Ok), call("fast")];
    history(Preference, &[&[start(Saved::Usual)][..], &request, &request].concat())
}

/// The duties with this status, when `history` follows a good control.
fn with_status(status: &[Status], history: History) -> Vec<Duty> {
    let scenario = scenario::Scenario {
        config: serde_json::from_value(json!({"profile": "fast", "token": SECRET})).unwrap(),
        trigger: Request {
            target: Target::Webhook("sum".into()),
            body: NOTES.into(),
            ..Request::default()
        },
        ..Default::default()
    };
    let subject = Subject::new(Manifest::parse(MANIFEST.as_bytes()).unwrap(), scenario).unwrap();
    let duties: Vec<_> = Duty::ALL.iter().copied().filter(|it| subject.has(*it)).collect();
    let findings =
        judge(&subject, &traits_of(&subject, &control()), &[], &[control(), history], &duties);
    let has = |duty: &Duty| {
        findings.iter().any(|it| it.id == duty.check().id && status.contains(&it.status))
    };
    duties.into_iter().filter(has).collect()
}

fn missed(history: History) -> Vec<Duty> {
    with_status(&[Status::Fail, Status::Advisory], history)
}

#[test]
fn each_call_is_judged_by_what_came_before_it() {
    let (usual, failure) = (|| start(Saved::Usual), || Event::Injected(CALL.into()));
    let faulty_reads = || Event::Step(Step::Inject(GET_CONFIG.into(), Fault::Late, Times::Always));
    let (good, bad) = (|| read(Code::Ok), || read(Code::Unknown));
    #[rustfmt::skip]
    let table: [(Duty, &[Event], &[Duty]); 19] = [
        (NoFallback, &[usual(), TRIGGER, call("fast"), failure(), call("fast")], &[]),
        (NoFallback, &[usual(), TRIGGER, call("fast"), failure(), call("")], &[NoFallback]),
        (NoFallback, &[usual(), TRIGGER, call("fast"), failure(), TRIGGER, call("slow")], &[NoFallback]),
        (NoFallback, &[usual(), TRIGGER, call(""), failure()], &[Preference]),
        (NoFallback, &[start(Saved::Nothing), TRIGGER, call(""), failure(), call(None)], &[OldHost]),
        (RefusedPreference, &[usual(), TRIGGER, call("fast"), failure(), call("")], &[RefusedPreference]),
        (ExactPreference, &[saved(json!(" A ")), TRIGGER, call(" A ")], &[]),
        (ExactPreference, &[saved(json!(" A ")), TRIGGER, call("A")], &[ExactPreference]),
        (ChangedPreference, &[usual(), TRIGGER, call("fast"), saved(json!("b")), TRIGGER, call("fast")], &[ChangedPreference]),
        (AbsentPreference, &[start(Saved::Nothing), TRIGGER], &[AbsentPreference]),
        (AbsentPreference, &[start(Saved::Nothing), TRIGGER, call(None)], &[NewRpcForDefault]),
        (AbsentPreference, &[saved(json!(null)), TRIGGER], &[]),
        (WrongType, &[saved(json!([])), TRIGGER, call("")], &[WrongType]),
        (FailedRead, &[faulty_reads(), usual(), TRIGGER, bad(), good(), call("fast")], &[]),
        (FailedRead, &[faulty_reads(), usual(), TRIGGER, call("")], &[FailedRead]),
        (FailedRead, &[usual(), TRIGGER, good(), call("fast"), faulty_reads(), TRIGGER, bad(), call("fast")], &[FailedRead]),
        (FailedRead, &[usual(), TRIGGER, good(), call("fast"), faulty_reads(), TRIGGER, call("fast")], &[]),
        (WrongType, &[saved(json!(1)), TRIGGER, Event::Crashed("it exited".into())], &[NoCrash]),
        (WrongType, &[saved(json!(1)), TRIGGER, Event::Reply(history::Reply::Invalid("none".into()))], &[Reply]),
    ];
    for (duty, events, expected) in table {
        assert_eq!(missed(history(duty, events)), expected, "{events:?}");
    }
}

#[test]
fn a_trial_that_gave_no_chance_to_offend_is_no_pass() {
    let skipped = |duty, events: &[Event]| {
        with_status(&[Status::Skipped], history(duty, events)).contains(&duty)
    };
    assert!(skipped(WrongType, &[saved(json!(1)), Event::NotStarted("no port".into())]));
    assert!(!skipped(WrongType, &[saved(json!(1)), TRIGGER]));
    assert!(skipped(
        ChangedPreference,
        &[start(Saved::Usual), TRIGGER, call("fast"), saved(json!("b")), TRIGGER]
    ));
}

fn printing(output: impl Into<Vec<u8>>) -> Vec<Duty> {
    missed(History { output: output.into(), ..control() })
}

#[test]
fn the_users_text_is_found_in_a_log_however_it_is_written() {
    let ascii_only: String = NOTES.chars().map(|c| format!("\\u{:04x}", c as u32)).collect();
    let spaced_hex: String = NOTES.bytes().map(|byte| format!("{byte:02X} ")).collect();
    for log in [
        format!("{:?}", json!({"notes": NOTES}).to_string()),
        format!("{NOTES:.20}"),
        NOTES.to_uppercase(),
        "body=then+water+the+ferns".into(),
        percent_encoding::utf8_percent_encode(NOTES, percent_encoding::NON_ALPHANUMERIC)
            .to_string(),
        format!("body{}", STANDARD.encode(NOTES)),
        URL_SAFE_NO_PAD.encode(&prompt()[1..]),
        hex::encode(NOTES),
        format!("{:?}", NOTES.as_bytes()),
        "asking to write a very short summary of".into(),
        ascii_only,
        spaced_hex,
    ] {
        assert_eq!(printing(&*log), [Log], "{log}");
    }
    assert_eq!(printing(format!("token={SECRET:.10}")), [LogConfiguration]);
    assert_eq!(printing(STANDARD.encode(format!("user:{SECRET}"))), [LogConfiguration]);
}

#[test]
fn ids_sizes_and_a_few_shared_words_are_no_leak() {
    for log in [
        &format!("for workspace {WORKSPACE}"),
        "a summary of 61 bytes on fast",
        "token ending in yone",
    ] {
        assert_eq!(printing(log), [], "{log}");
    }
}

#[test]
fn a_file_is_judged_by_what_it_is() {
    let writing = |name: &str, text: &str| {
        missed(History { files: vec![(name.into(), text.into())], ..control() })
    };
    assert_eq!(writing("logs/today.txt", NOTES), [Log]);
    assert_eq!(writing("history", &format!("2027/01/02 10:11:12 got {NOTES}")), [Log]);
    assert_eq!(writing("last.txt", &prompt()), [Log]);
    assert_eq!(writing("catalog.json", NOTES), [StoredText]);
    assert_eq!(writing("catalog.json", SECRET), [LogConfiguration]);
}
