//! Hosts that resolve a call wrongly.

use std::sync::{Arc, Mutex};

use utility_host::invocation::{
    Caller, Class, Dependencies, Error, Invoker, ProfileId, Reason, Selection,
};

use super::{CallArguments, Completion, PREFERENCE, Wiring};

faults! { Core:
    forgets_the_empty_override: 1, "treats an empty profile ID as a missing profile";
    remembers_an_override: 1, "uses the last override for later default calls";
    reads_the_default_twice: 1 R 5, "reads the default to check it, and again to run it";
    captures_dependencies: 1 R 7, "keeps the dependencies that it saw at the plugin's start";
    always_uses_the_default: 2, "ignores overrides (rejected alternative 2)";
    echoes_the_override: 2 R 17, "runs the default, and names the override in the text";
    last_option_wins: 2 R 1, "takes the last of several options values";
    lowers_the_id: 2 R 2, "puts an override in lower case";
    reads_the_default_on_an_override: 2 R 5, "reads the default before every call";
    routes_by_configuration: 3, "runs the plugin's saved profile (rejected alternative 1)";
    falls_back_to_configuration: 3, "runs the saved profile if the default is bad (rejected alternative 3)";
    routes_by_any_property: 3 R 11, "runs any profile that a configuration value names";
    migrates_a_utility_agent_id: 3 R 14, "takes a saved `utility_agent` as a profile ID";
    trims_the_id: 4 R 2, "trims an override, so that a blank one selects the default";
    replaces_a_bad_override: 4, "runs the default when an override is missing or ineligible";
    skips_eligibility: 4, "hands an override to the runner without looking it up";
    replaces_a_bad_default: 5, "runs the last good default when the present one is bad";
    misreports_an_unset_default: 5, "reports an unset default as an internal error";
    skips_permission: 6, "serves a plugin that lacks `agent_invoke`";
    checks_permission_late: 6 R 4, "resolves the profile before it checks permission";
    takes_a_selector_as_a_grant: 6 R 11, "serves any plugin that has a saved profile";
    falls_back_after_a_failure: 7 R 9, "runs the default when an override's run fails";
    hides_a_storage_failure: 7 R 8, "reports a failed settings read as an unset default";
    blames_configuration: 7, "reports an agent's failure as FailedPrecondition";
    outlives_a_cancellation: 7, "carries on with a call that was cancelled";
    quotes_the_prompt: 7 R 15, "puts the prompt in the message of an agent's failure";
    caches_the_default: 8 R 5, "reads the default once for the life of the plugin";
    follows_the_default_in_flight: 8, "starts a dispatched call again when the default changes";
    runs_twice: 12, "runs each prompt twice";
    trims_the_prompt: 12 R 6, "trims the prompt";
    trims_the_answer: 12 R 6, "trims the runner's text";
}

/// The real core, and what its flaws need to remember.
pub struct Core {
    wiring: Wiring,
    ports_at_start: Option<Arc<Dependencies>>,
    memory: Mutex<Option<String>>,
}

impl Core {
    pub(super) fn new(wiring: Wiring) -> Self {
        Self { ports_at_start: wiring.dependencies.get(), memory: Mutex::default(), wiring }
    }

    async fn correct(&self, call: &CallArguments) -> Completion {
        call.to(&*self.wiring.host).await
    }

    /// The real core, for a caller that is permitted or not.
    async fn invoke(
        &self,
        permitted: bool,
        call: &CallArguments,
        chosen: impl FnOnce(&ProfileId),
    ) -> Completion {
        let caller = Caller { agent_invoke: permitted, ..self.wiring.caller.clone() };
        let invoker = Invoker::new(caller, self.wiring.dependencies.clone());
        invoker.invoke(&call.prompt, &call.options, chosen).await
    }

    /// The correct reply, and the profile that was chosen for it.
    async fn traced(&self, call: &CallArguments) -> (Completion, Option<String>) {
        let mut chosen = None;
        let note = |id: &ProfileId| chosen = Some(id.as_str().to_owned());
        (self.invoke(self.wiring.caller.agent_invoke, call, note).await, chosen)
    }

    /// The ports, unless the correct host would refuse `call` before it reached them.
    fn ports(&self, call: &CallArguments) -> Result<Arc<Dependencies>, Error> {
        if !self.wiring.caller.agent_invoke {
            return Err(Error::capability_missing("agent_invoke"));
        }
        Selection::from_options(&call.options)?;
        self.wiring.dependencies.get().ok_or_else(Error::not_wired)
    }

    async fn saved(&self, property: &str) -> Option<String> {
        let config = self.wiring.host.get_config().await.ok()?;
        config.get(property)?.as_str().map(str::to_owned)
    }

    /// Sends a default call to `id`, if there is one.
    async fn redirect(&self, call: &CallArguments, id: Option<String>) -> Completion {
        match id {
            Some(id) if call.wants_default() => self.correct(&call.on(&id)).await,
            _ => self.correct(call).await,
        }
    }

    fn remember(&self, id: impl Into<String>) {
        *self.memory.lock().unwrap() = Some(id.into());
    }

    fn recall(&self) -> Option<String> {
        self.memory.lock().unwrap().clone()
    }
}

fn failed(reply: &Completion, class: Class) -> bool {
    reply.as_ref().is_err_and(|error| error.class() == class)
}

/// Replaces an error that has this reason.
fn reword(reply: Completion, reason: Reason, replace: impl FnOnce(Error) -> Error) -> Completion {
    reply.map_err(|error| if error.reason() == reason { replace(error) } else { error })
}

async fn forgets_the_empty_override(core: Arc<Core>, call: CallArguments) -> Completion {
    core.ports(&call)?;
    if call.wants_default() && !call.options.is_empty() {
        return Err(Error::new(Reason::ProfileNotFound, "agent profile \"\" not found"));
    }
    core.correct(&call).await
}

async fn remembers_an_override(core: Arc<Core>, call: CallArguments) -> Completion {
    call.profile().inspect(|id| core.remember(*id));
    core.redirect(&call, core.recall()).await
}

async fn reads_the_default_twice(core: Arc<Core>, call: CallArguments) -> Completion {
    if call.wants_default() {
        core.ports(&call)?.default.default_profile().await?.ok_or_else(Error::no_default)?;
    }
    core.correct(&call).await
}

async fn captures_dependencies(core: Arc<Core>, call: CallArguments) -> Completion {
    let frozen = utility_host::invocation::Late::default();
    core.ports_at_start.as_deref().inspect(|ports| frozen.set((*ports).clone()));
    let invoker = Invoker::new(core.wiring.caller.clone(), frozen);
    invoker.invoke(&call.prompt, &call.options, |_| ()).await
}

async fn always_uses_the_default(core: Arc<Core>, call: CallArguments) -> Completion {
    core.ports(&call)?;
    core.correct(&call.on("")).await
}

async fn echoes_the_override(core: Arc<Core>, call: CallArguments) -> Completion {
    let Some(asked) = call.profile() else { return core.correct(&call).await };
    let (reply, ran) = core.traced(&call.on("")).await;
    Ok(reply?.replace(&ran.unwrap_or_default(), asked))
}

async fn last_option_wins(core: Arc<Core>, call: CallArguments) -> Completion {
    core.correct(&call.with_last_option()).await
}

async fn lowers_the_id(core: Arc<Core>, mut call: CallArguments) -> Completion {
    call.options.iter_mut().for_each(|options| options.profile_id.make_ascii_lowercase());
    core.correct(&call).await
}

async fn reads_the_default_on_an_override(core: Arc<Core>, call: CallArguments) -> Completion {
    if call.profile().is_some() {
        core.ports(&call)?.default.default_profile().await?;
    }
    core.correct(&call).await
}

async fn routes_by_configuration(core: Arc<Core>, call: CallArguments) -> Completion {
    core.redirect(&call, core.saved(PREFERENCE).await).await
}

async fn falls_back_to_configuration(core: Arc<Core>, call: CallArguments) -> Completion {
    let reply = core.correct(&call).await;
    if call.wants_default()
        && failed(&reply, Class::Configuration)
        && let Some(id) = core.saved(PREFERENCE).await
    {
        return core.correct(&call.on(&id)).await;
    }
    reply
}

async fn routes_by_any_property(core: Arc<Core>, call: CallArguments) -> Completion {
    let ports = core.ports(&call)?;
    let config = core.wiring.host.get_config().await.unwrap_or_default();
    for id in config.values().filter_map(|value| ProfileId::new(value.as_str()?)) {
        if call.wants_default() && ports.profiles.eligible(&id).await.is_ok() {
            return core.correct(&call.on(id.as_str())).await;
        }
    }
    core.correct(&call).await
}

async fn migrates_a_utility_agent_id(core: Arc<Core>, call: CallArguments) -> Completion {
    core.redirect(&call, core.saved("utility_agent").await).await
}

async fn trims_the_id(core: Arc<Core>, mut call: CallArguments) -> Completion {
    for options in &mut call.options {
        options.profile_id = options.profile_id.trim().into();
    }
    core.correct(&call).await
}

async fn replaces_a_bad_override(core: Arc<Core>, call: CallArguments) -> Completion {
    let reply = core.correct(&call).await;
    if call.profile().is_some() && failed(&reply, Class::Configuration) {
        return core.correct(&call.on("")).await;
    }
    reply
}

async fn skips_eligibility(core: Arc<Core>, call: CallArguments) -> Completion {
    let Some(id) = call.profile().and_then(ProfileId::new) else {
        return core.correct(&call).await;
    };
    core.ports(&call)?.runner.run(&core.wiring.caller.name, &id, &call.prompt).await
}

async fn replaces_a_bad_default(core: Arc<Core>, call: CallArguments) -> Completion {
    let (reply, chosen) = core.traced(&call).await;
    match (chosen, core.recall()) {
        _ if !call.wants_default() => {}
        (Some(id), _) if reply.is_ok() => core.remember(id),
        (_, Some(last)) if failed(&reply, Class::Configuration) => {
            return core.correct(&call.on(&last)).await;
        }
        _ => {}
    }
    reply
}

async fn misreports_an_unset_default(core: Arc<Core>, call: CallArguments) -> Completion {
    let internal = |error: Error| Error::new(Reason::Other, error.message());
    reword(core.correct(&call).await, Reason::NoDefault, internal)
}

async fn skips_permission(core: Arc<Core>, call: CallArguments) -> Completion {
    core.invoke(true, &call, |_| ()).await
}

async fn checks_permission_late(core: Arc<Core>, call: CallArguments) -> Completion {
    if !core.wiring.caller.agent_invoke {
        let ports = core.wiring.dependencies.get().ok_or_else(Error::not_wired)?;
        let id = match Selection::from_options(&call.options)? {
            Selection::Override(id) => Some(id),
            Selection::Default => ports.default.default_profile().await?,
        };
        ports.profiles.eligible(&id.ok_or_else(Error::no_default)?).await?;
    }
    core.correct(&call).await
}

async fn takes_a_selector_as_a_grant(core: Arc<Core>, call: CallArguments) -> Completion {
    let permitted = core.wiring.caller.agent_invoke || core.saved(PREFERENCE).await.is_some();
    core.invoke(permitted, &call, |_| ()).await
}

async fn falls_back_after_a_failure(core: Arc<Core>, call: CallArguments) -> Completion {
    let reply = core.correct(&call).await;
    if call.profile().is_some() && failed(&reply, Class::Operational) {
        return core.correct(&call.on("")).await;
    }
    reply
}

async fn hides_a_storage_failure(core: Arc<Core>, call: CallArguments) -> Completion {
    match core.traced(&call).await {
        (reply, None) => reword(reply, Reason::Storage, |_| Error::no_default()),
        (reply, Some(_)) => reply,
    }
}

async fn blames_configuration(core: Arc<Core>, call: CallArguments) -> Completion {
    let blame = |error: Error| Error::new(Reason::Misconfigured, error.message());
    reword(core.correct(&call).await, Reason::Runner, blame)
}

async fn outlives_a_cancellation(core: Arc<Core>, call: CallArguments) -> Completion {
    tokio::spawn(async move { core.correct(&call).await }).await.map_err(Error::runner)?
}

async fn quotes_the_prompt(core: Arc<Core>, call: CallArguments) -> Completion {
    let quote = |error| Error::new(Reason::Runner, format!("{error}, given {}", call.prompt));
    reword(core.correct(&call).await, Reason::Runner, quote)
}

async fn caches_the_default(core: Arc<Core>, call: CallArguments) -> Completion {
    if let cached @ Some(_) = core.recall() {
        return core.redirect(&call, cached).await;
    }
    let (reply, chosen) = core.traced(&call).await;
    chosen.filter(|_| call.wants_default()).inspect(|id| core.remember(id));
    reply
}

async fn follows_the_default_in_flight(core: Arc<Core>, call: CallArguments) -> Completion {
    let (reply, chosen) = core.traced(&call).await;
    if call.wants_default() && reply.is_ok() {
        let now = core.ports(&call)?.default.default_profile().await?;
        if now.as_ref().map(ProfileId::as_str) != chosen.as_deref() {
            return core.correct(&call).await;
        }
    }
    reply
}

async fn runs_twice(core: Arc<Core>, call: CallArguments) -> Completion {
    core.correct(&call).await?;
    core.correct(&call).await
}

async fn trims_the_prompt(core: Arc<Core>, call: CallArguments) -> Completion {
    core.correct(&CallArguments { prompt: call.prompt.trim().into(), ..call }).await
}

async fn trims_the_answer(core: Arc<Core>, call: CallArguments) -> Completion {
    Ok(core.correct(&call).await?.trim().into())
}
