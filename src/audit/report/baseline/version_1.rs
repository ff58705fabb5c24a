//! Baselines of version 1, whose entries name a check and no finding.
//!
//! They were written by an audit that had fewer checks and saw less. What has changed in the audit
//! since must not fail a subject that has not changed.

use super::entry::{Entry, EntryState};
use crate::audit::report::result::{CheckResult, Status, is_named_for_its_cause};
use crate::audit::report::summary::Report;
use crate::audit::scenario::checks::GENERATED;
use crate::spec::{AC_6, AC_7, AC_12, Criterion};

/// The one check of that audit that is gone.
pub const RETIRED_CHECK: &str = "old-rpc-documented";

fn existed(check: &str) -> bool {
    include_str!("version_1_checks.txt").split_whitespace().any(|it| it == check)
}

pub(super) fn accept(entries: &[Entry], report: &mut Report) {
    let kind = report.subject.kind;
    // Any cause may fail the generated scenarios, so their entry vouches for none in particular.
    let (generated, named): (Vec<_>, Vec<_>) =
        entries.iter().partition(|it| it.check == GENERATED.id && it.status == Status::Fail);
    let mut causes = Vec::new();
    for entry in named {
        for result in report.checks.iter_mut().filter(|result| result.id == entry.check) {
            // A host that hangs in a check now leaves a gap there, and fails the check for hangs.
            let is_cut_short = entry.status == Status::Fail && result.status == Status::Skipped;
            if entry.accepts(kind, result) || is_cut_short {
                result.accept(&entry.note);
                causes
                    .extend(is_named_for_its_cause(kind, result.status).then(|| Entry::of(result)));
            }
        }
    }
    for result in &mut report.checks {
        if let Some(cause) = causes.iter().find(|cause| cause.accepts(kind, result)) {
            result.accept(&cause.note);
        }
    }

    let failing = failing_criteria(report);
    let could_be_listed = |it: &&CheckResult| existed(it.id) && it.id != GENERATED.id && !it.known;
    let unlisted: Vec<_> = report.checks.iter().filter(could_be_listed).map(Entry::of).collect();
    for result in &mut report.checks {
        if result.known || unlisted.iter().any(|it| it.accepts(kind, result)) {
            continue;
        }
        match (result.status, generated.first()) {
            (Status::Fail, Some(entry)) if result.id == GENERATED.id => result.accept(&entry.note),
            (Status::Fail, _) if failing.iter().any(|it| may_explain(*it, result)) => {
                result.accept("")
            }
            (Status::Skipped, _) if !existed(result.id) => result.accept(""),
            _ => {}
        }
    }
}

/// Whether a known failure of `criterion` may be what a newer check has found in other words.
fn may_explain(criterion: Criterion, result: &CheckResult) -> bool {
    // The fuzzer meets a wrong choice of profile as a request that was decoded or refused wrongly.
    let is_about_the_choice = ![AC_6, AC_7, AC_12].contains(&criterion);
    let is_misreading =
        ["wire-decoding", "wire-malformed", "wire-old-rpc", "wire-errors"].contains(&result.id);
    criterion == result.criterion || is_about_the_choice && is_misreading
}

/// The criteria that the accepted failures bear on.
fn failing_criteria(report: &Report) -> Vec<Criterion> {
    let accepted = report.checks.iter().filter(|it| it.known && it.status == Status::Fail);
    accepted.filter(|it| it.id != GENERATED.id).flat_map(|it| [it.criterion, it.tested]).collect()
}

/// `report` has been through [`accept`].
pub(super) fn state(entry: &Entry, report: &Report) -> EntryState {
    let Some(now) = report.checks.iter().find(|result| result.id == entry.check) else {
        return match entry.check == RETIRED_CHECK {
            true => EntryState::Unmet("names a check that was retired".into()),
            false => entry.state(report),
        };
    };
    let is_excused = match entry.status {
        Status::Skipped => now.status != Status::Fail,
        // Its failure may now be blamed on another check.
        _ => failing_criteria(report).contains(&now.tested),
    };
    match entry.state(report) {
        _ if now.known && entry.status == Status::Fail => EntryState::Met,
        EntryState::Stale(why) if is_excused => EntryState::Unmet(why),
        state => state,
    }
}
