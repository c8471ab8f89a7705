//! Gives a ticket's acceptance criteria to a task of the plan.

use greenrail_types::{
    graph::TaskSpec,
    ids::{RoleName, TaskId},
    publication::Ticket,
};

/// The criteria are about the whole work, so they go to an implementer that comes after all the others, and may
/// change any file. A plan that only reads has them in its goal.
pub(crate) fn assign_criteria(ticket: &Ticket, tasks: &mut [TaskSpec]) {
    if ticket.acceptance.is_empty() {
        return;
    }
    let is_implementer = |task: &&TaskSpec| task.is_changeset() && task.role == RoleName::implementer();
    let mut chosen: Vec<_> = tasks.iter().filter(is_implementer).map(|task| task.id.clone()).collect();
    if chosen.is_empty() {
        chosen.extend(tasks.iter().filter(|task| task.is_changeset()).map(|task| task.id.clone()));
    }
    let is_last = |id: &&TaskId| !chosen.iter().any(|other| follows(tasks, other, id));
    let last = chosen.iter().rfind(is_last);
    let Some(task) = tasks.iter_mut().find(|task| Some(&task.id) == last) else { return };
    chosen.retain(|other| *other != task.id && !task.depends_on.contains(other));
    task.depends_on.append(&mut chosen);
    task.acceptance.splice(..0, ticket.acceptance.iter().cloned());
    task.owned_paths.clear();
}

/// Whether `later` waits for `earlier`, directly or not.
fn follows(tasks: &[TaskSpec], later: &TaskId, earlier: &TaskId) -> bool {
    let mut seen = Vec::new();
    let mut next = vec![later];
    while let Some(id) = next.pop() {
        for input in tasks.iter().filter(|task| task.id == *id).flat_map(TaskSpec::inputs) {
            if !seen.contains(&input) {
                seen.push(input);
                next.push(input);
            }
        }
    }
    seen.contains(&earlier)
}

#[cfg(test)]
mod tests {
    use super::*;
    use greenrail_types::{graph::TaskKind, ids::Tier};

    #[test]
    fn the_criteria_go_to_an_implementer_that_follows_all_others() {
        let task = |id: &str, after: &[&str]| TaskSpec {
            depends_on: after.iter().map(|id| TaskId::new(*id)).collect(),
            owned_paths: vec![id.into()],
            ..TaskSpec::new(id.into(), TaskKind::Changeset, RoleName::implementer(), Tier::balanced(), "")
        };
        let mut tasks = [task("a", &[]), task("b", &["c"]), task("c", &[])];
        assign_criteria(&Ticket { url: "URL".into(), acceptance: vec!["works".into()], was_closed: false }, &mut tasks);
        assert_eq!(tasks.each_ref().map(|task| task.acceptance.len()), [0, 1, 0]);
        assert_eq!((&tasks[1].depends_on[..], tasks[1].owned_paths.len()), (&["c".into(), "a".into()][..], 0));
    }
}
