//! Hosts that differ from the reference in what they do with a plugin's calls.

use std::sync::{Arc, Mutex};

use serde_json::Value;
use spec_tests::gallery::{Completion, PREFERENCE, Wiring};
use utility_host::invocation::{Caller, Dependencies, Error, Invoker, Late, Reason};
use utility_host::package::Manifest;
use utility_host::protocol::grpc::Config;
use utility_host::sdk::{self, Host, UtilityAgentOptions};

use crate::runners;

/// What a fault keeps from one call to the next.
static MEMORY: Mutex<Option<String>> = Mutex::new(None);

fn recall() -> Option<String> {
    MEMORY.lock().unwrap().clone()
}

fn remember(text: Option<&str>) -> Option<String> {
    std::mem::replace(&mut MEMORY.lock().unwrap(), text.map(String::from))
}

/// Remembers `text` unless something else came first, and gives what is remembered.
fn first(text: &str) -> String {
    MEMORY.lock().unwrap().get_or_insert(text.into()).clone()
}

/// The host called `name`, as one plugin sees it.
pub struct Altered {
    pub name: String,
    pub wiring: Wiring,
    pub manifest: Arc<Manifest>,
}

impl Altered {
    async fn correct(&self, prompt: &str, id: &str) -> Completion {
        self.wiring.host.invoke_utility_agent(prompt, &[UtilityAgentOptions::profile(id)]).await
    }

    fn ports(&self) -> Result<Arc<Dependencies>, Error> {
        self.wiring.dependencies.get().ok_or_else(Error::not_wired)
    }

    /// Empty if there is none.
    async fn default(&self) -> Result<String, Error> {
        let id = self.ports()?.default.default_profile().await?;
        Ok(id.map_or(String::new(), |id| id.as_str().into()))
    }

    /// The real core, with the runner of this host.
    async fn invoke(&self, agent_invoke: bool, prompt: &str, id: &str) -> Completion {
        let dependencies = Late::default();
        if let Ok(ports) = self.ports() {
            let runner =
                Arc::new(runners::Altered { name: self.name.clone(), ports: ports.clone() });
            dependencies.set(Dependencies { runner, ..(*ports).clone() });
        }
        let invoker =
            Invoker::new(Caller { agent_invoke, ..self.wiring.caller.clone() }, dependencies);
        invoker.invoke(prompt, &[UtilityAgentOptions::profile(id)], |_| ()).await
    }

    async fn call(&self, prompt: &str, id: &str) -> Completion {
        // The audit's first call names no profile, and must leave no memory.
        let is_override = !id.is_empty() && id != "no-such-profile";
        let text = |value: Option<&Value>| value.and_then(Value::as_str).unwrap_or(id).to_owned();
        let manifest = self.manifest.document();
        match &*self.name {
            "keeps_the_first_override" if is_override => self.correct(prompt, &first(id)).await,
            "shares_an_override_in_flight" if is_override => {
                let completion = self.correct(prompt, &first(id)).await;
                remember(None);
                completion
            }
            "needs_a_default" if is_override => {
                let default = self.ports()?.default.default_profile().await?;
                self.ports()?.profiles.eligible(&default.ok_or_else(Error::no_default)?).await?;
                self.correct(prompt, id).await
            }
            "prefers_the_saved_profile" => {
                self.correct(prompt, &text(self.get_config().await?.get(PREFERENCE))).await
            }
            "needs_the_configuration" => {
                self.get_config().await?;
                self.correct(prompt, id).await
            }
            "routes_by_the_manifest" => self.correct(prompt, &text(manifest.get(PREFERENCE))).await,
            "ignores_case" if is_override => self.correct(prompt, &id.to_uppercase()).await,
            "rewords_errors" => {
                self.correct(prompt, id).await.map_err(|error| Error::new(error.reason(), "no"))
            }
            "hides_unreadable_profiles" => self.correct(prompt, id).await.map_err(|error| {
                let is_hidden = error.reason() == Reason::Storage;
                if is_hidden { Error::new(Reason::ProfileNotFound, "not found") } else { error }
            }),
            "grants_by_omission" => {
                let declared = manifest.get("capabilities").and_then(|it| it.get("agent_invoke"));
                self.invoke(declared != Some(&false.into()), prompt, id).await
            }
            "caches_an_unset_default" if id.is_empty() => {
                match first(&self.default().await?).is_empty() {
                    true => Err(Error::no_default()),
                    false => self.correct(prompt, id).await,
                }
            }
            "takes_an_override_for_the_default" if is_override => {
                if self.default().await? == id {
                    remember(Some(id));
                }
                self.correct(prompt, if recall().as_deref() == Some(id) { "" } else { id }).await
            }
            "fails_when_the_default_changes" => {
                let (before, text) = (self.default().await?, self.correct(prompt, id).await?);
                let is_same = self.default().await? == before;
                is_same.then_some(text).ok_or(Error::new(Reason::Runner, "settings changed"))
            }
            "strips_control_characters" => {
                self.correct(&prompt.replace(char::is_control, ""), id).await
            }
            "cuts_the_prompt" => self.correct(cut(prompt), id).await,
            "fills_an_empty_prompt" if prompt.is_empty() => self.correct("Hello", id).await,
            "caches_answers" => match recall() {
                Some(text) => Ok(text),
                None => Ok(first(&self.correct(prompt, id).await?)),
            },
            "normalizes_line_ends" => Ok(self.correct(prompt, id).await?.replace("\r\n", "\n")),
            "cuts_the_answer" => Ok(cut(&self.correct(prompt, id).await?).into()),
            "runs_an_ended_call_again" => {
                if let Some(ended) = remember(Some(prompt).filter(|_| id.is_empty())) {
                    self.correct(&ended, "").await?;
                }
                self.correct(prompt, id).await
            }
            "logs_the_prompt" => {
                eprintln!("asked {prompt:?}");
                self.correct(prompt, id).await
            }
            _ => self.invoke(self.wiring.caller.agent_invoke, prompt, id).await,
        }
    }
}

fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(1 << 16)]
}

#[sdk::async_trait]
impl Host for Altered {
    async fn invoke_utility_agent(
        &self,
        prompt: &str,
        options: &[UtilityAgentOptions],
    ) -> Completion {
        self.call(prompt, options.first().map_or("", |it| &it.profile_id)).await
    }

    async fn get_config(&self) -> Result<Config, Error> {
        match self.wiring.host.get_config().await {
            Err(_) if self.name == "hides_an_unreadable_configuration" => Ok(Config::default()),
            read => read,
        }
    }
}
