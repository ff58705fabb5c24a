//! Holds the oracle's decoder to Go's protobuf, and so makes the table Go's verdict.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use spec_tests::e2e::tool;
use spec_tests::fuzz::request_message;
use utility_host::audit::fuzz::Profiles;
use utility_host::audit::fuzz::generate::Generator;
use utility_host::spec::wire::Rpc::{New, Old};
use utility_host::spec::wire::{Features, Frame};

use crate::go_table::table;
use crate::random_inputs;

#[test]
#[ignore = "needs the Go peer: .ci/tools go"]
fn go_reads_as_the_oracle_does() {
    let mut command = Command::new(tool("go/decode"));
    let mut go = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut verdicts = BufReader::new(go.stdout.take().unwrap()).lines();
    let mut questions = go.stdin.take().unwrap();

    let listed = table().into_iter().map(|(_, _, message, _)| message);
    let cases = Generator::new(1, &Profiles::names()).take(10_000);
    let fuzzed = cases.filter_map(|it| Frame::only_message(&it.input.request.body).map(Vec::from));
    for message in listed.chain(fuzzed).chain(random_inputs(10_000).map(|i| request_message(&i))) {
        for (name, rpc) in [("old", Old), ("new", New)] {
            let question = format!("{name} {}\n", hex::encode(&message));
            questions.write_all(question.as_bytes()).unwrap();
            let verdict: Value = verdicts.next().unwrap().unwrap().parse().unwrap();
            let read = rpc.decode(&message, &mut Features::default());
            let read = read.map(|it| [it.prompt, it.profile_id].map(hex::encode));
            let (ok, [prompt, id]) = (read.is_some(), read.unwrap_or_default());
            let expected = json!({"ok": ok, "prompt_hex": prompt, "profile_id_hex": id});
            assert_eq!(verdict, expected, "{question}");
        }
    }
    drop(questions);
    assert!(go.wait().unwrap().success());
}
