//! One completion on an ACP agent. Each agent process serves one prompt and is then ended.
//!
//! `dispatcher` makes every decision, `shell` and `call` carry them out, and the rest speaks ACP.

mod acp_runner;
mod agent;
mod answer;
mod call;
mod dispatcher;
mod launcher;
mod limits;
mod redact;
mod rpc;
mod session;
mod shell;

pub use acp_runner::AcpRunner;
pub use answer::MAX_ANSWER_BYTES;
pub use limits::Limits;
pub use session::Session;
