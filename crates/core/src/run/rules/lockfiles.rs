//! A lockfile goes with its manifest: a task may change it, and a conflict in it is the package manager's to resolve.

use super::{cars, step::Step};
use crate::{
    cause::Failure,
    run::{event::Event, state::Task},
};
use greenrail_types::{check::PathSet, config::OnConflict, ids::TaskId, lockfile::Lockfile};

/// Whether `path` is the lockfile of a manifest that the task owns.
pub(super) fn goes_with_owned_manifest(task: &Task, owned: &PathSet, path: &str) -> bool {
    Lockfile::at(path).is_some_and(|lockfile| {
        lockfile.manifests_beside().any(|manifest| owned.contains(&manifest))
            || task.changed_paths().any(|changed| lockfile.follows_from(changed) && owned.contains(changed))
    })
}

/// Deals with a task whose work conflicts with the run branch in `paths`.
///
/// A change to a lockfile alone, such as an upgrade, would be lost if the lockfile were made anew. That is left to the
/// agent, like every other conflict.
pub(super) fn resolve_conflict(step: &mut Step, id: &TaskId, paths: Vec<String>) {
    let run = step.run();
    let can_be_made_anew = |task: &Task, path: &str| {
        Lockfile::at(path).is_some_and(|lockfile| task.changed_paths().any(|changed| lockfile.follows_from(changed)))
    };
    let is_for_package_manager = run.config().run.on_conflict == OnConflict::Correct
        && !paths.is_empty()
        && run
            .tasks()
            .get(id)
            .is_some_and(|task| task.merges().is_none() && paths.iter().all(|path| can_be_made_anew(task, path)));
    if is_for_package_manager {
        cars::withdraw(step, id);
        step.emit(Event::RelockDue { task: id.clone() });
    } else {
        cars::send_back(step, id, Failure::ConflictWithRunBranch { paths });
    }
}
