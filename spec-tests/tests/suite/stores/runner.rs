//! The real runner's own check of eligibility.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use spec_tests::gallery::Completion;
use spec_tests::recorder::{CALLER, profile_with};
use utility_host::host::runner::{AcpRunner, Limits};
use utility_host::invocation::{Agent, Error, Profile, ProfileId, ProfileSource, Runner};
use utility_host::spec::ProfileState;

/// An ACP agent that appends the name of each request to the file `$1`.
const AGENT: &str = r#"
while read -r line; do
    case $line in
    *'"initialize"'*) name=initialize result='{"protocolVersion":1}' ;;
    *'"session/new"'*) name=new result='{"sessionId":"s"}' ;;
    *'"session/prompt"'*) name=prompt result='{"stopReason":"end_turn"}'
        text='{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"done"}}'
        echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":'$text'}}' ;;
    *) continue ;;
    esac
    echo $name >>"$1"
    id=${line#*'"id":'}
    echo '{"jsonrpc":"2.0","id":'"${id%%[!0-9]*}"',"result":'$result'}'
done"#;

/// A profile that is eligible for some lookups, and then takes another standing.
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
    let command = ["sh", "-c", AGENT, "agent", log.path().to_str().unwrap()];
    let agent = Agent { command: command.map(String::from).into(), ..Agent::default() };
    let mut limits = Limits::default();
    limits.max_spares = 0;
    let profiles = Fading { agent, good_lookups, then, lookups: 0.into() };
    let runner = AcpRunner::new(Arc::new(profiles), &limits, std::env::temp_dir());
    let reply = runner.run(CALLER, &ProfileId::new("asked").unwrap(), "hi").await;
    runner.shutdown().await;
    (reply, std::fs::read_to_string(log).unwrap())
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
