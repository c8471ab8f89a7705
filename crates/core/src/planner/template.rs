//! The `rules` planner: a template chosen by keywords, with no model.

use super::{
    IMPLEMENT, PlanRequest,
    keywords::{BROWSER, CONCERNS, Intent, VISUAL, intent},
    require_review, single,
};
use crate::task_text;
use greenrail_types::{
    graph::{TaskKind, TaskSpec},
    ids::{RoleName, TaskId},
    keywords::Words,
};

/// A plan to implement, review or investigate, as the goal's words ask, within `limits.made_tasks`.
pub fn rules(request: &PlanRequest) -> Vec<TaskSpec> {
    match intent(request.goal) {
        Intent::Implement if !request.read_only => implement(request),
        Intent::Review => review(request),
        Intent::Implement | Intent::Investigate => investigate(request),
    }
}

fn implement(request: &PlanRequest) -> Vec<TaskSpec> {
    let Some(room) = request.limits.made_tasks.checked_sub(2) else { return single(request) };
    let words = Words::new(request.goal);
    let verifiers = [
        ("test", "tester", true, task_text::TEST),
        ("visual", "browser", VISUAL.are_in(&words), task_text::VISUAL_TEST),
        ("browser", "browser", BROWSER.are_in(&words), task_text::BROWSER_TEST),
    ];
    let verifiers: Vec<TaskSpec> = verifiers
        .into_iter()
        .filter(|&(_, role, wanted, _)| wanted && request.roles.contains_key(&role.into()))
        .map(|(id, role, _, requirements)| request.task(id, TaskKind::Text, role.into(), requirements))
        .map(|task| TaskSpec { context_from: vec![IMPLEMENT.into()], ..task })
        .take(room.saturating_sub(1))
        .collect();
    let findings = ids(&verifiers);

    let mut tasks = Vec::from_iter((room > 0).then(|| scout(request)));
    tasks.push(TaskSpec { context_from: ids(&tasks), ..request.implementer(IMPLEMENT, request.goal) });
    tasks.extend(verifiers);
    require_review(&mut tasks, request);
    if let Some(review) = tasks.last_mut() {
        review.context_from = findings;
    }
    tasks
}

fn review(request: &PlanRequest) -> Vec<TaskSpec> {
    let mut tasks = Vec::from_iter((request.limits.made_tasks > 1).then(|| scout(request)));
    let review = request.task("review", TaskKind::Text, RoleName::reviewer(), request.goal);
    tasks.push(TaskSpec { context_from: ids(&tasks), ..review });
    tasks
}

fn investigate(request: &PlanRequest) -> Vec<TaskSpec> {
    let words = Words::new(request.goal);
    let mut tasks: Vec<TaskSpec> = CONCERNS
        .iter()
        .filter(|(_, _, keywords)| keywords.are_in(&words))
        .map(|(id, subject, _)| {
            let requirements = task_text::investigate(subject);
            request.task(&format!("scout-{id}"), TaskKind::Text, RoleName::scout(), requirements)
        })
        .take(request.limits.made_tasks.saturating_sub(1))
        .collect();
    // One scout's answer needs no synthesis.
    if tasks.len() < 2 {
        return vec![request.investigation()];
    }
    let requirements = task_text::SYNTHESIS;
    let synthesis = request.task("synthesis", TaskKind::Text, RoleName::scout(), requirements);
    tasks.push(TaskSpec { context_from: ids(&tasks), ..synthesis });
    tasks
}

fn scout(request: &PlanRequest) -> TaskSpec {
    let requirements = task_text::SCOUT;
    request.task("scout", TaskKind::Text, RoleName::scout(), requirements)
}

fn ids(tasks: &[TaskSpec]) -> Vec<TaskId> {
    tasks.iter().map(|task| task.id.clone()).collect()
}
