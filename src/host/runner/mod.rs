//! One completion on an ACP agent. Each agent process serves one prompt and is then ended.
//!
//! `dispatcher` makes every decision, `shell` and `call` carry them out, and the rest speaks ACP.

mod acp_runner;
mod agent;
mod answer;
mod call;
mod choices;
mod dispatcher;
mod failure;
mod framing;
mod known_agents;
mod launcher;
mod limits;
mod login;
mod redact;
mod retry_log;
mod rpc;
mod session;
mod shell;
mod switches;
mod update;

pub use acp_runner::AcpRunner;
pub use answer::MAX_ANSWER_BYTES;
pub use limits::Limits;
pub(crate) use redact::masked_command;
pub use session::Session;
