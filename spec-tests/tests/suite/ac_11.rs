//! .11: old clients get the default.

use proptest::prelude::*;
use spec_tests::rig::judge;
use spec_tests::rpc::{self, LooseRequest, OLD_RPC};
use utility_host::spec::{Situation, Transport};

use crate::cases::{decoyed, default_call, override_call};
use crate::page::repository;
use crate::trial::{Trial, Verdict};

checks![
    ac_11_r14_a_prompt_only_call_runs_the_default_whatever_the_plugin_saved,
    ac_11_the_old_rpc_carries_no_override,
];

fn prompt_only(call: Situation) -> Situation {
    Situation { transport: Transport::PromptOnly, ..call }
}

fn ac_11_r14_a_prompt_only_call_runs_the_default_whatever_the_plugin_saved(
    trial: &Trial,
) -> Verdict {
    trial.for_all(decoyed(default_call().prop_map(prompt_only)), async |case| {
        let rig = trial.rig(&case.call);
        case.plant(&rig);
        rig.conforms(&case.call).await
    })
}

fn ac_11_the_old_rpc_carries_no_override(trial: &Trial) -> Verdict {
    trial.for_all(override_call().prop_map(prompt_only), async |call| {
        let rig = trial.rig(&call);
        let request = LooseRequest::new(&call.prompt).with_profile(&*call.options[0]);
        let reply = rpc::call(&rig.connection, OLD_RPC, request).await.map_err(Into::into);
        judge(&call.expected(), &reply, &rig.ports.take())
    })
}

#[test]
fn ac_11_the_migration_guide_calls_it_a_change() {
    let guide = std::fs::read_to_string(repository("docs/migration.md")).unwrap();
    let says = |section: &str| {
        ["`InvokeUtilityAgent(", "default", "change of behaviour"]
            .iter()
            .all(|s| section.contains(s))
    };
    assert!(guide.split("\n## ").any(says));
}
