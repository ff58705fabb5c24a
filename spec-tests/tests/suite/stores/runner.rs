//! The real runner's own checks, and its end.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use spec_tests::e2e::{ShellAgent, eventually, is_alive, wait_until};
use spec_tests::gallery::Completion;
use spec_tests::recorder::{CALLER, profile_with};
use tokio::task::spawn_blocking;
use utility_host::host::runner::{AcpRunner, Limits};
use utility_host::invocation::{
    Agent, Error, MAX_REQUEST_BYTES, Profile, ProfileId, ProfileSource, Runner,
};
use utility_host::spec::ProfileState;

/// A profile that is eligible for some lookups, and then takes another state.
struct Fading {
    agent: Agent,
    good_lookups: usize,
    then: ProfileState,
    lookups: AtomicUsize,
}

#[async_trait]
impl ProfileSource for Fading {
    async fn profile(&self, id: &ProfileId) -> Result<Option<Profile>, Error> {
        assert_eq!(id.as_str(), "asked", "the runner looked for another profile");
        let good = self.lookups.fetch_add(1, Ordering::Relaxed) < self.good_lookups;
        let profile = profile_with(id, if good { ProfileState::Eligible } else { self.then });
        Ok(profile.map(|profile| Profile { agent: self.agent.clone(), ..profile }))
    }
}

/// The reply to one run, and the requests that its agent got.
async fn run(good_lookups: usize, then: ProfileState) -> (Completion, String) {
    let log = tempfile::NamedTempFile::new().unwrap();
    let agent = Agent {
        command: vec!["sh".into(), "-c".into(), ShellAgent::default().script()],
        env: [("HEARD".into(), log.path().display().to_string())].into(),
        ..Agent::default()
    };
    let mut limits = Limits::default();
    limits.max_spares = 0;
    let profiles = Fading { agent, good_lookups, then, lookups: 0.into() };
    let runner = AcpRunner::new(Arc::new(profiles), &limits, std::env::temp_dir());
    let reply = runner.run(CALLER, &ProfileId::new("asked").unwrap(), "hi").await;
    runner.shutdown().await;
    let heard = std::fs::read_to_string(log).unwrap();
    let name_of = |line: &str| {
        ["initialize", "new", "prompt"]
            .into_iter()
            .find(|name| line.contains(&format!("{name}\",")))
    };
    (reply, heard.lines().filter_map(name_of).flat_map(|name| [name, "\n"]).collect())
}

#[tokio::test]
async fn ac_04_r09_the_runner_checks_before_it_starts_an_agent_and_before_it_prompts() {
    let control = run(0, ProfileState::Eligible).await;
    assert_eq!(control, (Ok("done".into()), "initialize\nnew\nprompt\n".into()));

    let id = ProfileId::new("asked").unwrap();
    for state in ProfileState::INELIGIBLE {
        let refusal = Err(match state {
            ProfileState::Deleted => Error::profile_not_found(&id),
            _ => Error::profile_ineligible(&id),
        });
        assert_eq!(run(0, state).await, (refusal.clone(), String::new()));
        assert_eq!(run(1, state).await, (refusal, "initialize\nnew\n".into()));
    }
}

/// A runner whose one profile is in `state`, and runs this shell code.
fn runner_of(script: &str, state: ProfileState) -> AcpRunner {
    let agent =
        Agent { command: ["sh", "-c", script].map(String::from).into(), ..Agent::default() };
    let profiles = Fading { agent, good_lookups: 0, then: state, lookups: 0.into() };
    AcpRunner::new(Arc::new(profiles), &Limits::default(), std::env::temp_dir())
}

#[tokio::test]
async fn the_runner_refuses_a_prompt_only_past_its_limit() {
    let (runner, id) = (runner_of("", ProfileState::Deleted), ProfileId::new("asked").unwrap());
    let run = async |bytes| runner.run(CALLER, &id, &"a".repeat(bytes)).await;
    assert_eq!(run(MAX_REQUEST_BYTES).await, Err(Error::profile_not_found(&id)));
    assert_eq!(run(MAX_REQUEST_BYTES + 1).await, Err(Error::too_large()));
}

#[tokio::test]
async fn dropping_the_runner_ends_its_spares() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let agent = ShellAgent::default().at_start(format!("echo $$ >> {:?}", file.path()));
    let runner = runner_of(&agent.script(), ProfileState::Eligible);
    runner.run(CALLER, &ProfileId::new("asked").unwrap(), "hi").await.unwrap();
    let second_line = move || std::fs::read_to_string(&file).ok()?.lines().nth(1)?.parse().ok();
    let spare = spawn_blocking(|| eventually("the spare", second_line)).await.unwrap();
    drop(runner);
    spawn_blocking(move || wait_until("the spare to end", || !is_alive(spare))).await.unwrap();
}
