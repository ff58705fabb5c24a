//! What the control shows of a plugin's ways.

use std::collections::BTreeSet;

use super::decode::{shares_text, words};
use crate::audit::plugin::history::{Event, History, calls_in};
use crate::audit::plugin::scenario::{GET_CONFIG, Traits, UserText};
use crate::audit::plugin::subject::Subject;
use crate::host::scenario::Target;

pub(in crate::audit::plugin) fn traits_of(subject: &Subject, control: &History) -> Traits {
    let trigger = &subject.scenario.trigger;
    let mut requests: Vec<_> = control.requests().collect();
    if trigger.target == Target::Nothing && !requests.is_empty() {
        // A plugin that acts by itself may have done so while it started.
        let rest: usize = requests[1..].iter().map(|events| events.len() + 1).sum();
        requests[0] = &control.events[..control.events.len() - rest];
    }
    let first = requests.first().copied().unwrap_or_default();
    let is_call = |event: &Event| matches!(event, Event::Call(_));
    let is_read = |event: &Event| matches!(event, Event::Host(method, _) if method == GET_CONFIG);
    let after_reply = |events: &[Event]| {
        events.iter().skip_while(|it| !matches!(it, Event::Reply(_))).any(is_call)
    };
    let is_delivered = !matches!(trigger.target, Target::Command(_) | Target::Nothing);

    let prompts: Vec<_> = control.calls().map(|call| words(call.prompt.as_bytes())).collect();
    let methods = control.events.iter().filter_map(|event| match event {
        Event::Host(method, _) if method != GET_CONFIG => Some(method.clone()),
        _ => None,
    });
    Traits {
        calls: calls_in(first).count(),
        calls_before_reply: is_delivered && !requests.iter().any(|events| after_reply(events)),
        delay: calls_in(first).map(|call| call.delay).max().unwrap_or_default(),
        repeats: requests.get(1).is_some_and(|events| events.iter().any(is_call)),
        reads_each_time: requests.len() > 1
            && requests
                .iter()
                .all(|events| events.iter().take_while(|it| !is_call(it)).any(is_read)),
        sends_override: control.calls().any(|call| !call.profile().is_empty()),
        methods: methods.collect::<BTreeSet<_>>().into_iter().collect(),
        text: UserText::find(&trigger.body, |text| prompts.iter().any(|it| shares_text(text, it))),
        ..Traits::default()
    }
}
