//! Runs the file that `audit vectors` prints, as the tests of another host would.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};
use spec_tests::e2e::tool;
use spec_tests::fuzz::HostWire;
use spec_tests::gallery::{self, Subject};
use utility_host::audit::fuzz::generate::Generator;
use utility_host::audit::fuzz::{Profiles, vectors};
use utility_host::spec::PortCall;
use utility_host::spec::wire::{Duty, Feature, Request, Rpc};

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().unwrap().iter()
}

/// The names of the vectors in `file` that `subject` gets wrong. An advisory outcome is wrong too.
fn failures(subject: Subject, file: &Value) -> impl Iterator<Item = &str> {
    let mut host = HostWire::new(subject);
    let profiles: Vec<_> = items(&file["profiles"]).map(text).collect();
    let is_wrong = move |vector: &&Value| {
        let headers = vector["headers"].as_object().unwrap().iter();
        let request = Request {
            rpc: if vector["rpc"] == "InvokeUtilityAgent" { Rpc::Old } else { Rpc::New },
            headers: headers.map(|(name, value)| (name.clone(), text(value).into())).collect(),
            body: hex::decode(text(&vector["hex"])).unwrap(),
        };
        let permitted = vector["permitted"] == true;
        let (completion, record) = host.call(request, permitted, text(&file["default"]), &profiles);
        // The runner refuses an empty prompt before any agent sees it.
        let runs = record.calls.iter().filter_map(|call| match call {
            PortCall::Run { profile, prompt } if !prompt.is_empty() => Some(
                json!({"outcome": "run", "profile": profile, "prompt": prompt, "advisory": false}),
            ),
            _ => None,
        });
        let runs: Vec<_> = runs.collect();
        !items(&vector["allowed"]).any(|allowed| match (&completion, &runs[..]) {
            (Ok(_), [run]) => run == allowed,
            (Err(error), []) if allowed["outcome"] == "refuse" => {
                items(&allowed["codes"]).any(|code| *code == error.code() as i32)
            }
            _ => false,
        })
    };
    items(&file["vectors"]).filter(is_wrong).map(|vector| text(&vector["name"]))
}

#[test]
fn the_reference_gets_every_vector_right_and_faulty_decoders_do_not() {
    let file = vectors();
    let names: BTreeSet<_> = items(&file["vectors"]).map(|it| text(&it["name"])).collect();
    assert_eq!(names.len(), items(&file["vectors"]).count(), "two vectors share a name");
    assert!(file["version"] == 1 && names.len() >= 200);
    assert_eq!(failures(Subject::Reference, &file).collect::<Vec<_>>(), [""; 0]);

    for (fault, first) in [
        ("stops_at_an_unknown_field", "new/unknown-varint/before-missing"),
        ("takes_the_first_profile_id", "new/override-then-missing"),
        ("old_rpc_honours_field_2", "old/override"),
        ("drops_a_profile_id_of_another_type", "new/profile-as-varint/last"),
    ] {
        assert_eq!(failures(gallery::named(fault).subject, &file).next(), Some(first), "{fault}");
    }
}

#[test]
#[ignore = "needs the Go peer: .ci/tools go"]
fn grpc_go_gets_every_vector_right() {
    let run = |file: &Value| {
        let input = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&input, file.to_string()).unwrap();
        let mut decode = Command::new(tool("go/decode"));
        let output = decode.arg("vectors").stdin(input.reopen().unwrap()).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let mut file = vectors();
    let count = items(&file["vectors"]).count();
    assert_eq!(run(&file), format!("{count} vectors, 0 failed\n"));
    file["vectors"][0]["allowed"][0]["profile"] = "other".into();
    assert!(run(&file).ends_with(" 1 failed\n"));
}

#[test]
fn random_inputs_repeat_by_seed_reach_every_feature_and_seldom_need_an_agent() {
    let generate = |seed| Generator::new(seed, &Profiles::names());
    let first = |seed| generate(seed).take(50).map(|case| case.input).collect::<Vec<_>>();
    assert!(first(1) == first(1) && first(1) != first(2));

    let cases: Vec<_> = generate(1).take(18_000).collect();
    // The named inputs reach the limits, which are dear.
    for feature in
        Feature::ALL.iter().filter(|it| ![Feature::TooLarge, Feature::TooManyGroups].contains(it))
    {
        assert!(cases.iter().any(|case| case.reading.features.contains(*feature)), "{feature:?}");
    }
    let may_run = cases[8_000..].iter().filter(|case| case.allowed.run.is_some());
    let must_run = may_run.clone().filter(|case| case.reading.features.duty() == Duty::Serve);
    assert!(must_run.count() > 100 && may_run.count() < 125);
}
