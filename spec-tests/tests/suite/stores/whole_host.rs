//! Properties that the recording ports would satisfy by themselves, run with no double at all: the
//! real wire, plugin store, core, settings and runner, and agents that are processes.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use serde_json::{Map, json};
use spec_tests::e2e::Record;
use spec_tests::gallery::{Completion, Subject};
use spec_tests::recorder::{WORKSPACES, profile_with};
use spec_tests::rig::matches;
use spec_tests::rpc::{self, LooseRequest, OLD_RPC};
use utility_host::host::runner::{AcpRunner, Limits};
use utility_host::invocation::{
    Agent, Dependencies, Error, MAX_REQUEST_BYTES, Profile, ProfileId, UtilityAgentOptions,
};
use utility_host::spec::{Outcome, Situation, Transport};

use super::{Stored, selector, yaml};
use crate::cases::{DECOY, bad_choice, decoyed, good_call, long_text, plain_call};
use crate::trial::{Check, Trial, Verdict};

const HOST: &str = env!("CARGO_BIN_EXE_host-under-test");

/// Makes the call, from a plugin that has saved [`DECOY`] in a selector under each of `properties`.
/// Gives the result and what the agents saw. `alter` has the last word on each stored profile.
async fn run(
    call: &Situation,
    properties: &[String],
    alter: impl Fn(Profile) -> Profile,
) -> (Completion, Vec<Record>) {
    let selectors: Map<_, _> = properties.iter().map(|name| (name.clone(), selector())).collect();
    let stored = Stored::new(call.permitted, selectors.into());
    let config: Map<_, _> = properties.iter().map(|name| (name.clone(), json!(DECOY))).collect();
    std::fs::write(stored.file("config.yml"), yaml(&config.into())).unwrap();

    let (settings, records) = (Arc::new(stored.home.settings().unwrap()), stored.file("records"));
    for (label, (id, state)) in call.profiles.iter().enumerate() {
        let Some(profile) = profile_with(&ProfileId::new(id).unwrap(), *state) else { continue };
        let (label, records) = (label.to_string(), records.to_str().unwrap());
        let command = [HOST, "scripted-agent", "--echo", "--label", &label, "--record", records];
        let agent = Agent { command: command.map(String::from).into(), ..Agent::default() };
        settings.add_profile(&alter(Profile { agent, ..profile })).unwrap();
    }
    settings.set_default(call.default.clone().and_then(ProfileId::new).as_ref()).unwrap();

    let mut limits = Limits::default();
    limits.max_spares = 0;
    let runner = Arc::new(AcpRunner::new(settings.clone(), &limits, stored.folder.path().into()));
    let (default, profiles) = (settings.clone(), settings);
    let host = stored.start(Dependencies { default, profiles, runner: runner.clone() }).host;
    let connection = rpc::direct(rpc::serve(host.clone()));
    let options: Vec<_> = call.options.iter().map(UtilityAgentOptions::profile).collect();
    let result = match call.transport {
        Transport::PromptOnly => rpc::call(&connection, OLD_RPC, LooseRequest::new(&call.prompt))
            .await
            .map_err(Into::into),
        Transport::InProcess => host.invoke_utility_agent(&call.prompt, &options).await,
        _ => {
            Subject::Reference.client(connection).invoke_utility_agent(&call.prompt, &options).await
        }
    };
    runner.shutdown().await;
    let records = std::fs::read_to_string(records).unwrap_or_default();
    (result, records.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}

/// Compares a call with the model. It tells which profile ran from the agents' side (R17).
async fn conforms(call: &Situation, properties: &[String]) -> TestCaseResult {
    let (result, records) = run(call, properties, |profile| profile).await;
    let id_of = |it: &Record| call.profiles.keys().nth(it.label.parse().unwrap()).unwrap().as_str();
    let expected = call.expected();
    prop_assert_eq!(Vec::from_iter(records.iter().map(id_of)), Vec::from_iter(expected.may_run()));
    match (&expected.outcome, result) {
        (Outcome::Answer { .. }, Ok(text)) => {
            prop_assert!(records[0].prompt.contains(&call.prompt), "the prompt was changed");
            prop_assert!(
                text == format!("scripted reply{}", records[0].prompt),
                "the text was changed"
            );
        }
        (Outcome::Failure(cause), Err(error)) => {
            prop_assert!(matches(cause, &error), "expected {cause:?}, got {error:?}");
        }
        (_, result) => prop_assert!(false, "the model disagrees with {:?}", result.map(|_| "text")),
    }
    Ok(())
}

#[test]
fn ac_03_r11_r14_stored_configuration_picks_no_profile_and_is_no_fallback() {
    fn run(trial: &Trial) -> Verdict {
        let cases = decoyed(prop_oneof![good_call(), bad_choice()]);
        trial.fewer().for_all(cases, async |case| conforms(&case.call, &case.properties).await)
    }
    Check { name: "ac_03_r11_r14_stored_configuration_picks_no_profile", run }.must_hold();
}

#[test]
fn ac_12_an_empty_prompt_reaches_no_real_agent() {
    fn run(trial: &Trial) -> Verdict {
        let cases = good_call().prop_map(|call| Situation { prompt: String::new(), ..call });
        trial.fewer().for_all(cases, async |call| conforms(&call, &[]).await)
    }
    Check { name: "ac_12_an_empty_prompt_reaches_no_real_agent", run }.must_hold();
}

#[tokio::test]
async fn ac_12_r06_the_longest_prompt_reaches_a_real_agent_and_one_byte_more_reaches_none() {
    let call =
        |bytes| Situation { prompt: long_text(bytes), ..plain_call(Transport::InProcess, &[]) };
    conforms(&call(MAX_REQUEST_BYTES), &[]).await.unwrap();
    let (result, records) = run(&call(MAX_REQUEST_BYTES + 1), &[], |profile| profile).await;
    assert_eq!((result.err(), records.len()), (Some(Error::too_large()), 0));
}

#[tokio::test]
async fn ac_04_ac_05_a_stored_profile_of_a_workspace_never_runs_whatever_its_name() {
    for name in WORKSPACES {
        for (options, id) in [(&[][..], "operator"), (&["asked"], "asked")] {
            let scope = |profile| Profile { workspace: Some(name.into()), ..profile };
            let (result, records) = run(&plain_call(Transport::Sdk, options), &[], scope).await;
            let refusal = Error::profile_ineligible(&ProfileId::new(id).unwrap());
            assert_eq!((result, records.len()), (Err(refusal), 0), "{name:?}");
        }
    }
}
