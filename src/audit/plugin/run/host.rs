//! The host that a plugin gets in a trial. It injects faults, and records every call.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use http::Request;
use serde_json::{Map, Value};
use tokio::sync::watch;
use tokio::time::sleep;
use tonic::body::Body;
use tonic::{Code, Status};
use tower::{ServiceExt, service_fn};

use crate::audit::plugin::history::{Event, UtilityCall};
use crate::audit::plugin::scenario::{CALL, Fault, GET_CONFIG, HostError, Times};
use crate::host::scenario::Scripted;
use crate::protocol::go_plugin::GrpcService;
use crate::protocol::grpc::{HostService, host_method, pb, to_struct};
use crate::sdk::Error;

/// A plugin that calls in a tight loop is slowed down after this many events, so that it starves no
/// other trial and its history stays small.
const BRISK_EVENTS: usize = 1000;
const THROTTLE: Duration = Duration::from_millis(100);

/// Clones share their state.
#[derive(Clone)]
pub(super) struct TrialHost(pub(super) watch::Sender<State>);

pub(super) struct State {
    pub(super) events: Vec<Event>,
    pub(super) calls: usize,
    pub(super) config: Map<String, Value>,
    pub(super) faults: HashMap<String, (Fault, Times)>,
    /// Set-up requests meet no fault, but for those of `GetConfig`, whose reply a plugin may keep.
    pub(super) is_setting_up: bool,
    /// Never empty. The last one repeats.
    pub(super) completions: Vec<Scripted<String>>,
    pub(super) next_completion: usize,
    pub(super) last_trigger: Instant,
    /// How long [`Fault::Late`] and [`Fault::Held`] last.
    pub(super) delays: [Duration; 2],
}

impl TrialHost {
    pub(super) fn record(&self, event: Event) {
        self.0.send_modify(|state| state.events.push(event));
    }

    pub(super) fn calls(&self) -> usize {
        self.0.borrow().calls
    }

    /// Serves the utility call and `GetConfig`.
    pub(super) fn service(&self) -> HostService {
        HostService::default()
            .method("InvokeUtilityAgent", self, |host, it: pb::InvokeUtilityAgentRequest| {
                host.complete(None, it.prompt)
            })
            .method(CALL, self, |host, it: pb::InvokeUtilityAgentWithOptionsRequest| {
                host.complete(Some(it.profile_id), it.prompt)
            })
            .method(GET_CONFIG, self, |host, _: pb::GetConfigRequest| {
                let config = Some(to_struct(host.0.borrow().config.clone()));
                std::future::ready(Ok(pb::GetConfigResponse { config }))
            })
    }

    /// Records the calls of every other method of `service`, and injects their faults.
    pub(super) fn observe(&self, service: GrpcService) -> GrpcService {
        let host = self.clone();
        GrpcService::new(service_fn(move |request: Request<Body>| {
            let (host, service) = (host.clone(), service.clone());
            async move {
                if host.0.borrow().events.len() > BRISK_EVENTS {
                    sleep(THROTTLE).await;
                }
                let path = request.uri().path();
                let method = host_method(path).unwrap_or(path).to_owned();
                let is_call = method == CALL || method == "InvokeUtilityAgent";
                let response = match if is_call { Ok(None) } else { host.meet_fault(&method).await }
                {
                    Ok(_) => service.oneshot(request).await?,
                    Err(status) => status.into_http(),
                };
                let code =
                    Status::from_header_map(response.headers()).map_or(Code::Ok, |it| it.code());
                if !is_call {
                    host.record(Event::Host(method, code));
                }
                Ok(response)
            }
        }))
    }

    async fn complete(
        self,
        profile_id: Option<String>,
        prompt: String,
    ) -> Result<pb::InvokeUtilityAgentResponse, Status> {
        let (is_old_rpc, is_empty) = (profile_id.is_none(), prompt.is_empty());
        self.0.send_modify(|state| {
            let delay = state.last_trigger.elapsed();
            state.events.push(Event::Call(UtilityCall { profile_id, prompt, delay }));
            state.calls += 1;
        });
        // The old RPC always answers, to reward a plugin that falls back to it.
        if !is_old_rpc && let Some(text) = self.meet_fault(CALL).await? {
            return Ok(pb::InvokeUtilityAgentResponse { text });
        }
        if is_empty {
            return Err(Error::empty_prompt().into());
        }
        let mut next = 0;
        self.0.send_modify(|state| {
            next = state.next_completion.min(state.completions.len() - 1);
            state.next_completion += 1;
        });
        let completion = self.0.borrow().completions[next].clone();
        match completion {
            Scripted::Value(text) => Ok(pb::InvokeUtilityAgentResponse { text }),
            Scripted::Failure(code, message) => {
                self.record(Event::Injected(CALL.into()));
                Err(Status::new(code, message))
            }
        }
    }

    /// Plays the fault that is due for `method`, if any. It may give the text to answer with.
    async fn meet_fault(&self, method: &str) -> Result<Option<String>, Status> {
        let mut due = None;
        self.0.send_modify(|state| due = state.take_fault(method));
        let [late, held] = self.0.borrow().delays;
        match due {
            Some(Fault::Error(HostError { reason: Some(reason), message, .. })) => {
                return Err(Error::new(reason, message).into());
            }
            Some(Fault::Error(HostError { code, message, .. })) => {
                return Err(Status::new(code, message));
            }
            Some(Fault::Answer(text)) => return Ok(Some(text)),
            Some(Fault::Late) => sleep(late).await,
            Some(Fault::Held) => sleep(held).await,
            None => {}
        }
        Ok(None)
    }
}

impl State {
    fn take_fault(&mut self, method: &str) -> Option<Fault> {
        if self.is_setting_up && method != GET_CONFIG {
            return None;
        }
        let fault = match self.faults.get_mut(method)? {
            (fault, Times::Always) => fault.clone(),
            (_, Times::OnceAfter(0)) => self.faults.remove(method)?.0,
            (_, Times::OnceAfter(others)) => {
                *others -= 1;
                return None;
            }
        };
        if fault != Fault::Held {
            self.events.push(Event::Injected(method.into()));
        }
        Some(fault)
    }
}
