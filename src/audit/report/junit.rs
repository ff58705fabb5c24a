//! The report as JUnit XML: a suite for each criterion, and a case for each check's result.

use std::time::Duration;

use quick_junit::{NonSuccessKind, SerializeError, TestCase, TestCaseStatus, TestSuite};

use super::result::{CheckResult, Status};
use super::summary::{BrokeOff, Report};

impl Report {
    /// It holds a failure exactly if the result is `fail`, and an error if the run broke off.
    pub fn to_junit(&self) -> Result<String, SerializeError> {
        let mut xml =
            quick_junit::Report::new(format!("{} {}", self.subject.name, self.subject.version));
        xml.set_time(Duration::from_secs_f64(self.seconds));
        for criterion in &self.criteria {
            let cases = self.checks_of(criterion).map(|it| self.case(it, &criterion.id));
            let mut suite =
                suite(&format!("{} {}", criterion.id, criterion.title), cases.collect());
            suite.add_property(("verdict", &*criterion.verdict.to_string()));
            xml.add_test_suite(suite);
        }
        if !self.stale_baseline.is_empty() {
            let message = self.stale_baseline.join("; ");
            xml.add_test_suite(problem(
                "baseline",
                "baseline-is-current",
                NonSuccessKind::Failure,
                &message,
            ));
        }
        if let Some(BrokeOff { reason, running }) = &self.broke_off {
            let (name, message) =
                (running.as_deref().unwrap_or("start"), format!("{}: {reason}", self.headline()));
            xml.add_test_suite(problem("audit", name, NonSuccessKind::Error, &message));
        }
        if let Some(first) = xml.test_suites.first_mut().filter(|_| !self.notes.is_empty()) {
            first.set_system_out(self.notes.join("\n"));
        }
        // XML allows neither, and quick-junit removes only control characters.
        Ok(xml.to_string()?.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
    }

    fn case(&self, check: &CheckResult, criterion: &str) -> TestCase {
        let (mut status, message) = match check.status {
            _ if self.is_failed_by(check) => {
                (TestCaseStatus::non_success(NonSuccessKind::Failure), check.headline())
            }
            Status::Pass | Status::Advisory => (TestCaseStatus::success(), ""),
            Status::Fail => (TestCaseStatus::skipped(), "a known failure"),
            Status::Skipped | Status::Inapplicable => {
                (TestCaseStatus::skipped(), check.reason.as_deref().unwrap_or_default())
            }
        };
        let account = check.account().join("\n");
        status.set_message(message).set_description(&account);
        // Readers merge cases that have one name.
        let name = match self.checks.iter().filter(|it| it.id == check.id).count() {
            1 => check.id.into(),
            _ => format!("{}: {}", check.id, check.headline()),
        };
        let mut case = TestCase::new(name, status);
        case.set_classname(criterion).set_time(Duration::from_secs_f64(check.seconds));
        case.add_property(("evidence", check.evidence));
        if check.status == Status::Advisory {
            case.set_system_out(format!("Advisory\n{account}"));
        }
        case
    }
}

fn suite(name: &str, cases: Vec<TestCase>) -> TestSuite {
    let mut suite = TestSuite::new(name);
    suite.set_time(cases.iter().filter_map(|case| case.time).sum()).add_test_cases(cases);
    suite
}

/// A suite of one case, for what is wrong with the run and not with a check.
fn problem(suite_name: &str, name: &str, kind: NonSuccessKind, message: &str) -> TestSuite {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(message);
    let mut case = TestCase::new(name, status);
    case.set_classname(suite_name).set_time(Duration::ZERO);
    suite(suite_name, vec![case])
}
