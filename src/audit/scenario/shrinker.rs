//! Makes a failing scenario as short and as plain as it can be.

use super::notation::Scenario;
use crate::spec::model::{
    Call, Capabilities, Change, Declarations, Decoys, Dimension, Ending, Id, Operation, Outage,
    Plugin, Profile, Property, Spelling, Which,
};

/// Shrinks `scenario` until no step can go and no value can be plainer.
///
/// `fails` plays a candidate. If that fails in the same way, it gives how many of its steps were
/// needed to see that. To end the search, it can say from then on that nothing fails.
pub async fn shrink(
    scenario: Scenario,
    mut fails: impl AsyncFnMut(&Scenario) -> Option<usize>,
) -> Scenario {
    let mut best = scenario.0;
    let mut passing = Vec::new();
    let mut attempt = async |best: &mut Vec<Operation>, candidate: Vec<Operation>| {
        let mut candidate = Scenario(candidate);
        if candidate.0.is_empty() || candidate.0 == *best || passing.contains(&candidate) {
            return false;
        }
        let Some(needed) = fails(&candidate).await else {
            passing.push(candidate);
            return false;
        };
        candidate.0.truncate(needed);
        *best = candidate.0;
        true
    };

    // Most faults need only the last few steps and a default, which are also quick to play. Most
    // others need no call before those steps.
    for (kept, keeps_changes) in [(1, false), (6, false), (24, false), (1, true), (24, true)] {
        let (earlier, last) = best.split_at(best.len().saturating_sub(kept));
        let mut changes = earlier.iter().filter(|it| matches!(it, Operation::Change(_)));
        let changes = match keeps_changes {
            true => changes.collect(),
            false => Vec::from_iter(
                changes.rfind(|it| matches!(it, Operation::Change(Change::SetDefault(_)))),
            ),
        };
        let candidate = changes.into_iter().chain(last).copied().collect();
        if attempt(&mut best, candidate).await {
            break;
        }
    }
    loop {
        let before = best.clone();
        let mut size = best.len().div_ceil(2);
        while size > 0 {
            let mut start = 0;
            while start < best.len() {
                let rest = best.get(start + size..).unwrap_or_default();
                let candidate = [&best[..start], rest].concat();
                if !attempt(&mut best, candidate).await {
                    start += size;
                }
            }
            size = if size > 1 { size.div_ceil(2).min(best.len().div_ceil(2)) } else { 0 };
        }
        for candidate in [all_by_one_plugin, all_plain] {
            let candidate = best.iter().map(|operation| candidate(*operation)).collect();
            attempt(&mut best, candidate).await;
        }
        for index in (0..best.len()).rev() {
            let mut tried = 0;
            while let Some(plainer) =
                best.get(index).and_then(|it| plainer(*it).get(tried).copied())
            {
                let mut candidate = best.clone();
                candidate[index] = plainer;
                tried = if attempt(&mut best, candidate).await { 0 } else { tried + 1 };
            }
        }
        if best == before {
            return Scenario(best);
        }
    }
}

fn all_by_one_plugin(operation: Operation) -> Operation {
    let plugin = Plugin::PLAIN;
    match operation {
        Operation::Change(Change::Install(_, can, has)) => {
            Operation::Change(Change::Install(plugin, can, has))
        }
        Operation::Change(Change::Save(_, at, id, decoys)) => {
            Operation::Change(Change::Save(plugin, at, id, decoys))
        }
        Operation::Change(Change::Clear(_)) => Operation::Change(Change::Clear(plugin)),
        Operation::Change(Change::Crash(_)) => Operation::Change(Change::Crash(plugin)),
        Operation::Change(Change::Mark(_)) => Operation::Change(Change::Mark(plugin)),
        other => other.call().map_or(other, |call| other.with_call(call.by(plugin))),
    }
}

fn all_plain(operation: Operation) -> Operation {
    let plain = |Call { id, plugin, rpc, ending, outage, reads, times, .. }| {
        operation.with_call(Call { id, plugin, rpc, ending, outage, reads, times, ..Call::PLAIN })
    };
    operation.call().map_or(operation, plain)
}

/// Operations that differ from `operation` in one way, and are plainer.
fn plainer(operation: Operation) -> Vec<Operation> {
    let mut all = match operation {
        Operation::Call(call) | Operation::Hold(call) | Operation::Start(call) => {
            let calls =
                plainer_calls(call).into_iter().map(|it| operation.with_call(it.normalized()));
            // A cancellation is the plainest way to cut a call short.
            let may_be_cut = operation != Operation::Call(call) || call.ending.is_interruption();
            let cancelled = may_be_cut.then(|| call.ending(Ending::Cancelled).normalized());
            let restarts = matches!(call.outage, Outage::Unwired | Outage::Booted);
            let restart = restarts.then_some(Operation::Change(Change::Restart));
            let awaited = [call].into_iter().chain(cancelled).map(Operation::Call);
            awaited.chain(restart).chain(calls).collect()
        }
        Operation::Release(which, outage) => {
            vec![Operation::Release(which, Outage::None), Operation::Release(Which::All, outage)]
        }
        Operation::Pause => vec![],
        Operation::Abandon(_) => vec![Operation::Release(Which::All, Outage::None)],
        Operation::Change(change) => {
            // It may be there only for the plugin that it installs, which a call does too.
            let call = match change {
                Change::Install(plugin, ..) | Change::Save(plugin, ..) | Change::Clear(plugin) => {
                    Some(Operation::Call(Call::PLAIN.by(plugin)))
                }
                _ => None,
            };
            call.into_iter()
                .chain(plainer_changes(change).into_iter().map(Operation::Change))
                .collect()
        }
    };
    all.retain(|it| *it != operation);
    all
}

fn plainer_calls(call: Call) -> Vec<Call> {
    let counts = [1, call.times / 2, call.times - call.times / 4, call.times - 1];
    let mut calls =
        Vec::from_iter(counts.into_iter().filter(|it| *it > 0).map(|it| call.times(it)));
    calls.extend(plainer_ids(call.id).into_iter().map(|id| call.naming(id)));
    for (value, plain) in call.values().into_iter().zip(Call::PLAIN.values()) {
        calls.extend(
            [plain.word].into_iter().chain(value.kind).filter_map(|word| call.with_word(word)),
        );
    }
    calls
}

fn plainer_ids(id: Id) -> Vec<Id> {
    match id {
        Id::Absent => vec![],
        Id::Of(profile, spelling) => {
            let is_eligible = profile <= Profile::Unstartable;
            let usual = if is_eligible { profile.min(Profile::B) } else { profile };
            let spellings = [Spelling::Exact, spelling.kind()].map(|it| Id::Of(profile, it));
            [[Id::Absent, Id::UNKNOWN], spellings]
                .concat()
                .into_iter()
                .chain([Id::Of(usual, spelling)])
                .collect()
        }
        Id::Text(literal) => vec![Id::Absent, Id::UNKNOWN, Id::Text(literal.kind())],
        Id::Saved(_) => {
            vec![Id::Absent, Id::UNKNOWN, Id::of(Profile::B), Id::Saved(Property::PLAIN)]
        }
    }
}

fn plainer_changes(change: Change) -> Vec<Change> {
    match change {
        Change::SetDefault(id) => plainer_ids(id).into_iter().map(Change::SetDefault).collect(),
        Change::Delete(profile) => vec![Change::Disable(profile)],
        Change::Mark(_) => vec![Change::Restart],
        Change::Install(plugin, capabilities, declarations) => {
            let usual = if capabilities.grants_invoke() {
                Capabilities::Granted
            } else {
                Capabilities::Refused
            };
            vec![
                Change::Install(plugin, capabilities, Declarations::Plain),
                Change::Install(plugin, usual, declarations),
            ]
        }
        Change::Save(plugin, property, id, decoys) => {
            let mut changes = vec![
                Change::Save(plugin, property, id, Decoys::None),
                Change::Save(plugin, Property::PLAIN, id, decoys),
            ];
            changes.extend(
                plainer_ids(id).into_iter().map(|id| Change::Save(plugin, property, id, decoys)),
            );
            changes
        }
        _ => vec![],
    }
}
