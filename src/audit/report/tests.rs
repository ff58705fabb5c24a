//! Baselines, comparisons and formats, on written reports.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::Outcome::{Fail, Incomplete, Pass};
use super::{
    AgentSpan, Baseline, CheckResult, Comparison, Evidence, Exploration, Findings, Outcome, Report,
    Reproduced, SavedReport, Span, Status, Subject, timeline,
};
use crate::audit::listing;

const CASE: &str = "a profile ran that must not (.4); with another case";
const WILDCARD: &str = "a profile ran that must not (.4); with a wildcard";
const NEAR_MISS: &str = "override-near-miss";
const GENERATED: &str = "random-sequences";

fn passed(id: &str) -> CheckResult {
    CheckResult::new(&listing().iter().find(|it| it.check.id == id).expect(id).check)
}

fn found(id: &str, finding: &str) -> CheckResult {
    let mut result = CheckResult { finding: Some(finding.into()), ..passed(id) };
    result.replay = Some(format!("replay {finding}"));
    result.miss();
    result
}

fn by_chance(id: &str, finding: &str) -> CheckResult {
    CheckResult { intermittent: true, ..found(id, finding) }
}

fn skipped(id: &str) -> CheckResult {
    CheckResult { status: Status::Skipped, reason: Some("no means".into()), ..passed(id) }
}

/// Of a whole audit, in which every other check has passed.
fn report<const N: usize>(results: [CheckResult; N]) -> Report {
    let mut checks = Vec::from(results);
    let is_plugin = checks.iter().any(|it| it.id.starts_with("plugin-"));
    let kind = if is_plugin { "plugin" } else { "host" };
    for listed in listing().iter().filter(|it| it.subject == kind) {
        if !checks.iter().any(|it| it.id == listed.check.id) {
            checks.push(CheckResult::new(&listed.check));
        }
    }
    let subject = Subject { kind, name: "subject".into(), version: "1".into() };
    let (seed, notes, left_out, exploration) = Default::default();
    let findings = Findings { subject, seed, notes, checks, left_out, exploration };
    Report::new(findings, SystemTime::now(), false)
}

fn strict(mut report: Report) -> Report {
    report.strict = true;
    report.conclude();
    report
}

fn file(version: u32, known: Value) -> Baseline {
    Baseline::parse(&json!({"version": version, "known": known}).to_string()).unwrap()
}

fn written(mut report: Report) -> Baseline {
    let text = serde_json::to_string(&Baseline::default().updated(&mut report)).unwrap();
    Baseline::parse(&text).unwrap()
}

/// The result, and how many entries are stale.
fn gate(baseline: &Baseline, mut report: Report) -> (Outcome, usize) {
    baseline.apply(&mut report);
    (report.result, report.stale_baseline.len())
}

#[test]
fn an_entry_accepts_its_finding_under_any_check_and_no_other_finding() {
    let baseline = written(report([by_chance(GENERATED, CASE), found(NEAR_MISS, CASE)]));
    let with = |other| gate(&baseline, report([found(NEAR_MISS, CASE), other]));
    assert_eq!(with(passed(GENERATED)), (Pass, 0));
    assert_eq!(with(found("override-padded", CASE)), (Pass, 0));
    assert_eq!(with(found(NEAR_MISS, WILDCARD)), (Fail, 0));
    assert_eq!(with(by_chance(GENERATED, WILDCARD)), (Fail, 0));
    assert_eq!(gate(&baseline, report([found(NEAR_MISS, WILDCARD)])), (Fail, 1));
    assert_eq!(gate(&baseline, report([by_chance(GENERATED, CASE)])), (Fail, 1));
    assert_eq!(gate(&baseline, report([])), (Fail, 1));
}

#[test]
fn a_seed_that_misses_an_intermittent_finding_neither_fails_nor_drops_its_entry() {
    for check in [GENERATED, "wire-decoding", "log-holds-no-prompt"] {
        let baseline = written(report([by_chance(check, CASE)]));
        assert_eq!(gate(&baseline, report([])), (Pass, 0));
        let rewritten = baseline.updated(&mut report([]));
        assert_eq!(gate(&rewritten, report([by_chance(GENERATED, CASE)])), (Pass, 0));
    }
}

#[test]
fn a_plugins_finding_is_accepted_only_in_its_own_check() {
    let leak = |id| found(id, "logged it when all goes well");
    let baseline = written(report([leak("plugin-log")]));
    assert_eq!(gate(&baseline, report([leak("plugin-log")])), (Pass, 0));
    let worse = report([leak("plugin-log"), leak("plugin-log-configuration")]);
    assert_eq!(gate(&baseline, worse), (Fail, 0));
}

#[test]
fn strict_fails_each_advisory_that_is_not_waived() {
    let wording = |id| found(id, "an error had other words");
    let one = || report([wording("override-wording")]);
    assert_eq!(gate(&written(one()), one()), (Pass, 0));
    assert_eq!(gate(&written(one()), strict(one())), (Fail, 0));
    assert!(strict(one()).to_junit().unwrap().contains("<failure"));

    let by_hand = file(2, json!([{"check": "override-wording", "status": "advisory"}]));
    for waiver in [written(strict(one())), by_hand] {
        let waiver = waiver.updated(&mut one());
        assert_eq!(gate(&waiver, strict(one())), (Pass, 0));
        let two = report([wording("override-wording"), wording("default-wording")]);
        assert_eq!(gate(&waiver, strict(two)), (Fail, 0));
        assert_eq!(gate(&waiver, report([])), (Fail, 1));
    }
}

#[test]
fn a_gap_is_accepted_until_its_check_runs() {
    let baseline = written(report([skipped("default-read-once")]));
    assert_eq!(gate(&baseline, report([skipped("default-read-once")])), (Pass, 0));
    let two = report([skipped("default-read-once"), skipped("default-runs")]);
    assert_eq!(gate(&baseline, two), (Incomplete, 0));
    assert_eq!(gate(&baseline, report([])), (Fail, 1));
}

#[test]
fn notes_survive_a_rewrite_and_show_in_every_format() {
    let open = || {
        let advisory = found("override-wording", "other words");
        report([found(NEAR_MISS, CASE), skipped("default-read-once"), advisory])
    };
    for (version, finding) in [(1, None), (2, Some(CASE))] {
        let known = json!([
            {"check": NEAR_MISS, "status": "fail", "finding": finding, "note": "ticket 1"},
            {"check": "default-read-once", "status": "skipped", "note": "ticket 2"},
            {"check": "override-wording", "status": "advisory", "note": "ticket 3"},
        ]);
        let (baseline, mut report) = (file(version, known).updated(&mut open()), open());
        baseline.apply(&mut report);
        assert_eq!((baseline_version(&baseline), report.result), (2, Pass));
        let json = serde_json::to_string(&report).unwrap();
        for text in
            [json, report.to_junit().unwrap(), report.to_html().unwrap(), report.to_markdown()]
        {
            (1..=3).for_each(|n| assert!(text.contains(&format!("ticket {n}")), "{n} in {text}"));
        }
    }
}

fn baseline_version(baseline: &Baseline) -> u64 {
    serde_json::to_value(baseline).unwrap()["version"].as_u64().unwrap()
}

#[test]
fn version_1_accepts_what_only_the_audit_has_changed() {
    let entry = |check, status| json!({"check": check, "status": status});
    let baseline = file(
        1,
        json!([
            entry(NEAR_MISS, "fail"),
            entry("override-padded", "fail"),
            entry(GENERATED, "fail"),
            entry("old-rpc-documented", "skipped"),
            entry("default-read-once", "skipped"),
        ]),
    );
    let with = |other| gate(&baseline, report([found(NEAR_MISS, CASE), other]));
    assert_eq!(with(found("default-runs", CASE)), (Pass, 0));
    assert_eq!(with(found("wire-malformed", "the same criterion")), (Pass, 0));
    assert_eq!(with(found("wire-decoding", "the same cause in other words")), (Pass, 0));
    assert_eq!(with(skipped("wire-survival")), (Pass, 0));
    assert_eq!(
        with(CheckResult { status: Status::Inapplicable, ..skipped("default-read-once") }),
        (Pass, 0)
    );

    assert_eq!(with(found("override-missing", WILDCARD)), (Fail, 0));
    assert_eq!(with(found("wire-survival", "another criterion")), (Fail, 0));
    assert_eq!(with(found("default-read-once", "read twice")), (Fail, 1));
    assert_eq!(with(skipped("default-runs")), (Incomplete, 0));
    let new =
        [found(NEAR_MISS, CASE), by_chance(GENERATED, WILDCARD), found("default-runs", WILDCARD)];
    assert_eq!(gate(&baseline, report(new)), (Fail, 0));
    assert_eq!(gate(&baseline, report([])), (Fail, 2));
}

#[test]
fn a_comparison_goes_by_findings() {
    let saved =
        |report: Report| SavedReport::parse(&serde_json::to_string(&report).unwrap()).unwrap();
    let earlier = saved(report([
        found(NEAR_MISS, CASE),
        by_chance(GENERATED, "rare"),
        found("one-run", "twice"),
    ]));
    let compare = |later| Comparison::new(&earlier, &saved(later)).unwrap();

    let changed = compare(report([found(NEAR_MISS, WILDCARD), skipped("one-run")]));
    let change = |check, what| json!([{"checks": [check], "what": what}]);
    let expected = json!({
        "newly_failing": change(NEAR_MISS, WILDCARD), "new_advisories": [],
        "newly_untested": change("one-run", "no means"), "mended": change(NEAR_MISS, CASE),
        "not_seen_again": change(GENERATED, "rare"),
    });
    assert_eq!((serde_json::to_value(&changed).unwrap(), changed.result()), (expected, Fail));
    assert_eq!(
        compare(report([found(NEAR_MISS, CASE), by_chance(GENERATED, CASE)])).result(),
        Pass
    );
    assert_eq!(compare(report([skipped("default-runs")])).result(), Incomplete);
    assert!(Comparison::new(&earlier, &saved(report([passed("plugin-log")]))).is_err());
}

#[test]
fn markdown_keeps_foreign_text_in_code_and_stays_short() {
    let mut failure = found(NEAR_MISS, "<b>*x*</b>");
    failure.steps = vec![Evidence::judged("call", "a", "```\n# @all", false); 500];
    let mut report = report([failure]);
    report.subject.name = "`@all\n# x".into();
    let text = report.to_markdown();
    assert!(text.starts_with("### Audit of `` `@all # x 1 ``: fail\n"), "{text}");
    assert!(text.contains(r"\<b\>\*x\*\</b\>") && text.contains("\n````text\n"), "{text}");
    assert!(!text.contains("\n# ") && text.lines().count() < 50, "{text}");
}

#[test]
fn the_page_and_the_summary_show_a_cause_once_with_its_advice_and_what_was_explored() {
    let race = |id| CheckResult {
        advice: Some("take the lock".into()),
        reproduced: Some(Reproduced { times: 2, tries: 9 }),
        ..found(id, CASE)
    };
    let inapplicable =
        CheckResult { status: Status::Inapplicable, ..skipped("default-no-inference") };
    let mut report = report([race(NEAR_MISS), race("override-padded"), inapplicable]);
    report.notes.push("a remark".into());
    let (calls, scenarios, dimensions, dimension_pairs_covered, dimension_pairs, value_pairs) =
        (7, 1, 2, 1, 1, 4);
    let (unseen, guide) = (vec!["the moon".into()], Some("<h1>Moving".into()));
    report.exploration = Some(Exploration {
        calls,
        scenarios,
        dimensions,
        dimension_pairs_covered,
        dimension_pairs,
        value_pairs,
        unseen,
        guide,
    });
    let page = report.to_html().unwrap();
    assert!(page.contains("&#60;h1&#62;Moving"));
    for text in [page, report.to_markdown()] {
        assert_eq!(text.matches(&format!("replay {CASE}")).count(), 1);
        for part in
            ["take the lock", "2 of 9 tries", "no means", "a remark", "Judged 7 calls", "the moon"]
        {
            assert!(text.contains(part), "{part} in {text}");
        }
    }
}

#[test]
fn the_timeline_keeps_the_order_of_events_however_close_they_are() {
    let step = |start, end, runs| Evidence {
        span: Some(Span { start, end, runs }),
        ..Evidence::done("step")
    };
    let run = AgentSpan { profile: "A".into(), start: 0.001, end: 9.0 };
    let bars = timeline::bars(&[step(0.0, 9.0, vec![run]), step(0.002, 0.003, Vec::new())]);
    let places = Vec::from_iter(bars.iter().map(|bar| (bar.left, bar.width)));
    assert_eq!(places, [(0.0, 100.0), (25.0, 75.0), (50.0, 25.0)]);
}
