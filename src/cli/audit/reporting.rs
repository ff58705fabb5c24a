//! What every audit's command has: the selection, the baseline and the report files.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use crate::audit::Progress;
use crate::audit::check::Selection;
use crate::audit::report::{Baseline, Findings, Report};
use crate::cli::{Outcome, block_on, input, output};

const MAX_BASELINE_BYTES: usize = 1 << 20;

#[derive(Args)]
pub(super) struct Reporting {
    /// Run only this check, or this criterion's, such as .4; may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    only: Vec<String>,
    /// Write the report as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the report as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Accept the failures and gaps that this file lists
    #[arg(long, value_name = "FILE")]
    baseline: Option<String>,
    /// Write a baseline that accepts this run's failures and gaps
    #[arg(long, value_name = "FILE", conflicts_with_all = ["baseline", "only"])]
    write_baseline: Option<PathBuf>,
}

impl Reporting {
    pub(super) fn selection(&self) -> Selection {
        Selection { only: self.only.clone() }
    }

    pub(super) fn run(
        &self,
        audit: impl AsyncFnOnce(Progress) -> Outcome<Findings>,
    ) -> Outcome<ExitCode> {
        let mut baseline = self.baseline.as_deref().map(read_baseline).transpose()?;
        let style = ProgressStyle::with_template("{spinner} {bar:24} {pos}/{len} {wide_msg}")?;
        let (bar, started) = (ProgressBar::no_length().with_style(style), SystemTime::now());
        bar.enable_steady_tick(Duration::from_millis(100));
        let findings = block_on(audit(&|done, total, check| {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
            bar.set_message(check.to_owned());
        }));
        bar.finish_and_clear();

        let mut report = Report::new(findings?, started);
        let written = Baseline::of(&report);
        let text = serde_json::to_string_pretty(&written)? + "\n";
        if self.write_baseline.is_some() {
            baseline = Some(written);
        }
        baseline.inspect(|baseline| baseline.apply(&mut report));
        // A reader that has left, as `head` does, changes neither the files nor the exit code.
        let shown = super::output::report(&report).or_else(|error| {
            match error.is::<output::ClosedPipe>() {
                true => Ok(()),
                false => Err(error),
            }
        });
        let files = [
            write(&self.write_baseline, || Ok(text)),
            write(&self.json, || Ok(serde_json::to_string_pretty(&report)? + "\n")),
            write(&self.junit, || Ok(report.to_junit()?)),
            write(&self.html, || Ok(report.to_html()?)),
        ];
        files.into_iter().collect::<Outcome>().and(shown)?;
        Ok((report.result as u8).into())
    }
}

fn read_baseline(path: &str) -> Outcome<Baseline> {
    let parsed = input::read_text(path, MAX_BASELINE_BYTES).and_then(|text| Baseline::parse(&text));
    Ok(parsed.map_err(|error| {
        format!("cannot use the baseline {path:?}: {error}; --write-baseline makes a new one")
    })?)
}

fn write(path: &Option<PathBuf>, content: impl FnOnce() -> Outcome<String>) -> Outcome {
    let Some(path) = path else { return Ok(()) };
    Ok(std::fs::write(path, content()?)
        .map_err(|error| format!("cannot write the report to {}: {error}", path.display()))?)
}
