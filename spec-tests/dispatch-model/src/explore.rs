//! The search.

use stateright::{Checker, Model, Property};

use crate::history::State;
use crate::invariants::Invariant;
use crate::moves::Move;
use crate::scope::Scope;
use crate::twins::Twin;

const PROPERTY: &str = "no invariant is broken";

/// A history that breaks an invariant.
#[derive(Debug, PartialEq, Eq)]
pub struct Counterexample {
    /// What its last move breaks.
    pub broken: Invariant,
    /// The history. None is shorter.
    pub moves: Vec<Move>,
}

/// Visits every state of `scope`, breadth first, and gives their number. With no `twin`, the subject
/// is the host's own dispatcher.
pub fn explore(scope: Scope, twin: Option<Twin>) -> Result<usize, Counterexample> {
    let checker = Search { scope, twin }.checker().spawn_bfs().join();
    let Some(path) = checker.discovery(PROPERTY) else { return Ok(checker.unique_state_count()) };
    let broken = path.last_state().broken.expect("a discovery breaks the property");
    Err(Counterexample { broken, moves: path.into_actions() })
}

struct Search {
    scope: Scope,
    twin: Option<Twin>,
}

impl Model for Search {
    type State = State;
    type Action = Move;

    fn init_states(&self) -> Vec<State> {
        vec![State::new(&self.scope, self.twin)]
    }

    fn actions(&self, state: &State, moves: &mut Vec<Move>) {
        state.moves(moves);
    }

    fn next_state(&self, state: &State, next: Move) -> Option<State> {
        let mut state = state.clone();
        state.play(next, &self.scope);
        Some(state)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always(PROPERTY, |_, state: &State| state.broken.is_none())]
    }
}
