//! The host on a machine that is not as it should be, and as a container's first process.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};

use spec_tests::e2e::{
    Finished, Gate, Running, Scratch, Signal, assert_has, eventually, is_alive, signal, wait_until,
};

use super::{home_with_default, install_notes, serve_after};

#[test]
fn a_host_whose_log_nobody_reads_serves_on_and_stops_when_asked() {
    for is_read_in_the_end in [false, true] {
        let scratch = home_with_default("exec $agent");
        install_notes(&scratch, "notes", "yes 'a line of output' | head -c 6000000 >&2");
        let host = serve_after(&scratch, "mkfifo log; exec 2<>log; set -- --plugin-output");
        assert_eq!(host.webhook("notes", "summarize").send("notes").ok(), "from a");
        let log = BufReader::new(File::open(scratch.path("log")).unwrap());
        if is_read_in_the_end {
            let reader =
                std::thread::spawn(|| log.lines().any(|it| it.unwrap().contains("are lost")));
            wait_until("the log to tell of its gap", || reader.is_finished());
            assert!(reader.join().unwrap());
        }
        host.stop();
    }
}

fn guards(scratch: &Scratch) -> Vec<u32> {
    let processes = scratch.processes().into_iter();
    processes.filter(|(_, line)| line.contains("utility-host-guard")).map(|it| it.0).collect()
}

#[test]
fn a_killed_guard_is_replaced_with_no_further_call() {
    let scratch = home_with_default("$agent; exec sleep 600");
    let host = scratch.serve("");
    wait_until("the spare", || {
        scratch.processes().iter().any(|it| it.1.contains("scripted-agent"))
    });
    let killed = guards(&scratch);
    killed.iter().for_each(|guard| signal(*guard, Signal::KILL));
    wait_until("new guards", || {
        guards(&scratch).iter().filter(|guard| !killed.contains(guard)).count() == killed.len()
    });
    assert!(!host.process.stop(Signal::KILL).status.success());
    scratch.assert_nothing_left();
}

#[test]
fn calls_without_spares_share_their_guards() {
    let scratch = home_with_default("exec $agent $GATE");
    let gate = Gate::new(&scratch);
    let host =
        serve_after(&scratch, &format!("export GATE='{}'; set -- --spares 0", gate.option()));
    let [first, second] = [(); 2].map(|()| {
        let call = host.webhook("notes", "summarize").begin("notes");
        let (_held, guards) = (gate.arrival(), guards(&scratch));
        drop(call);
        wait_until("only the plugin's folder to be left", || scratch.temporary_files().len() == 1);
        guards
    });
    assert_eq!(first, second);
}

#[test]
fn read_only_folders_that_an_agent_made_are_removed_and_no_link_is_followed() {
    let make = "mkdir -p a/b; touch a/b/c; ln -s \"$HOME/kept\" a/link; chmod 0 a/b; chmod 500 a .";
    for is_killed in [false, true] {
        let scratch = home_with_default(&format!("{make}; touch \"$HOME/made\"; exec $agent"));
        // Permissions bind root only without these capabilities.
        let prelude = r#"mkdir -m 500 "$HOME/kept"
            [ "$(id -u)" != 0 ] || wrapper='setpriv --bounding-set=-dac_override,-dac_read_search'"#;
        let host = serve_after(&scratch, prelude);
        wait_until("the spare's folders", || scratch.path("user/made").exists());
        let stopped = host.process.stop(if is_killed { Signal::KILL } else { Signal::TERM });
        assert_eq!(stopped.status.success(), !is_killed);
        scratch.assert_nothing_left();
        assert!(scratch.path("user/kept").metadata().unwrap().permissions().readonly());
    }
}

#[test]
fn a_read_only_folder_that_a_plugin_made_blocks_no_later_change() {
    let scratch = home_with_default("exec $agent");
    let script = r#"cd home/plugins/notes/0.1.0; mkdir a; touch a/b; chmod 500 a; cd - >/dev/null
        [ "$(id -u)" != 0 ] || wrapper='setpriv --bounding-set=-dac_override,-dac_read_search'
        $wrapper utility-host plugin install notes; $wrapper utility-host plugin disable notes"#;
    Running::start(scratch.program("sh").args(["-ec", script])).finish().ok();
    assert!(!scratch.path("home/plugins/.staging").exists());
}

#[test]
fn with_no_thread_to_be_had_a_command_says_so() {
    let scratch = home_with_default("exec $agent");
    for line in ["invoke hello", "serve --listen 127.0.0.1:0"] {
        // No thread can get a stack of this size. Unlike a limit on processes, that binds root too.
        let mut command = scratch.command(line);
        command.env("RUST_MIN_STACK", (1_u64 << 60).to_string());
        Running::start(&mut command).finish().fails("error: cannot start a thread");
    }
}

/// Runs a bash command line that may mount what it likes, unseen by the rest of the machine.
fn with_own_mounts(scratch: &Scratch, line: &str) -> Finished {
    let arguments = ["--map-root-user", "--mount", "bash", "-ec", line];
    Running::start(scratch.program("unshare").args(arguments)).finish()
}

#[test]
#[ignore = "needs unshare"]
fn a_full_disk_is_named_as_the_cause() {
    let scratch = home_with_default("exec $agent");
    let fill = "mkdir -p disk; mount -t tmpfs -o size=1m none disk; cp -r home disk/; \
                cat /dev/zero >disk/rest 2>/dev/null || true";
    for line in [
        "utility-host --home disk/home invoke hello",
        "utility-host --home disk/home default set a",
        "utility-host --home disk/home serve --listen 127.0.0.1:0",
        "TMPDIR=$PWD/disk utility-host plugin call notes --webhook summarize",
    ] {
        with_own_mounts(&scratch, &format!("{fill}; {line}")).fails("No space left on device");
    }
}

#[test]
#[ignore = "needs unshare"]
fn an_unusable_shell_is_named_as_the_cause() {
    let scratch = home_with_default("exec $agent");
    scratch.profile_with("a", "--replace", "--delay 500ms");
    let invoke = |shell: &str| {
        with_own_mounts(&scratch, &format!("mount --bind {shell} /bin/sh; utility-host invoke hi"))
    };
    invoke("/dev/null").fails("cannot start /bin/sh, which guards child processes: Permission");
    invoke("/bin/false").says("/bin/sh did not run the guard");
}

/// Starts `utility-host` as process 1, and gives that process's ID as seen from here.
fn as_first_process(scratch: &Scratch, line: &str) -> (Running, u32) {
    let mut command = scratch.program("unshare");
    command.args(["--map-root-user", "--pid", "--kill-child", "--mount-proc", "utility-host"]);
    let outer = Running::start(command.args(line.split_whitespace()));
    let first = eventually("process 1", || children(outer.pid()).pop());
    (outer, first)
}

/// Zombies included.
fn children(parent: u32) -> Vec<u32> {
    let pids = fs::read_dir("/proc").unwrap().flatten();
    let pids = pids.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let mark = format!("\nPPid:\t{parent}\n");
    let status = |pid: &u32| fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    pids.filter(|pid| status(pid).contains(&mark)).collect()
}

#[test]
#[ignore = "needs unshare"]
fn as_process_1_the_host_reaps_orphans_and_stops_when_asked() {
    let scratch = home_with_default("(sleep 600 &); exec $agent");
    let (mut outer, first) = as_first_process(&scratch, "serve --listen 127.0.0.1:0 --spares 0");
    outer.first_line();
    for _ in 0..3 {
        assert_eq!(scratch.run("plugin call notes --webhook summarize").ok(), "from a");
    }
    wait_until("the orphans to end", || !scratch.processes().iter().any(|it| it.1 == "sleep 600 "));
    wait_until("no zombie", || children(first).into_iter().all(is_alive));
    signal(first, Signal::TERM);
    assert_has(&outer.finish().ok(), "ready");
    scratch.assert_nothing_left();
}

#[test]
#[ignore = "needs unshare"]
fn as_process_1_invoke_gives_its_result_or_ends_on_a_signal() {
    let scratch = home_with_default("exec $agent");
    let gate = Gate::new(&scratch);
    scratch.profile_with("a", "--replace", gate.option());
    for (stop, code) in [(None, 0), (Some(Signal::TERM), 143), (Some(Signal::INT), 130)] {
        let (outer, first) = as_first_process(&scratch, "invoke hello");
        let held = gate.arrival();
        let _held = stop.map(|stop| (signal(first, stop), held));
        assert_eq!(outer.finish().status.code(), Some(code));
        scratch.assert_nothing_left();
    }
}
