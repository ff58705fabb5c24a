//! SIGKILL, of a running host and in the middle of a write.

use std::fs;
use std::time::{Duration, Instant};

use spec_tests::e2e::{Gate, Running, Scratch, Signal, wait_until};
use utility_host::host::Home;

use super::{HOST, home_with_notes, install_notes, shell_profile};

const TRIES: u32 = 200;

#[test]
fn nothing_outlives_a_killed_host() {
    kill_a_busy_host();
}

#[test]
#[ignore = "needs a machine that runs no other test"]
fn nothing_is_left_2_s_after_a_host_is_killed() {
    let lingered = kill_a_busy_host();
    assert!(lingered < Duration::from_secs(2), "{lingered:?}");
}

/// Returns how long its plugin, its agents and their children lingered.
fn kill_a_busy_host() -> Duration {
    let scratch = Scratch::new(HOST);
    let gate = Gate::new(&scratch);
    let stubborn = "trap '' TERM HUP; sleep 601 & ";
    install_notes(&scratch, "notes", stubborn);
    shell_profile(
        &scratch,
        "a",
        &format!("{stubborn} touch file; $agent {}; sleep 602", gate.option()),
    );
    scratch.run("default set a").ok();
    let host = scratch.serve("");
    let _call = host.webhook("notes", "summarize").begin("notes");
    let _held = gate.arrival();
    let grandchildren =
        || scratch.processes().iter().filter(|(_, line)| line == "sleep 601 ").count();
    wait_until("the plugin's, the agent's and the spare's", || grandchildren() == 3);

    let since = Instant::now();
    assert!(!host.process.stop(Signal::KILL).status.success());
    scratch.assert_nothing_left();
    let lingered = since.elapsed();

    scratch.write("home/plugins/.staging/half-installed", "");
    scratch.profile_with("a", "--replace", "");
    assert_eq!(scratch.serve("").webhook("notes", "summarize").send("notes").ok(), "from a");
    assert!(!scratch.path("home/plugins/.staging").exists());
    lingered
}

#[test]
fn nothing_outlives_a_host_that_is_killed_while_it_starts_agents() {
    let scratch = home_with_notes(&["notes"]);
    shell_profile(&scratch, "a", "trap '' TERM HUP; exec sleep 601");
    scratch.run("default set a").ok();
    for started in 1..=8 {
        let host = scratch.serve("--spares 0");
        let call = || host.webhook("notes", "summarize").begin("notes");
        let _calls: Vec<_> = (0..12).map(|_| call()).collect();
        // An agent's folder is made just before it starts.
        wait_until("agents to be starting", || scratch.temporary_files().len() > started);
        assert!(!host.process.stop(Signal::KILL).status.success());
        scratch.assert_nothing_left();
    }
}

/// Kills `command(n)`, which writes state `n`, again and again. `stored` reads the state back and
/// panics unless it is whole. The moment of the kill closes in on the moment of the write.
fn kill_while_writing(
    scratch: &Scratch,
    command: impl Fn(u32) -> String,
    stored: impl Fn() -> u32,
) {
    let since = Instant::now();
    scratch.run(&command(0)).ok();
    let (mut delay, mut state) = (since.elapsed(), stored());
    let (mut kept_old, mut took_new) = (0, 0);
    for next in 1..=TRIES {
        let writer = Running::start(&mut scratch.command(&command(next)));
        std::thread::sleep(delay);
        let finished = writer.stop(Signal::KILL);
        assert_eq!(finished.status.code().unwrap_or(0), 0, "{}", finished.stderr);
        let now = stored();
        if now == next {
            took_new += 1;
            delay = delay.mul_f32(0.9);
        } else {
            assert_eq!(now, state);
            assert!(!finished.status.success(), "a write that reported success is lost");
            kept_old += 1;
            delay = delay.mul_f32(1.1) + Duration::from_micros(10);
        }
        state = now;
    }
    assert!(kept_old > TRIES / 10 && took_new > TRIES / 10, "{kept_old} old, {took_new} new");
}

#[test]
#[ignore = "slow"]
fn a_killed_settings_write_leaves_the_old_or_the_new_profile() {
    let scratch = Scratch::new(HOST);
    let stored = || {
        let profiles = scratch.run("profile list --json").json();
        assert_eq!(profiles[0]["model"], profiles[0]["command"][0]);
        profiles[0]["model"].as_str().unwrap().parse().unwrap()
    };
    kill_while_writing(
        &scratch,
        |n| format!("profile add a --replace --model {n} --verbatim -- {n}"),
        stored,
    );
}

#[test]
#[ignore = "slow"]
fn r13_a_killed_save_leaves_the_old_or_the_new_configuration() {
    let scratch = home_with_notes(&["notes"]);
    let store = Home::open(scratch.path("home")).unwrap().plugins().unwrap();
    let stored = || {
        let config = store.config(&store.get("notes").unwrap().manifest).unwrap();
        assert_eq!(config["agent_profile"], config["twin"]);
        config["twin"].as_str().unwrap().parse().unwrap()
    };
    kill_while_writing(
        &scratch,
        |n| format!("plugin config notes set agent_profile={n} twin={n}"),
        stored,
    );
}

#[test]
#[ignore = "slow"]
fn a_killed_install_leaves_the_old_or_the_new_plugin() {
    let scratch = home_with_notes(&["notes"]);
    scratch.write("home/plugins/notes/data/kept", "data");
    let store = Home::open(scratch.path("home")).unwrap().plugins().unwrap();
    let install = |n: u32| {
        // Every other install keeps the version, which is the harder case.
        let manifest =
            include_str!("../../../examples/notes.yaml").replace("0.1.0", &format!("0.{}", n / 2));
        scratch.write("notes/manifest.yaml", format!("{manifest}build: {n}\n"));
        for file in ["notes/notes", "notes/ui/bundle.js"] {
            scratch.write(file, n.to_string());
        }
        "plugin install notes".to_owned()
    };
    let stored = || {
        let plugin = store.get("notes").unwrap();
        let build = plugin.manifest.document()["build"].to_string();
        let folders = fs::read_dir(scratch.path("home/plugins/notes")).unwrap();
        for folder in folders.map(|it| it.unwrap().path()).filter(|it| *it != plugin.data) {
            let files = ["manifest.yaml", "notes", "ui/bundle.js"];
            assert!(files.iter().all(|file| folder.join(file).exists()), "half of {folder:?}");
        }
        for file in ["notes", "ui/bundle.js"] {
            assert_eq!(fs::read_to_string(plugin.folder.join(file)).unwrap(), build);
        }
        assert_eq!(fs::read_to_string(plugin.data.join("kept")).unwrap(), "data");
        build.parse().unwrap()
    };
    kill_while_writing(&scratch, install, stored);

    scratch.run("plugin install notes").ok();
    assert_eq!(fs::read_dir(scratch.path("home/plugins/notes")).unwrap().count(), 2);
}
