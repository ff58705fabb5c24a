//! Small stand-ins for the three types of the host's that the dispatcher uses. It only compares and
//! copies them.

/// One of the two profiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "they are only names")]
pub enum ProfileId {
    A,
    B,
}

impl ProfileId {
    pub(crate) const ALL: [Self; 2] = [Self::A, Self::B];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Profile {
    pub id: ProfileId,
    pub revision: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Error {
    Ineligible,
    Storage,
    Agent,
    Cancelled,
    Deadline,
    QueueFull,
    ShuttingDown,
}

impl Error {
    pub fn queue_full() -> Self {
        Self::QueueFull
    }

    pub fn shutting_down() -> Self {
        Self::ShuttingDown
    }
}
