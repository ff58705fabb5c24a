//! The report files, and baselines.

mod baselines;
mod endings;

use serde_json::{Value, json};
use spec_tests::e2e::{Running, Scratch, assert_has, assert_lacks, tool};

use crate::{Audited, broken, notes_manifest, scratch, with_plugin};

#[test]
fn a_failure_shows_the_requirement_the_steps_and_what_happened() {
    let scratch = scratch();
    let line = "--only override-runs --seed 77 --junit junit.xml --html page.html";
    let audited = Audited::host(&scratch, "echoes_the_override", line).exits(1);
    let (junit, page) = (scratch.read("junit.xml"), scratch.read("page.html"));
    for text in [&audited.stdout, &junit, &page] {
        assert_has(text, "A call that names an eligible profile runs on that profile");
        assert_has(text, "make profile A the default");
        assert_has(text, "FailedPrecondition, and nothing runs");
        assert_has(text, "; profile A ran");
    }
    assert_has(&page, r#"<div class="row run"><span>profile A runs"#);
    assert_has(&junit, r#"tests="1""#);
    assert_has(&junit, r#"failures="1""#);
    assert_has(&page, "<dt>Seed</dt><dd>77</dd>");
    ["<script", "src=", "<link", "url(", "http:", "https:"]
        .iter()
        .for_each(|part| assert_lacks(&page, part));
}

#[test]
fn text_from_the_subject_stays_text() {
    let scratch = scratch();
    let hostile = "<script>]]>&\"\x1b[2J\0\npass\u{ffff}";
    let replies =
        [json!({"ok": {"name": hostile, "version": hostile}}), json!({"cannot": hostile})];
    let [started, cannot] = replies.map(|reply| reply.to_string().replace('\\', r"\\"));
    scratch.write("edits", format!("1c\\\n{started}\n/\"profiles\"/c\\\n{cannot}\n"));
    let line = "--only default-read-once --junit junit.xml --html page.html";
    let driver = "utility-host audit driver | sed -u -f edits";
    let audited = Audited::run(&scratch, line, &["--driver", driver]).exits(3);

    assert_eq!(audited.report["subject"]["name"], hostile);
    assert_has(&audited.stdout, r#"SKIPPED <script>]]>&"\u{1b}[2J\u{0}\npass"#);
    assert_lacks(&audited.stdout, "\x1b");
    let (junit, page) = (scratch.read("junit.xml"), scratch.read("page.html"));
    ["<script", "]]>", "\x1b", "\0", "\u{ffff}"].iter().for_each(|part| assert_lacks(&junit, part));
    assert_has(&junit, "&lt;script&gt;");
    assert_lacks(&page, "<script");
    assert_has(&page, "&#60;script&#62;");
}

/// Audits the plugin in `notes` against a baseline of these entries.
fn against(scratch: &Scratch, known: &[(&str, &str)]) -> Audited {
    let known = known.iter().map(|(check, status)| json!({"check": check, "status": status}));
    scratch
        .write("known.json", json!({"version": 1, "known": Value::from_iter(known)}).to_string());
    let only = "--only plugin-preference,plugin-log --junit junit.xml";
    Audited::notes(scratch, &format!("--webhook summarize --quick {only} --baseline known.json"))
}

#[test]
fn a_baseline_accepts_exactly_what_it_lists() {
    let scratch = with_plugin("ignores_its_preference", &notes_manifest());
    let failure = ("plugin-preference", "fail");
    against(&scratch, &[]).exits(1);
    // An entry for a check that `--only` left out is neither right nor wrong.
    let accepted = against(&scratch, &[failure, ("plugin-old-host", "fail")]).exits(0);
    assert_eq!(accepted.verdicts()[1], "fail");
    assert_lacks(&scratch.read("junit.xml"), "<failure");

    for (stale, why) in [
        (("plugin-log", "fail"), "is now pass"),
        (("plugin-preference", "skipped"), "is now fail"),
        (("plugin-lag", "fail"), "names no check"),
    ] {
        assert_has(&against(&scratch, &[failure, stale]).exits(1).stdout, why);
        assert_has(&scratch.read("junit.xml"), why);
    }
}

#[test]
fn a_written_baseline_accepts_failures_and_gaps_until_they_are_mended() {
    let scratch = with_plugin("ignores_a_failed_read", &notes_manifest());
    Audited::notes(&scratch, "--webhook summarize --quick --write-baseline known.json").exits(0);
    // As an editor on Windows saves it.
    let text = scratch.read("known.json").replace('\n', "\r\n");
    scratch.write("known.json", format!("\u{feff}{text}"));
    Audited::notes(&scratch, "--webhook summarize --quick --baseline known.json").exits(0);
    scratch.script("notes/notes", &format!("exec {:?} +", env!("CARGO_BIN_EXE_plugin-subject")));
    Audited::notes(&scratch, "--webhook summarize --quick --baseline known.json").exits(1);

    let only = "--only default-runs,downgrade-override";
    Audited::host(&scratch, "old", &format!("{only} --write-baseline gaps.json")).exits(0);
    assert_has(&scratch.read("gaps.json"), "predates the contract");
    Audited::host(&scratch, "old", &format!("{only} --baseline gaps.json")).exits(0);
}

#[test]
fn a_baseline_that_cannot_be_used_stops_the_audit() {
    let scratch = scratch();
    for (text, why) in [
        (r#"{"version": 3, "entries": {}}"#, "version 3"),
        (r#"{"version": 1, "known": [{"check": "x", "status": "pass"}]}"#, "not fail, advisory or"),
        (r#"{"version": 2, "known": [{"check": "x", "status": "fail"}]}"#, "needs a finding"),
        (r#"{"version": 1, "knwon": []}"#, "unknown field `knwon`"),
        ("", "line 1"),
    ] {
        scratch.write("known.json", text);
        assert_has(&broken(scratch.run("audit --baseline known.json")), why);
    }
    assert_has(&broken(scratch.run("audit --baseline absent.json")), "No such file");
}

#[test]
fn a_report_that_cannot_be_written_fails_the_run_and_stops_no_other() {
    let scratch = scratch();
    scratch.write("no", "a file, where a folder should be");
    let finished = scratch.run("audit --only default-runs --json no/such.json --html page.html");
    assert_eq!(finished.status.code(), Some(2));
    assert_has(&finished.stderr, "no/such.json");
    assert_has(&scratch.read("page.html"), "default-runs");
}

#[test]
fn a_report_replaces_its_file_whole_or_takes_standard_output() {
    let scratch = scratch();
    scratch.write("kept/old.md", "yesterday");
    std::fs::hard_link(scratch.path("kept/old.md"), scratch.path("being-read.md")).unwrap();
    std::os::unix::fs::symlink("kept/old.md", scratch.path("link.md")).unwrap();
    let line = "audit --only default-runs --json - --html new/folder/page.html --markdown link.md";
    let finished = scratch.run(line);
    assert_has(&finished.stderr, "Result: pass.");
    assert_eq!(finished.json()["result"], "pass");
    assert_has(&scratch.read("new/folder/page.html"), "default-runs");
    assert_has(&scratch.read("kept/old.md"), "1 passed");
    assert_eq!(scratch.read("being-read.md"), "yesterday");
    assert_has(&broken(scratch.run("audit --json - --markdown -")), "two options");
}

#[test]
fn only_takes_a_rule_and_skip_takes_from_it() {
    let scratch = scratch();
    let listed = scratch.run("audit list --json").json();
    let of_rule = listed.as_array().unwrap().iter().filter(|check| {
        check["subject"] == "host" && check["rules"].as_array().unwrap().contains(&json!(4))
    });
    let ids = Vec::from_iter(of_rule.map(|check| check["id"].as_str().unwrap()));
    let line = format!("--only R4 --skip {}", ids[1..].join(","));
    assert_eq!(Audited::run(&scratch, &line, &[]).exits(0).with("pass"), ids[..1]);
}

#[test]
#[ignore = "needs Python and junitparser"]
fn junitparser_reads_the_counts_the_times_and_the_result() {
    let scratch = scratch();
    let junitparser = |arguments: &[&str]| {
        let mut python = scratch.program("python3");
        python.env("PYTHONPATH", tool("junit")).args(["-m", "junitparser"]).args(arguments);
        Running::start(&mut python).finish()
    };
    let only = "--only override-padded,default-runs,wire-survival --junit junit.xml";
    Audited::host(&scratch, "trims_the_id", only).exits(1);
    // It works out these totals from the cases.
    let merged = junitparser(&["merge", "junit.xml", "-"]).ok();
    assert_has(&merged, r#"<testsuites tests="3" failures="1" errors="0" skipped="0" time=""#);
    let written = scratch.read("junit.xml");
    let is_timed = |line: &&str| line.contains(" time=") && !line.contains(r#" time="0.000""#);
    let timed = |tag| written.lines().filter(is_timed).filter(|it| it.contains(tag)).count();
    assert_eq!(["<testsuite ", "<testcase "].map(timed), [3, 3], "{written}");
    assert!(!junitparser(&["verify", "junit.xml"]).status.success());

    Audited::host(&scratch, "trims_the_id", &format!("{only} --write-baseline known.json"))
        .exits(0);
    junitparser(&["verify", "junit.xml"]).ok();
    broken(scratch.run("audit --driver false --junit junit.xml"));
    assert_has(
        &junitparser(&["merge", "junit.xml", "-"]).ok(),
        r#"<testsuites tests="1" failures="0" errors="1""#,
    );
}
