//! Spells a job out for a worker: what a call is told, and what to look for in its snapshot.

use super::{base, left_out, own_work, proof, test_edits};
use crate::{
    brief::{Assignment, Brief, CommitRange, Feedback, UnprovenWork, Upstream},
    job::{Call, HooksJob, Inspection, Job, Order, RelockJob},
    result::Severity,
    run::{
        state::{Phase, Run, Task},
        task_kind::{InternalTaskKind, JudgeKind, Origin},
    },
    task_text,
};
use greenrail_types::{
    check::Check,
    config::Config,
    ids::{JobId, TaskId},
    text,
};

/// `None` if the job is not open.
pub fn order(run: &Run, id: JobId) -> Option<Order> {
    let open = run.jobs().get(id)?;
    let mut order = Order { id, job: open.job.clone(), brief: None, inspection: None, pull_request_body: None };
    match &open.job {
        Job::Call(call) => {
            let task = run.tasks().get(&call.task)?;
            order.brief = Some(brief(run, task, call, open.feedback_given));
            if call.save_as.is_some() {
                order.inspection = Some(inspection(run, task, run.config()));
            }
        }
        Job::Hooks(HooksJob { task, .. }) | Job::Relock(RelockJob { task, .. }) => {
            order.inspection = run.tasks().get(task).map(|task| inspection(run, task, run.config()))
        }
        Job::Check(_)
        | Job::Prove(_)
        | Job::Merge(_)
        | Job::Advance(_)
        | Job::Stage(_)
        | Job::Land(_)
        | Job::Push(_)
        | Job::Propose(_) => {}
    }
    Some(order)
}

/// The ref for the task's next snapshot.
pub(super) fn next_saved_ref(run: &Run, task: &Task) -> String {
    run.id().saved_ref(task.id(), task.counts.saves + 1)
}

/// For files that the user submits for a task: the ref to save them under, and what to look for in them under `config`.
pub fn submission(run: &Run, id: &TaskId, config: &Config) -> Option<(String, Inspection)> {
    let task = run.tasks().get(id).filter(|task| task.spec.is_changeset())?;
    if task.phase != Phase::Done {
        return Some((next_saved_ref(run, task), inspection(run, task, config)));
    }
    // A fix of a finished task becomes a task of its own.
    let save_as = match own_work::failed_own_fix(run, id) {
        Some(earlier_fix) => next_saved_ref(run, earlier_fix),
        None => run.id().saved_ref(&own_work::next_own_fix_id(run), 1),
    };
    Some((save_as, Inspection { outputs: Vec::new(), merges: None, ..inspection(run, task, config) }))
}

/// The checks whose scripts the tamper guard watches: a change to any of them could make a later gate pass falsely.
pub fn guarded_checks(run: &Run, config: &Config) -> Vec<Check> {
    Check::distinct(config.checks.iter().chain(&run.spec().graph.final_checks).chain(run.tasks().own_checks()))
}

/// The commits of other people that the task merges in.
pub(super) fn commits_to_merge(run: &Run, task: &Task) -> Option<CommitRange> {
    let from = if let Origin::MergeRemote { base, .. } = &task.origin { base } else { run.delivery().unlanded_from() };
    Some(CommitRange { from: from.clone(), to: task.merges()?.clone() })
}

fn inspection(run: &Run, task: &Task, config: &Config) -> Inspection {
    Inspection {
        outputs: task.spec.outputs.clone(),
        guarded: guarded_checks(run, config),
        merges: commits_to_merge(run, task),
        run_base: Some(run.spec().base.clone()),
        has_dirty_base: run.spec().options.dirty_base,
        request: request(run, task),
        attachments: run.spec().options.attachments.clone(),
    }
}

fn whole_goal(run: &Run) -> String {
    let options = &run.spec().options;
    task_text::whole_goal(&run.spec().graph.goal, options.details.as_deref(), &options.constraints)
}

fn request(run: &Run, task: &Task) -> String {
    let mut parts = vec![whole_goal(run), task.spec.requirements.clone()];
    for feedback in task.feedback.all() {
        if let Feedback::Followup { text } | Feedback::Answer { answer: text, .. } = feedback {
            parts.push(text.clone());
        }
    }
    parts.join("\n")
}

/// `feedback_given` is how much feedback the task had when the call started. A job that is ordered again gets the same.
fn brief(run: &Run, task: &Task, call: &Call, feedback_given: usize) -> Brief {
    // A judge is shown what its subject was asked to do.
    let about = task.subject().task().and_then(|id| run.tasks().get(id)).unwrap_or(task);
    let checks = left_out::remaining(run).filter(|check| !check.final_only || about.origin == Origin::Fix);
    let given = task.feedback.all().get(..feedback_given).unwrap_or_default();
    let (earlier, new) = given.split_at(task.feedback.delivered_count().min(given.len()));
    Brief {
        assignment: assignment(run, task, call),
        goal: whole_goal(run),
        started_in: run.spec().options.flags.folder.clone(),
        language: run.config().run.language.clone(),
        requirements: requirements(run, task, about),
        deliverable: about.spec.deliverable.clone(),
        acceptance: about.spec.acceptance.clone(),
        owned_paths: about.spec.owned_paths.clone(),
        outputs: about.spec.outputs.clone(),
        may_edit_tests: test_edits::may_edit_tests(run, about),
        needs_proof: proof::requires_proof(run) && proof::can_be_tested(task),
        checks: Check::distinct(checks.chain(&about.spec.checks)),
        criterion: task.spec.judgment.as_ref().map(|judgment| judgment.criterion.clone()),
        red_at_base: base::red_on_base(run),
        upstream: upstream(run, task),
        recent_subjects: run.spec().options.recent_subjects.clone(),
        attachments: run.spec().options.attachments.clone(),
        digest: earlier.to_vec(),
        feedback: new.to_vec(),
    }
}

/// A judge who is asked again is shown what the earlier tasks had to do, and then what came after them.
fn requirements(run: &Run, task: &Task, about: &Task) -> String {
    let mut parts = Vec::new();
    if let Some(InternalTaskKind::Judge { kind: JudgeKind::Again { earlier, .. }, .. }) = &task.internal {
        parts.extend(run.tasks().with_ids(earlier).map(|task| task.spec.requirements.as_str()));
    }
    parts.push(&about.spec.requirements);
    parts.join("\n\n")
}

fn assignment(run: &Run, task: &Task, call: &Call) -> Assignment {
    match &task.internal {
        Some(InternalTaskKind::Shape) => Assignment::Shape,
        Some(InternalTaskKind::Plan) => Assignment::Plan {
            roles: run.spec().roles.keys().cloned().collect(),
            max_tasks: run.config().limits.made_tasks,
            read_only: run.spec().options.read_only,
        },
        Some(InternalTaskKind::Judge { kind, patch, .. }) => match kind {
            JudgeKind::Tampering { suspicions } => {
                Assignment::TamperReview { patch: patch.clone(), suspicions: suspicions.clone() }
            }
            JudgeKind::Proof { tasks } => {
                let unproven = run.tasks().with_ids(tasks).map(|task| UnprovenWork {
                    task: task.id().clone(),
                    requirements: task.spec.requirements.clone(),
                    no_test_reason: task.attempt.no_test_reason().map(str::to_owned),
                });
                Assignment::ProofReview { patch: patch.clone(), unproven: unproven.collect() }
            }
            JudgeKind::Task { criterion } | JudgeKind::Again { criterion, .. } | JudgeKind::Final { criterion } => {
                Assignment::Judge { patch: patch.clone(), criterion: criterion.clone() }
            }
        },
        None if task.is_review => {
            Assignment::Review { patch: CommitRange { from: run.spec().base.clone(), to: call.base.clone() } }
        }
        None if task.spec.is_changeset() => Assignment::Change,
        None => Assignment::Answer,
    }
}

/// The answers of the tasks in `context_from`, in order, and a handoff from each changeset that the task follows.
fn upstream(run: &Run, task: &Task) -> Vec<Upstream> {
    let limits = &run.config().limits;
    let context = &task.spec.context_from;
    let others = task.spec.depends_on.iter().filter(|id| !context.contains(id));
    let inputs = context.iter().chain(others).filter_map(|id| run.tasks().get(id));
    let mut upstream = Vec::new();
    for input in inputs.filter(|input| input.phase == Phase::Done) {
        let text = match &input.output {
            None => text::head(&handoff(input), limits.handoff_chars),
            Some(output) if context.contains(input.id()) => {
                output[..output.floor_char_boundary(limits.context_bytes)].to_owned()
            }
            Some(_) => continue,
        };
        upstream.push(Upstream { task: input.id().clone(), text });
    }
    upstream
}

fn handoff(task: &Task) -> String {
    let result = task.attempt.result.as_ref();
    let files: Vec<_> = task.changed_paths().collect();
    let risks = result.iter().flat_map(|result| &result.issues).filter(|issue| issue.severity != Severity::Minor);
    let risks: Vec<_> = risks.map(|issue| issue.text.as_str()).collect();
    task_text::handoff(task.commit.as_ref(), &files, result.map(|result| result.summary.as_str()), &risks)
}
