//! Runs a scenario's shell commands: its service, and a request that is a command.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

use crate::audit::plugin::history::Reply;
use crate::audit::text::quote;
use crate::host::scenario::Placeholders;
use crate::process::Group;

const MAX_OUTPUT_BYTES: u64 = 1 << 20;
const LISTEN_POLL: Duration = Duration::from_millis(20);

/// A running command. Dropping it ends all that it has started.
pub(super) struct Shell {
    group: Group,
    child: Child,
}

impl Shell {
    /// The placeholders are its variables, so that no value is ever read as part of the command.
    pub(super) fn start(line: &str, folder: &Path, values: &Placeholders) -> io::Result<Self> {
        let mut group = Group::new(&std::env::temp_dir())?;
        let [stdout, stderr] = ["stdout", "stderr"].map(|it| File::create(group.folder().join(it)));
        let mut command = Command::new("/bin/sh");
        command.args(["-c", line]).current_dir(Path::new(".").join(folder)).envs(&values.0);
        command.stdin(Stdio::null()).stdout(stdout?).stderr(stderr?);
        Ok(Self { child: group.spawn(&mut command)?, group })
    }

    pub(super) async fn finish(mut self, patience: Duration) -> Reply {
        let succeeded =
            matches!(timeout(patience, self.child.wait()).await, Ok(Ok(it)) if it.success());
        let errors = if succeeded { String::new() } else { self.printed("stderr") };
        Reply::Command { succeeded, output: self.printed("stdout") + &errors }
    }

    pub(super) async fn wait_for_port(
        &mut self,
        port: u16,
        patience: Duration,
    ) -> Result<(), String> {
        let listening = async {
            while TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.is_err() {
                // One that succeeds may have left its server in the background.
                if matches!(self.child.try_wait(), Ok(Some(status)) if !status.success()) {
                    return false;
                }
                sleep(LISTEN_POLL).await;
            }
            true
        };
        match timeout(patience, listening).await {
            Ok(true) => Ok(()),
            _ => Err(format!(
                "its service did not listen on ${{port}}, and printed {}",
                quote(&self.printed("stderr"))
            )),
        }
    }

    fn printed(&self, stream: &str) -> String {
        let mut bytes = Vec::new();
        let file = File::open(self.group.folder().join(stream));
        let _ = file.and_then(|file| file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into()
    }
}

/// A loopback port that is free now, and that no other trial of this process has been given.
pub(super) fn free_port() -> io::Result<u16> {
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let mut refused = Vec::new();
    loop {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let port = listener.local_addr()?.port();
        if GIVEN.lock().unwrap_or_else(PoisonError::into_inner).insert(port) {
            return Ok(port);
        }
        refused.push(listener);
    }
}
