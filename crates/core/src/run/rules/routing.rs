//! Which model is called, and where a task goes after a failure.

use super::Step;
use crate::{
    brief::Feedback,
    failure::{Failure, FailureClass, Fault},
    run::{Duty, Event, Origin, Route, Skip, state::Run, task::Task},
};
use greenrail_types::{
    config::{Effort, OnConflict},
    graph::{Risk, TaskSpec},
    ids::{ModelName, TaskId, Tier},
};

pub(super) enum Pick {
    Model {
        model: ModelName,
        reason: String,
    },
    /// These candidates are being skipped: all of them, or those up to one that is worth waiting for.
    Wait(Vec<Skip>),
}

/// The tier of a task's first call.
pub(in crate::run) fn first_tier(task: &TaskSpec) -> Tier {
    if task.risk == Risk::Critical && task.is_changeset() { Tier::frontier() } else { task.tier.clone() }
}

impl Run {
    pub(crate) fn route(&self, task: &Task) -> Route {
        task.route.clone().unwrap_or_else(|| {
            let tier = first_tier(&task.spec);
            let reason = match &task.origin {
                Origin::Fix => "a fix after a red final gate",
                _ if tier != task.spec.tier => "critical risk",
                _ => "the task's own tier",
            };
            let model = task.session.as_ref().map(|(model, _)| model.clone());
            Route { tier, model, corrected: false, tried: Vec::new(), barred: Vec::new(), reason: reason.into() }
        })
    }

    /// The models of a tier that the task may still call, the one to stay with first.
    pub(super) fn candidates<'a>(&'a self, route: &Route, tier: &Tier) -> Vec<&'a ModelName> {
        let tiers = &self.config().tiers;
        // A reloaded configuration may have lost a tier that the user named.
        let listed = tiers.get(tier).or_else(|| tiers.get(&Tier::frontier())).into_iter().flatten();
        let mut candidates: Vec<_> = listed.filter(|model| !route.barred.contains(model)).collect();
        candidates.sort_by_key(|model| route.model.as_ref() != Some(model));
        candidates
    }

    /// The nearest tier above that has a candidate.
    fn next_tier(&self, task: &Task, route: &Route) -> Option<Tier> {
        let ladder = self.spec.roles.get(&task.spec.role).map(|role| &role.ladder[..]).unwrap_or_default();
        let above: Vec<_> = match ladder.iter().position(|tier| *tier == route.tier) {
            Some(rung) => ladder[rung + 1..].to_vec(),
            None => std::iter::successors(route.tier.above(), Tier::above)
                .filter(|tier| ladder.is_empty() || ladder.contains(tier))
                .collect(),
        };
        above.into_iter().find(|tier| !self.candidates(route, tier).is_empty())
    }

    pub(super) fn effort(&self, task: &Task, model: &ModelName) -> Effort {
        let hard = task.spec.risk == Risk::Critical && (task.spec.is_changeset() || task.is_review);
        let usual = if task.spec.is_changeset() { Effort::High } else { Effort::Medium };
        let by_role = self.spec.roles.get(&task.spec.role).and_then(|role| role.effort).unwrap_or(usual);
        let by_work =
            if hard || task.attempts >= 2 || task.origin == Origin::Fix { by_role.max(Effort::High) } else { by_role };
        self.config().models.get(model).and_then(|model| model.effort).unwrap_or(by_work)
    }

    pub(crate) fn allowed_attempts(&self, task: &Task) -> u32 {
        match task.duty {
            Some(Duty::Shape) => 1,
            Some(Duty::Plan) => 2,
            _ if task.allowance > 0 => task.allowance.max(self.config().run.attempts),
            _ => self.config().run.attempts,
        }
    }
}

impl Step<'_> {
    /// `None` if the task has no candidate at all.
    pub(super) fn pick(&self, task: &Task) -> Option<Pick> {
        let route = self.run.route(task);
        let mut skipped = Vec::new();
        for model in self.run.candidates(&route, &route.tier) {
            match self.skip_of(model) {
                Some(skip) => {
                    skipped.push(skip.clone());
                    // Another model would start without the session and its cache, and may cost more.
                    if self.is_short(skip) && skip.class != FailureClass::Quota {
                        break;
                    }
                }
                None => {
                    let passed_over: String =
                        skipped.iter().map(|skip| format!("; {} is skipped ({})", skip.key, skip.class)).collect();
                    let reason = format!("{}: {}{passed_over}", route.tier, route.reason);
                    return Some(Pick::Model { model: model.clone(), reason });
                }
            }
        }
        (!skipped.is_empty()).then_some(Pick::Wait(skipped))
    }

    /// Records a failure of the task's latest call or of its work, and sends the task where the failure table says.
    /// `rebase` is for failures on the run branch's tip, which the agent must see to mend them.
    pub(super) fn fail_attempt(&mut self, id: &TaskId, failure: Failure, rebase: bool) {
        let Some(task) = self.run.tasks.get(id) else { return };
        let config = self.run.config();
        let fault = failure.class.fault();
        let conflict = failure.class == FailureClass::Conflict;
        let free = conflict && task.conflicts < config.limits.free_conflicts;
        let counted = matches!(fault, Fault::Work | Fault::Protocol) && !free && !task.by_hand;
        #[cfg(test)]
        let counted =
            counted && !(failure.class == FailureClass::Crashed && super::planted::Bug::AttemptsUncounted.is_planted());
        let exhausted = task.attempts + u32::from(counted) >= self.run.allowed_attempts(task);
        let is_final =
            task.by_hand || (counted && exhausted) || (conflict && config.run.on_conflict == OnConflict::Fail);
        let route = match fault {
            Fault::Work if free => Some(Route {
                model: task.model.clone(),
                reason: "a conflict to resolve".into(),
                ..self.run.route(task)
            }),
            Fault::Work => Some(self.after_wrong_work(task, failure.class)),
            Fault::Protocol => self.after_broken_contract(task, failure.class),
            Fault::Provider | Fault::Circumstance => {
                return self.emit(Event::AttemptFailed { task: id.clone(), failure, counted, rebase });
            }
        };
        self.emit(Event::AttemptFailed { task: id.clone(), failure: failure.clone(), counted, rebase });
        self.emit(Event::Told { task: id.clone(), feedback: Feedback::Correction(failure.clone()) });
        match route {
            Some(route) if !is_final => self.emit(Event::Rerouted { task: id.clone(), route }),
            _ => self.emit(Event::TaskFailed { task: id.clone(), failure }),
        }
    }

    fn after_wrong_work(&self, task: &Task, class: FailureClass) -> Route {
        let route = self.run.route(task);
        match self.run.next_tier(task, &route).filter(|_| route.corrected) {
            Some(tier) => climb(route, tier, class),
            None => Route {
                model: task.model.clone(),
                corrected: true,
                reason: format!("a correction after {class}"),
                ..route
            },
        }
    }

    /// `None` when every candidate is barred.
    fn after_broken_contract(&self, task: &Task, class: FailureClass) -> Option<Route> {
        let mut route = self.run.route(task);
        let model = task.model.clone()?;
        // An invalid plan is the one breach that the same model is asked to correct.
        if task.duty == Some(Duty::Plan) && class == FailureClass::MalformedResult {
            return Some(Route { model: Some(model), reason: "a correction of an invalid plan".into(), ..route });
        }
        route.reason = format!("{model} is barred after {class}");
        route.tried.push(model.clone());
        route.barred.push(model);
        route.model = None;
        route.corrected = false;
        let has_candidate = !self.run.candidates(&route, &route.tier).is_empty();
        if has_candidate && route.tried.len() < self.run.config().limits.candidates_per_tier {
            return Some(route);
        }
        match self.run.next_tier(task, &route) {
            Some(tier) => Some(climb(route, tier, class)),
            None => has_candidate.then_some(route),
        }
    }
}

fn climb(route: Route, tier: Tier, class: FailureClass) -> Route {
    let reason = format!("escalated from {} after {class}", route.tier);
    Route { tier, model: None, corrected: false, tried: Vec::new(), barred: route.barred, reason }
}
