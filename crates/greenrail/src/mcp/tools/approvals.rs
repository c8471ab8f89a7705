//! The MCP tools for a run that starts from a goal, and waits for the user to approve its plan, its delivery and its
//! publication.

use super::{Effect, Tool, parse_cap};
use crate::mcp::{
    reply::RunReply,
    tool_call::{ToolCall, ToolError},
};
use greenrail_core::{
    approval::{Approval, FrontEnd},
    cause::AbortReason,
    run::{Command, Options},
};
use greenrail_engine::{PublishRequest, Service, StartRequest, Work};
use greenrail_types::{config::Overrides, graph::Risk, text};
use schemars::JsonSchema;
use serde::Deserialize;

const DEFAULT_CAP_USD: f64 = 3.0;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CreateRun {
    /// A name from list_repositories. By default the one that the server was started in, or the only one.
    repository: Option<String>,
    /// What should be done, and how to tell that it is. Agents cannot see this conversation.
    goal: String,
    /// What every agent must keep to, one rule each, such as "Add no dependency".
    constraints: Option<Constraints>,
    /// The most that the whole run may spend, in dollars. By default 3.
    max_cost_usd: Option<f64>,
    /// By default low. High and critical add a review by a stronger model.
    risk_level: Option<Risk>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a list of strings, or one string")]
enum Constraints {
    Several(Vec<String>),
    One(String),
}

impl Tool for CreateRun {
    const NAME: &str = "create_run";
    const TITLE: &str = "Plan a run from a goal";
    const DESCRIPTION: &str = "Plans a change from a goal, and waits for three approvals in turn: approve_plan starts the \
        work, approve_delivery makes the verified change one commit on a branch of its own, and approve_publish opens a \
        draft pull request (or finish_run ends without one). The person's own branch never moves. Use it when they want to \
        review each step, or when you do not know the code well enough to write a graph. Planning may cost a model call. \
        Returns at once: follow with wait_run. Each call starts another run.";
    const EFFECT: Effect = Effect::Additive;
    const IS_IDEMPOTENT: bool = false;
    type Reply = RunReply;

    async fn run(self, call: &ToolCall) -> Result<RunReply, ToolError> {
        let max_cost = Some(parse_cap(self.max_cost_usd.unwrap_or(DEFAULT_CAP_USD))?);
        let options = Options {
            approvals: vec![Approval::Plan, Approval::Delivery, Approval::Publication],
            constraints: match self.constraints {
                Some(Constraints::Several(rules)) => rules,
                Some(Constraints::One(rule)) => vec![rule],
                None => Vec::new(),
            },
            risk: self.risk_level.unwrap_or_default(),
            flags: Overrides { max_cost, ..Overrides::default() },
            ..Options::default()
        };
        call.start(self.repository, StartRequest::of(Work::Goal(self.goal), options)).await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ApprovePlan {
    run_id: String,
    /// The `version` of the run that the person saw.
    expected_version: u64,
}

impl Tool for ApprovePlan {
    const NAME: &str = "approve_plan";
    const TITLE: &str = "Approve a run's plan";
    const DESCRIPTION: &str = "Starts the work of a run that waits as `plan`, and with it the spending. First show the person \
        the `plan` that get_run or wait_run returned, with its projected cost, and get their yes. A stale version is an \
        error: look at the run again, and show them what changed. Follow with wait_run.";
    const EFFECT: Effect = Effect::Additive;
    type Reply = RunReply;

    async fn run(self, call: &ToolCall) -> Result<RunReply, ToolError> {
        let approval = Some(Approval::Plan);
        let version = Some(self.expected_version);
        call.send_command(self.run_id, Command::Approve { approval, version, message: None, via: FrontEnd::McpClient })
            .await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ApproveDelivery {
    run_id: String,
    /// The `version` of the run that the person saw.
    expected_version: u64,
    /// By default, one made from the goal and the tasks.
    commit_message: Option<String>,
}

impl Tool for ApproveDelivery {
    const NAME: &str = "approve_delivery";
    const TITLE: &str = "Approve a run's verified change";
    const DESCRIPTION: &str = "For a run that waits as `delivery`: checks the change again and makes the run branch one \
        commit. Nothing is pushed. First read the report and diff among its `resources`, tell the person what changed, and \
        get their yes; if they want more, use orchestrate_followup. A run with no change completes. Follow with wait_run.";
    const EFFECT: Effect = Effect::Additive;
    type Reply = RunReply;

    async fn run(self, call: &ToolCall) -> Result<RunReply, ToolError> {
        let approval = Some(Approval::Delivery);
        let version = Some(self.expected_version);
        call.send_command(
            self.run_id,
            Command::Approve { approval, version, message: self.commit_message, via: FrontEnd::McpClient },
        )
        .await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ApprovePublish {
    run_id: String,
    /// The `version` of the run that the person saw.
    expected_version: u64,
    /// Of the pull request.
    title: Option<String>,
    /// Stands above greenrail's report in the pull request.
    body: Option<String>,
}

impl Tool for ApprovePublish {
    const NAME: &str = "approve_publish";
    const TITLE: &str = "Push a run and open a draft pull request";
    const DESCRIPTION: &str = "For a run that waits as `publish`: pushes its branch and opens a draft pull request, which \
        other people will see. Call it only when the person has asked to publish; they are asked to confirm. It never \
        forces a push, marks a pull request ready or merges. Follow with wait_run. To end without publishing, use finish_run.";
    const EFFECT: Effect = Effect::Irreversible;
    type Reply = RunReply;

    async fn run(self, call: &ToolCall) -> Result<RunReply, ToolError> {
        let id = call.find_run(self.run_id).await?;
        let version = Some(self.expected_version);
        let title = self.title;
        let body = self.body.clone();
        let request = PublishRequest { version, title, body, ..PublishRequest::default() };
        let via = call.front_end_after_confirming();
        let plan = call.with_service(&id, move |service, id| service.plan_publication(id, &request, via)).await?;
        let run = call.with_service(&id, Service::report).await?.run;
        let remote = plan.address.as_ref().unwrap_or(&plan.remote);
        let mut question = vec![
            format!(
                "Push {} of {} to {remote}, and open or update its draft pull request?",
                run.branch, run.repository
            ),
            format!("Goal: {}", text::headline(&run.goal, 200)),
        ];
        question.extend(plan.draft.iter().map(|draft| format!("Into: {} of {}", draft.proposal.target, draft.repo)));
        question.extend(plan.draft.iter().map(|draft| format!("Title: {}", draft.proposal.title)));
        question.extend(self.body.iter().map(|body| format!("Body: {body}")));
        for (whose, commits) in [("Your unpushed commits", &plan.carried), ("Commits of others", &plan.theirs)] {
            if !commits.is_empty() {
                question.push(format!("{whose} go with it: {}", text::list(commits)));
            }
        }
        call.confirm(&question, &format!("greenrail publish {id}")).await?;
        call.send_command(id.to_string(), plan.command).await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FinishRun {
    run_id: String,
    /// The `version` of the run that the person saw.
    expected_version: u64,
}

impl Tool for FinishRun {
    const NAME: &str = "finish_run";
    const TITLE: &str = "End a run without publishing";
    const DESCRIPTION: &str = "For a run that waits as `publish`: ends it with nothing pushed. The verified commit stays on \
        the run's `branch`, and land_runs can take it.";
    const EFFECT: Effect = Effect::Additive;
    type Reply = RunReply;

    async fn run(self, call: &ToolCall) -> Result<RunReply, ToolError> {
        call.send_command(self.run_id, Command::Finish { version: Some(self.expected_version) }).await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CancelRun {
    run_id: String,
    /// The `version` of the run that the person saw.
    expected_version: u64,
    /// Why, for the run's journal.
    reason: Option<String>,
}

impl Tool for CancelRun {
    const NAME: &str = "cancel_run";
    const TITLE: &str = "Cancel a run";
    const DESCRIPTION: &str = "Aborts a run at any step, such as when the person rejects its plan or its change. Agents are \
        stopped, and what they wrote is kept. A stale version is an error, so that nobody cancels what they have not seen.";
    const EFFECT: Effect = Effect::StopsWork;
    type Reply = RunReply;

    async fn run(self, call: &ToolCall) -> Result<RunReply, ToolError> {
        let reason = self.reason.map_or(AbortReason::ByAssistant, AbortReason::Given);
        call.send_command(self.run_id, Command::Abort { reason, version: Some(self.expected_version) }).await
    }
}
