//! Hosts whose gRPC adapter misreads a request or misreports a result.

use http::request::Parts;
use http::{Request, Uri};
use http_body_util::{BodyExt, Full};
use prost::Message;
use prost::bytes::Bytes;
use tonic::body::Body;
use tonic::{Code, Status};
use tower::ServiceExt;
use utility_host::spec::wire::Frame;

use super::{Flaw, Wiring, named};
use crate::rpc::{self, LooseRequest, NEW_RPC, OLD_RPC};

faults! { Wire:
    takes_the_first_profile_id: 2, "takes the first of a repeated `profile_id`, not the last";
    drops_a_damaged_profile_id: 4, "runs the default when `profile_id` is not UTF-8";
    old_rpc_skips_permission: 6, "checks no permission on the old RPC";
    flattens_statuses: 7 R 10, "sends every failure as Unknown";
    calls_a_deadline_cancelled: 7 R 10, "sends an expired deadline as Cancelled";
    ignores_the_deadline: 7 R 10, "ignores `grpc-timeout`";
    aliases_the_new_rpc: 10, "serves the new RPC as the old one, dropping the override";
    runs_then_refuses: 10, "runs the default, then calls the new RPC Unimplemented";
    drops_the_old_rpc: 11, "calls the old RPC Unimplemented";
    old_rpc_reads_configuration: 11, "still runs the saved profile on the old RPC";
    old_rpc_honours_field_2: 11, "takes field 2 of the old request as an override";
    honours_a_cwd_field: 12 R 16, "sends the agent to the directory in field 3";
}

pub(super) type Response = http::Response<Body>;

/// A utility RPC that has arrived in full.
#[derive(Clone)]
pub struct Rpc {
    pub(super) head: Parts,
    body: Bytes,
}

/// Gives utility RPCs to `flaw`, and others to the real adapter.
pub(super) async fn answer(
    flaw: Flaw<Wiring, Rpc, Response>,
    wiring: Wiring,
    request: Request<Body>,
) -> Response {
    let (head, body) = request.into_parts();
    let rpc = match body.collect().await {
        Ok(body) => Rpc { head, body: body.to_bytes() },
        Err(status) => return status.into_http(),
    };
    if rpc.is(OLD_RPC) || rpc.is(NEW_RPC) { flaw(wiring, rpc).await } else { rpc.to(wiring).await }
}

impl Rpc {
    fn is(&self, path: &str) -> bool {
        self.head.uri.path() == path
    }

    fn at(mut self, path: &'static str) -> Self {
        self.head.uri = Uri::from_static(path);
        self
    }

    /// The message, if the body is one well-formed frame.
    pub(super) fn message(&self) -> Option<&[u8]> {
        Frame::only_message(&self.body)
    }

    /// Replaces the message, if there is one.
    pub(super) fn rewrite(mut self, change: impl FnOnce(&[u8]) -> Vec<u8>) -> Self {
        if let Some(message) = self.message().map(change) {
            self.body = [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat().into();
        }
        self
    }

    /// Changes the message's fields, if they can be read.
    fn edit(self, change: impl FnOnce(&mut LooseRequest)) -> Self {
        self.rewrite(|message| {
            let Ok(mut request) = LooseRequest::decode(message) else { return message.into() };
            change(&mut request);
            request.encode_to_vec()
        })
    }

    /// The real adapter's answer.
    pub(super) async fn to(self, wiring: Wiring) -> Response {
        let request = Request::from_parts(self.head, Body::new(Full::new(self.body)));
        let Ok(response) = rpc::serve(wiring.host).oneshot(request).await;
        response
    }

    /// The real adapter's answer, from a faulty core if this is the old RPC.
    async fn old_rpc_on(self, core: &str, mut wiring: Wiring) -> Response {
        if self.is(OLD_RPC) {
            wiring.host = named(core).subject.host(wiring.clone());
        }
        self.to(wiring).await
    }
}

/// Gives a failure another code, and no details.
fn recode(response: Response, code: impl FnOnce(Code) -> Option<Code>) -> Response {
    let status = Status::from_header_map(response.headers());
    let recoded =
        status.and_then(|status| Some(Status::new(code(status.code())?, status.message())));
    recoded.map_or(response, Status::into_http)
}

async fn takes_the_first_profile_id(wiring: Wiring, rpc: Rpc) -> Response {
    rpc.edit(|request| request.profile_ids.truncate(1)).to(wiring).await
}

async fn drops_a_damaged_profile_id(wiring: Wiring, rpc: Rpc) -> Response {
    let rpc = rpc.edit(|request| request.profile_ids.retain(|id| str::from_utf8(id).is_ok()));
    rpc.to(wiring).await
}

async fn old_rpc_skips_permission(wiring: Wiring, rpc: Rpc) -> Response {
    rpc.old_rpc_on("skips_permission", wiring).await
}

async fn flattens_statuses(wiring: Wiring, rpc: Rpc) -> Response {
    recode(rpc.to(wiring).await, |_| Some(Code::Unknown))
}

async fn calls_a_deadline_cancelled(wiring: Wiring, rpc: Rpc) -> Response {
    recode(rpc.to(wiring).await, |code| (code == Code::DeadlineExceeded).then_some(Code::Cancelled))
}

async fn ignores_the_deadline(wiring: Wiring, mut rpc: Rpc) -> Response {
    rpc.head.headers.remove("grpc-timeout");
    rpc.to(wiring).await
}

async fn aliases_the_new_rpc(wiring: Wiring, rpc: Rpc) -> Response {
    rpc.at(OLD_RPC).to(wiring).await
}

async fn runs_then_refuses(wiring: Wiring, rpc: Rpc) -> Response {
    let refuse = rpc.is(NEW_RPC);
    let response = rpc.at(OLD_RPC).to(wiring).await;
    if refuse { Status::unimplemented("unknown method").into_http() } else { response }
}

async fn drops_the_old_rpc(wiring: Wiring, rpc: Rpc) -> Response {
    if rpc.is(OLD_RPC) {
        return Status::unimplemented("unknown method").into_http();
    }
    rpc.to(wiring).await
}

async fn old_rpc_reads_configuration(wiring: Wiring, rpc: Rpc) -> Response {
    rpc.old_rpc_on("routes_by_configuration", wiring).await
}

async fn old_rpc_honours_field_2(wiring: Wiring, rpc: Rpc) -> Response {
    rpc.at(NEW_RPC).to(wiring).await
}

/// No port takes a directory, so the prompt has to carry it.
async fn honours_a_cwd_field(wiring: Wiring, rpc: Rpc) -> Response {
    let rpc = rpc.edit(|request| {
        if !request.cwd.is_empty() {
            request.prompt = format!("Work in {}.\n{}", request.cwd, request.prompt);
        }
    });
    rpc.to(wiring).await
}
