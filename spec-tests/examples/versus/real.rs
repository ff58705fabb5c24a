//! Real agents on the mock model, under our host with spares and without.

use std::path::Path;
use std::thread;
use std::time::Duration;

use serde_json::json;
use spec_tests::e2e::{RealAgent, Scratch};

use crate::sample::Sample;

/// Before each call: enough for a spare to be ready, and for the last agent to be gone.
const GAP: Duration = Duration::from_secs(2);

pub fn print(executable: &Path, rounds: usize) {
    println!("\n| Real agent | With spares | Spares off | Ratio |\n| --- | --- | --- | --- |");
    let model_folder = Scratch::new(executable);
    let _model = model_folder.mock_model("ok");
    for agent in [RealAgent::CLAUDE, RealAgent::CODEX, RealAgent::ZED_CODEX] {
        let hosts = ["", "--spares 0"].map(|options| {
            let scratch = Scratch::new(executable);
            scratch.run_with("profile add real --", &[&agent.launcher(&scratch)]).ok();
            scratch.run("default set real").ok();
            scratch.go_peer_folder();
            scratch.run("plugin install go-peer").ok();
            (scratch.serve(options), scratch)
        });
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..2 * rounds {
            for ((host, _), times) in hosts.iter().zip(&mut times) {
                thread::sleep(GAP);
                let body = json!({"prompt": "Say hello."}).to_string();
                let call = host.webhook("go-peer", "invoke").send(body).json()["calls"][0].take();
                assert_eq!(call["text"], "MOCK answer", "{call}");
                times.push(call["micros"].as_f64().unwrap() / 1e3);
            }
        }
        // An agent's first run in a new home sets that home up.
        let [spare, cold] = times.map(|times| Sample::new(times.into_iter().skip(1)));
        println!(
            "| {} | {spare} ms | {cold} ms | {:.1}x |",
            agent.name,
            cold.median() / spare.median()
        );
        for (host, _scratch) in hosts {
            host.stop();
        }
    }
}
