//! What was seen of a batch of inputs.

use std::path::PathBuf;

/// How one request ended, as its plugin saw it.
#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct Response {
    #[prost(enumeration = "Ending", tag = "1")]
    pub(super) ending: i32,
    /// The gRPC code of [`Ending::Status`].
    #[prost(int32, tag = "2")]
    pub(super) code: i32,
    /// The body of a success, or else a message.
    #[prost(bytes = "vec", tag = "3")]
    pub(super) content: Vec<u8>,
    #[prost(uint64, tag = "4")]
    pub(super) nanos: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub(super) enum Ending {
    /// The plugin stopped waiting, or has gone.
    Unanswered = 0,
    /// The host sent a status.
    Status = 1,
    /// The host reset the stream, or the connection broke.
    Reset = 2,
}

impl Response {
    pub(super) fn status(&self) -> Option<tonic::Code> {
        (self.ending() == Ending::Status).then(|| self.code.into())
    }

    pub(super) fn is_ok(&self) -> bool {
        self.status() == Some(tonic::Code::Ok)
    }

    /// The name of its code, or of its ending.
    pub(super) fn label(&self) -> String {
        self.status().map_or_else(|| format!("{:?}", self.ending()), |code| format!("{code:?}"))
    }
}

/// A prompt that an agent got, by that agent's own record (R17).
#[derive(Clone, Debug)]
pub(super) struct AgentRun {
    /// The ID of its profile.
    pub(super) profile: String,
    pub(super) prompt: String,
    pub(super) directory: PathBuf,
}

/// A response for each input of a batch, and all that agents got meanwhile.
pub(super) struct History {
    pub(super) responses: Vec<Response>,
    pub(super) runs: Vec<AgentRun>,
}

/// What the agent of the profile with this name answers.
pub(super) fn answer_of(name: &str) -> String {
    format!("answer from {name}")
}
