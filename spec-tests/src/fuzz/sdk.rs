//! Can any reply make the SDK panic, call again, or report success for a failure?

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use http::{HeaderMap, Request, Response, StatusCode};
use http_body::Frame;
use proptest::test_runner::TestCaseResult;
use proptest::{prop_assert, prop_assert_eq};
use prost::Message;
use prost::bytes::Bytes;
use prost_types::value::Kind;
use prost_types::{ListValue, Struct, Value};
use tonic::body::Body;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};
use utility_host::protocol::grpc::pb::{GetConfigResponse, ListAgentProfilesResponse};
use utility_host::protocol::grpc::status::DOMAIN;
use utility_host::protocol::grpc::to_struct;
use utility_host::sdk::{Error, Host, Page, Reason, UtilityAgentOptions, preference};
use utility_host::spec::wire;

use super::{Input, block_on, body, generate, protobuf};
use crate::gallery::{PREFERENCE, Subject};
use crate::rpc::Connection;

const CODES: [&str; 16] =
    ["0", "0", "0", "0", "0", "0", "1", "2", "3", "4", "7", "8", "9", "12", "13", "14"];

/// What the host sends.
struct HostReply {
    http_status: StatusCode,
    headers: HeaderMap,
    body: Bytes,
    sizes: Vec<u8>,
    /// Trailers, a broken stream or nothing.
    ending: Option<Result<HeaderMap, Status>>,
}

/// Makes one call with the client of `subject`, and judges what it makes of the reply in `input`.
pub fn check_sdk(subject: Subject, input: &[u8]) -> TestCaseResult {
    let input = &mut Input::new(input);
    let method = input.pick(&[
        "InvokeUtilityAgentWithOptions",
        "GetConfig",
        "InvokeUtilityAgentWithOptions",
        "ListAgentProfiles",
    ]);
    let (profile_id, reads_preference) = (input.pick(&["", "fast"]), input.one_in(2));
    let reply = Arc::new(match method {
        "GetConfig" => HostReply::draw(input, config_message),
        _ => HostReply::draw(input, generate::request),
    });

    let sent = Arc::new(Mutex::new(Vec::new()));
    let (paths, answer) = (sent.clone(), reply.clone());
    let host = subject.client(Connection::new(tower::service_fn(move |request: Request<Body>| {
        paths.lock().unwrap().push(request.uri().path().to_owned());
        std::future::ready(Ok(answer.to_http()))
    })));
    let judged = match method {
        "GetConfig" if reads_preference => check_preference(&*host, &reply),
        "GetConfig" => {
            let config = block_on(host.get_config()).map(|config| to_struct(config.0));
            reply.judge(config, read_config(&reply.body))
        }
        "ListAgentProfiles" => {
            let message = wire::Frame::only_message(&reply.body);
            let page = message.and_then(|bytes| ListAgentProfilesResponse::decode(bytes).ok());
            reply.judge(block_on(host.list_agent_profiles(Page::default())), page)
        }
        _ => {
            let options = [UtilityAgentOptions::profile(profile_id)];
            let text = block_on(host.invoke_utility_agent("prompt", &options));
            reply.judge(text, protobuf::answer(&reply.body))
        }
    };
    let sent = sent.lock().unwrap().clone();
    prop_assert_eq!(sent, [format!("/kandev.plugin.v1.Host/{method}")], "not exactly one call");
    judged
}

/// R12: only an absent, null or empty preference selects the default.
fn check_preference(host: &dyn Host, reply: &HostReply) -> TestCaseResult {
    let saved = read_config(&reply.body).and_then(|mut config| {
        match config.fields.remove(PREFERENCE).and_then(|value| value.kind) {
            None | Some(Kind::NullValue(_)) => Some(String::new()),
            Some(Kind::StringValue(id)) => Some(id),
            Some(_) => None,
        }
    });
    reply.judge(block_on(preference(host, PREFERENCE)).map(|options| options.profile_id), saved)
}

impl HostReply {
    fn draw(input: &mut Input<'_>, message: fn(&mut Input<'_>) -> Vec<u8>) -> Self {
        let unusual = |input: &mut Input<'_>| input.pick(&[204, 400, 403, 404, 500, 503]);
        let http_status = if input.one_in(16) { unusual(input) } else { 200 };
        let mut headers = if input.one_in(4) { status(input) } else { HeaderMap::new() };
        if input.one_in(32) {
            headers.insert("grpc-encoding", generate::header(input.word(&["identity", "gzip"])));
        }
        let ending = match input.below(16) {
            1 => None,
            2 => Some(Err(Status::new(Code::from_i32(input.pick(&[1, 13, 14])), "reset"))),
            _ => Some(Ok(status(input))),
        };
        Self {
            http_status: StatusCode::from_u16(http_status).unwrap(),
            headers,
            ending,
            sizes: input.bytes(4).into(),
            body: generate::grpc_body(input, message).into(),
        }
    }

    fn to_http(&self) -> Response<Body> {
        let ending = self.ending.clone().map(|ending| ending.map(Frame::trailers));
        let mut response = Response::new(body(self.body.clone(), &self.sizes, ending));
        *response.status_mut() = self.http_status;
        *response.headers_mut() = self.headers.clone();
        response
    }

    /// `content` is what the body holds, if it is one usable message.
    fn judge<T: PartialEq + std::fmt::Debug>(
        &self,
        result: Result<T, Error>,
        content: Option<T>,
    ) -> TestCaseResult {
        let encoded = self.headers.get("grpc-encoding").is_some_and(|name| name != "identity");
        let is_grpc = self.http_status == StatusCode::OK && !encoded;
        let trailers_only = self.headers.contains_key("grpc-status");
        let trailers = self.ending.as_ref().and_then(|ending| ending.as_ref().ok());
        let status = if trailers_only { Some(&self.headers) } else { trailers };
        let code = status.and_then(|status| status.get("grpc-status")?.to_str().ok());
        // A message that cannot be read may turn any status into a failure of no known kind.
        let message = status.and_then(|status| status.get("grpc-message"));
        let readable = message.is_none_or(|text| text.to_str().is_ok_and(|t| !t.contains('%')));

        let content = content.filter(|_| is_grpc && !trailers_only && code == Some("0"));
        let error = match result {
            Ok(value) => {
                prop_assert_eq!(Some(value), content, "success from a failure, or a wrong value");
                return Ok(());
            }
            Err(error) => error,
        };
        if !is_grpc || !readable {
            return Ok(());
        }
        prop_assert!(content.is_none(), "a good reply gave {error:?}");
        // R10: whatever the details say, a failure keeps the kind of its code.
        if let Some(code) = code.filter(|code| CODES.contains(code) && !["0", "2"].contains(code))
            && (trailers_only || self.body.is_empty())
        {
            prop_assert_eq!((error.code() as i32).to_string(), code, "{:?}", error);
        }
        Ok(())
    }
}

/// Status headers: those of a real error, each of which may then be replaced or lost.
fn status(input: &mut Input<'_>) -> HeaderMap {
    let mut headers = HeaderMap::new();
    let details = match input.below(8) {
        1 => input.bytes(128).to_vec().into(),
        2 | 3 => {
            let (reason, domain) = (input.pick(Reason::ALL), input.pick(&[DOMAIN, "elsewhere"]));
            let info = ErrorDetails::with_error_info(reason.name(), domain, HashMap::new());
            Status::with_error_details(Code::Unknown, "", info).details().to_vec().into()
        }
        _ => Bytes::new(),
    };
    Status::with_details(Code::Unknown, "", details).add_header(&mut headers).unwrap();
    headers.insert("grpc-status", generate::header(input.pick(&CODES).as_bytes()));
    let names = ["grpc-message", "grpc-status", "grpc-status-details-bin"];
    match input.below(8) {
        1 | 2 => headers.insert(input.pick(&names), generate::header(input.bytes(32))),
        3 => headers.remove(input.pick(&names)),
        _ => None,
    };
    headers
}

fn config_message(input: &mut Input<'_>) -> Vec<u8> {
    if input.one_in(4) {
        return input.rest().into();
    }
    let wrappers = if input.one_in(16) { input.below(64) } else { 0 };
    let config = (0..wrappers).fold(object(input, 3), |inner, _| Struct {
        fields: [("nested".into(), Kind::StructValue(inner).into())].into(),
    });
    GetConfigResponse { config: Some(config) }.encode_to_vec()
}

fn object(input: &mut Input<'_>, depth: u8) -> Struct {
    let keys = [PREFERENCE, "other", ""];
    let entries = (0..input.below(4)).map(|_| (input.pick(&keys).into(), value(input, depth)));
    Struct { fields: entries.collect() }
}

fn value(input: &mut Input<'_>, depth: u8) -> Value {
    let numbers = [3.0, -0.0, 0.5, 2f64.powi(63), 1e300, f64::INFINITY, f64::NAN];
    let kind = match input.below(if depth == 0 { 5 } else { 7 }) {
        0 => Kind::StringValue(String::from_utf8_lossy(input.word(&["fast", "", " "])).into()),
        1 => Kind::NullValue(input.pick(&[0, 1])),
        2 => Kind::BoolValue(input.one_in(2)),
        3 => Kind::NumberValue(input.pick(&numbers)),
        4 => return Value { kind: None },
        5 => Kind::StructValue(object(input, depth - 1)),
        _ => {
            let values = (0..input.below(4)).map(|_| value(input, depth - 1)).collect();
            Kind::ListValue(ListValue { values })
        }
    };
    kind.into()
}

/// The configuration in a reply's body, if JSON can hold all of it.
fn read_config(body: &[u8]) -> Option<Struct> {
    let reply = GetConfigResponse::decode(wire::Frame::only_message(body)?).ok()?;
    let mut config = reply.config.unwrap_or_default();
    config.fields.values_mut().all(fit_to_json).then_some(config)
}

/// Whether JSON can hold `value`. JSON has only one null, so this also makes all nulls equal.
fn fit_to_json(value: &mut Value) -> bool {
    match &mut value.kind {
        None => return false,
        Some(Kind::NumberValue(number)) => return number.is_finite(),
        Some(Kind::ListValue(list)) => return list.values.iter_mut().all(fit_to_json),
        Some(Kind::StructValue(object)) => return object.fields.values_mut().all(fit_to_json),
        Some(Kind::NullValue(number)) => *number = 0,
        Some(Kind::BoolValue(_) | Kind::StringValue(_)) => {}
    }
    true
}
