//! How much an audit explored.

use serde::Serialize;

/// How far the audit of a host looked.
#[derive(Serialize)]
pub struct Exploration {
    /// How many calls were judged.
    pub calls: usize,
    /// How many generated scenarios were played, each on a new host.
    pub scenarios: usize,
    /// In how many ways one call can differ from another.
    pub dimensions: usize,
    /// In how many pairs of dimensions two unusual values met.
    pub dimension_pairs_covered: usize,
    /// How many pairs of dimensions there are.
    pub dimension_pairs: usize,
    /// How many pairs of values met in some call.
    pub value_pairs: usize,
    /// What the audit cannot see.
    pub unseen: Vec<String>,
    /// The host's migration guide, for a person to hold against .11. It decides nothing.
    pub guide: Option<String>,
}

impl Exploration {
    /// One sentence.
    pub fn summary(&self) -> String {
        let Self {
            calls,
            scenarios,
            dimensions,
            dimension_pairs_covered,
            dimension_pairs,
            value_pairs,
            ..
        } = self;
        format!(
            "Judged {calls} calls. {scenarios} generated scenarios covered {dimension_pairs_covered} of the \
             {dimension_pairs} pairs of {dimensions} dimensions, with {value_pairs} pairs of values."
        )
    }
}
