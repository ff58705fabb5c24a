//! Kandev and real agents call out to the network by default, so their tests run without one.

use std::process::Command;

use super::repository;

/// `.ci/loopback-only` sets this to the network namespace that it left.
const OUTER: &str = "UTILITY_HOST_OUTER_NETWORK";

/// Runs the calling test again where there is only loopback, and there runs `body`. Every process
/// that it starts ends with it.
pub fn in_loopback_namespace(body: impl FnOnce()) {
    if is_isolated() {
        return body();
    }
    let mut rerun = Command::new(repository(".ci/loopback-only"));
    rerun.arg(std::env::current_exe().unwrap()).arg(std::thread::current().name().unwrap());
    rerun.args(["--exact", "--include-ignored", "--color=never"]);
    let output = rerun.output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && report.contains("ok. 1 passed"), "{report}");
}

pub(super) fn is_isolated() -> bool {
    std::env::var_os(OUTER).is_some_and(|outer| outer != network())
}

fn network() -> std::path::PathBuf {
    std::fs::read_link("/proc/self/ns/net").unwrap()
}
