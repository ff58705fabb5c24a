//! The two decoders of the utility messages: prost, which the product uses, and the spec's.

use prost::Message;
use utility_host::protocol::grpc::pb::{
    InvokeUtilityAgentRequest, InvokeUtilityAgentWithOptionsRequest,
};
use utility_host::spec::wire::{Duty, Features, Fields, Frame, Rpc};

/// What the product reads.
pub fn ours(rpc: Rpc, message: &[u8]) -> Option<Fields> {
    let (prompt, profile_id) = match rpc {
        Rpc::Old => (InvokeUtilityAgentRequest::decode(message).ok()?.prompt, String::new()),
        Rpc::New => {
            let request = InvokeUtilityAgentWithOptionsRequest::decode(message).ok()?;
            (request.prompt, request.profile_id)
        }
    };
    Some(Fields { prompt, profile_id })
}

/// What the product must read: the same as Go, or nothing where a host should refuse.
pub fn required(rpc: Rpc, message: &[u8]) -> Option<Fields> {
    let mut features = Features::default();
    rpc.decode(message, &mut features).filter(|_| features.duty() < Duty::ShouldRefuse)
}

/// The text of a reply's body.
pub(super) fn answer(body: &[u8]) -> Option<String> {
    required(Rpc::Old, Frame::only_message(body)?).map(|fields| fields.prompt)
}
