//! A subject, started over recording ports, with every way in.

use std::sync::{Arc, Mutex};

use proptest::test_runner::TestCaseResult;
use proptest::{prop_assert, prop_assert_eq};
use tower::ServiceExt;
use utility_host::invocation::{Class, Dependencies, Error, Late, UtilityAgentOptions};
use utility_host::protocol::go_plugin::GrpcService;
use utility_host::protocol::grpc::Host;
use utility_host::spec::{Cause, Expected, Outcome, Situation, Transport};

use crate::gallery::{Completion, Subject, Wiring};
use crate::recorder::{Record, Recorder, error_for};
use crate::rpc::{self, Connection, LooseRequest, OLD_RPC};

/// One start of a plugin, and the host that serves it.
pub struct Rig {
    /// The host's ports.
    pub ports: Recorder,
    /// The host's late accessor.
    pub dependencies: Late<Dependencies>,
    /// The plugin's connection to the host.
    pub connection: Connection,
    subject: Subject,
    wiring: Wiring,
    host: Arc<dyn Host>,
    sent: Arc<Mutex<Vec<String>>>,
}

impl Rig {
    /// Starts `subject` in the state that `situation` describes.
    pub fn new(subject: Subject, situation: &Situation) -> Self {
        let ports = Recorder::new(situation);
        let wiring = ports.wiring(situation);
        let sent = Arc::default();
        Self {
            dependencies: wiring.dependencies.clone(),
            connection: tapped(subject.service(wiring.clone()), &sent),
            host: subject.host(wiring.clone()),
            ports,
            subject,
            wiring,
            sent,
        }
    }

    /// Makes the call that `situation` describes, whatever the state of the ports.
    pub async fn call(&self, situation: &Situation) -> Completion {
        let Situation { transport, prompt, options, .. } = situation;
        let host = match transport {
            Transport::InProcess => self.host.clone(),
            Transport::Sdk => self.subject.client(self.connection.clone()),
            Transport::SdkToOldHost => {
                self.subject.client(tapped(rpc::old_host(self.wiring.clone()), &self.sent))
            }
            Transport::PromptOnly => {
                return Ok(rpc::call(&self.connection, OLD_RPC, LooseRequest::new(prompt)).await?);
            }
        };
        let options: Vec<_> = options.iter().map(UtilityAgentOptions::profile).collect();
        host.invoke_utility_agent(prompt, &options).await
    }

    /// Stages `situation`, makes its call, and compares all that happened with the model.
    pub async fn conforms(&self, situation: &Situation) -> TestCaseResult {
        self.ports.set_situation(situation);
        let reply = self.call(situation).await;
        judge(&situation.expected(), &reply, &self.ports.take())
    }

    /// The path of each RPC sent so far.
    pub fn sent(&self) -> Vec<String> {
        self.sent.lock().unwrap().clone()
    }
}

fn tapped(service: GrpcService, sent: &Arc<Mutex<Vec<String>>>) -> Connection {
    let sent = sent.clone();
    Connection::new(rpc::direct(service).map_request(move |request: http::Request<_>| {
        sent.lock().unwrap().push(request.uri().path().into());
        request
    }))
}

/// Compares one call with the model, taking the reference's side of every open point.
pub fn judge(expected: &Expected, reply: &Completion, record: &Record) -> TestCaseResult {
    prop_assert_eq!(&record.calls, &expected.calls, "the port calls (left) are not the model's");
    match (&expected.outcome, reply) {
        (Outcome::Answer { .. }, Ok(text)) => {
            let texts = std::slice::from_ref(text);
            prop_assert_eq!(texts, &record.answers, "the reply (left) is not the runner's text");
        }
        (Outcome::Failure(failure), Err(error)) => {
            prop_assert!(matches(failure, error), "expected {failure:?}, got {error:?}");
        }
        (outcome, _) => prop_assert!(false, "expected {outcome:?}, got {reply:?}"),
    }
    Ok(())
}

/// Whether `error` has the class, code and message of `failure`.
pub fn matches(failure: &Cause, error: &Error) -> bool {
    use Cause::*;
    let class = match failure {
        NoPermission => Class::Permission,
        TooManyOptions | EmptyPrompt => Class::Usage,
        NoDefault | Missing(_) | Deleted(_) | Ineligible(_) => Class::Configuration,
        OldHost => Class::Compatibility,
        // R10: a port's error arrives as it was.
        Operational(failure) if *error != error_for(*failure) => return false,
        NotWired | Operational(_) => Class::Operational,
    };
    error.class() == class
        && error.code() as i32 == failure.code() as i32
        && failure.accepts_message(error.message())
}
