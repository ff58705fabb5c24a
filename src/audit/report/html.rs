//! The report as one page that needs no other file.

use askama::Template;

use super::{Report, Status};

#[derive(Template)]
#[template(path = "page.html", config = "src/audit/report/askama.toml")]
struct Page<'a> {
    report: &'a Report,
}

impl Report {
    /// Every value is escaped, and the page's policy forbids scripts and requests.
    pub fn to_html(&self) -> askama::Result<String> {
        Page { report: self }.render()
    }
}
