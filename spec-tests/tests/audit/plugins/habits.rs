//! Habits that are planted in a running plugin, and the verdict on each.

use spec_tests::e2e::assert_has;
use utility_host::audit::listing;

use crate::{Audited, in_parallel, notes_manifest, with_plugin};

/// Each habit, and the check that it must miss. A quick audit finds these.
const COMMON: [(&str, &str); 14] = [
    ("blames_its_settings", "plugin-blame"),
    ("hides_the_cause", "plugin-failure-kinds"),
    ("avoids_a_profile_that_failed", "plugin-no-fallback"),
    ("logs_the_prompt", "plugin-log"),
    ("logs_on_a_failure", "plugin-log-on-failure"),
    ("logs_its_configuration", "plugin-log-configuration"),
    ("logs_the_summary", "plugin-log-answer"),
    ("stores_the_notes", "plugin-stored-text"),
    ("forgets_after_ten_requests", "plugin-preference"),
    ("trims_its_preference", "plugin-exact-preference"),
    ("stores_its_preference", "plugin-changed-preference"),
    ("passes_the_empty_text_on", "plugin-empty-preference"),
    ("reuses_its_last_read", "plugin-failed-read"),
    ("falls_back_when_missing", "plugin-refused-preference"),
];

/// The same, for habits that take a whole audit.
const RARE: [(&str, &str); 12] = [
    ("falls_back_on_a_rate_limit", "plugin-no-fallback"),
    ("falls_back_on_an_empty_answer", "plugin-no-fallback"),
    ("falls_back_later", "plugin-no-fallback"),
    ("replaces_a_missing_default", "plugin-no-fallback"),
    ("exits_on_empty_notes", "plugin-crash"),
    ("logs_the_start_of_the_notes", "plugin-log"),
    ("logs_to_a_file", "plugin-log"),
    ("reroutes_long_notes", "plugin-preference"),
    ("cuts_its_preference", "plugin-exact-preference"),
    ("takes_false_for_nothing", "plugin-wrong-type"),
    ("ignores_a_slow_disk", "plugin-failed-read"),
    ("hangs_on_a_failure", "plugin-reply"),
];

const GOOD: [&str; 5] = [
    "retries_the_same_profile",
    "logs_sizes_and_ids",
    "caches_its_configuration",
    "caches_summaries",
    "skips_empty_notes",
];

fn audit(habit: &str, options: &str) -> Audited {
    // Of all triggers, an event has the shortest time limit.
    let manifest = notes_manifest().replace("true", "true\n  events: [note.saved]");
    let trigger = if habit.starts_with("hangs") {
        "--event note.saved --quick"
    } else {
        "--webhook summarize"
    };
    let line = format!("plugin notes {trigger} --settle 200ms {options}");
    let scratch = with_plugin(&format!("{habit}+"), &manifest);
    let audited =
        Audited::run(&scratch, &line, &["--reply", "- Milk, and a question about Thursday"]);
    scratch.assert_nothing_left();
    audited
}

fn assert_found((habit, check): (&str, &str), options: &str) {
    let audited = audit(habit, &format!("--only {check} {options}"));
    let missed = [audited.with("fail"), audited.with("advisory")].concat();
    assert_eq!(missed.first(), Some(&check), "{habit}:\n{}", audited.stdout);
    assert_has(&audited.stdout, "To mend it: ");
}

#[test]
fn each_common_habit_misses_its_check() {
    in_parallel(COMMON.into(), |row| assert_found(row, "--quick"));
}

#[test]
#[ignore = "takes half a minute"]
fn each_rare_habit_misses_its_check() {
    in_parallel(RARE.into(), |row| assert_found(row, ""));
}

#[test]
#[ignore = "takes half a minute"]
fn a_good_habit_passes_every_check_and_leaves_none_untested() {
    for habit in GOOD {
        let audited = audit(habit, "").exits(0);
        assert_eq!(
            audited.with("pass").len(),
            audited.checks().len(),
            "{habit}:\n{}",
            audited.stdout
        );
    }
}

#[test]
fn a_crash_fails_and_shows_the_last_lines() {
    let audited = audit("exits_on_a_failure", "--quick --only plugin-crash").exits(1);
    assert_has(&audited.stdout, "exit status: 7");
    assert_has(&audited.stdout, "giving up: ");
}

#[test]
fn a_plugin_that_needs_its_optional_preference_is_told_to_require_it() {
    let audited = audit("needs_a_preference", "--quick --only plugin-absent-preference").exits(1);
    assert_has(&audited.stdout, "mark the selector as required");
}

#[test]
fn every_check_has_a_habit_that_misses_it() {
    let elsewhere = [
        // Above.
        "plugin-absent-preference",
        // In the gallery.
        "plugin-new-rpc",
        "plugin-new-rpc-for-default",
        "plugin-old-host",
        // In `plugins.rs` and `scenarios.rs`.
        "plugin-utility-agent-id",
        "plugin-every-selector",
        "plugin-scenario",
    ];
    let planted: Vec<_> = COMMON.iter().chain(&RARE).map(|row| row.1).chain(elsewhere).collect();
    for listed in listing().iter().filter(|it| it.subject == "plugin") {
        assert!(planted.contains(&listed.check.id), "{}", listed.check.id);
    }
}
