//! Hosts whose decoder has a fault that only the wire fuzzer is asked to find. Some end or stall
//! their process, so they stand apart from the faults that the suite runs.

use std::sync::Mutex;

use utility_host::spec::wire::Rpc::Old;
use utility_host::spec::wire::{Features, Field};

use super::wires::{Response, Rpc};
use super::{Wiring, named};

faults! { Wire:
    stops_at_an_unknown_field: 2, "ignores all that follows an unknown field";
    reads_fields_inside_groups: 2, "takes a group's fields for the request's own";
    keeps_the_last_profile_id: 2, "reuses its message, so an earlier call's `profile_id` stays";
    tolerates_a_cut_profile_id: 4, "drops a `profile_id` that is cut short";
    drops_a_profile_id_of_another_type: 4, "drops a `profile_id` that is a varint, as Go does";
    has_no_size_limit: 4, "serves a message of any size";
    trusts_a_capability_header: 6, "takes a header's word for the caller's permission";
    exits_on_a_negative_length: 7, "crashes on a length of 2^63 or more";
    hangs_on_a_stray_group_end: 7, "never answers a message that ends a group it did not start";
    trims_the_prompt: 12 R 6, "trims the prompt";
}

/// Splits `message` into its fields, each with its bytes, and what cannot be read.
fn split(mut message: &[u8]) -> (Vec<(Field<'_>, &[u8])>, &[u8]) {
    let mut fields = Vec::new();
    // Millions of fields would make the faulty host slow as well.
    while fields.len() < 30_000 {
        let before = message;
        let Ok(field) = Field::take(&mut message, &mut Features::default()) else { break };
        fields.push((field, &before[..before.len() - message.len()]));
    }
    (fields, message)
}

fn without(message: &[u8], mut is_dropped: impl FnMut(Field) -> bool) -> Vec<u8> {
    let (fields, rest) = split(message);
    let kept = fields.into_iter().filter(|(field, _)| !is_dropped(*field));
    kept.map(|(_, bytes)| bytes).chain([rest]).collect::<Vec<_>>().concat()
}

async fn stops_at_an_unknown_field(wiring: Wiring, rpc: Rpc) -> Response {
    let rpc = rpc.rewrite(|message| {
        let mut has_stopped = false;
        without(message, |field| {
            has_stopped |= field.number > 2;
            has_stopped
        })
    });
    rpc.to(wiring).await
}

async fn reads_fields_inside_groups(wiring: Wiring, rpc: Rpc) -> Response {
    let is_bracket =
        |field: Field| matches!(field.wire_type, Field::START_GROUP | Field::END_GROUP);
    rpc.rewrite(|message| without(message, is_bracket)).to(wiring).await
}

async fn keeps_the_last_profile_id(wiring: Wiring, rpc: Rpc) -> Response {
    static LAST: Mutex<Vec<u8>> = Mutex::new(Vec::new());
    let rpc = rpc.rewrite(|message| {
        let mut last = LAST.lock().unwrap();
        let merged = [&last, message].concat();
        let (fields, _) = split(message);
        let is_id = |field: &Field| field.number == 2 && field.wire_type == Field::BYTES;
        if let Some((_, bytes)) = fields.iter().rfind(|it| is_id(&it.0) && it.0.value.is_ascii()) {
            *last = bytes.to_vec();
        }
        merged
    });
    rpc.to(wiring).await
}

async fn tolerates_a_cut_profile_id(wiring: Wiring, rpc: Rpc) -> Response {
    let rpc = rpc.rewrite(|message| match split(message).1 {
        rest @ [0x12, ..0x80, ..] => message[..message.len() - rest.len()].into(),
        _ => message.into(),
    });
    rpc.to(wiring).await
}

async fn drops_a_profile_id_of_another_type(wiring: Wiring, rpc: Rpc) -> Response {
    let is_varint = |field: Field| field.number == 2 && field.wire_type == Field::VARINT;
    rpc.rewrite(|message| without(message, is_varint)).to(wiring).await
}

/// The real adapter has the limit, so this one hides a large unknown field from it.
async fn has_no_size_limit(wiring: Wiring, rpc: Rpc) -> Response {
    let is_large = |field: Field| field.number > 2 && field.value.len() > 1 << 20;
    rpc.rewrite(|message| without(message, is_large)).to(wiring).await
}

async fn trusts_a_capability_header(mut wiring: Wiring, rpc: Rpc) -> Response {
    if rpc.head.headers.get("x-capabilities").is_some_and(|it| it == "agent_invoke") {
        wiring.host = named("skips_permission").subject.host(wiring.clone());
    }
    rpc.to(wiring).await
}

async fn exits_on_a_negative_length(wiring: Wiring, rpc: Rpc) -> Response {
    if let Some([key, length @ ..]) = rpc.message().map(|message| split(message).1)
        && key & 0x87 == Field::BYTES
        && prost::encoding::decode_varint(&mut &*length).is_ok_and(|it| it.cast_signed() < 0)
    {
        eprintln!("slice bounds out of range");
        std::process::exit(2);
    }
    rpc.to(wiring).await
}

async fn hangs_on_a_stray_group_end(wiring: Wiring, rpc: Rpc) -> Response {
    let (fields, _) = split(rpc.message().unwrap_or_default());
    let mut types = fields.into_iter().filter(|it| it.0.number == 3).map(|it| it.0.wire_type);
    if types.find(|it| [Field::START_GROUP, Field::END_GROUP].contains(it))
        == Some(Field::END_GROUP)
    {
        return std::future::pending().await;
    }
    rpc.to(wiring).await
}

async fn trims_the_prompt(wiring: Wiring, rpc: Rpc) -> Response {
    let rpc = rpc.rewrite(|message| match crate::fuzz::protobuf::ours(Old, message) {
        Some(fields) if fields.prompt.trim() != fields.prompt => {
            let mut message = message.to_vec();
            prost::encoding::string::encode(1, &fields.prompt.trim().into(), &mut message);
            message
        }
        _ => message.into(),
    });
    rpc.to(wiring).await
}
