//! A stand-in for Kandev's workspaces, workflows, steps, repositories and tasks.
//!
//! Requests, replies and rows have the shape of their messages' JSON, with the `.proto`'s names.

use serde_json::{Map, Value, json};
use tonic::Status;

use super::file::Scenario;

const WORKSPACE: &str = "5d1c0a52-7a3e-4b86-9f04-1e6b2c8d7a10";
const WORKFLOW: &str = "b3f47e19-62c5-4d0a-8e71-94a5d0c6f220";
const CREATED_AT: &str = "2026-01-01T00:00:00Z";
const DEFAULT_PAGE: usize = 50;
const MAX_PAGE: usize = 200;
const MAX_TITLE_CHARS: usize = 60;
/// A plugin that creates tasks in a loop must not use up the host's memory.
const MAX_CREATED: usize = 1000;

/// Answers a request from the plugin with this ID.
type Handler = fn(&mut Board, &Value, &str) -> Result<Value, Status>;

/// The methods that it stands in for.
pub(super) const METHODS: [(&str, Handler); 7] = [
    ("ListWorkspaces", Board::list_workspaces),
    ("ListWorkflows", Board::list_workflows),
    ("ListWorkflowSteps", Board::list_steps),
    ("ListRepositories", Board::list_repositories),
    ("ListTasks", Board::list_tasks),
    ("GetTask", Board::get_task),
    ("CreateTask", Board::create_task),
];

#[derive(Clone)]
pub(super) struct Board {
    pub(super) workspaces: Vec<Value>,
    pub(super) workflows: Vec<Value>,
    pub(super) steps: Vec<Value>,
    pub(super) repositories: Vec<Value>,
    pub(super) tasks: Vec<Value>,
    /// The tasks that plugins have created, oldest first.
    pub(super) created: Vec<Value>,
}

impl Board {
    /// What a new Kandev has, except where the scenario says otherwise. A row that names no parent
    /// belongs to the first.
    pub(super) fn new(scenario: &Scenario) -> Self {
        let given =
            |rows: &Vec<Map<String, Value>>| rows.iter().cloned().map(Value::from).collect();
        let or_new = |rows: &Option<_>, new: Vec<Value>| rows.as_ref().map_or(new, given);
        let dated = json!({"created_at": CREATED_AT, "updated_at": CREATED_AT});

        let workspace = json!({"id": WORKSPACE, "name": "Default Workspace"});
        let workspaces =
            complete("workspace", or_new(&scenario.workspaces, vec![workspace]), &[&dated]);
        let in_workspace = json!({"workspace_id": first_id(&workspaces)});

        let workflow = workspaces.first().map(|_| json!({"id": WORKFLOW, "name": "Development"}));
        let workflows = or_new(&scenario.workflows, Vec::from_iter(workflow));
        let workflows = complete("workflow", workflows, &[&dated, &in_workspace]);
        let in_workflow = json!({"workflow_id": first_id(&workflows)});

        let steps = ["Backlog", "In Progress", "Review", "Done"].into_iter().zip(0..);
        let steps =
            steps.map(|(name, at)| json!({"name": name, "position": at, "is_start_step": at == 1}));
        let mut steps = complete("step", or_new(&scenario.steps, steps.collect()), &[&in_workflow]);
        steps.sort_by_key(|step| step["position"].as_i64());

        let is_new = json!({"state": "CREATED", "priority": "medium"});
        Self {
            repositories: complete("repository", given(&scenario.repositories), &[&in_workspace]),
            tasks: complete(
                "task",
                given(&scenario.tasks),
                &[&dated, &in_workspace, &in_workflow, &is_new],
            ),
            created: Vec::new(),
            workspaces,
            workflows,
            steps,
        }
    }

    fn list_workspaces(&mut self, request: &Value, _: &str) -> Result<Value, Status> {
        Ok(page("workspaces", self.workspaces.iter(), request))
    }

    fn list_workflows(&mut self, request: &Value, _: &str) -> Result<Value, Status> {
        let wanted = &request["workspace_id"];
        let rows =
            self.workflows.iter().filter(|it| wanted.is_null() || it["workspace_id"] == *wanted);
        Ok(page("workflows", rows, request))
    }

    fn list_steps(&mut self, request: &Value, _: &str) -> Result<Value, Status> {
        let steps = having(&self.steps, "workflow_id", &request["workflow_id"]);
        Ok(json!({"steps": Vec::from_iter(steps)}))
    }

    fn list_repositories(&mut self, request: &Value, _: &str) -> Result<Value, Status> {
        let rows = having(&self.repositories, "workspace_id", &request["workspace_id"]);
        Ok(page("repositories", rows, request))
    }

    fn list_tasks(&mut self, request: &Value, _: &str) -> Result<Value, Status> {
        let filter = &request["filter"];
        let is_wanted = |task: &&Value| {
            let is_among = |list: &str, field: &str| {
                filter[list].as_array().is_none_or(|wanted| wanted.contains(&task[field]))
            };
            is_among("workspace_ids", "workspace_id")
                && is_among("workflow_ids", "workflow_id")
                && is_among("states", "state")
                && filter["parent_id"].as_str().is_none_or(|id| text(task, "parent_id") == id)
                && (filter["include_ephemeral"] == true || task["is_ephemeral"] != true)
                && (filter["include_archived"] == true || task["archived_at"].is_null())
        };
        Ok(page("tasks", self.all_tasks().filter(is_wanted), request))
    }

    fn get_task(&mut self, request: &Value, _: &str) -> Result<Value, Status> {
        let task = self.all_tasks().find(|task| task["id"] == request["id"]);
        let missing = || Status::not_found(format!("task {:?} not found", text(request, "id")));
        Ok(json!({"task": task.ok_or_else(missing)?}))
    }

    fn create_task(&mut self, request: &Value, plugin: &str) -> Result<Value, Status> {
        check_task(request)?;
        if self.created.len() == MAX_CREATED {
            return Err(Status::resource_exhausted(format!(
                "a stand-in keeps {MAX_CREATED} tasks"
            )));
        }
        let named = |field| Some(&request[field]).filter(|_| !text(request, field).is_empty());
        let unknown = |what: &str| Status::unknown(format!("{what} not found"));
        let workspace = match (named("workspace_id"), &self.workspaces[..]) {
            (Some(id), _) => id,
            (None, [only]) => &only["id"],
            (None, _) => return Err(Status::invalid_argument("workspace_id is required")),
        };
        let mut workflows = having(&self.workflows, "workspace_id", workspace);
        let workflow = match named("workflow_id") {
            Some(id) => workflows.find(|it| it["id"] == *id).ok_or_else(|| unknown("workflow")),
            None => {
                workflows.next().ok_or(Status::invalid_argument("the workspace has no workflow"))
            }
        }?;
        let mut steps = having(&self.steps, "workflow_id", &workflow["id"]);
        let step = match named("workflow_step_id") {
            Some(id) => Some(steps.find(|it| it["id"] == *id).ok_or_else(|| unknown("step"))?),
            None => steps.min_by_key(|step| step["is_start_step"] != true),
        };
        if named("parent_id").is_some_and(|id| self.all_tasks().all(|task| task["id"] != *id)) {
            return Err(unknown("parent task"));
        }

        let source = format!("plugin:{plugin}");
        let mut metadata = json!({"source": source});
        if request["metadata"].is_object() {
            metadata[&source] = request["metadata"].clone();
        }
        let repositories = request["repositories"].as_array().into_iter().flatten().zip(0..);
        let repositories = repositories.map(|(it, position)| {
            json!({
                "repository_id": it["repository_id"], "position": position,
                "base_branch": it["base_branch"], "checkout_branch": it["checkout_branch"],
            })
        });
        let now = humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string();
        let task = json!({
            "id": format!("7c9e6679-7425-40de-944b-{:012x}", self.created.len() + 1),
            "workspace_id": workspace, "workflow_id": workflow["id"],
            "workflow_step_id": step.map(|step| &step["id"]), "parent_id": named("parent_id"),
            "title": request["title"], "description": text(request, "description"),
            "state": "CREATED", "priority": request["priority"].as_str().unwrap_or("medium"),
            "created_by": "manual", "created_at": now, "updated_at": now,
            "repositories": Vec::from_iter(repositories), "metadata": metadata,
        });
        tracing::info!(plugin, id = text(&task, "id"), "a stand-in took a task");
        self.created.push(task.clone());
        Ok(json!({"task": task}))
    }

    /// The newest first.
    fn all_tasks(&self) -> impl Iterator<Item = &Value> {
        self.created.iter().rev().chain(&self.tasks)
    }
}

/// The refusals that depend on the request alone, with Kandev's codes.
fn check_task(request: &Value) -> Result<(), Status> {
    let mut repositories = request["repositories"].as_array().into_iter().flatten();
    let refusal = if text(request, "title").is_empty() {
        "title is required"
    } else if !["", "critical", "high", "medium", "low"].contains(&text(request, "priority")) {
        "priority must be critical, high, medium or low"
    } else if request["metadata"].get("source").is_some() {
        "the metadata key \"source\" is reserved"
    } else if repositories.any(|it| it["repository_id"].is_null() == it["remote"].is_null()) {
        "a repository needs either repository_id or remote"
    } else if text(request, "title").chars().count() > MAX_TITLE_CHARS {
        return Err(Status::unknown(format!("the title is over {MAX_TITLE_CHARS} characters")));
    } else {
        return Ok(());
    };
    Err(Status::invalid_argument(refusal))
}

/// Gives each row an ID and the fields of `defaults`, where it lacks them.
fn complete(kind: &str, mut rows: Vec<Value>, defaults: &[&Value]) -> Vec<Value> {
    for (row, number) in rows.iter_mut().filter_map(Value::as_object_mut).zip(1..) {
        row.entry("id").or_insert(format!("{kind}-{number}").into());
        for (key, value) in defaults.iter().filter_map(|it| it.as_object()).flatten() {
            row.entry(key).or_insert(value.clone());
        }
    }
    rows
}

pub(super) fn first_id(rows: &[Value]) -> &str {
    rows.first().map_or("", |row| text(row, "id"))
}

fn text<'a>(object: &'a Value, field: &str) -> &'a str {
    object[field].as_str().unwrap_or_default()
}

fn having<'a>(rows: &'a [Value], field: &'a str, id: &'a Value) -> impl Iterator<Item = &'a Value> {
    rows.iter().filter(move |row| row[field] == *id)
}

/// The page of `rows` that `request` asks for. As in Kandev, the cursor is an offset.
pub(super) fn page<'a>(
    field: &str,
    rows: impl Iterator<Item = &'a Value>,
    request: &Value,
) -> Value {
    let limit = request["page"]["limit"].as_u64().filter(|limit| *limit > 0);
    let limit = limit.map_or(DEFAULT_PAGE, |limit| MAX_PAGE.min(limit as usize));
    let offset = text(&request["page"], "cursor").parse().unwrap_or(0);
    let mut rest = rows.skip(offset);
    let rows = Vec::from_iter(rest.by_ref().take(limit));
    let next = rest.next().map(|_| (offset + limit).to_string());
    json!({field: rows, "page_info": {"has_more": next.is_some(), "next_cursor": next}})
}
