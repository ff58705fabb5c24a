//! Every fault in the gallery, audited from outside.

use spec_tests::e2e::repository;
use spec_tests::gallery::{self, PlantedFault};
use utility_host::audit::listing;

use crate::{Audited, in_parallel, notes_manifest, scratch, with_plugin};

/// The faults that fail no audit, and why.
const UNSEEN: [(&str, &str); 5] = [
    ("last_option_wins", "the wire carries one profile ID, never several options"),
    ("skips_eligibility", "the runner's own check refuses the call in the same way"),
    ("trims_the_answer", "a runner may trim, and the core cannot be told from it"),
    ("sends_the_last_option", "only a plugin that passes several options would show it"),
    ("loses_the_kind", "it happens inside the plugin, after the reply"),
];

/// Runs the checks of the fault's own criterion. Random sequences have a test of their own.
fn audit(fault: &PlantedFault) -> Audited {
    if matches!(fault.subject.part(), "client" | "plugin") {
        let scratch = with_plugin(fault.name, &notes_manifest());
        return Audited::notes(&scratch, "--webhook summarize --quick");
    }
    let own = listing().into_iter().filter(|it| it.subject == "host").map(|it| it.check);
    let own = own.filter(|check| check.criterion.number == fault.criterion);
    let own: Vec<_> = own.map(|check| check.id).filter(|id| *id != "random-sequences").collect();
    Audited::host(&scratch(), fault.name, &format!("--only {}", own.join(",")))
}

fn row(fault: &PlantedFault) -> String {
    let audited = audit(fault);
    let own = |status: &str| {
        let checks = audited.checks().iter().filter(|it| it["criterion"] == fault.criterion);
        let ids = checks.filter(|it| it["status"] == status).map(|it| it["id"].as_str().unwrap());
        ids.collect::<Vec<_>>().join(" ")
    };
    let unseen = UNSEEN.iter().find(|(name, _)| *name == fault.name);
    assert_eq!(own("fail").is_empty(), unseen.is_some(), "{}:\n{}", fault.name, audited.stdout);
    assert_eq!(audited.code, i32::from(unseen.is_none()), "{}", fault.name);
    let result = match (unseen, own("advisory")) {
        (None, _) => own("fail"),
        (Some((_, why)), advisory) if advisory.is_empty() => format!("CANNOT BE SEEN: {why}"),
        (Some((_, why)), advisory) => format!("ADVISORY ONLY, {advisory}: {why}"),
    };
    format!(".{:<3}{:<8}{:<35}{result}\n", fault.criterion, fault.subject.part(), fault.name)
}

#[test]
fn every_fault_that_shows_from_outside_fails_its_own_criterion() {
    let mut faults: Vec<_> = gallery::faults().collect();
    faults.sort_by_key(|fault| fault.criterion);
    let heading = format!("AC  {:<8}{:<35}FAILED CHECKS OF THAT CRITERION\n", "PART", "FAULT");
    let matrix = heading + &in_parallel(faults, row).concat();
    insta::with_settings!({
        snapshot_path => repository("snapshots/audit"),
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, { insta::assert_snapshot!("matrix", matrix) });
}
