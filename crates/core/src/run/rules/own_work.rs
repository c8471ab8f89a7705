//! What the user does by hand to finished work: commits on the run branch, a fix of a task that is done, a landing that
//! they reset away.
//!
//! Their work becomes a task, so that it has a place on the run branch and in the report. It has to pass the final
//! gate like any other, but no agent is called to review it or to fix it.

use super::Step;
use crate::{
    job::{Inspection, Job},
    run::{
        Approval, BranchNews, Event, LandingKind, Origin, OwnCommits, Refused, World,
        state::Run,
        task::{Phase, Task},
    },
};
use greenrail_types::{
    graph::TaskSpec,
    ids::{Oid, TaskId},
    snapshot::Snapshot,
    text,
};

/// The stems of these tasks' ids.
const OWN_COMMITS: &str = "own-commits";
const OWN_FIX: &str = "own-fix";

impl Run {
    /// Whether the repository's branches can be held against the journal now. While a job moves one, they differ by
    /// greenrail's own doing. A plan that may still be replaced has no room for a task of the user's.
    pub fn can_reconcile(&self) -> bool {
        let moves = |job: &Job| matches!(job, Job::Advance { .. } | Job::Land { .. }) || job.publishes();
        let is_moving = self.jobs.values().any(|open| moves(&open.job));
        self.planned && !self.awaits(Approval::Plan) && self.stopping.is_none() && !is_moving
    }

    /// The run as the next command will find it, for showing it. Nothing is recorded.
    pub fn reconciled(mut self, news: BranchNews) -> Self {
        let world = World { now: self.updated, worked: self.worked, skips: &[], memory: &[] };
        Step { run: &mut self, world: &world, records: Vec::new(), held: Vec::new() }.reconcile(news);
        self
    }

    /// Where to save the commits that the user has made on the run branch, and what to look for in them.
    pub fn submission_of_own_commits(&self) -> (String, Inspection) {
        let inspection = Inspection { run_base: Some(self.spec.base.clone()), ..Inspection::default() };
        (self.spec.id.saved_ref(&self.fresh_id(OWN_COMMITS), 1), inspection)
    }

    /// Whether the run branch has commits that the user made, and that have not landed.
    pub fn has_unlanded_own_commits(&self) -> bool {
        self.members(self.unlanded_tasks(&self.head)).any(|task| matches!(task.origin, Origin::OwnCommits { .. }))
    }

    /// The work that a fix of this finished task takes the place of, oldest first: the task's own, and earlier fixes.
    /// Each comes with its commit on the run branch.
    pub fn finished_work_of(&self, id: &TaskId) -> Vec<(&Oid, &Snapshot)> {
        let is_its = |task: &&Task| task.id() == id || matches!(&task.origin, Origin::OwnFix { of } if of == id);
        let tasks = self.members(&self.arrived).filter(is_its);
        tasks.filter_map(|task| task.commit.as_ref().zip(task.work.as_ref())).collect()
    }

    /// Where to save the user's fix of a finished task.
    pub(in crate::run) fn ref_for_own_fix(&self, fixed: &TaskId) -> String {
        match self.failed_own_fix(fixed) {
            Some(task) => self.spec.id.saved_ref(task.id(), task.saves + 1),
            None => self.spec.id.saved_ref(&self.fresh_id(OWN_FIX), 1),
        }
    }

    fn failed_own_fix(&self, fixed: &TaskId) -> Option<&Task> {
        let is_its_fix = |task: &&Task| matches!(&task.origin, Origin::OwnFix { of } if of == fixed);
        self.graph_tasks().filter(is_its_fix).find(|task| matches!(task.phase, Phase::Failed | Phase::Cancelled))
    }

    /// Whether the last work on the run branch is the user's.
    pub(super) fn ends_with_own_work(&self) -> bool {
        self.arrived.last().and_then(|id| self.tasks.get(id)).is_some_and(Task::is_users_own)
    }

    /// Whether only the final gate stands between the user's own work and a verified run.
    pub(super) fn own_work_awaits_gate(&self) -> bool {
        let gate_is_open = !self.verified && self.gate_failure.is_none() && self.aborted.is_none();
        gate_is_open && self.work_is_done() && self.ends_with_own_work()
    }

    /// Nobody can approve commits that have yet to pass the gate.
    pub(super) fn require_own_work_gated(&self) -> Result<(), Refused> {
        let id = &self.spec.id;
        if self.own_work_awaits_gate() {
            return Err(Refused(format!(
                "{} has commits of yours that have not passed the final gate; run it first: greenrail resume {id}",
                id.branch()
            )));
        }
        Ok(())
    }

    fn own_task(&self, stem: &str, title: String, after: &[&Task]) -> TaskSpec {
        let mut task = self.sequel(self.fresh_id(stem), title.clone(), after);
        task.deliverable = Some(title);
        task
    }
}

impl Step<'_> {
    pub(super) fn reconcile(&mut self, news: BranchNews) {
        if !self.run.can_reconcile() {
            return;
        }
        for _ in 0..news.lost_landings.min(self.run.landings.len()) {
            self.note_lost_landing();
        }
        #[cfg(test)]
        if super::planted::Bug::OwnCommitsIgnored.is_planted() {
            return;
        }
        if let Some(commits) = news.own_commits {
            self.adopt(commits);
        }
    }

    fn note_lost_landing(&mut self) {
        let Some((branch, commit)) = self.run.landings().last() else { return };
        let text = format!("The landing as {} was taken off {branch} with git.", commit.short());
        self.emit(Event::LandingLost);
        self.emit(Event::Noted { text });
        // A landing or an undo that is under way was asked for with the lost one in place.
        self.withdraw_landing();
    }

    fn adopt(&mut self, commits: Box<OwnCommits>) {
        self.drop_cars(0);
        let run = &*self.run;
        let done: Vec<_> = run.members(&run.arrived).collect();
        let task = run.own_task(OWN_COMMITS, "Commits made by hand".into(), &done);
        let is_dropped = |task: &&&Task| task.commit.as_ref().is_some_and(|commit| commits.dropped.contains(commit));
        let dropped = text::list(done.iter().filter(is_dropped).map(|task| task.id()));
        let mut note = format!("You moved {} to {}.", run.spec.id.branch(), commits.tip.short());
        if !dropped.is_empty() {
            note += &format!(" That replaces or removes the commits of {dropped}.");
        }
        let id = task.id.clone();
        self.emit(Event::TasksAdded {
            origin: Origin::OwnCommits { upstream: commits.upstream.clone() },
            tasks: vec![task],
        });
        self.emit(Event::BranchAdopted { task: id, commits });
        self.emit(Event::Noted { text: note });
        // The user has seen what they wrote, so a landing of the whole run goes on with it.
        match self.run.landing.as_ref().map(|landing| &landing.kind) {
            Some(LandingKind::Whole { .. }) => self.restart_landing(),
            Some(LandingKind::Partial { .. } | LandingKind::Undo) => self.withdraw_landing(),
            None => {}
        }
    }

    /// The task that takes the user's fix of a finished one. A fix that has failed gives its place to the next.
    pub(super) fn task_for_own_fix(&mut self, fixed: &TaskId, work: &Snapshot) -> Option<TaskId> {
        if work.changes.is_empty() {
            return None;
        }
        if let Some(earlier) = self.run.failed_own_fix(fixed) {
            return Some(earlier.id().clone());
        }
        let finished = self.run.tasks.get(fixed)?;
        let mut task = self.run.own_task(OWN_FIX, format!("Fix {fixed} by hand"), &[finished]);
        task.checks.clone_from(&finished.spec.checks);
        let id = task.id.clone();
        self.emit(Event::TasksAdded { origin: Origin::OwnFix { of: fixed.clone() }, tasks: vec![task] });
        Some(id)
    }
}
