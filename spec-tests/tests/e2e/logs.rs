//! What the log says, and what it never says.

use spec_tests::e2e::{
    Gate, Serving, ShellAgent, Signal, assert_has, assert_lacks, is_alive, signal, wait_until,
};
use utility_host::invocation::Reason;

use crate::{
    notes_manifest, peer_pid, run_notes, summarize, tree, with_notes, with_peer, write_plugin,
};

/// The log's lines about invocations, each without its time.
fn invocations(log: &str) -> Vec<&str> {
    let lines = log.lines().filter_map(|line| line.split_once(" invocation "));
    lines.map(|(_, fields)| fields.split_once(" time=").unwrap().0).collect()
}

#[test]
fn ac_07_each_invocation_has_one_line_and_a_cancelled_one_ends_its_agent() {
    let scratch = with_notes();
    let host = scratch.serve("");
    summarize(&host).ok();
    scratch.run("plugin config notes set agent_profile=b").ok();
    summarize(&host).ok();
    scratch.run("profile disable b").ok();
    summarize(&host).refused(503, "not eligible");

    let gate = Gate::new(&scratch);
    scratch.profile_with("b", "--replace", gate.option());
    scratch.run("profile enable b").ok();
    let request = host.webhook("notes", "summarize").begin("hello");
    let held = gate.arrival();
    drop(request);
    wait_until("the abandoned agent to end", || !is_alive(held.record.pid));

    scratch.run_with("plugin config notes set", &["agent_profile=x\ny"]).ok();
    summarize(&host).refused(503, "not found");
    assert_eq!(
        invocations(&host.stop()),
        [
            r#"plugin="notes" selection="default" profile="a" outcome="OK""#,
            r#"plugin="notes" selection="override" profile="b" outcome="OK""#,
            r#"plugin="notes" selection="override" profile="b" outcome="PROFILE_INELIGIBLE""#,
            r#"plugin="notes" selection="override" profile="b" outcome="CANCELLED""#,
            r#"plugin="notes" selection="override" profile="x\ny" outcome="PROFILE_NOT_FOUND""#,
        ]
    );
}

#[test]
fn r15_the_most_verbose_log_holds_no_prompt_answer_secret_or_configuration() {
    let scratch = with_peer();
    write_plugin(&scratch, "notes", &notes_manifest(), &run_notes());
    scratch.run("plugin install notes").ok();
    let host = scratch.serve("-vv --spares 0");
    let mut logs = String::new();
    let mut run = |line: &str| logs += &scratch.run(&format!("-vv {line}")).stderr;
    run("plugin config peer set api_token=marked-secret helper=marked-setting");

    // The last agent prints what it is sent, and quotes it in its error.
    let quotes = r#"echo "$line $API_KEY" >&2; fail 1 'marked-prompt marked-key'"#;
    let quotes = ShellAgent::default().on_prompt(quotes).script();
    let quotes = format!("sh {}", scratch.write("quotes", quotes));
    for agent in [
        "utility-host scripted-agent --echo",
        "utility-host scripted-agent --echo --fail crash",
        &quotes,
    ] {
        run(&format!("profile add a --replace --env API_KEY=marked-key -- {agent}"));
        let _ = host.webhook("notes", "summarize?q=marked-query").send("marked-prompt");
        host.webhook("peer", "invoke").header("X-Key", "marked-header").send("marked-prompt").ok();
        run("invoke marked-prompt");
        run("plugin call notes --webhook summarize --body marked-prompt");
    }
    signal(peer_pid(&host), Signal::KILL);
    wait_until("the crash", || scratch.listed("peer")["failures"] == 1);
    logs += &scratch.run("plugin list").ok();
    logs += &scratch.run("profile list --json").ok();
    let token = host.token.clone();
    logs += &host.stop();

    assert_eq!(invocations(&logs).len(), 12);
    assert_lacks(&logs, "marked");
    assert_lacks(&logs, &token);
}

/// Whether the test below must see a call end for this reason.
fn must_be_seen(reason: Reason) -> bool {
    use Reason::*;
    match reason {
        CapabilityMissing | NoDefault | ProfileNotFound | ProfileIneligible | Cancelled
        | DeadlineExceeded | Storage | Runner | QueueFull => true,
        // The core gives these, which cannot log, or there is no prompt yet or at all.
        TooManyOptions | NotWired | EmptyPrompt | InvalidRequest | TooLarge => false,
        // These come from the SDK, other hosts or other RPCs. `serve` stops a plugin before its calls.
        InvalidPreference | Misconfigured | Unsupported | Unavailable | Other | Exhausted => false,
    }
}

#[test]
fn r15_however_a_call_ends_its_prompt_is_in_no_log_error_or_stored_file() {
    const PROMPT: &str = "marked-prompt";
    let scratch = with_notes();
    let manifest = notes_manifest().replace("id: notes", "id: barred");
    write_plugin(
        &scratch,
        "barred",
        &manifest.replace("invoke: true", "invoke: false"),
        &run_notes(),
    );
    scratch.run("plugin install barred").ok();
    let gate = Gate::new(&scratch);
    let agent = |script: &str| scratch.profile_with("a", "--replace", script);
    let refusal = |host: &Serving, plugin: &str, prompt: &str| {
        assert_lacks(&host.webhook(plugin, "summarize").send(prompt).refused(503, ""), "marked");
    };

    // The host's own time limit passes while the agent starts, and while it has the prompt.
    let host = scratch.serve("-vv --timeout 300ms");
    for script in ["--start-delay 1h", "--echo --fail hang"] {
        agent(script);
        refusal(&host, "notes", PROMPT);
    }
    let mut log = host.stop();

    let host = scratch.serve("-vv --max-agents 1 --max-queued 0");
    let refused = || refusal(&host, "notes", PROMPT);
    agent("");
    host.webhook("notes", "summarize").send(PROMPT).ok();
    refusal(&host, "barred", PROMPT);
    refusal(&host, "notes", &(PROMPT.to_owned() + &" ".repeat((4 << 20) - PROMPT.len())));
    for how in ["error", "crash", "refusal", "max-tokens", "cancelled"] {
        agent(&format!("--echo --fail {how}"));
        refused();
    }
    for line in [
        "profile add a --replace -- false",
        "profile disable a",
        "profile remove a",
        "default clear",
    ] {
        scratch.run(line).ok();
        refused();
    }

    agent(gate.option());
    scratch.run("default set a").ok();
    let hold = || (host.webhook("notes", "summarize").begin(PROMPT), gate.arrival());
    let (abandoned, held) = hold();
    refused();
    drop(abandoned);
    wait_until("the abandoned agent to end", || !is_alive(held.record.pid));
    let _under_way_at_the_end = hold();
    scratch.write("home/settings.db", "damaged");
    refused();
    log += &host.stop();

    assert_lacks(&log, "marked");
    assert_lacks(&format!("{:?}", tree(&scratch.path("home"))), "marked");
    let reasons = Reason::ALL.iter().filter(|reason| must_be_seen(**reason));
    for outcome in reasons.map(|reason| reason.name()).chain(["OK"]) {
        assert_has(&log, &format!("outcome={outcome:?}"));
    }
}

#[test]
fn r15_a_secret_that_a_plugin_prints_as_it_fails_to_start_is_masked() {
    let scratch = with_peer();
    scratch.script("peer/peer", "cat ../../peer.config.yml >&2; exit 1");
    scratch.run("plugin install peer").ok();
    let two_lines = "password=marked-one\nmarked-two";
    scratch.run_with("plugin config peer set api_token=marked-secret", &[two_lines]).ok();
    let host = scratch.serve("-vv");
    let listing = scratch.run("plugin list").ok();
    assert_has(&listing, "api_token: ********");
    assert_lacks(&listing, "marked");
    let refusal = host.anonymous("GET", "peer", "inspect-public").send("");
    assert_lacks(&refusal.refused(503, "see `utility-host plugin list`"), "api_token");
    assert_lacks(&host.stop(), "api_token");
}
