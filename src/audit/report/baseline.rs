//! Failures and gaps that are known, and accepted for now.

use serde::{Deserialize, Serialize};

use super::{Report, Status};
use crate::audit::Error;

const VERSION: u32 = 1;

/// The content of a baseline file.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    version: u32,
    known: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    check: String,
    status: Status,
    /// For people.
    #[serde(default)]
    note: String,
}

impl Baseline {
    /// Parses a baseline file.
    pub fn parse(text: &str) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let Versioned { version } = serde_json::from_str(text)?;
        if version != VERSION {
            return Err(
                format!("it has version {version}, and this program reads {VERSION}").into()
            );
        }
        let baseline: Self = serde_json::from_str(text)?;
        match baseline.known.iter().find(|it| !matches!(it.status, Status::Fail | Status::Skipped))
        {
            Some(it) => Err(format!("the status of {:?} is not fail or skipped", it.check).into()),
            None => Ok(baseline),
        }
    }

    /// The baseline that accepts every failure and gap in `report`.
    pub fn of(report: &Report) -> Self {
        let checks = report.checks.iter();
        let open = checks.filter(|it| it.counts_as(Status::Fail) || it.counts_as(Status::Skipped));
        let known = open.map(|check| Entry {
            check: check.id.into(),
            status: check.status,
            note: check.reason.clone().unwrap_or_else(|| format!("Should hold:  {}", check.title)),
        });
        Self { version: VERSION, known: known.collect() }
    }

    /// Marks what it accepts in `report`. An entry that is out of date fails the report.
    pub fn apply(&self, report: &mut Report) {
        for Entry { check: id, status, .. } in &self.known {
            // A check with several findings has an entry for each.
            let own = report.checks.iter_mut().filter(|check| check.id == id);
            let stale = match own.min_by_key(|check| check.known) {
                Some(check) if check.status == *status => {
                    check.known = true;
                    continue;
                }
                Some(check) => format!("{id:?} is listed as {status}, and is now {}", check.status),
                None if report.left_out.iter().any(|check| check.id == id) => continue,
                None => format!("{id:?} names no check of this audit"),
            };
            report.stale_baseline.push(stale);
        }
        report.conclude();
    }
}
