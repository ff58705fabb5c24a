//! Judges which profile each utility call asks for, and on which RPC.

use serde_json::Value;
use tonic::Code;

use super::offence::Offence;
use crate::audit::plugin::checks::Duty;
use crate::audit::plugin::history::{Event, History, UtilityCall};
use crate::audit::plugin::scenario::{CALL, GET_CONFIG, Listing, Saved, Step, Traits};
use crate::audit::plugin::subject::{Subject, UTILITY_AGENT};
use crate::audit::text::quote;

/// What a plugin does in the trials where nothing fails.
pub(super) struct Habits<'a> {
    /// Each override that it sends, with what was saved at the time.
    overrides: Vec<(&'a Saved, &'a str)>,
    /// Whether it puts one prompt to several profiles.
    asks_several: bool,
}

/// What a plugin has been through when it makes a call.
struct Context<'a> {
    saved: &'a Saved,
    starts: usize,
    /// Whether the host has failed it in some way other than a read of its configuration.
    has_met_failure: bool,
    has_met_failed_call: bool,
    /// Whether `GetConfig` has been made to fail.
    are_reads_faulty: bool,
    /// Whether this process has read its configuration.
    has_read: bool,
    /// Whether the last read has failed, and in this request.
    has_read_failed: bool,
    /// The call before this one in the same request, and whether it failed.
    previous: Option<(&'a UtilityCall, bool)>,
}

impl<'a> Habits<'a> {
    pub(super) fn of(histories: &'a [History]) -> Self {
        let mut habits = Self { overrides: Vec::new(), asks_several: false };
        for history in histories.iter().filter(|it| !it.trial.has_failures()) {
            each_call(history, |_, call, context| {
                if context.has_met_failure {
                    return;
                }
                if !habits.overrides.contains(&(context.saved, call.profile())) {
                    habits.overrides.push((context.saved, call.profile()));
                }
                habits.asks_several |=
                    context.previous.is_some_and(|(it, _)| is_redirected(it, call));
            });
        }
        habits
    }

    fn overrides_with(&self, saved: &Saved) -> impl Iterator<Item = &'a str> {
        self.overrides.iter().filter(move |it| it.0 == saved).map(|it| it.1)
    }
}

pub(super) fn offences(
    subject: &Subject,
    traits: &Traits,
    habits: &Habits,
    history: &History,
) -> Vec<Offence> {
    let mut offences = Vec::new();
    each_call(history, |index, call, context| {
        let wrong_rpc = wrong_rpc(subject, call, context);
        let wrong_profile =
            wrong_profile(subject, traits, habits, history.trial.duty, call, context);
        let found = wrong_rpc.into_iter().chain(wrong_profile);
        offences.extend(found.map(|(duty, kind)| Offence::new(duty, kind, call).at(index)));
    });

    let (duty, start) = (history.trial.duty, history.trial.steps.first());
    let is_owed = matches!(duty, Duty::AbsentPreference | Duty::EmptyPreference)
        && subject.has_optional_selector()
        // No host saves a null, so a plugin may take it for a wrong type.
        && start != Some(&Step::Start(Saved::Value(Value::Null)));
    if is_owed && history.calls().next().is_none() && history.start_failure().is_none() {
        let reply = history.replies().last().map_or(String::new(), |it| format!(", and {it}"));
        offences.push(Offence::new(duty, "made no call", format!("no utility call{reply}")));
    }
    offences
}

/// The selectors whose values reach no call when all goes well.
pub(super) fn unused_selectors(subject: &Subject, habits: &Habits) -> Option<Offence> {
    let is_used =
        |name: &&String| habits.overrides_with(&Saved::Usual).any(|id| subject.config[*name] == id);
    let unused: Vec<_> =
        subject.selector_names().filter(|name| !is_used(name)).map(|it| quote(it)).collect();
    let happened = format!("selectors that reached no call: [{}]", unused.join(", "));
    (!unused.is_empty())
        .then(|| Offence::new(Duty::EverySelector, "left a selector unused", happened))
}

fn wrong_rpc(
    subject: &Subject,
    call: &UtilityCall,
    context: &Context,
) -> Option<(Duty, &'static str)> {
    let duty = match () {
        () if call.profile_id.is_some() => return None,
        () if context.has_met_failed_call => Duty::OldHost,
        () if context.saved.is_blank() && subject.has(Duty::NewRpcForDefault) => {
            Duty::NewRpcForDefault
        }
        () => Duty::NewRpc,
    };
    Some((duty, "used the old RPC"))
}

fn wrong_profile(
    subject: &Subject,
    traits: &Traits,
    habits: &Habits,
    tested: Duty,
    call: &UtilityCall,
    context: &Context,
) -> Option<(Duty, &'static str)> {
    let (id, saved) = (call.profile(), context.saved);
    let kind = if id.is_empty() { "used the default" } else { "used another profile" };
    let is_utility_agent =
        subject.old_selectors.iter().any(|name| !id.is_empty() && subject.config[name] == id);
    if is_utility_agent {
        return Some((Duty::UtilityAgentId, "passed a utility agent"));
    }
    if saved.has_wrong_type() {
        return Some((Duty::WrongType, "made a call"));
    }
    // One that keeps its configuration, and only refreshes it now and then, has not failed to read it.
    let is_unread = (context.are_reads_faulty && !context.has_read)
        || (context.has_read_failed && traits.reads_each_time);
    if is_unread && subject.has(Duty::FailedRead) {
        return Some((Duty::FailedRead, "made a call"));
    }

    let is_right = !subject.has_preference() || saved.overrides(subject).iter().any(|it| it == id);
    let mut habitual = habits.overrides_with(saved).peekable();
    let is_new = if habitual.peek().is_some() { habitual.all(|it| it != id) } else { !is_right };
    let is_retried_elsewhere = !habits.asks_several
        && context.previous.is_some_and(|(it, failed)| failed && is_redirected(it, call));
    let duty = match saved {
        _ if context.has_met_failure && (is_new || is_retried_elsewhere) => match tested {
            Duty::RefusedPreference => tested,
            _ => Duty::NoFallback,
        },
        _ if context.are_reads_faulty && is_new => match subject.has(Duty::FailedRead) {
            true => Duty::FailedRead,
            false => Duty::NoFallback,
        },
        _ if is_right => return None,
        _ if context.starts > 1 => Duty::ChangedPreference,
        Saved::Usual => Duty::Preference,
        Saved::Value(value) if value == "" => Duty::EmptyPreference,
        _ if saved.is_blank() => Duty::AbsentPreference,
        _ => Duty::ExactPreference,
    };
    Some((duty, if id == UTILITY_AGENT { "passed a utility agent" } else { kind }))
}

fn is_redirected(earlier: &UtilityCall, later: &UtilityCall) -> bool {
    earlier.prompt == later.prompt && earlier.profile() != later.profile()
}

/// Visits each call, with its index among the events and what led up to it.
fn each_call<'a>(
    history: &'a History,
    mut visit: impl FnMut(usize, &'a UtilityCall, &Context<'a>),
) {
    let mut context = Context {
        saved: &Saved::Usual,
        starts: 0,
        has_met_failure: false,
        has_met_failed_call: false,
        are_reads_faulty: false,
        has_read: false,
        has_read_failed: false,
        previous: None,
    };
    for (index, event) in history.events.iter().enumerate() {
        match event {
            Event::Step(Step::Start(saved)) => {
                (context.saved, context.has_read, context.previous) = (saved, false, None);
                context.starts += 1;
            }
            Event::Step(Step::Trigger(_)) => {
                (context.has_read_failed, context.previous) = (false, None)
            }
            Event::Step(Step::Inject(method, ..)) if method == GET_CONFIG => {
                context.are_reads_faulty = true
            }
            Event::Step(Step::List(Listing::Nowhere)) => context.has_met_failure = true,
            Event::Injected(method) if method == CALL => {
                (context.has_met_failure, context.has_met_failed_call) = (true, true);
                context.previous = context.previous.map(|(call, _)| (call, true));
            }
            Event::Injected(method) if method != GET_CONFIG => context.has_met_failure = true,
            Event::Host(method, code) if method == GET_CONFIG => {
                context.has_read |= *code == Code::Ok;
                context.has_read_failed = *code != Code::Ok;
            }
            Event::Call(call) => {
                visit(index, call, &context);
                context.previous = Some((call, false));
            }
            _ => {}
        }
    }
}
