//! Keeps a run under its caps on money and tokens.
//!
//! A call starts only if its *reserve*, what it is expected to take, fits under the cap. Its supervisor gets a *grant*,
//! and pauses the agent when that is spent. A running call holds the most that it could spend without asking: the
//! largest of its grant, the grant that its supervisor last acknowledged, and what it has used. Grants are made only
//! from what nobody holds. So the cap is passed by at most the one usage report that takes each call over its grant.

use super::{
    proof_reviews, routing,
    step::{Share, Step},
};
use crate::{
    cause::{AgentProgram, Crash, ProcessExit, WaitKind},
    job::{Call, CallEnd, CallOutcome, Reading},
    run::{
        event::Event,
        state::{OpenJob, Run, Task},
        task_kind::{InternalTaskKind, JudgeKind},
    },
};
use greenrail_types::{
    config::{Config, Credential},
    graph::TaskSpec,
    ids::{JobId, ModelName, RoleName, TaskId, Tier},
    money::{Amount, Money, Usage},
};

/// Where a grant cannot be taken back, a share is granted in this many parts. A worker that is lost takes its grants
/// with it, and no run of a backlog can lower another's.
const SMALL_PARTS: u64 = 4;
/// Money or tokens on which there is no cap.
const NO_CAP: u64 = u64::MAX;

/// Who pays for a call. What a subscription pays for counts against the cap on money only if the user has set one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Payer {
    User,
    Subscription,
}

impl Payer {
    pub(super) fn of_model(config: &Config, model: &ModelName) -> Self {
        if *config.credential_of(model) == Credential::Subscription { Self::Subscription } else { Self::User }
    }

    fn of_call(run: &Run, id: JobId) -> Self {
        if run.ledger().call(id).is_some_and(|record| record.subscription) { Self::Subscription } else { Self::User }
    }

    fn is_outside_cap(self, config: &Config) -> bool {
        self == Self::Subscription && !config.run.max_cost_is_set
    }

    /// The part of an amount that counts against the caps.
    pub(super) fn counted(self, config: &Config, amount: Amount) -> Amount {
        if self.is_outside_cap(config) { Amount { cost: Money::ZERO, ..amount } } else { amount }
    }

    /// The caps that bind one call.
    pub(super) fn cap(self, config: &Config) -> Amount {
        Amount {
            cost: if self.is_outside_cap(config) { Amount::UNLIMITED.cost } else { config.run.max_cost },
            tokens: config.run.max_tokens.unwrap_or(NO_CAP),
        }
    }
}

/// What these tasks would take if each needed one call of its first model, and its judgment one more. Money that the
/// cap does not bind is left out.
pub(super) fn projected_cost<'a>(config: &Config, tasks: impl IntoIterator<Item = &'a TaskSpec>) -> Amount {
    let of_task = |task: &TaskSpec| {
        let judgment = task.judgment.as_ref().map_or(Amount::ZERO, |judgment| first_reserve(config, &judgment.tier));
        first_reserve(config, &task.first_tier()) + judgment
    };
    tasks.into_iter().map(of_task).sum()
}

/// What a call of the tier's first model would reserve under the caps.
fn first_reserve(config: &Config, tier: &Tier) -> Amount {
    match config.tiers.get(tier).and_then(|models| models.first()) {
        Some(model) => Payer::of_model(config, model).counted(config, reserve(config, model, tier)),
        None => Amount::ZERO,
    }
}

pub(super) fn reserve(config: &Config, model: &ModelName, tier: &Tier) -> Amount {
    let usual = match tier.as_str() {
        "fast" => config.reserves.fast,
        "frontier" => config.reserves.frontier,
        _ => config.reserves.balanced,
    };
    let cost = config.models.get(model).and_then(|model| model.reserve.or(model.price.map(|_| usual.cost)));
    Amount { cost: cost.unwrap_or_default(), tokens: usual.tokens }
}

/// What the ended calls count against the caps.
pub fn spent(run: &Run) -> Amount {
    run.ledger().paid() + Payer::Subscription.counted(run.config(), run.ledger().subscribed())
}

/// What the calls of lost workers may still spend, beyond what they were charged.
pub fn held_for_lost_calls(run: &Run) -> Amount {
    run.ledger().lost_calls().map(|(id, _)| unspent_grant_of_lost(run, id)).sum()
}

/// A grant that was made under no cap holds nothing. Otherwise a cap that is set later could never be met.
pub fn unspent_grant_of_lost(run: &Run, id: JobId) -> Amount {
    let Some((lost, record)) = run.ledger().lost_call(id).zip(run.ledger().call(id)) else { return Amount::ZERO };
    let left = |grant: u64, charged| if grant == NO_CAP { 0 } else { grant.saturating_sub(charged) };
    Payer::of_call(run, id).counted(run.config(), lost.call.grant.zip(record.charged, left))
}

/// The reserve that is set aside so that other tasks cannot use up the money for a required review. One reserve is
/// enough, since reviews can take turns with it. A `caller` that is itself a review may use it.
pub(super) fn held_for_review(run: &Run, caller: &TaskId) -> Amount {
    let is_review = |task: &Task| {
        // The final judgment takes the place of the review of unproven work.
        let is_for_proof = matches!(
            task.internal,
            Some(InternalTaskKind::Judge { kind: JudgeKind::Proof { .. } | JudgeKind::Final { .. }, .. })
        );
        task.is_review || is_for_proof
    };
    if run.tasks().get(caller).is_some_and(is_review) {
        return Amount::ZERO;
    }
    reserve_of_reviews(run)
}

pub(super) fn reserve_of_reviews(run: &Run) -> Amount {
    let reserves = run.tasks().tiers_of_pending_reviews().map(|tier| first_reserve(run.config(), tier));
    reserves.fold(held_for_proof_review(run), |most, reserve| most.zip(reserve, u64::max))
}

/// The reserve of the review that work without proof must have.
pub(super) fn held_for_proof_review(run: &Run) -> Amount {
    if proof_reviews::may_be_needed(run) {
        first_reserve(run.config(), &routing::tier_of_role(run, &RoleName::reviewer()))
    } else {
        Amount::ZERO
    }
}

fn used_by(run: &Run, id: JobId) -> Amount {
    run.ledger().call(id).map_or(Amount::ZERO, |record| record.charged)
}

/// What a running call needs whatever happens: its reserve, or more if it has used more.
fn need_of(run: &Run, id: JobId, call: &Call) -> Amount {
    call.reserve.zip(used_by(run, id), u64::max)
}

/// Sums an amount over the running calls, as far as it counts against the caps.
fn sum_of_running(run: &Run, amount: impl Fn(JobId, &OpenJob, &Call) -> Amount) -> Amount {
    let calls = run.jobs().calls();
    calls.map(|(id, open, call)| Payer::of_call(run, id).counted(run.config(), amount(id, open, call))).sum()
}

/// What the running calls count against the caps: what they have used, and what they need.
pub fn running_amounts(run: &Run) -> (Amount, Amount) {
    (sum_of_running(run, |id, _, _| used_by(run, id)), sum_of_running(run, |id, _, call| need_of(run, id, call)))
}

fn spent_or_set_aside(run: &Run, caller: &TaskId) -> Amount {
    spent(run) + held_for_lost_calls(run) + held_for_review(run, caller)
}

/// The most that a running call could spend without asking.
fn held_by(run: &Run, id: JobId, open: &OpenJob, call: &Call) -> Amount {
    need_of(run, id, call).zip(call.grant, u64::max).zip(open.acknowledged_grant, u64::max)
}

/// The money that one running call has used and that it holds, as far as it counts against the caps.
pub(super) fn used_and_held(run: &Run, id: JobId) -> (Money, Money) {
    let counted = |amount| Payer::of_call(run, id).counted(run.config(), amount).cost;
    let held = run.jobs().calls().find(|(other, ..)| *other == id).map(|(_, open, call)| held_by(run, id, open, call));
    (counted(used_by(run, id)), counted(held.unwrap_or(Amount::ZERO)))
}

/// Whether the call has spent its grant, and waits for more.
pub(super) fn is_paused(run: &Run, id: JobId) -> bool {
    run.jobs()
        .calls()
        .any(|(other, open, call)| other == id && !open.is_refused_more && !used_by(run, id).fits(call.grant))
}

pub(super) fn any_is_paused(run: &Run) -> bool {
    run.jobs().calls().any(|(id, ..)| is_paused(run, id))
}

/// What is out of `caller`'s reach now: all that running calls may spend without asking, too.
fn promised(run: &Run, caller: &TaskId) -> Amount {
    spent_or_set_aside(run, caller) + sum_of_running(run, |id, open, call| held_by(run, id, open, call))
}

/// What would be out of its reach even if running calls gave back all that they do not need.
fn needed(run: &Run, caller: &TaskId) -> Amount {
    spent_or_set_aside(run, caller) + sum_of_running(run, |id, _, call| need_of(run, id, call))
}

/// Whether the cap on tokens keeps a task's next call from starting. Every model of a tier reserves as many tokens.
pub fn is_short_of_tokens(run: &Run, id: &TaskId) -> bool {
    let reserve = run.tasks().get(id).map_or(Amount::ZERO, |task| first_reserve(run.config(), &task.tier()));
    run.config().run.max_tokens.is_some_and(|cap| (needed(run, id) + reserve).tokens > cap)
}

/// One call's fair share of what is left under `cap` once `taken` is gone.
///
/// A call that starts with `reserve` leaves as much for each call that may start beside it, so that none of those has
/// to wait for money to be taken back.
fn fair_share(run: &Run, cap: Amount, taken: Amount, reserve: Amount) -> Amount {
    let sharers = run.tasks().unsettled_count().min(run.config().run.parallel).max(1) as u64;
    let yet_to_start = sharers.saturating_sub(run.jobs().calls().count() as u64 + 1);
    let taken = taken.zip(reserve, |taken, reserve| taken.saturating_add(reserve.saturating_mul(yet_to_start)));
    let parts = match run.spec().options.shared {
        Some(shared) => SMALL_PARTS * shared.parallel as u64,
        None if run.config().run.on_workers => SMALL_PARTS * sharers,
        None => sharers,
    };
    cap.zip(taken, |cap, taken| if cap == NO_CAP { cap } else { cap.saturating_sub(taken) / parts })
}

/// Whether there is room for an amount under the caps.
pub(super) enum Room {
    Now {
        grant: Amount,
    },
    /// Once running calls have given back what they hold beyond their needs.
    AfterReclaimingGrants,
    /// Perhaps, once calls of the backlog's other runs have ended.
    AfterOthers,
    None,
}

/// The backlog's cap on what this payer pays for.
pub(super) fn shared_cap(run: &Run, payer: Payer) -> Option<Money> {
    if payer.is_outside_cap(run.config()) { None } else { run.spec().options.shared?.max_cost }
}

/// The caps of a run whose backlog's other runs take `others`. `None` if those alone are over the backlog's cap.
fn cap_beside(run: &Run, payer: Payer, others: Money) -> Option<Amount> {
    let own = payer.cap(run.config());
    let Some(shared) = shared_cap(run, payer) else { return Some(own) };
    Some(Amount { cost: own.cost.min(Money(shared.0.checked_sub(others.0)?)), ..own })
}

/// The money that `caller` could have once all running calls, here and in the backlog, have taken what they need.
pub(super) fn money_left(run: &Run, others: Share, caller: &TaskId, payer: Payer) -> Money {
    let cap = cap_beside(run, payer, others.needed()).unwrap_or_default();
    Money(cap.cost.0.saturating_sub(needed(run, caller).cost.0))
}

/// Whether the run's own caps would let `caller` have `extra`.
pub(super) fn fits_own_caps(run: &Run, caller: &TaskId, payer: Payer, extra: Amount) -> bool {
    (needed(run, caller) + extra).fits(payer.cap(run.config()))
}

/// Whether `caller` can have `extra` on top of all that is held, and if so, with what grant.
pub(super) fn room(run: &Run, others: Share, caller: &TaskId, payer: Payer, extra: Amount) -> Room {
    let cap = cap_beside(run, payer, others.held);
    let later_cap = cap_beside(run, payer, others.needed());
    let promised = promised(run, caller) + extra;
    let needed = needed(run, caller) + extra;
    if let Some(cap) = cap.filter(|cap| promised.fits(*cap)) {
        // The share is of what nobody needs, but it can be granted only as far as nobody has been promised it.
        let free = cap.zip(promised, |cap, promised| if cap == NO_CAP { cap } else { cap - promised });
        Room::Now { grant: extra + fair_share(run, cap, needed, extra).zip(free, u64::min) }
    } else if cap.is_some_and(|cap| needed.fits(cap)) {
        Room::AfterReclaimingGrants
    } else if later_cap.is_some_and(|cap| needed.fits(cap)) {
        Room::AfterOthers
    } else {
        Room::None
    }
}

/// The usage of an ended call. An outcome cannot lower what the call was already seen to use.
pub(super) fn final_usage(run: &Run, id: JobId, outcome: &CallOutcome) -> Usage {
    let seen = run.ledger().call(id).map(|record| record.usage).unwrap_or_default();
    if seen.reports > outcome.usage.reports { seen } else { outcome.usage }
}

/// What an ended call adds to the ledger. One that reached a model with a price, and reported nothing, costs its reserve.
pub(super) fn charge(run: &Run, id: JobId, call: &Call, outcome: &CallOutcome) -> Amount {
    let usage = final_usage(run, id, outcome);
    let model = run.config().models.get(&call.model);
    let is_priced = model.is_some_and(|model| model.price.is_some() || model.reserve.is_some());
    if usage.reports == 0 && is_priced && may_have_reached_a_model(outcome) { call.reserve } else { usage.amount() }
}

fn may_have_reached_a_model(outcome: &CallOutcome) -> bool {
    let has_files = outcome.snapshot.as_ref().is_some_and(|work| !work.changes.is_empty());
    let has_begun = outcome.turns > 0 || outcome.tool_calls > 0 || outcome.session.is_some();
    match &outcome.end {
        CallEnd::Refused(_) | CallEnd::SessionLost => false,
        // A shell gives these codes for a program that it cannot find or cannot run.
        CallEnd::Crashed { crash: Crash::Exited { exit: ProcessExit::Code(126 | 127), .. } } => has_begun || has_files,
        // Every other kind of agent names its session before it calls a model.
        CallEnd::Crashed { crash: Crash::Exited { agent, .. } } => has_begun || *agent == AgentProgram::Command,
        _ => true,
    }
}

pub(super) fn meter(step: &mut Step, id: JobId, reading: Reading) {
    let run = step.run();
    let Some((open, known)) = run.jobs().get(id).zip(run.ledger().call(id)) else { return };
    // A coordinator that takes over a running call is sent its readings again from the start.
    let is_old = reading.usage.reports < known.usage.reports;
    if !is_old && (reading.usage != known.usage || reading.grant != open.acknowledged_grant) {
        step.emit(Event::Metered { id, reading });
    }
}

/// The calls whose grant may be changed. Only one change is in flight at a time, so that no acknowledgement is mistaken
/// for that of a later one.
fn adjustable_calls(run: &Run) -> Vec<(JobId, Call)> {
    let adjustable = run.jobs().calls().filter(|(_, open, call)| {
        open.acknowledged_grant == call.grant && !open.is_refused_more && !open.is_stopping && !open.is_stalled
    });
    adjustable.map(|(id, _, call)| (id, call.clone())).collect()
}

/// Lowers grants to what their calls need. The money is free once the supervisors have acknowledged that.
pub(super) fn reclaim_grants(step: &mut Step) {
    for (id, call) in adjustable_calls(step.run()) {
        let run = step.run();
        let cap = Payer::of_call(run, id).cap(run.config());
        let floor = need_of(run, id, &call).zip(cap, |need, cap| if cap == NO_CAP { cap } else { need });
        let grant = call.grant.zip(floor, u64::min);
        if grant != call.grant {
            step.emit(Event::Granted { id, grant });
        }
    }
}

/// Tops up calls that have spent their grant or three quarters of it, and ends those for which nothing is left.
pub(super) fn adjust_grants(step: &mut Step) {
    let run = step.run();
    // While another call is waiting for money, none is topped up early.
    let is_contested = any_is_paused(run) || step.held.iter().any(|wait| wait.kind() == WaitKind::Budget);
    for (id, call) in adjustable_calls(run) {
        let run = step.run();
        let used = used_by(run, id);
        let is_over = !used.fits(call.grant);
        let is_near = !used.fits(call.grant.zip(call.grant, |grant, _| grant - grant / 4));
        if !is_over && (is_contested || !is_near) {
            continue;
        }
        match room(run, step.world.others, &call.task, Payer::of_call(run, id), Amount::ZERO) {
            Room::Now { grant: share } => {
                let grant = call.grant.zip(need_of(run, id, &call) + share, u64::max);
                if grant != call.grant {
                    step.emit(Event::Granted { id, grant });
                }
            }
            // A stalled call gives nothing back until the run is resumed, and the run cannot become idle while this
            // call waits. So with a stalled call, there is no use in waiting.
            Room::AfterReclaimingGrants if is_over && !run.jobs().any_stalled() => return reclaim_grants(step),
            Room::AfterReclaimingGrants | Room::None if is_over => step.emit(Event::GrantRefused { id }),
            Room::AfterReclaimingGrants | Room::AfterOthers | Room::None => {}
        }
    }
}
