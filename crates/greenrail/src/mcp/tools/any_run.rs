//! The MCP tools that work for any run, however it was started: list repositories, show a run, wait for it, answer
//! its questions, and stop one of its tasks.

use super::{Effect, Tool, parse_wait};
use crate::mcp::{
    reply::RunReply,
    tool_call::{ToolCall, ToolError},
};
use greenrail_core::{approval::FrontEnd, decisions::Scope, run::Command};
use greenrail_engine::{Remember, Service};
use greenrail_types::{
    ids::{TaskId, WaitId},
    text,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListRepositories {}

#[derive(Serialize, JsonSchema)]
pub(super) struct Repositories {
    repositories: Vec<ListedRepository>,
}

#[derive(Serialize, JsonSchema)]
struct ListedRepository {
    name: String,
    path: String,
    /// Null for whichever is checked out.
    default_branch: Option<String>,
    /// The names of the checks that it was registered with. Its own configuration may add more.
    checks: Vec<String>,
    /// The ids of its latest runs, newest first.
    runs: Vec<String>,
}

impl Tool for ListRepositories {
    const NAME: &str = "list_repositories";
    const TITLE: &str = "List the repositories";
    const DESCRIPTION: &str = "Lists the repositories that this server may use, each with the ids of its latest runs. Call it \
        to find the `repository` for a new run, or a run that an earlier conversation started. Only the person can add \
        one, with `greenrail repo add`.";
    const EFFECT: Effect = Effect::ReadOnly;
    type Reply = Repositories;

    async fn run(self, call: &ToolCall) -> Result<Repositories, ToolError> {
        let listed = call.server.run_blocking(|service, reach| {
            let listed = service.repositories(reach)?.into_iter().map(|repository| {
                Ok(ListedRepository {
                    runs: service.runs_of(&repository)?.iter().take(5).map(ToString::to_string).collect(),
                    // List only the names: a check's command or variables may hold secrets.
                    checks: repository.checks.into_iter().map(|check| check.name).collect(),
                    name: repository.name,
                    path: repository.path,
                    default_branch: repository.default_branch,
                })
            });
            listed.collect()
        });
        Ok(Repositories { repositories: listed.await? })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GetRun {
    run_id: String,
}

impl Tool for GetRun {
    const NAME: &str = "get_run";
    const TITLE: &str = "Show a run";
    const DESCRIPTION: &str = "Shows a run now: its state, the `version` that approvals need, its tasks and cost, what it \
        waits for, and its `plan` while that waits for approval. It changes nothing. Long texts are cut, and at most 20 \
        tasks are shown; `resources` has the addresses of the report, diff, logs and whole tasks.";
    const EFFECT: Effect = Effect::ReadOnly;
    type Reply = RunReply;

    async fn run(self, call: &ToolCall) -> Result<RunReply, ToolError> {
        call.reply_for(&call.find_run(self.run_id).await?).await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WaitRun {
    run_id: String,
    /// By default 50, which is also the most: a longer wait is cut to that.
    #[schemars(range(min = 0))]
    timeout_seconds: Option<f64>,
}

impl Tool for WaitRun {
    const NAME: &str = "wait_run";
    const TITLE: &str = "Wait for a run";
    const DESCRIPTION: &str = "Waits until a run ends or needs a person, or until the timeout, and then shows it. Call it \
        after every tool that starts or continues a run. While `state` is planning or running and `waiting` is empty, call \
        it again. Giving up on the wait does not stop the run.";
    const EFFECT: Effect = Effect::ReadOnly;
    type Reply = RunReply;

    async fn run(self, call: &ToolCall) -> Result<RunReply, ToolError> {
        let timeout = parse_wait(self.timeout_seconds)?;
        let id = call.find_run(self.run_id).await?;
        call.follow(&id, timeout).await?;
        call.reply_for(&id).await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AnswerDecision {
    run_id: String,
    /// The `id` of an entry of `waiting` whose kind is decision, such as d1.
    decision_id: String,
    /// One of its options, or the person's own words. The agent gets it as it is.
    answer: String,
}

impl Tool for AnswerDecision {
    const NAME: &str = "answer_decision";
    const TITLE: &str = "Answer an agent's question";
    const DESCRIPTION: &str = "Gives the person's answer to a question that a run waits on, and carries on. greenrail has \
        already settled what it safely could, so show the person the question and its options, and do not choose for them. \
        An ordinary answer is remembered for the repository. A question about publishing, destruction, production or high \
        cost is never remembered, and the person is asked to confirm the answer. If this client cannot ask them, the error has \
        a command: pass it on for them to run, and never run it yourself.";
    const EFFECT: Effect = Effect::Irreversible;
    type Reply = RunReply;

    async fn run(self, call: &ToolCall) -> Result<RunReply, ToolError> {
        let id = call.find_run(self.run_id).await?;
        let report = call.with_service(&id, Service::report).await?;
        // A question that touches a hard gate, such as publishing, needs the user's own confirmation.
        let gate = report.decisions.iter().find(|it| it.id == self.decision_id && !it.hard_gates.is_empty());
        let secrets = report.run.waiting.iter().find(|it| it.id.as_str() == self.decision_id && it.needs_person);
        let to_confirm = gate
            .map(|gate| format!("The agent of {} asks: {}", gate.task, text::head(&gate.question, 2000)))
            .or(secrets.map(|wait| wait.question.clone()));
        let via = if to_confirm.is_some() { call.front_end_after_confirming() } else { FrontEnd::McpClient };
        let command = Command::Answer { decision: WaitId::new(&self.decision_id), text: self.answer.clone(), via };
        call.validate_command(&id, command.clone()).await?;
        if let Some(asked) = to_confirm {
            let question = [
                format!("Only you can decide this for the greenrail run {id}."),
                asked,
                // Show the answer in full, because all of it reaches the agent as the user's own answer.
                format!("Your assistant wants to answer: {}", self.answer),
            ];
            call.confirm(&question, &format!("greenrail answer {id} {} \"TEXT\"", self.decision_id)).await?;
        }
        let remember = Remember { scope: Scope::Repo, expires_in: None };
        call.with_service(&id, move |service, id| service.act_in_background(id, command, Some(remember))).await?;
        call.reply_for(&id).await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct StopTask {
    run_id: String,
    task_id: String,
}

impl Tool for StopTask {
    const NAME: &str = "stop_task";
    const TITLE: &str = "Stop one task";
    const DESCRIPTION: &str = "Stops one task's agent now, and keeps what it wrote. Tasks that need it do not run; the others \
        go on. orchestrate_resume can retry it later, or skip it. To give the agent other words instead, use \
        orchestrate_followup with `now`.";
    const EFFECT: Effect = Effect::StopsWork;
    type Reply = RunReply;

    async fn run(self, call: &ToolCall) -> Result<RunReply, ToolError> {
        call.send_command(self.run_id, Command::Stop { task: TaskId::new(self.task_id) }).await
    }
}
