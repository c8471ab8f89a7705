//! Folds in tasks and edges, and keeps what follows from them up to date.

use crate::{
    brief::Feedback,
    run::{
        Duty, JudgeKind, Origin, Subject,
        layout::Layout,
        roster::{Move, Roster},
        state::Run,
        task::{Phase, Task},
    },
};
use greenrail_types::{
    graph::TaskSpec,
    ids::{RoleName, TaskId},
    time::Millis,
};
use std::mem;

impl Run {
    /// The one way to change a task, so that the roster follows.
    pub(super) fn edit(&mut self, task: &TaskId, change: impl FnOnce(&mut Task)) {
        let Some((index, _, task)) = self.tasks.get_full_mut(task) else { return };
        let before = task.phase;
        self.roster.enrol(Move::Out, index, task, &self.layout);
        change(task);
        self.roster.enrol(Move::In, index, task, &self.layout);
        self.roster.pass_on(index, before, &self.tasks, &self.layout);
    }

    pub(super) fn skip_task(&mut self, task: &TaskId, stranded: bool) {
        if !self.roster.has_skipped {
            self.roster = Roster::of(&self.tasks, &self.layout, true);
        }
        self.edit(task, |task| {
            task.phase = Phase::Skipped;
            task.stranded = stranded;
        });
    }

    pub(super) fn after_repair(&mut self, revives_all: bool) {
        if revives_all {
            let stopped = self.graph_tasks().filter(|task| matches!(task.phase, Phase::Blocked | Phase::Cancelled));
            for id in stopped.map(|task| task.id().clone()).collect::<Vec<_>>() {
                self.set_phase(&id, Phase::Pending);
            }
        }
        self.reopen();
    }

    pub(super) fn add_tasks(&mut self, specs: Vec<TaskSpec>, origin: &Origin) {
        for spec in specs {
            let mut task = Task::new(spec, origin.clone(), None);
            if let Origin::Followup { after: Some(earlier) } = origin {
                task.session = self.tasks.get(earlier).and_then(|earlier| earlier.session.clone());
                task.told.push(Feedback::Followup { text: task.spec.requirements.clone() });
            }
            self.tasks.insert(task.spec.id.clone(), task);
        }
        self.survey_graph();
        self.version += 1;
    }

    /// Every task may have a judge, so this does not survey the graph.
    pub(super) fn add_aide(&mut self, spec: &TaskSpec, duty: &Duty) {
        let mut duty = duty.clone();
        if let Duty::Judge { subject, kind, key, .. } = &mut duty {
            // Format 1 names the run `final`, as a task may be named. Only a verdict on the run is keyed by its tree.
            if matches!(kind, JudgeKind::Final { .. }) || key == self.head_tree.as_str() {
                *subject = Subject::Run;
            }
            self.judges.insert((subject.clone(), mem::discriminant(kind), key.clone()), spec.id.clone());
            self.is_suspect |= matches!(kind, JudgeKind::Tampering { .. }) && *subject == Subject::Run;
        }
        if !self.tasks.contains_key(&spec.id) {
            self.tasks.insert(spec.id.clone(), Task::new(spec.clone(), Origin::Aide, Some(duty)));
            self.layout.add_aide(spec.inputs().filter_map(|input| self.tasks.get_index_of(input)));
            self.roster.add_next(&self.tasks, &self.layout);
        }
    }

    /// Works out what follows from the edges alone.
    pub(super) fn survey_graph(&mut self) {
        self.layout = Layout::of(&self.tasks);
        let mut follows_change = vec![false; self.tasks.len()];
        for &index in &self.layout.sequence {
            let task = &mut self.tasks[index];
            task.is_review =
                follows_change[index] && !task.spec.is_changeset() && task.spec.role == RoleName::reviewer();
            for &dependent in &self.layout.dependents[index] {
                follows_change[dependent] |= follows_change[index] || task.spec.is_changeset();
            }
        }
        self.rank_tasks();
    }

    /// Works out each task's longest remaining path, from the durations that are known now.
    pub(super) fn rank_tasks(&mut self) {
        let suite = self.durations.of_checks(self.repository_checks()).unwrap_or_default();
        for &index in self.layout.sequence.iter().rev() {
            let after = self.layout.dependents[index].iter().map(|&dependent| self.tasks[dependent].remaining_path);
            let after = after.max().unwrap_or_default();
            let task = &mut self.tasks[index];
            let car = if task.spec.is_changeset() { suite } else { Millis(0) };
            task.remaining_path = self.durations.of_task(&task.spec) + car + after;
        }
        self.roster = Roster::of(&self.tasks, &self.layout, self.roster.has_skipped);
    }
}
