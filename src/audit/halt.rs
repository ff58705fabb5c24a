//! Why a check stops before its last step.

use super::Error;
use super::driver::Stop;

pub(super) enum Halt {
    Mismatch(u8),
    Cannot(String),
    Broken(Error),
}

impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Broken(error.into())
    }
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Cannot(why) | Stop::NotApplicable(why) => Self::Cannot(why),
            Stop::Failed(error) | Stop::Broken(error) => Self::Broken(error),
        }
    }
}
