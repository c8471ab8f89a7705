//! Runs on the simulated clock: how many suites the train spends, and how close a run comes to its critical path.

use super::*;
use crate::model::agent::home;
use greenrail_types::{
    ids::Tier,
    time::{Millis, Timestamp},
};
use std::collections::BTreeMap;

/// What a merge or a move of the branch takes.
const GIT_MS: u64 = 20;

/// A verified run, and when that was.
struct Timed {
    scenario: Scenario,
    took: u64,
}

/// `agent` says how long each call takes, and what it writes to its task's file.
fn timed(spec: RunSpec, suite_ms: u64, agent: impl Fn(&Call) -> (u64, Content)) -> Timed {
    let mut harness = Harness::new(spec, &[]);
    let start = harness.now;
    let mut ends = BTreeMap::<JobId, Timestamp>::new();
    loop {
        harness.step(harness.inbox.len());
        assert_eq!(harness.oracle.broken.get(), None);
        if harness.run.lifecycle().is_at_rest() {
            break;
        }
        let open: Vec<_> = harness.unfinished().map(|(id, _)| id).collect();
        ends.retain(|id, _| open.contains(id));
        for id in open {
            let takes = match &harness.jobs[&id].order.job {
                Job::Call(call) => agent(call).0,
                Job::Check(_) => suite_ms,
                _ => GIT_MS,
            };
            ends.entry(id).or_insert(harness.now + Millis(takes));
            harness.handle_request(id);
        }
        if !harness.inbox.is_empty() {
            continue;
        }
        let (&id, end) = ends.iter().min_by_key(|(_, end)| **end).expect("a run that is not at rest has a job");
        let until_end = end.since(harness.now);
        let pause = harness.next_deadline().map_or(until_end, |deadline| deadline.min(until_end));
        harness.pass_time(pause);
        // One report a step, even of jobs that end at the same instant: no batch is a gift of the coordinator's.
        match &harness.jobs[&id].order.job {
            _ if pause < until_end => {}
            Job::Call(call) if call.save_as.is_some() => harness.finish(id, &writes(home(&call.task), agent(call).1)),
            _ => harness.carry_out(id),
        }
    }
    let timed = Timed {
        took: harness.now.since(start).0,
        scenario: Scenario { harness, forced: Vec::new(), holds_checks: false },
    };
    assert_eq!(timed.scenario.state(), RunState::Verified);
    timed
}

fn with_slots(tasks: Vec<TaskSpec>, agents: usize, checks: usize) -> RunSpec {
    let mut spec = spec(tasks);
    spec.config.run.parallel = agents;
    spec.config.run.check_parallel = checks;
    spec.config.run.max_cost = Money::cents(1_000_000);
    spec
}

/// Chains of these lengths: `a`, `a0`, `a00` and so on, which all write the file of `a`.
fn chains(lengths: &[usize]) -> Vec<TaskSpec> {
    let chain = |(first, length): (&str, &usize)| {
        let ids: Vec<_> = (0..*length).map(|link| format!("{first}{}", "0".repeat(link))).collect();
        let after = |link: usize| Vec::from_iter(link.checked_sub(1).map(|before| ids[before].as_str()));
        (0..*length).map(|link| change(&ids[link], &after(link))).collect::<Vec<_>>()
    };
    EIGHT.into_iter().zip(lengths).flat_map(chain).collect()
}

/// Eight tasks, of which the first ends at `first_ms` and the others `gap_ms` apart. The culprit's correction is sound.
fn eight_apart(spec: RunSpec, suite_ms: u64, first_ms: u64, gap_ms: u64, culprit: &str) -> Timed {
    timed(spec, suite_ms, |call| match call.number {
        1 if call.task.as_str() == culprit => (first_ms + gap_ms * home(&call.task) as u64, Bug),
        1 => (first_ms + gap_ms * home(&call.task) as u64, Sound),
        _ => (100, Sound),
    })
}

#[test]
fn eight_tasks_that_finish_within_moments_cost_three_suites() {
    for slots in [1, 2, 4, 8] {
        // While the base is being checked, around its end, and long after.
        for (first, gap) in [10, 1500, 1900, 30_000].into_iter().flat_map(|first| [0, 30, 130].map(|gap| (first, gap)))
        {
            let checks = eight_apart(with_slots(independent(&EIGHT), 8, slots), 2000, first, gap, "").scenario.checks();
            assert!(checks.len() <= 3, "{slots} slots, from {first} ms, {gap} ms apart: {checks:?}");
        }
    }
}

#[test]
fn tasks_with_no_timed_check_are_not_split_up_either() {
    let tasks = EIGHT.map(|id| TaskSpec { checks: vec![check(&["unit"])], ..change(id, &[]) });
    let mut spec = with_slots(tasks.into(), 8, 8);
    spec.config.checks.clear();
    let timed = eight_apart(spec, 2000, 10, 100, "");
    assert_eq!(timed.scenario.checks(), ["unit", "unit: a", "unit: b, c, d, e, f, g, h"]);
    assert!(timed.took < 3000, "the second car did not wait for the first: {}", timed.took);
}

#[test]
fn the_last_of_eight_that_finish_a_second_apart_waits_for_no_other_suite() {
    for first in (0..=12).map(|halves| 10 + halves * 500) {
        let wait =
            |slots| eight_apart(with_slots(independent(&EIGHT), 8, slots), 5000, first, 1000, "").took - first - 7000;
        assert!(wait(4) <= 5000 + 4 * GIT_MS, "from {first} ms: {}", wait(4));
        assert!(wait(1) > wait(4), "one car at a time is no slower, so this shows nothing");
    }
}

#[test]
fn one_bad_task_among_eight_costs_at_most_twelve_suites() {
    for first in (0..=12).map(|halves| 10 + halves * 500) {
        for culprit in EIGHT {
            let scenario = eight_apart(with_slots(independent(&EIGHT), 8, 4), 5000, first, 1000, culprit).scenario;
            assert!(scenario.checks().len() <= 12, "{culprit}, from {first} ms: {:?}", scenario.checks());
            assert_eq!(EIGHT.map(|id| scenario.task(id).invocations), EIGHT.map(|id| 1 + u32::from(id == culprit)));
        }
    }
}

#[test]
fn a_car_waits_half_a_suite_for_company_and_no_longer() {
    let ends = [10_000, 10_100, 10_200, 60_000];
    let spec = with_slots(independent(&EIGHT[..4]), 4, 4);
    let scenario = timed(spec, 4000, |call| (ends[home(&call.task)], Sound)).scenario;
    let formed = scenario.harness.journal.iter().filter_map(|record| match &record.event {
        Event::CarFormed { tasks } => Some((record.worked.0, tasks.len())),
        _ => None,
    });
    assert_eq!(formed.collect::<Vec<_>>(), [(10_000, 1), (12_000, 2), (60_000, 1)]);
}

#[test]
fn a_chain_waits_for_nothing_but_its_own_jobs() {
    let timed = timed(with_slots(chains(&[6]), 4, 4), 2000, |_| (3000, Sound));
    assert_eq!((timed.took, timed.scenario.checks().len()), (6 * (3000 + 2000 + GIT_MS), 7));
}

#[test]
fn four_chains_end_with_their_critical_path() {
    for seed in 0..20 {
        let mut dice = fastrand::Rng::with_seed(seed);
        let agents: [[u64; 4]; 4] = std::array::from_fn(|_| std::array::from_fn(|_| dice.u64(2000..=8000)));
        let agent = |call: &Call| (agents[home(&call.task)][call.task.as_str().len() - 1], Sound);
        let took = timed(with_slots(chains(&[4; 4]), 4, 2), 50, agent).took;
        let critical: u64 = agents.iter().map(|chain| chain.iter().sum()).max().unwrap();
        assert!(took * 100 <= critical * 104, "seed {seed}: {took} ms against {critical}");
    }
}

#[test]
fn uneven_chains_on_few_slots_end_close_to_the_least_possible() {
    for seed in 0..20 {
        let mut dice = fastrand::Rng::with_seed(seed);
        let mut tasks = chains(&std::array::from_fn::<_, 8, _>(|_| dice.usize(1..=6)));
        // The guess has the tiers the other way round.
        let takes = |tier: &Tier| if *tier == Tier::fast() { 9000 } else { 3000 };
        tasks.iter_mut().filter(|task| home(&task.id).is_multiple_of(3)).for_each(|task| task.tier = Tier::fast());
        let chain =
            |file| tasks.iter().filter(|task| home(&task.id) == file).map(|task| takes(&task.tier)).sum::<u64>();
        let least = (0..8).map(chain).max().unwrap().max((0..8).map(chain).sum::<u64>() / 4);
        let took = timed(with_slots(tasks, 4, 2), 50, |call| (takes(&call.tier), Sound)).took;
        assert!(took * 100 <= least * 120, "seed {seed}: {took} ms against {least}");
    }
}

#[test]
fn paths_are_compared_by_a_guess_and_then_by_what_was_measured() {
    let starts = |reading_ms| {
        let reads = [text("v", &[]), text("w", &["v", "a"]), text("x", &["w"]), text("y", &["x"])];
        let tasks = [&reads[..], &[change("a", &[]), change("b", &["a", "v"])]].concat();
        let agent = |call: &Call| (if call.save_as.is_some() { 5000 } else { reading_ms }, Sound);
        let run = timed(with_slots(tasks, 1, 2), 50, agent).scenario.harness.run;
        run.ledger().records().map(|call| call.task.to_string()).collect::<String>()
    };
    assert_eq!((starts(1000).as_str(), starts(4000).as_str()), ("avbwxy", "avwxby"));
}
