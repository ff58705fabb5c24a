//! What the agent alone costs on this machine, with no host.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use spec_tests::e2e::tool;
use tempfile::TempDir;

use crate::sample::Sample;

pub fn print(rounds: usize) {
    println!("\n| Floor | |\n| --- | --- |");
    let rate = |in_folder: bool| {
        let (threads, each, start) = (16, 40, Instant::now());
        let call = || {
            let folder = in_folder.then(|| tempfile::tempdir().unwrap());
            prompt_time(folder.as_ref().map_or(Path::new("."), TempDir::path), "", Duration::ZERO)
        };
        thread::scope(|scope| {
            for _ in 0..threads {
                scope.spawn(|| (0..each).map(|_| call()).sum::<f64>());
            }
        });
        f64::from(threads * each) / start.elapsed().as_secs_f64()
    };
    let rates: Vec<_> = (0..rounds).map(|_| [false, true].map(rate)).collect();
    let names =
        ["The agent started, asked and ended, 16 at once", "The same, each in a new folder"];
    for (column, name) in names.into_iter().enumerate() {
        println!("| {name} | {} /s |", Sample::new(rates.iter().map(|round| round[column])));
    }
    for (name, prompt) in [("a short prompt", String::new()), ("1 MiB", "x".repeat(1 << 20))] {
        let times = (0..rounds * 4)
            .map(|_| prompt_time(Path::new("."), &prompt, Duration::from_millis(25)));
        println!(
            "| The agent, started 25 ms before, answering {name} | {} ms |",
            Sample::new(times)
        );
    }
}

/// Starts an agent, lets it `idle`, and returns the milliseconds that the prompt then takes.
fn prompt_time(folder: &Path, prompt: &str, idle: Duration) -> f64 {
    let mut command = Command::new(tool("go/agent"));
    let mut agent =
        command.current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (agent.stdin.take().unwrap(), BufReader::new(agent.stdout.take().unwrap()));
    let mut ask = |method: &str, text: &str, replies: usize| {
        let line = format!(
            r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{{"text":"{text}"}}}}"#
        ) + "\n";
        let start = Instant::now();
        input.write_all(line.as_bytes()).unwrap();
        for _ in 0..replies {
            assert_ne!(output.skip_until(b'\n').unwrap(), 0);
        }
        start.elapsed().as_secs_f64() * 1e3
    };
    ask("initialize", "", 1);
    ask("session/new", "", 1);
    thread::sleep(idle);
    let time = ask("session/prompt", prompt, 2);
    drop(input);
    agent.wait().unwrap();
    time
}
