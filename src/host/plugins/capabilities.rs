//! Which capability each of Kandev's Host methods needs.

use http::Request;
use tonic::Status;
use tonic::body::Body;
use tower::{ServiceExt, service_fn};

use crate::invocation::Error;
use crate::package::Manifest;
use crate::protocol::go_plugin::GrpcService;
use crate::protocol::grpc::host_method;

/// The capability that `method` needs, as Kandev's refusal names it.
///
/// The utility call is not here: the core checks `agent_invoke` itself (.6).
pub fn required_capability(method: &str) -> Option<&'static str> {
    Some(match method {
        "GetState" | "SetState" | "DeleteState" | "ListState" => "state",
        "GetSecret" | "SetSecret" | "DeleteSecret" | "RevealSecret" => "secrets",
        "ListTasks" | "GetTask" => "api_read:tasks",
        "ListWorkspaces" => "api_read:workspaces",
        "ListWorkflows" | "ListWorkflowSteps" => "api_read:workflows",
        "ListAgentProfiles" => "api_read:agent_profiles",
        "ListExecutorProfiles" => "api_read:executor_profiles",
        "ListRepositories" => "api_read:repositories",
        "ListSessions" | "ListSessionCodeStats" => "api_read:sessions",
        "ListMessages" => "api_read:messages",
        "ListPendingInteractions" | "GetInteraction" => "api_read:interactions",
        "CreateTask" | "UpdateTask" | "MoveTask" => "api_write:tasks",
        "PreviewPluginOwnedTaskTree" | "DeletePluginOwnedTaskTree" => "api_write:tasks",
        "SendMessage" => "api_write:messages",
        "RespondToPermission" | "AnswerClarification" | "CancelClarification" => {
            "api_write:interactions"
        }
        "EnsureAgentConversation" | "DispatchAgentConversation" | "DeleteAgentConversation" => {
            "agent_conversation"
        }
        _ => return None,
    })
}

/// Refuses each method whose capability `manifest` lacks, and passes the rest to `service`.
pub fn with_capability_checks(manifest: &Manifest, service: GrpcService) -> GrpcService {
    let declared = manifest.capabilities();
    GrpcService::new(service_fn(move |request: Request<Body>| {
        let required = host_method(request.uri().path()).and_then(required_capability);
        let missing = required.filter(|name| !declared.contains(*name));
        let service = service.clone();
        async move {
            match missing {
                Some(name) => Ok(Status::from(Error::capability_missing(name)).into_http()),
                None => service.oneshot(request).await,
            }
        }
    }))
}
