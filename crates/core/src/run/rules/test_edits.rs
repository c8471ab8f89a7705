//! Whose changes to tests stand, and which tests have to be put back to judge a later tree.

use crate::{
    brief::PASS,
    job::Restore,
    run::{
        state::{Run, Task},
        task_kind::{InternalTaskKind, JudgeKind, Subject},
    },
};
use greenrail_types::ids::{Oid, TaskId};
use indexmap::IndexMap;
use std::collections::HashSet;

pub fn may_edit_tests(run: &Run, task: &Task) -> bool {
    run.spec().options.may_edit_tests || task.spec.may_edit_tests || task.is_users_own()
}

/// Whether the task may change which tests run. A merge that an agent has made may have lost them in either way: on the
/// other side, or by its own edit. Only a reviewer can tell.
pub(super) fn may_lose_tests(run: &Run, task: &Task) -> bool {
    may_edit_tests(run, task) || (task.merges().is_some() && task.attempt.by_hand)
}

/// Whether the tests as this finished task left them are what later work is held to. A merge brings other people's.
pub(super) fn stand(run: &Run, task: &Task) -> bool {
    may_edit_tests(run, task) || task.merges().is_some() || is_reviewed(run, task.id())
}

/// Only a review after the task's last call counts, since that call may have changed the edits.
fn is_reviewed(run: &Run, id: &TaskId) -> bool {
    let last_call = run.ledger().last_call_of(id);
    let subject = Subject::Task(id.clone());
    run.gate().judges_of(&subject).filter_map(|(_, judge)| run.tasks().get(judge)).any(|judge| {
        matches!(judge.internal, Some(InternalTaskKind::Judge { kind: JudgeKind::Tampering { .. }, .. }))
            && judge.output.as_deref() == Some(PASS)
            && run.ledger().last_call_of(judge.id()) > last_call
    })
}

/// What to put back of the edits of these tasks, which are on the run branch. Each file goes back to how it was before
/// its first edit that does not stand. Files that go back to the same commit share a round of checks.
pub(super) fn to_put_back(run: &Run, tasks: &[TaskId]) -> Vec<Restore> {
    let guarded: HashSet<_> = tasks.iter().collect();
    let mut sources: IndexMap<&str, &Oid> = IndexMap::new();
    let mut touched = HashSet::new();
    let mut has_merge = false;
    for task in run.tasks().with_ids(run.train().merged_tasks()) {
        let Some(work) = &task.attempt.work else { continue };
        // A merge does not list the files that it brings in, so the base's versions may be out of date after it.
        has_merge |= task.merges().is_some();
        if !work.edited_tests.is_empty() && guarded.contains(task.id()) && !stand(run, task) {
            for path in &work.edited_tests {
                let is_as_on_base = !has_merge && !touched.contains(path.as_str());
                sources.entry(path).or_insert(if is_as_on_base { &run.spec().base } else { &work.base });
            }
        } else if task.changed_paths().any(|path| sources.contains_key(path)) && stand(run, task) {
            let changed: HashSet<_> = task.changed_paths().collect();
            sources.retain(|path, _| !changed.contains(path));
        }
        touched.extend(task.changed_paths());
    }
    let mut rounds: IndexMap<&Oid, Vec<String>> = IndexMap::new();
    for (path, from) in sources {
        rounds.entry(from).or_default().push(path.to_owned());
    }
    rounds.into_iter().map(|(from, paths)| Restore { from: from.clone(), paths }).collect()
}
