//! The report as one page that needs no other file.

use askama::Template;

use super::result::{CheckResult, Status};
use super::summary::Report;
use super::timeline::{self, Bar};

#[derive(Template)]
#[template(path = "page.html", config = "src/audit/report/askama.toml")]
struct Page<'a> {
    report: &'a Report,
    findings: Vec<Vec<&'a CheckResult>>,
}

impl Page<'_> {
    fn timeline(&self, check: &CheckResult) -> Vec<Bar> {
        timeline::bars(&check.steps)
    }

    /// The number under which the page shows the finding of `check`, if it has one.
    fn finding_number(&self, check: &CheckResult) -> Option<usize> {
        let has_it = |group: &Vec<&CheckResult>| group.iter().any(|it| std::ptr::eq(*it, check));
        self.findings.iter().position(has_it).map(|index| index + 1)
    }

    /// Only one of a check's results can bear its ID as an anchor.
    fn is_first_result(&self, check: &CheckResult) -> bool {
        self.report
            .checks
            .iter()
            .find(|it| it.id == check.id)
            .is_some_and(|it| std::ptr::eq(it, check))
    }
}

impl Report {
    /// Every value is escaped, and the page's policy forbids scripts and requests.
    pub fn to_html(&self) -> askama::Result<String> {
        Page { report: self, findings: self.findings() }.render()
    }
}
