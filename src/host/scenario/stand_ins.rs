//! Serves a scenario's stand-ins and canned replies in front of a host's own methods.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use prost::Message;
use prost::bytes::Bytes;
use prost_reflect::{DynamicMessage, MethodDescriptor, SerializeOptions};
use serde_json::{Value, json};
use tonic::Status;

use super::board::{self, Board, METHODS};
use super::descriptors::{self, our_method};
use super::file::Scenario;
use super::scripted::Scripted;
use crate::host::plugins::ServiceHook;
use crate::package::Error;
use crate::protocol::go_plugin::GrpcService;
use crate::protocol::grpc::HostService;

const LIST_PROFILES: &str = "ListAgentProfiles";
/// A scenario sets what these answer by `config` and `completions`.
const NEVER_CANNED: [&str; 3] =
    ["GetConfig", "InvokeUtilityAgent", "InvokeUtilityAgentWithOptions"];

/// What stands in for the parts of Kandev that this host lacks. Clones share their state.
#[derive(Clone)]
pub struct StandIns(Arc<Mutex<State>>);

#[derive(Clone)]
struct State {
    board: Board,
    /// For each method, the replies to come. The last one repeats.
    canned: BTreeMap<String, (MethodDescriptor, Vec<Scripted<Value>>)>,
    /// If set, what `ListAgentProfiles` lists.
    profiles: Option<Vec<Value>>,
}

impl StandIns {
    /// Checks every row and reply of `scenario` against its message.
    pub fn new(scenario: &Scenario) -> Result<Self, String> {
        let board = Board::new(scenario);
        for (method, field, rows) in [
            ("ListWorkspaces", "workspaces", &board.workspaces),
            ("ListWorkflows", "workflows", &board.workflows),
            ("ListWorkflowSteps", "steps", &board.steps),
            ("ListRepositories", "repositories", &board.repositories),
            ("ListTasks", "tasks", &board.tasks),
        ] {
            let reply = our_method(method).expect("our .proto has it").output();
            DynamicMessage::deserialize(reply, json!({field: rows}))
                .map_err(|error| format!("{field}: {error}"))?;
        }

        let theirs =
            scenario.proto.as_ref().map(|it| descriptors::compile(&scenario.folder.join(it)));
        let theirs = theirs.transpose().map_err(|error: Error| error.to_string())?;
        let mut canned = BTreeMap::new();
        for (name, replies) in &scenario.replies {
            let refuse = |cause: &str| format!("replies: {name}: {cause}");
            if NEVER_CANNED.contains(&&**name) {
                return Err(refuse("use config or completions for this method"));
            }
            let method = theirs.as_ref().and_then(|pool| descriptors::method(pool, name));
            let method = method.or_else(|| our_method(name)).ok_or_else(|| {
                refuse("no such method is known; name a .proto file that has it under proto")
            })?;
            let checked = replies.iter().cloned().map(|reply| match reply {
                Scripted::Failure(code, message) => Ok(Scripted::Failure(code, message)),
                Scripted::Value(fields) => {
                    let reply = Value::from(fields);
                    let fits = DynamicMessage::deserialize(method.output(), &reply);
                    fits.map(|_| Scripted::Value(reply)).map_err(|it| refuse(&it.to_string()))
                }
            });
            let replies = checked.collect::<Result<_, _>>()?;
            canned.insert(name.clone(), (method, replies));
        }
        Ok(Self(Arc::new(Mutex::new(State { board, canned, profiles: None }))))
    }

    /// A copy that shares nothing with this one.
    pub fn fork(&self) -> Self {
        Self(Arc::new(Mutex::new(self.state().clone())))
    }

    /// From now on, `ListAgentProfiles` lists the profiles with these IDs.
    pub fn list_profiles(&self, ids: &[String]) {
        let profile = |(id, number): (&String, u32)| {
            let name = format!("Profile {number}");
            json!({"id": id, "agent_id": "agent-1", "display_name": "Agent", "name": name})
        };
        self.state().profiles = Some(ids.iter().zip(1..).map(profile).collect());
    }

    /// The ID of the first workspace.
    pub fn workspace(&self) -> String {
        board::first_id(&self.state().board.workspaces).into()
    }

    /// The IDs and names of the workspaces, workflows, steps and repositories, and the tasks' IDs.
    pub fn names(&self) -> Vec<String> {
        let Board { workspaces, workflows, steps, repositories, tasks, .. } = &self.state().board;
        let rows = [workspaces, workflows, steps, repositories, tasks].into_iter().flatten();
        let names = rows.flat_map(|row| [&row["id"], &row["name"]]);
        names.filter_map(|name| Some(name.as_str()?.into())).collect()
    }

    /// The tasks that have been created, oldest first.
    pub fn created_tasks(&self) -> Vec<Value> {
        self.state().board.created.clone()
    }

    /// The service for the plugin with this ID. What has no stand-in goes to `host`.
    pub fn in_front_of(&self, host: GrpcService, plugin: &str) -> GrpcService {
        let state = self.state();
        let profiles = state.profiles.is_some().then_some(LIST_PROFILES);
        let ours = METHODS.iter().map(|(name, _)| *name).chain(profiles).filter_map(our_method);
        let canned = state.canned.values().map(|(method, _)| method.clone());
        let service = ours.chain(canned).fold(HostService::in_front_of(host), |service, method| {
            let state = (self.clone(), method.clone(), Arc::<str>::from(plugin));
            service.encoded_method(method.name(), &state, |(stand_ins, method, plugin), request| {
                std::future::ready(stand_ins.serve(&method, request, &plugin))
            })
        });
        GrpcService::new(service)
    }

    /// Puts it in front of what a host serves each of its plugins.
    pub fn into_hook(self) -> ServiceHook {
        Arc::new(move |context| self.in_front_of(context.service, context.manifest.id()))
    }

    fn serve(
        &self,
        method: &MethodDescriptor,
        request: Bytes,
        plugin: &str,
    ) -> Result<Bytes, Status> {
        let request = DynamicMessage::decode(method.input(), request);
        let request = request.map_err(|error| Status::invalid_argument(error.to_string()))?;
        let options = SerializeOptions::new().use_proto_field_name(true);
        let request = request.serialize_with_options(serde_json::value::Serializer, &options);
        let request = request.map_err(|error| Status::invalid_argument(error.to_string()))?;
        let reply = self.answer(method.name(), &request, plugin)?;
        let reply = DynamicMessage::deserialize(method.output(), reply);
        Ok(reply.map_err(|error| Status::internal(error.to_string()))?.encode_to_vec().into())
    }

    fn answer(&self, name: &str, request: &Value, plugin: &str) -> Result<Value, Status> {
        let state = &mut *self.state();
        if let Some((_, replies)) = state.canned.get_mut(name) {
            let reply =
                if replies.len() > 1 { Some(replies.remove(0)) } else { replies.first().cloned() };
            return match reply.unwrap_or(Scripted::Value(json!({}))) {
                Scripted::Value(reply) => Ok(reply),
                Scripted::Failure(code, message) => Err(Status::new(code, message)),
            };
        }
        match METHODS.iter().find(|(served, _)| *served == name) {
            Some((_, handler)) => handler(&mut state.board, request, plugin),
            None => Ok(board::page("profiles", state.profiles.iter().flatten(), request)),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
