//! .12: one completion, nothing more.

use proptest::prelude::*;
use proptest::sample::select;
use spec_tests::rig::judge;
use spec_tests::rpc::{self, LooseRequest, NEW_RPC, OLD_RPC};
use utility_host::spec::Situation;

use crate::cases::{default_call, good_call, text};
use crate::trial::{Trial, Verdict};

checks![
    ac_12_r06_one_run_gets_the_prompt_and_gives_the_text_unchanged,
    ac_12_an_empty_prompt_gives_no_completion,
    ac_12_r16_a_field_for_a_directory_changes_nothing,
];

fn ac_12_r06_one_run_gets_the_prompt_and_gives_the_text_unchanged(trial: &Trial) -> Verdict {
    let answer = prop_oneof![4 => text(), 1 => Just(String::new())];
    trial.for_all((good_call(), answer), async |(call, answer)| {
        let rig = trial.rig(&call);
        rig.ports.state().answer = Some(answer);
        rig.conforms(&call).await
    })
}

fn ac_12_an_empty_prompt_gives_no_completion(trial: &Trial) -> Verdict {
    trial.for_all_conform(good_call().prop_map(|call| Situation { prompt: String::new(), ..call }))
}

fn ac_12_r16_a_field_for_a_directory_changes_nothing(trial: &Trial) -> Verdict {
    let cases = (default_call(), select(&[OLD_RPC, NEW_RPC]), text());
    trial.for_all(cases, async |(call, path, cwd)| {
        let rig = trial.rig(&call);
        let request = LooseRequest { cwd, ..LooseRequest::new(&call.prompt) };
        let reply = rpc::call(&rig.connection, path, request).await.map_err(Into::into);
        judge(&call.expected(), &reply, &rig.ports.take())
    })
}
