//! Where a run's work is.

use crate::{
    brief::Range,
    run::{Phase, Refused, Run, Task},
};
use greenrail_types::{
    ids::{Oid, TaskId},
    text,
};

impl Run {
    pub fn require_task(&self, id: &TaskId) -> Result<(), Refused> {
        self.graph_task(id).map(drop)
    }

    pub(crate) fn graph_task(&self, id: &TaskId) -> Result<&Task, Refused> {
        self.tasks.get(id).filter(|task| task.duty.is_none()).ok_or_else(|| {
            let known = text::list(self.graph_tasks().map(Task::id));
            Refused(format!("{} has no task `{id}`; its tasks are: {known}", self.spec.id))
        })
    }

    /// The commit that holds a task's latest files, and the commit that those were made on.
    pub fn work_of(&self, id: &TaskId) -> Result<Range, Refused> {
        let work = self.graph_task(id)?.work.as_ref();
        let work =
            work.ok_or_else(|| Refused(format!("{id} has saved no files; see greenrail status {}", self.spec.id)))?;
        Ok(Range { from: work.base.clone(), to: work.commit.clone() })
    }

    /// All that the run changed, without what it merged in from the user's branch.
    pub fn own_change(&self) -> Range {
        let merged_in = self.arrived.iter().rev().find_map(|id| self.tasks.get(id)?.upstream());
        Range { from: merged_in.unwrap_or(&self.spec.base).clone(), to: self.head.clone() }
    }

    /// For each landing that stands, oldest first: the branch, and how it moved.
    pub fn moves(&self) -> impl DoubleEndedIterator<Item = (&str, &Range)> {
        self.landings.iter().map(|landing| (landing.branch.as_str(), &landing.moved))
    }

    /// For each landing that stands, oldest first: the branch, and the commit that it moved to.
    pub fn landings(&self) -> impl Iterator<Item = (&str, &Oid)> {
        self.moves().map(|(branch, moved)| (branch, &moved.to))
    }

    /// Whether a landing would move anything.
    pub fn has_unlanded_commits(&self) -> bool {
        self.head != self.unlanded_from
    }

    /// What deleting the run would lose, a line each.
    pub fn unlanded_work(&self) -> Vec<String> {
        let arrived = self.tips.get(&self.unlanded_from).and_then(|landed| self.arrived.get(*landed..));
        let committed = arrived.unwrap_or_default().iter().filter_map(|id| self.tasks.get(id));
        let committed: Vec<_> = committed.filter(|task| task.commit.is_some()).map(Task::id).collect();
        let branch = (!committed.is_empty())
            .then(|| format!("the commits of {} on {}", text::list(committed), self.spec.id.branch()));
        let unfinished =
            self.graph_tasks().filter(|task| task.phase != Phase::Done && task.changed_paths().next().is_some());
        let saved = unfinished
            .filter_map(|task| Some(format!("the files of {} under {}", task.id(), task.work.as_ref()?.saved)));
        let writing = self.open_calls().filter(|(.., call)| call.save_as.is_some());
        let unsaved = writing.map(|(.., call)| format!("what the agent of {} has written, not saved yet", call.task));
        branch.into_iter().chain(saved).chain(unsaved).collect()
    }
}
