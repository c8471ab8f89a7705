//! A new configuration for a run that exists, and what has to be proved again under it.

use super::{budget, cars, checks, gate, guards, landing, proof, step::Step};
use crate::{
    cause::Refused,
    run::{
        event::Event,
        state::{DeliveryEnd, Run},
    },
};
use greenrail_types::{config::Config, ids::TaskId, role::Roles, snapshot::Inspected};
use std::collections::HashSet;

pub(super) fn reload(step: &mut Step, config: Box<Config>, roles: Roles) -> Result<(), Refused> {
    let run = step.run();
    guards::require_no_moving_branch(run)?;
    require_nothing_in_use_is_gone(run, &config, &roles)?;
    let needs_more_proof = proof::is_required_under(run, &config) && !proof::requires_proof(run);
    let voids_proof = needs_more_proof || !run.config().has_same_checks_and_setup(&config);
    // The new configuration may have fixed a sign-in or a model's name. It cannot have refilled a quota.
    let own_cooldowns = run.cooldowns().all().iter().filter(|cooldown| !cooldown.is_shared());
    let keys = own_cooldowns.map(|cooldown| cooldown.key.clone()).collect();
    step.emit(Event::RulesChanged { config, roles, voids_proof });
    let run = step.run();
    if !run.spec().options.unchecked
        && let Some(task) = run.tasks().changesets().find(|task| !checks::is_checked(run, &task.spec))
    {
        return Err(Refused::TaskWouldBeUnchecked { task: task.id().clone() });
    }
    step.emit(Event::CooldownsLifted { keys });
    budget::reclaim_grants(step);
    if voids_proof {
        prove_again(step);
    }
    Ok(())
}

fn require_nothing_in_use_is_gone(run: &Run, config: &Config, roles: &Roles) -> Result<(), Refused> {
    for (.., call) in run.jobs().calls() {
        let old = run.config().models.get(&call.model);
        let new = config.models.get(&call.model);
        if new.is_none_or(|new| old.is_some_and(|old| old.agent != new.agent)) {
            return Err(Refused::ModelIsInUse { task: call.task.clone(), model: call.model.clone() });
        }
    }
    match run.tasks().all().find(|task| !roles.contains_key(&task.spec.role)) {
        Some(task) => Err(Refused::RoleIsInUse { task: task.id().clone(), role: task.spec.role.clone() }),
        None => Ok(()),
    }
}

/// Takes in what the tamper guard finds in the tasks' saved work under the new configuration, as far as that is new.
pub(super) fn reinspect(step: &mut Step, found: Vec<(TaskId, Inspected)>) {
    let mut has_news = false;
    for (id, mut found) in found {
        let Some(task) = step.run().tasks().get(&id) else { continue };
        let Some(work) = &task.attempt.work else { continue };
        let suspect: HashSet<_> = work.suspicions.iter().map(|suspicion| &suspicion.path).collect();
        let edited: HashSet<_> = work.edited_tests.iter().collect();
        found.suspicions.retain(|new| !suspect.contains(&new.path));
        found.edited_tests.retain(|path| !suspect.contains(path) && !edited.contains(path));
        if found == Inspected::default() {
            continue;
        }
        let is_late = cars::is_past_recall(step.run(), task);
        // Its car may have been formed without a merge, and so without the patch id that keeps a reviewer's verdict.
        if !is_late {
            cars::withdraw(step, &id);
        }
        step.emit(Event::WorkReinspected { task: id, found, is_late });
        has_news = true;
    }
    if has_news {
        prove_again(step);
    }
}

/// What passed under the old rules no longer counts. If all of it has landed, that matters only after an undo.
fn prove_again(step: &mut Step) {
    let run = step.run();
    let last_delivery = run.delivery().last_delivery();
    if run.gate().has_passed() && last_delivery == Some(DeliveryEnd::Landed) {
        return;
    }
    // An aborted run, or one that has landed in part, stays idle if it has no gate to pass again.
    let goes_on = run.gate().has_passed() || (last_delivery.is_none() && !run.lifecycle().is_aborted());
    step.emit(Event::VerdictsForgotten { tree: Some(run.spec().base_tree.clone()) });
    step.emit(Event::VerdictsForgotten { tree: None });
    if goes_on {
        gate::reopen(step);
        landing::restart(step);
        guards::continue_run(step);
    } else {
        step.emit(Event::VerdictsForgotten { tree: Some(step.run().train().head_tree().clone()) });
    }
}
