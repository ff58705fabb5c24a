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
    "profile add extra -- agent",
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
    let mut scenes = Vec::new();
    for (profiles, plugins) in SIZES {
        scenes.push(Scene::new(profiles, plugins).await?);
    }
    println!(
        "| Median | 2 profiles, 2 plugins | 10,000 profiles, 100 plugins |\n| --- | --- | --- |"
    );

    let large = "x".repeat(1 << 20);
    let library = async |scene: &Scene, prompt: &str, profile: &str| {
        let options = [UtilityAgentOptions::profile(profile)];
        scene.host.caller("bench").invoke_utility_agent(prompt, &options).await.is_ok()
    };
    let sdk = async |scene: &Scene, plugin: &str, body: &str| {
        scene.host.deliver(plugin, Trigger::webhook("summarize", body.into()), None).await.is_ok()
    };
    row("Library: a call", &scenes, true, async |scene| library(scene, "hello", "").await).await;
    row("Library: 1 MiB", &scenes, true, async |scene| library(scene, &large, "").await).await;
    row("Library: refused", &scenes, false, async |scene| library(scene, "hello", "none").await)
        .await;
    row("SDK: webhook, GetConfig, call", &scenes, true, async |scene| {
        sdk(scene, "n0", "hello").await
    })
    .await;
    row("SDK: the same, 1 MiB", &scenes, true, async |scene| sdk(scene, "n0", &large).await).await;
    row("SDK: the same, refused", &scenes, false, async |scene| sdk(scene, "n1", "hello").await)
        .await;
    for scene in &scenes {
        scene.host.shutdown().await;
    }

    let mut times = vec![vec![Vec::new(); scenes.len()]; COMMANDS.len()];
    for _ in 0..5 {
        for (line, times) in COMMANDS.iter().zip(&mut times) {
            for (scene, times) in scenes.iter().zip(times) {
                times.push(scene.run(line)?);
            }
        }
    }
    for (line, times) in COMMANDS.iter().zip(times) {
        print_row(&format!("`{line}`"), times);
    }
    Ok(())
}

/// Times `call` on each scene in turn. It says whether it was answered.
async fn row(name: &str, scenes: &[Scene], answered: bool, call: impl AsyncFn(&Scene) -> bool) {
    let mut times = vec![Vec::new(); scenes.len()];
    for _ in 0..if answered { 41 } else { 2001 } {
        for (scene, times) in scenes.iter().zip(&mut times) {
            let start = Instant::now();
            assert_eq!(call(scene).await, answered, "{name}");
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
struct Scene {
    folder: TempDir,
    host: LocalHost,
}

impl Scene {
    async fn new(profiles: usize, plugins: usize) -> Outcome<Self> {
        let folder = tempfile::tempdir()?;
        let home = Home::open(folder.path().join("home"))?;
        let scene = Self { host: LocalHost::open(&home, Options::default())?, folder };

        let agent =
            Agent { command: vec![HOST.into(), "scripted-agent".into()], ..Agent::default() };
        for id in (0..profiles).filter_map(|n| ProfileId::new(format!("p{n}"))) {
            scene.host.settings().add_profile(&Profile::new(id, agent.clone()))?;
        }
        for n in 0..plugins {
            home.plugins()?.install(&scene.plugin_folder(&format!("n{n}"))?)?;
        }
        scene.plugin_folder("tiny")?;
        scene.run("default set p0")?;
        scene.run("plugin config n1 set agent_profile=none")?;
        scene.host.start_plugins().await?;
        Ok(scene)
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
