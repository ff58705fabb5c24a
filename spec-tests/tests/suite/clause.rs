//! Criteria and rules, as the names of tests mention them.

use std::fmt;

use spec_tests::gallery::PlantedFault;
use utility_host::spec::{self, CRITERIA, Criterion, RULES};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clause {
    Criterion(Criterion),
    Rule(u8),
}

impl Clause {
    pub fn criteria() -> impl Iterator<Item = Self> {
        CRITERIA.into_iter().map(Self::Criterion)
    }

    pub fn rules() -> impl Iterator<Item = Self> {
        RULES.iter().map(|rule| Self::Rule(rule.number))
    }

    /// The clauses that the name of a test starts with.
    pub fn held_by(mut name: &str) -> Vec<Self> {
        let mut held = Vec::new();
        while let Some((clause, rest)) = Self::criteria()
            .chain(Self::rules())
            .find_map(|clause| Some((clause, name.strip_prefix(&clause.tag())?)))
        {
            held.push(clause);
            name = rest;
        }
        held
    }

    pub fn broken_by(fault: &PlantedFault) -> Vec<Self> {
        let rules = fault.rules.iter().copied().map(Self::Rule);
        [Self::Criterion(fault.criterion)].into_iter().chain(rules).collect()
    }

    pub fn text(self) -> &'static str {
        match self {
            Self::Criterion(criterion) => criterion.text,
            Self::Rule(number) => spec::rule(number).text,
        }
    }

    fn tag(self) -> String {
        match self {
            Self::Criterion(Criterion { number, .. }) => format!("ac_{number:02}_"),
            Self::Rule(number) => format!("r{number:02}_"),
        }
    }
}

impl fmt::Display for Clause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match *self {
            Self::Criterion(criterion) => criterion.id(),
            Self::Rule(number) => spec::rule(number).id(),
        })
    }
}
