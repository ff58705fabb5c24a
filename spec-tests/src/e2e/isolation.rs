//! Kandev and real agents call out to the network by default, so their tests run without one.

use std::process::Command;

/// Names the network namespace that the test was started in.
const OUTER: &str = "UTILITY_HOST_OUTER_NETWORK";

/// Runs the calling test again where there is only loopback, and there runs `body`. Every process
/// that it starts ends with it.
pub fn in_loopback_namespace(body: impl FnOnce()) {
    if is_isolated() {
        return body();
    }
    let mut rerun = Command::new("unshare");
    rerun.args(["--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]);
    // The shell stays as process 1, to reap orphans.
    rerun.args(["sh", "-c", r#"PATH=$PATH:/usr/sbin:/sbin ip link set lo up && "$@"; exit"#, "sh"]);
    rerun.arg(std::env::current_exe().unwrap()).arg(std::thread::current().name().unwrap());
    rerun.args(["--exact", "--include-ignored", "--color=never"]).env(OUTER, network());
    let output = rerun.output().expect("this test needs `unshare`");
    let report = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && report.contains("ok. 1 passed"), "{report}");
}

pub(super) fn is_isolated() -> bool {
    std::env::var_os(OUTER).is_some_and(|outer| outer != network())
}

fn network() -> std::path::PathBuf {
    std::fs::read_link("/proc/self/ns/net").unwrap()
}
