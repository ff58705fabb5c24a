//! Every fault fails a check of its own criterion, and every check has a fault that fails it.

use std::collections::BTreeSet;

use spec_tests::e2e::repository;
use spec_tests::gallery::{self, PlantedFault};
use utility_host::audit::check::Check;
use utility_host::audit::listing;

use crate::{Audited, faults, in_parallel, notes_manifest, scratch, with_plugin};

/// The faults of the gallery that fail no audit, and why.
const UNSEEN: [(&str, &str); 5] = [
    ("last_option_wins", "the wire carries one profile ID, never several options"),
    ("skips_eligibility", "the runner's own check refuses the call in the same way"),
    ("trims_the_answer", "a runner may trim, and the core cannot be told from it"),
    ("sends_the_last_option", "only a plugin that passes several options would show it"),
    ("loses_the_kind", "it happens inside the plugin, after the reply"),
];

/// The checks of the wire decoder have their faults in `fuzz.rs`.
fn host_checks() -> impl Iterator<Item = Check> {
    let checks = listing().into_iter().filter(|it| it.subject == "host").map(|it| it.check);
    checks.filter(|check| !check.id.starts_with("wire-"))
}

fn host_check(id: &str) -> Check {
    host_checks().find(|check| check.id == id).unwrap()
}

/// The checks that the table says `fault` fails.
fn listed(fault: &PlantedFault) -> Vec<Check> {
    let own = faults::with_checks().filter(|(name, _)| *name == fault.name);
    own.map(|(_, id)| host_check(id)).collect()
}

fn is_host(fault: &PlantedFault) -> bool {
    matches!(fault.subject.part(), "core" | "wire")
}

fn why_unseen(fault: &PlantedFault) -> Option<&'static str> {
    UNSEEN.iter().find(|(name, _)| *name == fault.name).map(|(_, why)| *why)
}

#[test]
fn every_host_check_is_listed_with_a_fault_and_every_faulty_host_with_a_check() {
    let with_a_fault: BTreeSet<_> = faults::with_checks().map(|(_, id)| id).collect();
    assert_eq!(with_a_fault, host_checks().map(|check| check.id).collect());
    for fault in gallery::faults().filter(|fault| is_host(fault)) {
        let checks = listed(fault);
        assert!(checks.iter().all(|it| it.criterion == fault.criterion), "{}", fault.name);
        let can_fail = checks.iter().any(|check| !check.advisory);
        assert_eq!(can_fail, why_unseen(fault).is_none(), "{}", fault.name);
    }
}

/// Runs each check of these criteria alone, on each of its faults.
fn each_check_fails_on_its_faults(criteria: &[u8]) {
    let cases = faults::with_checks().map(|(fault, id)| (fault, host_check(id)));
    let cases = cases.filter(|(_, check)| criteria.contains(&check.criterion.number));
    let misses = in_parallel(cases.collect(), |(fault, Check { id, criterion, advisory, .. })| {
        let scratch = scratch();
        let audited = Audited::host(&scratch, fault, &format!("--only {id} --seed 1 --calls 10"));
        let (status, code) = if advisory { ("advisory", 0) } else { ("fail", 1) };
        let is_caught = audited.code == code && audited.of(criterion, status).contains(&id);
        audited.assert_replays_fail_again(&scratch);
        (!is_caught).then(|| format!("{fault} escapes {id}:\n{}", audited.stdout))
    });
    let misses: String = misses.into_iter().flatten().collect();
    assert!(misses.is_empty(), "{misses}");
}

#[test]
#[ignore = "runs dozens of failing audits"]
fn each_check_of_selection_fails_on_its_faults() {
    each_check_fails_on_its_faults(&[1, 2, 3]);
}

#[test]
#[ignore = "runs dozens of failing audits"]
fn each_check_of_refusals_fails_on_its_faults() {
    each_check_fails_on_its_faults(&[4, 5, 6]);
}

#[test]
#[ignore = "runs dozens of failing audits, and waits for hosts that hang"]
fn each_check_of_failures_and_changes_fails_on_its_faults() {
    each_check_fails_on_its_faults(&[7, 8]);
}

#[test]
#[ignore = "runs dozens of failing audits"]
fn each_check_of_preferences_compatibility_and_bounds_fails_on_its_faults() {
    each_check_fails_on_its_faults(&[9, 10, 11, 12]);
}

/// The IDs of the checks of its own criterion that `fault` fails, and of those that it gets an
/// advisory from.
fn caught_by(fault: &PlantedFault) -> [String; 2] {
    let audited = if !is_host(fault) {
        Audited::notes(&with_plugin(fault.name, &notes_manifest()), "--webhook summarize --quick")
    } else if listed(fault).is_empty() {
        let own = host_checks().filter(|check| check.criterion == fault.criterion);
        let own: Vec<_> = own.map(|check| check.id).collect();
        Audited::host(&scratch(), fault.name, &format!("--only {}", own.join(",")))
    } else {
        // The tests above have run these.
        return [false, true].map(|advisory| {
            let checks = listed(fault).into_iter().filter(|check| check.advisory == advisory);
            checks.map(|check| check.id).collect::<Vec<_>>().join(" ")
        });
    };
    let audited = audited.exits(i32::from(why_unseen(fault).is_none()));
    ["fail", "advisory"].map(|status| audited.of(fault.criterion, status).join(" "))
}

fn row(fault: &PlantedFault) -> String {
    let [failed, advisory] = caught_by(fault);
    assert_eq!(failed.is_empty(), why_unseen(fault).is_some(), "{}", fault.name);
    let result = match why_unseen(fault) {
        None => failed,
        Some(why) if advisory.is_empty() => format!("CANNOT BE SEEN: {why}"),
        Some(why) => format!("ADVISORY ONLY, {advisory}: {why}"),
    };
    format!("{:<4}{:<8}{:<35}{result}\n", fault.criterion.id(), fault.subject.part(), fault.name)
}

#[test]
#[ignore = "audits a dozen faulty plugins"]
fn every_fault_that_shows_from_outside_fails_its_own_criterion() {
    let mut faults: Vec<_> = gallery::faults().collect();
    faults.sort_by_key(|fault| fault.criterion);
    let heading =
        format!("AC  {:<8}{:<35}CHECKS OF THAT CRITERION THAT CATCH IT\n", "PART", "FAULT");
    let matrix = heading + &in_parallel(faults, row).concat();
    insta::with_settings!({
        snapshot_path => repository("snapshots/audit"),
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, { insta::assert_snapshot!("matrix", matrix) });
}
