//! The merge train: finished tasks are checked together in a car, and a green car moves the run branch.
//!
//! Only the first car is ever judged, blamed or let onto the branch. The cars behind it just run their checks early, on
//! the very trees that they will have when their turn comes, so that their verdicts are ready by then. A red car is
//! split in halves until the task that makes it red is alone.

use super::{
    base, batching, cars,
    checks::{self, CheckTarget, Verdict},
    collisions, commit_message, judges, machine_faults, new_tasks, old_failures, proof, proof_reviews, reviews,
    step::Step,
    tamper_guard, test_edits,
    test_lists::{self, Comparison},
};
use crate::{
    brief::CommitRange,
    cause::Failure,
    job::{AdvanceJob, Job, NewCommit},
    proof::{Proof, ProofLevel},
    run::{
        event::Event,
        state::{Car, Phase, Run, Task},
        task_kind::{Origin, Subject},
    },
};
use greenrail_types::{
    check::Check,
    ids::{Oid, TaskId},
    snapshot::Suspicion,
};

pub(super) fn drive(step: &mut Step) {
    let before = step.records().len();
    if !cars::is_advancing(step.run())
        && let Some(first) = step.run().train().cars().first().cloned()
    {
        verify_first_car(step, &first);
        put_tests_back_early(step, &first);
    }
    // What became of the first car may concern every other rule, so those go before the rest of the train.
    if step.records().len() == before {
        check_cars_behind(step);
        batching::form_car(step);
        batching::merge_last_car(step);
    }
}

fn target_of(car: &Car) -> Option<CheckTarget> {
    let tip = car.tip()?;
    Some(CheckTarget { tasks: car.tasks.clone(), ..CheckTarget::new(&tip.commit, &tip.tree) })
}

/// A failure here is not run again, and no task is blamed for it: the cause may be in a car ahead.
fn check_cars_behind(step: &mut Step) {
    for position in 1..step.run().train().cars().len() {
        let run = step.run();
        if !checks::has_free_slot(run) || !batching::can_be_followed(run, position - 1) {
            return;
        }
        let cars = run.train().cars();
        let Some(mut target) = target_of(&cars[position]) else { return };
        target.behind = cars[..position].iter().flat_map(|car| car.tasks.clone()).collect();
        let checks = cars::checks_of_car(run, position);
        if let Verdict::Red(_) = checks::run_all_with_reruns(step, &checks, &target, 0) {
            return;
        }
    }
}

/// What a failure of one check means for a car.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OnFailure {
    CarIsRed,
    /// The check was red before any change, so the car goes on.
    Excused,
    /// That depends on the base, whose result is not in yet.
    NotKnownYet,
}

/// A check that is red on the base is excused until it has passed once, unless it is also a task's own check, or the car
/// holds the last changes that the run has to make.
fn on_failure(run: &Run, car: &Car, check: &Check) -> OnFailure {
    let key = check.key();
    let required_members = run.tasks().with_ids(&car.tasks).filter(|task| task.is_required()).count();
    let must_pass = run.checks().has_ever_passed(check)
        || !run.config().non_final_checks().any(|known| known.key() == key)
        || cars::task_checks(run, &car.tasks, &[]).any(|own| own.key() == key)
        || required_members == run.tasks().required_unfinished_changesets();
    if must_pass {
        return OnFailure::CarIsRed;
    }
    match base::outcome_on_base(run, check) {
        Some(outcome) if outcome.passed() => OnFailure::CarIsRed,
        Some(_) => OnFailure::Excused,
        None => OnFailure::NotKnownYet,
    }
}

fn verify_first_car(step: &mut Step, car: &Car) {
    let Some(target) = target_of(car) else { return };
    let checks = cars::checks_of_car(step.run(), 0);
    let Some(passed) = check_first_car(step, car, &checks, &target) else {
        // The search for proof goes on beside the checks.
        if step.run().train().cars().first() == Some(car) {
            for id in &car.tasks {
                proof::search(step, id, &checks, &target.tree);
            }
        }
        return;
    };
    let Some(lost) = compare_test_lists(step, car, &passed, &target) else { return };
    let Some(mut proofs) = prove_members(step, car, &checks, &passed, &target) else { return };
    if judge_members(step, car, &target, &passed, &lost) && review_if_alone(step, car, &mut proofs) {
        advance_branch(step, car, &checks, &passed, proofs);
    }
}

/// Runs the checks that the tamper guard will ask for beside the car's own, in the slots that its proofs leave.
fn put_tests_back_early(step: &mut Step, car: &Car) {
    let run = step.run();
    if run.train().cars().first() != Some(car) || cars::is_advancing(run) || !checks::has_free_slot(run) {
        return;
    }
    let Some(target) = target_of(car) else { return };
    let bases = std::iter::once(run.head()).chain(car.merged.iter().map(|merged| &merged.commit));
    let members = run.tasks().with_ids(&car.tasks).zip(bases);
    let restores = members.filter_map(|(task, from)| tamper_guard::to_put_back(run, task, from));
    let targets: Vec<_> = restores.map(|restore| target.with_restored(&restore)).collect();
    if targets.is_empty() {
        return;
    }
    let checks = cars::checks_of_car(run, 0);
    // A failure is looked at again with nothing beside it.
    if targets.iter().chain([&target]).any(|on| checks.iter().any(|check| checks::has_failed_on(run, check, on))) {
        return;
    }
    for restored in &targets {
        for check in &checks {
            if collisions::may_run_early(step.run(), check) && !checks::has_ended_on(step.run(), check, restored) {
                checks::start(step, check, restored);
                // Checks run one at a time, in their order.
                break;
            }
        }
    }
}

/// The checks that passed, once the car has got past all of its checks. A red car is split, or its one task sent back.
fn check_first_car(step: &mut Step, car: &Car, checks: &[Check], target: &CheckTarget) -> Option<Vec<Check>> {
    // Don't rerun a failed check while bisecting. Only a car of one task gets the retry for flaky checks.
    let is_half_of_red_car =
        car.tasks.len() > 1 && step.run().tasks().with_ids(&car.tasks).all(|task| task.phase.half().is_some());
    let mut passed = Vec::new();
    for check in checks.iter().cloned() {
        let on_failure = on_failure(step.run(), car, &check);
        let is_expected_to_fail = on_failure == OnFailure::Excused || is_half_of_red_car;
        let reruns = if is_expected_to_fail { 0 } else { step.run().config().limits.flake_reruns };
        match (checks::run_one(step, &check, target, reruns), on_failure) {
            (Verdict::Green, _) => passed.push(check),
            (Verdict::Red(_), OnFailure::Excused) => {}
            (Verdict::Open, _) | (Verdict::Red(_), OnFailure::NotKnownYet) => return None,
            (Verdict::Red(failure), OnFailure::CarIsRed) => {
                if !machine_faults::holds_up_correction(step, &failure, &[check])
                    && !old_failures::hold_up_correction(step, &failure, checks, target)
                {
                    find_culprit(step, car, failure);
                }
                return None;
            }
        }
    }
    Some(passed)
}

fn find_culprit(step: &mut Step, car: &Car, failure: Failure) {
    if let [culprit] = &car.tasks[..] {
        cars::send_back(step, culprit, failure);
        clear_suspects(step);
    } else {
        split(step, car);
    }
}

fn split(step: &mut Step, car: &Car) {
    cars::keep_first(step, 1);
    step.emit(Event::CarSplit { tasks: car.tasks.clone(), first: car.tasks.len().div_ceil(2) });
}

/// The tests that the car's one task has lost. A car of several that loses any is split, to find whose doing that is.
fn compare_test_lists(step: &mut Step, car: &Car, passed: &[Check], target: &CheckTarget) -> Option<Vec<Suspicion>> {
    match test_lists::compare(step, passed, target) {
        Comparison::Lost(lost) => {
            let run = step.run();
            if lost.is_empty() || run.tasks().with_ids(&car.tasks).all(|task| test_edits::may_lose_tests(run, task)) {
                return Some(Vec::new());
            }
            match &car.merged[..] {
                // Its reviewer needs the id of the patch, which only a merge gives.
                [merged] if merged.patch_id == merged.tree.as_str() => cars::keep_first(step, 0),
                [_] => return Some(lost),
                _ => split(step, car),
            }
        }
        Comparison::Red(failure) => find_culprit(step, car, failure),
        Comparison::Open => {}
    }
    None
}

/// The proof of each task, once all are known. A task that has none may go back for a test instead.
fn prove_members(
    step: &mut Step,
    car: &Car,
    checks: &[Check],
    passed: &[Check],
    target: &CheckTarget,
) -> Option<Vec<Proof>> {
    let found: Vec<_> = car.tasks.iter().map(|id| proof::search(step, id, checks, &target.tree)).collect();
    let found: Vec<_> = found.into_iter().collect::<Option<_>>()?;
    let place = step.run().train().merged_tasks().len() + 1;
    let mut proofs = Vec::new();
    for (id, found) in car.tasks.iter().zip(found) {
        let run = step.run();
        let task = run.tasks().get(id)?;
        let mut proof = Proof { tests: found.tests, unnoticed: found.unnoticed, ..Proof::default() };
        // The search saw the task's own tree. In the car a known failure may be red again.
        for seen in checks.iter().filter_map(|check| run.suites().seen(&target.tree, check)) {
            proof.tests.retain(|test| seen.red().binary_search(test).is_err());
        }
        if !proof.tests.is_empty() {
            proof.level = ProofLevel::Tests;
        } else if proof::can_be_tested(task) {
            // Another task's own check says nothing about this one.
            let is_for_task =
                |check: &&Check| task.spec.checks.iter().chain(&run.config().checks).any(|it| it.key() == check.key());
            let own: Vec<_> = passed.iter().filter(is_for_task).cloned().collect();
            let is_judged = task.spec.judgment.is_some();
            // A check that is still excused may yet prove the task, when later work has turned it green.
            let goes_back = passed.len() == checks.len()
                && proof_reviews::goes_back_for_test(run, task, !proof::suites(run, checks, &target.tree).is_empty());
            proof.checks = proof::checks_that_prove(step, &own, &target.tree, place)?;
            if !proof.checks.is_empty() {
                proof.level = ProofLevel::Check;
            } else if goes_back {
                cars::send_back(step, id, Failure::Unproven { why: found.why_not });
                return None;
            } else if is_judged {
                proof.level = ProofLevel::Review;
            }
        }
        proofs.push(proof);
    }
    Some(proofs)
}

/// Says whether the car may go on. If its task is the run's only unproven work, that takes a review.
fn review_if_alone(step: &mut Step, car: &Car, proofs: &mut [Proof]) -> bool {
    let run = step.run();
    let ([id], [merged], [proof]) = (&car.tasks[..], &car.merged[..], proofs) else { return true };
    let is_due = |task: &&Task| proof::is_provable(task) && proof_reviews::is_reviewed_alone(run, task);
    let Some(task) = run.tasks().get(id).filter(|task| proof.level == ProofLevel::None && is_due(task)) else {
        return true;
    };
    // The reviewer of a merge sees it against the other side, and so without the user's own changes.
    let patch = CommitRange { from: task.merges().unwrap_or(run.head()).clone(), to: merged.commit.clone() };
    match proof_reviews::review(step, &Subject::Task(id.clone()), vec![id.clone()], patch, &merged.patch_id) {
        Verdict::Green => proof.level = ProofLevel::Review,
        Verdict::Red(failure) => reject(step, id, &merged.patch_id, failure),
        Verdict::Open => {}
    }
    proof.level == ProofLevel::Review
}

/// Once a culprit is found, the other tasks of its red car are most likely fine, and share a car again. Each task is
/// cleared only once, so that a car full of culprits is not searched from the top for every one of them.
fn clear_suspects(step: &mut Step) {
    let suspects = step.run().tasks().candidates();
    let uncleared =
        suspects.filter(|task| matches!(task.phase, Phase::Candidate { half: Some(_), was_cleared: false, .. }));
    let tasks: Vec<_> = uncleared.map(|task| task.id().clone()).collect();
    if !tasks.is_empty() {
        step.emit(Event::SuspectsCleared { tasks });
    }
}

/// Puts each task's patch to the tamper guard and to its judge. Says whether all have passed.
fn judge_members(step: &mut Step, car: &Car, target: &CheckTarget, passed: &[Check], lost: &[Suspicion]) -> bool {
    let mut from = step.run().head().clone();
    let mut all_passed = true;
    for (id, merged) in car.tasks.iter().zip(&car.merged) {
        let patch = CommitRange { from, to: merged.commit.clone() };
        // A fix exists to turn the final gate green, so its edits to tests could fool the gate's checks too.
        let is_fix = step.run().tasks().get(id).is_some_and(|task| task.origin == Origin::Fix);
        let of_gate = if is_fix { checks::gate_checks(step.run()) } else { Vec::new() };
        let at_stake = Check::distinct(of_gate.iter().chain(passed));
        match tamper_guard::judge_task(step, id, patch, &merged.patch_id, &at_stake, target, lost) {
            Verdict::Green => {}
            Verdict::Open => all_passed = false,
            Verdict::Red(failure) => {
                reject(step, id, &merged.patch_id, failure);
                return false;
            }
        }
        from = merged.commit.clone();
    }
    all_passed
}

/// If it is the judge that has failed, no correction of the work would help, so none is paid for.
fn reject(step: &mut Step, id: &TaskId, patch_id: &str, failure: Failure) {
    if judges::judge_has_failed(step.run(), &Subject::Task(id.clone()), patch_id) {
        cars::withdraw(step, id);
        let failure = Failure::JudgeUnavailable { task: id.clone(), failure: Box::new(failure) };
        step.emit(Event::TaskFailed { task: id.clone(), failure });
    } else {
        cars::send_back(step, id, failure);
    }
}

/// For each task of the first car, whether it gets a commit. One that changes nothing there does not.
fn gets_commit(run: &Run, car: &Car) -> Vec<bool> {
    let trees = car.merged.iter().map(|merged| &merged.tree);
    let trees_before = std::iter::once(run.train().head_tree()).chain(trees.clone());
    let members = run.tasks().with_ids(&car.tasks).zip(trees.zip(trees_before));
    members.map(|(task, (tree, before))| tree != before || task.merges().is_some()).collect()
}

fn advance_branch(step: &mut Step, car: &Car, checks: &[Check], passed: &[Check], proofs: Vec<Proof>) {
    for (id, proof) in car.tasks.iter().zip(proofs) {
        if step.run().tasks().get(id).is_some_and(|task| task.proof != proof) {
            step.emit(Event::ProofSettled { task: id.clone(), proof });
        }
    }
    let run = step.run();
    let all_checks_pass = !passed.is_empty() && passed.len() == checks.len();
    let mut commits = Vec::new();
    for ((task, merged), gets_commit) in run.tasks().with_ids(&car.tasks).zip(&car.merged).zip(gets_commit(run, car)) {
        if gets_commit {
            let mut message = task.attempt.commit_message.clone().unwrap_or_else(|| commit_message::of_task(run, task));
            commit_message::add_proof(&mut message, run, task, all_checks_pass);
            commits.push(NewCommit { tree: merged.tree.clone(), message, merges: task.merges().cloned() });
        }
    }
    // Only the last commit's tree has been checked.
    let Some(last) = commits.last_mut() else { return end_advance(step, &[]) };
    commit_message::add_checks(&mut last.message, passed);
    step.start_job(Job::Advance(AdvanceJob { from: run.head().clone(), parent: run.head().clone(), commits }));
}

/// The run branch has moved to the last of `made`. With no car in the train, that was a squash.
pub(super) fn end_advance(step: &mut Step, made: &[Oid]) {
    let mut made = made.iter().cloned();
    let Some(car) = step.run().train().cars().first().cloned() else {
        return step.emit_all(made.map(|commit| Event::BranchSquashed { commit }).collect());
    };
    let commits = gets_commit(step.run(), &car).into_iter().map(|gets_one| if gets_one { made.next() } else { None });
    step.emit(Event::CarArrived { tasks: car.tasks.clone(), commits: commits.collect() });
    for id in &car.tasks {
        reviews::recall_outdated(step, id);
        new_tasks::adopt_proposed(step, id);
    }
}
