//! SDKs that send the wrong request or misread the reply.

use utility_host::invocation::{Error, Reason, Selection};
use utility_host::protocol::grpc::HostClient;

use super::{CallArguments, Completion};
use crate::rpc::{self, Connection, LooseRequest, OLD_RPC};

faults! { Client:
    sends_the_last_option: 2 R 1, "sends the last of several options values";
    loses_the_kind: 7 R 10, "returns every failure as the same kind";
    retries_on_the_old_rpc: 10 R 3, "tries the old RPC when the new one is Unimplemented";
    uses_the_old_rpc_for_the_default: 10 R 3, "uses the new RPC only for overrides";
    adds_a_field_to_the_old_rpc: 10 R 3, "sends the override on the old RPC (rejected alternative 4)";
}

async fn correct(connection: &Connection, call: &CallArguments) -> Completion {
    call.to(&HostClient::new(connection.clone())).await
}

async fn prompt_only(connection: &Connection, call: &CallArguments) -> Completion {
    Ok(rpc::call(connection, OLD_RPC, LooseRequest::new(&call.prompt)).await?)
}

async fn sends_the_last_option(connection: Connection, call: CallArguments) -> Completion {
    correct(&connection, &call.with_last_option()).await
}

async fn loses_the_kind(connection: Connection, call: CallArguments) -> Completion {
    correct(&connection, &call).await.map_err(|error| Error::new(Reason::Other, error.message()))
}

async fn retries_on_the_old_rpc(connection: Connection, call: CallArguments) -> Completion {
    match correct(&connection, &call).await {
        Err(error) if error.reason() == Reason::Unsupported => {
            prompt_only(&connection, &call).await
        }
        reply => reply,
    }
}

async fn uses_the_old_rpc_for_the_default(
    connection: Connection,
    call: CallArguments,
) -> Completion {
    if call.wants_default() {
        return prompt_only(&connection, &call).await;
    }
    correct(&connection, &call).await
}

async fn adds_a_field_to_the_old_rpc(connection: Connection, call: CallArguments) -> Completion {
    Selection::from_options(&call.options)?;
    let request = LooseRequest::new(&call.prompt).with_profile(call.profile().unwrap_or_default());
    Ok(rpc::call(&connection, OLD_RPC, request).await?)
}
