//! Tasks that join a run under way: an agent's `new_tasks`, and rework after a review.

use super::Step;
use crate::{
    brief::Feedback,
    failure::{Failure, FailureClass},
    result::Severity,
    run::{
        Event, Origin,
        state::Run,
        task::{Phase, Task},
    },
};
use greenrail_input::graph::{
    generated::{self, GenerationLimits},
    require_allowed_kinds,
};
use greenrail_types::{
    check::Check,
    graph::{TaskKind, TaskSpec},
    ids::{RoleName, TaskId},
};

impl Run {
    /// Whether this is a review with a changeset under it that the user has not skipped.
    pub(super) fn reviews_other_work(&self, task: &Task) -> bool {
        task.is_review && self.changesets_under(task).any(|under| under.phase != Phase::Skipped)
    }

    /// The phases of the tasks that this one waits for. A review also waits for what lies behind an input that the
    /// user skipped.
    pub(super) fn awaited(&self, task: &Task) -> Vec<Phase> {
        let inputs: Vec<_> = task.spec.inputs().filter_map(|input| self.phase(input)).collect();
        if task.is_review && self.roster.has_skipped && inputs.iter().all(|phase| phase.is_over()) {
            return self.ancestors([task]).into_iter().filter_map(|input| self.phase(input)).collect();
        }
        inputs
    }

    fn changesets_under<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a Task> {
        let ancestors = self.ancestors([task]);
        self.changesets().filter(move |other| ancestors.contains(other.id()))
    }

    /// Whether anything will check this changeset.
    pub(crate) fn is_checked(&self, task: &TaskSpec) -> bool {
        !(task.checks.is_empty() && self.config().checks.is_empty() && self.spec.graph.final_checks.is_empty())
    }

    /// A changeset that carries on from `earlier` tasks, and answers to their checks.
    pub(super) fn sequel(&self, id: TaskId, requirements: String, earlier: &[&Task]) -> TaskSpec {
        let role = earlier.first().map_or_else(RoleName::implementer, |task| task.spec.role.clone());
        let tier = earlier.first().map_or_else(|| self.role_tier(&role), |task| self.route(task).tier);
        let mut task = TaskSpec::new(id, TaskKind::Changeset, role, tier, requirements);
        task.checks = Check::distinct(earlier.iter().flat_map(|task| &task.spec.checks).filter(|check| check.recheck));
        task.risk = earlier.iter().map(|task| task.spec.risk).max().unwrap_or(self.spec.options.risk);
        task.may_edit_tests = !earlier.is_empty() && earlier.iter().all(|task| task.spec.may_edit_tests);
        task
    }

    fn validate_new_tasks(
        &self,
        parent: &Task,
        proposed: &[serde_json::Value],
        generation: u32,
    ) -> Result<Vec<TaskSpec>, String> {
        let limits = &self.config().limits;
        if generation > limits.generations {
            return Err(format!("tasks may make tasks for {} generations", limits.generations));
        }
        let made =
            self.tasks.values().filter(|task| matches!(task.origin, Origin::Planner | Origin::Agent { .. })).count();
        let exists = |id: &TaskId| self.tasks.contains_key(id);
        let allowed =
            GenerationLimits { roles: &self.spec.roles, exists: &exists, room: limits.made_tasks.saturating_sub(made) };
        let mut tasks = generated::from_agent(proposed, &allowed).map_err(|problems| problems.join("; "))?;
        require_allowed_kinds(&tasks, self.spec.options.read_only)?;
        for task in &mut tasks {
            if task.inputs().any(|input| self.tasks.get(input).is_some_and(|input| input.duty.is_some())) {
                return Err(format!("`{}` depends on a task that is not in the graph", task.id));
            }
            if !task.inputs().any(|input| input == parent.id()) {
                task.context_from.push(parent.id().clone());
            }
            task.risk = parent.spec.risk;
            if task.is_changeset() {
                task.checks = self.sequel(task.id.clone(), String::new(), &[parent]).checks;
                if !self.is_checked(task) && !self.spec.options.unchecked {
                    return Err(format!("no check would cover `{}`", task.id));
                }
            }
        }
        Ok(tasks)
    }
}

impl Step<'_> {
    /// Adds the tasks that a finished task's result proposes, all of them or none.
    pub(super) fn adopt_new_tasks(&mut self, id: &TaskId) {
        let Some(parent) = self.run.tasks.get(id).filter(|_| self.run.aborted.is_none()) else { return };
        let Some(result) = parent.result.as_ref().filter(|result| !result.new_tasks.is_empty()) else { return };
        let generation = if let Origin::Agent { generation } = parent.origin { generation + 1 } else { 1 };
        let tasks = match self.run.validate_new_tasks(parent, &result.new_tasks, generation) {
            Ok(tasks) => tasks,
            Err(why) => return self.warn(format!("the new tasks that {id} proposed were left out: {why}")),
        };
        let changesets: Vec<_> = tasks.iter().filter(|task| task.is_changeset()).map(|task| task.id.clone()).collect();
        self.emit(Event::TasksAdded { origin: Origin::Agent { generation }, tasks });
        for new in changesets {
            self.put_under_review(Some(id), &new);
        }
    }

    /// A review that waits for `parent` waits for the work that came of it too. With no parent, every review does.
    pub(super) fn put_under_review(&mut self, parent: Option<&TaskId>, new: &TaskId) {
        let run = &*self.run;
        let upstream = run.tasks.get(new).map(|new| run.ancestors([new])).unwrap_or_default();
        // One that has begun though `parent` was not done has been told to read the patch again.
        let is_to_come = |task: &Task| task.phase == Phase::Pending || (parent.is_some() && !task.phase.is_over());
        let tasks: Vec<_> =
            parent.map_or_else(|| run.graph_tasks().collect(), |parent| run.descendants(parent).collect());
        let reviews =
            tasks.into_iter().filter(|task| task.is_review && is_to_come(task) && !upstream.contains(task.id()));
        let reviews: Vec<_> = reviews.map(|review| review.id().clone()).collect();
        for task in reviews {
            self.emit(Event::EdgeAdded { task, depends_on: new.clone() });
        }
    }

    /// A review that went ahead without a skipped changeset has to read it, now that it is back.
    pub(super) fn review_again(&mut self, id: &TaskId) {
        let run = &*self.run;
        if !run.tasks.get(id).is_some_and(|task| task.phase == Phase::Skipped && task.spec.is_changeset()) {
            return;
        }
        let why = format!("Task {id} had been skipped, and has now joined the change.");
        let reviews = run.descendants(id).filter(|task| task.is_review);
        let events: Vec<_> = reviews.flat_map(|review| review.read_again(why.clone())).collect();
        events.into_iter().for_each(|event| self.emit(event));
    }

    /// Blocking issues become a rework task, and the review runs again after it.
    pub(super) fn take_review(&mut self, id: &TaskId, answer: String) {
        let Some(review) = self.run.tasks.get(id) else { return };
        let issues = review.result.iter().flat_map(|result| &result.issues);
        let blocking: Vec<_> = issues
            .filter(|issue| issue.severity == Severity::Blocking)
            .map(|issue| format!("- {}", issue.text))
            .collect();
        if blocking.is_empty() {
            return self.finish_text(id, answer);
        }
        let failure =
            Failure::new(FailureClass::Rejected, format!("the review found blocking issues\n{}", blocking.join("\n")));
        let is_rework = |input: &&TaskId| self.run.tasks.get(*input).is_some_and(|task| task.origin == Origin::Rework);
        let reworks = review.spec.depends_on.iter().filter(is_rework).count();
        if reworks >= self.run.config().limits.reworks as usize && review.attempts >= review.allowance {
            return self.emit(Event::TaskFailed { task: id.clone(), failure });
        }
        let reviewed: Vec<_> = self.run.changesets_under(review).filter(|task| task.phase == Phase::Done).collect();
        let requirements = "A review of the work so far found blocking issues. Resolve each of them.".to_owned();
        let mut rework = self.run.sequel(self.run.fresh_id("rework"), requirements, &reviewed);
        rework.deliverable = Some("Resolve the review's blocking issues".into());
        rework.depends_on = reviewed.iter().map(|task| task.id().clone()).collect();
        if reviewed.iter().all(|task| !task.spec.owned_paths.is_empty()) {
            rework.owned_paths = reviewed.iter().flat_map(|task| task.spec.owned_paths.clone()).collect();
        }
        let rework_id = rework.id.clone();
        let why = format!("Task {rework_id} was to resolve these issues:\n{}", blocking.join("\n"));
        // This uses up an extra attempt that the user granted to a review that had failed.
        self.emit(Event::AttemptFailed {
            task: id.clone(),
            failure: failure.clone(),
            counted: review.allowance > 0,
            rebase: false,
        });
        self.emit(Event::TasksAdded { origin: Origin::Rework, tasks: vec![rework] });
        self.emit(Event::Told { task: rework_id.clone(), feedback: Feedback::Correction(failure) });
        self.emit(Event::EdgeAdded { task: id.clone(), depends_on: rework_id });
        self.emit(Event::Told { task: id.clone(), feedback: Feedback::ReviewAgain { why } });
    }
}
