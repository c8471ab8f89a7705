//! Shrinking a plan until it fits, without giving up any of its work or its review.

use super::{IMPLEMENT, is_reviewer, unused_id};
use crate::task_text;
use greenrail_types::{
    graph::{Judgment, TaskKind, TaskSpec},
    ids::{RoleName, TaskId, Tier},
};
use indexmap::IndexSet;
use std::{collections::BTreeSet, hash::Hash};

#[derive(Clone, Debug, PartialEq)]
pub struct Admission {
    /// If they do not fit, the least that the plan can be.
    pub tasks: Vec<TaskSpec>,
    /// Whether several changesets became one.
    pub collapsed: bool,
    pub fits: bool,
}

/// Makes a valid plan fit `max_agents` tasks and the caller's caps: first by collapsing its changesets into one, then
/// by dropping optional text tasks, last first. A review is never dropped.
pub fn admit(mut tasks: Vec<TaskSpec>, max_agents: usize, fits: &dyn Fn(&[TaskSpec]) -> bool) -> Admission {
    let fits = |tasks: &[TaskSpec]| tasks.len() <= max_agents && fits(tasks);
    let collapsed = !fits(&tasks) && tasks.iter().filter(|task| task.is_changeset()).count() > 1;
    if collapsed {
        tasks = collapse(tasks);
    }
    while !fits(&tasks) {
        let Some(index) = tasks.iter().rposition(|task| is_optional(task, &tasks)) else {
            return Admission { tasks, collapsed, fits: false };
        };
        let dropped = tasks.remove(index);
        for task in tasks.iter_mut().filter(|task| task.inputs().any(|id| *id == dropped.id)) {
            task.context_from.retain(|id| *id != dropped.id);
            let waits = task.depends_on.iter().chain(dropped.inputs());
            task.depends_on = unique(waits.filter(|id| **id != dropped.id && !task.context_from.contains(id)));
        }
    }
    Admission { tasks, collapsed, fits: true }
}

fn is_optional(task: &TaskSpec, tasks: &[TaskSpec]) -> bool {
    if tasks.iter().any(TaskSpec::is_changeset) {
        let is_review = is_reviewer(task) && after_changesets(tasks).contains(&task.id);
        !task.is_changeset() && !is_review
    } else {
        // Where nothing changes, the answers that no task reads are what the user asked for.
        tasks.iter().any(|other| other.inputs().any(|id| *id == task.id))
    }
}

/// The changesets, and every task that waits for one, however indirectly.
fn after_changesets(tasks: &[TaskSpec]) -> BTreeSet<TaskId> {
    let mut found = BTreeSet::new();
    loop {
        let before = found.len();
        for task in tasks {
            if task.is_changeset() || task.inputs().any(|id| found.contains(id)) {
                found.insert(task.id.clone());
            }
        }
        if found.len() == before {
            return found;
        }
    }
}

/// A text task that stood between two changesets comes after the one that replaces them, so no cycle can form.
fn collapse(tasks: Vec<TaskSpec>) -> Vec<TaskSpec> {
    let late = after_changesets(&tasks);
    let (parts, texts): (Vec<_>, Vec<_>) = tasks.into_iter().partition(TaskSpec::is_changeset);
    let mut whole = unite(TaskId::new(unused_id(IMPLEMENT, &texts)), &parts);
    whole.depends_on.retain(|id| !late.contains(id));
    whole.context_from.retain(|id| !late.contains(id));

    let (mut after, before): (Vec<_>, Vec<_>) = texts.into_iter().partition(|task| late.contains(&task.id));
    for edges in after.iter_mut().flat_map(|task| [&mut task.depends_on, &mut task.context_from]) {
        *edges = unique(edges.iter().map(|id| if parts.iter().any(|part| part.id == *id) { &whole.id } else { id }));
    }
    before.into_iter().chain([whole]).chain(after).collect()
}

/// One changeset that asks for all that the parts do, and is held to all that they are.
fn unite(id: TaskId, parts: &[TaskSpec]) -> TaskSpec {
    let role = match unique(parts.iter().map(|part| &part.role)).as_slice() {
        [shared] => shared.clone(),
        _ => RoleName::implementer(),
    };
    let described: Vec<_> = parts.iter().map(|part| task_text::part(&part.id, &part.requirements)).collect();
    let deliverables = unique(parts.iter().filter_map(|part| part.deliverable.as_ref()));
    let judgments = || parts.iter().filter_map(|part| part.judgment.as_ref());
    let is_confined = parts.iter().all(|part| !part.owned_paths.is_empty());
    let mut seen_checks = BTreeSet::new();
    TaskSpec {
        id,
        kind: TaskKind::Changeset,
        role,
        tier: parts.iter().map(|part| &part.tier).max_by_key(|tier| rank(tier)).cloned().unwrap_or_else(Tier::balanced),
        requirements: described.join("\n\n"),
        deliverable: (!deliverables.is_empty()).then(|| deliverables.join("\n")),
        depends_on: unique(parts.iter().flat_map(|part| &part.depends_on)),
        context_from: unique(parts.iter().flat_map(|part| &part.context_from)),
        owned_paths: if is_confined { unique(parts.iter().flat_map(|part| &part.owned_paths)) } else { Vec::new() },
        outputs: unique(parts.iter().flat_map(|part| &part.outputs)),
        acceptance: unique(parts.iter().flat_map(|part| &part.acceptance)),
        risk: parts.iter().map(|part| part.risk).max().unwrap_or_default(),
        may_edit_tests: parts.iter().all(|part| part.may_edit_tests),
        checks: parts.iter().flat_map(|part| &part.checks).filter(|it| seen_checks.insert(it.key())).cloned().collect(),
        judgment: judgments().max_by_key(|judgment| rank(&judgment.tier)).map(|strictest| Judgment {
            criterion: unique(judgments().map(|judgment| &judgment.criterion)).join("\n"),
            ..strictest.clone()
        }),
    }
}

/// Greater for a tier that is nearer the top of the ladder.
fn rank(tier: &Tier) -> std::cmp::Reverse<usize> {
    std::cmp::Reverse(std::iter::successors(tier.above(), Tier::above).count())
}

fn unique<'a, T: Clone + Eq + Hash + 'a>(items: impl Iterator<Item = &'a T>) -> Vec<T> {
    items.collect::<IndexSet<_>>().into_iter().cloned().collect()
}
