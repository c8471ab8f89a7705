//! The reply that tools give about a run: its state, the tool calls that can come next, and where to read more.

use super::resources;
use greenrail_core::cause::WaitKind;
use greenrail_engine::Digest;
use greenrail_messages::NextStep;
use greenrail_view::RunView;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;

#[derive(Serialize, JsonSchema)]
pub(super) struct RunReply {
    #[serde(flatten)]
    digest: Digest,
    /// Those of the commands in `next` that a tool can give. Add the arguments that only you or the person know.
    next_calls: Vec<NextCall>,
    /// Where to read what this reply leaves out.
    resources: BTreeMap<&'static str, String>,
}

#[derive(Serialize, JsonSchema)]
struct NextCall {
    tool: &'static str,
    #[schemars(with = "serde_json::Map<String, Value>")]
    arguments: Value,
}

impl RunReply {
    pub(super) fn of(digest: Digest) -> Self {
        let run = &digest.run;
        let next_calls = digest.next_steps.iter().flat_map(|step| calls_for(step, run)).collect();
        Self { next_calls, resources: resources::of_run(&run.id), digest }
    }
}

/// The tool calls that take a next step. There are none if no tool does the same.
fn calls_for(step: &NextStep, run: &RunView) -> Vec<NextCall> {
    let id = &run.id;
    let call = |tool, arguments| NextCall { tool, arguments };
    let versioned = |tool| call(tool, json!({ "run_id": id, "expected_version": run.version }));
    let resume = |arguments| call("orchestrate_resume", arguments);
    match step {
        NextStep::FollowLogs => vec![call("wait_run", json!({ "run_id": id }))],
        NextStep::Answer { question } => {
            vec![call("answer_decision", json!({ "run_id": id, "decision_id": question }))]
        }
        NextStep::Approve if run.waits_for(WaitKind::Plan) => vec![versioned("approve_plan")],
        NextStep::Approve if run.waits_for(WaitKind::Delivery) => vec![versioned("approve_delivery")],
        NextStep::Approve | NextStep::Publish | NextStep::PushOnly if run.waits_for(WaitKind::Publish) => {
            vec![versioned("approve_publish"), versioned("finish_run")]
        }
        NextStep::Resume | NextStep::ResumeAndWait | NextStep::RaiseCostCap => vec![resume(json!({ "id": id }))],
        // The tool retries one task at a time.
        NextStep::Retry { tasks } if tasks.len() == 1 => {
            vec![resume(json!({ "id": id, "action": "retry", "taskId": tasks[0] }))]
        }
        NextStep::Verify { task } => vec![resume(json!({ "id": id, "action": "verify", "taskId": task }))],
        NextStep::Land => vec![call("land_runs", json!({ "run_ids": [id] }))],
        NextStep::Finalize => vec![resume(json!({ "id": id, "action": "finalize" }))],
        NextStep::Followup { .. } | NextStep::FollowupToMerge | NextStep::FollowupFromPullRequest => {
            vec![call("orchestrate_followup", json!({ "id": id }))]
        }
        _ => Vec::new(),
    }
}
