//! Our protocol and our Host methods, held to the real Kandev's.

use std::fs;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use prost::Message;
use prost::encoding::{DecodeContext, decode_key, skip_field};
use prost_types::{DescriptorProto, FileDescriptorProto};
use serde_json::{Value, json};
use spec_tests::e2e::{Kandev, eventually, in_loopback_namespace, repository, tool};

use crate::scratch;
use crate::state::{BOTH, install_peer};

/// The descriptor that Go's protobuf compiles into the executable. Its last field is the syntax.
fn kandev_descriptor() -> FileDescriptorProto {
    let executable = fs::read(tool("kandev/kandev")).unwrap();
    let first_field = b"\n\x1dkandev/plugin/v1/plugin.proto";
    let start =
        (0..executable.len()).find(|at| executable[*at..].starts_with(first_field)).unwrap();
    let mut rest = &executable[start..];
    while !rest.starts_with(b"b\x06proto3") {
        let (number, kind) = decode_key(&mut rest).unwrap();
        skip_field(kind, number, &mut rest, DecodeContext::default()).unwrap();
    }
    FileDescriptorProto::decode(&executable[start..executable.len() - rest.len()]).unwrap()
}

/// One line for each field, with all that the wire or a JSON form depends on.
fn fields(message: &DescriptorProto) -> Vec<String> {
    let own = message.field.iter().map(|field| {
        let kind = (field.label(), field.r#type(), field.type_name(), field.proto3_optional());
        format!("{}.{} = {}: {kind:?}", message.name(), field.name(), field.number())
    });
    let mut lines = Vec::from_iter(own.chain(message.nested_type.iter().flat_map(fields)));
    lines.sort();
    lines
}

fn methods(file: &FileDescriptorProto) -> Vec<String> {
    let of_services = file.service.iter().flat_map(|service| {
        service.method.iter().map(|method| {
            let types = (method.input_type(), method.output_type());
            let streams = (method.client_streaming(), method.server_streaming());
            format!("{}.{}/{} {types:?} {streams:?}", file.package(), service.name(), method.name())
        })
    });
    of_services.collect()
}

#[test]
#[ignore = "needs Kandev"]
fn r16_each_of_our_methods_and_messages_is_exactly_kandevs() {
    let theirs = kandev_descriptor();
    let ours =
        protox::compile(["plugin.proto"], [repository("proto")]).unwrap().file.pop().unwrap();
    assert_eq!(ours.package(), theirs.package());
    for method in methods(&ours) {
        assert!(methods(&theirs).contains(&method), "Kandev lacks {method}");
    }
    for message in &ours.message_type {
        let same = theirs.message_type.iter().find(|other| other.name == message.name);
        assert_eq!(Some(fields(message)), same.map(fields), "{}", message.name());
    }
}

/// Calls in the form that the SDK peer takes, on few enough keys that they meet.
fn generated_calls() -> Value {
    let longest = "k".repeat(128);
    let keys = ["a", "B", "b", "a.b-c_d", "", "é", "a:b", "_a", &longest, &format!("{longest}k")];
    let names = "get_state set_state delete_state list_state get_secret set_secret delete_secret \
        reveal_secret";
    let call = (
        select(Vec::from_iter(names.split(' '))),
        select(keys.map(String::from).to_vec()),
        select(vec![json!({}), json!({"n": [1, 0.5, null]}), json!("text"), json!("")]),
        select(vec![None, Some("w1"), Some("")]),
    );
    let call = call.prop_map(|(name, key, value, workspace)| {
        let prefix = if name == "reveal_secret" { "plugin:able:secret:" } else { "" };
        json!([name, prefix.to_owned() + &key, value, workspace])
    });
    let calls = proptest::collection::vec(call, 400);
    calls.new_tree(&mut TestRunner::deterministic()).unwrap().current().into()
}

#[test]
#[ignore = "needs Kandev"]
fn state_secrets_events_and_every_refusal_are_the_same_as_under_kandev() {
    in_loopback_namespace(|| {
        let scratch = scratch();
        let kandev = Kandev::start(&scratch);
        let able = format!("{BOTH}, events: [plugin.able.*]");
        for (id, capabilities) in [("able", &*able), ("unable", "")] {
            install_peer(&scratch, id, capabilities);
            let package = scratch.run(&format!("plugin pack {id}")).ok();
            kandev.install(&scratch.path(package.trim()));
        }
        let host = scratch.serve("");
        let compare = |id: &str, calls: Value| {
            let ours = host.webhook(id, "host").send(calls.to_string()).json();
            let theirs = kandev.webhook(id, "host").send(calls.to_string()).json();
            for (at, call) in calls.as_array().unwrap().iter().enumerate() {
                assert_eq!(ours[at], theirs[at], "call {at}, {call}");
            }
        };
        compare("able", generated_calls());

        // Every method that Kandev has, with an empty request and no capability.
        let service = kandev_descriptor().service.into_iter().find(|it| it.name() == "Host");
        let calls = service.unwrap().method.into_iter().map(|method| json!([method.name]));
        compare("unable", calls.collect());

        compare("able", json!([["emit_event", "done", {"workspace_id": "w1"}]]));
        let [ours, theirs] = [scratch.path("home"), kandev.home()].map(|home| {
            let path = home.join("plugins/able/data/events");
            eventually("the event", || {
                fs::read_to_string(&path).ok().filter(|line| line.ends_with('\n'))
            })
        });
        assert_eq!(ours, theirs);
    });
}
