//! How failures are grouped into findings, on written histories.

use std::time::Duration;

use tonic::Code;

use super::entries::Entries;
use super::trials::{Sighting, Trials};
use crate::audit::check::Selection;
use crate::audit::driver::Launch;
use crate::audit::judge::tests::builder::{Builder, host};
use crate::spec::model::{Call, Change, Generation, Plugin, Profile};

/// The names of the findings for these histories, each of which shows one failure.
fn findings<const N: usize>(histories: [Builder; N]) -> Vec<String> {
    let launch = Launch {
        command: String::new(),
        timeout: Duration::ZERO,
        scratch: "unused".into(),
        is_fragile: false,
    };
    let trials =
        Trials { launch: &launch, generation: Generation::Revised, progress: &|_, _, _| () };
    let selection = Selection::default();
    let mut entries = Entries::new(trials, &selection, "audit");
    for written in histories {
        let (judgement, violation) = (written.judgement(), written.only_violation());
        entries.add_replay(Sighting { history: written.history, judgement, violation }, None);
    }
    entries.finish().into_iter().map(|entry| entry.finding.unwrap()).collect()
}

fn runs_the_default_for_b(host: Builder) -> Builder {
    host.call(Call::PLAIN.on(Profile::B)).runs(Profile::A).answers()
}

#[test]
fn a_missing_permission_check_has_one_name_whether_the_call_runs_or_fails() {
    let denied = || host().call(Call::PLAIN.by(Plugin::Denied));
    let runs = findings([denied().runs(Profile::A).answers()]);
    assert_eq!(runs, ["a call without permission was not refused as such"]);
    assert_eq!(findings([denied().fails(Code::FailedPrecondition)]), runs);
}

#[test]
fn a_failure_is_left_out_only_if_one_like_it_needs_fewer_steps() {
    let after = |change| runs_the_default_for_b(host().change(change));
    let (restart, disable) = (Change::Restart, Change::Disable(Profile::C));
    let plain = findings([runs_the_default_for_b(host())]);
    assert_eq!(findings([after(restart), runs_the_default_for_b(host())]), plain);
    assert_eq!(findings([after(restart), after(disable)]).len(), 2);

    let refused = host().call(Call::PLAIN).fails(Code::FailedPrecondition);
    assert_eq!(findings([after(restart), refused]).len(), 2);
}
