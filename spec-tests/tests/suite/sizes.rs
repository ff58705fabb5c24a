//! Prompts, answers and IDs of every order of size, up to the limits.
//!
//! A case holds only lengths, so that a failure is shrunk to the first length that fails, and does
//! not print megabytes.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestCaseResult;
use spec_tests::rig::matches;
use utility_host::invocation::MAX_REQUEST_BYTES;
use utility_host::spec::{Cause, PortCall, ProfileState, Situation, Transport};

use crate::cases::{long_text, plain_call};
use crate::trial::{Check, Trial, Verdict};

const MAX_ANSWER_BYTES: usize = 16 << 20;
/// On the wire, a field of several megabytes has a tag of one byte and a length of four.
const FIELD_OVERHEAD: usize = 5;
const TRANSPORTS: [Transport; 3] = [Transport::InProcess, Transport::Sdk, Transport::PromptOnly];

/// A length up to `most`: beside a power of two, where buffers end, or anywhere.
fn length(most: usize) -> impl Strategy<Value = usize> {
    let edge = (1..=most.ilog2(), 0..3_usize).prop_map(|(power, past)| (1 << power) - 1 + past);
    prop_oneof![3 => edge.prop_map(move |bytes| most.min(bytes)), 1 => 1..=most]
}

async fn passes_unchanged(
    trial: &Trial,
    (transport, prompt, answer): (Transport, usize, usize),
) -> TestCaseResult {
    // The old client is tonic's as it comes, which takes no reply larger than a request.
    let answer = match transport {
        Transport::PromptOnly => answer.min(MAX_REQUEST_BYTES - FIELD_OVERHEAD),
        _ => answer,
    };
    let (prompt, answer) = (long_text(prompt), long_text(answer));
    let call = Situation { prompt: prompt.clone(), ..plain_call(transport, &[]) };
    let rig = trial.rig(&call);
    rig.ports.state().answer = Some(answer.clone());
    prop_assert!(rig.call(&call).await? == answer, "the answer was changed");
    let run = PortCall::Run { profile: "operator".into(), prompt };
    prop_assert!(rig.ports.take().calls.last() == Some(&run), "the prompt was changed");
    Ok(())
}

#[test]
fn ac_12_r06_prompts_and_answers_of_any_size_pass_unchanged() {
    fn run(trial: &Trial) -> Verdict {
        let longest = MAX_REQUEST_BYTES - FIELD_OVERHEAD;
        let limits = TRANSPORTS.map(|transport| (transport, longest, MAX_ANSWER_BYTES));
        trial.for_each(limits, async |case| passes_unchanged(trial, *case).await)?;
        let cases = (select(&TRANSPORTS), length(longest), length(MAX_ANSWER_BYTES));
        trial.fewer().for_all(cases, async |case| passes_unchanged(trial, case).await)
    }
    Check { name: "ac_12_r06_prompts_and_answers_of_any_size", run }.must_hold();
}

/// An ID that is cut or hashed in part would name its shorter neighbour.
async fn is_told_apart(trial: &Trial, (transport, bytes): (Transport, usize)) -> TestCaseResult {
    let (short, long) = (long_text(bytes), long_text(bytes) + "x");
    let mut call = plain_call(transport, &[&long]);
    call.profiles.insert(short, ProfileState::Eligible);
    let rig = trial.rig(&call);
    let refusal = rig.call(&call).await.err();
    prop_assert!(refusal.is_some_and(|error| matches(&Cause::Missing(long.clone()), &error)));
    prop_assert!(rig.ports.take().calls == [PortCall::LookUp(long)], "the ID was changed");
    Ok(())
}

#[test]
fn ac_02_ac_04_r02_ids_of_any_size_are_told_apart_by_their_last_byte() {
    fn run(trial: &Trial) -> Verdict {
        // The prompt takes four bytes, and the longer ID one more than the shorter.
        let longest = MAX_REQUEST_BYTES - FIELD_OVERHEAD - 5;
        let transports = &TRANSPORTS[..2];
        let limits = transports.iter().map(|transport| (*transport, longest));
        trial.for_each(limits, async |case| is_told_apart(trial, *case).await)?;
        let cases = (select(transports), length(longest));
        trial.fewer().for_all(cases, async |case| is_told_apart(trial, case).await)
    }
    Check { name: "ac_02_ac_04_r02_ids_of_any_size", run }.must_hold();
}
