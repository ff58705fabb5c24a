//! Requests that a plugin has compressed.

use std::io::Write;
use std::sync::Arc;

use flate2::Compression;
use flate2::write::GzEncoder;
use http_body_util::{BodyExt, Full};
use prost::Message;
use spec_tests::rpc::{self, NEW_RPC};
use tonic::body::Body;
use tonic::{Code, Status};
use tower::ServiceExt;
use utility_host::protocol::grpc::pb::InvokeUtilityAgentResponse;
use utility_host::sdk::{Error, Host, UtilityAgentOptions, async_trait};

const PROMPT: &[u8] = b"\x0a\x02hi";
const OVERRIDE: &[u8] = b"\x12\x01b";

struct Echo;

#[async_trait]
impl Host for Echo {
    async fn invoke_utility_agent(
        &self,
        prompt: &str,
        options: &[UtilityAgentOptions],
    ) -> Result<String, Error> {
        Ok(format!("{prompt} on {}", options[0].profile_id))
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

async fn send(is_compressed: bool, message: &[u8]) -> Result<String, Code> {
    let frame = [&[is_compressed.into()], &(message.len() as u32).to_be_bytes()[..], message];
    let request = http::Request::post(NEW_RPC).header("grpc-encoding", "gzip");
    let request = request.body(Body::new(Full::<prost::bytes::Bytes>::from(frame.concat())));
    let Ok(response) = rpc::serve(Arc::new(Echo)).oneshot(request.unwrap()).await;
    if let Some(refusal) = Status::from_header_map(response.headers()) {
        return Err(refusal.code());
    }
    let reply = response.collect().await.unwrap().to_bytes();
    Ok(InvokeUtilityAgentResponse::decode(&reply[5..]).unwrap().text)
}

#[tokio::test]
async fn ac_02_a_gzip_request_is_read_whole_or_refused() {
    let (whole, served) = ([PROMPT, OVERRIDE].concat(), Ok("hi on b".to_owned()));
    assert_eq!(send(true, &gzip(&whole)).await, served);
    assert_eq!(send(false, &whole).await, served);
    assert_eq!(send(true, &[gzip(PROMPT), gzip(OVERRIDE)].concat()).await, served);

    let cut = &gzip(&whole)[..20];
    for damaged in [cut, &[&gzip(PROMPT), OVERRIDE].concat(), &whole, &[]] {
        assert_eq!(send(true, damaged).await, Err(Code::InvalidArgument));
    }
    assert_eq!(
        send(true, &gzip(&PROMPT.repeat((1 << 20) + 1))).await,
        Err(Code::ResourceExhausted)
    );
}
