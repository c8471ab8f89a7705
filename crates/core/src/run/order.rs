//! Spells a job out for a worker: what a call is told, and what to look for in its snapshot.

use super::{
    Duty, JudgeKind, Origin,
    state::Run,
    task::{Phase, Task},
};
use crate::{
    brief::{Assignment, Brief, Range, Upstream},
    job::{Call, Inspection, Job, Order},
    result::Severity,
};
use greenrail_types::{
    check::Check,
    config::Config,
    ids::{JobId, TaskId},
    text,
};

impl Run {
    /// `None` if the job is not open.
    pub fn order(&self, id: JobId) -> Option<Order> {
        let open = self.jobs.get(&id)?;
        let (brief, inspection) = match &open.job {
            Job::Call(call) => {
                let task = self.tasks.get(&call.task)?;
                (
                    Some(self.brief(task, call, open.told)),
                    call.save_as.as_ref().map(|_| self.inspection(task, self.config())),
                )
            }
            Job::Hooks { task, .. } => (None, self.tasks.get(task).map(|task| self.inspection(task, self.config()))),
            _ => (None, None),
        };
        Some(Order { id, job: open.job.clone(), brief, inspection })
    }

    /// For work that the user submits: the ref to save it under, and what to look for in it under `config`.
    pub fn submission(&self, task: &TaskId, config: &Config) -> Option<(String, Inspection)> {
        let task = self.tasks.get(task).filter(|task| task.spec.is_changeset())?;
        if task.phase == Phase::Done {
            let inspection = Inspection { outputs: Vec::new(), merges: None, ..self.inspection(task, config) };
            return Some((self.ref_for_own_fix(task.id()), inspection));
        }
        Some((self.spec.id.saved_ref(task.id(), task.saves + 1), self.inspection(task, config)))
    }

    /// The checks whose scripts the tamper guard watches: a change to any of them could make a later gate pass falsely.
    pub fn guarded_checks(&self, config: &Config) -> Vec<Check> {
        Check::distinct(config.checks.iter().chain(&self.spec.graph.final_checks).chain(&self.layout.checks))
    }

    /// The commits of other people that the task merges in.
    pub(super) fn merged_in(&self, task: &Task) -> Option<Range> {
        let from = if let Origin::Join { base, .. } = &task.origin { base } else { &self.unlanded_from };
        Some(Range { from: from.clone(), to: task.merges()?.clone() })
    }

    fn inspection(&self, task: &Task, config: &Config) -> Inspection {
        let guarded = self.guarded_checks(config);
        Inspection {
            outputs: task.spec.outputs.clone(),
            guarded,
            merges: self.merged_in(task),
            run_base: Some(self.spec.base.clone()),
            has_dirty_base: self.spec.options.dirty_base,
        }
    }

    fn brief(&self, task: &Task, call: &Call, told: usize) -> Brief {
        // A judge is shown what its subject was asked to do.
        let about = task.subject().task().and_then(|id| self.tasks.get(id)).unwrap_or(task);
        let checks = self.config().checks.iter().filter(|check| !check.final_only || about.origin == Origin::Fix);
        let (digest, feedback) = task.told.get(..told).unwrap_or_default().split_at(task.heard.min(told));
        Brief {
            assignment: self.assignment(task, call),
            goal: self.spec.goal_with_constraints(),
            language: self.config().run.language.clone(),
            requirements: self.requirements(task, about),
            deliverable: about.spec.deliverable.clone(),
            acceptance: about.spec.acceptance.clone(),
            owned_paths: about.spec.owned_paths.clone(),
            outputs: about.spec.outputs.clone(),
            may_edit_tests: self.may_edit_tests(about),
            checks: Check::distinct(checks.chain(&about.spec.checks)),
            criterion: task.spec.judgment.as_ref().map(|judgment| judgment.criterion.clone()),
            red_at_base: self.red_at_base(),
            upstream: self.upstream(task),
            digest: digest.to_vec(),
            feedback: feedback.to_vec(),
        }
    }

    /// A judge who is asked again is shown what the earlier tasks had to do, and then what came after them.
    fn requirements(&self, task: &Task, about: &Task) -> String {
        let mut parts = Vec::new();
        if let Some(Duty::Judge { kind: JudgeKind::Again { earlier, .. }, .. }) = &task.duty {
            parts
                .extend(earlier.iter().filter_map(|id| self.tasks.get(id)).map(|task| task.spec.requirements.as_str()));
        }
        parts.push(&about.spec.requirements);
        parts.join("\n\n")
    }

    fn assignment(&self, task: &Task, call: &Call) -> Assignment {
        match &task.duty {
            Some(Duty::Shape) => Assignment::Shape,
            Some(Duty::Plan) => Assignment::Plan {
                roles: self.spec.roles.keys().cloned().collect(),
                max_tasks: self.config().limits.made_tasks,
                read_only: self.spec.options.read_only,
            },
            Some(Duty::Judge { kind: JudgeKind::Tampering { suspicions }, patch, .. }) => {
                Assignment::TamperReview { patch: patch.clone(), suspicions: suspicions.clone() }
            }
            Some(Duty::Judge {
                kind:
                    JudgeKind::Task { criterion } | JudgeKind::Again { criterion, .. } | JudgeKind::Final { criterion },
                patch,
                ..
            }) => Assignment::Judge { patch: patch.clone(), criterion: criterion.clone() },
            None if task.is_review => {
                Assignment::Review { patch: Range { from: self.spec.base.clone(), to: call.base.clone() } }
            }
            None if task.spec.is_changeset() => Assignment::Change,
            None => Assignment::Answer,
        }
    }

    /// Answers of `context_from` in order, and a handoff from each changeset that the task follows.
    fn upstream(&self, task: &Task) -> Vec<Upstream> {
        let limits = &self.config().limits;
        let context = &task.spec.context_from;
        let others = task.spec.depends_on.iter().filter(|id| !context.contains(id));
        let inputs = context.iter().chain(others).filter_map(|id| self.tasks.get(id));
        inputs
            .filter(|input| input.phase == Phase::Done)
            .filter_map(|input| {
                let text = match &input.output {
                    None => text::head(&handoff(input), limits.handoff_chars),
                    Some(output) if context.contains(input.id()) => {
                        output[..output.floor_char_boundary(limits.context_bytes)].to_owned()
                    }
                    Some(_) => return None,
                };
                Some(Upstream { task: input.id().clone(), text })
            })
            .collect()
    }
}

/// The parts that are sure to be short come first, so that clipping takes only from the agent's prose.
fn handoff(task: &Task) -> String {
    let mut lines = Vec::new();
    lines.extend(task.commit.as_ref().map(|commit| format!("commit: {commit}")));
    lines.push(format!("files: {}", text::list(task.changed_paths())));
    if let Some(result) = &task.result {
        lines.push(format!("summary: {}", text::head(&result.summary, 600)));
        let risks = result.issues.iter().filter(|issue| issue.severity != Severity::Minor);
        lines.extend(risks.map(|issue| format!("risk: {}", issue.text)));
    }
    lines.join("\n")
}
