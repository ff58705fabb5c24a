//! Every decision about calls and agents: who is admitted, whose turn it is, which agent takes a
//! prompt, and when a spare starts or ends.
//!
//! The [`Dispatcher`] does no I/O and reads no clock. It takes [`Event`]s and gives [`Action`]s, which
//! the `shell` module carries out. `spec-tests/dispatch-model` compiles these files and explores them
//! against every order of events, so they use nothing of this crate but a profile, its ID and an error.

mod events;
mod machine;
mod queue;

pub use events::{Action, AgentId, CallId, Demand, Event, Step, When};
pub use machine::{Caps, Dispatcher};
