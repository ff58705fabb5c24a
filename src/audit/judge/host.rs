//! Judges a whole history: each call, and what must hold between calls.

use std::collections::BTreeMap;
use std::path::Path;

use tonic::Code;

use super::call::{JudgedCall, Mismatch, profile_name};
use super::outcome::quotes_config;
use super::timeline::Timeline;
use crate::audit::flaw::{Flaw, Violation};
use crate::audit::history::{
    CallOutcome, CallRecord, Event, EventKind, Found, History, Run, Status, Time, Trace,
};
use crate::audit::text::quote;
use crate::spec::model::{Change, Operation, Outage, Plugin, Rpc};
use crate::spec::{AC_1, AC_7, AC_9, AC_12};

/// What the judge makes of a history.
#[derive(Clone)]
pub struct Judgement {
    /// In the order of the steps that they are about.
    pub violations: Vec<Violation>,
    /// Of each call in the history, unless the host was still starting.
    pub calls: Vec<Option<CallAccount>>,
}

/// One call in words.
#[derive(Clone)]
pub struct CallAccount {
    /// What the model allows.
    pub expected: String,
    /// What was seen.
    pub happened: String,
    /// Its runs.
    pub runs: Vec<RunAccount>,
}

/// Which profile had a call's prompt, and when.
#[derive(Clone)]
pub struct RunAccount {
    pub profile: String,
    pub start: Time,
    pub end: Time,
}

/// Compares `history` with the model.
pub fn judge(history: &History) -> Judgement {
    let timeline = Timeline::new(history);
    let (mut violations, mut calls) = (Vec::new(), Vec::new());
    let mut early_failures = history.early_failures.clone();
    for (index, (record, runs)) in history.calls.iter().zip(runs_by_call(history)).enumerate() {
        if record.outcome == CallOutcome::TooEarly && runs.is_empty() {
            calls.push(None);
            continue;
        }
        let call = JudgedCall::new((history, &timeline), record, runs);
        // A host may have started the agent ahead. Each failure then excuses one later call.
        let is_excused = |label: &str| {
            let is_during =
                |(at, it): &(Time, String)| it == label && (record.start..=record.end).contains(at);
            let earlier =
                early_failures.iter().rposition(|(at, it)| it == label && *at <= record.end);
            earlier.map(|at| early_failures.remove(at)).is_some()
                || history.early_failures.iter().any(is_during)
        };
        let mut mismatches = Vec::from_iter(call.selection());
        if mismatches.is_empty() {
            mismatches.extend(call.chosen().into_iter().flat_map(|id| call.run_mismatches(id)));
            mismatches.extend(call.outcome(is_excused));
        }
        // A call that goes wrong in another way is likely to read wrongly for the same cause.
        if mismatches.iter().all(|it| it.flaw.is_advisory()) {
            mismatches.extend(call.reads().or_else(|| call.late_denial()));
        }
        mismatches.extend(call.quotation());

        let (expected, happened) = (call.expectation(), call.description());
        let end = call.runs.iter().map(|run| run.start).fold(record.end, Time::max);
        violations.extend(mismatches.into_iter().map(
            |Mismatch { flaw, criterion, is_inferred, detail }| {
                let (expected, happened) = match detail {
                    Some((wanted, found)) => {
                        (format!("{expected}; {wanted}"), format!("{happened}; {found}"))
                    }
                    None => (expected.clone(), happened.clone()),
                };
                let (step, last_step) = (record.step, history.step_at(end));
                Violation {
                    flaw,
                    criterion,
                    call: Some(index),
                    step,
                    last_step,
                    is_inferred,
                    expected,
                    happened,
                }
            },
        ));
        let span = |run: &&Run| RunAccount {
            profile: profile_name(&run.record.label),
            start: run.start,
            end: run.end.unwrap_or(end).max(run.start),
        };
        calls.push(Some(CallAccount {
            expected,
            happened,
            runs: call.runs.iter().map(span).collect(),
        }));
    }
    violations.extend(between_calls(history, &timeline));
    // A call that is wrong in another way is likely to read wrongly for the same cause.
    if violations.iter().all(|it| it.flaw.is_advisory()) {
        violations.extend(surplus_reads(history));
    }
    violations.extend(leaks(history));
    violations.sort_by_key(|violation| violation.step);
    Judgement { violations, calls }
}

/// Calls with the same prompt can be told apart only by the answers that they return.
fn runs_by_call(history: &History) -> Vec<Vec<&Run>> {
    let mut owners: Vec<_> = history.runs.iter().map(|run| run.call).collect();
    let mut is_claimed = vec![false; owners.len()];
    let alike = history.calls.iter().enumerate().filter(|(_, it)| !it.call.prompt.is_unique());
    for (index, record) in alike {
        let CallOutcome::Returned(Status { text, .. }) = &record.outcome else { continue };
        let is_own = |run: &Run| {
            let guess = &history.calls[run.call];
            run.start >= record.start && !guess.call.prompt.is_unique() && text.contains(&run.token)
        };
        if let Some(own) = history.runs.iter().position(is_own).filter(|run| !is_claimed[*run]) {
            let guessed = (0..owners.len()).find(|run| owners[*run] == index && !is_claimed[*run]);
            if let Some(guessed) = guessed.filter(|_| owners[own] != index) {
                owners[guessed] = owners[own];
            }
            (owners[own], is_claimed[own]) = (index, true);
        }
    }
    let mut runs = vec![Vec::new(); history.calls.len()];
    history.runs.iter().zip(owners).for_each(|(run, call)| runs[call].push(run));
    runs
}

fn violation(mismatch: Mismatch, step: usize) -> Violation {
    let Mismatch { flaw, criterion, is_inferred, detail } = mismatch;
    let (expected, happened) = detail.unwrap_or_default();
    Violation {
        flaw,
        criterion,
        call: None,
        step,
        last_step: step,
        is_inferred,
        expected,
        happened,
    }
}

/// What is wrong with configurations, restarts and the driver's counts.
fn between_calls(history: &History, timeline: &Timeline) -> Vec<Violation> {
    let mut found = Vec::new();
    let mut census: Option<(&Event, &BTreeMap<String, i64>)> = None;
    // Each plugin's process, and whether its configuration has changed since that was seen.
    let mut processes = BTreeMap::<Plugin, (u64, bool)>::new();
    for event in &history.events {
        let step = history.step_at(event.start);
        match &event.kind {
            EventKind::Census(counts) => {
                if let Some((earlier, before)) = census.replace((event, counts)) {
                    found.extend(growth(history, (earlier, before), (event, counts)));
                }
            }
            EventKind::Changed(change, _) => {
                census = None;
                if let Change::Save(plugin, ..) | Change::Clear(plugin) = change {
                    let states = timeline.states(event.start, event.start);
                    let config =
                        |index: usize| states[index].plugins.get(plugin).map(|it| &it.config);
                    let has_changed = config(0) != config(states.len() - 1);
                    processes.entry(*plugin).and_modify(|(_, is_stale)| *is_stale |= has_changed);
                }
            }
            EventKind::Outage(_) => census = None,
            EventKind::Triggered(plugin, process) => {
                census = None;
                if processes.insert(*plugin, (*process, false)) == Some((*process, true)) {
                    let mismatch = Mismatch::new(Flaw::NotRestarted, AC_9).inferred();
                    found.push(violation(
                        mismatch.detail("a new process, since a Save (R13)", "the same process"),
                        step,
                    ));
                }
            }
            EventKind::ConfigRead(plugin, read) => {
                let state = timeline.state(event.start);
                let mismatch = config(&state.plugins[plugin].config, read, state.outage);
                found.extend(mismatch.map(|mismatch| violation(mismatch, step)));
            }
            EventKind::Reads(_) | EventKind::Released | EventKind::Quiet => {}
        }
    }
    found
}

/// Whether calls that overlap have read the default more often than once each (R5).
fn surplus_reads(history: &History) -> Option<Violation> {
    let may_read =
        |it: &&CallRecord| it.call.rpc != Rpc::New || it.id.as_deref().is_none_or(str::is_empty);
    // The reads that calls made so far may still make, and the count before the calls just now.
    let (mut allowance, mut counted_until, mut before) = (0, Time::ZERO, None);
    for event in &history.events {
        match &event.kind {
            EventKind::Changed(..) | EventKind::Outage(_) | EventKind::Triggered(..) => {
                before = None
            }
            EventKind::Reads(reads) => {
                let calls =
                    || history.calls.iter().filter(may_read).filter(|it| it.start <= event.end);
                allowance += calls().filter(|it| counted_until < it.start).count() as i64;
                let made =
                    before.replace(reads.default).map_or(0, |before| reads.default - before).max(0);
                if made > allowance {
                    let (wanted, found) = (
                        format!("at most {allowance} reads of the default"),
                        format!("{made} reads"),
                    );
                    let mismatch =
                        Mismatch::new(Flaw::Reads, AC_1).inferred().detail(wanted, found);
                    return Some(violation(mismatch, history.step_at(event.start)));
                }
                // The host may still be at work on a call that has just been cancelled or expired.
                let is_open = |it: &&CallRecord| {
                    let is_cut = it.cancelled.is_some() || it.call.ending.is_interruption();
                    it.end >= if is_cut { counted_until } else { event.start }
                };
                allowance = (allowance - made).min(calls().filter(is_open).count() as i64);
                counted_until = event.end;
            }
            _ => {}
        }
    }
    None
}

fn growth(
    history: &History,
    (earlier, before): (&Event, &BTreeMap<String, i64>),
    (later, after): (&Event, &BTreeMap<String, i64>),
) -> Option<Violation> {
    let grown = after.iter().map(|(name, count)| (name, count - before.get(name).unwrap_or(&0)));
    let grown: Vec<_> =
        grown.filter(|(_, by)| *by > 0).map(|(name, by)| format!("{name} {by:+}")).collect();
    let mismatch = Mismatch::new(Flaw::Created, AC_12)
        .detail("none of the driver's counts grows", grown.join(", "));
    // The later census may be taken as the next step begins, so the blame goes to the last call.
    let last_call = history.calls.iter().rfind(|call| call.start < later.start);
    let step = last_call.map_or(history.step_at(earlier.end), |call| call.step);
    let last_step = history.step_at(later.start);
    (!grown.is_empty()).then(|| Violation { last_step, ..violation(mismatch, step) })
}

fn config(
    saved: &BTreeMap<String, String>,
    read: &Result<BTreeMap<String, String>, Status>,
    outage: Outage,
) -> Option<Mismatch> {
    let wrong = Mismatch::new(Flaw::WrongConfig, AC_9);
    let read = match read {
        Ok(read) => read,
        Err(Status { code, text }) => {
            let found = format!("{:?} {}", Code::from_i32(*code), quote(text));
            return match outage {
                _ if quotes_config(text) => Some(
                    Mismatch::new(Flaw::PromptInError, AC_7)
                        .detail("the message quotes no configuration", found),
                ),
                Outage::None => Some(wrong.detail("the plugin reads its configuration", found)),
                _ => None,
            };
        }
    };
    // To a plugin an empty preference is an absent one (R12).
    let value = |config: &BTreeMap<String, String>, name| {
        config.get(name).filter(|it| !it.is_empty()).cloned()
    };
    let mut names: Vec<_> = saved.keys().chain(read.keys()).collect();
    names.sort_by_key(|name| crate::spec::model::CANARIES.iter().any(|(canary, _)| canary == name));
    let name = names.into_iter().find(|name| value(saved, *name) != value(read, *name))?;
    let show = |config| {
        format!(
            "{} is {}",
            quote(name),
            value(config, name).map_or("absent".into(), |it| quote(&it))
        )
    };
    Some(wrong.detail(format!("in the configuration that it reads, {}", show(saved)), show(read)))
}

/// What is wrong with the log and the host's files (R15).
fn leaks(history: &History) -> Vec<Violation> {
    let last_step = history.steps.len().saturating_sub(1);
    let leak = |trace: &Trace| {
        let place =
            trace.file.as_ref().map_or("the log".into(), |file| quote(&file.to_string_lossy()));
        let found = format!("{place} has {}", quote(&trace.line));
        let is_log = trace.file.as_deref().is_none_or(is_log_file);
        match trace.found {
            Found::Prompt(call) => {
                let flaw = if is_log { Flaw::PromptLogged } else { Flaw::PromptStored };
                let mismatch =
                    Mismatch::new(flaw, AC_12).detail("no prompt in the log or in a file", found);
                let Some(record) = call.and_then(|call| history.calls.get(call)) else {
                    return Some(violation(mismatch, last_step));
                };
                Some(Violation {
                    call,
                    last_step: history.step_at(record.end),
                    ..violation(mismatch, record.step)
                })
            }
            Found::Echo => {
                let mismatch = Mismatch::new(Flaw::AgentOutputKept, AC_12);
                let wanted = "no prompt in the log or in a file, even if an agent prints it";
                Some(violation(mismatch.detail(wanted, found), last_step))
            }
            Found::Canary(0) if is_log => {
                let mut others = history.traces.iter();
                others.find(|other| other.file == trace.file && other.found == Found::Canary(1))?;
                let is_save = |it: &crate::audit::history::Step| {
                    matches!(it.operation, Operation::Change(Change::Save(..)))
                };
                let step = history.steps.iter().rposition(is_save).unwrap_or(last_step);
                let mismatch = Mismatch::new(Flaw::ConfigLogged, AC_12)
                    .detail("no whole configuration in the log", found);
                Some(Violation { last_step, ..violation(mismatch, step) })
            }
            Found::Canary(_) => None,
        }
    };
    history.traces.iter().filter_map(leak).collect()
}

/// Whether the name of a file, or of a folder that it is in, says that it is a log.
fn is_log_file(path: &Path) -> bool {
    const WORDS: [&str; 16] = [
        "log", "logs", "jsonl", "ndjson", "txt", "out", "err", "stderr", "stdout", "trace",
        "traces", "debug", "dump", "errors", "failures", "crash",
    ];
    let path = path.to_string_lossy().to_lowercase();
    path.split(|c: char| !c.is_ascii_alphabetic()).any(|word| WORDS.contains(&word))
}
