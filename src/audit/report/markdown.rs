//! The report as a short summary for a pull request, in GitHub's Markdown.

use super::result::CheckResult;
use super::summary::{BrokeOff, Report};
use super::verdict::Verdict;

/// How many findings are shown with their steps, and how many lines and checks each may list.
const MAX_ACCOUNTS: usize = 5;
const MAX_LINES: usize = 24;
const MAX_CHECKS: usize = 4;
/// A longer line is cut. Only the replay of a long scenario or input gets there.
const MAX_LINE_CHARS: usize = 1000;

impl Report {
    /// The subject's words stand in code spans and blocks, where they can neither link nor mention.
    pub fn to_markdown(&self) -> String {
        let subject = code(format!("{} {}", self.subject.name, self.subject.version).trim());
        let mut blocks = vec![format!("### Audit of {subject}: {}", self.result)];
        if let Some(BrokeOff { reason, running }) = &self.broke_off {
            let during = running.as_ref().map(|it| format!(" during {}", code(it)));
            blocks.push(format!("**{}**{}.", self.headline(), during.unwrap_or_default()));
            blocks.push(code_block(reason.lines().map(String::from).collect()));
        } else {
            blocks.push(format!("**{}.** {}.", self.headline(), self.tally()));
        }
        blocks.extend(self.notes.iter().map(|note| text(note)));
        let stale = self.stale_baseline.iter();
        blocks.extend(stale.map(|it| format!("**The baseline is out of date:** {}.", text(it))));
        blocks.extend(self.criteria_table());
        for (index, group) in self.findings().iter().enumerate() {
            blocks.extend(finding(group, index < MAX_ACCOUNTS));
        }
        blocks.extend(
            self.gaps()
                .iter()
                .map(|group| entry(group, &code(group[0].reason.as_deref().unwrap_or_default()))),
        );
        if let Some(exploration) = &self.exploration {
            let unseen = exploration.unseen.iter().map(|it| format!("- {}", text(it)));
            blocks.push(exploration.summary());
            blocks.push(folded("What the audit cannot see", &Vec::from_iter(unseen).join("\n")));
        }
        let seed = self.seed.map(|seed| format!(", seed {seed}")).unwrap_or_default();
        blocks.push(format!("<sub>{}{seed}, {:.1} s</sub>\n", self.auditor, self.seconds));
        blocks.join("\n\n")
    }

    /// Of the criteria that do not pass, if there are any.
    fn criteria_table(&self) -> Option<String> {
        let open = self.criteria.iter().filter(|it| it.verdict != Verdict::Pass);
        let rows: String = open
            .map(|it| {
                format!("\n| .{} {} | {} | {} |", it.number, it.title, it.verdict, it.summary)
            })
            .collect();
        (!rows.is_empty())
            .then(|| format!("| Criterion | Verdict | Checks |\n| --- | --- | --- |{rows}"))
    }
}

fn finding(group: &[&CheckResult], has_room: bool) -> Vec<String> {
    let first = group[0];
    let mut blocks = vec![entry(group, &text(first.headline()))];
    if has_room && !first.known {
        blocks.push(folded("Steps", &code_block(first.account())));
    }
    blocks
}

/// The status that the checks of `group` share, `what` they found, and their IDs.
fn entry(group: &[&CheckResult], what: &str) -> String {
    let first = group[0];
    let mut ids: Vec<_> = group.iter().take(MAX_CHECKS).map(|it| code(it.id)).collect();
    ids.extend(
        (group.len() > MAX_CHECKS).then(|| format!("and {} more", group.len() - MAX_CHECKS)),
    );
    let known = if first.known { ", known" } else { "" };
    let status = first.status.to_string().to_uppercase();
    let mut lines = vec![format!("**{status}{known}:** {what} ({})", ids.join(", "))];
    lines.extend(first.reproduced.map(|it| it.to_string()));
    lines.extend(first.advice.iter().map(|advice| format!("To mend it: {}", text(advice))));
    lines.extend(first.remark().map(|note| format!("Note: {}", text(note))));
    lines.join("<br>\n")
}

fn folded(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{body}\n\n</details>")
}

/// Prose, which must not start a line unless its first word is ours.
fn text(words: &str) -> String {
    let escape = |c: char| if r"\`*_[]<>&|~$".contains(c) { format!("\\{c}") } else { c.into() };
    one_line(words).chars().map(escape).collect()
}

fn code(words: &str) -> String {
    let words = one_line(words);
    let fence = fence_for(&words, 1);
    let space = if fence.len() > 1 || words.is_empty() { " " } else { "" };
    format!("{fence}{space}{words}{space}{fence}")
}

/// The middle of a long block is left out, since an account ends with what went wrong.
fn code_block(mut lines: Vec<String>) -> String {
    if lines.len() > MAX_LINES {
        let cut = lines.len() - MAX_LINES + 1;
        lines.splice(2..2 + cut, [format!("({cut} more lines)")]);
    }
    let body = Vec::from_iter(lines.iter().map(|line| one_line(line))).join("\n");
    let fence = fence_for(&body, 3);
    format!("{fence}text\n{body}\n{fence}")
}

/// More backticks than `content` has in a row.
fn fence_for(content: &str, at_least: usize) -> String {
    let longest = content.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

fn one_line(words: &str) -> String {
    let visible =
        |c: char| if c.is_control() || matches!(c, '\u{202d}' | '\u{202e}') { ' ' } else { c };
    let mut chars = words.chars().map(visible);
    let line: String = chars.by_ref().take(MAX_LINE_CHARS).collect();
    if chars.next().is_some() { line + "... (cut; the other reports have all of it)" } else { line }
}
