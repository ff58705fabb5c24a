//! The fuzz targets as ordinary tests: over the committed corpus, and over seeded random inputs.

mod corpus;
#[cfg(feature = "full")]
mod go_peer;
mod go_table;
#[cfg(feature = "full")]
mod vectors;

use std::panic::catch_unwind;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use spec_tests::fuzz::{self, HostWire, check_sdk};
use spec_tests::gallery;

/// The same inputs in every run. Half of their bytes are zero, the ordinary choice.
fn random_inputs(count: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut random = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    (0..count).map(move |_| {
        let length = random.next_u32() % 48;
        let draws = (0..length).map(|_| random.next_u32().to_le_bytes());
        draws.map(|[byte, keep, ..]| byte * (keep & 1)).collect()
    })
}

fn run_random(count: usize, prefix: &[u8], target: fn(&[u8])) {
    for input in random_inputs(count).map(|input| [prefix, &input].concat()) {
        assert!(catch_unwind(|| target(&input)).is_ok(), "this input fails: {input:?}");
    }
}

#[test]
fn no_request_makes_the_host_run_wrongly() {
    run_random(10_000, b"", fuzz::host_wire);
}

#[test]
fn two_decoders_agree() {
    run_random(10_000, b"", fuzz::differential);
}

#[test]
fn no_reply_misleads_the_sdk() {
    run_random(5_000, b"", fuzz::sdk);
}

#[cfg(feature = "full")]
#[test]
fn no_input_misleads_a_parser() {
    run_random(2_000, b"s", fuzz::parsers);
    run_random(300, b"t", fuzz::parsers);
}

#[cfg(feature = "full")]
#[test]
fn any_value_from_an_agent_may_have_any_type() {
    for name in ["answer", "error", "config-options", "model-list", "signs"] {
        let seed = spec_tests::e2e::repository(&format!("fuzz/corpus/parsers/agent-{name}"));
        let conversation = &std::fs::read(seed).unwrap()[1..];
        for kind in 0..7 {
            for index in 0..128 {
                fuzz::parsers(&[&[b'r', kind, index], conversation].concat());
            }
        }
    }
}

#[test]
fn the_host_oracle_catches_every_wire_fault() {
    for fault in gallery::faults().filter(|fault| fault.subject.part() == "wire") {
        let mut host = HostWire::new(fault.subject);
        assert!(random_inputs(100_000).any(|input| host.check(&input).is_err()), "{}", fault.name);
    }
}

#[test]
fn the_sdk_oracle_catches_clients_that_call_again_or_lose_a_kind() {
    for name in ["retries_on_the_old_rpc", "uses_the_old_rpc_for_the_default", "loses_the_kind"] {
        let subject = gallery::named(name).subject;
        assert!(random_inputs(10_000).any(|input| check_sdk(subject, &input).is_err()), "{name}");
    }
}
