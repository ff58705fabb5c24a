//! What `audit` shows in a terminal.

use std::io::{self, IsTerminal, Write};

use clap::builder::styling::{AnsiColor, Style};
use serde_json::json;

use crate::audit::check::{Listed, criterion_named};
use crate::audit::listing;
use crate::audit::report::{Comparison, Report, Status, Verdict};
use crate::cli::Outcome;
use crate::cli::output::{self, one_line};
use crate::spec;

/// Lines that may be coloured. Their text is escaped, so the only controls in them are ours.
struct Page {
    text: String,
    in_colour: bool,
}

impl Page {
    fn new() -> Self {
        let is_wanted = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self { text: String::new(), in_colour: is_wanted && io::stdout().is_terminal() }
    }

    fn line(&mut self, text: &str) {
        self.tagged("", Style::new(), text);
    }

    fn tagged(&mut self, tag: &str, style: Style, text: &str) {
        let style = if self.in_colour { style } else { Style::new() };
        self.text += &format!("{style}{}{style:#}{}\n", one_line(tag), one_line(text));
    }

    fn print(self) -> Outcome {
        if self.in_colour {
            return Ok(io::stdout().write_all(self.text.as_bytes())?);
        }
        output::bytes(self.text.as_bytes())
    }
}

/// If a report file has taken standard output, this goes to standard error.
pub(super) fn report(report: &Report, is_stdout_taken: bool) -> Outcome {
    let [green, red, yellow] =
        [AnsiColor::Green, AnsiColor::Red, AnsiColor::Yellow].map(|it| it.on_default().bold());
    let (mut page, bold, subject) = (Page::new(), Style::new().bold(), &report.subject);
    page.in_colour &= !is_stdout_taken;
    let seed = report.seed.map_or(String::new(), |seed| format!(", seed {seed}"));
    let name = format!("{} {}", subject.name, subject.version);
    page.tagged(&name, bold, &format!(" ({}{seed})", subject.kind));
    report.notes.iter().for_each(|note| page.line(note));
    page.line("");
    for criterion in &report.criteria {
        let style = match criterion.verdict {
            Verdict::Pass => green,
            Verdict::Fail => red,
            Verdict::Partial | Verdict::Untested => yellow,
        };
        let id = format!(".{}", criterion.number);
        let text = format!(" {id:<4}{:<34}{}", criterion.title, criterion.summary);
        page.tagged(&format!("  {:<8}", criterion.verdict), style, &text);
    }

    // What fails the run comes last, where a terminal leaves the reader.
    let (failing, others): (Vec<_>, Vec<_>) =
        report.findings().into_iter().partition(|it| report.is_failed_by(it[0]));
    for group in others.into_iter().chain(failing) {
        let (check, status) = (group[0], group[0].status);
        let style = if status == Status::Fail { red } else { yellow };
        let known = if check.known { ", known" } else { "" };
        page.line("");
        let heading = format!(" {} ({}{known})", check.id, check.evidence);
        page.tagged(&status.to_string().to_uppercase(), style, &heading);
        page.line(&format!("  Should hold:  {}", check.title));
        check.finding.iter().for_each(|it| page.line(&format!("  Found:        {it}")));
        check.account().iter().for_each(|line| page.line(&format!("  {line}")));
        if group.len() > 1 {
            let ids: Vec<_> = group[1..].iter().map(|it| it.id).collect();
            page.line(&format!("  The same cause fails: {}", ids.join(", ")));
        }
    }

    for group in report.gaps() {
        let check = group[0];
        let style = if check.status == Status::Inapplicable { bold } else { yellow };
        let known = if check.known { " (known)" } else { "" };
        let reason = format!(" {}{known}", check.reason.as_deref().unwrap_or_default());
        page.line("");
        page.tagged(&check.status.to_string().to_uppercase(), style, &reason);
        let ids: Vec<_> = group.iter().map(|it| it.id).collect();
        ids.chunks(3).for_each(|ids| page.line(&format!("  {}", ids.join(", "))));
        check.remark().iter().for_each(|note| page.line(&format!("  Note: {note}")));
    }
    for entry in &report.stale_baseline {
        page.line("");
        page.tagged("STALE", red, &format!(" {entry}; edit the baseline, or use --write-baseline"));
    }

    if let Some(exploration) = &report.exploration {
        page.line("");
        page.line(&exploration.summary());
        page.line("The audit cannot see:");
        exploration.unseen.iter().for_each(|it| page.line(&format!("  - {it}")));
    }

    page.line("");
    page.tagged(&report.headline(), bold, &format!(" in {:.1} s", report.seconds));
    page.line(&format!("{}. Result: {}.", report.tally(), report.result));
    if is_stdout_taken {
        output::message(page.text.trim_end());
        return Ok(());
    }
    page.print()
}

pub(super) fn comparison(comparison: &Comparison) -> Outcome {
    let mut page = Page::new();
    for (heading, changes) in [
        ("Newly failing", &comparison.newly_failing),
        ("New advisories", &comparison.new_advisories),
        ("Newly untested", &comparison.newly_untested),
        ("Mended", &comparison.mended),
        ("Intermittent, and not seen again", &comparison.not_seen_again),
    ] {
        if !changes.is_empty() {
            page.tagged(heading, Style::new().bold(), ":");
        }
        changes
            .iter()
            .for_each(|it| page.line(&format!("  {}: {}", it.checks.join(", "), it.what)));
    }
    if page.text.is_empty() {
        page.line("No check has changed.");
    }
    page.print()
}

pub(super) fn list(as_json: bool) -> Outcome {
    let mut all = listing();
    all.sort_by_key(|it| (it.subject, it.check.criterion));
    if as_json {
        let listed = all.iter().map(|Listed { check, subject, steps }| {
            json!({
                "id": check.id, "subject": subject, "criterion": check.criterion.number,
                "rules": check.rules, "advisory": check.advisory, "evidence": check.evidence(),
                "title": check.title, "steps": steps,
            })
        });
        return output::json(&listed.collect::<Vec<_>>());
    }
    let rows = all.iter().map(|Listed { check, .. }| {
        let title = format!("{}{}", check.title, if check.advisory { " (advisory)" } else { "" });
        [check.id.into(), check.criterion.id(), check.evidence().into(), title]
    });
    output::table(["CHECK", "AC", "EVIDENCE", "WHAT MUST HOLD"], rows, "")
}

pub(super) fn explain(id: &str) -> Outcome {
    let mut page = Page::new();
    if let Some(criterion) = criterion_named(id) {
        page.tagged(&criterion.identifier(), Style::new().bold(), &format!(" {}", criterion.title));
        page.line(criterion.text);
        page.line("");
        for check in listing().iter().map(|it| it.check).filter(|it| it.criterion == criterion) {
            page.line(&format!("  {:<29}{}", check.id, check.title));
        }
    } else {
        let unknown = || format!("{id:?} is no check or criterion; see `utility-host audit list`");
        explain_check(
            &mut page,
            listing().iter().find(|it| it.check.id == id).ok_or_else(unknown)?,
        );
    }
    page.print()
}

fn explain_check(page: &mut Page, Listed { check, subject, steps }: &Listed) {
    let criterion = check.criterion;
    page.tagged(check.id, Style::new().bold(), &format!(": {}", check.title));
    page.line("");
    page.line(&format!("{}: {}", criterion.identifier(), criterion.text));
    for rule in check.rules.iter().map(|number| spec::rule(*number)) {
        page.line(&format!("{}: {}", rule.id(), rule.text));
    }
    if check.advisory {
        page.line("It is advisory: a miss breaks no criterion, and fails no audit.");
    }
    page.line("");
    page.line(&format!("Steps, on a {subject} ({} evidence):", check.evidence()));
    for (step, number) in steps.iter().zip(1..) {
        page.line(&format!("{number:>3}. {step}"));
    }
}
