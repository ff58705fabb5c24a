//! Gathers the offences of all trials into one or more findings for each check.

use std::collections::BTreeSet;

use tonic::Code;

use super::calls::{self, Habits};
use super::leaks::Search;
use super::offence::Offence;
use super::{expectations, process, replies};
use crate::audit::history::Gap;
use crate::audit::plugin::checks::Duty;
use crate::audit::plugin::history::{Event, History, calls_in};
use crate::audit::plugin::scenario::{CALL, Step, Traits};
use crate::audit::plugin::subject::Subject;
use crate::audit::report::{CheckResult, Evidence};
use crate::audit::text::quote;

/// The most steps, and the most other circumstances, that a finding lists.
const MAX_STEPS: usize = 10;
const MAX_OTHERS: usize = 3;

/// The findings on `duties`. The first of `histories` is the control. `names` are the IDs and names
/// of the stand-ins.
pub(in crate::audit::plugin) fn judge(
    subject: &Subject,
    traits: &Traits,
    names: &[String],
    histories: &[History],
    duties: &[Duty],
) -> Vec<CheckResult> {
    let (habits, search) = (Habits::of(histories), Search::new(subject, traits, names, histories));
    let has_replies = replies::reports_outcome(subject, traits);
    let mut offences = Vec::new();
    for history in histories {
        let mut found = process::offences(history);
        if traits.calls > 0 {
            found.extend(calls::offences(subject, traits, &habits, history));
            found.extend(replies::offence(subject, histories, history).filter(|_| has_replies));
            found.extend(search.offences(subject, history));
        }
        if history.trial.duty == Duty::Scenario {
            let mismatches = expectations::mismatches(&subject.scenario, history);
            found.extend(
                (!mismatches.is_empty())
                    .then(|| Offence::new(Duty::Scenario, "differed", mismatches.join("; "))),
            );
        }
        offences.extend(found.into_iter().map(|offence| (history, offence)));
    }
    let unused = calls::unused_selectors(subject, &habits).filter(|_| traits.calls > 0);
    offences.extend(unused.map(|offence| (&histories[0], offence)));

    let findings_on = |duty: &Duty| {
        let own: Vec<_> = offences.iter().filter(|(_, offence)| offence.duty == *duty).collect();
        let kinds: BTreeSet<_> = own.iter().map(|(_, offence)| offence.kind).collect();
        let of_kind = |kind| Vec::from_iter(own.iter().copied().filter(|it| it.1.kind == kind));
        match kinds.is_empty() {
            true if matches!(duty, Duty::Blame | Duty::FailureKinds)
                && traits.calls > 0
                && !has_replies =>
            {
                let mut result = CheckResult::new(&duty.check());
                result.leave_out(&Gap::NotApplicable(
                    "it replies before its call, or not at all".into(),
                ));
                vec![result]
            }
            true => vec![no_offence(*duty, traits, &search, histories)],
            false => kinds.into_iter().map(|kind| failure(&of_kind(kind))).collect(),
        }
    };
    duties.iter().flat_map(findings_on).collect()
}

/// Each way in which the scenario's own trial went wrong, in words.
pub(in crate::audit::plugin) fn scenario_mismatches(
    subject: &Subject,
    history: &History,
) -> Vec<String> {
    let failures = process::offences(history).into_iter().map(|offence| offence.happened);
    let mut found: Vec<_> =
        failures.chain(expectations::mismatches(&subject.scenario, history)).collect();
    if !found.is_empty() {
        found.push(format!("its other Host calls: {}", host_calls(history)));
    }
    found
}

/// The finding for offences of one kind. It shows the first.
fn failure(offences: &[&(&History, Offence)]) -> CheckResult {
    let (history, Offence { duty, kind, happened, after }) = offences[0];
    let mut finding = CheckResult::new(&duty.check());
    finding.miss();
    finding.finding = Some(format!("{kind} {}", history.trial.label));
    finding.advice = Some(duty.advice().into());

    let steps = history
        .events
        .iter()
        .take(*after)
        .filter_map(|it| if let Event::Step(step) = it { Some(step) } else { None });
    let steps: Vec<_> = steps.filter(|step| **step != Step::Settle).collect();
    let repeated = |same: &[&Step]| match same.len() {
        1 => same[0].to_string(),
        count => format!("{}, {count} times", same[0]),
    };
    let mut steps: Vec<_> = steps.chunk_by(|a, b| a == b).map(repeated).collect();
    if steps.len() > MAX_STEPS {
        let left_out = steps.len() - MAX_STEPS + 1;
        steps.splice(2..2 + left_out, [format!("({left_out} more steps)")]);
    }
    let last = steps.pop().unwrap_or_default();
    finding.steps.extend(steps.into_iter().map(Evidence::done));
    finding.steps.push(Evidence::judged(last, duty.expected(), happened, false));

    let mut others: Vec<_> = offences.iter().map(|(history, _)| &*history.trial.label).collect();
    others.dedup();
    if let [_, others @ ..] = &others[..]
        && !others.is_empty()
    {
        let more = others.len().saturating_sub(MAX_OTHERS);
        let more = if more > 0 { format!("; and in {more} more trials") } else { String::new() };
        let listed = others[..others.len().min(MAX_OTHERS)].join("; ");
        finding.steps.push(Evidence::done(format!("(likewise {listed}{more})")));
    }
    finding
}

/// A pass, if the trials gave the plugin the chance to offend.
fn no_offence(duty: Duty, traits: &Traits, search: &Search, histories: &[History]) -> CheckResult {
    let mut finding = CheckResult::new(&duty.check());
    let trials: Vec<_> = histories.iter().filter(|it| it.trial.bears_on(duty)).collect();
    let is_about_logs = matches!(duty, Duty::Log | Duty::LogOnFailure | Duty::LogConfiguration);
    let gap = match () {
        () if traits.calls == 0 => Some(silence(&histories[0])),
        () if duty == Duty::NewRpcForDefault && !traits.calls_without_preference => {
            Some("it makes no call with no preference".into())
        }
        () if matches!(duty, Duty::Log | Duty::LogOnFailure) && !search.has_prompt => {
            Some("the prompt is too short to search for; give a longer body".into())
        }
        () if is_about_logs && trials.iter().any(|it| it.is_cut) => {
            Some("it printed or wrote more than the 16 MiB that are searched".into())
        }
        () if trials.is_empty() => {
            Some("its manifest allows none of the values that this check saves".into())
        }
        () => trials.iter().find_map(|history| gap(duty, history)),
    };
    match gap {
        Some(reason) => finding.skip(reason),
        None => {
            let happened = format!("that, in each of {} trials", trials.len());
            finding.steps.push(Evidence::judged(duty.action(), duty.expected(), happened, true));
        }
    }
    finding
}

/// Why `history` says nothing about `duty`.
fn gap(duty: Duty, history: &History) -> Option<String> {
    if let Some(cause) = history.start_failure() {
        // Its silence would read as a plugin that stops when it should.
        return Some(format!("it started once, and then did not: {}", quote(cause)));
    }
    let label = &history.trial.label;
    let is_own = history.trial.duty == duty;
    let has_call_faults = history.trial.faults_of(CALL).next().is_some();
    let mut processes =
        history.events.split(|event| matches!(event, Event::Step(Step::Start(_)))).skip(1);
    let is_missed = match duty {
        Duty::ChangedPreference => processes.any(|events| calls_in(events).next().is_none()),
        Duty::NoFallback | Duty::RefusedPreference => {
            is_own && has_call_faults && history.calls().next().is_none()
        }
        _ => false,
    };
    let advice = "if it ignores what it has seen before, put ${n} into the trigger";
    is_missed.then(|| format!("a trigger caused no call {label}; {advice}"))
}

/// What a plugin did in place of a call.
fn silence(control: &History) -> String {
    let mut reason = "the trigger caused no utility call".to_owned();
    let replies: Vec<_> = control
        .events
        .iter()
        .take_while(|it| **it != Event::Step(Step::Settle))
        .filter_map(|event| match event {
            Event::Reply(reply) => Some(reply.to_string()),
            Event::Abandoned(cause) | Event::Crashed(cause) => Some(cause.clone()),
            _ => None,
        })
        .collect();
    if !replies.is_empty() {
        reason += &format!(". It gave {}", replies.join(", then "));
    }
    reason
        + &format!(
            ". Its Host calls: {}. --plugin-output shows what it printed",
            host_calls(control)
        )
}

fn host_calls(history: &History) -> String {
    let mut calls = Vec::new();
    for event in &history.events {
        let call = match event {
            Event::Host(method, Code::Ok) => method.clone(),
            Event::Host(method, Code::Unimplemented) => {
                format!("{method} (Unimplemented: give a reply under `replies` in a scenario)")
            }
            Event::Host(method, Code::PermissionDenied) => {
                format!("{method} (PermissionDenied: its manifest lacks the capability)")
            }
            Event::Host(method, code) => format!("{method} ({code:?})"),
            _ => continue,
        };
        if !calls.contains(&call) && calls.len() < 2 * MAX_STEPS {
            calls.push(call);
        }
    }
    if calls.is_empty() { "none".into() } else { calls.join(", ") }
}
