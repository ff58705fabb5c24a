//! What every audit's command has: the selection, the baseline and the report files.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};

use super::destination;
use crate::audit::Progress;
use crate::audit::check::Selection;
use crate::audit::report::{Baseline, BrokeOff, Findings, Report};
use crate::cli::{Outcome, block_on, input, output};

const MAX_BASELINE_BYTES: usize = 1 << 20;

#[derive(Args, Clone)]
pub(super) struct Reporting {
    /// Run only this check, or those of a criterion (.4) or a rule (R6); may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    only: Vec<String>,
    /// Leave out this check, or those of a criterion or a rule; may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    skip: Vec<String>,
    /// Fail on an advisory too, unless the baseline lists it
    #[arg(long)]
    strict: bool,
    /// Write the report as JSON. For any report, - is standard output
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the report as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write a short summary for a pull request
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Accept the findings and gaps that this file lists
    #[arg(long, value_name = "FILE")]
    baseline: Option<String>,
    /// Write or update a baseline that accepts this run's findings and gaps, keeping its notes
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    write_baseline: Option<PathBuf>,
}

/// A signal has ended the audit.
#[derive(Debug, thiserror::Error)]
#[error("stopped by {name}")]
pub(super) struct Interrupted {
    name: &'static str,
    kind: SignalKind,
}

impl Interrupted {
    /// What a shell reports of a program that the signal killed.
    pub(super) fn exit_code(&self) -> ExitCode {
        (128 + self.kind.as_raw_value() as u8).into()
    }
}

type Render = fn(&Report) -> Outcome<String>;

impl Reporting {
    pub(super) fn selection(&self) -> Selection {
        Selection { only: self.only.clone(), skip: self.skip.clone() }
    }

    /// Runs the audit of a `kind` of subject, if it could be `prepared`, and writes the reports
    /// however it ends.
    pub(super) fn run<A>(
        &self,
        kind: &'static str,
        seed: Option<u32>,
        prepared: Outcome<A>,
        audit: impl AsyncFnOnce(A, Progress) -> Outcome<Findings>,
    ) -> Outcome<ExitCode> {
        self.refuse_shared_destinations()?;
        let (started, running) = (SystemTime::now(), RefCell::new(None));
        let broken = |reason: String| {
            Report::broken(kind, seed, started, BrokeOff { reason, running: running.take() })
        };
        let ended = prepared.and_then(|prepared| {
            let baseline = self.read_baseline()?;
            // SIGKILL gives no chance to write, and must not leave an earlier run's reports.
            let unfinished = broken("it was killed, or is still running".into());
            // A file that cannot be written is tried again at the end, and is an error then.
            let _ = self.write_reports(&unfinished, destination::is_file);
            let findings = watch(&running, async |progress| audit(prepared, progress).await)?;
            Ok((Report::new(findings, started, self.strict), baseline))
        });
        match ended {
            Ok((report, baseline)) => self.finish(report, baseline),
            Err(error) => {
                if let Err(unwritten) = self.write_reports(&broken(error.to_string()), |_| true) {
                    output::message(format_args!("error: {unwritten}"));
                }
                Err(error)
            }
        }
    }

    fn finish(&self, mut report: Report, mut baseline: Baseline) -> Outcome<ExitCode> {
        let mut saved = Ok(());
        if let Some(path) = &self.write_baseline {
            baseline = baseline.updated(&mut report);
            saved = destination::write(path, &pretty(&baseline)?);
        }
        baseline.apply(&mut report);
        let written = self.write_reports(&report, |_| true);
        let is_stdout_taken = self.destinations().any(destination::is_standard_output);
        let shown = super::output::report(&report, is_stdout_taken);
        [saved, written, shown].into_iter().try_for_each(unless_reader_left)?;
        Ok((report.result as u8).into())
    }

    fn reports(&self) -> impl Iterator<Item = (&Path, Render)> {
        let all: [(_, Render); 4] = [
            (&self.json, |report| pretty(report)),
            (&self.junit, |report| Ok(report.to_junit()?)),
            (&self.html, |report| Ok(report.to_html()?)),
            (&self.markdown, |report| Ok(report.to_markdown())),
        ];
        all.into_iter().filter_map(|(path, render)| Some((path.as_deref()?, render)))
    }

    fn destinations(&self) -> impl Iterator<Item = &Path> {
        self.reports().map(|(path, _)| path).chain(self.write_baseline.as_deref())
    }

    /// One that cannot be written stops no other.
    fn write_reports(&self, report: &Report, is_wanted: fn(&Path) -> bool) -> Outcome {
        let wanted = self.reports().filter(|(path, _)| is_wanted(path));
        let written = wanted.map(|(path, render)| destination::write(path, &render(report)?));
        Vec::from_iter(written).into_iter().try_for_each(unless_reader_left)
    }

    fn refuse_shared_destinations(&self) -> Outcome {
        let baseline =
            self.baseline.as_deref().map(Path::new).filter(|it| destination::is_file(it));
        let exclusive =
            |path: &&Path| destination::is_file(path) || destination::is_standard_output(path);
        let mut taken = std::collections::HashSet::new();
        match self
            .destinations()
            .filter(exclusive)
            .chain(baseline)
            .find(|it| !taken.insert(destination::resolved(it)))
        {
            Some(path) => Err(format!("two options name {path:?}; give each its own file").into()),
            None => Ok(()),
        }
    }

    /// The baseline to apply or to update. With neither, it accepts nothing.
    fn read_baseline(&self) -> Outcome<Baseline> {
        let has_content = |path: &&Path| {
            destination::is_file(path) && path.metadata().is_ok_and(|it| it.len() > 0)
        };
        let to_update =
            self.write_baseline.as_deref().filter(has_content).map(Path::to_string_lossy);
        let Some(path) = self.baseline.as_deref().or(to_update.as_deref()) else {
            return Ok(Baseline::default());
        };
        let parsed =
            input::read_text(path, MAX_BASELINE_BYTES).and_then(|text| Baseline::parse(&text));
        let hint = "mend it, or remove it and use --write-baseline";
        Ok(parsed.map_err(|error| format!("cannot use the baseline {path:?}: {error}; {hint}"))?)
    }
}

/// Runs `audit` under a progress bar until it ends or a signal comes. `running` names its latest work.
fn watch(
    running: &RefCell<Option<String>>,
    audit: impl AsyncFnOnce(Progress) -> Outcome<Findings>,
) -> Outcome<Findings> {
    let style = ProgressStyle::with_template("{spinner} {bar:24} {pos}/{len} {wide_msg}")?;
    let bar = ProgressBar::no_length().with_style(style);
    bar.enable_steady_tick(Duration::from_millis(100));
    let progress = |done: usize, total: usize, work: &str| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.set_message(work.to_owned());
        running.replace(Some(work.to_owned()));
    };
    let findings = block_on(async {
        let (interrupt, terminate) = (SignalKind::interrupt(), SignalKind::terminate());
        let (mut interrupts, mut terminations) = (signal(interrupt)?, signal(terminate)?);
        tokio::select! {
            biased;
            _ = interrupts.recv() => Err(Interrupted { name: "SIGINT", kind: interrupt }.into()),
            _ = terminations.recv() => Err(Interrupted { name: "SIGTERM", kind: terminate }.into()),
            findings = audit(&progress) => findings,
        }
    });
    bar.finish_and_clear();
    findings
}

/// A reader that has left, as `head` does, changes neither the files nor the exit code.
pub(super) fn unless_reader_left(written: Outcome) -> Outcome {
    written.or_else(|error| if error.is::<output::ClosedPipe>() { Ok(()) } else { Err(error) })
}

fn pretty(value: &impl Serialize) -> Outcome<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}
