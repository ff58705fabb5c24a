//! What `audit` shows in a terminal.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};

use clap::builder::styling::{AnsiColor, Style};
use serde_json::json;

use crate::audit::check::{Listed, criterion_named};
use crate::audit::listing;
use crate::audit::report::{Report, Status, Verdict};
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

pub(super) fn report(report: &Report) -> Outcome {
    let [green, red, yellow] =
        [AnsiColor::Green, AnsiColor::Red, AnsiColor::Yellow].map(|it| it.on_default().bold());
    let (mut page, bold, subject) = (Page::new(), Style::new().bold(), &report.subject);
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

    for (status, style) in [(Status::Advisory, yellow), (Status::Fail, red)] {
        for group in report.by_cause(status) {
            let check = group[0];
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
    }

    let mut gaps = BTreeMap::<_, Vec<_>>::new();
    for check in &report.checks {
        check.reason.iter().for_each(|reason| {
            gaps.entry((check.status == Status::Inapplicable, reason)).or_default().push(check.id)
        });
    }
    for ((is_inapplicable, reason), ids) in gaps {
        page.line("");
        let (tag, style) =
            if is_inapplicable { ("NOT APPLICABLE", bold) } else { ("SKIPPED", yellow) };
        page.tagged(tag, style, &format!(" {reason}"));
        ids.chunks(3).for_each(|ids| page.line(&format!("  {}", ids.join(", "))));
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
