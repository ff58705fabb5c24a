//! Spare agents, and their races with the operator.

use std::fs;
use std::sync::Arc;

use async_trait::async_trait;
use spec_tests::e2e::{
    Gate, Response, Scratch, Serving, ShellAgent, Signal, eventually, is_alive, signal, wait_until,
};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::spawn_blocking;
use utility_host::host::Home;
use utility_host::host::runner::{AcpRunner, Limits};
use utility_host::invocation::{DefaultSource, Error, ProfileId, Runner};

use super::{HOST, home_with_notes, open_session, shell_profile};

fn agents(scratch: &Scratch) -> Vec<u32> {
    let processes = scratch.processes().into_iter();
    processes
        .filter(|(_, line)| line.starts_with("utility-host scripted-agent"))
        .map(|p| p.0)
        .collect()
}

fn only_agent(scratch: &Scratch) -> u32 {
    eventually("exactly one agent", || <[u32; 1]>::try_from(agents(scratch)).ok())[0]
}

fn summarize(host: &Serving) -> Response {
    host.webhook("notes", "summarize").send("notes")
}

/// The label and process of the one agent that has had a prompt.
fn served_by(scratch: &Scratch) -> (String, u32) {
    let [record] = scratch.take_records().try_into().expect("exactly one prompt");
    (record.label, record.pid)
}

fn serve_with_default(options: &str) -> (Scratch, Serving) {
    let scratch = home_with_notes(&["notes"]);
    scratch.profile("a");
    scratch.run("default set a").ok();
    let host = scratch.serve(options);
    (scratch, host)
}

#[test]
fn ac_12_a_spare_serves_one_prompt_and_is_replaced() {
    let (scratch, host) = serve_with_default("");
    for _ in 0..3 {
        let spare = only_agent(&scratch);
        assert_eq!(summarize(&host).ok(), "from a");
        assert_eq!(served_by(&scratch), ("a".into(), spare));
        wait_until("the used agent to end", || !is_alive(spare));
    }
    host.stop();
    scratch.assert_nothing_left();
}

#[test]
fn ac_02_r09_a_spare_never_serves_after_its_profile_was_touched() {
    let (scratch, host) = serve_with_default("");
    let changes: [&dyn Fn(); 3] = [
        &|| scratch.profile_with("a", "--replace --env EDITED=1", ""),
        &|| {
            scratch.run("profile disable a").ok();
            scratch.run("profile enable a").ok();
        },
        &|| {
            scratch.run("profile remove a").ok();
            scratch.profile_with("a", "--env EDITED=1", "");
        },
    ];
    for change in changes {
        let stale = only_agent(&scratch);
        change();
        assert_eq!(summarize(&host).ok(), "from a");
        let (_, pid) = served_by(&scratch);
        assert_ne!(pid, stale);
        wait_until("both agents to end", || !is_alive(stale) && !is_alive(pid));
    }
}

#[test]
fn ac_05_ac_08_a_spare_does_not_stand_in_for_the_settings() {
    let (scratch, host) = serve_with_default("");
    scratch.profile("b");
    only_agent(&scratch);
    scratch.run("default set b").ok();
    assert_eq!(summarize(&host).ok(), "from b");
    scratch.run("profile disable b").ok();
    summarize(&host).refused(503, "is not eligible");
    assert_eq!(scratch.ran(), ["b"]);
    wait_until("b's spare to end", || {
        !scratch.processes().iter().any(|(_, line)| line.contains("--label b"))
    });
}

/// Makes a call whose agent, a spare or not, is still starting while `change` runs.
fn call_racing(change: impl Fn(&Scratch), check: impl Fn(Response, Vec<String>)) {
    for options in ["--spares 0", "--spares 1"] {
        let scratch = home_with_notes(&["notes"]);
        let (waiting, go) = (scratch.path("waiting"), scratch.path("go"));
        let start =
            format!("touch {waiting:?}; until [ -e {go:?} ]; do sleep 0.01; done; exec $agent");
        shell_profile(&scratch, "slow", &start);
        scratch.run("default set slow").ok();
        let host = scratch.serve(options);
        let mut starts = 1;
        if options.ends_with('1') {
            wait_until("the spare to be starting", || waiting.exists());
            // Once the call has taken that spare, the host starts another for the default.
            starts = 2;
        }

        let call = host.webhook("notes", "summarize").begin("notes");
        wait_until("the call to have an agent", || {
            let folders = scratch.temporary_files().len();
            waiting.exists() && folders == 1 + starts
        });
        change(&scratch);
        scratch.write("go", "");
        check(Response::read(call), scratch.ran());
    }
}

#[test]
fn ac_05_r09_a_disable_while_the_agent_starts_stops_the_prompt() {
    let disable = |scratch: &Scratch| drop(scratch.run("profile disable slow").ok());
    call_racing(disable, |reply, ran| {
        reply.refused(503, r#"FailedPrecondition: agent profile "slow" is not eligible"#);
        assert_eq!(ran, [""; 0]);
    });
}

#[test]
fn r09_an_edit_while_the_agent_starts_sends_the_prompt_to_the_new_definition() {
    let edit = |scratch: &Scratch| scratch.profile_with("slow", "--replace", "--echo");
    call_racing(edit, |reply, ran| {
        assert_eq!(reply.ok(), "from slowSummarise these notes:\n\nnotes");
        assert_eq!(ran, ["slow"]);
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn ac_07_r09_a_dead_or_frozen_spare_is_replaced_under_the_same_profile() {
    for (wrapper, harm) in [
        ("exec $agent", Signal::KILL),
        ("exec $agent", Signal::STOP),
        // The wrapper outlives the agent, and keeps both pipes open.
        ("$agent; exec sleep 600", Signal::KILL),
    ] {
        let scratch = home_with_notes(&["notes"]);
        shell_profile(&scratch, "a", wrapper);
        scratch.run("default set a").ok();
        let host = scratch.serve("");
        // A first call, so that the spare to be harmed is one that the host has seen work.
        assert_eq!(summarize(&host).ok(), "from a");
        let (_, first) = served_by(&scratch);
        wait_until("the used agent to end", || !is_alive(first));
        let spare = only_agent(&scratch);
        wait_until("the spare to have its session", || has_answered_twice(spare));

        signal(spare, harm);
        assert_eq!(summarize(&host).ok(), "from a");
        assert_ne!(served_by(&scratch).1, spare);
    }
}

#[test]
fn ac_07_r09_a_spare_that_is_taken_as_it_starts_and_then_dies_is_replaced() {
    let scratch = home_with_notes(&["notes"]);
    let (once, go) = (scratch.path("once"), scratch.path("go"));
    let first = format!("until [ -e {go:?} ]; do sleep 0.01; done; {}", open_session());
    shell_profile(&scratch, "a", &format!("mkdir {once:?} || exec $agent; {first}"));
    scratch.run("default set a").ok();
    let host = scratch.serve("");
    wait_until("the spare to be starting", || once.exists());
    let call = host.webhook("notes", "summarize").begin("notes");
    // Once the call has taken that spare, the host starts another for the default.
    only_agent(&scratch);
    scratch.write("go", "");
    assert_eq!(Response::read(call).ok(), "from a");
    assert_eq!(scratch.ran(), ["a"]);
}

#[test]
fn ac_07_a_spare_that_is_silent_at_its_first_ping_is_given_no_prompt() {
    let scratch = home_with_notes(&["notes"]);
    let once = scratch.path("once");
    let silent = ShellAgent::default().on(ShellAgent::PING, "true").script();
    shell_profile(&scratch, "a", &format!("mkdir {once:?} || exec $agent; {silent}"));
    scratch.run("default set a").ok();
    let host = scratch.serve("");
    wait_until("the spare to be starting", || once.exists());
    assert_eq!(summarize(&host).ok(), "from a");
    wait_until("the warning", || host.process.stderr().contains("a spare agent did not answer"));
}

/// The scripted agent answers `initialize` and `session/new` with one write each.
fn has_answered_twice(pid: u32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/io")).unwrap().lines().any(|line| {
        line.strip_prefix("syscw: ").is_some_and(|writes| writes.parse::<u32>().unwrap() >= 2)
    })
}

#[test]
fn ac_07_a_prompt_whose_spare_dies_after_some_text_is_not_sent_again() {
    let (scratch, host) = serve_with_default("");
    scratch.profile_with("a", "--replace", "--fail crash");
    for _ in 0..3 {
        summarize(&host).refused(503, "it ended before it answered");
        assert_eq!(scratch.ran(), ["a"]);
    }
}

/// A host whose default's first agent, a spare, has `first` as its options, and later ones `later`.
fn serve_with_stale_spare(first: &str, later: &str) -> (Scratch, Serving) {
    let scratch = home_with_notes(&["notes"]);
    let once = scratch.path("once");
    let agent = format!("mkdir {once:?} && exec $agent {first}; exec $agent {later}");
    shell_profile(&scratch, "a", &agent);
    scratch.run("default set a").ok();
    let host = scratch.serve("");
    wait_until("the spare to start", || once.exists());
    (scratch, host)
}

#[test]
fn ac_07_r09_a_stale_spare_fails_no_call_that_a_new_agent_serves() {
    for how in ["--fail error", "--fail crash", ""] {
        let (scratch, host) =
            serve_with_stale_spare(&format!("--label stale --repeat 0 {how}"), "");
        assert_eq!(summarize(&host).ok(), "from a");
        assert_eq!(scratch.ran(), ["stale", "a"]);
    }
}

#[test]
fn ac_12_a_prompt_is_not_sent_again_once_a_spares_model_has_spoken_or_declined() {
    for how in ["--fail error", "--repeat 0 --fail refusal"] {
        let (scratch, host) = serve_with_stale_spare(&format!("--label spare {how}"), "");
        summarize(&host).refused(503, "Internal");
        assert_eq!(scratch.ran(), ["spare"]);
    }
}

#[test]
fn ac_07_a_prompt_that_fails_on_every_agent_is_sent_twice_and_no_more() {
    let (scratch, host) =
        serve_with_stale_spare("--repeat 0 --fail error", "--repeat 0 --fail crash");
    summarize(&host).refused(503, "it ended before it answered");
    assert_eq!(scratch.ran(), ["a", "a"]);
}

#[test]
fn ac_04_r09_a_profile_that_changes_during_a_call_does_not_have_its_old_command_started_again() {
    let ids = ["removed", "disabled", "replaced", "untouched"];
    let scratch = home_with_notes(&ids);
    let (gate, starts) = (Gate::new(&scratch), scratch.path("starts"));
    for id in ids {
        let agent = format!("echo {id} >> {starts:?}; exec $agent {}", gate.option());
        shell_profile(&scratch, id, &agent);
        scratch.run(&format!("plugin config {id} set agent_profile={id}")).ok();
    }
    let host = scratch.serve("");
    let call = |id| (host.webhook(id, "summarize").begin("notes"), gate.arrival());
    let calls = ["removed", "disabled", "replaced"].map(call);
    // A slow answer gives each profile a spare, which the change then ends.
    wait_until("a spare beside each call", || agents(&scratch).len() == 6);
    scratch.run("profile remove removed").ok();
    scratch.run("profile disable disabled").ok();
    scratch.profile_with("replaced", "--replace", "");
    wait_until("the spares to end", || agents(&scratch).len() == 3);

    scratch.write("starts", "");
    let answer = |(request, held)| {
        drop(held);
        Response::read(request).ok()
    };
    assert_eq!(calls.map(answer), ["from removed", "from disabled", "from replaced"]);
    // Once a later call has left its spare, the earlier ones have had their chance.
    answer(call("untouched"));
    wait_until("its spare", || scratch.read("starts").matches("untouched").count() == 2);
    assert_eq!(scratch.read("starts"), "untouched\nuntouched\n");
}

#[test]
fn spares_are_bounded_and_the_oldest_goes() {
    let scratch = home_with_notes(&["notes"]);
    let host = scratch.serve("--spares 2");
    for id in ["a", "b", "c", "d"] {
        scratch.profile(id);
        scratch.run(&format!("plugin config notes set agent_profile={id}")).ok();
        assert_eq!(summarize(&host).ok(), format!("from {id}"));
    }
    wait_until("spares for c and d alone", || {
        let lines = scratch.processes().into_iter().map(|(_, line)| line);
        let mut labels: Vec<_> =
            lines.filter_map(|line| line.split_once("--label ")?.1.chars().next()).collect();
        labels.sort_unstable();
        labels == ['c', 'd']
    });
}

/// A default that tells of each read, which is one round of tending.
struct Watched(UnboundedSender<()>);

#[async_trait]
impl DefaultSource for Watched {
    async fn default_profile(&self) -> Result<Option<ProfileId>, Error> {
        self.0.send(()).unwrap();
        Ok(ProfileId::new("default"))
    }
}

#[tokio::test]
async fn the_default_does_not_displace_the_spare_of_a_profile_in_use() {
    let scratch = Scratch::new(HOST);
    let starts = scratch.path("starts");
    for id in ["default", "used"] {
        shell_profile(
            &scratch,
            id,
            &format!("echo {id} >> {starts:?}; exec {HOST:?} scripted-agent"),
        );
    }
    let mut limits = Limits::default();
    limits.max_spares = 1;
    let settings = Home::open(scratch.path("home")).unwrap().settings().unwrap();
    let runner = AcpRunner::new(Arc::new(settings), &limits, scratch.path("tmp"));
    runner.run("caller", &ProfileId::new("used").unwrap(), "hi").await.unwrap();
    let spare_started = move || wait_until("its spare", || fs::read(&starts).unwrap().len() > 5);
    spawn_blocking(spare_started).await.unwrap();

    let (reads, mut rounds) = unbounded_channel();
    let default = Watched(reads);
    tokio::select! {
        () = runner.tend_spares(&default) => unreachable!("tending goes on"),
        _ = async { (rounds.recv().await, rounds.recv().await) } => {}
    }
    runner.shutdown().await;
    assert_eq!(scratch.read("starts"), "used\nused\n");
}

#[test]
fn a_call_that_expires_while_its_agent_starts_leaves_a_spare_for_the_next() {
    let scratch = home_with_notes(&["notes"]);
    let once = scratch.path("once");
    shell_profile(&scratch, "a", &format!("mkdir {once:?} && exec sleep 600; exec $agent"));
    scratch.run("plugin config notes set agent_profile=a").ok();
    let host = scratch.serve("--timeout 2s");
    summarize(&host).refused(503, "DeadlineExceeded");
    only_agent(&scratch);
}

#[test]
fn a_spare_expires_and_the_default_gets_another() {
    let (scratch, _host) = serve_with_default("--spare-lifetime 500ms");
    let first = only_agent(&scratch);
    wait_until("another spare", || only_agent(&scratch) != first);
    assert_eq!(scratch.ran(), [""; 0]);
}

#[test]
fn with_spares_off_each_call_starts_exactly_one_agent() {
    let scratch = home_with_notes(&["notes"]);
    shell_profile(&scratch, "a", &format!("echo >> {:?}; exec $agent", scratch.path("starts")));
    scratch.run("default set a").ok();
    let host = scratch.serve("--spares 0");
    for _ in 0..3 {
        assert_eq!(summarize(&host).ok(), "from a");
    }
    host.stop();
    assert_eq!(scratch.read("starts").len(), 3);
}

#[test]
fn an_agent_that_cannot_start_is_not_started_again_and_again() {
    let scratch = home_with_notes(&["notes"]);
    shell_profile(&scratch, "broken", &format!("echo >> {:?}; exit 1", scratch.path("starts")));
    scratch.profile("sound");
    scratch.run("default set broken").ok();
    scratch.run("plugin config notes set agent_profile=sound").ok();
    let host = scratch.serve("");
    wait_until("the warning", || host.process.stderr().contains("a spare agent did not start"));

    // Only a round of tending ends an outdated spare, so each pass sees one go by.
    for _ in 0..2 {
        summarize(&host).ok();
        let (_, used) = served_by(&scratch);
        wait_until("the used agent to end", || !is_alive(used));
        let spare = only_agent(&scratch);
        scratch.run("profile enable sound").ok();
        wait_until("a round of tending", || !is_alive(spare));
    }
    assert_eq!(scratch.read("starts").len(), 1);
}
