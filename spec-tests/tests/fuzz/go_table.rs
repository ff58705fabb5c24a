//! Odd requests, with Go's verdict on each and ours.

use spec_tests::fuzz::protobuf;
use utility_host::spec::wire::Feature::{self, DeepGroups, LargeNumberInGroup, WrongWireType};
use utility_host::spec::wire::Rpc::{self, *};
use utility_host::spec::wire::{Duty, Features, Fields};

use Verdict::*;

#[derive(Clone, Copy)]
pub enum Verdict {
    /// Both read this prompt and profile ID.
    Both(&'static str, &'static str),
    /// Both refuse it.
    Neither,
    /// Go reads this, and we refuse it.
    OnlyGo(&'static str, &'static str, Feature),
}

/// The prompt `p`, then `inner` within this many groups.
fn in_groups(depth: usize, inner: &[u8]) -> Vec<u8> {
    [b"\x0a\x01p", &vec![0x1b; depth][..], inner, &vec![0x1c; depth]].concat()
}

#[rustfmt::skip]
pub fn table() -> Vec<(&'static str, Rpc, Vec<u8>, Verdict)> {
    let p = |rest: &[u8]| in_groups(0, rest);
    vec![
        ("empty",                       New, vec![],                                        Both("", "")),
        ("plain",                       New, p(b"\x12\x01a"),                               Both("p", "a")),
        ("fields out of order",         New, b"\x12\x01a\x0a\x01p".into(),                  Both("p", "a")),
        ("repeated prompt",             New, p(b"\x0a\x01q"),                               Both("q", "")),
        ("repeated ID",                 New, p(b"\x12\x01a\x12\x01b"),                      Both("p", "b")),
        ("repeated ID, the last empty", New, p(b"\x12\x01a\x12\x00"),                       Both("p", "")),
        ("unknown text",                New, p(b"\x1a\x01\xff\x12\x01a"),                   Both("p", "a")),
        ("unknown numbers",             New, p(b"\x18\x01\x1d1234\x1912345678\x12\x01a"),   Both("p", "a")),
        ("field 0",                     New, p(b"\x02\x00"),                                Neither),
        ("the largest field",           New, p(b"\xf8\xff\xff\xff\x0f\x00"),                Both("p", "")),
        ("field 2^29",                  New, p(b"\x80\x80\x80\x80\x10\x00"),                Neither),
        ("field 2^29 + 2",              New, p(b"\x92\x80\x80\x80\x10\x01a"),               Neither),
        ("an ID in a group",            New, in_groups(1, b"\x12\x01a"),                    Both("p", "")),
        ("an open group",               New, p(b"\x1b\x12\x01a"),                           Neither),
        ("the wrong end of a group",    New, p(b"\x1b\x24"),                                Neither),
        ("the end of no group",         New, p(b"\x1c\x12\x01a"),                           Neither),
        ("100 empty groups",            New, in_groups(100, b""),                           Both("p", "")),
        ("a field in 99 groups",        New, in_groups(99, b"\x08\x00"),                    Both("p", "")),
        ("a field in 100 groups",       New, in_groups(100, b"\x08\x00"),                   OnlyGo("p", "", DeepGroups)),
        ("10,001 groups",               New, in_groups(10_001, b""),                        OnlyGo("p", "", DeepGroups)),
        ("10,002 groups",               New, in_groups(10_002, b""),                        Neither),
        ("field 2^29 in a group",       New, in_groups(1, b"\x80\x80\x80\x80\x10\x00"),     OnlyGo("p", "", LargeNumberInGroup)),
        ("field 2^31 in a group",       New, in_groups(1, b"\x80\x80\x80\x80\x40\x00"),     Neither),
        ("a padded key and length",     New, p(b"\x92\x80\x00\x81\x80\x00a"),               Both("p", "a")),
        ("a key of 10 bytes",           New, p(b"\x92\x80\x80\x80\x80\x80\x80\x80\x80\x00\x01a"),     Both("p", "a")),
        ("a key of 11 bytes",           New, p(b"\x92\x80\x80\x80\x80\x80\x80\x80\x80\x80\x00\x01a"), Neither),
        ("a length of 2^64",            New, p(b"\x12\x80\x80\x80\x80\x80\x80\x80\x80\x80\x02"),      Neither),
        ("a length of 2^32",            New, p(b"\x12\x80\x80\x80\x80\x10"),                Neither),
        ("an ID cut short",             New, p(b"\x12\x02a"),                               Neither),
        ("a key with no value",         New, p(b"\x12"),                                    Neither),
        ("the ID as a varint",          New, p(b"\x10\x01"),                                OnlyGo("p", "", WrongWireType)),
        ("the ID as 32 bits",           New, p(b"\x15fast"),                                OnlyGo("p", "", WrongWireType)),
        ("the ID as 64 bits",           New, p(b"\x11thorough"),                            OnlyGo("p", "", WrongWireType)),
        ("the ID as a group",           New, p(b"\x13\x14"),                                OnlyGo("p", "", WrongWireType)),
        ("a good ID, then a varint",    New, p(b"\x12\x01a\x10\x01"),                       OnlyGo("p", "a", WrongWireType)),
        ("the prompt as a varint",      Old, b"\x08\x01".into(),                            OnlyGo("", "", WrongWireType)),
        ("wire type 6",                 New, p(b"\x16"),                                    Neither),
        ("wire type 7",                 New, p(b"\x1f"),                                    Neither),
        ("an ID that is not UTF-8",     New, p(b"\x12\x01\xff"),                            Neither),
        ("the same, then a good one",   New, p(b"\x12\x01\xff\x12\x01a"),                   Neither),
        ("a surrogate",                 New, p(b"\x12\x03\xed\xa0\x80"),                    Neither),
        ("over-long UTF-8",             New, p(b"\x12\x02\xc0\x80"),                        Neither),
        ("a NUL",                       New, p(b"\x12\x01\x00"),                            Both("p", "\0")),
        ("a prompt that is not UTF-8",  Old, b"\x0a\x01\xff".into(),                        Neither),
        ("field 2 on the old RPC",      Old, p(b"\x12\x01a"),                               Both("p", "")),
        ("a damaged field 2 there",     Old, p(b"\x12\x01\xff\x10\x01"),                    Both("p", "")),
    ]
}

#[test]
fn we_and_the_oracle_read_the_table() {
    for (name, rpc, message, verdict) in table() {
        let (go, ours) = match verdict {
            Both(prompt, id) => (Some(([prompt, id], None)), Some([prompt, id])),
            Neither => (None, None),
            OnlyGo(prompt, id, difference) => (Some(([prompt, id], Some(difference))), None),
        };
        let fields =
            |[prompt, id]: [&str; 2]| Fields { prompt: prompt.into(), profile_id: id.into() };
        let mut features = Features::default();
        let read = rpc.decode(&message, &mut features);
        let difference = features.iter().find(|it| it.duty() == Duty::ShouldRefuse);
        assert_eq!(
            read.map(|it| (it, difference)),
            go.map(|(it, why)| (fields(it), why)),
            "{name}"
        );
        assert_eq!(protobuf::ours(rpc, &message), ours.map(fields), "{name}");
    }
}
