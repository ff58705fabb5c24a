//! The real checks against each fault of the gallery.

use std::collections::BTreeSet;

use spec_tests::gallery::{self, PlantedFault};

use crate::clause::Clause;
use crate::page::{snapshot, table};
use crate::trial::Trial;

/// What the reference gets. A check stops at its first failure, so this costs little.
const CASES_WHERE_AIMED: u32 = 256;
const CASES_ELSEWHERE: u32 = 16;

/// The clauses whose checks fail on `fault`.
fn caught_by(fault: &PlantedFault) -> BTreeSet<Clause> {
    let broken = Clause::broken_by(fault);
    let mut caught = BTreeSet::new();
    for check in crate::all_checks() {
        let mut open = Clause::held_by(check.name);
        open.retain(|clause| !caught.contains(clause));
        let aimed = open.iter().any(|clause| broken.contains(clause));
        let cases = if aimed { CASES_WHERE_AIMED } else { CASES_ELSEWHERE };
        if !open.is_empty() && (check.run)(&Trial::fixed(fault.subject, cases)).is_err() {
            caught.extend(open);
        }
    }
    caught
}

#[test]
fn every_fault_is_caught_by_what_it_breaks() {
    let results: Vec<_> = gallery::faults().map(|fault| (fault, caught_by(fault))).collect();
    let escapes = results.iter().flat_map(|(fault, caught)| {
        let escaped =
            Clause::broken_by(fault).into_iter().filter(|clause| !caught.contains(clause));
        escaped.map(|clause| format!("{} escapes {clause}", fault.name))
    });
    let idle = Clause::criteria()
        .filter(|clause| !gallery::faults().any(|fault| Clause::broken_by(fault).contains(clause)))
        .map(|clause| format!("{clause} catches no fault of its own"));
    let gaps: Vec<_> = escapes.chain(idle).collect();
    assert!(gaps.is_empty(), "{gaps:#?}");

    let rows = results.iter().map(|(fault, caught)| {
        let mark = |clause| match clause {
            _ if clause == Clause::Criterion(fault.criterion) => "X".to_owned(),
            _ if caught.contains(&clause) => "+".into(),
            _ => String::new(),
        };
        let rules = fault.rules.iter().map(|rule| Clause::Rule(*rule).to_string()).collect();
        let row = [fault.name.into(), fault.subject.part().into()].into_iter();
        row.chain(Clause::criteria().map(mark)).chain([rules, fault.what.into()]).collect()
    });
    let criteria: Vec<_> = Clause::criteria().map(|clause| clause.to_string()).collect();
    let criteria: Vec<_> = criteria.iter().map(String::as_str).collect();
    let head = [&["Fault", "Part"], &criteria[..], &["Rule", "What it does"]].concat();
    let key = format!(
        "X: caught by the criterion that it breaks. Rule: caught by that rule's checks too.\n\
         +: also caught by this criterion, within {CASES_ELSEWHERE} cases of each check."
    );
    snapshot("gallery", &format!("{key}\n\n{}", table(&head, rows)));
}

#[test]
fn a_failure_shows_the_requirement_a_shrunk_case_and_how_to_replay_it() {
    let trial = Trial { shrink: true, ..Trial::fixed(gallery::named("trims_the_id").subject, 256) };
    let check = crate::all_checks().find(|check| check.name.starts_with("ac_04_r02_")).unwrap();
    let report = check.report(&trial).expect("the check must fail");
    // Without the place of the assertion, which moves.
    let lines = report.lines().map(|line| line.split(" at spec-tests").next().unwrap());
    snapshot("failure_report", &lines.collect::<Vec<_>>().join("\n"));
}
