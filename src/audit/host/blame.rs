//! What the smallest scenario of a failure says of its cause.

use std::collections::BTreeSet;

use crate::audit::history::History;
use crate::audit::judge::{Flaw, Violation};
use crate::audit::scenario::Scenario;
use crate::spec::Criterion;
use crate::spec::model::{
    Call, Change, Declarations, Dimension, Id, Operation, Outage, Plugin, Profile, Rpc,
};
use crate::spec::{AC_1, AC_2, AC_3, AC_4, AC_5, AC_6, AC_7, AC_8, AC_9, AC_10, AC_11};

/// The criteria that say which profile runs, if any.
const OF_SELECTION: [Criterion; 5] = [AC_1, AC_2, AC_4, AC_5, AC_11];

/// What sets one failure apart from others: its flaw, and all that is unusual about its scenario.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Signature {
    pub flaw: Flaw,
    /// What the call itself must do, if that is what went wrong.
    pub criterion: Option<Criterion>,
    /// The kinds of the unusual values of its call.
    call: BTreeSet<&'static str>,
    /// The kinds of the other steps.
    context: BTreeSet<&'static str>,
}

impl Signature {
    /// Of `violation`, taking the steps of `history` from `first_step` on as its scenario.
    pub fn new(history: &History, first_step: usize, violation: &Violation) -> Self {
        let kinds = |operation: &Operation| {
            let values = Scenario::values(operation).into_iter().filter_map(|value| value.kind);
            values.collect::<BTreeSet<_>>()
        };
        let mut context = BTreeSet::new();
        for (index, step) in
            history.steps.iter().enumerate().take(violation.last_step + 1).skip(first_step)
        {
            context.insert(Scenario::verb(&step.operation));
            if index != violation.step || violation.call.is_none() {
                context.extend(kinds(&step.operation));
            }
        }
        // Nearly every scenario has these.
        context.retain(|word| !["call", "default", "add", "release"].contains(word));
        let call = violation.call.map(|call| Operation::Call(history.calls[call].call));
        let criterion = violation.flaw.is_of_outcome().then_some(violation.criterion);
        let (mut flaw, mut call) =
            (violation.flaw, BTreeSet::from_iter(call.iter().flat_map(kinds)));
        // A call that gets past a missing permission runs or fails by what it happens to ask for.
        if criterion == Some(AC_6) && matches!(flaw, Flaw::WrongProfile | Flaw::WrongCode) {
            flaw = Flaw::WrongProfile;
            call.remove(Plugin::Denied.word());
            context.remove(Plugin::Denied.word());
        }
        Self { flaw, criterion, call, context }
    }

    /// Whether `other` has all that this failure needs, so that one cause may explain both.
    pub fn explains(&self, other: &Self) -> bool {
        let is_alike = self.flaw == other.flaw && self.criterion == other.criterion;
        let is_unwise = self.flaw == other.flaw && self.flaw.is_advisory();
        is_unwise
            || (is_alike
                && self.call.is_subset(&other.call)
                && self.context.is_subset(&other.context))
    }

    /// Whether this could be what is left of `original` after shrinking, and not another failure
    /// that stood in the same scenario.
    pub fn descends_from(&self, original: &Self) -> bool {
        self.flaw == original.flaw
            && (self.call.is_subset(&original.call) || !self.flaw.is_of_outcome())
    }

    /// With the criterion of `original`, which shrank to this. Its like need not be shrunk again.
    pub fn as_seen_in(&self, original: &Self) -> Self {
        Self { criterion: original.criterion, ..self.clone() }
    }

    /// For a scenario that was not shrunk, most of whose steps have nothing to do with the failure.
    pub fn without_context(self) -> Self {
        Self { call: BTreeSet::new(), context: BTreeSet::new(), ..self }
    }

    /// Whether two smallest scenarios show one cause.
    pub fn has_cause_of(&self, other: &Self) -> bool {
        self.name() == other.name()
    }

    /// Whether something unusual leads a host to the wrong profile. The same cause then shows as a
    /// wrong run, a wrong refusal or a wrong code, by what that profile happens to be.
    fn is_misrouting(&self) -> bool {
        matches!(self.flaw, Flaw::WrongProfile | Flaw::Refused | Flaw::WrongCode)
            && self.criterion.is_some_and(|it| OF_SELECTION.contains(&it))
            && !(self.call.is_empty() && self.context.is_empty())
    }

    /// The name of its finding, which is the same from seed to seed.
    pub fn name(&self) -> String {
        let list = |words: &BTreeSet<&str>| words.iter().copied().collect::<Vec<_>>().join(", ");
        let mut name = self.flaw.words().to_owned();
        if self.flaw.is_advisory() {
            return name;
        }
        match self.criterion {
            _ if self.is_misrouting() => name = "a call ran or was refused wrongly".into(),
            Some(AC_6) if self.flaw == Flaw::WrongProfile => {
                name = "a call without permission was not refused as such".into()
            }
            Some(criterion) => name += &format!(" ({})", criterion.id()),
            None => {}
        }
        name.extend((!self.call.is_empty()).then(|| format!("; with {}", list(&self.call))));
        name.extend((!self.context.is_empty()).then(|| format!("; after {}", list(&self.context))));
        name
    }
}

/// The criteria that `violation` breaks, the nearest first. Its `history` must be a smallest one:
/// each step in that is there because the failure needs it.
pub(super) fn criteria(history: &History, violation: &Violation) -> Vec<Criterion> {
    let own = violation.criterion;
    let Some(call) = violation.call.map(|call| history.calls[call].call) else {
        return vec![violation.criterion];
    };
    if !violation.flaw.is_of_outcome() || !OF_SELECTION.contains(&own) {
        return vec![violation.criterion];
    }
    let operations = || history.steps.iter().map(|step| step.operation);
    let stores_a_profile = operations().any(|it| match it {
        Operation::Change(
            Change::Save(..) | Change::Mark(_) | Change::Install(.., Declarations::Selectors),
        ) => true,
        other => other.call().is_some_and(|call| call.plugin == Plugin::Marked),
    });
    let sets_default = |it: &Operation| matches!(it, Operation::Change(Change::SetDefault(_)));
    let changes_default = operations()
        .skip_while(|it| !sets_default(it) && it.call().is_none())
        .skip(1)
        .any(|it| sets_default(&it));
    let is_saved = matches!(call.id, Id::Saved(_));
    let is_old = call.rpc == Rpc::Old;
    let ignores_overrides = violation.flaw == Flaw::WrongProfile
        && matches!(own, AC_2 | AC_4)
        && call == Call::PLAIN.naming(call.id);
    let is_unusable =
        |id: Id| matches!(id.profile(), Some(Profile::UnknownModel | Profile::Unstartable));
    let needs_a_failure = call.ending.is_early_failure()
        || is_unusable(call.id)
        || operations()
            .any(|it| matches!(it, Operation::Change(Change::SetDefault(id)) if is_unusable(id)));
    let candidates = [
        (
            AC_7,
            violation.flaw == Flaw::WrongProfile && needs_a_failure && !matches!(own, AC_4 | AC_5),
        ),
        (AC_11, is_old && own == AC_11),
        (AC_9, is_saved),
        (AC_3, (stores_a_profile || call.outage == Outage::ConfigUnreadable) && !is_saved),
        (AC_8, changes_default && own != AC_5),
        (own, true),
        (AC_8, changes_default),
        (AC_11, is_old),
        (AC_10, ignores_overrides),
    ];
    candidates.into_iter().filter(|(_, applies)| *applies).map(|(criterion, _)| criterion).collect()
}
