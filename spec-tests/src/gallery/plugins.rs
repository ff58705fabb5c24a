//! Plugins that mishandle their preference.

use std::sync::Arc;

use utility_host::sdk::{self, Host, Reason, UtilityAgentOptions};

use super::{Completion, PREFERENCE};

faults! { Plugin:
    ignores_its_preference: 9, "declares a selector and never passes its value";
    invents_an_override: 9 R 12, "names a profile of its own when it has no preference";
    ignores_a_failed_read: 9 R 12, "asks for the default when it cannot read its configuration";
    ignores_a_wrong_type: 9 R 12, "asks for the default when its preference is not text";
    retries_on_the_default: 9, "asks for the default when its preference fails";
}

/// What `examples/notes.rs` does.
pub(super) async fn correct(host: Arc<dyn Host>, prompt: String) -> Completion {
    let options = sdk::preference(&*host, PREFERENCE).await?;
    host.invoke_utility_agent(&prompt, &[options]).await
}

async fn ignores_its_preference(host: Arc<dyn Host>, prompt: String) -> Completion {
    host.invoke_utility_agent(&prompt, &[]).await
}

async fn invents_an_override(host: Arc<dyn Host>, prompt: String) -> Completion {
    let mut options = sdk::preference(&*host, PREFERENCE).await?;
    if options.profile_id.is_empty() {
        options = UtilityAgentOptions::profile("default");
    }
    host.invoke_utility_agent(&prompt, &[options]).await
}

/// Takes an error that `ignore` accepts as having no preference.
async fn ignoring(ignore: fn(Reason) -> bool, host: Arc<dyn Host>, prompt: String) -> Completion {
    let options = match sdk::preference(&*host, PREFERENCE).await {
        Err(error) if ignore(error.reason()) => UtilityAgentOptions::default(),
        read => read?,
    };
    host.invoke_utility_agent(&prompt, &[options]).await
}

async fn ignores_a_failed_read(host: Arc<dyn Host>, prompt: String) -> Completion {
    ignoring(|reason| reason != Reason::InvalidPreference, host, prompt).await
}

async fn ignores_a_wrong_type(host: Arc<dyn Host>, prompt: String) -> Completion {
    ignoring(|reason| reason == Reason::InvalidPreference, host, prompt).await
}

async fn retries_on_the_default(host: Arc<dyn Host>, prompt: String) -> Completion {
    let options = [sdk::preference(&*host, PREFERENCE).await?];
    match host.invoke_utility_agent(&prompt, &options).await {
        Err(_) if !options[0].profile_id.is_empty() => ignores_its_preference(host, prompt).await,
        reply => reply,
    }
}
