//! Embeds the host as a library. Its arguments are the command of any ACP agent, such as
//! `utility-host scripted-agent`.

use utility_host::host::{Home, LocalHost, Options};
use utility_host::invocation::{Agent, Profile, ProfileId};
use utility_host::sdk::{Host, UtilityAgentOptions};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let host = LocalHost::open(&Home::open(&folder)?, Options::default())?;

    let id = ProfileId::new("mine").ok_or("empty ID")?;
    let agent = Agent { command: std::env::args().skip(1).collect(), ..Agent::default() };
    host.settings().add_profile(&Profile::new(id.clone(), agent))?;
    host.settings().set_default(Some(&id))?;

    let caller = host.caller("embed");
    println!("default: {}", caller.invoke_utility_agent("Say hello.", &[]).await?);

    // An override that cannot run is an error. The default does not step in.
    let missing = [UtilityAgentOptions::profile("missing")];
    if let Err(error) = caller.invoke_utility_agent("Say hello.", &missing).await {
        println!("override: {:?}: {error}", error.class());
    }

    host.shutdown().await;
    Ok(())
}
