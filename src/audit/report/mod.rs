//! What an audit found, the files that say so, and the baselines that accept some of it.

mod baseline;
mod compare;
mod exploration;
mod html;
mod junit;
mod markdown;
mod result;
mod summary;
#[cfg(test)]
mod tests;
mod timeline;
mod verdict;
mod versioned;

pub use baseline::Baseline;
pub use compare::{Comparison, SavedReport};
pub use exploration::Exploration;
pub use result::{AgentSpan, CheckResult, Evidence, Reproduced, Span, Status};
pub use summary::{BrokeOff, Findings, Outcome, Report, Subject};
pub use verdict::{CriterionResult, Verdict};
