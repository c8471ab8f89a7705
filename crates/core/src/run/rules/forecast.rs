//! What a run is likely to cost, whether its cap is enough, and what the frontier model alone would have cost.

use super::{
    budget::{self, Payer},
    ladder::{Candidate, Ladder},
    lessons, planning, proof_reviews, routing,
    step::{Share, Step},
};
use crate::{
    cause::Warning,
    experience::Stage,
    run::{state::Run, task_kind::Route},
};
use greenrail_types::{
    graph::{TaskKind, TaskSpec},
    ids::{RoleName, Tier},
    money::Money,
};

/// With no record, a call is taken to cost from its reserve to this many times that.
const RESERVES_AT_MOST: f64 = 2.5;

fn ladder_of<'a>(run: &'a Run, task: &TaskSpec) -> Ladder<'a> {
    Ladder::new(run, task, Route::start(task))
}

fn text_task(role: RoleName, tier: Tier) -> TaskSpec {
    TaskSpec::new(role.as_str().into(), TaskKind::Text, role, tier, "")
}

/// The least and the most that a call usually costs.
fn usual_costs(run: &Run, ladder: &Ladder, candidate: &Candidate) -> [f64; 2] {
    let reserve = budget::reserve(run.config(), candidate.model, &candidate.tier).cost.usd();
    let estimate = ladder.estimator.estimate(candidate.model, Stage::First);
    let own = ladder.estimator.record_of(candidate.model).fresh().usual_costs();
    let has_prior = estimate.is_published || run.config().models[candidate.model].price.is_some();
    own.or(has_prior.then(|| [estimate.usd / RESERVES_AT_MOST, estimate.usd]))
        .unwrap_or([reserve, reserve * RESERVES_AT_MOST])
}

fn range_of(run: &Run, task: &TaskSpec) -> [f64; 2] {
    let config = run.config();
    let ladder = ladder_of(run, task);
    if !task.is_changeset() {
        let Some(model) = config.tiers.get(&task.tier).and_then(|models| models.first()) else { return [0.0; 2] };
        let reserve = budget::reserve(config, model, &task.tier).cost.usd();
        let own = ladder.estimator.record_of(model).answers.usual_costs();
        return own.unwrap_or([reserve, reserve * RESERVES_AT_MOST]);
    }
    let Some((first, _)) = ladder.next(&[], config.run.attempts) else { return [0.0; 2] };
    let [low, high] = usual_costs(run, &ladder, first);
    let second = (config.run.attempts > 1).then(|| usual_costs(run, &ladder, ladder.strong().unwrap_or(first))[1]);
    [low, high + second.unwrap_or_default()]
}

/// From every task passing at once and cheaply, to each needing the strong model and the work needing a review. It
/// includes what is spent, the planner's call, and what a subscription pays for.
pub fn cost_range(run: &Run) -> [Money; 2] {
    let mut tasks = planning::expected_tasks(run);
    let judgments = tasks.iter().flat_map(|task| &task.judgment).chain(&run.spec().graph.final_judgment);
    tasks.extend(judgments.map(|it| text_task(it.role.clone(), it.tier.clone())).collect::<Vec<_>>());
    let spent = (run.ledger().paid() + run.ledger().subscribed()).cost.usd();
    let ranges = tasks.iter().map(|task| range_of(run, task));
    let [low, mut high] = ranges.fold([spent; 2], |sum, range| [sum[0] + range[0], sum[1] + range[1]]);
    if proof_reviews::may_be_needed(run) {
        high += range_of(run, &text_task(RoleName::reviewer(), routing::tier_of_role(run, &RoleName::reviewer())))[1];
    }
    [Money::of_own_usd(low), Money::of_own_usd(high)]
}

/// Most of what a ladder gains comes from the second attempt.
pub(super) fn warn_of_low_cap(step: &mut Step) {
    let run = step.run();
    let Some(task) = planning::expected_tasks(run).into_iter().find(TaskSpec::is_changeset) else { return };
    let ladder = ladder_of(run, &task);
    let Some((first, _)) = ladder.next(&[], run.config().run.attempts) else { return };
    let payer = Payer::of_model(run.config(), first.model);
    let left = budget::money_left(run, Share::default(), &task.id, payer);
    let affordable = ladder.strong().filter(|strong| ladder.need_of(strong) <= left);
    let cost_with = |second: Option<&Candidate>| ladder.need_of(first) + ladder.need_of(second.unwrap_or(first));
    if run.config().run.attempts > 1 && cost_with(affordable) > left {
        let own = run.config().run.max_cost;
        let cap = budget::shared_cap(run, payer).map_or(own, |shared| shared.min(own));
        let needed = cost_with(ladder.strong()) + budget::held_for_review(run, &task.id).cost;
        step.warn(Warning::CapBuysUnderTwoAttempts { cap, needed });
    }
}

/// What the run's changesets cost, and an estimate of that if the strong model had taken each from the start.
///
/// A task that reached the strong model would have cost what that model spent on it. Any other would have cost its
/// first attempt, at the ratio of what the two rungs usually cost, as if the strong one never failed.
pub fn cost_beside_frontier(run: &Run) -> [Money; 2] {
    let mut actual = 0.0;
    let mut frontier = 0.0;
    for (task, attempts) in lessons::attempts_of_all(run).filter(|(task, _)| task.spec.is_changeset()) {
        let spent: f64 = attempts.iter().map(|attempt| attempt.usd).sum();
        let ladder = ladder_of(run, &task.spec);
        let usual = |model| {
            let is_priced = run.config().models.get(model)?.price.is_some();
            let estimate = ladder.estimator.estimate(model, Stage::First);
            (estimate.usd > 0.0 && (is_priced || estimate.is_grounded())).then_some(estimate.usd)
        };
        let instead = ladder.strong().and_then(|strong| {
            let of_strong = attempts.iter().filter(|it| it.call.model == *strong.model).map(|it| it.usd);
            let first = attempts.iter().find(|attempt| attempt.usd > 0.0)?;
            of_strong
                .reduce(|a, b| a + b)
                .or_else(|| Some(first.usd * usual(strong.model)? / usual(&first.call.model)?))
        });
        actual += spent;
        frontier += instead.unwrap_or(spent);
    }
    [Money::of_own_usd(actual), Money::of_own_usd(frontier)]
}
