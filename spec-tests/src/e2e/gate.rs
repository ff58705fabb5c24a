//! Holds scripted agents between their prompt and their answer.

use std::io::{BufRead, BufReader};
use std::os::unix::net::{UnixListener, UnixStream};

use super::{Record, Scratch, eventually};

/// The other end of `scripted-agent --gate`.
pub struct Gate {
    listener: UnixListener,
    option: String,
}

/// An agent that has its prompt. Dropping this lets it answer.
pub struct Held {
    /// What it was asked.
    pub record: Record,
    _stream: UnixStream,
}

impl Gate {
    /// Listens in `scratch`.
    pub fn new(scratch: &Scratch) -> Self {
        let path = scratch.path("gate");
        let listener = UnixListener::bind(&path).unwrap();
        listener.set_nonblocking(true).unwrap();
        Self { listener, option: format!("--gate {}", path.display()) }
    }

    /// The script for [`Scratch::profile_with`].
    pub fn option(&self) -> &str {
        &self.option
    }

    /// Waits for the next agent to get a prompt.
    pub fn arrival(&self) -> Held {
        let (stream, _) = eventually("an agent at the gate", || self.listener.accept().ok());
        stream.set_nonblocking(false).unwrap();
        let line = BufReader::new(&stream).lines().next().unwrap().unwrap();
        Held { record: serde_json::from_str(&line).unwrap(), _stream: stream }
    }
}
