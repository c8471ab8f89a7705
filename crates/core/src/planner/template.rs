//! The `rules` planner: a template chosen by keywords, with no model.

use super::{
    IMPLEMENT, Request,
    keywords::{BROWSER, CONCERNS, Intent, VISUAL, intent},
    require_review, single,
};
use greenrail_types::{
    graph::{TaskKind, TaskSpec},
    ids::{RoleName, TaskId},
    keywords::Words,
};

/// A plan to implement, review or investigate, as the goal's words ask, within `limits.made_tasks`.
pub fn rules(request: &Request) -> Vec<TaskSpec> {
    match intent(request.goal) {
        Intent::Implement if !request.read_only => implement(request),
        Intent::Review => review(request),
        Intent::Implement | Intent::Investigate => investigate(request),
    }
}

fn implement(request: &Request) -> Vec<TaskSpec> {
    let Some(room) = request.limits.made_tasks.checked_sub(2) else { return single(request) };
    let words = Words::new(request.goal);
    let verifiers = [
        (
            "test",
            "tester",
            true,
            "Try the change as its user would, edge cases too, and report what works and what does not.",
        ),
        (
            "visual",
            "browser",
            VISUAL.are_in(&words),
            "Look at the changed screens, and report what looks wrong for the goal.",
        ),
        (
            "browser",
            "browser",
            BROWSER.are_in(&words),
            "Go through the changed flows in a browser, and report what fails.",
        ),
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

fn review(request: &Request) -> Vec<TaskSpec> {
    let mut tasks = Vec::from_iter((request.limits.made_tasks > 1).then(|| scout(request)));
    let review = request.task("review", TaskKind::Text, RoleName::reviewer(), request.goal);
    tasks.push(TaskSpec { context_from: ids(&tasks), ..review });
    tasks
}

fn investigate(request: &Request) -> Vec<TaskSpec> {
    let words = Words::new(request.goal);
    let mut tasks: Vec<TaskSpec> = CONCERNS
        .iter()
        .filter(|(_, _, keywords)| keywords.are_in(&words))
        .map(|(id, subject, _)| {
            let requirements = format!(
                "Investigate the goal only as far as it concerns {subject}. Report what you find, with files and lines."
            );
            request.task(&format!("scout-{id}"), TaskKind::Text, RoleName::scout(), requirements)
        })
        .take(request.limits.made_tasks.saturating_sub(1))
        .collect();
    // One scout's answer needs no synthesis.
    if tasks.len() < 2 {
        return vec![request.investigation()];
    }
    let requirements = "Combine the findings into one answer to the goal. Look up what they leave open or disagree on.";
    let synthesis = request.task("synthesis", TaskKind::Text, RoleName::scout(), requirements);
    tasks.push(TaskSpec { context_from: ids(&tasks), ..synthesis });
    tasks
}

fn scout(request: &Request) -> TaskSpec {
    let requirements = "Find the files, tests and conventions that matter for the goal, and report them briefly.";
    request.task("scout", TaskKind::Text, RoleName::scout(), requirements)
}

fn ids(tasks: &[TaskSpec]) -> Vec<TaskId> {
    tasks.iter().map(|task| task.id.clone()).collect()
}
