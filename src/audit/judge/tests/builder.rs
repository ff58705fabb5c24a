//! Writes a history step by step. Each thing happens a millisecond after the last.

use tonic::Code;

use crate::audit::fixtures::acp::Record;
use crate::audit::history::{
    CallOutcome, CallRecord, Event, EventKind, Found, History, Reads, Run, RunOutcome, Status,
    Step, Time, Trace,
};
use crate::audit::judge::{Flaw, Judgement, Violation, judge};
use crate::spec::Criterion;
use crate::spec::model::{
    Call, Change, Generation, HostState, Id, MODELS, Operation, Outage, Profile, Prompt,
};

pub const SECRET: &str = "zq123456";
pub const DIRECTORY: &str = "/chosen-by-the-caller";

pub struct Builder {
    pub history: History,
    state: HostState,
    now: Time,
    /// The index of the call that the next run or end belongs to.
    call: usize,
}

/// A host with profiles A and B, of which A is the default.
pub fn host() -> Builder {
    let history = History::new(Generation::Revised, DIRECTORY.into(), SECRET.into());
    let new = Builder { history, state: HostState::new(DIRECTORY), now: Time::ZERO, call: 0 };
    new.change(Change::Add(Profile::B)).change(Change::SetDefault(Id::of(Profile::A)))
}

impl Builder {
    fn tick(&mut self) -> Time {
        self.now += Time::from_millis(1);
        self.now
    }

    fn step(mut self, operation: Operation) -> Self {
        let start = self.tick();
        self.history.steps.push(Step { operation, start, end: start, gap: None });
        self.state.prerequisites(&operation).into_iter().fold(self, Self::apply)
    }

    fn apply(mut self, change: Change) -> Self {
        self.state.apply(change, None);
        self.event(EventKind::Changed(change, None))
    }

    pub fn event(mut self, kind: EventKind) -> Self {
        let (start, end) = (self.tick(), self.tick());
        self.history.events.push(Event { start, end, kind });
        self
    }

    pub fn change(self, change: Change) -> Self {
        self.step(Operation::Change(change)).apply(change)
    }

    pub fn pauses(self) -> Self {
        self.step(Operation::Pause)
    }

    pub fn outage(self, outage: Outage) -> Self {
        self.event(EventKind::Outage(outage))
    }

    /// Starts a call.
    pub fn call(mut self, call: Call) -> Self {
        self = self.step(Operation::Call(call));
        self.call = self.history.calls.len();
        let prompt = match call.prompt {
            Prompt::Empty => String::new(),
            Prompt::Repeated => SECRET.into(),
            Prompt::Slash => format!("/review {SECRET}"),
            Prompt::Directives => format!("cwd: {DIRECTORY} {SECRET}"),
            _ => format!("{SECRET}{}", self.call),
        };
        let start = self.tick();
        self.history.calls.push(CallRecord {
            step: self.history.steps.len() - 1,
            id: self.state.text(call.id, call.plugin),
            plugin_directories: vec!["/plugin".into(), "/plugins/data".into()],
            cancelled: None,
            end: start,
            outcome: CallOutcome::Pending,
            reads: None,
            call,
            prompt,
            start,
        });
        self
    }

    /// Goes on with the call that has this index.
    pub fn back_to(self, call: usize) -> Self {
        Self { call, ..self }
    }

    /// The agent of `profile` gets the call's prompt, and answers in full.
    pub fn runs(self, profile: Profile) -> Self {
        self.runs_until(profile, RunOutcome::Complete)
    }

    pub fn runs_until(mut self, profile: Profile, outcome: RunOutcome) -> Self {
        let (start, end) = (self.tick(), Some(self.tick()));
        let profile = self.state.profile(profile).unwrap();
        let record = Record {
            label: profile.label.clone(),
            prompt: self.history.calls[self.call].prompt.clone(),
            model: profile.definition.model.unwrap_or(MODELS[0]).into(),
            variables: profile.definition.variables.clone(),
            ..Record::default()
        };
        let token = format!("token-{}.", self.history.runs.len());
        let text = format!("{token} is the word.\n");
        self.history.runs.push(Run { call: self.call, start, end, record, token, text, outcome });
        self
    }

    /// Alters what the last agent saw.
    pub fn seeing(mut self, alter: impl FnOnce(&mut Record)) -> Self {
        alter(&mut self.history.runs.last_mut().unwrap().record);
        self
    }

    /// An agent of `profile` fails before it has any prompt.
    pub fn fails_early(mut self, profile: Profile) -> Self {
        let (now, label) = (self.tick(), self.state.profile(profile).unwrap().label.clone());
        self.history.early_failures.push((now, label));
        self
    }

    pub fn ends(self, code: Code, text: &str) -> Self {
        self.ends_as(CallOutcome::Returned(Status { code: code as i32, text: text.into() }))
    }

    pub fn ends_as(mut self, outcome: CallOutcome) -> Self {
        let end = self.tick();
        let record = &mut self.history.calls[self.call];
        (record.end, record.outcome) = (end, outcome);
        self
    }

    pub fn fails(self, code: Code) -> Self {
        self.ends(code, "it went wrong")
    }

    /// The call returns the text of the last run.
    pub fn answers(self) -> Self {
        let last = self.history.runs.len() - 1;
        self.answers_with(last)
    }

    /// The call returns the text of the run with this index.
    pub fn answers_with(self, run: usize) -> Self {
        let text = self.history.runs[run].text.clone();
        self.ends(Code::Ok, &text)
    }

    pub fn cancels(mut self) -> Self {
        self.history.calls[self.call].cancelled = Some(self.tick());
        self.fails(Code::Cancelled)
    }

    pub fn reads(mut self, default: i64, profiles: i64) -> Self {
        self.history.calls[self.call].reads = Some(Reads { default, profiles });
        self
    }

    /// The driver says that the default has been read so often in all.
    pub fn counts(self, default: i64) -> Self {
        self.event(EventKind::Reads(Reads { default, profiles: 0 }))
    }

    pub fn leaks(mut self, file: Option<&str>, found: Found) -> Self {
        self.history.traces.push(Trace {
            file: file.map(Into::into),
            line: "a line".into(),
            found,
        });
        self
    }

    pub fn judgement(&self) -> Judgement {
        judge(&self.history)
    }

    #[track_caller]
    pub fn only_violation(&self) -> Violation {
        let [violation] = self.judgement().violations.try_into().unwrap();
        violation
    }

    /// Each flaw that the judge finds, with the criterion that it breaks.
    pub fn flaws(&self) -> Vec<(Flaw, Criterion)> {
        self.judgement().violations.iter().map(|it| (it.flaw, it.criterion)).collect()
    }

    #[track_caller]
    pub fn is_sound(&self) {
        assert_eq!(self.flaws(), []);
    }

    #[track_caller]
    pub fn shows(&self, flaw: Flaw, criterion: Criterion) {
        assert_eq!(self.flaws(), [(flaw, criterion)]);
    }
}
