//! Runs a plugin once, and sees what it does.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::Bench;
use super::checks::Trial;
use super::host::{Heard, StandIn};
use crate::audit::report::quote;
use crate::host::plugins::{Installed, Instance};
use crate::sdk::{Error, Reason};

/// What a plugin prints past this is not searched.
const MAX_LOG_BYTES: usize = 16 << 20;

/// What came of a trial.
pub(super) struct Observed {
    pub(super) heard: Heard,
    pub(super) log: String,
    /// How the plugin answered the trigger.
    pub(super) reply: String,
    /// From the trigger to the first call.
    pub(super) delay: Duration,
}

impl Bench<'_> {
    /// Waits up to `patience` for a first call. An error says why the plugin did not start.
    pub(super) async fn try_out(
        &self,
        trial: Trial,
        patience: Duration,
    ) -> Result<Observed, String> {
        let (heard, mut hearing) = watch::channel(Heard::default());
        let host = self.stand_in(trial, heard);
        let log = Arc::new(Mutex::new(Vec::new()));
        let kept = log.clone();
        let sink = Arc::new(move |bytes: &[u8]| {
            let mut kept = kept.lock().unwrap();
            let room = MAX_LOG_BYTES - kept.len();
            kept.extend(bytes.iter().take(room));
        });
        // A plugin may remember that it has handled a trigger.
        let data = self.plugin.data.join((trial as u8).to_string());
        let plugin = Installed { data, ..self.plugin.clone() };
        let instance =
            Instance::start(&plugin, &Default::default(), host.into_service(), sink).await?;

        let (since, endpoint) = (Instant::now(), instance.endpoint());
        let mut first = hearing.clone();
        let first_call = async {
            let _ = timeout(patience, first.wait_for(|heard| !heard.calls.is_empty())).await;
            since.elapsed()
        };
        let delivery = timeout(self.audit.wait, endpoint.deliver(self.audit.trigger.clone()));
        let (delivered, delay) = tokio::join!(delivery, first_call);
        let settled = async {
            // Where no call has come, `patience` has allowed for that already.
            while !hearing.borrow_and_update().calls.is_empty() {
                sleep(self.audit.settle).await;
                if !hearing.has_changed().unwrap_or(false) {
                    break;
                }
            }
        };
        let _ = timeout(self.audit.wait.saturating_add(self.audit.settle), settled).await;
        instance.stop().await;

        let reply = match delivered {
            Ok(Ok(reply)) => format!("status {}", reply.status),
            Ok(Err(error)) => quote(&error.to_string()),
            Err(_) => format!("nothing within {:?}", self.audit.wait),
        };
        let log = String::from_utf8_lossy(&log.lock().unwrap()).into();
        let heard = hearing.borrow().clone();
        Ok(Observed { heard, log, reply, delay })
    }

    fn stand_in(&self, trial: Trial, heard: watch::Sender<Heard>) -> StandIn {
        let mut config = self.config.clone();
        for (name, id) in &self.preferences {
            match trial {
                Trial::Absent => config.shift_remove(name),
                Trial::Empty => config.insert(name.clone(), "".into()),
                Trial::WrongType => config.insert(name.clone(), 42.into()),
                _ => config.insert(name.clone(), Value::from(&**id)),
            };
        }
        let saved = self.preferences.iter().map(|(_, id)| id.clone());
        let refusal = match trial {
            Trial::Ineligible => self.preferences.first().map(|(_, id)| {
                let message = format!("agent profile {id:?} is not eligible for utility execution");
                Error::new(Reason::ProfileIneligible, message)
            }),
            Trial::AgentFails => Some(Error::runner("the agent has crashed")),
            Trial::OldHost => Some(Error::new(
                Reason::Unsupported,
                "unknown method InvokeUtilityAgentWithOptions for service kandev.plugin.v1.Host",
            )),
            _ => None,
        };
        StandIn {
            config: (trial != Trial::Unreadable).then_some(config),
            // Another comes first, to tempt a plugin that picks one for itself.
            profiles: std::iter::once("audit-other-profile".into()).chain(saved).collect(),
            reply: self.audit.reply.clone(),
            refusal,
            heard,
        }
    }
}
