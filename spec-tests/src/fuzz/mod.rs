//! The bodies of the fuzz targets. Each takes any bytes, and panics if the product misbehaves.

mod generate;
mod host_wire;
mod input;
#[cfg(feature = "full")]
mod parsers;
pub mod protobuf;
mod sdk;

use std::cell::RefCell;

use http_body::Frame;
use http_body_util::StreamBody;
use prost::bytes::Bytes;
use tokio::runtime::{Builder, Runtime};
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::tokio_stream;
use utility_host::spec::wire::Rpc;

pub use host_wire::HostWire;
#[cfg(feature = "full")]
pub use parsers::parsers;
pub use sdk::check_sdk;

use crate::gallery::{self, Subject};
use input::Input;

/// One request to the host's gRPC service. `FUZZ_FAULT` names a faulty host to use in its place.
pub fn host_wire(input: &[u8]) {
    thread_local! {
        static HOST: RefCell<HostWire> = {
            let fault = std::env::var("FUZZ_FAULT");
            let subject = fault.map_or(Subject::Reference, |name| gallery::named(&name).subject);
            RefCell::new(HostWire::new(subject))
        };
    }
    if let Err(fault) = HOST.with_borrow_mut(|host| host.check(input)) {
        panic!("the host broke the contract: {fault}");
    }
}

/// One message, read as each request by prost and by the spec's decoder.
pub fn differential(input: &[u8]) {
    let message = request_message(input);
    for rpc in [Rpc::Old, Rpc::New] {
        let (ours, required) = (protobuf::ours(rpc, &message), protobuf::required(rpc, &message));
        assert_eq!(ours, required, "{rpc:?} {message:02x?}");
    }
}

/// The message that [`differential`] makes of `input`.
pub fn request_message(input: &[u8]) -> Vec<u8> {
    generate::request(&mut Input::new(input))
}

/// One reply to the SDK's client.
pub fn sdk(input: &[u8]) {
    if let Err(fault) = check_sdk(Subject::Reference, input) {
        panic!("the SDK broke the contract: {fault}");
    }
}

/// Runs `future` on a clock that jumps ahead whenever nothing else can happen.
fn block_on<T>(future: impl Future<Output = T>) -> T {
    thread_local! {
        static RUNTIME: Runtime =
            Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    }
    RUNTIME.with(|runtime| runtime.block_on(future))
}

/// An HTTP body that delivers `bytes` in pieces of `sizes`, then the rest, then `ending`.
fn body(mut bytes: Bytes, sizes: &[u8], ending: Option<Result<Frame<Bytes>, Status>>) -> Body {
    let mut frames = Vec::with_capacity(sizes.len() + 2);
    for &size in sizes {
        frames.push(Ok(Frame::data(bytes.split_to(bytes.len().min(size.into())))));
    }
    frames.push(Ok(Frame::data(bytes)));
    frames.extend(ending);
    Body::new(StreamBody::new(tokio_stream::iter(frames)))
}
