//! Times `utility-host serve` against Kandev, with one Go plugin and one agent under both.
//! Run it through `benches/run`, which builds what it needs and cuts off the network.

mod floor;
mod hosts;
mod real;
mod sample;

use std::path::PathBuf;

use hosts::{Contender, Profile};
use sample::Sample;
use serde_json::{Value, json};

const ROUNDS: usize = 5;

struct Work {
    name: &'static str,
    profile: Profile,
    /// The body of the plugin's `invoke` webhook, less the prompt and the profile.
    load: Value,
}

fn main() {
    let executable = PathBuf::from(std::env::args_os().nth(1).expect("usage: versus UTILITY_HOST"));
    let hosts = [Contender::ours(&executable), Contender::kandev(&executable)];
    let idle = hosts.each_ref().map(Contender::resident_mib);

    let work = |name, profile, load| Work { name, profile, load };
    let works = [
        work(
            "One call at a time, 25 ms apart",
            Profile::Instant,
            json!({"count": 60, "gap_ms": 25}),
        ),
        work(
            "Agent that takes 500 ms to start, 1 s apart",
            Profile::Slow,
            json!({"count": 4, "gap_ms": 1000}),
        ),
        work("16 in flight", Profile::Instant, json!({"count": 600, "in_flight": 16})),
        work(
            "1 MiB prompt",
            Profile::Instant,
            json!({"count": 12, "gap_ms": 25, "prompt_bytes": 1 << 20}),
        ),
        work("Refused call", Profile::Missing, json!({"count": 3000})),
        work("Refused, 25 ms apart", Profile::Missing, json!({"count": 40, "gap_ms": 25})),
        work("Refused, 64 in flight", Profile::Missing, json!({"count": 15_000, "in_flight": 64})),
    ];
    println!("| Work | utility-host | Kandev | Ratio |\n| --- | --- | --- | --- |");
    for work in &works {
        let mut rounds = [Vec::new(), Vec::new()];
        for round in 0..ROUNDS {
            // Who goes first alternates.
            for side in [round % 2, 1 - round % 2] {
                rounds[side].push(work.measure(&hosts[side]));
            }
        }
        let [ours, theirs] = rounds.map(Sample::new);
        if work.is_rate() {
            println!(
                "| {} | {ours} /s | {theirs} /s | {:.1}x |",
                work.name,
                ours.median() / theirs.median()
            );
        } else {
            println!(
                "| {} | {ours} ms | {theirs} ms | {:.1}x |",
                work.name,
                theirs.median() / ours.median()
            );
        }
    }
    for (name, [ours, theirs]) in
        [("idle", idle), ("after this run", hosts.each_ref().map(Contender::resident_mib))]
    {
        println!("| Resident, {name} | {ours:.1} MiB | {theirs:.0} MiB | {:.1}x |", theirs / ours);
    }

    let lone_refusals = works.iter().filter(|it| it.profile == Profile::Missing && !it.is_rate());
    let plugins_side: Vec<_> = lone_refusals
        .map(|work| (work.name, Sample::new((0..ROUNDS).map(|_| work.without(&hosts[0])))))
        .collect();
    drop(hosts);

    floor::print(ROUNDS);
    for (name, time) in plugins_side {
        println!("| {name}, less our host's CPU time | {time} ms |");
    }
    real::print(&executable, ROUNDS);
}

impl Work {
    fn is_rate(&self) -> bool {
        self.load.get("in_flight").is_some()
    }

    /// What is left of a call if `host` takes no time.
    fn without(&self, host: &Contender) -> f64 {
        let before = host.cpu_millis();
        self.measure(host) - (host.cpu_millis() - before) / self.load["count"].as_f64().unwrap()
    }

    /// Calls a second, or the median call in milliseconds. Both are timed inside the plugin.
    fn measure(&self, host: &Contender) -> f64 {
        let mut body = self.load.clone();
        body["prompt"] = "Say hello.".into();
        let reply = host.invoke(self.profile, body);
        let calls = reply["calls"].as_array().unwrap();
        let expected = if self.profile == Profile::Missing { "FailedPrecondition" } else { "OK" };
        if let Some(other) = calls.iter().find(|call| call["code"] != expected) {
            panic!("{}: {other}", self.name);
        }
        if self.is_rate() {
            return calls.len() as f64 * 1e6 / reply["elapsed_micros"].as_f64().unwrap();
        }
        // The first call follows other work with no gap, and may be the first on its profile.
        Sample::new(calls[1..].iter().map(|call| call["micros"].as_f64().unwrap() / 1e3)).median()
    }
}
