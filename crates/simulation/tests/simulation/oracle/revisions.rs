//! Promise 1: no verdict from before a follow-up speaks for it, and no agent is called to fix the user's own commits.

use super::{
    Oracle,
    Promise::{Consent, Verified},
    is_squash,
};
use crate::model::repo::{Repo, Tree, tasks_named};
use greenrail_core::{
    brief::Assignment,
    job::{AdvanceJob, CallEnd, Job, Order, Outcome},
    run::{Command, Event, Record},
};
use greenrail_types::ids::{Oid, TaskId};

#[derive(Default)]
pub(super) struct Revisions {
    /// Each task that a follow-up added, and the task that the user named.
    followups: Vec<(TaskId, Option<TaskId>)>,
    /// The tasks that were added to fix a red gate.
    fixes: Vec<TaskId>,
    /// The files that a judge passed, by its subject.
    passed: Vec<(TaskId, Tree)>,
    /// Where the user has left the run branch.
    own_commits: Vec<Oid>,
}

impl Revisions {
    pub(super) fn observe(&mut self, command: &Command, records: &[Record]) {
        match command {
            Command::Followup { task: named, text } => {
                for record in records {
                    if let Event::TasksAdded { tasks, .. } = &record.event
                        && tasks[0].requirements == *text
                    {
                        // The id is free again if a new plan has left an earlier follow-up out.
                        self.followups.retain(|(earlier, _)| *earlier != tasks[0].id);
                        self.followups.push((tasks[0].id.clone(), named.clone()));
                    }
                }
            }
            Command::Reconcile(changes) => {
                self.own_commits.extend(changes.own_commits.iter().map(|own| own.tip.clone()))
            }
            _ => {}
        }
    }

    pub(super) fn on_job_end(&mut self, order: &Order, outcome: &Outcome, repo: &Repo) {
        if let (Job::Call(call), Outcome::Call(outcome), Some(brief)) = (&order.job, outcome, &order.brief)
            && let Assignment::Judge { patch, .. } = &brief.assignment
            && outcome.end == CallEnd::Finished
            && outcome.answer.trim() == "PASS"
        {
            self.passed.push((call.subject.clone(), repo.files(&patch.to)));
        }
    }
}

impl Oracle {
    pub(super) fn check_fix(&mut self, fix: &TaskId, repo: &Repo) {
        let is_theirs = self.revisions.own_commits.contains(&repo.run_branch);
        self.require(Consent, !is_theirs, || format!("{fix} is to fix the user's own commits"));
        self.revisions.fixes.push(fix.clone());
    }

    /// A follow-up reaches the run branch only if the judge of what it follows has passed its files.
    pub(super) fn check_followup_is_judged(&self, order: &Order, repo: &Repo) {
        let Job::Advance(AdvanceJob { from, commits, .. }) = &order.job else { return };
        if is_squash(order) {
            return;
        }
        let mut judged = repo.tasks_in(from);
        judged.retain(|id| self.task(id).is_some_and(|task| task.judgment.is_some()));
        let mut before = repo.files(from);
        for commit in commits {
            let after = repo.tree(&commit.tree);
            let id = tasks_named(&commit.message).next().expect("a commit names its task");
            let named = self.revisions.followups.iter().find(|(followup, _)| *followup == id).map(|(_, named)| named);
            let is_due = commit.merges.is_none()
                && named.is_some_and(|named| judged.iter().any(|task| named.as_ref().is_none_or(|it| it == task)));
            let has_change = |files: &Tree| after.changes_from(&before).iter().all(|&at| files.0[at] == after.0[at]);
            let is_judged = self.revisions.passed.iter().any(|(subject, files)| *subject == id && has_change(files));
            self.require(Verified, !is_due || is_judged, || format!("{id} arrives on a judgment from before it"));
            before = after;
        }
    }

    /// The follow-ups and fixes that a review has to have read. Those of a task that comes after it are not its affair.
    pub(super) fn revisions_for(&self, review: &TaskId) -> Vec<&TaskId> {
        let added = self.revisions.followups.iter().map(|(followup, _)| followup).chain(&self.revisions.fixes);
        added.filter(|task| !self.inputs_behind(task).contains(&review)).collect()
    }
}
