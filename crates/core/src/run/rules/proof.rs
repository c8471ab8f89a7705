//! Finds what proves a changeset: tests that go from red to green, or else a check that does.

use super::{
    checks::{self, CheckTarget, Verdict},
    collisions, secrets,
    step::Step,
    test_lists,
};
use crate::{
    cause::CheckEnd,
    job::{Job, ProveJob, ProveOutcome, Suite},
    proof::{Proof, ProofLevel},
    run::{
        state::{CheckCacheKey, Phase, Run, Seen, Task},
        task_kind::Origin,
    },
};
use greenrail_types::{
    check::Check,
    config::{Config, ProofMode},
    ids::{Oid, TaskId},
    snapshot::Touches,
};

/// Whether work that no test or check proves goes back for a test, and then needs a review.
pub fn requires_proof(run: &Run) -> bool {
    is_required_under(run, run.config())
}

pub(super) fn is_required_under(run: &Run, config: &Config) -> bool {
    let options = &run.spec().options;
    !options.read_only && config.run.proof.map_or(options.wants_proof, |mode| mode == ProofMode::Require)
}

/// The user's own work, and a merge of what others pushed, claim to meet no goal.
pub(super) fn is_provable(task: &Task) -> bool {
    task.spec.is_changeset() && !matches!(task.origin, Origin::MergeRemote { .. }) && !task.is_users_own()
}

/// A follow-up that merges in the user's branch brings their tests and their code along. Those would go from red to
/// green whatever it did, so only a review can speak for it.
pub(super) fn can_be_tested(task: &Task) -> bool {
    is_provable(task) && task.merges().is_none()
}

/// The run's proof is only as strong as that of its weakest changeset.
pub fn proof_of_run(run: &Run) -> Proof {
    weakest(run.tasks().changesets())
}

/// The weakest level among these tasks, with all that proves any of them.
pub(super) fn weakest<'a>(tasks: impl Iterator<Item = &'a Task>) -> Proof {
    let counted = tasks.filter(|task| is_provable(task) && !task.phase.is_skipped());
    let mut whole = Proof::default();
    let mut levels = Vec::new();
    for task in counted {
        if task.phase == Phase::Done {
            levels.push(task.proof.level);
            whole.tests.extend_from_slice(&task.proof.tests);
            whole.checks.extend_from_slice(&task.proof.checks);
            whole.unnoticed.extend_from_slice(&task.proof.unnoticed);
        } else if task.is_required() {
            levels.push(ProofLevel::None);
        }
    }
    whole.level = levels.into_iter().min().unwrap_or_default();
    whole.tests.sort();
    whole.tests.dedup();
    whole.checks.sort();
    whole.checks.dedup();
    whole
}

/// Those of the checks whose tests can be read, on the run branch or on `tree`.
pub(super) fn suites(run: &Run, checks: &[Check], tree: &Oid) -> Vec<Suite> {
    let suite = |check: &Check| {
        let before = test_lists::seen_on_branch(run, check);
        let read = [before, run.suites().seen(tree, check)].into_iter().flatten().find(|seen| seen.ran() > 0)?;
        let did_not_load = |seen: &Seen| seen.tests.as_ref().is_none_or(|tests| tests.has_load_errors());
        Some(Suite {
            check: check.clone(),
            red_before: before.map(|seen| seen.red().to_vec()).unwrap_or_default(),
            was_broken: before.is_some_and(|seen| !seen.passed() && did_not_load(seen)),
            took: read.took,
        })
    };
    checks.iter().filter_map(suite).collect()
}

/// What the search for tests has found for a task in the car whose tree is `tree`. `None` while it has yet to end, and
/// then this starts it, beside the car's checks.
pub(super) fn search(step: &mut Step, id: &TaskId, checks: &[Check], tree: &Oid) -> Option<ProveOutcome> {
    let run = step.run();
    let task = run.tasks().get(id)?;
    let work = task.attempt.work.as_ref().filter(|work| can_be_tested(task) && work.touches != Touches::OnlyDocuments);
    let suites = suites(run, checks, tree);
    let Some(work) = work.filter(|work| !work.changes.is_empty() && !suites.is_empty()) else {
        return Some(ProveOutcome::default());
    };
    // What was red before is among the tests to try.
    if let Some(unseen) = suites.iter().find(|suite| test_lists::seen_on_branch(run, &suite.check).is_none()) {
        checks::start(step, &unseen.check, &CheckTarget::base(step.run()));
        return None;
    }
    let is_alone = collisions::proof_runs_alone(run, task, &work.tree, &suites);
    let job = ProveJob { task: id.clone(), work: task.attempt.change()?, tree: work.tree.clone(), suites, is_alone };
    if let Some((earlier, outcome)) = task.attempt.trial.as_deref()
        && answers(earlier, &job)
    {
        return Some(outcome.clone());
    }
    let is_running = run.jobs().any_open(|job| matches!(job, Job::Prove(other) if other.task == *id));
    if !is_running
        && checks::has_free_slot(run)
        && !collisions::proof_must_wait(run, &job)
        && !secrets::must_ask_first(step)
    {
        step.start_job(Job::Prove(Box::new(job)));
    }
    None
}

fn answers(earlier: &ProveJob, wanted: &ProveJob) -> bool {
    let has = |suite: &Suite| earlier.suites.iter().any(|it| it.check.key() == suite.check.key());
    earlier.tree == wanted.tree
        && earlier.work.from == wanted.work.from
        && wanted.suites.iter().all(has)
        && (earlier.is_alone || !wanted.is_alone)
}

/// The names of those checks in `passed` that prove the task which is number `place` on the run branch, counted from 1.
/// Such a check lists no test on `tree`, is red on the base, and had not passed on the run branch before that task.
/// `None` while one has yet to end on the base.
pub(super) fn checks_that_prove(step: &mut Step, passed: &[Check], tree: &Oid, place: usize) -> Option<Vec<String>> {
    let mut names = Vec::new();
    for check in passed {
        let run = step.run();
        let is_read = run.suites().seen(tree, check).is_some_and(|seen| seen.ran() > 0);
        if is_read || check.is_optional() || run.suites().was_green_before(check, place) {
            continue;
        }
        let base = CheckTarget::base(run);
        if let Verdict::Open = checks::run_until_settled(step, check, &base, checks::reruns_before_work(run, check)) {
            return None;
        }
        let on_base = &step.run().checks().history(&CheckCacheKey::new(&base.tree, check))?.last;
        let is_red = matches!(on_base.end, CheckEnd::Failed | CheckEnd::CannotStart | CheckEnd::TimedOut);
        if is_red && on_base.output.fault().is_none() {
            names.push(check.name.clone());
        }
    }
    Some(names)
}

/// Runs the graph's checks on the base while their agents work, so that no car has to wait for that. One slot stays
/// free for the train.
pub(super) fn try_own_checks_on_base(step: &mut Step) {
    let run = step.run();
    let at_work = run.jobs().calls().filter(|(.., call)| call.save_as.is_some());
    let own = at_work.filter_map(|(.., call)| run.tasks().get(&call.task)).flat_map(|task| {
        task.spec.checks.iter().filter(|check| !check.final_only).chain(&run.spec().graph.final_checks)
    });
    let base = CheckTarget::base(run);
    let is_new =
        |check: &&Check| run.suites().seen(&base.tree, check).is_none() && !run.checks().has_ever_passed(check);
    for check in Check::distinct(own.filter(is_new)) {
        if checks::free_slots(step.run()) > 1 {
            checks::start(step, &check, &base);
        }
    }
}
