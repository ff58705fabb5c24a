//! Which faulty host each check is there to catch.

/// Each line has a host of `subject.rs`, and the checks that it must fail when they run alone.
const FAULTS: &str = "
    forgets_the_empty_override          default-runs default-empty-override
    remembers_an_override               default-after-override default-after-refusal
    ignores_the_model                   default-model override-model
    reads_the_default_twice             default-read-once
    captures_dependencies               default-wired-late
    always_uses_the_default             override-runs
    echoes_the_override                 override-runs
    lowers_the_id                       override-runs
    keeps_the_first_override            override-each-call
    shares_an_override_in_flight        override-at-once
    leaks_variables                     override-own-variables
    ignores_an_edit                     override-edited
    needs_a_default                     override-no-default override-bad-default
    reads_the_default_on_an_override    override-unreadable-default override-reads-no-default
    never_enables                       override-enabled-again
    takes_the_first_profile_id          override-repeated-field
    routes_by_configuration             config-agent-profile config-stale
    migrates_a_utility_agent_id         config-utility-agent
    routes_by_any_property              config-other-selector config-plain-property
    prefers_the_saved_profile           config-against-override
    falls_back_to_configuration         config-no-fallback
    saves_to_the_default                config-of-another
    needs_the_configuration             config-unreadable
    routes_by_the_manifest              manifest-selectors
    migrates_markers                    record-markers
    replaces_a_bad_override             override-missing
    ignores_a_deletion                  override-deleted default-deleted
    never_disables                      override-disabled default-disabled
    ignores_the_kind                    override-in-workspace override-passthrough override-no-inference
    ignores_the_kind                    default-in-workspace default-passthrough default-no-inference
    trims_the_id                        override-blank override-padded
    ignores_case                        override-near-miss
    drops_a_damaged_profile_id          override-not-utf8
    drops_a_profile_id_of_another_type  override-wrong-wire-type
    rewords_errors                      override-wording default-wording denied-wording
    misreports_an_unset_default         default-unset
    replaces_a_bad_default              default-cleared default-missing
    stores_only_the_first_default       default-stays-cleared change-survives-restart
    skips_permission                    denied-default denied-override
    grants_by_omission                  denied-undeclared
    ignores_an_upgrade                  denied-after-upgrade
    old_rpc_skips_permission            denied-old-rpc
    checks_permission_late              denied-before-resolving denied-before-storage denied-reads-nothing
    takes_a_selector_as_a_grant         denied-with-selector
    falls_back_after_a_failure          agent-error agent-crash agent-start agent-rate-limit agent-unusable
    blames_configuration                failure-kinds
    flattens_statuses                   deadline
    outlives_a_cancellation             cancellation
    calls_a_deadline_cancelled          deadline
    ignores_the_deadline                deadline
    hides_a_storage_failure             storage-default
    hides_unreadable_profiles           storage-profiles
    quotes_the_prompt                   error-holds-no-prompt
    ignores_the_stop_reason             answer-cut-short answer-refused answer-abandoned
    caches_the_default                  change-next-call
    caches_an_unset_default             change-from-unset random-sequences
    takes_an_override_for_the_default   change-spares-override
    follows_the_default_in_flight       change-in-flight clear-in-flight
    fails_when_the_default_changes      change-in-flight-override
    ignores_a_save                      preference-saved save-restarts
    ignores_an_empty_save               preference-cleared
    fills_an_empty_preference           preference-empty
    loses_a_configuration_at_a_restart  preference-reloaded
    knows_one_selector                  preference-any-name
    shares_a_configuration              preference-own
    drops_a_stale_preference            preference-kept
    hides_an_unreadable_configuration   preference-unreadable
    aliases_the_new_rpc                 downgrade-override
    runs_then_refuses                   downgrade-no-override
    serves_an_unknown_rpc               downgrade-unknown-rpc
    drops_the_old_rpc                   old-rpc-default
    old_rpc_reads_configuration         old-rpc-ignores-config old-rpc-no-default
    old_rpc_honours_field_2             old-rpc-no-override
    runs_twice                          one-run
    trims_the_prompt                    prompt-white-space
    strips_control_characters           prompt-any-text
    cuts_the_prompt                     prompt-large
    caches_answers                      prompt-repeated
    fills_an_empty_prompt               prompt-empty
    passes_commands_on                  prompt-slash
    normalizes_line_ends                answer-intact
    cuts_the_answer                     answer-large
    trims_the_answer                    answer-edges
    honours_a_cwd_field                 directory
    reuses_a_session                    new-session
    leaves_a_task                       nothing-created
    logs_the_prompt                     log-holds-no-prompt
    logs_the_configuration              log-holds-no-config
    stores_the_prompt                   files-hold-no-prompt
    copies_an_agents_output             agent-output
    runs_an_ended_call_again            no-late-run
";

/// Each fault's name, with the ID of a check that it must fail.
pub fn with_checks() -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = FAULTS.lines().filter_map(|line| line.trim().split_once(' '));
    lines.flat_map(|(fault, checks)| checks.split_whitespace().map(move |check| (fault, check)))
}
