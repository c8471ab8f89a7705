//! Promise 3: no files and no word of the user's are lost, and nothing is paid for twice.

use super::{Oracle, Promise::NothingLost, is_squash};
use crate::model::repo::{Repo, tasks_named, tree_id};
use greenrail_core::{
    brief::Feedback,
    job::{AdvanceJob, CallEnd, CheckJob, HooksJob, HooksOutcome, Job, Order, Outcome},
    run::{Command, Event, Record, Run},
};
use greenrail_types::{
    ids::{JobId, TaskId},
    snapshot::Snapshot,
};
use greenrail_view::{RunView, TaskState};
use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct Work {
    latest: BTreeMap<TaskId, Snapshot>,
    /// The tasks whose latest files an agent handed in, and not the user.
    pub by_agent: Vec<TaskId>,
    /// Jobs that were told to stop. What hooks rewrite after that is of no use.
    pub stopped: Vec<JobId>,
    /// Every ref that holds a snapshot, or has been set aside for one.
    refs: Vec<String>,
    last_job: u32,
    /// The user's words that a task's agent has yet to be given.
    owed: Vec<(TaskId, String)>,
    /// The checks that have passed since the user last asked to have something checked again.
    passes: Vec<String>,
}

impl Work {
    pub(super) fn latest(&self, task: &TaskId) -> Option<&Snapshot> {
        self.latest.get(task)
    }

    pub(super) fn observe(&mut self, command: &Command, records: &[Record]) {
        // A check that passed without a secret may have skipped tests, so with the secret it is another check.
        if records.iter().any(|record| matches!(record.event, Event::SecretsDecided { allowed: true, .. })) {
            self.passes.clear();
        }
        let is_new_task = records.iter().any(|record| matches!(record.event, Event::TasksAdded { .. }));
        match command {
            Command::Followup { task: Some(task), text } if !is_new_task => {
                self.owed.push((task.clone(), text.clone()))
            }
            Command::Retry { task, requirements: Some(text) } => self.owed.push((task.clone(), text.clone())),
            Command::Verify { snapshot, .. } => {
                // A fix of a finished task becomes a task of its own.
                let submitted = records.iter().find_map(|record| match &record.event {
                    Event::WorkSubmitted { task, .. } => Some(task),
                    _ => None,
                });
                let Some(task) = submitted else { return };
                self.owed.retain(|(to, _)| to != task);
                self.by_agent.retain(|other| other != task);
                if let Some(snapshot) = snapshot {
                    self.save(task, snapshot);
                    self.refs.push(snapshot.saved.clone());
                }
            }
            Command::ReplacePlan { .. } => self.owed.clear(),
            Command::Finalize
            | Command::Reload { .. }
            | Command::Reinspect { .. }
            | Command::Approve { .. }
            | Command::Publish { .. } => self.passes.clear(),
            _ => {}
        }
    }

    pub(super) fn owe(&mut self, task: TaskId, answer: String) {
        self.owed.push((task, answer));
    }

    fn save(&mut self, task: &TaskId, snapshot: &Snapshot) {
        self.latest.insert(task.clone(), snapshot.clone());
    }

    pub(super) fn on_job_end(&mut self, order: &Order, outcome: &Outcome) {
        match (&order.job, outcome) {
            (Job::Call(call), Outcome::Call(outcome)) => {
                outcome.snapshot.iter().for_each(|snapshot| self.save(&call.task, snapshot));
                self.by_agent.extend(outcome.snapshot.as_ref().map(|_| call.task.clone()));
                if matches!(outcome.end, CallEnd::Finished | CallEnd::Crashed { .. } | CallEnd::Exhausted { .. }) {
                    let told = |text: &str| {
                        order.brief.iter().flat_map(|brief| &brief.feedback).any(|feedback| {
                            matches!(feedback, Feedback::Followup { text: it } | Feedback::Answer { answer: it, .. } if it == text)
                        })
                    };
                    self.owed.retain(|(task, text)| !(*task == call.task && told(text)));
                }
            }
            (Job::Hooks(HooksJob { task, .. }), Outcome::Hooks(HooksOutcome::Passed { snapshot, .. }))
                if !self.stopped.contains(&order.id) =>
            {
                self.save(task, snapshot);
            }
            (Job::Check(job), Outcome::Check(outcome))
                if outcome.passed() && job.is_plain() && !outcome.is_remembered =>
            {
                self.passes.push(trial_of(job));
            }
            _ => {}
        }
    }
}

/// With other known failures it is another check.
fn trial_of(job: &CheckJob) -> String {
    format!("{} {} {:?}", job.tree, job.check.name, job.excused)
}

impl Oracle {
    pub(super) fn check_work_is_kept(&mut self, order: &Order, repo: &Repo) {
        let JobId(number) = order.id;
        self.require(NothingLost, number > self.work.last_job, || format!("job {number} starts twice"));
        self.work.last_job = number;
        let save_as = match &order.job {
            Job::Call(call) => {
                let task = &call.task;
                let is_twin = |other: &Order| matches!(&other.job, Job::Call(other) if other.task == *task);
                self.require(NothingLost, !self.open.values().any(is_twin), || format!("{task} has two agents"));
                if let Some(work) = self.work.latest(task).filter(|work| !work.changes.is_empty()) {
                    let is_carried =
                        call.carry.as_ref().is_some_and(|it| (&it.from, &it.to) == (&work.base, &work.commit));
                    self.require(NothingLost, is_carried, || format!("{task} is called without its files"));
                    let is_done = repo.tasks_in(&repo.run_branch).contains(task);
                    self.require(NothingLost, !is_done, || format!("{task} is called, though it is on the branch"));
                }
                let is_repeat =
                    order.brief.as_ref().is_some_and(|brief| self.proofs.has_verdict(call, &brief.assignment, repo));
                self.require(NothingLost, !is_repeat, || format!("{task} is asked about a patch that has its PASS"));
                call.save_as.as_ref()
            }
            Job::Hooks(HooksJob { save_as, .. }) => Some(save_as),
            // When a check cannot run on the base, all of the base's checks are run again.
            Job::Check(job) if job.is_plain() && job.tree != tree_id(0) => {
                let trial = trial_of(job);
                self.require(NothingLost, !self.work.passes.contains(&trial), || {
                    format!("{trial} runs after its pass")
                });
                None
            }
            Job::Advance(AdvanceJob { commits, .. }) if !is_squash(order) => {
                for task in commits.iter().flat_map(|commit| tasks_named(&commit.message)) {
                    self.require_heard(&task);
                }
                None
            }
            _ => None,
        };
        if let Some(save_as) = save_as {
            self.require(NothingLost, !self.work.refs.contains(save_as), || format!("{save_as} is written twice"));
            self.work.refs.push(save_as.clone());
        }
    }

    fn require_heard(&self, task: &TaskId) {
        let owed = self.work.owed.iter().find(|(to, _)| to == task);
        self.require(NothingLost, owed.is_none(), || format!("a task is done without hearing {owed:?}"));
    }

    pub(super) fn inspect_workspaces(&self, run: &Run) {
        for order in self.open.values() {
            if let Job::Call(call) = &order.job {
                let is_kept = greenrail_core::run::rules::needs_workspace(run, &call.task);
                self.require(NothingLost, is_kept, || format!("the workspace of {} is freed unsaved", call.task));
            }
        }
    }

    pub(super) fn inspect_saved_work(&self, view: &RunView) {
        for task in &view.tasks {
            let id = TaskId::new(&task.id);
            let is_named = task.saved.as_ref() == self.work.latest(&id).map(|work| &work.saved);
            self.require(NothingLost, is_named, || format!("{id} does not name its latest snapshot"));
            if task.state == TaskState::Done {
                self.require_heard(&id);
            }
        }
    }
}
