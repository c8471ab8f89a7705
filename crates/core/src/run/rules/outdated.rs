//! Reviews and judgments that later work has made stale are asked for again.
//!
//! Between the tasks of a graph, its edges say what each verdict covers. Work that is added on the way has no place
//! among those edges, so these rules give it one. The user's own work needs nobody's verdict.

#[cfg(test)]
use super::planted::Bug;
use super::{Step, checks::Verdict};
use crate::{
    brief::{Feedback, Range},
    run::{
        Event, JudgeKind, Origin, Subject,
        state::Run,
        task::{Phase, Task},
    },
};
use greenrail_types::{
    graph::Judgment,
    ids::{Oid, TaskId},
};
use std::collections::HashSet;

/// Whether an agent's work on this task changes what the run had already finished.
pub(super) fn revises(task: &Task) -> bool {
    match task.origin {
        Origin::Followup { .. } | Origin::Mend { .. } | Origin::Fix | Origin::Rework => true,
        Origin::Join { .. } | Origin::OwnFix { .. } => !task.by_hand && task.model.is_some(),
        Origin::Graph | Origin::Planner | Origin::Agent { .. } => false,
        Origin::Experiment | Origin::OwnCommits { .. } | Origin::Aide => false,
    }
}

impl Run {
    /// Whether a review that did not wait for `task` has to read the patch again now that `task` has arrived.
    fn is_outdated_by(&self, review: &Task, task: &Task) -> bool {
        let reviewed = self.ancestors([review]);
        if reviewed.contains(task.id()) {
            return false;
        }
        let earlier = self.ancestors([task]);
        let is_revision = |id: &&TaskId| self.tasks.get(*id).is_some_and(revises);
        match task.origin {
            Origin::Rework => task.spec.depends_on.iter().any(|reworked| reviewed.contains(reworked)),
            Origin::Agent { .. } => task.spec.context_from.contains(review.id()) || earlier.iter().any(is_revision),
            _ => revises(task),
        }
    }

    /// The task that a follow-up is about, through any follow-ups in between. `None` if it is about the whole run.
    fn followed_up<'a>(&'a self, mut task: &'a Task) -> Option<&'a TaskId> {
        while let Origin::Followup { after } = &task.origin {
            task = self.tasks.get(after.as_ref()?)?;
        }
        Some(task.id())
    }

    /// The judgments that this task's work has to pass again, each with the finished tasks that it was passed for.
    pub(super) fn outdated_judgments(&self, task: &Task) -> Vec<(Judgment, Vec<&Task>)> {
        let mut outdated: Vec<(Judgment, Vec<&Task>)> = Vec::new();
        if !revises(task) {
            return outdated;
        }
        let about = self.followed_up(task);
        let paths: HashSet<_> = task.changed_paths().collect();
        for earlier in self.members(&self.arrived) {
            let Some(judgment) = &earlier.spec.judgment else { continue };
            let is_meant = about.is_none_or(|about| about == earlier.id());
            if is_meant || earlier.changed_paths().any(|path| paths.contains(path)) {
                match outdated.iter_mut().find(|(known, _)| known == judgment) {
                    Some((_, tasks)) => tasks.push(earlier),
                    None => outdated.push((judgment.clone(), vec![earlier])),
                }
            }
        }
        #[cfg(test)]
        outdated.retain(|_| !Bug::JudgmentOutlivesFollowup.is_planted());
        outdated
    }
}

impl Step<'_> {
    /// Sends the reviews back that the arrival of this task has made stale.
    pub(super) fn recall_outdated_reviews(&mut self, id: &TaskId) {
        let run = &*self.run;
        let Some(task) = run.tasks.get(id).filter(|task| task.commit.is_some()) else { return };
        if !revises(task) && !matches!(task.origin, Origin::Agent { .. }) {
            return;
        }
        #[cfg(test)]
        if Bug::ReviewOutlivesFollowup.is_planted() {
            return;
        }
        // A review that waits for the follow-ups still under way is not paid for once for each of them.
        let under_way = run.listed(run.roster.unsettled.values());
        let followups =
            under_way.filter(|task| task.spec.is_changeset() && matches!(task.origin, Origin::Followup { .. }));
        // A review counts its own reworks by its edges, so it gets none to the rework of another.
        let awaited: Vec<_> = followups.chain((task.origin != Origin::Rework).then_some(task)).collect();
        let mut events = Vec::new();
        for review in run.graph_tasks().filter(|review| review.is_review && run.is_outdated_by(review, task)) {
            for new in &awaited {
                if !review.spec.depends_on.contains(new.id()) && !run.ancestors([*new]).contains(review.id()) {
                    events.push(Event::EdgeAdded { task: review.id().clone(), depends_on: new.id().clone() });
                }
            }
            events.extend(review.read_again(format!("Task {id} has changed the work since you read it.")));
        }
        events.into_iter().for_each(|event| self.emit(event));
    }

    /// The earlier tasks' judgments on their work together with this task's, which ends at the commit `upto`.
    pub(super) fn judge_again(&mut self, id: &TaskId, upto: &Oid, key: &str) -> Verdict {
        let Some(task) = self.run.tasks.get(id) else { return Verdict::Green };
        let mut questions = Vec::new();
        for (by, earlier) in self.run.outdated_judgments(task) {
            let bases = earlier.iter().filter_map(|task| Some(&task.work.as_ref()?.base));
            let from = bases.min_by_key(|base| self.run.tips.get(*base)).unwrap_or(&self.run.spec.base);
            let patch = Range { from: from.clone(), to: upto.clone() };
            let earlier: Vec<_> = earlier.iter().map(|task| task.id().clone()).collect();
            let key = format!("{key}/{}", earlier[0]);
            questions.push((JudgeKind::Again { criterion: by.criterion.clone(), earlier }, by, patch, key));
        }
        let subject = Subject::Task(id.clone());
        let mut verdicts =
            questions.into_iter().map(|(kind, by, patch, key)| self.judge(&subject, kind, &by, patch, &key));
        verdicts.find(|verdict| !matches!(verdict, Verdict::Green)).unwrap_or(Verdict::Green)
    }
}

impl Task {
    /// The events that have this review read the patch again.
    pub(super) fn read_again(&self, why: String) -> Vec<Event> {
        let mut events = Vec::new();
        if matches!(self.phase, Phase::Done | Phase::Skipped) {
            events.push(Event::TaskRecalled { task: self.id().clone() });
        }
        if self.model.is_some() {
            events.push(Event::Told { task: self.id().clone(), feedback: Feedback::ReviewAgain { why } });
        }
        events
    }
}
