//! Records the start and the end of a job.

use crate::{
    brief::CommitRange,
    job::{
        Call, CallEnd, CallOutcome, CheckJob, CheckOutcome, EndedJob, HooksOutcome, Job, LandOutcome, Outcome,
        ProposeOutcome, PushOutcome, RelockOutcome, StageOutcome,
    },
    run::state::{Run, checks::StoppedCheck, delivery::LandingProgress, jobs::OpenJob, ledger::LostCall, task::Phase},
};
use greenrail_types::{ids::JobId, money::Amount, time::Millis};

/// A job that was open until now, and what its `JobEnded` event says.
pub(super) struct JobEnd<'a> {
    pub id: JobId,
    pub open: OpenJob,
    pub outcome: &'a Outcome,
    pub charged: Amount,
    pub inconclusive: bool,
}

impl Run {
    pub(super) fn start_job(&mut self, id: JobId, job: &Job) {
        let mut feedback_given = 0;
        match job {
            Job::Call(call) => {
                let changes_files = call.save_as.is_some();
                self.train.forget_returning(&call.task);
                if changes_files {
                    self.publishing.mark_stale();
                }
                self.tasks.edit(&call.task, |task| {
                    task.phase = Phase::Calling;
                    task.attempt.start_call(call);
                    task.counts.saves += u32::from(changes_files);
                    if let Some(route) = &mut task.changed_route {
                        route.model = Some(call.model.clone());
                    }
                    feedback_given = task.feedback.all().len();
                });
                self.ledger.start_call(id, call, &self.spec.config, self.clock.updated);
            }
            Job::Hooks(job) => self.tasks.edit(&job.task, |task| task.counts.saves += 1),
            Job::Relock(job) => self.tasks.edit(&job.task, |task| task.counts.saves += 1),
            Job::Push(job) => self.publishing.start_push(&job.commit),
            Job::Check(_)
            | Job::Prove(_)
            | Job::Merge(_)
            | Job::Advance(_)
            | Job::Stage(_)
            | Job::Land(_)
            | Job::Propose(_) => {}
        }
        self.jobs.start(id, job, self.clock, feedback_given);
    }

    pub(super) fn end_job(&mut self, end: &JobEnd) {
        let JobEnd { id, open, .. } = end;
        let now = self.clock.updated;
        match EndedJob::new(&open.job, end.outcome) {
            EndedJob::Call(call, outcome) => self.end_call(end, call, outcome),
            EndedJob::Check(job, outcome) if end.inconclusive => {
                self.checks.record_inconclusive(*id, job, outcome, now)
            }
            EndedJob::Check(job, outcome) => self.end_check(end, job, outcome),
            EndedJob::Prove(..) if end.inconclusive => {}
            EndedJob::Prove(job, outcome) => {
                for (suite, tests) in job.suites.iter().zip(&outcome.wavered).filter(|(_, tests)| !tests.is_empty()) {
                    self.waverings.add(&suite.check, tests, false);
                }
                self.tasks.edit(&job.task, |task| task.attempt.trial = Some(Box::new((job.clone(), outcome.clone()))));
            }
            // A job that was told to stop has been replaced, so what it made is of no use.
            EndedJob::Hooks(..) | EndedJob::Relock(..) | EndedJob::Stage(_) if open.is_stopping => {}
            EndedJob::Hooks(job, HooksOutcome::Passed { snapshot, message }) => self.tasks.edit(&job.task, |task| {
                task.attempt.replace_work(snapshot);
                task.attempt.commit_message = Some(message.clone());
            }),
            EndedJob::Relock(job, RelockOutcome::Resolved { snapshot }) => self.tasks.edit(&job.task, |task| {
                task.attempt.replace_work(snapshot);
                task.needs_relock = false;
            }),
            EndedJob::Advance(_) => self.train.note_branch_moved(),
            EndedJob::Stage(StageOutcome::Staged { branch, from, to, tree, carried }) => {
                let moves = CommitRange { from: from.clone(), to: to.clone() };
                self.delivery.rename_branch(branch);
                self.delivery.set_progress(LandingProgress::Staged {
                    moves,
                    tree: tree.clone(),
                    carried: carried.clone(),
                });
            }
            EndedJob::Land(_, LandOutcome::BranchMoved) => self.delivery.set_progress(LandingProgress::Requested),
            EndedJob::Push(job, PushOutcome::Pushed) => self.publishing.complete_push(&job.commit),
            EndedJob::Propose(ProposeOutcome::Proposed { pull_request }) => {
                self.publishing.set_pull_request(pull_request)
            }
            EndedJob::Stopped(Job::Check(job)) => {
                let stopped = StoppedCheck { id: *id, job: (**job).clone(), started: open.started, ended: now };
                self.checks.record_stopped(stopped);
            }
            EndedJob::Stopped(job) | EndedJob::Stalled(job, _) | EndedJob::Broken(job, _) => {
                // No agent has started, so there was no call.
                if let Job::Call(call) = job {
                    self.ledger.cancel_call(*id, call);
                    self.tasks.set_phase(&call.task, Phase::Pending);
                }
            }
            // The rules follow each of these with an event that says what it means.
            EndedJob::Hooks(_, HooksOutcome::Failed { .. })
            | EndedJob::Merge(_)
            | EndedJob::Relock(_, RelockOutcome::Conflict { .. })
            | EndedJob::Stage(StageOutcome::Conflict { .. } | StageOutcome::Obstructed { .. })
            | EndedJob::Land(_, LandOutcome::Landed | LandOutcome::Obstructed { .. })
            | EndedJob::Push(_, PushOutcome::Failed { .. })
            | EndedJob::Propose(ProposeOutcome::Failed { .. }) => {}
        }
    }

    fn end_check(&mut self, end: &JobEnd, job: &CheckJob, outcome: &CheckOutcome) {
        if outcome.passed() && job.repeat.is_none() {
            let took = if outcome.is_remembered { outcome.took } else { self.time_taken(&end.open) };
            self.tasks.time_check(&job.check, took, &self.spec.config);
        }
        self.checks.record(end.id, job, outcome, self.clock.updated);
        let is_base = job.tree == self.spec.base_tree;
        self.waverings.end_repeat(job, outcome, is_base);
        if !job.is_plain() {
            return;
        }
        let failed_run = self.suites.seen(&job.tree, &job.check).filter(|seen| !seen.passed());
        if let Some(failed_run) = failed_run
            && self.checks.runs().last().is_some_and(|last| last.flaky)
        {
            let tests: Vec<_> = failed_run.red().iter().filter(|name| !job.excused.contains(name)).cloned().collect();
            self.waverings.add(&job.check, &tests, is_base);
        }
        let is_advancing = self.jobs.any_open(|job| matches!(job, Job::Advance(_)));
        self.suites.record(job, outcome, &self.spec.base_tree, is_advancing);
    }

    fn time_taken(&self, open: &OpenJob) -> Millis {
        Millis(self.clock.worked.0.saturating_sub(open.worked_before.0))
    }

    fn end_call(&mut self, end: &JobEnd, call: &Call, outcome: &CallOutcome) {
        if let CallEnd::Lost { worker } = &outcome.end {
            let grant = call.grant.zip(end.open.acknowledged_grant, u64::max);
            self.ledger.lose_call(end.id, LostCall { call: Call { grant, ..call.clone() }, worker: worker.clone() });
        }
        // A correction, or a call that was cut short, says nothing about how long the next task will take.
        if outcome.end == CallEnd::Finished && call.number == 1 {
            self.tasks.time_call(call, self.time_taken(&end.open), &self.spec.config);
        }
        self.ledger.end_call(end.id, outcome, end.charged, self.clock.updated);
        self.tasks.edit(&call.task, |task| {
            task.phase = Phase::Pending;
            task.attempt.end_call(call, outcome);
            if outcome.end.used_prompt() {
                task.feedback.mark_delivered(end.open.feedback_given);
                task.counts.prompts += 1;
            }
        });
    }
}
