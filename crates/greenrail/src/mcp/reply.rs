//! The reply that tools give about a run: its state, the tool calls that can come next, and where to read more.

use super::resources;
use greenrail_core::cause::WaitKind;
use greenrail_engine::Digest;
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
        let next_calls = run.next.iter().flat_map(|command| calls_for(command, run)).collect();
        Self { next_calls, resources: resources::of_run(&run.id), digest }
    }
}

/// Translates a command line that the engine suggests as a next step into tool calls. It gives none if no tool does the
/// same.
fn calls_for(command: &str, run: &RunView) -> Vec<NextCall> {
    let id = &run.id;
    let call = |tool, arguments| NextCall { tool, arguments };
    let versioned = |tool| call(tool, json!({ "run_id": id, "expected_version": run.version }));
    let resume = |arguments| call("orchestrate_resume", arguments);
    match command.split(' ').skip(1).collect::<Vec<_>>()[..] {
        ["logs", _, "-f"] => vec![call("wait_run", json!({ "run_id": id }))],
        ["answer", _, decision, ..] => vec![call("answer_decision", json!({ "run_id": id, "decision_id": decision }))],
        ["approve", ..] if run.waits_for(WaitKind::Plan) => vec![versioned("approve_plan")],
        ["approve", ..] if run.waits_for(WaitKind::Delivery) => vec![versioned("approve_delivery")],
        ["approve" | "publish", ..] if run.waits_for(WaitKind::Publish) => {
            vec![versioned("approve_publish"), versioned("finish_run")]
        }
        ["resume", _] | ["resume", _, "--wait"] | ["resume", _, "--max-cost", _] => vec![resume(json!({ "id": id }))],
        ["resume", _, "--retry", task] => vec![resume(json!({ "id": id, "action": "retry", "taskId": task }))],
        ["resume", _, "--verify", task] => vec![resume(json!({ "id": id, "action": "verify", "taskId": task }))],
        ["resume", _, "--finalize"] => vec![resume(json!({ "id": id, "action": "finalize" }))],
        ["followup", ..] => vec![call("orchestrate_followup", json!({ "id": id }))],
        _ => Vec::new(),
    }
}
