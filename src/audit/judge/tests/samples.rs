//! Calls, changes and beginnings of histories that many tests use.

use super::builder::{Builder, host};
use crate::audit::history::EventKind;
use crate::spec::model::Profile::{A, B};
use crate::spec::model::{Call, Change, Decoys, Ending, Id, Plugin, Property};

pub const CALL: Call = Call::PLAIN;
pub const UNKNOWN: Call = CALL.naming(Id::UNKNOWN);
pub const FAILING: Call = CALL.ending(Ending::FailsMidAnswer);
pub const DENIED: Call = CALL.by(Plugin::Denied);
pub const NOT_DECLARED: &str = "capability 'agent_invoke' not declared";
pub const DEFAULT_B: Change = Change::SetDefault(Id::of(B));
pub const SAVE: Change =
    Change::Save(Plugin::Permitted, Property::AgentProfile, Id::of(B), Decoys::None);
pub const NOT_FOUND: &str = r#"agent profile "no-such-profile" not found"#;
pub const B_INELIGIBLE: &str = r#"agent profile "B-000" is not eligible for utility execution"#;

/// A host on which the default has run one plain call, which has not returned yet.
pub fn ran() -> Builder {
    host().call(CALL).runs(A)
}

/// `call` has waited until the held call before it was released and answered.
pub fn queued(call: Call) -> Builder {
    let waited = ran().call(call).event(EventKind::Quiet).event(EventKind::Released);
    waited.back_to(0).answers().back_to(1)
}

pub fn census(tasks: i64) -> EventKind {
    EventKind::Census([("tasks".into(), tasks)].into())
}

pub fn process(number: u64) -> EventKind {
    EventKind::Triggered(Plugin::Permitted, number)
}
