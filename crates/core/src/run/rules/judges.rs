//! Asking a model for its verdict on a patch, once for each patch.

use super::{checks::Verdict, routing, step::Step};
use crate::{
    brief::{CommitRange, PASS},
    cause::{Failure, Judge},
    job::Job,
    run::{
        event::Event,
        state::{Phase, Run, Task},
        task_kind::{InternalTaskKind, JudgeKind, Subject},
    },
};
use greenrail_types::{
    graph::{Judgment, TaskKind, TaskSpec},
    ids::{RoleName, TaskId},
    text,
};

/// A judgment that greenrail itself asks of the reviewer.
pub(super) fn by_reviewer(run: &Run, criterion: &str) -> Judgment {
    let role = RoleName::reviewer();
    Judgment { tier: routing::tier_of_role(run, &role), role, criterion: criterion.into() }
}

/// The verdict of a judge on the patch that has this `key`. If no judge has been asked, this asks one.
pub(super) fn ask(
    step: &mut Step,
    subject: &Subject,
    kind: JudgeKind,
    by: &Judgment,
    patch: CommitRange,
    key: &str,
) -> Verdict {
    let run = step.run();
    let judge = match kind {
        JudgeKind::Task { .. } | JudgeKind::Again { .. } => Judge::OfTask,
        JudgeKind::Final { .. } => Judge::Final,
        JudgeKind::Tampering { .. } => Judge::TamperReviewer,
        JudgeKind::Proof { .. } => Judge::ProofReviewer,
    };
    // The final judge reads the text tasks' answers too, so a new answer outdates its verdict on the same tree.
    let mut answers = Vec::new();
    if judge == Judge::Final {
        let answered = run.tasks().visible().filter(|task| task.phase == Phase::Done && task.output.is_some());
        answers.extend(answered.map(|task| task.id().clone()));
    }
    let asked = run.gate().judge(subject, &kind, key).and_then(|id| run.tasks().get(id));
    if let Some(asked) = asked.filter(|asked| asked.spec.context_from == answers)
        && let Some(verdict) = verdict_of(run, asked, judge)
    {
        return verdict;
    }
    let id = run.tasks().fresh_id(&format!("{}.judge", subject.name()));
    let mut task = TaskSpec::new(id, TaskKind::Text, by.role.clone(), by.tier.clone(), &by.criterion);
    task.context_from = answers;
    let kind = InternalTaskKind::Judge { subject: subject.clone(), kind, key: key.to_owned(), patch };
    step.emit(Event::InternalTaskAdded { kind, task: Box::new(task) });
    Verdict::Open
}

/// `None` for a judge that was dismissed, so that another has to be asked.
fn verdict_of(run: &Run, task: &Task, judge: Judge) -> Option<Verdict> {
    match task.phase {
        Phase::Done => Some(match task.output.as_deref().unwrap_or_default() {
            PASS => Verdict::Green,
            findings => {
                let findings = text::head(findings, run.config().limits.output_chars);
                Verdict::Red(Failure::JudgeRefused { judge, findings })
            }
        }),
        Phase::Failed => Some(Verdict::Red(Failure::NoVerdict { judge, why: task.failure.clone().map(Box::new) })),
        phase if phase.is_settled() => None,
        _ => Some(Verdict::Open),
    }
}

/// The key under which the judgment of `earlier` is asked again about the patch with `key`.
pub(super) fn key_of_repeat(key: &str, earlier: &TaskId) -> String {
    format!("{key}/{earlier}")
}

/// Whether a judge of the patch with this key has failed to give a verdict. More work on the patch would not change that.
/// The tamper guard's reviewer does not count, since an agent can take back what the guard suspects.
pub(super) fn judge_has_failed(run: &Run, subject: &Subject, key: &str) -> bool {
    let is_of_patch = |its_key: &str| its_key.split_once('/').map_or(its_key, |(patch, _)| patch) == key;
    let judges = run.gate().judges_of(subject).filter(|(its_key, _)| is_of_patch(its_key));
    judges.filter_map(|(_, id)| run.tasks().get(id)).any(|judge| {
        let is_tamper_reviewer =
            matches!(judge.internal, Some(InternalTaskKind::Judge { kind: JudgeKind::Tampering { .. }, .. }));
        judge.phase == Phase::Failed && !is_tamper_reviewer
    })
}

/// Stops the judges of work that has been withdrawn, so that nobody pays for their verdicts.
pub(super) fn dismiss_unneeded(step: &mut Step) {
    let unneeded = step.run().tasks().unsettled_internal().filter(|task| !is_needed(step.run(), task));
    let unneeded: Vec<_> = unneeded.map(|task| (task.id().clone(), task.phase)).collect();
    for (id, phase) in unneeded {
        if phase == Phase::Calling {
            step.stop_jobs(|job| matches!(job, Job::Call(call) if call.task == id));
        } else {
            step.emit(Event::TaskCancelled { task: id });
        }
    }
}

fn is_needed(run: &Run, task: &Task) -> bool {
    let Some(InternalTaskKind::Judge { subject, kind, .. }) = &task.internal else { return true };
    let is_at_gate = run.tasks().all_settled() && !run.gate().has_passed() && !run.lifecycle().is_aborted();
    match subject {
        Subject::Task(id) => run.tasks().get(id).is_some_and(|it| it.phase.is_candidate() && !is_outdated(kind, it)),
        // A landing on a branch that has moved asks for the final judgment again.
        Subject::Run => is_at_gate || (matches!(kind, JudgeKind::Final { .. }) && run.delivery().is_landing()),
    }
}

/// Whether a new configuration has made more of the work suspect than this reviewer was to be told of.
fn is_outdated(kind: &JudgeKind, subject: &Task) -> bool {
    let JudgeKind::Tampering { suspicions } = kind else { return false };
    subject.attempt.work.iter().flat_map(|work| &work.suspicions).any(|now| !suspicions.contains(now))
}
