//! 20,000 mixed calls while the settings keep changing.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use spec_tests::e2e::{Response, Scratch, Serving, eventually, wait_until};

use super::home_with_notes;

const WARM_UP: usize = 2_000;
const CALLS: usize = 20_000;
const CALLERS: usize = 16;
const DEFAULTS: [&str; 3] = ["a", "b", "crashes"];

/// What each call does, by its number. A plugin is named after its preference.
const MIX: [(&str, Ending); 8] = [
    ("default", Ending::Waits),
    ("chosen", Ending::Waits),
    ("missing", Ending::Waits),
    ("default", Ending::HangsUp),
    ("missing", Ending::Waits),
    ("default", Ending::Waits),
    ("chosen", Ending::HangsUp),
    ("missing", Ending::Waits),
];

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Waits,
    HangsUp,
}

struct TimedCall {
    number: usize,
    during: Range<Instant>,
    reply: Option<Response>,
}

/// A default, and when the command that set it ran.
type Change = (&'static str, Range<Instant>);

#[test]
#[ignore = "slow"]
fn ac_01_ac_02_ac_07_ac_08_r17_no_wrong_profile_double_run_or_leak_in_20_000_calls() {
    let scratch = home_with_notes(&["default", "chosen", "missing"]);
    for id in ["a", "b", "chosen"] {
        scratch.profile_with(id, "", "--echo");
    }
    scratch.profile_with("crashes", "", "--fail crash");
    scratch.run("plugin config chosen set agent_profile=chosen").ok();
    scratch.run("plugin config missing set agent_profile=missing").ok();
    let host = scratch.serve("");

    run(&scratch, &host, 0..WARM_UP);
    let before = at_rest(&scratch, &host);
    scratch.take_records();
    let (calls, changes) = run(&scratch, &host, WARM_UP..WARM_UP + CALLS);
    let after = at_rest(&scratch, &host);

    judge(&scratch, &calls, &changes);
    // SQLite may keep a descriptor of a connection that it has closed.
    assert!(after.descriptors <= before.descriptors + 4, "{before:?} {after:?}");
    assert!(after.resident_kib <= before.resident_kib + 2048, "{before:?} {after:?}");
    println!("{before:?}\n{after:?}");
    host.stop();
    scratch.assert_nothing_left();
}

fn run(scratch: &Scratch, host: &Serving, numbers: Range<usize>) -> (Vec<TimedCall>, Vec<Change>) {
    let set_default = |id| {
        let start = Instant::now();
        scratch.run(&format!("default set {id}")).ok();
        (id, start..Instant::now())
    };
    let mut changes = vec![set_default("a")];
    let (next, done) = (AtomicUsize::new(numbers.start), AtomicBool::new(false));
    let calls = thread::scope(|scope| {
        scope.spawn(|| {
            for id in DEFAULTS.into_iter().cycle().take_while(|_| !done.load(Relaxed)) {
                changes.push(set_default(id));
                scratch.run("profile disable chosen").ok();
                scratch.profile_with("chosen", "--replace", "--echo");
                scratch.run("profile enable chosen").ok();
                // Paced by the calls, so that each default is in force alone for some of them.
                let until = (next.load(Relaxed) + 4 * CALLERS).min(numbers.end);
                wait_until("more calls", || next.load(Relaxed) >= until);
            }
        });
        let caller = || {
            let claimed = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            claimed.take_while(|n| *n < numbers.end).map(|n| call(host, n)).collect::<Vec<_>>()
        };
        let callers: Vec<_> = (0..CALLERS).map(|_| scope.spawn(caller)).collect();
        let calls: Vec<_> = callers.into_iter().map(|caller| caller.join()).collect();
        done.store(true, Relaxed);
        calls.into_iter().flat_map(Result::unwrap).collect()
    });
    (calls, changes)
}

fn call(host: &Serving, number: usize) -> TimedCall {
    /// How long the latest answer took, which depends on the machine and its load.
    static ANSWER_MICROS: AtomicU64 = AtomicU64::new(60_000);

    let (plugin, ending) = MIX[number % MIX.len()];
    let start = Instant::now();
    let connection = host.webhook(plugin, "summarize").begin(format!("#{number}"));
    let reply = match ending {
        Ending::Waits => {
            let reply = Response::read(connection);
            if reply.status == 200 {
                ANSWER_MICROS.store(start.elapsed().as_micros() as u64, Relaxed);
            }
            Some(reply)
        }
        Ending::HangsUp => {
            // Spread over the steps of a call.
            thread::sleep(Duration::from_micros(
                number as u64 * 7919 % ANSWER_MICROS.load(Relaxed),
            ));
            None
        }
    };
    TimedCall { number, during: start..Instant::now(), reply }
}

fn judge(scratch: &Scratch, calls: &[TimedCall], changes: &[Change]) {
    let mut ran = HashMap::new();
    for record in scratch.take_records() {
        let number: usize = record.prompt.rsplit('#').next().unwrap().parse().unwrap();
        assert!(ran.insert(number, record).is_none(), "call {number} ran twice");
    }
    let mut seen: HashMap<&str, usize> = HashMap::new();
    for TimedCall { number, during, reply } in calls {
        let (plugin, _) = MIX[number % MIX.len()];
        let record = ran.remove(number);
        if let Some(label) = record.as_ref().map(|record| record.label.as_str()) {
            let allowed = match plugin {
                "default" => was_default(label, during, reply.is_none(), changes),
                preference => label == preference,
            };
            assert!(allowed, "call {number} of {plugin} ran on {label}");
        }
        let outcome = match (reply, record) {
            (None, Some(_)) => "cancelled after its prompt",
            (None, None) => "cancelled before its prompt",
            (Some(reply), Some(record)) if record.label == "crashes" => {
                assert!(reply.body.contains("Internal: agent failure"), "{reply:?}");
                "crashed"
            }
            (Some(reply), Some(record)) => {
                assert_eq!(reply.body, format!("from {}{}", record.label, record.prompt));
                plugin
            }
            (Some(reply), None) => {
                assert!(
                    plugin != "default" && reply.body.contains("FailedPrecondition"),
                    "{reply:?}"
                );
                if plugin == "chosen" { "disabled" } else { "missing" }
            }
        };
        *seen.entry(outcome).or_default() += 1;
    }
    assert_eq!((calls.len(), ran.len(), seen.len()), (CALLS, 0, 7), "{seen:?}");
    println!("{seen:?}, {} changes of the default", changes.len());
}

/// Whether `label` could have been the default at some moment of a call. The host may get to an
/// abandoned call after its caller has gone.
fn was_default(label: &str, call: &Range<Instant>, abandoned: bool, changes: &[Change]) -> bool {
    changes.iter().enumerate().any(|(index, (id, set))| {
        let replaced_before = changes.get(index + 1).is_some_and(|(_, next)| next.end < call.start);
        *id == label && (abandoned || set.start <= call.end) && !replaced_before
    })
}

#[derive(Debug)]
struct Usage {
    descriptors: usize,
    resident_kib: usize,
}

/// Waits until the host has no agent, zombie or scratch folder, and measures it.
fn at_rest(scratch: &Scratch, host: &Serving) -> Usage {
    scratch.run("default clear").ok();
    for id in ["a", "b", "crashes", "chosen"] {
        // Any write ends the profile's spare.
        scratch.run(&format!("profile enable {id}")).ok();
    }
    let process = format!("/proc/{}", host.process.pid());
    let parent = host.process.pid().to_string();
    let is_child =
        |stat: &String| stat.rsplit(") ").next().unwrap().split(' ').nth(1) == Some(&parent);
    let children = || {
        let all = fs::read_dir("/proc").unwrap().flatten();
        all.filter_map(|entry| fs::read_to_string(entry.path().join("stat")).ok())
            .filter(is_child)
            .count()
    };
    // Three plugins, each with a folder, and a guard for the plugins and one for the agents.
    wait_until("only the plugins to be left", || {
        children() == 5 && scratch.temporary_files().len() == 3
    });
    let resident_kib = eventually("the host's memory", || {
        let status = fs::read_to_string(format!("{process}/status")).ok()?;
        status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse().ok()
    });
    Usage { descriptors: fs::read_dir(format!("{process}/fd")).unwrap().count(), resident_kib }
}
