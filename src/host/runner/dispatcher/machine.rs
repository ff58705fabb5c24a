//! The state machine.
//!
//! One rule keeps it safe from the operator's changes: a command is started, and a prompt is sent,
//! only in direct response to a read of that profile. No remembered definition is ever run.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::events::{Action, AgentId, CallId, Demand, Event, Step, When};
use super::queue::Queue;
use crate::invocation::{Error, Profile, ProfileId};

/// The limits that need no clock.
#[derive(Clone, Copy, Debug)]
pub struct Caps {
    /// Calls that may have an agent at once.
    pub slots: usize,
    /// Calls of one caller that may wait.
    pub queued: usize,
    /// Agents that may wait for a call.
    pub spares: usize,
}

/// The calls and the agents of one host.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dispatcher {
    queue: Queue,
    /// The calls that were admitted and have not returned.
    calls: BTreeMap<CallId, AdmittedCall>,
    /// The agents that are spares or belong to a call.
    agents: BTreeMap<AgentId, StartedAgent>,
    /// Oldest first, and one to a profile.
    spares: Vec<AgentId>,
    max_spares: usize,
    /// The agents that were told to end, each with the call whose slot it holds until it is gone.
    ending: BTreeMap<AgentId, Option<CallId>>,
    is_shut_down: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct AdmittedCall {
    profile: ProfileId,
    agent: Option<AgentId>,
    /// Only a call's first agent may be a spare, so that a second attempt is on a new agent.
    has_had_agent: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct StartedAgent {
    /// The definition that it was started from.
    profile: Profile,
    status: Status,
    call: Option<CallId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Status {
    Starting,
    Ready,
    /// A spare that did not start. It keeps its place, so that it is not started again and again.
    Failed,
}

/// Whether a call that ends leaves a spare for the next call on its profile.
#[derive(PartialEq)]
enum Refill {
    Yes,
    /// Its agent failed. A spare would likely fail too, and cost the next call a second attempt.
    No,
}

impl Dispatcher {
    /// A dispatcher with no call and no agent.
    pub fn new(caps: Caps) -> Self {
        Self {
            queue: Queue::new(caps.slots, caps.queued),
            calls: BTreeMap::new(),
            agents: BTreeMap::new(),
            spares: Vec::new(),
            max_spares: caps.spares,
            ending: BTreeMap::new(),
            is_shut_down: false,
        }
    }

    /// Takes one event, and adds what must be done about it to `out`.
    pub fn handle(&mut self, event: Event, out: &mut Vec<Action>) {
        match event {
            Event::Arrived { call, caller, profile } => self.admit(call, caller, profile, out),
            Event::ProfileRead(call, current) => self.profile_read(call, current, out),
            Event::Pinged { call, is_alive: true } => self.check_again(call, out),
            // It was sent no prompt, and the call's profile stays the same (R9).
            Event::Pinged { call, is_alive: false } => self.try_new_agent(call, out),
            Event::AnswerIsSlow(call) => self.refill(call, When::Now, out),
            Event::Answered(call, text) => self.finish(call, Ok(text), Refill::Yes, out),
            Event::PromptFailed { call, error, can_retry } => {
                // A spare may hold an old log-in or a dead connection, which a new agent would not.
                // Once the model has said or done anything, a second run could do it twice.
                if can_retry && self.agent_of(call).is_some_and(|(id, _)| id.was_spare()) {
                    self.try_new_agent(call, out);
                } else {
                    self.finish(call, Err(error), Refill::No, out);
                }
            }
            Event::Interrupted(call, error) => self.finish(call, Err(error), Refill::Yes, out),
            Event::AgentStarted(agent, result) => self.agent_started(agent, result, out),
            Event::SpareExpired(agent) if self.spares.contains(&agent) => {
                self.end(agent, When::Now, out);
            }
            Event::SpareExpired(_) => {}
            Event::AgentGone(agent) => {
                if let Some(Some(call)) = self.ending.remove(&agent) {
                    self.release_slot_if_unused(call);
                }
            }
            Event::Reviewed { id, current, demand } => self.reviewed(&id, current, demand, out),
            Event::Shutdown => self.shut_down(out),
        }
        while let Some(call) = self.queue.grant() {
            self.begin(call, out);
        }
    }

    /// The profiles that have a spare.
    pub fn spare_profiles(&self) -> impl Iterator<Item = &ProfileId> {
        self.spares.iter().map(|spare| &self.agents[spare].profile.id)
    }

    /// Whether it would start a spare for a profile that deserves one.
    pub fn keeps_spares(&self) -> bool {
        self.max_spares > 0 && !self.is_shut_down
    }

    fn admit(&mut self, call: CallId, caller: Arc<str>, profile: ProfileId, out: &mut Vec<Action>) {
        if self.is_shut_down {
            out.push(Action::Direct(call, Step::Finish(Err(Error::shutting_down()))));
        } else if self.queue.admit(call, caller) {
            self.calls.insert(call, AdmittedCall { profile, agent: None, has_had_agent: false });
        } else {
            out.push(Action::Direct(call, Step::Finish(Err(Error::queue_full()))));
        }
    }

    /// The call has its slot.
    fn begin(&mut self, call: CallId, out: &mut Vec<Action>) {
        match self.spare_for(&self.calls[&call].profile) {
            // One read will do, after the ping. A spare that is still starting must be known to be
            // up to date before the call waits for it.
            Some(spare) if self.agents[&spare].status == Status::Ready => {
                self.take_spare(call, spare, out);
            }
            _ => out.push(Action::Direct(call, Step::ReadProfile)),
        }
    }

    fn profile_read(&mut self, id: CallId, current: Result<Profile, Error>, out: &mut Vec<Action>) {
        let Some(AdmittedCall { profile, has_had_agent, .. }) = self.calls.get(&id).cloned() else {
            return;
        };
        let spare = self.up_to_date_spare(&profile, current.as_ref().ok(), out);
        let current = match current {
            Ok(current) => current,
            // .4, .5, R9: no other profile stands in.
            Err(error) => return self.finish(id, Err(error), Refill::No, out),
        };
        match self.agent_of(id) {
            Some((agent, started)) if started.profile == current => {
                return out.push(Action::Direct(id, Step::Prompt(agent)));
            }
            Some((outdated, _)) => self.end(outdated, When::Now, out),
            None => {}
        }
        match spare.filter(|_| !has_had_agent) {
            Some(spare) if self.agents[&spare].status != Status::Failed => {
                self.take_spare(id, spare, out);
            }
            failed => {
                if let Some(spare) = failed {
                    self.end(spare, When::Now, out);
                }
                let agent = self.start(current, Some(id), out);
                self.assign(agent, id);
            }
        }
    }

    fn take_spare(&mut self, call: CallId, spare: AgentId, out: &mut Vec<Action>) {
        self.spares.retain(|other| *other != spare);
        self.assign(spare, call);
        if self.agents[&spare].status == Status::Ready {
            out.push(Action::Direct(call, Step::Ping(spare)));
        }
    }

    fn agent_started(&mut self, id: AgentId, result: Result<(), Error>, out: &mut Vec<Action>) {
        let Some(agent) = self.agents.get_mut(&id) else { return };
        agent.status = if result.is_ok() { Status::Ready } else { Status::Failed };
        let Some(call) = agent.call else { return };
        match (result, id.was_spare()) {
            // It has only just answered, so even a spare needs no ping.
            (Ok(()), _) => self.check_again(call, out),
            (Err(_), true) => self.try_new_agent(call, out),
            (Err(error), false) => self.finish(call, Err(error), Refill::No, out),
        }
    }

    /// R9: an agent's start leaves the operator time to disable or edit the profile.
    fn check_again(&self, call: CallId, out: &mut Vec<Action>) {
        if self.calls.contains_key(&call) {
            out.push(Action::Direct(call, Step::ReadProfile));
        }
    }

    fn try_new_agent(&mut self, call: CallId, out: &mut Vec<Action>) {
        if let Some((agent, _)) = self.agent_of(call) {
            self.end(agent, When::Now, out);
            self.check_again(call, out);
        }
    }

    fn finish(
        &mut self,
        id: CallId,
        result: Result<String, Error>,
        refill: Refill,
        out: &mut Vec<Action>,
    ) {
        let Some(&AdmittedCall { agent, .. }) = self.calls.get(&id) else { return };
        out.push(Action::Direct(id, Step::Finish(result)));
        if let Some(agent) = agent {
            let when = if self.queue.is_scarce_for(id) { When::Now } else { When::AfterReply };
            self.end(agent, when, out);
            if refill == Refill::Yes {
                self.refill(id, when, out);
            }
        }
        self.calls.remove(&id);
        self.queue.mark_returned(id);
        self.release_slot_if_unused(id);
    }

    fn release_slot_if_unused(&mut self, call: CallId) {
        if !self.calls.contains_key(&call) && !self.ending.values().any(|it| *it == Some(call)) {
            self.queue.remove(call);
        }
    }

    /// Asks for a new read, since the profile may have changed while the call ran.
    fn refill(&self, call: CallId, when: When, out: &mut Vec<Action>) {
        if let Some(AdmittedCall { profile, .. }) = self.calls.get(&call)
            && self.keeps_spares()
            && self.spare_for(profile).is_none()
        {
            out.push(Action::Refill(profile.clone(), when));
        }
    }

    fn reviewed(
        &mut self,
        id: &ProfileId,
        current: Option<Profile>,
        demand: Demand,
        out: &mut Vec<Action>,
    ) {
        let has_spare = self.up_to_date_spare(id, current.as_ref(), out).is_some();
        let Some(current) = current.filter(|_| self.keeps_spares() && !has_spare) else { return };
        match (demand, self.spares.len() == self.max_spares) {
            // The default displaces no profile that is in use.
            (Demand::None, _) | (Demand::Default, true) => return,
            (Demand::Used, true) => self.end(self.spares[0], When::Now, out),
            (Demand::Default | Demand::Used, false) => {}
        }
        let spare = self.start(current, None, out);
        self.spares.push(spare);
    }

    /// The profile's spare. One that was started from anything but `current` is ended instead.
    fn up_to_date_spare(
        &mut self,
        id: &ProfileId,
        current: Option<&Profile>,
        out: &mut Vec<Action>,
    ) -> Option<AgentId> {
        let spare = self.spare_for(id)?;
        if Some(&self.agents[&spare].profile) == current {
            return Some(spare);
        }
        self.end(spare, When::Now, out);
        None
    }

    fn shut_down(&mut self, out: &mut Vec<Action>) {
        self.is_shut_down = true;
        while let Some(&call) = self.calls.keys().next() {
            self.finish(call, Err(Error::shutting_down()), Refill::No, out);
        }
        while let Some(&spare) = self.spares.first() {
            self.end(spare, When::Now, out);
        }
    }

    fn start(&mut self, profile: Profile, call: Option<CallId>, out: &mut Vec<Action>) -> AgentId {
        // The lowest free number, so that histories which differ only in the past meet in one state.
        let mut id = AgentId { started_for: call, serial: 0 };
        while self.agents.contains_key(&id) || self.ending.contains_key(&id) {
            id.serial += 1;
        }
        out.push(Action::Start(id, profile.clone()));
        let agent = StartedAgent { profile, status: Status::Starting, call: None };
        self.agents.insert(id, agent);
        id
    }

    fn assign(&mut self, agent: AgentId, call: CallId) {
        self.agents.entry(agent).and_modify(|it| it.call = Some(call));
        self.calls.entry(call).and_modify(|it| (it.agent, it.has_had_agent) = (Some(agent), true));
    }

    fn end(&mut self, agent: AgentId, when: When, out: &mut Vec<Action>) {
        let call = self.agents.remove(&agent).and_then(|it| it.call);
        match call.and_then(|call| self.calls.get_mut(&call)) {
            Some(call) => call.agent = None,
            None => self.spares.retain(|spare| *spare != agent),
        }
        self.ending.insert(agent, call);
        out.push(Action::End(agent, when));
    }

    fn agent_of(&self, call: CallId) -> Option<(AgentId, &StartedAgent)> {
        let id = self.calls.get(&call)?.agent?;
        Some((id, &self.agents[&id]))
    }

    fn spare_for(&self, profile: &ProfileId) -> Option<AgentId> {
        self.spares.iter().copied().find(|spare| self.agents[spare].profile.id == *profile)
    }
}
