//! The final gate, its fix tasks, and the approvals that follow it.

use super::{
    Step,
    checks::{Verdict, subject},
};
use crate::{
    brief::{Feedback, Range},
    failure::Failure,
    job::{Job, NewCommit},
    run::{Approval, Event, JudgeKind, Origin, Subject, state::Run},
};
use greenrail_types::{
    check::Check,
    graph::{TaskKind, TaskSpec},
    ids::{Oid, RoleName, TaskId, Tier},
};

impl Run {
    /// Whether every task has settled, one way or another.
    pub(super) fn work_is_over(&self) -> bool {
        self.planned && self.roster.unsettled.is_empty()
    }

    /// Whether every task that the run needs is done, or was skipped by the user.
    pub(super) fn work_is_done(&self) -> bool {
        self.work_is_over() && self.roster.owed == 0
    }

    /// The repository's checks, `extra`, and the checks of the first `arrived` tasks on the run branch.
    pub(super) fn checks_after(&self, arrived: usize, extra: &[Check]) -> Vec<Check> {
        let tasks = self.arrived.iter().take(arrived).filter_map(|id| self.tasks.get(id));
        let theirs = tasks.flat_map(|task| &task.spec.checks).filter(|check| check.recheck || check.final_only);
        // A run that only reads has no tree of its own to answer for.
        let repository = self.config().checks.iter().filter(|_| arrived > 0);
        Check::distinct(repository.chain(extra).chain(theirs))
    }

    pub(crate) fn gate_checks(&self) -> Vec<Check> {
        self.checks_after(self.arrived.len(), &self.spec.graph.final_checks)
    }

    /// Whether the run needs this approval and does not have it.
    pub(crate) fn awaits(&self, approval: Approval) -> bool {
        self.spec.options.approvals.contains(&approval) && !self.approved.contains(&approval)
    }

    /// The approval that the run has come to.
    pub(crate) fn pending_approval(&self) -> Option<Approval> {
        let has_change = self.has_unlanded_commits();
        match () {
            () if self.aborted.is_some() || self.milestone.is_some() || !self.planned => None,
            () if self.awaits(Approval::Plan) => Some(Approval::Plan),
            () if !self.verified || self.delivery_message.is_some() || self.publishing.is_open => None,
            () if self.awaits(Approval::Delivery) => Some(Approval::Delivery),
            () => (has_change && self.awaits(Approval::Publication)).then_some(Approval::Publication),
        }
    }

    /// The tasks on the run branch that have not landed.
    pub(super) fn unlanded_tasks(&self, upto: &Oid) -> &[TaskId] {
        self.tasks_between(&self.unlanded_from, upto)
    }

    pub(super) fn tasks_between(&self, from: &Oid, upto: &Oid) -> &[TaskId] {
        let position = |commit| self.tips.get(commit).copied().unwrap_or_default();
        self.arrived.get(position(from)..position(upto)).unwrap_or_default()
    }
}

impl Step<'_> {
    pub(super) fn pass_gate(&mut self) {
        let run = &*self.run;
        let is_due = run.work_is_done() && !run.awaits(Approval::Plan);
        if run.verified || run.gate_failure.is_some() || run.aborted.is_some() || !is_due {
            return;
        }
        let patch = Range { from: run.spec.base.clone(), to: run.head.clone() };
        match self.full_gate(patch, &run.head_tree.clone()) {
            Verdict::Green => match self.vet_at_gate() {
                Verdict::Green => self.emit(Event::GatePassed),
                Verdict::Red(failure) => self.fix_or_fail(failure),
                Verdict::Open => {}
            },
            Verdict::Red(failure) => self.fix_or_fail(failure),
            Verdict::Open => {}
        }
    }

    /// The final gate on the commit that `patch` ends at.
    pub(super) fn full_gate(&mut self, patch: Range, tree: &Oid) -> Verdict {
        match (
            self.prove_all(&self.run.gate_checks(), subject(&patch.to, tree)),
            self.run.spec.graph.final_judgment.clone(),
        ) {
            (Verdict::Green, Some(by)) => {
                let kind = JudgeKind::Final { criterion: by.criterion.clone() };
                self.judge(&Subject::Run, kind, &by, patch, tree.as_str())
            }
            (verdict, _) => verdict,
        }
    }

    fn fix_or_fail(&mut self, failure: Failure) {
        let fixes = self.run.tasks.values().filter(|task| task.origin == Origin::Fix).count();
        let is_past_fixing = self.run.arrived.is_empty()
            || self.run.ends_with_own_work()
            || self.run.judge_has_failed(&Subject::Run, self.run.head_tree.as_str());
        if fixes >= self.run.config().limits.final_fixes as usize || is_past_fixing {
            return self.emit(Event::GateFailed { failure });
        }
        let id = self.run.fresh_id("final-fix");
        let requirements =
            "Every task is done, but the final gate is red on their combined result. Find the cause and fix it.";
        let mut fix =
            TaskSpec::new(id.clone(), TaskKind::Changeset, RoleName::implementer(), Tier::frontier(), requirements);
        fix.deliverable = Some("Fix what the final gate found".into());
        self.emit(Event::TasksAdded { origin: Origin::Fix, tasks: vec![fix] });
        self.emit(Event::Told { task: id, feedback: Feedback::Correction(failure) });
    }

    /// Makes the run branch one commit, once its delivery is approved and the gate has passed again.
    pub(super) fn deliver(&mut self) {
        let run = &*self.run;
        let Some(message) = run.delivery_message.clone() else { return };
        if run.verified && !run.has_job(|job| matches!(job, Job::Advance { .. })) {
            let commits = vec![NewCommit { tree: run.head_tree.clone(), message, merges: None }];
            self.start_job(Job::Advance { from: run.head.clone(), parent: run.rewritable_from().clone(), commits });
        }
    }
}
