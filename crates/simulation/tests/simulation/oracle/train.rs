//! Several cars at once: a commit is its own task's work and no other's, and a task answers only for its own work.

use super::{
    Oracle,
    Promise::{NothingLost, Progress, Verified},
    is_squash,
};
use crate::model::{
    fixtures::check,
    repo::{Repo, Tree, tasks_named},
    suite::tests_of,
};
use greenrail_core::{
    cause::{Failure, FailureClass},
    job::{AdvanceJob, Job, Order},
};
use greenrail_types::{ids::TaskId, test_results::TestStatus};

impl Oracle {
    /// These files with the task's latest work on them, unless that conflicts.
    fn with_work_of(&self, task: &TaskId, mut files: Tree, repo: &Repo) -> Option<Tree> {
        let work = self.work.latest(task).expect("saved work");
        let before = repo.files(&work.base);
        let after = repo.files(&work.commit);
        for path in after.changes_from(&before) {
            if ![before.0[path], after.0[path]].contains(&files.0[path]) {
                return None;
            }
            files.0[path] = after.0[path];
        }
        Some(files)
    }

    pub(super) fn check_train_job(&self, order: &Order, repo: &Repo) {
        let takes_slot = |order: &Order| matches!(order.job, Job::Check(_) | Job::Hooks(_) | Job::Prove(_));
        let taken = self.open.values().filter(|order| takes_slot(order)).count();
        let has_slot = !takes_slot(order) || taken < self.config.run.check_parallel;
        self.require(Progress, has_slot, || format!("a check starts beside {taken} others"));
        let Job::Advance(AdvanceJob { from, commits, .. }) = &order.job else { return };
        let is_moving = self.open.values().any(|other| matches!(other.job, Job::Advance(_)));
        self.require(Verified, !is_moving, || "the run branch is moved twice at once".into());
        if is_squash(order) {
            return;
        }
        let mut before = repo.files(from);
        for commit in commits {
            let task = tasks_named(&commit.message).next().expect("a task");
            let after = repo.tree(&commit.tree);
            let is_its_own = self.with_work_of(&task, before, repo) == Some(after);
            self.require(Verified, is_its_own, || format!("the commit of {task} is not its work on the run branch"));
            before = after;
        }
    }

    /// A task is sent back. If that is the train's doing, the fault must show on the run branch with its work alone.
    pub(super) fn check_blame(&self, task: &TaskId, failure: &Failure, repo: &Repo) {
        let alone = || self.with_work_of(task, repo.files(&repo.run_branch), repo);
        let listed = |name: &str| Some(tests_of(&alone()?, &check(&name.split(' ').collect::<Vec<_>>())));
        let is_fair = match failure {
            Failure::HooksRefused { .. } => true,
            Failure::ConflictWithRunBranch { .. } => alone().is_none(),
            // These checks exit with 0, so their lists have to show the fault. As with a red check, a failure by chance on
            // just those files cannot be told from one of the work's.
            Failure::HidesFailures { check, .. } => {
                listed(check).is_some_and(|tests| tests.values().any(|it| it.is_red()))
                    || alone().is_some_and(|files| self.evidence.hid_failures.iter().any(|seen| seen.0 == files.0))
            }
            Failure::NoTests { check, .. } => {
                listed(check).is_some_and(|tests| tests.values().all(|it| *it == TestStatus::Skipped))
            }
            _ if failure.class() == FailureClass::CheckFailed => {
                alone().is_some_and(|files| self.proofs.was_red(&files))
            }
            _ => true,
        };
        self.require(NothingLost, is_fair, || format!("{task} is blamed for another's work: {failure:?}"));
        for order in self.open.values().filter(|order| !self.work.stopped.contains(&order.id)) {
            let is_obsolete = matches!(&order.job, Job::Check(job) if job.behind.contains(task));
            self.require(Progress, !is_obsolete, || format!("job {} goes on checking behind {task}", order.id));
        }
    }
}
