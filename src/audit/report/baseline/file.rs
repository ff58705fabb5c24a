//! A baseline file: reading it, applying it, and writing the next one.

use serde::{Deserialize, Serialize};

use super::entry::{Entry, EntryState};
use super::version_1;
use crate::audit::Error;
use crate::audit::report::result::{CheckResult, Status};
use crate::audit::report::summary::Report;
use crate::audit::report::versioned;

const VERSION: u32 = 2;

/// The content of a baseline file, which `docs/gate.md` describes.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    version: u32,
    known: Vec<Entry>,
}

impl Default for Baseline {
    fn default() -> Self {
        Self { version: VERSION, known: Vec::new() }
    }
}

impl Baseline {
    /// Parses a baseline file of any version.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let baseline: Self = versioned::parse(text, VERSION)?;
        for entry in &baseline.known {
            let problem = match (entry.status, &entry.finding) {
                (Status::Pass | Status::Inapplicable, _) => {
                    "has a status that is not fail, advisory or skipped"
                }
                (_, Some(_)) if baseline.version == 1 => "has a finding, which needs version 2",
                (Status::Fail, None) if baseline.version > 1 => {
                    "needs a finding, as a report gives it"
                }
                (Status::Skipped, Some(_)) => "is skipped, so it can have no finding",
                _ => continue,
            };
            return Err(format!("{entry} {problem}").into());
        }
        Ok(baseline)
    }

    /// Marks what it accepts in `report`. An entry that is out of date fails the report.
    pub fn apply(&self, report: &mut Report) {
        self.accept(report);
        if self.version == 1 {
            let note = "The baseline is of version 1, which accepts whole checks. \
                        --write-baseline narrows it to findings, and keeps its notes.";
            report.notes.push(note.into());
        }
        for entry in &self.known {
            match self.state(entry, report) {
                EntryState::Met | EntryState::LeftOut => {}
                EntryState::Unmet(why) => {
                    report.notes.push(format!("The baseline's entry {}.", entry.sentence(&why)));
                }
                EntryState::Stale(why) => report.stale_baseline.push(entry.sentence(&why)),
            }
        }
        report.conclude();
    }

    /// The baseline that follows this one and accepts all of `report`. It keeps the notes, and the
    /// entries that this run could not judge. The report's notes name each entry that is dropped.
    pub fn updated(&self, report: &mut Report) -> Self {
        self.accept(report);
        let (kind, mut known) = (report.subject.kind, Vec::new());
        for entry in &self.known {
            match self.state(entry, report) {
                EntryState::Stale(why) => report.notes.push(dropped(entry, &why)),
                _ if self.version == VERSION => known.push(entry.clone()),
                EntryState::Met => {}
                EntryState::Unmet(why) => report.notes.push(dropped(entry, &why)),
                EntryState::LeftOut if entry.status != Status::Fail => known.push(entry.clone()),
                EntryState::LeftOut => {
                    report.notes.push(dropped(entry, "was not run, so its finding is unknown"))
                }
            }
        }
        let needs_entry = |it: &&CheckResult| {
            it.counts_as(Status::Skipped)
                || report.is_failed_by(it)
                || it.known && it.status.is_finding()
        };
        let mut open: Vec<_> = report.checks.iter().filter(needs_entry).collect();
        // A finding is listed under a check that always shows it, if it has one.
        open.sort_by_key(|result| result.intermittent);
        for result in open {
            if !known.iter().any(|entry| entry.accepts(kind, result)) {
                known.push(Entry::of(result));
            }
        }
        known.sort_by(|a, b| (&a.check, &a.finding).cmp(&(&b.check, &b.finding)));
        Self { version: VERSION, known }
    }

    fn accept(&self, report: &mut Report) {
        if self.version == 1 {
            return version_1::accept(&self.known, report);
        }
        for result in &mut report.checks {
            for entry in &self.known {
                if entry.accepts(report.subject.kind, result) {
                    result.accept(&entry.note);
                }
            }
        }
    }

    fn state(&self, entry: &Entry, report: &Report) -> EntryState {
        if self.version == 1 { version_1::state(entry, report) } else { entry.state(report) }
    }
}

fn dropped(entry: &Entry, why: &str) -> String {
    format!("Dropped from the baseline: {}.", entry.sentence(why))
}
