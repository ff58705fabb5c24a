//! Sound hosts pass, whatever they do within the words of the criteria.

use spec_tests::e2e::{assert_has, assert_lacks, repository};

use crate::{Audited, in_parallel, scratch};

/// Hosts of `subject.rs`, each with its exit code. A driver that lacks operations leaves gaps.
const VARIANTS: [(&str, i32); 11] = [
    ("uses_other_codes", 0),
    ("queues_for_one_agent", 0),
    ("refuses_a_second_agent", 0),
    ("starts_no_agent_ahead", 0),
    ("starts_many_agents_ahead", 0),
    ("retries_on_the_same_profile", 0),
    ("numbers_profiles", 0),
    ("gives_uuids", 0),
    ("keeps_the_first_package_of_a_version", 0),
    ("version_1", 0),
    ("basic_operations", 3),
];

/// Audits each variant on each seed, with these further options.
fn all_pass(variants: &[(&str, i32)], seeds: u32, options: &str) {
    let cases = (1..=seeds).flat_map(|seed| variants.iter().map(move |variant| (seed, *variant)));
    let failures = in_parallel(cases.collect(), |(seed, (name, code))| {
        let audited = Audited::host(&scratch(), name, &format!("--seed {seed} {options}"));
        let is_passed = audited.code == code && audited.with("advisory").is_empty();
        (!is_passed).then(|| format!("{name}, with seed {seed}:\n{}", audited.stdout))
    });
    let failures: String = failures.into_iter().flatten().collect();
    assert!(failures.is_empty(), "{failures}");
}

/// The subject serves a name that it does not know as the reference, which would pass too.
#[test]
fn the_subject_knows_each_variant() {
    let sources = ["subject.rs", "subject/requests.rs", "subject/runners.rs"];
    let read = |file| std::fs::read_to_string(repository("spec-tests/tests/audit").join(file));
    let source = sources.map(|file| read(file).unwrap()).concat();
    VARIANTS.iter().for_each(|(name, _)| assert!(source.contains(&format!("{name:?}")), "{name}"));
}

#[test]
#[ignore = "runs an audit for each"]
fn each_sound_variant_passes() {
    all_pass(&VARIANTS, 1, "--calls 60");
}

#[test]
fn a_second_package_of_a_version_is_judged_only_if_the_host_runs_it() {
    let line = "--replay call,install-refused-same_version,call";
    let judged = |name| Audited::host(&scratch(), name, line).stdout;
    assert_has(&judged("reference"), "Judged 2 calls");
    let kept = judged("keeps_the_first_package_of_a_version");
    assert_has(&kept, "the host ignores a second package of one version");
    assert_lacks(&kept, "FAIL");
}

#[test]
fn a_driver_may_go_on_or_end_when_its_host_refuses_a_damaged_upgrade() {
    let line = "--replay call,install-refused-damaged,call";
    assert_has(&Audited::host(&scratch(), "reference", line).exits(0).stdout, "Judged 2 calls");
    let driver = r#"utility-host audit driver | while read -r reply; do
        case $reply in '{"error"'*) kill 0 ;; esac; printf '%s\n' "$reply"; done"#;
    let ended = Audited::run(&scratch(), line, &["--driver", driver]);
    assert_has(&ended.stdout, "the driver ends at a refused upgrade");
    assert_lacks(&ended.stdout, "FAIL");
}

/// `AUDIT_SEEDS` and `AUDIT_CALLS` set its size. Four audits at once keep two cores busy.
#[test]
#[ignore = "takes hours"]
fn long_search_for_a_seed_that_fails_the_reference_or_a_sound_variant() {
    let count = |name, usual| std::env::var(name).map_or(usual, |it| it.parse().unwrap());
    let calls = count("AUDIT_CALLS", utility_host::audit::host::DEFAULT_CALLS);
    let variants = [&[("reference", 0)], &VARIANTS[..]].concat();
    all_pass(&variants, count("AUDIT_SEEDS", 100), &format!("--calls {calls}"));
}
