//! Can any request make the host run the wrong profile, run twice or run without permission?
//!
//! What must happen is worked out from the unsplit bytes, by the spec's oracle and model.
//! So a split that changes the result is a failure like any other.

use std::future::pending;
use std::time::Duration;

use http::{HeaderValue, Request};
use http_body_util::BodyExt;
use proptest::test_runner::{TestCaseError, TestCaseResult};
use proptest::{prop_assert, prop_assert_eq};
use prost::bytes::Bytes;
use tonic::Status;
use tower::{Service, ServiceExt};
use utility_host::protocol::go_plugin::GrpcService;
use utility_host::spec::{Failure, Fault, Port, ProfileState, Situation, wire};

use super::{Input, block_on, body, generate, protobuf};
use crate::gallery::{Completion, PREFERENCE, Subject};
use crate::recorder::{Record, Recorder};
use crate::rig::judge;

/// Timers are good to a millisecond.
const MARGIN: Duration = Duration::from_millis(2);
/// No port is slower than this.
const LONGEST_STALL: Duration = Duration::from_hours(24 * 30);

/// A host over recording ports, built once for any number of inputs.
pub struct HostWire {
    ports: Recorder,
    situation: Situation,
    /// By whether the plugin is permitted, then by whether the host is wired.
    services: [[GrpcService; 2]; 2],
}

/// A port that takes its time.
#[derive(Clone, Copy)]
struct Stall {
    port: Port,
    duration: Duration,
    misses_the_deadline: bool,
}

impl HostWire {
    /// Starts the host of `subject`.
    pub fn new(subject: Subject) -> Self {
        let mut situation = Situation::new("");
        let eligible = ["default", "fast", "saved"].map(|id| (id, ProfileState::Eligible));
        let unfit = [("disabled", ProfileState::Disabled), ("deleted", ProfileState::Deleted)];
        situation.profiles = eligible.iter().chain(&unfit).map(|&(id, s)| (id.into(), s)).collect();
        let ports = Recorder::new(&situation);
        ports.state().config.insert(PREFERENCE.into(), "saved".into());
        let service = |permitted, wired| {
            subject.service(ports.wiring(&Situation { permitted, wired, ..situation.clone() }))
        };
        let services = [false, true].map(|permitted| [false, true].map(|w| service(permitted, w)));
        Self { ports, situation, services }
    }

    /// Makes the request that `input` describes, and judges all that the host does.
    pub fn check(&mut self, input: &[u8]) -> TestCaseResult {
        let input = &mut Input::new(input);
        let rpc = input.pick(&[wire::Rpc::New, wire::Rpc::Old]);
        self.change_situation(input);
        let timeout = timeout_header(input).map(|it| ("grpc-timeout".into(), it.as_bytes().into()));
        let mut request = wire::Request { rpc, headers: Vec::from_iter(timeout), body: Vec::new() };
        let nanos = request.read(|_| None).timeout_nanos.filter(|nanos| *nanos > 0);
        let stall = stall(input, nanos.map(Duration::from_nanos_u128));
        let sizes = input.bytes(8);
        request.body = generate::grpc_body(input, generate::request);
        let reading = request.read(|_| None);

        let reply = block_on(self.send(request, sizes, stall));
        let (record, reply) = (self.ports.take(), reply?);
        prop_assert_eq!(record.config_reads, 0, "the host read the plugin's configuration");
        if let Some(code) = reading.reference_refusal {
            prop_assert_eq!(record, Record::default(), "a refused request touched a port");
            let is_refused = reply.as_ref().is_err_and(|error| error.code() as i32 == code as i32);
            prop_assert!(is_refused, "expected {code:?}, got {reply:?}");
            return Ok(());
        }
        prop_assert!(reading.apply_to(&mut self.situation));
        let late_port = stall.filter(|stall| stall.misses_the_deadline).map(|stall| stall.port);
        judge(&self.situation.expected().expiring_at(late_port), &reply, &record)
    }

    /// Sends `request` to a wired host with these profiles, and gives what its ports saw too.
    pub fn call(
        &mut self,
        request: wire::Request,
        permitted: bool,
        default: &str,
        eligible: &[&str],
    ) -> (Completion, Record) {
        self.situation =
            Situation { permitted, default: Some(default.into()), ..Situation::new("") };
        self.situation.profiles =
            eligible.iter().map(|id| (id.to_string(), ProfileState::Eligible)).collect();
        self.ports.set_situation(&self.situation);
        (block_on(self.send(request, &[], None)).unwrap(), self.ports.take())
    }

    fn change_situation(&mut self, input: &mut Input<'_>) {
        let situation = &mut self.situation;
        situation.permitted = !input.one_in(8);
        situation.wired = !input.one_in(16);
        let default = input.pick(&["default", "default", "fast", "disabled", "missing", ""]);
        situation.default = (!default.is_empty()).then(|| default.into());
        situation.fault = match input.below(8) {
            6 => Some(Fault::BeforeDispatch(input.pick(&ProfileState::INELIGIBLE))),
            7 => Some(Fault::At(input.pick(&Port::ALL), input.pick(&Failure::ALL))),
            _ => None,
        };
        let mut ports = self.ports.state();
        ports.default.clone_from(&situation.default);
        ports.fault = situation.fault;
    }

    async fn send(
        &mut self,
        wire::Request { rpc, headers, body: bytes }: wire::Request,
        sizes: &[u8],
        stall: Option<Stall>,
    ) -> Result<Completion, TestCaseError> {
        let mut request = Request::post(format!("/kandev.plugin.v1.Host/{}", rpc.method()));
        for (name, value) in headers {
            request = request.header(name, value);
        }
        let request = request.body(body(Bytes::from(bytes), sizes, None))?;
        let Situation { permitted, wired, .. } = self.situation;
        let Ok(service) = self.services[usize::from(permitted)][usize::from(wired)].ready().await;
        let held = stall.map(|stall| (self.ports.hold(stall.port), stall.duration));
        let release = async {
            if let Some((_hold, duration)) = held {
                tokio::time::sleep(duration).await;
            }
            pending().await
        };
        let Ok(response) = tokio::select! {
            biased;
            response = service.call(request) => response,
            never = release => never,
        };

        if let Some(status) = Status::from_header_map(response.headers()) {
            return Ok(Err(status.into()));
        }
        let body = response.into_body().collect().await?;
        let status = body.trailers().and_then(|trailers| trailers.get("grpc-status"));
        prop_assert!(status.is_some_and(|code| code == "0"), "an answer ended in {status:?}");
        let text = protobuf::answer(&body.to_bytes());
        text.map(Ok).ok_or_else(|| TestCaseError::fail("the answer is not one valid message"))
    }
}

fn timeout_header(input: &mut Input<'_>) -> Option<HeaderValue> {
    match input.below(8) {
        1 => Some(generate::header(input.bytes(12))),
        2 | 3 => {
            let count = u32::from(input.byte()) * input.pick(&[1, 1000, 1_000_000]);
            let unit = input.pick(&['S', 'm', 'u', 'n', 'M', 'H']);
            Some(generate::header(format!("{count}{unit}").as_bytes()))
        }
        _ => None,
    }
}

/// Makes a port answer just before the deadline or just after it.
fn stall(input: &mut Input<'_>, timeout: Option<Duration>) -> Option<Stall> {
    let (port, late) = input.one_in(8).then(|| (input.pick(&Port::ALL), input.one_in(2)))?;
    let (duration, misses_the_deadline) = match timeout.filter(|time| *time <= LONGEST_STALL) {
        Some(timeout) if late || timeout <= MARGIN => (timeout + MARGIN, true),
        Some(timeout) => (timeout - MARGIN, false),
        None => (LONGEST_STALL - MARGIN, false),
    };
    Some(Stall { port, duration, misses_the_deadline })
}
