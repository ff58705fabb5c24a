//! Audits the audit, by running the real command on subjects whose faults are known.

mod drivers;
mod faults;
mod fuzz;
mod go_host;
mod hosts;
mod kandev;
mod matrix;
mod plugins;
mod reports;
mod variants;

use std::collections::BTreeSet;
use std::sync::Mutex;

use serde_json::Value;
use spec_tests::e2e::{Finished, Running, Scratch, repository};
use utility_host::spec::Criterion;

const SUBJECT: &str = env!("CARGO_BIN_EXE_audit-subject");

fn scratch() -> Scratch {
    Scratch::new(env!("CARGO_BIN_EXE_host-under-test"))
}

/// A finished audit.
struct Audited {
    code: i32,
    stdout: String,
    report: Value,
}

impl Audited {
    /// Runs `audit` with the words of `line`, and then `arguments`.
    #[track_caller]
    fn run(scratch: &Scratch, line: &str, arguments: &[&str]) -> Self {
        let Finished { status, stdout, stderr } =
            scratch.run_with(&format!("audit {line} --json report.json"), arguments);
        let code = status.code().unwrap();
        assert_ne!(code, 2, "{stderr}");
        Self { code, stdout, report: serde_json::from_str(&scratch.read("report.json")).unwrap() }
    }

    /// Audits the host of that name in `subject.rs`.
    #[track_caller]
    fn host(scratch: &Scratch, name: &str, line: &str) -> Self {
        Self::run(scratch, line, &["--driver", &format!("{SUBJECT:?} host {name}")])
    }

    /// Audits the plugin of that name in `plugin_subject.rs`, with the example's manifest.
    #[track_caller]
    fn plugin(name: &str) -> Self {
        let scratch = with_plugin(name, &notes_manifest());
        Self::notes(&scratch, "--webhook summarize")
    }

    /// Audits the plugin in the folder `notes`.
    #[track_caller]
    fn notes(scratch: &Scratch, line: &str) -> Self {
        let body = r#"{"text": "Buy \"milk\",\nand then walk the dog."}"#;
        Self::run(scratch, &format!("plugin notes --settle 200ms {line}"), &["--body", body])
    }

    #[track_caller]
    fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.stdout);
        self
    }

    fn checks(&self) -> &[Value] {
        self.report["checks"].as_array().unwrap()
    }

    /// The IDs of the checks that have this status.
    fn with(&self, status: &str) -> Vec<&str> {
        let checks = self.checks().iter().filter(|check| check["status"] == status);
        checks.map(|check| check["id"].as_str().unwrap()).collect()
    }

    /// The same among those that count against this criterion.
    fn of(&self, criterion: Criterion, status: &str) -> Vec<&str> {
        let checks = self.checks().iter();
        let checks =
            checks.filter(|it| it["criterion"] == criterion.number && it["status"] == status);
        checks.map(|check| check["id"].as_str().unwrap()).collect()
    }

    /// Runs the replay of each failure and advisory, as a user would.
    #[track_caller]
    fn assert_replays_fail_again(&self, scratch: &Scratch) {
        let replays = self.checks().iter().filter_map(|check| {
            let status = check["status"].as_str().filter(|it| ["fail", "advisory"].contains(it))?;
            Some((check["replay"].as_str().unwrap(), status))
        });
        for (command, status) in replays.collect::<BTreeSet<_>>() {
            let line = format!("{command} --json replay.json");
            let Finished { status: exit, stdout, stderr } =
                Running::start(scratch.program("sh").args(["-c", &line])).finish();
            let code = i32::from(status == "fail");
            assert_eq!(exit.code(), Some(code), "{command}\n{stdout}{stderr}");
            let report = serde_json::from_str(&scratch.read("replay.json")).unwrap();
            let replayed = Self { code, stdout, report };
            assert!(!replayed.with(status).is_empty(), "{command}\n{}", replayed.stdout);
        }
    }

    fn verdicts(&self) -> Vec<&str> {
        let criteria = self.report["criteria"].as_array().unwrap().iter();
        criteria.map(|criterion| criterion["verdict"].as_str().unwrap()).collect()
    }
}

fn notes_manifest() -> String {
    std::fs::read_to_string(repository("examples/notes.yaml")).unwrap()
}

/// A scratch folder with the plugin of that name in `notes`.
fn with_plugin(name: &str, manifest: &str) -> Scratch {
    let scratch = scratch();
    scratch.write("notes/manifest.yaml", manifest);
    scratch
        .script("notes/notes", &format!("exec {:?} {name}", env!("CARGO_BIN_EXE_plugin-subject")));
    scratch
}

/// Asserts exit code 2, and returns the message.
#[track_caller]
fn broken(Finished { status, stdout, stderr }: Finished) -> String {
    assert_eq!((status.code(), &*stdout), (Some(2), ""), "{stderr}");
    stderr
}

/// Maps `items` on a few threads, in order. Audits spend much of their time waiting.
fn in_parallel<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let (queue, results) = (Mutex::new(items.into_iter().enumerate()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                while let Some((index, item)) = next() {
                    let result = work(item);
                    results.lock().unwrap().push((index, result));
                }
            });
        }
    });
    let mut results = results.into_inner().unwrap();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
