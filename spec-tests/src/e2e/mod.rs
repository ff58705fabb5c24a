//! Drives the real executables, as an operator would. Everything here panics when it cannot do its
//! job.

mod gate;
mod http;
mod isolation;
mod kandev;
mod process;
mod process_table;
mod real_agent;
mod scratch;
mod serve;
mod shell_agent;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use gate::{Gate, Held};
pub use http::{Request, Response};
pub use isolation::in_loopback_namespace;
pub use kandev::Kandev;
pub use process::{Finished, Running, Signal, signal};
pub use process_table::is_alive;
pub use real_agent::RealAgent;
pub use scratch::Scratch;
pub use serve::Serving;
pub use shell_agent::ShellAgent;
pub use utility_host::audit::fixtures::acp::Record;

/// How long anything may take before a test gives up. It is far more than a busy machine needs,
/// and less than the host's own time limits, which would end a wait for the wrong reason.
pub const PATIENCE: Duration = Duration::from_mins(4);

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

/// Something that `.ci/tools` installs, such as `go/plugin`.
pub fn tool(name: &str) -> PathBuf {
    let path = tools().join(name);
    assert!(path.exists(), "{} is missing; run .ci/tools", path.display());
    path
}

fn tools() -> PathBuf {
    // Tests run in their package's folder, but people name paths from the repository's.
    repository("").join(std::env::var_os("UTILITY_HOST_TOOLS").unwrap_or("target/tools".into()))
}

/// Polls until `probe` gives a value, for events that nothing announces.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let since = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(since.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep((since.elapsed() / 8).max(Duration::from_millis(2)));
    }
}

/// Polls until `holds` does.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

/// Asserts that `text` contains `part`.
#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// Asserts that `text` does not contain `part`.
#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "expected no {part:?} in:\n{text}");
}
