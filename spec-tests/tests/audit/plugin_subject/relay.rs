//! Lets a test call the host through a plugin.

use spec_tests::rpc::Connection;
use utility_host::protocol::grpc::pb::{self, host_client::HostClient};
use utility_host::sdk::HandlerError;

/// Stands for a message that only a user's own `.proto` describes.
#[derive(prost::Message)]
struct Motto {
    #[prost(string, tag = "1")]
    text: String,
}

/// Makes the call on each line of `script`, and gives a line for each result.
pub async fn call_host(connection: &Connection, script: &str) -> Result<String, HandlerError> {
    let mut results = Vec::new();
    for line in script.lines() {
        let (method, argument) = line.split_once(' ').unwrap_or((line, ""));
        let result = call(connection, method, argument.into()).await;
        results.push(result.unwrap_or_else(|status| format!("{:?}", status.code())));
    }
    Ok(results.join("\n"))
}

async fn call(
    connection: &Connection,
    method: &str,
    argument: String,
) -> Result<String, tonic::Status> {
    let mut host = HostClient::new(connection.clone());
    Ok(match method {
        "Variable" => std::env::var(argument).unwrap_or_default(),
        "GetSecret" => {
            host.get_secret(pb::GetSecretRequest { key: argument }).await?.into_inner().value
        }
        "GetState" => {
            let request = pb::GetStateRequest {
                scope: "instance".into(),
                key: argument,
                ..Default::default()
            };
            host.get_state(request).await?.into_inner().found.to_string()
        }
        "CreateTask" => {
            let request = pb::CreateTaskRequest { title: argument, ..Default::default() };
            host.create_task(request).await?.into_inner().task.unwrap_or_default().workflow_step_id
        }
        "ListTasks" => {
            let page = Some(pb::Page { limit: 1, cursor: argument });
            let reply =
                host.list_tasks(pb::ListTasksRequest { page, filter: None }).await?.into_inner();
            format!("{} {}", reply.tasks[0].title, reply.page_info.unwrap_or_default().has_more)
        }
        "ListWorkspaces" => {
            host.list_workspaces(pb::ListWorkspacesRequest::default())
                .await?
                .into_inner()
                .workspaces
                .remove(0)
                .name
        }
        other => {
            let mut client = tonic::client::Grpc::new(connection.clone());
            client.ready().await?;
            let path = format!("/kandev.plugin.v1.Host/{other}").try_into().unwrap();
            let codec = tonic_prost::ProstCodec::<(), Motto>::default();
            client.unary(tonic::Request::new(()), path, codec).await?.into_inner().text
        }
    })
}
