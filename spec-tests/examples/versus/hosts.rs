//! The two hosts, each with the Go plugin and the same profiles.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use spec_tests::e2e::{Kandev, Scratch, Serving, tool, wait_until};

const START_DELAY: (&str, &str) = ("AGENT_START_DELAY_MS", "500");

#[derive(Clone, Copy, PartialEq)]
pub enum Profile {
    /// The default.
    Instant,
    Slow,
    Missing,
}

enum Host {
    Ours(Serving),
    Kandev(Box<Kandev>),
}

pub struct Contender {
    host: Host,
    slow: String,
    scratch: Scratch,
}

impl Contender {
    pub fn ours(executable: &Path) -> Self {
        let scratch = Scratch::new(executable);
        let agent = tool("go/agent").display().to_string();
        scratch.run_with("profile add instant --", &[&agent]).ok();
        let (name, value) = START_DELAY;
        scratch.run_with(&format!("profile add slow --env {name}={value} --"), &[&agent]).ok();
        scratch.run("default set instant").ok();
        scratch.go_peer_folder();
        scratch.run("plugin install go-peer").ok();
        Self { host: Host::Ours(scratch.serve("")), slow: "slow".into(), scratch }
    }

    pub fn kandev(executable: &Path) -> Self {
        let scratch = Scratch::new(executable);
        let kandev = Kandev::start_with(&scratch, &tool("go/agent"));
        kandev.set_default(&kandev.profile_with("instant", &[]));
        let slow = kandev.profile_with("slow", &[START_DELAY]);
        scratch.go_peer_folder();
        scratch.run("plugin pack go-peer -o go-peer.tar.gz").ok();
        kandev.install(&scratch.path("go-peer.tar.gz"));
        wait_until("the plugin", || kandev.webhook("go-peer", "config").send("").status == 200);
        Self { host: Host::Kandev(kandev.into()), slow, scratch }
    }

    pub fn invoke(&self, profile: Profile, mut body: Value) -> Value {
        body["profile_id"] = match profile {
            Profile::Instant => json!(""),
            Profile::Slow => json!(self.slow),
            Profile::Missing => json!("missing"),
        };
        let request = match &self.host {
            Host::Ours(host) => host.anonymous("POST", "go-peer", "invoke"),
            Host::Kandev(host) => host.webhook("go-peer", "invoke"),
        };
        request.send(body.to_string()).json()
    }

    /// How long our host's main thread has run so far.
    pub fn cpu_millis(&self) -> f64 {
        let Host::Ours(host) = &self.host else { panic!("Kandev has many threads") };
        let stat = fs::read_to_string(format!("/proc/{}/schedstat", host.process.pid())).unwrap();
        stat.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e6
    }

    /// The host's own processes, without its plugin and agents. Pages that they share count once.
    pub fn resident_mib(&self) -> f64 {
        let kib = |(pid, command): (u32, String)| {
            let program = command.split(' ').next()?.rsplit('/').next()?;
            let field = match program {
                "utility-host" | "kandev" | "agentctl" => "Rss:",
                // Our guard, whose pages are nearly all the C library's.
                "sh" if matches!(self.host, Host::Ours(_)) => "Pss:",
                _ => return None,
            };
            let memory = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
            memory.split_once(field)?.1.split_whitespace().next()?.parse::<f64>().ok()
        };
        self.scratch.processes().into_iter().filter_map(kib).sum::<f64>() / 1024.0
    }
}
