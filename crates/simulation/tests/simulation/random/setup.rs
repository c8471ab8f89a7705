//! The run that a seed stands for.

use super::Dice;
use crate::model::{
    Harness,
    agent::home,
    fixtures::{self, change, check, judgment, own_check, price, remembered, review, text},
    repo::{Content, OLD, PATHS, TESTS},
    suite::OLD_TESTS,
};
use greenrail_core::{
    approval::Approval,
    run::{Options, SharedLimits},
};
use greenrail_types::{
    check::Check,
    config::{Config, OnConflict, Planner, Prefer, ProofMode, Published, Routing},
    graph::{Order, Risk, TaskSpec},
    ids::Tier,
    money::Money,
    time::Millis,
};

/// `i` and `j` write the files of `a` and `b`.
const IDS: [&str; 6] = ["a", "b", "i", "c", "j", "d"];

pub(super) fn harness(dice: &mut Dice) -> Harness {
    let is_planned = dice.one_in(5);
    let mut spec = fixtures::spec(if is_planned { Vec::new() } else { tasks(dice) });
    spec.graph.order = if dice.one_in(4) { Order::Declared } else { Order::Ready };
    spec.graph.final_checks.extend(dice.one_in(4).then(|| check(&["late"])));
    spec.graph.final_judgment = dice.one_in(8).then(judgment);
    spec.hooks = dice.one_in(8);
    if dice.one_in(30) {
        spec.target = None;
    }
    let approvals = [Approval::Plan, Approval::Delivery, Approval::Publication];
    spec.options = Options {
        land: spec.target.is_some() && dice.one_in(4),
        wait: dice.one_in(3),
        may_edit_tests: dice.one_in(12),
        read_only: is_planned && dice.one_in(10),
        risk: dice.pick(&[Risk::Low, Risk::Low, Risk::High, Risk::Critical]),
        approvals: approvals[..dice.pick(&[0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 3])].to_vec(),
        needs: Vec::from_iter(dice.one_in(12).then(fixtures::need)),
        wants_proof: dice.one_in(2),
        has_test_files: dice.one_in(2),
        shared: dice
            .one_in(8)
            .then(|| SharedLimits { max_cost: Some(Money::cents(dice.below(900) as u64)), parallel: 2 }),
        ..Options::default()
    };
    configure(&mut spec.config, dice);
    let base: &[_] = match dice.below(40) {
        0..=5 => &[(OLD, Content::Bug)],
        6 => &[(OLD, Content::Flaky)],
        7 => &[(TESTS, Content::Drops)],
        _ => &[],
    };
    let mut memory = Vec::from_iter(dice.one_in(2).then(|| remembered("k0", "As last time.")));
    if dice.one_in(4) {
        memory.extend(OLD_TESTS.map(|test| remembered(&format!("old-failure/{test}"), "no")));
    }
    let mut harness = Harness::remembering(spec, base, memory);
    harness.repo.lists_tests = dice.one_in(2);
    harness
}

pub(super) fn tasks(dice: &mut Dice) -> Vec<TaskSpec> {
    let count = dice.pick(&[1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 6]);
    let confined = dice.one_in(40);
    let task = |index: usize| {
        let mut after = Vec::new();
        for earlier in &IDS[..index] {
            if dice.one_in(3) {
                after.push(*earlier);
            }
        }
        let mut task = match dice.below(8) {
            0 => text(IDS[index], &after),
            1 | 2 if index > 0 => review(IDS[index], &IDS[dice.below(index)..index]),
            _ => change(IDS[index], &after),
        };
        if dice.one_in(4) {
            task.context_from = std::mem::take(&mut task.depends_on);
        }
        if task.is_changeset() {
            task.tier = dice.pick(&[Tier::fast(), Tier::balanced(), Tier::balanced(), Tier::frontier()]);
            task.checks.extend(dice.one_in(4).then(|| Check { recheck: !dice.one_in(4), ..own_check(&task.id) }));
            task.judgment = dice.one_in(8).then(judgment);
            task.acceptance.extend(dice.one_in(12).then(|| "It works.".into()));
            task.owned_paths.extend((confined && dice.one_in(2)).then(|| PATHS[home(&task.id)].into()));
            task.risk = if dice.one_in(20) { Risk::Critical } else { Risk::Low };
            task.may_edit_tests = dice.one_in(20);
        }
        task
    };
    let mut tasks: Vec<_> = (0..count).map(task).collect();
    if dice.one_in(6) {
        tasks.reverse();
    }
    tasks
}

fn configure(config: &mut Config, dice: &mut Dice) {
    match dice.below(4) {
        0 => fixtures::set_tiers(config, [&["small", "spare"], &["medium", "spare"], &["large", "spare"]]),
        1 => fixtures::set_tiers(config, [&["medium"], &["medium"], &["medium"]]),
        _ => {}
    }
    for model in config.models.values_mut() {
        model.price = (!dice.one_in(10)).then(|| price(1 + dice.below(20) as u64));
        model.reserve = dice.one_in(8).then(|| Money::cents(dice.below(80) as u64));
        let usd = dice.pick(&[0.25, 0.5, 2.0]);
        model.published = dice.one_in(2).then(|| Published { pass_rate: dice.pick(&[0.25, 0.75]), usd, minutes: 5.0 });
        if dice.one_in(15) {
            model.agent = "plan".into();
        }
    }
    let run = &mut config.run;
    run.parallel = dice.pick(&[1, 2, 4, 4]);
    run.check_parallel = dice.pick(&[1, 2, 2, 4]);
    run.attempts = dice.pick(&[1, 2, 4, 4]);
    run.planner = dice.pick(&[Planner::Single, Planner::Rules, Planner::Model, Planner::Adaptive, Planner::Adaptive]);
    run.on_conflict = if dice.one_in(10) { OnConflict::Fail } else { OnConflict::Correct };
    run.routing = dice.pick(&[Routing::Learned, Routing::Fixed]);
    run.prefer = dice.pick(&[Prefer::Cost, Prefer::Speed]);
    run.on_workers = dice.one_in(6);
    run.max_cost_is_set = dice.one_in(3);
    if run.max_cost_is_set {
        run.max_cost = Money::cents(20 + dice.below(400) as u64);
    }
    run.max_tokens = dice.one_in(10).then(|| 50_000 + dice.below(500_000) as u64);
    run.timeout = dice.one_in(20).then(|| Millis::minutes(1 + dice.below(10) as u64));
    run.proof = dice.one_in(10).then(|| dice.pick(&[ProofMode::Require, ProofMode::Report]));
    // `src/a` passes on the base, so naming it must excuse nothing.
    config.tests.known_failures.extend(dice.one_in(4).then(|| dice.pick(&["src/old", OLD_TESTS[1], "src/a"]).into()));
    config.limits.prompts = dice.pick(&[3, 6, 32]);
    config.limits.queued_followups = dice.pick(&[1, 16]);
    config.checks.extend(dice.one_in(60).then(|| Check { paths: vec![PATHS[0].into()], ..check(&["lint"]) }));
    config.checks.extend(dice.one_in(12).then(|| Check { final_only: true, ..check(&["late"]) }));
}
