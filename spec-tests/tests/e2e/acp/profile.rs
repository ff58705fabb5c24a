//! A profile whose agent is a [`ShellAgent`].

use serde_json::Value;
use spec_tests::e2e::{Finished, Scratch, ShellAgent};

/// Adds the profile `sh`, whose agent appends each line that it reads to the file `heard`.
pub fn add(scratch: &Scratch, options: &str, agent: &ShellAgent) {
    let heard = scratch.write("heard", "");
    let script = scratch.write("agent", agent.script());
    let line = format!("profile add sh --replace --env HEARD={heard} {options} -- sh {script}");
    scratch.run(&line).ok();
}

/// Adds it, and runs one prompt on it.
pub fn invoke(scratch: &Scratch, options: &str, agent: &ShellAgent) -> Finished {
    add(scratch, options, agent);
    scratch.run("invoke --profile sh marked-prompt")
}

pub fn heard(scratch: &Scratch) -> Vec<Value> {
    scratch.read("heard").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The parameters of each request for `method`.
pub fn requests(scratch: &Scratch, method: &str) -> Vec<Value> {
    let requests = heard(scratch).into_iter().filter(|message| message["method"] == method);
    requests.map(|mut request| request["params"].take()).collect()
}

/// An agent that gives `name` as its own.
pub fn named(name: &str) -> ShellAgent {
    let result = format!(r#"reply '{{"protocolVersion":1,"agentInfo":{{"name":"{name}"}}}}'"#);
    ShellAgent::default().on("initialize", result)
}

/// An agent whose reply to `session/new` also has `members`.
pub fn offering(members: &str) -> ShellAgent {
    ShellAgent::default().on("session/new", format!(r#"reply '{{"sessionId":"s",{members}}}'"#))
}
