//! Times the library, the SDK and each command on a small home and on a large one.
//! Run it through `benches/run`, which builds what it needs.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;
use utility_host::host::{Home, LocalHost, Options, Trigger};
use utility_host::invocation::{Agent, Profile, ProfileId};
use utility_host::sdk::{Host, UtilityAgentOptions};

type Outcome<T> = Result<T, Box<dyn Error>>;

const HOST: &str = env!("CARGO_BIN_EXE_utility-host");
const MANIFEST: &str = include_str!("../examples/notes.yaml");
/// Profiles and plugins.
const SIZES: [(usize, usize); 2] = [(2, 2), (10_000, 100)];
/// Between calls that start an agent, so that its spare is ready.
const GAP: Duration = Duration::from_millis(25);

/// Each is run in this order, again and again, so the list leaves the home as it found it.
const COMMANDS: [&str; 23] = [
    "--help",
    "audit list",
    "profile add extra -- true",
    "profile disable extra",
    "profile enable extra",
    "profile remove extra",
    "profile list",
    "profile list --json",
    "default clear",
    "default set p0",
    "default show",
    "plugin pack tiny",
    "plugin install tiny",
    "plugin disable tiny",
    "plugin enable tiny",
    "plugin config tiny set agent_profile=p1",
    "plugin config tiny show",
    "plugin config tiny unset agent_profile",
    "plugin remove tiny",
    "plugin list",
    "invoke hello",
    "plugin call n0 --webhook summarize",
    "audit",
];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let mut setups = Vec::new();
    for (profiles, plugins) in SIZES {
        setups.push(Setup::new(profiles, plugins).await?);
    }
    println!(
        "| Median | 2 profiles, 2 plugins | 10,000 profiles, 100 plugins |\n| --- | --- | --- |"
    );

    let large = "x".repeat(1 << 20);
    let library = async |setup: &Setup, prompt: &str, profile: &str| {
        let options = [UtilityAgentOptions::profile(profile)];
        setup.host.caller("bench").invoke_utility_agent(prompt, &options).await.is_ok()
    };
    let sdk = async |setup: &Setup, plugin: &str, body: &str| {
        setup.host.deliver(plugin, Trigger::webhook("summarize", body.into()), None).await.is_ok()
    };
    row("Library: a call", &setups, true, async |setup| library(setup, "hello", "").await).await;
    row("Library: 1 MiB", &setups, true, async |setup| library(setup, &large, "").await).await;
    row("Library: refused", &setups, false, async |setup| library(setup, "hello", "none").await)
        .await;
    row("SDK: webhook, GetConfig, call", &setups, true, async |setup| {
        sdk(setup, "n0", "hello").await
    })
    .await;
    row("SDK: the same, 1 MiB", &setups, true, async |setup| sdk(setup, "n0", &large).await).await;
    row("SDK: the same, refused", &setups, false, async |setup| sdk(setup, "n1", "hello").await)
        .await;
    for setup in &setups {
        setup.host.shutdown().await;
    }

    let mut times = vec![vec![Vec::new(); setups.len()]; COMMANDS.len()];
    for _ in 0..5 {
        for (line, times) in COMMANDS.iter().zip(&mut times) {
            for (setup, times) in setups.iter().zip(times) {
                times.push(setup.run(line)?);
            }
        }
    }
    for (line, times) in COMMANDS.iter().zip(times) {
        print_row(&format!("`{line}`"), times);
    }
    Ok(())
}

/// Times `call` on each setup in turn. It says whether it was answered.
async fn row(name: &str, setups: &[Setup], answered: bool, call: impl AsyncFn(&Setup) -> bool) {
    let mut times = vec![Vec::new(); setups.len()];
    for _ in 0..if answered { 41 } else { 2001 } {
        for (setup, times) in setups.iter().zip(&mut times) {
            let start = Instant::now();
            assert_eq!(call(setup).await, answered, "{name}");
            times.push(start.elapsed());
            if answered {
                tokio::time::sleep(GAP).await;
            }
        }
    }
    print_row(name, times);
}

fn print_row(name: &str, times: Vec<Vec<Duration>>) {
    print!("| {name} |");
    for mut times in times {
        times.sort();
        print!(" {:.1?} |", times[times.len() / 2]);
    }
    println!();
}

/// A home whose plugins are running under a host in this process.
struct Setup {
    folder: TempDir,
    host: LocalHost,
}

impl Setup {
    async fn new(profiles: usize, plugins: usize) -> Outcome<Self> {
        let folder = tempfile::tempdir()?;
        let home = Home::open(folder.path().join("home"))?;
        let setup = Self { host: LocalHost::open(&home, Options::default())?, folder };

        let agent =
            Agent { command: vec![HOST.into(), "scripted-agent".into()], ..Agent::default() };
        for id in (0..profiles).filter_map(|n| ProfileId::new(format!("p{n}"))) {
            setup.host.settings().add_profile(&Profile::new(id, agent.clone()))?;
        }
        for n in 0..plugins {
            home.plugins()?.install(&setup.plugin_folder(&format!("n{n}"))?)?;
        }
        setup.plugin_folder("tiny")?;
        setup.run("default set p0")?;
        setup.run("plugin config n1 set agent_profile=none")?;
        setup.host.start_plugins().await?;
        Ok(setup)
    }

    /// The example plugin under another ID, behind a script.
    fn plugin_folder(&self, id: &str) -> Outcome<PathBuf> {
        let (folder, notes) =
            (self.folder.path().join(id), Path::new(HOST).with_file_name("examples/notes"));
        fs::create_dir(&folder)?;
        fs::write(
            folder.join("manifest.yaml"),
            MANIFEST.replace("id: notes", &format!("id: {id}")),
        )?;
        fs::write(folder.join("notes"), format!("#!/bin/sh\nexec {notes:?}\n"))?;
        Ok(folder)
    }

    fn run(&self, line: &str) -> Outcome<Duration> {
        let mut command = Command::new(HOST);
        command.args(["--home", "home"]).args(line.split(' ')).current_dir(&self.folder);
        let start = Instant::now();
        let output = command.stdout(Stdio::null()).output()?;
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(start.elapsed())
    }
}
