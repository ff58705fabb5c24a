//! Baselines and comparisons, with real audits and with the files that 0.1.0 wrote.

use spec_tests::e2e::{Scratch, assert_has, in_loopback_namespace, repository, tool};

use crate::{Audited, broken, scratch};

/// Copies a file of `version_1/` into `scratch`.
fn copy_from_0_1_0(scratch: &Scratch, name: &str) {
    let path = repository("spec-tests/tests/audit/reports/version_1").join(name);
    scratch.write(name, std::fs::read(path).unwrap());
}

#[test]
fn an_entry_keeps_its_note_and_accepts_no_other_fault_of_its_check() {
    let scratch = scratch();
    let audit =
        |fault, line| Audited::host(&scratch, fault, &format!("--only override-padded {line}"));
    copy_from_0_1_0(&scratch, "trims-baseline.json");
    let noted = scratch.read("trims-baseline.json").replace("Should hold:", "ticket 7:");
    scratch.write("known.json", noted);

    audit("trims_the_id", "--write-baseline known.json").exits(0);
    assert_has(
        &scratch.read("known.json"),
        r#""finding": "a call ran or was refused wrongly; with padded"#,
    );
    assert_has(&audit("trims_the_id", "--baseline known.json").exits(0).stdout, "Note: ticket 7");
    audit("replaces_a_bad_override", "--baseline known.json").exits(1);
}

#[test]
fn a_baseline_and_a_report_of_0_1_0_still_open() {
    let scratch = scratch();
    ["trims-baseline.json", "trims-report.json"]
        .iter()
        .for_each(|it| copy_from_0_1_0(&scratch, it));
    let only = "--only override-padded,default-runs";
    let compare = || scratch.run("audit compare trims-report.json report.json");

    Audited::host(&scratch, "trims_the_id", &format!("{only} --baseline trims-baseline.json"))
        .exits(0);
    assert_has(&compare().ok(), "No check has changed.");

    Audited::run(&scratch, "--only override-padded --baseline trims-baseline.json", &[]).exits(1);
    let finished = compare();
    assert_eq!(finished.status.code(), Some(3));
    assert_has(&finished.stdout, "Newly untested:\n  default-runs: ");
    assert_has(&finished.stdout, "Mended:\n  override-padded: ");

    let reversed = scratch.run("audit compare report.json trims-report.json");
    assert_eq!(reversed.status.code(), Some(1));
    assert_has(&reversed.stdout, "Newly failing:\n  override-padded: ");
    assert_has(
        &broken(scratch.run("audit compare report.json trims-baseline.json")),
        "trims-baseline.json",
    );
}

#[test]
fn no_option_overwrites_a_baseline_by_mistake() {
    let (scratch, text) = (scratch(), r#"{"version": 2, "known": [{"note": "hours of work"},]}"#);
    scratch.write("known.json", text);
    for (line, why) in [
        ("--write-baseline known.json", "cannot use the baseline"),
        ("--baseline known.json --json ./known.json", "two options"),
    ] {
        assert_has(&broken(scratch.run(&format!("audit {line}"))), why);
        assert_eq!(scratch.read("known.json"), text);
    }
}

#[test]
#[ignore = "needs Kandev and unshare"]
fn the_baseline_that_0_1_0_wrote_for_kandev_still_passes() {
    in_loopback_namespace(|| {
        let (scratch, binaries) = (scratch(), tool("kandev"));
        copy_from_0_1_0(&scratch, "kandev-baseline.json");
        let kandev = ["--kandev", binaries.to_str().unwrap()];
        let listed = "default-read-once,default-wired-late,override-reads-no-default,\
                      override-no-inference,default-no-inference,denied-reads-nothing";
        let line = format!("--only {listed} --baseline kandev-baseline.json");
        assert_has(&Audited::run(&scratch, &line, &kandev).exits(0).stdout, "was retired");
    });
}
