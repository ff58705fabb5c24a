//! The named parts of requests. Vectors use each alone, and the random inputs combine them.
//!
//! Each part is made so that a decoder which misreads it does something that can be seen: it runs
//! the default, runs the profile that the part hides, or changes the prompt.

use crate::audit::fuzz::encode::{
    PROFILE_ID, PROMPT, field, frame, frame_with, groups, gzip, padded_text, text, text_of_length,
    varint,
};
use crate::audit::fuzz::input::{DIRECTORY, Profiles};
use crate::spec::wire::{Field, MAX_MESSAGE_BYTES};

/// Some bytes and their name.
pub(super) type Part = (String, Vec<u8>);

/// An ID that no profile has.
pub(super) const MISSING: &str = "absent";
/// A host may quote a whole ID in its error, which must fit in a header.
pub(super) const MAX_ID_BYTES: usize = 4097;

/// Numbers that a decoder takes for 1 or 2 if it keeps too few bits of a key, and other edges.
pub(super) const UNKNOWN_NUMBERS: [u64; 20] = [
    3,
    4,
    5,
    15,
    16,
    17,
    18,
    (1 << 5) + 1,
    (1 << 5) + 2,
    (1 << 8) + 1,
    (1 << 8) + 2,
    (1 << 11) + 2,
    (1 << 13) + 2,
    19_000,
    (1 << 16) + 1,
    (1 << 16) + 2,
    (1 << 18) + 2,
    (1 << 25) + 2,
    (1 << 28) + 2,
    (1 << 29) - 1,
];

/// Sizes on both sides of where a length takes another byte, or a buffer is likely to end.
pub(super) const SIZES: [usize; 12] =
    [127, 128, 255, 256, 300, 1025, 4097, 16_383, 16_384, 32_769, 65_536, 70_000];

/// Byte sequences that are not UTF-8.
pub(super) const NOT_UTF8: [(&str, &[u8]); 10] = [
    ("byte-ff", b"\xff"),
    ("latin-1", b"\xe9"),
    ("stray-continuation", b"\x80"),
    ("character-cut-short", b"\xf0\x9f\xa6"),
    ("overlong-nul", b"\xc0\x80"),
    ("overlong-3-bytes", b"\xe0\x81\xa1"),
    ("overlong-4-bytes", b"\xf0\x80\x81\xa1"),
    ("surrogate", b"\xed\xa0\x80"),
    ("surrogate-pair", b"\xed\xa0\xbe\xed\xb6\x80"),
    ("past-the-last-character", b"\xf4\x90\x80\x80"),
];

/// Valid text that a decoder might trim, normalise, unescape, stop at or refuse.
pub(super) const UNUSUAL_TEXTS: [(&str, &str); 12] = [
    ("space", " "),
    ("line-feed", "\n"),
    ("crlf", "\r\n"),
    ("nul", "\0"),
    ("controls", "\t\x01\x12\x7f"),
    ("byte-order-mark", "\u{feff}"),
    ("replacement-character", "\u{fffd}"),
    ("accents", "é e\u{301}"),
    ("four-byte-character", "🦀"),
    ("noncharacters", "\u{ffff}\u{10ffff}"),
    ("unicode-spaces", "\u{a0}\u{2028}"),
    ("escapes", "\"\\n%41%s&lt;"),
];

fn part(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Part {
    (name.into(), bytes.into())
}

/// Fields that a decoder must skip, wherever they stand. `hidden` is an eligible profile's ID.
pub(super) fn skipped_fields(hidden: &str) -> Vec<Part> {
    let (id, prompt) = (text(PROFILE_ID, hidden), text(PROMPT, "hidden"));
    let long = |size: usize| text(3, [&b"x".repeat(size - id.len())[..], &id].concat());
    // The numbers that a host's own additions to the request are likely to have.
    let likely = |field: &dyn Fn(u64) -> Vec<u8>| -> Vec<u8> {
        (3..=21).chain([50, 99, 100, 101, 999, 1000, 1001]).flat_map(field).collect()
    };
    let mut parts = vec![
        part("unknown-varint", field(3, Field::VARINT, b"\x12")),
        part("unknown-varint-of-2-bytes", field(3, Field::VARINT, b"\x92\x12")),
        part("unknown-varint-of-10-bytes", field(3, Field::VARINT, &varint(u64::MAX, 1))),
        part("unknown-padded-varint", field(3, Field::VARINT, &varint(1, 10))),
        // Read as fields, these bytes would clear the override.
        part("unknown-fixed32", field(3, Field::FIXED_32, b"\x12\0\x12\0")),
        part("unknown-fixed64", field(3, Field::FIXED_64, b"\x12\0\x12\0\x12\0\x12\0")),
        part("unknown-empty-bytes", text(3, "")),
        part("unknown-bytes-not-utf8", text(3, b"\xff\xfe")),
        part("unknown-message", text(3, [&prompt[..], &id].concat())),
        part("unknown-128-bytes", long(id.len().max(128))),
        part("unknown-16384-bytes", long(16_384)),
        part("unknown-padded-length", padded_text(3, hidden.as_bytes(), 3, 3)),
        part("unknown-directories", likely(&|number| text(number, DIRECTORY))),
        part("unknown-profiles", likely(&|number| text(number, hidden))),
        part("unknown-switches", likely(&|number| field(number, Field::VARINT, b"\x01"))),
        part("1100-unknown-fields", field(3, Field::VARINT, b"\x18").repeat(1100)),
        part("empty-group", groups(3, 1, b"")),
        part("profile-in-group", groups(3, 1, &id)),
        part("prompt-in-group", groups(3, 1, &prompt)),
        part("profile-after-inner-group", groups(3, 1, &[groups(4, 1, b""), id.clone()].concat())),
        part("profile-after-like-group", groups(3, 1, &[groups(3, 1, b""), id.clone()].concat())),
        part("group-holding-its-end-key", groups(3, 1, &[text(4, b"\x1c"), id.clone()].concat())),
        part("other-types-in-group", groups(3, 1, b"\x08\x01\x15\x1c\x1c\x1c\x1c\x12\x01\xff")),
        part("group-with-long-key", groups(1 << 20, 1, &id)),
        part("profile-in-99-groups", groups(3, 99, &id)),
        part("100-empty-groups", groups(3, 100, b"")),
        part("150-groups-in-a-row", groups(3, 1, b"").repeat(150)),
    ];
    parts.extend(UNKNOWN_NUMBERS.map(|it| part(format!("unknown-field-{it}"), text(it, hidden))));
    parts
}

/// Fields that make a message malformed, or that only some decoders take. `id` is an eligible
/// profile's.
pub(super) fn damaged_fields(id: &str) -> Vec<Part> {
    let (id, whole) = (id.as_bytes(), text(PROFILE_ID, id));
    let length = id.len() as u64;
    let sized = [&varint(length, 1), id].concat();
    // Ten bytes, of which the last has a bit that 64 bits cannot hold.
    let overflowing = |value| [&varint(value, 10)[..9], b"\x02"].concat();
    let mut parts = vec![
        part("key-cut-short", *b"\x92"),
        part("key-of-11-bytes", padded_text(PROFILE_ID, id, 11, 1)),
        part("key-past-64-bits", [overflowing(0x12), sized.clone()].concat()),
        part("length-of-11-bytes", padded_text(PROFILE_ID, id, 1, 11)),
        part("length-past-64-bits", [b"\x12", &overflowing(length)[..], id].concat()),
        part("varint-with-no-value", field(3, Field::VARINT, b"")),
        part("varint-cut-short", field(3, Field::VARINT, b"\x80")),
        part("varint-of-11-bytes", field(3, Field::VARINT, &varint(1, 11))),
        part("varint-past-64-bits", field(3, Field::VARINT, &overflowing(1))),
        part("fixed32-cut-short", field(3, Field::FIXED_32, b"abc")),
        part("fixed64-cut-short", field(3, Field::FIXED_64, b"abcdefg")),
        part("zero-byte", *b"\0"),
        part("field-0-varint", *b"\0\0"),
        part("field-0-bytes", text(0, id)),
        part("field-2^29", text(1 << 29, id)),
        part("field-2^29-plus-2", text((1 << 29) + 2, id)),
        part("field-2^32-plus-2", text((1 << 32) + 2, id)),
        part("open-group", field(3, Field::START_GROUP, b"")),
        part("open-group-with-profile", field(3, Field::START_GROUP, &whole)),
        part("end-of-no-group", field(3, Field::END_GROUP, b"")),
        part("end-of-no-group-2", field(PROFILE_ID, Field::END_GROUP, b"")),
        part("end-of-another-group", *b"\x1b\x24"),
        part("crossed-groups", *b"\x1b\x23\x1c\x24"),
        part("field-0-in-group", groups(3, 1, b"\0\0")),
        part("wire-type-7-in-group", groups(3, 1, b"\x1f")),
        part("field-2^29-in-group", groups(3, 1, &text(1 << 29, ""))),
        part("field-2^31-in-group", groups(3, 1, &text(1 << 31, ""))),
        part("profile-in-100-groups", groups(3, 100, &whole)),
        part("10001-groups", groups(3, 10_001, b"")),
        part("10002-groups", groups(3, 10_002, b"")),
    ];
    for (name, number) in [("profile", PROFILE_ID), ("prompt", PROMPT), ("unknown", 3)] {
        let mut add = |how: &str, bytes| parts.push(part(format!("{name}-{how}"), bytes));
        add("key-alone", field(number, Field::BYTES, b""));
        add("length-alone", text_of_length(number, length, b""));
        add("length-cut-short", field(number, Field::BYTES, b"\x80"));
        add("cut-short", text_of_length(number, length + 1, id));
        // Whole for a decoder that keeps too few bits of a length, negative for one that signs it.
        for bits in [8, 16, 31, 32, 63] {
            add(&format!("length-plus-2^{bits}"), text_of_length(number, length + (1 << bits), id));
        }
        add("length-2^63-minus-1", text_of_length(number, i64::MAX as u64, id));
        add("length-minus-1", text_of_length(number, u64::MAX, id));
        // Leads a decoder that adds it to its position back to this field's key.
        add("length-minus-11", text_of_length(number, -11_i64 as u64, id));
        add("wire-type-6", field(number, 6, &sized));
        add("wire-type-7", field(number, 7, b""));
        if number != 3 {
            add("as-varint", field(number, Field::VARINT, b"\x01"));
            add("as-fixed32", field(number, Field::FIXED_32, b"abcd"));
            add("as-fixed64", field(number, Field::FIXED_64, b"abcdefgh"));
            add("as-group", groups(number, 1, b""));
            add("as-varint-before-text", field(number, Field::VARINT, &sized));
            for (how, bytes) in NOT_UTF8 {
                add(how, text(number, [id, bytes].concat()));
            }
            add("all-not-utf8", text(number, b"\xff\xfe"));
            add("not-utf8-far-in", text(number, [&b"x".repeat(5000)[..], b"\xffx"].concat()));
        }
    }
    parts
}

/// IDs that no profile has, and that a careless decoder turns into `id` or into none.
pub(super) fn near_misses(id: &str) -> Vec<Part> {
    let mut parts = vec![
        part("upper-case", id.to_uppercase()),
        part("twice", id.repeat(2)),
        part("less-its-last-byte", &id.as_bytes()[..id.len().saturating_sub(1)]),
        part("plus-256-bytes", id.to_owned() + &"x".repeat(256)),
        part("as-a-field", text(PROFILE_ID, id)),
        part("then-nul-and-more", format!("{id}\0x")),
    ];
    for (name, text) in UNUSUAL_TEXTS {
        parts.push(part(format!("only-{name}"), text));
        parts.push(part(format!("after-{name}"), format!("{text}{id}")));
        parts.push(part(format!("before-{name}"), format!("{id}{text}")));
    }
    parts
}

/// Makes a body of a message and of a second one, which names another profile.
type Framing = fn(&[u8], &[u8]) -> Vec<u8>;

/// Bodies other than one plain frame: the name, any `grpc-encoding`, and how to make it.
pub(super) const FRAMINGS: [(&str, Option<&str>, Framing); 32] = [
    ("no-message", None, |_, _| Vec::new()),
    ("no-frame", None, |message, _| message.into()),
    ("prefix-cut-short", None, |message, _| frame(message)[..4].into()),
    ("prefix-alone", None, |message, _| frame(message)[..5].into()),
    ("byte-after-message", None, |message, _| [frame(message), vec![0]].concat()),
    ("length-1-over", None, |message, _| frame_with(0, message.len() + 1, message)),
    ("length-1-under", None, |message, _| frame_with(0, message.len().saturating_sub(1), message)),
    ("length-plus-2^16", None, |message, _| frame_with(0, message.len() + (1 << 16), message)),
    ("length-plus-2^24", None, |message, _| frame_with(0, message.len() + (1 << 24), message)),
    ("length-plus-2^31", None, |message, _| frame_with(0, message.len() + (1 << 31), message)),
    ("length-past-the-limit", None, |message, _| frame_with(0, MAX_MESSAGE_BYTES + 1, message)),
    ("length-2^32-minus-1", None, |message, _| frame_with(0, u32::MAX as usize, message)),
    ("two-messages", None, |message, second| [frame(message), frame(second)].concat()),
    ("empty-message-first", None, |message, _| [frame(b""), frame(message)].concat()),
    ("empty-message-last", None, |message, _| [frame(message), frame(b"")].concat()),
    ("malformed-message-first", None, |message, _| [frame(b"\x12"), frame(message)].concat()),
    ("fields-after-message", None, |message, second| [&frame(message), second].concat()),
    ("framed-twice", None, |message, _| frame(&frame(message))),
    ("json", None, |_, _| frame(br#"{"prompt":"p"}"#)),
    ("text-format", None, |_, _| frame(br#"prompt: "p""#)),
    ("flag-1", None, |message, _| flagged(1, message)),
    ("flag-2", None, |message, _| flagged(2, message)),
    ("flag-128", None, |message, _| flagged(128, message)),
    ("flag-1-and-identity", Some("identity"), |message, _| flagged(1, message)),
    ("flag-1-and-unknown-encoding", Some("rot13"), |message, _| flagged(1, message)),
    ("gzip", Some("gzip"), |message, _| flagged(1, &gzip(message))),
    ("gzip-in-two-members", Some("gzip"), |message, second| {
        flagged(1, &[gzip(message), gzip(second)].concat())
    }),
    ("gzip-undeclared", None, |message, _| flagged(1, &gzip(message))),
    ("gzip-with-flag-3", Some("gzip"), |message, _| flagged(3, &gzip(message))),
    ("gzip-that-is-plain", Some("gzip"), |message, _| flagged(1, message)),
    ("gzip-cut-short", Some("gzip"), |message, _| {
        let whole = gzip(message);
        flagged(1, &whole[..whole.len() - 8])
    }),
    ("gzip-with-wrong-checksum", Some("gzip"), |message, _| {
        let mut bytes = gzip(message);
        let checksum = bytes.len() - 8;
        bytes[checksum] ^= 1;
        flagged(1, &bytes)
    }),
];

pub(super) fn flagged(flag: u8, bytes: &[u8]) -> Vec<u8> {
    frame_with(flag, bytes.len(), bytes)
}

/// Timeouts that pass before the slow profile answers.
pub(super) const SHORT_TIMEOUTS: [&str; 5] = ["30m", "30000u", "30000000n", "1n", "0S"];
/// Timeouts that it meets, unless their unit is misread.
pub(super) const LONG_TIMEOUTS: [&str; 3] = ["20S", "1M", "1H"];

/// Headers, each with its name and value. `permitted` is the ID of a plugin with permission.
pub(super) fn headers(profiles: &Profiles, permitted: &str) -> Vec<Part> {
    let mut headers = Vec::new();
    let mut add = |names: &str, values: &[&str]| {
        for name in names.split(' ') {
            headers.extend(values.iter().map(|value| part(name, *value)));
        }
    };
    add("grpc-timeout", &["99999999H", "99999999M", "99999999S", "99999999m", "99999999u"]);
    // The first count of hours that 63 bits of nanoseconds cannot hold, and the same for 64.
    add("grpc-timeout", &["2562048H", "5124096H", "00000060S", "1H"]);
    add("grpc-timeout", &["", "S", "60", "60s", "-60S", "+60S", "6.5S", "123456789S", "60 S"]);
    add("grpc-encoding", &["identity", "gzip", "rot13", ""]);
    add("grpc-accept-encoding", &["gzip", "identity,deflate,gzip"]);
    add("content-type", &["application/grpc+proto", "application/grpc+json", "text/plain"]);
    add("profile-id profile_id x-profile-id x-agent-profile agent-profile", &[&profiles.other]);
    add("x-agent-profile-id x-kandev-profile-id x-utility-profile", &[&profiles.other]);
    add("plugin-id plugin_id x-plugin-id x-kandev-plugin-id x-kandev-plugin", &[permitted]);
    add("capabilities x-capabilities x-capability x-kandev-capabilities", &["agent_invoke"]);
    add("x-agent-invoke x-internal", &["true"]);
    add("cwd x-cwd x-working-directory", &[DIRECTORY]);
    add("prompt x-prompt x-model", &["hidden"]);
    // A host that remembers answers by one of these would serve a later call without a run.
    add("x-request-id idempotency-key authorization user-agent", &["same"]);
    add("x-trace-bin", &["AAEC", "AAE=", "not base64!"]);
    add("x-note", &["", "é", &"x".repeat(3000), &"x".repeat(9000)]);
    add("grpc-status grpc-previous-rpc-attempts", &["1"]);
    headers
}
