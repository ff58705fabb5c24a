//! Plays the shell: turns a move into an event, and carries out the dispatcher's actions.

use crate::dispatcher::{Action, AgentId, CallId, Caps, Demand, Event, Step};
use crate::invariants::{self, Invariant};
use crate::invocation::{Error, Profile, ProfileId};
use crate::moves::{Disturbance, Move};
use crate::scope::Scope;
use crate::twins::{Subject, Twin};
use crate::world::{Agent, CallState, Phase, Process, Running, Work, World};

/// Where a history has got to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct State {
    subject: Subject,
    world: World,
    disturbances_left: u8,
    pub(crate) broken: Option<Invariant>,
}

/// The result that an event gives a call, if it ends the call.
type Due = Option<(usize, Result<String, Error>)>;

impl State {
    pub(crate) fn new(scope: &Scope, twin: Option<Twin>) -> Self {
        let caps = Caps { slots: scope.slots, queued: scope.queued, spares: scope.spares };
        Self {
            subject: Subject::new(caps, twin),
            world: World::new(scope.calls.len()),
            disturbances_left: scope.disturbances,
            broken: None,
        }
    }

    /// Lists all that can happen next.
    pub(crate) fn moves(&self, moves: &mut Vec<Move>) {
        use Disturbance::*;
        let world = &self.world;
        // A spare that no call took holds no slot, so the time of its exit decides nothing but the
        // next spare's serial. Trying only the earliest time saves most of the states.
        if let Some(spare) =
            world.processes.iter().find(|it| it.call.is_none() && it.agent.is_none())
        {
            return moves.extend([Move::LateReports, Move::AgentExit(spare.id)]);
        }
        let mut disturbances = vec![SetDefault(None)];
        moves.extend([Move::TendDefault, Move::LateReports, Move::Shutdown]);
        moves.extend(self.subject.dispatcher.spare_profiles().copied().map(Move::TendSpare));
        for id in ProfileId::ALL {
            moves.extend((world.refills[id as usize] > 0).then_some(Move::Refill(id)));
            disturbances.extend([Edit(id), Withdraw(id), SetDefault(Some(id))]);
        }
        for (call, state) in world.calls.iter().enumerate() {
            moves.extend((*state == CallState::Unmade).then_some(Move::Arrive(call)));
            if state.is_open() {
                disturbances.extend([Cancel(call), Deadline(call)]);
            }
            if let CallState::Running(Running { work: Some(work), .. }) = state {
                moves.push(Move::CompleteStep(call));
                disturbances.push(FailStep(call));
                if *work == Work::Prompt {
                    disturbances.extend([FailAfterOutput(call), SlowAnswer(call)]);
                }
            }
        }
        for &Process { id, agent, .. } in &world.processes {
            let Some(agent) = agent else {
                moves.push(Move::AgentExit(id));
                continue;
            };
            disturbances.extend(id.was_spare().then_some(Expire(id)));
            if agent.phase == Phase::Starting {
                moves.push(Move::AgentReady(id));
                disturbances.push(FailStart(id));
            }
        }
        if self.disturbances_left > 0 {
            moves.extend(disturbances.into_iter().map(Move::Disturb));
        }
    }

    /// Makes one move, and notes the first invariant that it breaks.
    pub(crate) fn play(&mut self, next: Move, scope: &Scope) {
        let broken = self.make(next, scope).err();
        self.note_turns(scope);
        let known_spares = self.subject.dispatcher.spare_profiles().count();
        self.broken = broken.or_else(|| invariants::broken_in(&self.world, scope, known_spares));
    }

    fn make(&mut self, next: Move, scope: &Scope) -> Result<(), Invariant> {
        match next {
            Move::Arrive(call) => self.arrive(call, scope),
            Move::CompleteStep(call) => self.end_step(call, true),
            Move::AgentReady(id) => self.end_start(id, Ok(())),
            Move::AgentExit(id) => {
                self.world.processes.retain(|process| process.id != id);
                self.report(Event::AgentGone(id), None)
            }
            Move::Refill(id) => {
                self.world.refills[id as usize] -= 1;
                self.review(id, Demand::Used)
            }
            Move::TendSpare(id) => self.review(id, Demand::None),
            Move::TendDefault => {
                self.world.default.map_or(Ok(()), |id| self.review(id, Demand::Default))
            }
            Move::LateReports => self.report_late(),
            Move::Shutdown => {
                self.world.is_shut_down = true;
                self.report(Event::Shutdown, None)
            }
            Move::Disturb(disturbance) => {
                self.disturbances_left -= 1;
                self.disturb(disturbance)
            }
        }
    }

    fn disturb(&mut self, disturbance: Disturbance) -> Result<(), Invariant> {
        let mut interrupt = |call, error| {
            self.report(Event::Interrupted(call_id(call), error), Some((call, Err(error))))
        };
        match disturbance {
            Disturbance::Cancel(call) => interrupt(call, Error::Cancelled),
            Disturbance::Deadline(call) => interrupt(call, Error::Deadline),
            Disturbance::Edit(id) => {
                self.world.edit(id);
                Ok(())
            }
            Disturbance::Withdraw(id) => {
                self.world.revisions[id as usize] = None;
                Ok(())
            }
            Disturbance::SetDefault(default) => {
                self.world.default = default;
                Ok(())
            }
            Disturbance::FailStep(call) => self.end_step(call, false),
            Disturbance::FailAfterOutput(call) => {
                self.running(call).work = None;
                let (error, can_retry) = (Error::Agent, false);
                let event = Event::PromptFailed { call: call_id(call), error, can_retry };
                self.report(event, Some((call, Err(error))))
            }
            Disturbance::SlowAnswer(call) => self.report(Event::AnswerIsSlow(call_id(call)), None),
            Disturbance::FailStart(id) => self.end_start(id, Err(Error::Agent)),
            Disturbance::Expire(id) => self.report(Event::SpareExpired(id), None),
        }
    }

    fn arrive(&mut self, call: usize, scope: &Scope) -> Result<(), Invariant> {
        let planned = scope.calls[call];
        let Some(profile) = planned.profile.or(self.world.default) else {
            // The resolver refuses it.
            self.world.calls[call] = CallState::Returned;
            return Ok(());
        };
        let calls = scope.calls.iter().zip(&self.world.calls);
        let open = calls.filter(|(other, it)| other.plugin == planned.plugin && it.is_open());
        let is_full = open.count() >= scope.share + scope.queued;
        self.world.calls[call] = CallState::Waiting { profile, passed_by: 0 };
        let event = Event::Arrived { call: call_id(call), caller: planned.plugin.into(), profile };
        self.report(event, is_full.then_some((call, Err(Error::QueueFull))))
    }

    fn end_step(&mut self, call: usize, went_well: bool) -> Result<(), Invariant> {
        let (id, profile) = (call_id(call), self.running(call).profile);
        match self.running(call).work.take().expect("only a call with work has this move") {
            Work::Read => {
                let read = if went_well { self.world.read(profile) } else { Err(Error::Storage) };
                self.report(Event::ProfileRead(id, read), read.err().map(|it| (call, Err(it))))?;
                self.note_wait_for_spare(call);
                Ok(())
            }
            Work::Ping => {
                if !went_well {
                    self.spend_agent(call);
                }
                self.report(Event::Pinged { call: id, is_alive: went_well }, None)
            }
            Work::Prompt if went_well => {
                let text = char::from(b'0' + call as u8).to_string();
                self.report(Event::Answered(id, text.clone()), Some((call, Ok(text))))
            }
            Work::Prompt => {
                self.running(call).has_run = false;
                let was_spare = self.spend_agent(call).was_spare();
                let event = Event::PromptFailed { call: id, error: Error::Agent, can_retry: true };
                self.report(event, (!was_spare).then_some((call, Err(Error::Agent))))
            }
        }
    }

    fn end_start(&mut self, id: AgentId, result: Result<(), Error>) -> Result<(), Invariant> {
        let Some(Process { call, agent: Some(agent), .. }) = self.world.process(id) else {
            unreachable!("only a starting agent has this move");
        };
        agent.phase = if result.is_ok() { Phase::Ready } else { Phase::Spent };
        let due = call.filter(|_| !id.was_spare()).zip(result.err().map(Err));
        self.report(Event::AgentStarted(id, result), due)
    }

    fn review(&mut self, id: ProfileId, demand: Demand) -> Result<(), Invariant> {
        self.report(Event::Reviewed { id, current: self.world.read(id).ok(), demand }, None)
    }

    /// On several threads, a report can cross the action that ends its call or its agent.
    fn report_late(&mut self) -> Result<(), Invariant> {
        let mut events = Vec::new();
        for process in self.world.processes.iter().filter(|process| process.agent.is_none()) {
            let id = process.id;
            events.extend([Event::AgentStarted(id, Ok(())), Event::SpareExpired(id)]);
        }
        let calls = self.world.calls.iter().enumerate();
        for (call, _) in calls.filter(|(_, state)| **state == CallState::Returned) {
            let (call, error) = (call_id(call), Error::Agent);
            events.extend([
                Event::ProfileRead(call, self.world.read(ProfileId::A)),
                Event::Pinged { call, is_alive: true },
                Event::Pinged { call, is_alive: false },
                Event::AnswerIsSlow(call),
                Event::Answered(call, String::new()),
                Event::PromptFailed { call, error, can_retry: true },
                Event::Interrupted(call, error),
            ]);
        }
        events.into_iter().try_for_each(|event| self.report(event, None))
    }

    fn report(&mut self, event: Event, due: Due) -> Result<(), Invariant> {
        for action in self.subject.handle(event) {
            match action {
                Action::Direct(CallId(call), step) => self.direct(call as usize, step, &due)?,
                Action::Start(id, profile) => self.start(id, profile)?,
                Action::End(id, _) => self.end(id)?,
                Action::Refill(id, _) => self.world.refills[id as usize] += 1,
            }
        }
        Ok(())
    }

    fn start(&mut self, id: AgentId, profile: Profile) -> Result<(), Invariant> {
        require(self.world.read(profile.id) == Ok(profile), Invariant::StartsAreCurrent)?;
        require(self.world.process(id).is_none(), Invariant::NoProcessIsLost)?;
        let call = id.started_for.map(|CallId(call)| call as usize);
        if let Some(CallState::Running(running)) = call.map(|call| &mut self.world.calls[call]) {
            running.steps = 0;
        }
        let agent = Some(Agent { profile, phase: Phase::Starting });
        self.world.processes.push(Process { id, call, agent });
        self.world.processes.sort_unstable_by_key(|process| process.id);
        Ok(())
    }

    fn end(&mut self, id: AgentId) -> Result<(), Invariant> {
        let process = self.world.process(id).ok_or(Invariant::NoProcessIsLost)?;
        let (call, agent) = (process.call, process.agent.take().ok_or(Invariant::NoProcessIsLost)?);
        let is_good =
            agent.phase != Phase::Spent && self.world.read(agent.profile.id) == Ok(agent.profile);
        if let Some(CallState::Running(running)) = call.map(|call| &mut self.world.calls[call]) {
            require(!is_good, Invariant::EveryCallEnds)?;
            running.steps = 0;
        }
        Ok(())
    }

    fn direct(&mut self, call: usize, step: Step, due: &Due) -> Result<(), Invariant> {
        let mut running = match self.world.calls[call] {
            CallState::Waiting { profile, .. } => {
                Running { profile, work: None, steps: 0, has_run: false }
            }
            CallState::Running(running) => running,
            CallState::Unmade | CallState::Returned => return Err(Invariant::EveryCallEnds),
        };
        running.steps += 1;
        running.work = Some(match step {
            Step::ReadProfile => Work::Read,
            Step::Ping(agent) => {
                if self.world.agents_of(Some(call)).next().is_none() {
                    running.steps = 1;
                }
                self.ready_agent(call, agent).map(|_| Work::Ping)?
            }
            Step::Prompt(agent) => {
                let current = self.world.read(running.profile);
                let agent = self.ready_agent(call, agent)?;
                require(current == Ok(agent.profile), Invariant::PromptsAreCurrent)?;
                require(!running.has_run, Invariant::OneRunPerAnswer)?;
                (agent.phase, running.has_run) = (Phase::Spent, true);
                Work::Prompt
            }
            Step::Finish(result) => {
                self.world.calls[call] = CallState::Returned;
                let is_due = due.as_ref().is_some_and(|due| due.0 == call && due.1 == result);
                return match result {
                    Ok(_) => require(is_due, Invariant::OneRunPerAnswer),
                    Err(Error::ShuttingDown) if self.world.is_shut_down => Ok(()),
                    Err(_) => require(is_due, Invariant::ErrorsAreTrue),
                };
            }
        });
        self.world.calls[call] = CallState::Running(running);
        Ok(())
    }

    /// Gives `call` an agent, which must be ready, unused and no other call's.
    fn ready_agent(&mut self, call: usize, id: AgentId) -> Result<&mut Agent, Invariant> {
        let process = self.world.process(id).ok_or(Invariant::NoProcessIsLost)?;
        require(*process.call.get_or_insert(call) == call, Invariant::OneRunPerAnswer)?;
        let agent = process.agent.as_mut().filter(|agent| agent.phase == Phase::Ready);
        agent.ok_or(Invariant::OneRunPerAnswer)
    }

    /// No action tells of it when a call takes a spare that is still starting. It shows in that the
    /// call's read is answered with neither a step nor an agent.
    fn note_wait_for_spare(&mut self, call: usize) {
        if let CallState::Running(Running { profile, work: None, .. }) = self.world.calls[call]
            && self.world.agents_of(Some(call)).next().is_none()
            && let Some(spare) = self.world.processes.iter_mut().find(|process| {
                process.call.is_none() && process.agent.is_some_and(|it| it.profile.id == profile)
            })
        {
            spare.call = Some(call);
            self.running(call).steps = 0;
        }
    }

    /// It is a plugin's turn while it has a call waiting and holds no slot.
    fn note_turns(&mut self, scope: &Scope) {
        let calls = 0..scope.calls.len();
        let holders = calls.clone().filter(|&call| self.world.holds_slot(call));
        let holders = holders.fold(0, |bits, call| bits | (1 << call));
        for (call, state) in self.world.calls.iter_mut().enumerate() {
            if let CallState::Waiting { passed_by, .. } = state {
                let is_own = |other: usize| scope.calls[other].plugin == scope.calls[call].plugin;
                let has_slot = calls.clone().any(|it| is_own(it) && holders & (1 << it) != 0);
                *passed_by = if has_slot { 0 } else { *passed_by | holders };
            }
        }
    }

    /// Marks the call's agent as failed.
    fn spend_agent(&mut self, call: usize) -> AgentId {
        let mut own = self.world.processes.iter_mut().filter(|it| it.call == Some(call));
        let found = own.find_map(|it| Some((it.id, it.agent.as_mut()?)));
        let (id, agent) = found.expect("a ping and a prompt have an agent");
        agent.phase = Phase::Spent;
        id
    }

    fn running(&mut self, call: usize) -> &mut Running {
        match &mut self.world.calls[call] {
            CallState::Running(running) => running,
            _ => unreachable!("only a running call has this move"),
        }
    }
}

fn call_id(call: usize) -> CallId {
    CallId(call as u64)
}

fn require(holds: bool, invariant: Invariant) -> Result<(), Invariant> {
    if holds { Ok(()) } else { Err(invariant) }
}
