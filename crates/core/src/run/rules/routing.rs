//! Which model is called, and where a task goes after a failure.

use super::{cooldowns, step::Step};
use crate::{
    brief::Feedback,
    cause::{Failure, FailureClass, Fault, ModelChoice, ModelCooldown, PassedOver, Problem, RefusalKind, RouteReason},
    run::{
        event::Event,
        state::{Run, Task},
        task_kind::{InternalTaskKind, Origin, Route},
    },
};
use greenrail_types::{
    config::{Effort, OnConflict, Routing},
    graph::{Risk, TaskSpec},
    ids::{JobId, ModelName, RoleName, TaskId, Tier},
};

pub(super) enum Pick {
    Model {
        model: ModelName,
        reason: ModelChoice,
    },
    /// These models are cooling down: all of the task's, or those up to one that is worth waiting for.
    Wait(Vec<ModelCooldown>),
}

pub(super) fn tier_of_role(run: &Run, role: &RoleName) -> Tier {
    run.spec().roles.get(role).map_or_else(Tier::balanced, |role| role.tier.clone())
}

/// The models of a tier that a task on this route may still call. The one to stay with comes first.
pub(super) fn callable_models<'a>(run: &'a Run, route: &Route, tier: &Tier) -> Vec<&'a ModelName> {
    let tiers = &run.config().tiers;
    // A reloaded configuration may have lost a tier that the user named.
    let listed = tiers.get(tier).or_else(|| tiers.get(&Tier::frontier())).into_iter().flatten();
    let mut models: Vec<_> = listed.filter(|model| !route.barred.contains(model)).collect();
    models.sort_by_key(|model| route.model.as_ref() != Some(model));
    models
}

/// The tiers that a task may climb from `from`, in order.
pub(super) fn tiers_above(run: &Run, task: &TaskSpec, from: &Tier) -> Vec<Tier> {
    let ladder = run.spec().roles.get(&task.role).map(|role| &role.ladder[..]).unwrap_or_default();
    match ladder.iter().position(|tier| tier == from) {
        Some(position) => ladder[position + 1..].to_vec(),
        None => std::iter::successors(from.above(), Tier::above)
            .filter(|tier| ladder.is_empty() || ladder.contains(tier))
            .collect(),
    }
}

/// The nearest tier above that has a model which the task may call.
fn next_tier(run: &Run, task: &Task, route: &Route) -> Option<Tier> {
    tiers_above(run, &task.spec, &route.tier).into_iter().find(|tier| !callable_models(run, route, tier).is_empty())
}

/// The effort of the task's role.
pub(super) fn usual_effort(run: &Run, task: &TaskSpec) -> Effort {
    let usual = if task.is_changeset() { Effort::High } else { Effort::Medium };
    run.spec().roles.get(&task.role).and_then(|role| role.effort).unwrap_or(usual)
}

/// A model's own setting comes first. Otherwise the role's is used, and raised for work that has proved or is said to be
/// hard.
pub(super) fn effort(run: &Run, task: &Task, model: &ModelName) -> Effort {
    if let Some(effort) = run.config().models.get(model).and_then(|model| model.effort) {
        return effort;
    }
    let of_role = usual_effort(run, &task.spec);
    let is_critical = task.spec.risk == Risk::Critical && (task.spec.is_changeset() || task.is_review);
    let is_hard = is_critical || task.counts.failed_attempts >= 2 || task.origin == Origin::Fix;
    if is_hard { of_role.max(Effort::High) } else { of_role }
}

pub(super) fn allowed_attempts(run: &Run, task: &Task) -> u32 {
    match task.internal {
        Some(InternalTaskKind::Shape) => 1,
        Some(InternalTaskKind::Plan) => 2,
        Some(InternalTaskKind::Judge { .. }) | None => task.counts.granted_attempts.max(run.config().run.attempts),
    }
}

/// The model for the task's next call. `None` if it has none that it may call.
pub(super) fn pick(step: &Step, task: &Task) -> Option<Pick> {
    let route = task.route();
    let mut cooling: Vec<ModelCooldown> = Vec::new();
    for model in callable_models(step.run(), &route, &route.tier) {
        let Some(cooldown) = cooldowns::current(step, model) else {
            let passed_over = cooling.into_iter().map(|it| PassedOver { key: it.key, kind: it.kind }).collect();
            let reason = ModelChoice::Routed { tier: route.tier, reason: route.reason, passed_over };
            return Some(Pick::Model { model: model.clone(), reason });
        };
        cooling.push(cooldown.clone());
        // A short wait is cheaper than another model, which would start without the session and its cache.
        if cooldowns::is_short(step, cooldown) && cooldown.kind != RefusalKind::Quota {
            break;
        }
    }
    if cooling.is_empty() { None } else { Some(Pick::Wait(cooling)) }
}

/// What the task's next call starts from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NextBase {
    /// The commit that its work was made on.
    Same,
    /// The run branch's tip. The work failed there, and the agent has to see that to fix it.
    RunBranchTip,
}

/// No call is to blame for a broken machine, or for work that the user submitted.
pub(super) fn call_to_blame(run: &Run, task: &Task, failure: &Failure) -> Option<JobId> {
    if task.attempt.by_hand || failure.class() == FailureClass::Environment {
        return None;
    }
    run.ledger().last_call_of(task.id())
}

/// Records a failure of the task's latest call or of its work. The task then gets a correction, goes to another model or
/// tier, or fails for good.
pub(super) fn fail_attempt(step: &mut Step, id: &TaskId, failure: Failure, next_base: NextBase) {
    let run = step.run();
    let Some(task) = run.tasks().get(id) else { return };
    let class = failure.class();
    let is_conflict = class == FailureClass::Conflict;
    let is_free_conflict = is_conflict && task.counts.conflicts < run.config().limits.free_conflicts;
    // Asking for a test is no correction of wrong work.
    let is_free = is_free_conflict || class == FailureClass::Unproven;
    let counted = matches!(class.fault(), Fault::Work | Fault::Protocol) && !is_free && !task.attempt.by_hand;
    let attempt_failed = Event::AttemptFailed {
        task: id.clone(),
        failure: failure.clone(),
        counted,
        rebase: next_base == NextBase::RunBranchTip,
        blamed_call: call_to_blame(run, task, &failure),
    };
    let route = match class.fault() {
        Fault::Work if is_free => {
            let reason =
                if is_conflict { RouteReason::ConflictToResolve } else { RouteReason::Correction { after: class } };
            Some(Route { model: task.attempt.model.clone(), reason, ..task.route() })
        }
        Fault::Work => Some(after_wrong_work(run, task, class)),
        Fault::Protocol => after_wrong_form(run, task, class),
        Fault::Provider | Fault::Circumstance => return step.emit(attempt_failed),
    };
    let is_final = task.attempt.by_hand
        || (counted && task.counts.failed_attempts + 1 >= allowed_attempts(run, task))
        || (is_conflict && run.config().run.on_conflict == OnConflict::Fail);
    step.emit(attempt_failed);
    step.emit(Event::FeedbackQueued { task: id.clone(), feedback: Feedback::Correction(failure.clone()) });
    match route {
        Some(route) if !is_final => step.emit(Event::Rerouted { task: id.clone(), route }),
        _ => step.emit(Event::TaskFailed { task: id.clone(), failure }),
    }
}

/// Blocks the run for a problem that kept a task's call from working.
pub(super) fn block_for(step: &mut Step, id: &TaskId, problem: Problem) {
    fail_attempt(step, id, Failure::Environment { problem: problem.clone() }, NextBase::Same);
    step.block(problem);
}

/// Whether the store's record chooses among the task's models, just before each attempt.
pub(super) fn is_learned(run: &Run, task: &TaskSpec, route: &Route) -> bool {
    let tiers = tiers_above(run, task, &route.tier);
    let mut models = tiers.iter().chain([&route.tier]).flat_map(|tier| callable_models(run, route, tier));
    let has_choice = models.next().is_some_and(|first| models.any(|other| other != first));
    run.config().run.routing == Routing::Learned && task.is_changeset() && has_choice
}

/// Each tier gets one correction. After that the task moves up, if there is a tier above.
fn after_wrong_work(run: &Run, task: &Task, class: FailureClass) -> Route {
    let route = task.route();
    if route.corrected
        && !is_learned(run, &task.spec, &route)
        && let Some(tier) = next_tier(run, task, &route)
    {
        return escalate(route, tier, class);
    }
    Route {
        model: task.attempt.model.clone(),
        corrected: true,
        reason: RouteReason::Correction { after: class },
        ..route
    }
}

/// A model that did not answer in the form that was asked for is barred. `None` when every model is.
fn after_wrong_form(run: &Run, task: &Task, class: FailureClass) -> Option<Route> {
    let mut route = task.route();
    let model = task.attempt.model.clone()?;
    // The exception is an invalid plan, which the same model is asked to correct.
    if task.internal == Some(InternalTaskKind::Plan) && class == FailureClass::MalformedResult {
        return Some(Route { model: Some(model), reason: RouteReason::CorrectionOfPlan, ..route });
    }
    route.reason = RouteReason::ModelBarred { model: model.clone(), after: class };
    route.tried.push(model.clone());
    route.barred.push(model);
    route.model = None;
    route.corrected = false;
    let has_other_model = !callable_models(run, &route, &route.tier).is_empty();
    if has_other_model && route.tried.len() < run.config().limits.candidates_per_tier {
        return Some(route);
    }
    match next_tier(run, task, &route) {
        Some(tier) => Some(escalate(route, tier, class)),
        None => has_other_model.then_some(route),
    }
}

fn escalate(route: Route, tier: Tier, class: FailureClass) -> Route {
    let reason = RouteReason::Escalated { from: route.tier, after: class };
    Route { tier, model: None, corrected: false, tried: Vec::new(), barred: route.barred, reason }
}
