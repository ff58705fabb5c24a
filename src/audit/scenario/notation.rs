//! A scenario as one word for the shell: steps between commas, and their words between dashes.

use std::fmt;
use std::str::FromStr;

use crate::spec::model::{
    Call, Change, Dimension, Id, Literal, Operation, Plugin, Profile, Property, Spelling, Value,
};

/// A longer scenario is refused.
const MAX_CALLS: usize = 100_000;

/// Operations to play on a new host.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scenario(pub Vec<Operation>);

impl Scenario {
    /// How many calls it makes.
    pub fn calls(&self) -> usize {
        self.0.iter().filter_map(Operation::call).map(|call| usize::from(call.times)).sum()
    }

    /// The first word of `operation`.
    pub fn verb(operation: &Operation) -> &'static str {
        parts(operation).0
    }

    /// The values of `operation`, the ID's first.
    pub fn values(operation: &Operation) -> Vec<Value> {
        let (_, id, mut values) = parts(operation);
        match id {
            Id::Absent | Id::Saved(_) => {}
            Id::Of(profile, spelling) => {
                drop(values.splice(..0, [profile.value(), spelling.value()]))
            }
            Id::Text(literal) => values.insert(0, literal.value()),
        }
        values
    }
}

/// The verb, the ID or profile, and the other values.
fn parts(operation: &Operation) -> (&'static str, Id, Vec<Value>) {
    let on = |verb, profile| (verb, Id::of(profile), vec![]);
    match *operation {
        Operation::Call(call) => ("call", call.id, call.values().into()),
        Operation::Hold(call) => ("hold", call.id, call.values().into()),
        Operation::Start(call) => ("start", call.id, call.values().into()),
        Operation::Release(which, outage) => {
            ("release", Id::Absent, vec![which.value(), outage.value()])
        }
        Operation::Abandon(which) => ("abandon", Id::Absent, vec![which.value()]),
        Operation::Pause => ("pause", Id::Absent, vec![]),
        Operation::Change(change) => match change {
            Change::SetDefault(Id::Absent) => ("no-default", Id::Absent, vec![]),
            Change::SetDefault(id) => ("default", id, vec![]),
            Change::Add(profile) => on("add", profile),
            Change::AddMany => ("add_many", Id::Absent, vec![]),
            Change::Edit(profile, edit) => ("edit", Id::of(profile), vec![edit.value()]),
            Change::Enable(profile) => on("enable", profile),
            Change::Disable(profile) => on("disable", profile),
            Change::Delete(profile) => on("delete", profile),
            Change::Install(plugin, capabilities, declarations) => (
                "install",
                Id::Absent,
                vec![plugin.value(), capabilities.value(), declarations.value()],
            ),
            Change::Save(plugin, property, id, decoys) => {
                ("save", id, vec![plugin.value(), property.value(), decoys.value()])
            }
            Change::Clear(plugin) => ("unsave", Id::Absent, vec![plugin.value()]),
            Change::Mark(plugin) => ("mark", Id::Absent, vec![plugin.value()]),
            Change::Crash(plugin) => ("crash", Id::Absent, vec![plugin.value()]),
            Change::Restart => ("restart", Id::Absent, vec![]),
        },
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let step = |operation: &Operation| {
            let (verb, id, mut values) = parts(operation);
            let mut words = vec![verb];
            match id {
                Id::Absent => {}
                Id::Of(profile, spelling) => {
                    words.push(profile.word());
                    values.insert(0, spelling.value());
                }
                Id::Text(literal) => words.push(literal.word()),
                Id::Saved(property) => {
                    words.push("saved");
                    values.insert(0, property.value());
                }
            }
            words.extend(values.iter().filter(|value| value.index > 0).map(|value| value.word));
            match operation.call().map(|call| call.times) {
                Some(times @ 2..) => format!("{}-x{times}", words.join("-")),
                _ => words.join("-"),
            }
        };
        f.write_str(&self.0.iter().map(step).collect::<Vec<_>>().join(","))
    }
}

impl FromStr for Scenario {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let scenario =
            Self(text.split(',').map(|step| parse(step.trim())).collect::<Result<_, _>>()?);
        if scenario.calls() > MAX_CALLS {
            return Err(format!("it makes over {MAX_CALLS} calls"));
        }
        Ok(scenario)
    }
}

/// The words of a step that have not been understood yet.
struct Words<'a>(Vec<&'a str>);

impl Words<'_> {
    fn take<T>(&mut self, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (at, value) =
            self.0.iter().enumerate().find_map(|(at, word)| Some((at, read(word)?)))?;
        self.0.remove(at);
        Some(value)
    }

    fn value<D: Dimension>(&mut self) -> D {
        self.take(D::named).unwrap_or(D::PLAIN)
    }

    fn id(&mut self) -> Id {
        match self.take(Profile::named) {
            Some(profile) => Id::Of(profile, self.value::<Spelling>()),
            None => self.take(Literal::named).map_or(Id::Absent, Id::Text),
        }
    }

    fn call(&mut self) -> Call {
        let saved = self.take(|word| (word == "saved").then_some(()));
        let id = if saved.is_some() { Id::Saved(self.value::<Property>()) } else { self.id() };
        let times = self.take(|word| word.strip_prefix('x')?.parse().ok().filter(|it| *it > 0));
        let mut call = Call::PLAIN.naming(id).times(times.unwrap_or(1));
        self.0.retain(|word| call.with_word(word).map(|changed| call = changed).is_none());
        call
    }
}

fn parse(step: &str) -> Result<Operation, String> {
    let (verb, rest) =
        if step == "no-default" { (step, "") } else { step.split_once('-').unwrap_or((step, "")) };
    let mut words = Words(rest.split_terminator('-').collect());
    let profile = |words: &mut Words| {
        words.take(Profile::named).ok_or(format!("the step {step:?} names no profile"))
    };
    let change = Operation::Change;
    let operation = match verb {
        "call" => Operation::Call(words.call()),
        "hold" => Operation::Hold(words.call()),
        "start" => Operation::Start(words.call()),
        "release" => Operation::Release(words.value(), words.value()),
        "abandon" => Operation::Abandon(words.value()),
        "no-default" => change(Change::SetDefault(Id::Absent)),
        "default" => change(Change::SetDefault(words.id())),
        "add" => change(Change::Add(profile(&mut words)?)),
        "add_many" => change(Change::AddMany),
        "edit" => change(Change::Edit(profile(&mut words)?, words.value())),
        "enable" => change(Change::Enable(profile(&mut words)?)),
        "disable" => change(Change::Disable(profile(&mut words)?)),
        "delete" => change(Change::Delete(profile(&mut words)?)),
        "install" => change(Change::Install(words.value(), words.value(), words.value())),
        "save" => change(Change::Save(words.value(), words.value(), words.id(), words.value())),
        "unsave" => change(Change::Clear(words.value::<Plugin>())),
        "mark" => change(Change::Mark(words.value())),
        "crash" => change(Change::Crash(words.value())),
        "pause" => Operation::Pause,
        "restart" => change(Change::Restart),
        // The word `call` may be left out.
        _ => {
            words.0.insert(0, verb);
            Operation::Call(words.call())
        }
    };
    match words.0.first() {
        None => Ok(operation),
        Some(word) => Err(format!("the step {step:?} has no use for the word {word:?}")),
    }
}
