//! The states that a host went through, and when it may have been in each.

use crate::audit::history::{Event, EventKind, History, Time};
use crate::spec::model::{HostState, Plugin};

pub(super) struct Timeline<'a> {
    /// A state may hold from the start of the change that makes it to the end of the next.
    states: Vec<(Time, Time, HostState)>,
    events: &'a [Event],
}

impl<'a> Timeline<'a> {
    pub fn new(history: &'a History) -> Self {
        let mut states = vec![(Time::ZERO, Time::MAX, HostState::new(&history.directory))];
        for event in &history.events {
            let last = states.len() - 1;
            let mut next = match event.kind {
                EventKind::Changed(..) | EventKind::Outage(_) => states[last].2.clone(),
                _ => continue,
            };
            match &event.kind {
                EventKind::Changed(change, new_id) => next.apply(*change, new_id.clone()),
                EventKind::Outage(outage) => next.outage = *outage,
                _ => {}
            }
            states[last].1 = event.end;
            states.push((event.start, Time::MAX, next));
        }
        Self { states, events: &history.events }
    }

    /// Each state that may have held at some time from `start` to `end`. There is at least one.
    pub fn states(&self, start: Time, end: Time) -> Vec<&HostState> {
        let from = self.states.partition_point(|(_, until, _)| *until < start);
        let to = self.states.partition_point(|(since, ..)| *since <= end.max(start));
        self.states[from..to].iter().map(|(.., state)| state).collect()
    }

    /// The last state that may have held at `time`.
    pub fn state(&self, time: Time) -> &HostState {
        &self.states[self.states.partition_point(|(since, ..)| *since <= time) - 1].2
    }

    /// The events that lie wholly between `start` and `end`.
    pub fn events(&self, start: Time, end: Time) -> impl Iterator<Item = &'a Event> + use<'a> {
        let later = &self.events[self.events.partition_point(|event| event.end < start)..];
        later
            .iter()
            .take_while(move |event| event.end <= end)
            .filter(move |event| event.start >= start)
    }

    /// Whether the operator ended the process of `plugin` at some time from `start` to `end`.
    pub fn restarts(&self, plugin: Plugin, start: Time, end: Time) -> bool {
        let later = &self.events[self.events.partition_point(|event| event.end < start)..];
        later.iter().any(|event| {
            event.start <= end
                && matches!(event.kind, EventKind::Changed(it, _) if it.restarts(plugin))
        })
    }
}
