//! Which tasks are called next, and with what.

use super::{
    budget::{self, Payer, Room},
    conflicts, cooldowns, ladder, orders, reviews, rewind,
    routing::{self, Pick},
    sharing,
    step::Step,
};
use crate::{
    approval::Approval,
    brief::CommitRange,
    cause::{Failure, ModelChoice, ModelCooldown, Shortfall, Wait, WaitCause, WaitKind},
    job::{Call, Job},
    run::{
        event::Event,
        state::{CallRecord, Phase, Priority, Run, Task},
        task_kind::InternalTaskKind,
    },
    turns,
};
use greenrail_types::{
    ids::{ModelName, Oid, TaskId},
    money::Amount,
};

/// A new changeset does not see the work that waits for the train, so none starts while too many tasks wait.
/// The limit is four for each agent that may run at once, and never less than this.
const MIN_CANDIDATE_LIMIT: usize = 32;

/// Starts calls, in the order of their tasks' priority, while slots are free.
pub(super) fn start_calls(step: &mut Step) {
    let mut last = None;
    loop {
        let run = step.run();
        let running = run.jobs().calls().count();
        if running >= run.config().run.parallel {
            return;
        }
        let Some((priority, task)) = next_to_call(run, last) else { return };
        let id = task.id().clone();
        if sharing::is_full(step) {
            step.waits_for_others = true;
            return;
        }
        if let Some(route) = ladder::better_route(run, step.world.others, task) {
            step.emit(Event::Rerouted { task: id.clone(), route });
        }
        last = Some(priority);
        let run = step.run();
        let Some(task) = run.tasks().get(&id) else { return };
        let prompts = run.config().limits.prompts.max(task.counts.granted_prompts);
        if task.counts.prompts >= prompts {
            step.emit(Event::TaskFailed { task: id, failure: Failure::OutOfPrompts { prompts } });
            continue;
        }
        let (model, reason) = match routing::pick(step, task) {
            Some(Pick::Model { model, reason }) => (model, reason),
            Some(Pick::Wait(cooling)) => {
                hold_for_providers(step, id, cooling);
                continue;
            }
            // Every model is barred from this task. The failure that barred the last one is the reason.
            None => {
                let failure = task.failure.clone().unwrap_or(Failure::OutOfPrompts { prompts });
                step.emit(Event::TaskFailed { task: id, failure });
                continue;
            }
        };
        let reserve = budget::reserve(run.config(), &model, &task.tier());
        let payer = Payer::of_model(run.config(), &model);
        let room = budget::room(run, step.world.others, &id, payer, reserve);
        if let Room::Now { grant } = room {
            step.start_job(Job::Call(Box::new(new_call(run, task, model, reason, reserve, grant))));
            continue;
        }
        if matches!(room, Room::AfterOthers) {
            step.waits_for_others = true;
            return;
        }
        hold_for_cap(step, id, payer, reserve);
        if matches!(room, Room::AfterReclaimingGrants) {
            budget::reclaim_grants(step);
        }
        // Reserves are granted in order. Only when nothing runs may a cheaper task go first.
        if running > 0 {
            return;
        }
    }
}

/// Whether a task keeps its agent's workspace, and so its caches, for a later call. Work that waits for checks is saved,
/// and seldom goes back. So while more of it waits than agents may run, it leaves its workspaces to them.
pub fn needs_workspace(run: &Run, id: &TaskId) -> bool {
    let tasks = run.tasks();
    match tasks.get(id).map(|task| &task.phase) {
        Some(Phase::InHooks | Phase::Candidate { .. }) => {
            tasks.candidate_count() + tasks.in_hooks().count() <= run.config().run.parallel
        }
        _ => tasks.is_unsettled(id),
    }
}

/// Whether a task would be called now, but for money, providers and other runs.
pub(super) fn could_start_one(run: &Run) -> bool {
    run.jobs().calls().count() < run.config().run.parallel && next_to_call(run, None).is_some()
}

/// The next task after `last` that could be called now.
fn next_to_call(run: &Run, mut last: Option<Priority>) -> Option<(Priority, &Task)> {
    let tasks = run.tasks();
    let most_candidates = MIN_CANDIDATE_LIMIT.max(4 * run.config().run.parallel);
    let train_is_behind = !run.train().cars().is_empty() && tasks.candidate_count() >= most_candidates;
    loop {
        let (priority, task) =
            if train_is_behind { tasks.next_ready_except_new_changesets(last)? } else { tasks.next_ready(last)? };
        // Internal tasks come first, so no task after this one could start either.
        if !task.is_internal() && run.approvals().is_missing(Approval::Plan) {
            return None;
        }
        if can_start(run, task) {
            return Some((priority, task));
        }
        last = Some(priority);
    }
}

fn can_start(run: &Run, task: &Task) -> bool {
    if rewind::holds_back(run, task) {
        return false;
    }
    if task.is_review {
        return reviews::awaited_phases(run, task).into_iter().all(Phase::is_done_or_skipped);
    }
    run.tasks().inputs_are_done(task) && !conflicts::must_wait_to_resolve(run, task)
}

/// The commit that the workspace holds, and the change to merge onto it.
fn starting_point(run: &Run, task: &Task) -> (Oid, Option<CommitRange>) {
    if let Some(InternalTaskKind::Judge { patch, .. }) = &task.internal {
        return (patch.to.clone(), None);
    }
    match &task.attempt.work {
        Some(work) if !work.changes.is_empty() || task.merges().is_some() => {
            let base = if task.attempt.needs_rebase { run.head() } else { &work.base };
            (base.clone(), task.attempt.change())
        }
        _ => (run.head().clone(), orders::commits_to_merge(run, task)),
    }
}

pub(super) fn new_call(
    run: &Run,
    task: &Task,
    model: ModelName,
    reason: ModelChoice,
    reserve: Amount,
    grant: Amount,
) -> Call {
    let tier = task.tier();
    let subject = task.subject().name();
    let (base, carry) = starting_point(run, task);
    // A session is continued only with the same model, and only if there is something new to tell it.
    let session = match &task.attempt.session {
        Some((owner, session)) if *owner == model && !task.feedback.undelivered().is_empty() => Some(session.clone()),
        _ => None,
    };
    Call {
        task: task.id().clone(),
        role: task.spec.role.clone(),
        effort: routing::effort(run, task, &model),
        limits: turns::limits(&run.config().turns, &task.spec, &tier),
        number: run.ledger().next_call_number(&subject, &task.spec.role),
        save_as: task.spec.is_changeset().then(|| orders::next_saved_ref(run, task)),
        subject,
        session,
        model,
        tier,
        reason,
        base,
        carry,
        reserve,
        grant,
    }
}

/// Tasks that are held for the same kind of cause share one wait, which shows the first task's cause.
fn hold(step: &mut Step, task: TaskId, wait: Wait) {
    match step.held.iter_mut().find(|held| held.kind() == wait.kind()) {
        Some(held) => {
            held.tasks.push(task);
            held.until = held.until.into_iter().chain(wait.until).min();
            held.short |= wait.short;
        }
        None => step.held.push(Wait { tasks: vec![task], ..wait }),
    }
}

fn hold_for_providers(step: &mut Step, task: TaskId, cooling: Vec<ModelCooldown>) {
    let short = cooling.iter().any(|cooldown| cooldowns::is_short(step, cooldown));
    let until = cooling.iter().filter_map(|cooldown| cooldown.until).min();
    let cause = WaitCause::Providers { task: task.clone(), cooldowns: cooling, ends_soon: short };
    hold(step, task, Wait { until, short, ..Wait::new(cause) });
}

fn hold_for_cap(step: &mut Step, task: TaskId, payer: Payer, reserve: Amount) {
    if let Some(held) = step.held.iter_mut().find(|held| held.kind() == WaitKind::Budget) {
        return held.tasks.push(task);
    }
    let run = step.run();
    let mut shortfall = Shortfall {
        of_tokens: budget::is_short_of_tokens(run, &task),
        cap: payer.cap(run.config()),
        spent: budget::spent(run),
        assumed: run.ledger().records().map(CallRecord::assumed).sum(),
        held_for_lost_workers: budget::held_for_lost_calls(run),
        held_for_review: budget::held_for_review(run, &task),
        needed: reserve,
        of_backlog: false,
    };
    if let Some(cap) = budget::shared_cap(run, payer)
        && budget::fits_own_caps(run, &task, payer, reserve)
    {
        shortfall.of_backlog = true;
        shortfall.cap.cost = cap;
        shortfall.spent.cost = shortfall.spent.cost + step.world.others.needed();
    }
    hold(step, task.clone(), Wait::new(WaitCause::Cap { task, shortfall }));
}
