//! The report as JUnit XML: a suite for each criterion, and a case for each check.

use std::time::Duration;

use quick_junit::{NonSuccessKind, SerializeError, TestCase, TestCaseStatus, TestSuite};

use super::{Finding, Report, Status};

impl Report {
    /// It holds a failure exactly if the result is `fail`.
    pub fn to_junit(&self) -> Result<String, SerializeError> {
        let mut xml =
            quick_junit::Report::new(format!("{} {}", self.subject.name, self.subject.version));
        xml.set_time(Duration::from_secs_f64(self.seconds));
        for criterion in &self.criteria {
            let mut suite = TestSuite::new(format!("{} {}", criterion.id, criterion.title));
            suite.add_property(("verdict", &*criterion.verdict.to_string()));
            suite.add_test_cases(self.checks_of(criterion).map(|it| case(it, &criterion.id)));
            xml.add_test_suite(suite);
        }
        if !self.stale_baseline.is_empty() {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_message(self.stale_baseline.join("; "));
            let mut suite = TestSuite::new("baseline");
            suite.add_test_case(TestCase::new("baseline-is-current", status));
            xml.add_test_suite(suite);
        }
        // XML allows neither, and quick-junit removes only control characters.
        Ok(xml.to_string()?.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
    }
}

fn case(check: &Finding, criterion: &str) -> TestCase {
    let (mut status, message) = match check.status {
        Status::Pass | Status::Advisory => (TestCaseStatus::success(), ""),
        Status::Skipped | Status::Inapplicable => {
            (TestCaseStatus::skipped(), check.reason.as_deref().unwrap_or_default())
        }
        Status::Fail if check.known => (TestCaseStatus::skipped(), "a known failure"),
        Status::Fail => (TestCaseStatus::non_success(NonSuccessKind::Failure), check.title),
    };
    let account = check.account().join("\n");
    status.set_message(message).set_description(&account);
    let mut case = TestCase::new(check.id, status);
    case.set_classname(criterion).add_property(("evidence", check.evidence));
    if check.status == Status::Advisory {
        case.set_system_out(format!("Advisory\n{account}"));
    }
    case
}
