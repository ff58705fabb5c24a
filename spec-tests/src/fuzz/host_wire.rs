//! Can any request make the host run the wrong profile, run twice or run without permission?
//!
//! What must happen is worked out from the unsplit bytes, by the second decoder and the spec's
//! model. So a split that changes the result is a failure like any other.

use std::future::pending;
use std::time::Duration;

use http::{HeaderValue, Request, Uri};
use http_body_util::BodyExt;
use proptest::test_runner::{TestCaseError, TestCaseResult};
use proptest::{prop_assert, prop_assert_eq};
use prost::bytes::Bytes;
use tonic::Status;
use tonic::body::Body;
use tower::{Service, ServiceExt};
use utility_host::invocation::{Code, MAX_REQUEST_BYTES};
use utility_host::protocol::go_plugin::GrpcService;
use utility_host::spec::{
    Cause, Expected, Failure, Fault, Outcome, Port, PortCall, ProfileState, Situation, Transport,
};

use super::protobuf::{self, Fields, Rpc};
use super::{Input, block_on, body, generate};
use crate::gallery::{Completion, PREFERENCE, Subject};
use crate::recorder::{Record, Recorder};
use crate::rig::judge;
use crate::rpc::{NEW_RPC, OLD_RPC};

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
        let (rpc, transport, path) = input.pick(&[
            (Rpc::New, Transport::Sdk, NEW_RPC),
            (Rpc::Old, Transport::PromptOnly, OLD_RPC),
        ]);
        self.stage(input);
        let header = timeout_header(input);
        let timeout = header.as_ref().map(read_timeout).transpose();
        let stall = stall(input, timeout.unwrap_or_default());
        let sizes = input.bytes(8);
        let bytes = Bytes::from(generate::grpc_body(input, generate::request));
        let read = timeout.and_then(|_| read_request(rpc, &bytes));

        let mut request = Request::new(body(bytes, sizes, None));
        *request.uri_mut() = Uri::from_static(path);
        if let Some(header) = header {
            request.headers_mut().insert("grpc-timeout", header);
        }
        let reply = block_on(self.send(request, stall));
        let (record, reply) = (self.ports.take(), reply?);
        prop_assert_eq!(record.config_reads, 0, "the host read the plugin's configuration");

        match read {
            Ok([prompt, profile_id]) => {
                self.situation.transport = transport;
                self.situation.prompt = prompt;
                self.situation.options = vec![profile_id];
                judge(&cut_short(self.situation.expected(), stall), &reply, &record)
            }
            Err(code) => {
                prop_assert_eq!(record, Record::default(), "a refused request touched a port");
                prop_assert!(
                    reply.as_ref().is_err_and(|error| error.code() == code),
                    "expected {code:?}, got {reply:?}"
                );
                Ok(())
            }
        }
    }

    fn stage(&mut self, input: &mut Input<'_>) {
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
        request: Request<Body>,
        stall: Option<Stall>,
    ) -> Result<Completion, TestCaseError> {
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

/// The time that the header gives a call, or the code that must refuse it.
fn read_timeout(header: &HeaderValue) -> Result<Duration, Code> {
    let units = [("n", 1), ("u", 1000), ("m", 1000), ("S", 1000), ("M", 60), ("H", 60)];
    let mut unit = Duration::from_nanos(1);
    for (suffix, factor) in units {
        unit *= factor;
        if let Some(digits) = header.to_str().ok().and_then(|text| text.strip_suffix(suffix))
            && digits.len() <= 8
            && !digits.starts_with('+')
            && let Ok(count) = digits.parse::<u32>()
        {
            return if count == 0 { Err(Code::DeadlineExceeded) } else { Ok(unit * count) };
        }
    }
    Err(Code::InvalidArgument)
}

/// The request in `body`, or the code that must refuse it.
fn read_request(rpc: Rpc, body: &[u8]) -> Result<Fields, Code> {
    let refusal = |frame| match protobuf::frame_header(frame) {
        Some((length, _)) if length > MAX_REQUEST_BYTES => Code::ResourceExhausted,
        _ => Code::InvalidArgument,
    };
    let frame = protobuf::frame_header(body).and_then(|(n, rest)| rest.split_at_checked(n));
    let (message, extra) = frame.ok_or(refusal(body))?;
    let fields = rpc.required(message).ok_or(Code::InvalidArgument)?;
    if extra.is_empty() { Ok(fields) } else { Err(refusal(extra)) }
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

/// Ends the call at the port that misses the deadline, if the call gets that far.
fn cut_short(mut expected: Expected, stall: Option<Stall>) -> Expected {
    let late = stall.filter(|stall| stall.misses_the_deadline).map(|stall| stall.port);
    let port_of = |call: &PortCall| match call {
        PortCall::ReadDefault => Port::Default,
        PortCall::LookUp(_) => Port::Profiles,
        PortCall::Run { .. } => Port::Runner,
    };
    if let Some(last) = expected.calls.iter().position(|call| Some(port_of(call)) == late) {
        expected.calls.truncate(last + 1);
        expected.outcome = Outcome::Failure(Cause::Operational(Failure::Deadline));
    }
    expected
}
