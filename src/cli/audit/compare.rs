//! `audit compare`.

use std::process::ExitCode;

use clap::Args;

use super::reporting::unless_reader_left;
use crate::audit::report::{Comparison, SavedReport};
use crate::cli::{Outcome, input, output};

const MAX_REPORT_BYTES: usize = 64 << 20;

#[derive(Args)]
pub(super) struct CompareArguments {
    /// The earlier report, as --json wrote it
    earlier: String,
    /// The later one
    later: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl CompareArguments {
    pub(super) fn run(self) -> Outcome<ExitCode> {
        let comparison = Comparison::new(&read(&self.earlier)?, &read(&self.later)?)?;
        unless_reader_left(match self.json {
            true => output::json(&comparison),
            false => super::output::comparison(&comparison),
        })?;
        Ok((comparison.result() as u8).into())
    }
}

fn read(path: &str) -> Outcome<SavedReport> {
    let parsed =
        input::read_text(path, MAX_REPORT_BYTES).and_then(|text| SavedReport::parse(&text));
    Ok(parsed.map_err(|error| format!("cannot use {path:?} as a JSON report: {error}"))?)
}
