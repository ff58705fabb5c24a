//! Which values of which dimensions have met in one call.

use super::notation::Scenario;
use crate::spec::ProfileState;
use crate::spec::model::{Call, Change, Dimension, HostState, Id, Operation, Spelling};

/// Those of the call, and of the host that gets it.
const DIMENSIONS: usize = 23;
/// No dimension has more values.
const VALUES: usize = 32;
const SIDE: usize = DIMENSIONS * VALUES;
const CHANGES: [&str; 15] = [
    "",
    "default",
    "no-default",
    "add",
    "add_many",
    "edit",
    "enable",
    "disable",
    "delete",
    "install",
    "save",
    "unsave",
    "mark",
    "crash",
    "restart",
];

/// The circumstances in which the next call would be made.
#[derive(Clone)]
pub(super) struct Circumstances {
    pub state: HostState,
    /// About how many calls are under way.
    pub under_way: usize,
    last_change: Option<Change>,
}

impl Circumstances {
    pub fn new() -> Self {
        Self { state: HostState::new(""), under_way: 0, last_change: None }
    }

    pub fn advance(&mut self, operation: &Operation) {
        use crate::spec::model::Which::All;
        self.state.advance(operation);
        match *operation {
            Operation::Change(change) => self.last_change = Some(change),
            Operation::Hold(call) | Operation::Start(call) => {
                self.under_way += usize::from(call.times)
            }
            Operation::Release(All, _) | Operation::Abandon(All) => self.under_way = 0,
            _ => {}
        }
    }

    /// The place of each of the call's values in a row of [`Coverage`].
    fn places(&self, call: &Call) -> Vec<usize> {
        let state = &self.state;
        let profile = |id: Option<&String>| match id
            .filter(|id| !id.is_empty())
            .map(|id| state.profiles.get(id))
        {
            None => 0,
            Some(None) => 1,
            Some(Some(it)) if it.state() == ProfileState::Eligible => 2 + it.role.kind().index(),
            Some(Some(it)) => 20 + it.state() as usize,
        };
        let (route, spelling, literal) = match call.id {
            Id::Absent => (0, 0, 0),
            Id::Of(_, spelling) => {
                (1 + usize::from(spelling != Spelling::Exact), spelling.index(), 0)
            }
            Id::Text(literal) => (3, 0, 1 + literal.index()),
            Id::Saved(_) => (4, 0, 0),
        };
        let plugin = state.plugins.get(&call.plugin);
        let config = plugin.map(|it| &it.config);
        let verb = self.last_change.map_or("", |change| Scenario::verb(&Operation::Change(change)));
        let host = [
            route,
            spelling,
            literal,
            profile(state.text(call.id, call.plugin).as_ref()),
            profile(state.default.as_ref()),
            profile(config.and_then(|it| it.get("agent_profile").or(it.get("utility_agent")))),
            usize::from(config.is_some_and(|it| it.contains_key("cwd"))),
            plugin.map_or(0, |it| it.capabilities.index()),
            plugin.map_or(0, |it| it.declarations.index()),
            [1, 4, 17].iter().filter(|least| self.under_way >= **least).count(),
            CHANGES.iter().position(|it| *it == verb).unwrap_or(0),
        ];
        let values = call.values().map(|value| value.index).into_iter().chain(host);
        values.enumerate().map(|(dimension, value)| dimension * VALUES + value).collect()
    }
}

/// The pairs of values that calls have had.
pub struct Coverage(Vec<bool>);

impl Default for Coverage {
    fn default() -> Self {
        Self(vec![false; SIDE * SIDE])
    }
}

impl Coverage {
    /// Adds the calls of operations that were played on a new host.
    pub fn add_all(&mut self, operations: impl IntoIterator<Item = Operation>) {
        let mut circumstances = Circumstances::new();
        for operation in operations {
            operation.call().inspect(|call| self.add(call, &circumstances));
            circumstances.advance(&operation);
        }
    }

    /// How many dimensions a call has.
    pub fn dimensions(&self) -> usize {
        DIMENSIONS
    }

    /// How many pairs of values have met.
    pub fn value_pairs(&self) -> usize {
        self.0.iter().filter(|has_met| **has_met).count()
    }

    /// In how many pairs of dimensions two values have met of which neither is the plain one, and
    /// how many pairs of dimensions there are.
    pub fn dimension_pairs(&self) -> (usize, usize) {
        let pairs = (0..DIMENSIONS)
            .flat_map(|a| (a + 1..DIMENSIONS).map(move |b| (a * VALUES, b * VALUES)));
        let has_met = |(a, b): &(usize, usize)| {
            (a + 1..a + VALUES).any(|a| self.0[a * SIDE..][b + 1..b + VALUES].contains(&true))
        };
        (pairs.clone().filter(has_met).count(), pairs.count())
    }

    pub(super) fn add(&mut self, call: &Call, circumstances: &Circumstances) {
        pairs(&circumstances.places(call)).for_each(|pair| self.0[pair] = true);
    }

    /// How many pairs `call` would add.
    pub(super) fn gain(&self, call: &Call, circumstances: &Circumstances) -> usize {
        pairs(&circumstances.places(call)).filter(|pair| !self.0[*pair]).count()
    }
}

fn pairs(places: &[usize]) -> impl Iterator<Item = usize> {
    places.iter().enumerate().flat_map(|(at, a)| places[at + 1..].iter().map(move |b| a * SIDE + b))
}
