//! From a goal to tasks, and from tasks to a plan that fits.

mod adaptive;
mod admission;
mod keywords;
mod template;
#[cfg(test)]
mod tests;
mod ticket;

pub use adaptive::{Plan, adaptive};
pub use admission::{Admission, admit};
pub use template::rules;
pub(crate) use ticket::assign_criteria;

use crate::task_text;
use greenrail_types::{
    config::Limits,
    graph::{Risk, TaskKind, TaskSpec},
    ids::{RoleName, TaskId, Tier},
    role::Roles,
};

/// The id of a plan's only changeset.
const IMPLEMENT: &str = "implement";

/// What a planner is asked for.
#[derive(Clone, Copy, Debug)]
pub struct PlanRequest<'a> {
    pub goal: &'a str,
    pub risk: Risk,
    pub read_only: bool,
    pub roles: &'a Roles,
    pub limits: &'a Limits,
}

impl PlanRequest<'_> {
    fn task(&self, id: &str, kind: TaskKind, role: RoleName, requirements: impl Into<String>) -> TaskSpec {
        let tier = self.roles.get(&role).map_or_else(Tier::balanced, |role| role.tier.clone());
        TaskSpec { risk: self.risk, ..TaskSpec::new(id.into(), kind, role, tier, requirements) }
    }

    fn implementer(&self, id: &str, requirements: impl Into<String>) -> TaskSpec {
        self.task(id, TaskKind::Changeset, RoleName::implementer(), requirements)
    }

    /// The whole goal as one question.
    fn investigation(&self) -> TaskSpec {
        self.task("investigate", TaskKind::Text, RoleName::scout(), self.goal)
    }

    /// Whether the risk alone calls for a review.
    pub(crate) fn is_risky(&self) -> bool {
        self.risk >= Risk::High
    }
}

/// The goal as one task, with a review if it is risky.
pub fn single(request: &PlanRequest) -> Vec<TaskSpec> {
    if request.read_only {
        return vec![request.investigation()];
    }
    let mut tasks = vec![request.implementer(IMPLEMENT, request.goal)];
    if request.is_risky() {
        require_review(&mut tasks, request);
    }
    tasks
}

/// Adds a review of all the changesets, unless there are none or one review already has an edge to each.
pub(crate) fn require_review(tasks: &mut Vec<TaskSpec>, request: &PlanRequest) {
    let changesets: Vec<TaskId> = tasks.iter().filter(|task| task.is_changeset()).map(|task| task.id.clone()).collect();
    let covers = |task: &TaskSpec| is_reviewer(task) && changesets.iter().all(|id| task.inputs().any(|it| it == id));
    if changesets.is_empty() || tasks.iter().any(covers) {
        return;
    }
    let review = request.task(&unused_id("review", tasks), TaskKind::Text, RoleName::reviewer(), task_text::REVIEW);
    tasks.push(TaskSpec { depends_on: changesets, ..review });
}

fn is_reviewer(task: &TaskSpec) -> bool {
    !task.is_changeset() && task.role == RoleName::reviewer()
}

/// `name`, or else the first free of `name-2`, `name-3`, …
fn unused_id(name: &str, tasks: &[TaskSpec]) -> String {
    let mut id = name.to_owned();
    let mut number = 1;
    while tasks.iter().any(|task| task.id.as_str() == id) {
        number += 1;
        id = format!("{name}-{number}");
    }
    id
}
