//! The `orchestrate_*` MCP tools, with which an assistant runs, repairs and lands a task graph that it wrote itself.

use super::{Effect, Tool, parse_cap};
use crate::mcp::{
    reply::RunReply,
    tool_call::{ToolCall, ToolError},
};
use greenrail_core::{
    cause::AbortReason,
    run::{Command, Options},
};
use greenrail_engine::{ResumeRequest, StartRequest, Work};
use greenrail_input::{MAX_BYTES, graph_schema};
use greenrail_types::ids::TaskId;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::borrow::Cow;

/// The graph is not parsed here but by the engine, which reports all of its problems at once.
#[derive(Deserialize)]
pub(super) struct Execute {
    repository: Option<String>,
    #[serde(flatten)]
    graph: Map<String, Value>,
}

impl JsonSchema for Execute {
    fn schema_name() -> Cow<'static, str> {
        "Execute".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let mut schema = graph_schema();
        schema["properties"]["repository"] = json!({
            "type": ["string", "null"],
            "description": "A name from list_repositories. By default the one that the server was started in, or the only one.",
        });
        // Remove `$schema`: only editors use it, and model providers refuse a property with such a name.
        if let Some(properties) = schema["properties"].as_object_mut() {
            properties.shift_remove("$schema");
        }
        schema.try_into().unwrap_or_default()
    }
}

impl Tool for Execute {
    const NAME: &str = "orchestrate_execute";
    const TITLE: &str = "Run a task graph and land it";
    const DESCRIPTION: &str = "Runs a graph of tasks on coding agents, in parallel, and moves the person's branch to the \
        result once every check passes. It asks for no approval, so use it when the person wants the change made; use \
        create_run when they want to review a plan first. It spends money, up to the configured cap, and never pushes.\n\
        Agents start from the last commit, and see neither uncommitted changes nor this conversation: put all that a \
        task needs in its `requirements`. Give parallel tasks separate `owned_paths`, and order the rest with \
        `depends_on`. A task of `kind` \"text\" only reads and answers; name it in `context_from` to hand its answer on. \
        Every change needs a check, the repository's or its own `checks`; a check is a command that runs without a shell.\n\
        Returns at once: follow with wait_run. Give an `id`, so that the same call again returns the same run instead of \
        paying for another.";
    const EFFECT: Effect = Effect::Additive;
    const IS_IDEMPOTENT: bool = false;
    const MAX_ARGUMENT_BYTES: usize = MAX_BYTES;
    type Reply = RunReply;

    async fn run(self, call: &ToolCall) -> Result<RunReply, ToolError> {
        let request = StartRequest::of(Work::Graph(self.graph.into()), Options { land: true, ..Options::default() });
        call.start(self.repository, request).await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Status {
    /// The run's id.
    id: String,
}

impl Tool for Status {
    const NAME: &str = "orchestrate_status";
    const TITLE: &str = "Show where a run stands";
    const DESCRIPTION: &str = "Shows a run's state, tasks and cost, what it waits for, and in `next_calls` what is safe to \
        do next. It changes nothing. Use it after an interruption or a failure; to follow a run, use wait_run instead of \
        calling this in a loop.";
    const EFFECT: Effect = Effect::ReadOnly;
    type Reply = RunReply;

    async fn run(self, call: &ToolCall) -> Result<RunReply, ToolError> {
        call.reply_for(&call.find_run(self.id).await?).await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Resume {
    /// The run's id.
    id: String,
    /// Leave it out just to carry on.
    action: Option<Action>,
    /// The task to retry, verify or skip.
    #[serde(rename = "taskId", alias = "task_id")]
    task: Option<String>,
    /// For retry: what the task should do differently.
    requirements: Option<String>,
    /// A new cap for the whole run, in dollars. Give it only when the person has agreed to it.
    max_cost_usd: Option<f64>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Retry,
    Verify,
    Finalize,
    Skip,
}

impl Tool for Resume {
    const NAME: &str = "orchestrate_resume";
    const TITLE: &str = "Carry on with a run, or repair it";
    const DESCRIPTION: &str = "Carries on with a run that is interrupted, failed, or waits for something that has been \
        fixed. Finished work is not paid for again. `retry` grants a failed task one more attempt; `verify` checks a \
        task's saved work without calling its agent; `skip` takes a task out, finished or not; `finalize` runs the \
        final gate again. Read the failure first, and \
        prefer the call that `next_calls` names. A run that is still at work is refused.";
    const EFFECT: Effect = Effect::Additive;
    const IS_IDEMPOTENT: bool = false;
    type Reply = RunReply;

    async fn run(self, call: &ToolCall) -> Result<RunReply, ToolError> {
        let base =
            ResumeRequest { max_cost: self.max_cost_usd.map(parse_cap).transpose()?, ..ResumeRequest::default() };
        let request = match (self.action, self.task.map(TaskId::new), self.requirements) {
            (Some(Action::Retry), Some(task), requirements) => {
                ResumeRequest { retry: vec![task], requirements, ..base }
            }
            (Some(Action::Verify), verify @ Some(_), None) => ResumeRequest { verify, ..base },
            (Some(Action::Skip), Some(task), None) => ResumeRequest { skip: vec![task], ..base },
            (Some(Action::Finalize), None, None) => ResumeRequest { finalize: true, ..base },
            (None, None, None) => base,
            _ => {
                return Err(ToolError::Message(
                    "`taskId` goes with the actions retry, verify and skip, which need it, and `requirements` only with retry; \
                     orchestrate_status names the call to make"
                        .into(),
                ));
            }
        };
        let id = call.find_run(self.id).await?;
        call.with_service(&id, |service, id| service.resume_in_background(id, request)).await?;
        call.reply_for(&id).await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Followup {
    /// The run's id.
    id: String,
    /// The task whose agent is told. Leave it out to add a new task.
    #[serde(rename = "taskId", alias = "task_id")]
    task: Option<String>,
    /// What should change.
    message: String,
    /// Interrupt the agent with the message, instead of waiting for its turn to end.
    now: Option<bool>,
}

impl Tool for Followup {
    const NAME: &str = "orchestrate_followup";
    const TITLE: &str = "Ask for a revision";
    const DESCRIPTION: &str = "Queues a revision for a task's agent, which takes it after its current turn. With no task, \
        or a finished one, it adds a task to the same run and branch. The result is checked again. Prefer this to a new \
        run when the work needs only a correction or a small addition.";
    const EFFECT: Effect = Effect::Additive;
    const IS_IDEMPOTENT: bool = false;
    type Reply = RunReply;

    async fn run(self, call: &ToolCall) -> Result<RunReply, ToolError> {
        let task = self.task.map(TaskId::new);
        let text = self.message;
        let command =
            if self.now == Some(true) { Command::FollowupNow { task, text } } else { Command::Followup { task, text } };
        call.send_command(self.id, command).await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Abort {
    /// The run's id.
    id: String,
}

impl Tool for Abort {
    const NAME: &str = "orchestrate_abort";
    const TITLE: &str = "Abort a run";
    const DESCRIPTION: &str = "Aborts a run: stops its agents, and lands nothing more. What they wrote stays under each task's \
        `saved` ref. Use it when the person no longer wants the work; to change its course, use orchestrate_followup.";
    const EFFECT: Effect = Effect::StopsWork;
    type Reply = RunReply;

    async fn run(self, call: &ToolCall) -> Result<RunReply, ToolError> {
        call.send_command(self.id, Command::Abort { reason: AbortReason::ByAssistant, version: None }).await
    }
}
