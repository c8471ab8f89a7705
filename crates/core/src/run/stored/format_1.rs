//! Turns a record of format 1 into records of format 2.
//!
//! Format 1 differs in three ways:
//!
//! - It has English sentences where format 2 has values. Serde reads those into the `Recorded` variants by itself.
//! - Waits and outcomes have another shape.
//! - Its events left some decisions to the code that applied them. Those decisions are made here, from the state before
//!   the record, as that release made them. They must never follow today's rules.

use crate::{
    approval::Approval,
    cause::{CheckEnd, FailureClass},
    job::{CheckJob, CheckOutcome, Job, Outcome},
    run::{
        event::{Event, Record},
        state::{Phase, Run},
        task_kind::{InternalTaskKind, JudgeKind, Subject},
    },
};
use greenrail_types::ids::{JobId, TaskId};
use serde::Deserialize;
use serde_json::{Value, json};

pub(super) fn upgrade(mut stored: Value, run: &Run) -> serde_json::Result<Vec<Record>> {
    if let Some(event) = stored.get_mut("event").filter(|event| event.is_object()) {
        reshape(event, run);
    }
    let mut record: Record = serde_json::from_value(stored)?;
    decide(&mut record.event, run);
    let Record { at, worked, .. } = record;
    let implied = implied_events(&record.event, run).into_iter().map(|event| Record { at, worked, event });
    Ok([record].into_iter().chain(implied).collect())
}

/// Gives the JSON of an event today's shape.
fn reshape(event: &mut Value, run: &Run) {
    match event["type"].as_str() {
        Some("run_rested") => {
            for wait in event["waits"].as_array_mut().into_iter().flatten().filter(|wait| wait.is_object()) {
                wait["cause"] = wait_cause(wait);
            }
        }
        Some("job_ended") => {
            let open = JobId::deserialize(&event["id"]).ok().and_then(|id| run.jobs().get(id));
            upgrade_outcome(&mut event["outcome"], open.map(|open| &open.job));
        }
        Some("car_split" | "car_arrived") => {
            event["tasks"] = json!(run.train().cars().first().map_or(&[][..], |car| &car.tasks));
        }
        // `decide` sets the true value.
        Some("rules_changed") => event["voids_proof"] = json!(false),
        _ => {}
    }
}

fn wait_cause(wait: &Value) -> Value {
    match wait["kind"].as_str() {
        Some("decision") => json!({
            "type": "question",
            "id": wait["id"],
            "question": wait["question"],
            "options": wait["options"],
            "recommended": wait["recommended"],
        }),
        _ => json!({ "type": "recorded", "kind": wait["kind"], "text": wait["question"] }),
    }
}

/// Format 1 had one flat list of outcomes for all kinds of job. An outcome of format 2 is left as it is.
pub(super) fn upgrade_outcome(outcome: &mut Value, job: Option<&Job>) {
    let (kind, end) = match (outcome["type"].as_str(), job) {
        (Some("hooks_passed"), _) => ("hooks", "passed"),
        (Some("hooks_failed"), _) => ("hooks", "failed"),
        (Some("staged"), _) => ("stage", "staged"),
        (Some("stage_conflict"), _) => ("stage", "conflict"),
        (Some("landed"), _) => ("land", "landed"),
        (Some("branch_moved"), _) => ("land", "branch_moved"),
        (Some("pushed"), _) => ("push", "pushed"),
        (Some("proposed"), _) => ("propose", "proposed"),
        (Some("obstructed"), Some(Job::Stage(_))) => ("stage", "obstructed"),
        (Some("obstructed"), Some(Job::Push(_))) => ("push", "failed"),
        (Some("obstructed"), Some(Job::Propose(_))) => ("propose", "failed"),
        (Some("obstructed"), _) => ("land", "obstructed"),
        _ => return,
    };
    outcome["type"] = json!(kind);
    outcome["end"] = json!(end);
}

/// Fills in the fields that format 1 did not have.
fn decide(event: &mut Event, run: &Run) {
    match event {
        Event::RulesChanged { config, voids_proof, .. } => {
            *voids_proof = config.checks != run.config().checks || config.workspace != run.config().workspace;
        }
        Event::AttemptFailed { task, failure, blamed_call, .. } => {
            let is_agents_work = run.tasks().get(task).is_some_and(|task| !task.attempt.by_hand);
            if is_agents_work && failure.class() != FailureClass::Environment {
                *blamed_call = run.ledger().last_call_of(task);
            }
        }
        Event::JobEnded { id, outcome: Outcome::Check(outcome), inconclusive, .. } => {
            if let Some(Job::Check(job)) = run.jobs().get(*id).map(|open| &open.job) {
                *inconclusive = was_not_installed(run, job, outcome);
            }
        }
        // Format 1 called the whole run `final`, as a task may be called. Only a verdict on the run is keyed by its tree.
        Event::InternalTaskAdded { kind: InternalTaskKind::Judge { subject, kind, key, .. }, .. }
            if matches!(kind, JudgeKind::Final { .. }) || key == run.train().head_tree().as_str() =>
        {
            *subject = Subject::Run;
        }
        _ => {}
    }
}

fn was_not_installed(run: &Run, job: &CheckJob, outcome: &CheckOutcome) -> bool {
    let check = &job.check;
    outcome.end == CheckEnd::CannotStart
        && job.tree != run.spec().base_tree
        && !run.checks().has_ever_passed(check)
        && check.command.0.first().is_some_and(|program| !program.contains('/'))
        && !check.env.contains_key("PATH")
        && !run.config().workspace.env.contains_key("PATH")
}

/// What an event of format 1 did besides, for which format 2 has events of their own.
fn implied_events(event: &Event, run: &Run) -> Vec<Event> {
    let reopened = Event::WorkReopened { voided: vec![Approval::Delivery, Approval::Publication] };
    match event {
        Event::PlanReplaced { .. } | Event::TasksAdded { .. } => vec![reopened],
        Event::TaskSkipped { task, .. } | Event::TaskReopened { task } | Event::WorkSubmitted { task, .. } => {
            recall_all_but(task, run).chain([reopened]).collect()
        }
        Event::PublicationApproved { .. } => vec![
            Event::ApprovalRestored { approval: Approval::Delivery },
            Event::CheckResultsForgotten { tree: run.train().head_tree().clone() },
        ],
        _ => Vec::new(),
    }
}

/// A repair of one task made every blocked or cancelled task pending.
fn recall_all_but(repaired: &TaskId, run: &Run) -> impl Iterator<Item = Event> {
    let stopped = run.tasks().visible().filter(|task| matches!(task.phase, Phase::Blocked | Phase::Cancelled));
    stopped.filter(move |task| task.id() != repaired).map(|task| Event::TaskRecalled { task: task.id().clone() })
}
