//! What is known of a check on a tree, and running it until that is settled.

use super::{
    collisions, known_failures,
    left_out::{self, Standing},
    remembered, secrets,
    step::Step,
};
use crate::{
    cause::{CheckEnd, CheckReport, Failure, Problem, Warning},
    job::{CheckJob, CheckOutcome, Job, Repeat, Restore},
    run::state::{CheckCacheKey, CheckHistory, Run, Seen},
};
use greenrail_types::{
    check::Check,
    graph::TaskSpec,
    ids::{Oid, TaskId},
};

/// What checks, or a judge, say of a tree.
pub(super) enum Verdict {
    Green,
    Red(Failure),
    /// Something has yet to start or to end.
    Open,
}

impl Verdict {
    pub(super) fn is_green(&self) -> bool {
        matches!(self, Self::Green)
    }
}

/// What checks run on: all of a [`CheckJob`] but the check.
#[derive(Clone)]
pub(super) struct CheckTarget {
    pub commit: Oid,
    pub tree: Oid,
    pub restore: Option<Restore>,
    pub tasks: Vec<TaskId>,
    pub behind: Vec<TaskId>,
    pub repeat: Option<Repeat>,
    /// Whether the base is checked only to compare other trees with it. A run's result can have the base's files too.
    pub is_for_comparison: bool,
}

impl CheckTarget {
    pub(super) fn new(commit: &Oid, tree: &Oid) -> Self {
        Self {
            commit: commit.clone(),
            tree: tree.clone(),
            restore: None,
            tasks: Vec::new(),
            behind: Vec::new(),
            repeat: None,
            is_for_comparison: false,
        }
    }

    pub(super) fn base(run: &Run) -> Self {
        Self { is_for_comparison: true, ..Self::new(&run.spec().base, &run.spec().base_tree) }
    }

    pub(super) fn with_restored(&self, restore: &Restore) -> Self {
        Self { restore: Some(restore.clone()), ..self.clone() }
    }

    fn job(&self, run: &Run, check: &Check) -> CheckJob {
        let Self { commit, tree, restore, tasks, behind, repeat, is_for_comparison } = self.clone();
        let excused = known_failures::excused(run, &check.key());
        let may_remember =
            is_for_comparison && restore.is_none() && repeat.is_none() && remembered::will_do(run, check);
        CheckJob { check: check.clone(), commit, tree, restore, tasks, behind, excused, repeat, may_remember }
    }
}

/// Whether anything will check this changeset.
pub fn is_checked(run: &Run, task: &TaskSpec) -> bool {
    !(task.checks.is_empty() && run.config().checks.is_empty() && run.spec().graph.final_checks.is_empty())
}

/// What a gate runs on a tree that holds the first `task_count` tasks of the run branch: the repository's checks,
/// `extra`, and those tasks' own.
pub(super) fn checks_after(run: &Run, task_count: usize, extra: &[Check]) -> Vec<Check> {
    let tasks = run.tasks().with_ids(run.train().merged_tasks()).take(task_count);
    let own = tasks.flat_map(|task| &task.spec.checks).filter(|check| check.recheck || check.final_only);
    // A run that has changed nothing does not answer for the repository's checks.
    let repository = if task_count > 0 { left_out::remaining(run).collect() } else { Vec::new() };
    Check::distinct(repository.into_iter().chain(extra).chain(own))
}

/// What the final gate runs.
pub(super) fn gate_checks(run: &Run) -> Vec<Check> {
    checks_after(run, run.train().merged_tasks().len(), &run.spec().graph.final_checks)
}

/// Whether the check's program is missing from the machine, which says nothing about the tree.
///
/// A change could bring a program that is named by its path, or that is found through a `PATH` which set-up fills. So
/// those count as failures of the work. The base has a rule of its own.
pub(super) fn is_not_installed(run: &Run, job: &CheckJob, outcome: &CheckOutcome) -> bool {
    let check = &job.check;
    outcome.end == CheckEnd::CannotStart
        && job.tree != run.spec().base_tree
        && !run.checks().has_ever_passed(check)
        && left_out::standing(run, check) == Standing::Counts
        && check.command.0.first().is_some_and(|program| !program.contains('/'))
        && !check.env.contains_key("PATH")
        && !run.config().workspace.env.contains_key("PATH")
}

/// The outcome that stands: a pass, or a failure that has been run again `reruns` times.
pub(super) fn settled_outcome<'a>(run: &'a Run, key: &CheckCacheKey, reruns: u32) -> Option<&'a CheckOutcome> {
    let history = run.checks().history(key)?;
    let is_final = history.last.passed() || history.failures > reruns;
    (is_final && !has_other_excuses_now(run, key, history)).then_some(&history.last)
}

/// Whether the check might end otherwise now, since the list of known failures has changed.
fn has_other_excuses_now(run: &Run, key: &CheckCacheKey, history: &CheckHistory) -> bool {
    let now = known_failures::excused(run, key.check());
    if history.last.passed() {
        history.excused.iter().any(|test| !now.contains(test))
    } else {
        history.last.end == CheckEnd::Failed && history.excused != now
    }
}

/// A check of the user's graph is meant to be red before the work, so its failure then is not taken for a flake.
pub(super) fn reruns_before_work(run: &Run, check: &Check) -> u32 {
    if run.config().checks.contains(check) { run.config().limits.flake_reruns } else { 0 }
}

/// Checks, proofs, commit hooks and package managers share `check_parallel` slots.
pub(super) fn free_slots(run: &Run) -> usize {
    let busy = run
        .jobs()
        .all()
        .filter(|(_, open)| matches!(open.job, Job::Check(_) | Job::Hooks(_) | Job::Relock(_) | Job::Prove(_)));
    run.config().run.check_parallel.saturating_sub(busy.count())
}

pub(super) fn has_free_slot(run: &Run) -> bool {
    free_slots(run) > 0
}

/// The verdict of one check. If there is none yet, this starts the check as soon as a slot is free.
///
/// A check that may yet be left out is not red until the base has shown that it counts.
pub(super) fn run_one(step: &mut Step, check: &Check, target: &CheckTarget, reruns: u32) -> Verdict {
    let run = step.run();
    let is_in_doubt = left_out::standing(run, check) == Standing::NotKnownYet;
    if !(is_in_doubt && left_out::last_could_not_run(run, check)) {
        let mut verdict = run_until_settled(step, check, target, reruns);
        if verdict.is_green() {
            verdict = repeat_if_wavering(step, check, target);
        }
        if !is_in_doubt || !matches!(verdict, Verdict::Red(_)) {
            return verdict;
        }
    }
    let run = step.run();
    let untried: Vec<_> = left_out::untried_on_base(run).collect();
    if let Some(next) = untried.iter().find(|other| **other == check).or(untried.first()) {
        let next = (*next).clone();
        let base = CheckTarget::base(run);
        let reruns = run.config().limits.flake_reruns;
        run_until_settled(step, &next, &base, reruns);
    }
    Verdict::Open
}

/// Repeats what has wavered in a check that has passed. If it fails again, and is steady on the base, the work is at
/// fault.
fn repeat_if_wavering(step: &mut Step, check: &Check, target: &CheckTarget) -> Verdict {
    let run = step.run();
    let times = run.config().limits.flake_repeats;
    let Some(tests) = run.waverings().to_repeat(check) else { return Verdict::Green };
    if times == 0 || target.restore.is_some() || target.tree == run.spec().base_tree {
        return Verdict::Green;
    }
    // A test may waver only after others have run, so the whole suite is better where there is time for it.
    let took = run.suites().fullest(&target.tree, check).map_or(0, |seen| seen.took.0);
    let in_whole_suite = took * u64::from(times) <= run.config().limits.proof_time().0;
    let repeated =
        CheckTarget { repeat: Some(Repeat { times, tests: tests.clone(), in_whole_suite }), ..target.clone() };
    let verdict = run_until_settled(step, check, &repeated, 0);
    let report = match verdict {
        // A failure that the machine may have caused is no sign of flakiness.
        Verdict::Red(Failure::Check { check: report }) if report.output.fault().is_none() => report,
        other => return other,
    };
    let base = CheckTarget::base(step.run());
    if let Verdict::Open = run_until_settled(step, check, &base, step.run().config().limits.flake_reruns) {
        return Verdict::Open;
    }
    // Only what passes on the base can waver there. A failure in its repeats takes it off the list.
    let Some(on_base) = step.run().suites().seen(&base.tree, check) else { return Verdict::Open };
    let old: Vec<_> =
        tests.iter().filter(|test| on_base.tests.as_ref().is_some_and(|it| it.has_passed(test))).cloned().collect();
    if !old.is_empty() || (tests.is_empty() && on_base.passed()) {
        // The base gets more runs, so that a rare failure of its own is not blamed on the work.
        let repeated = CheckTarget { repeat: Some(Repeat { times: 2 * times, tests: old, in_whole_suite }), ..base };
        if let Verdict::Open = run_until_settled(step, check, &repeated, 0) {
            return Verdict::Open;
        }
    }
    Verdict::Red(Failure::Flaky { check: report })
}

pub(super) fn run_until_settled(step: &mut Step, check: &Check, target: &CheckTarget, reruns: u32) -> Verdict {
    if !target.is_for_comparison && target.tree == step.run().spec().base_tree {
        remembered::doubt(step, check);
    }
    let run = step.run();
    let job = target.job(run, check);
    let key = CheckCacheKey::of(&job);
    match settled_outcome(run, &key, reruns) {
        Some(outcome) if outcome.passed() => Verdict::Green,
        Some(outcome) => {
            let output = outcome.output.clone().cut_to(run.config().limits.output_chars);
            Verdict::Red(Failure::Check { check: CheckReport { output, ..outcome.report(check) } })
        }
        None => {
            start(step, check, target);
            Verdict::Open
        }
    }
}

/// Whether a run with tests put back has a red test that is not red without that, whatever its exit code.
pub(super) fn lists_new_failure(run: &Run, check: &Check, restored: &CheckTarget) -> bool {
    let Some(listed) = history_on(run, check, restored).and_then(|history| history.last.tests.as_ref()) else {
        return false;
    };
    let red = run.suites().seen(&restored.tree, check).map(Seen::red).unwrap_or_default();
    let excused = known_failures::excused(run, &check.key());
    listed.tests.keys().any(|test| !red.contains(test) && !excused.contains(test))
}

fn history_on<'a>(run: &'a Run, check: &Check, target: &CheckTarget) -> Option<&'a CheckHistory> {
    run.checks().history(&CheckCacheKey::of(&target.job(run, check)))
}

pub(super) fn has_ended_on(run: &Run, check: &Check, target: &CheckTarget) -> bool {
    history_on(run, check, target).is_some()
}

pub(super) fn has_failed_on(run: &Run, check: &Check, target: &CheckTarget) -> bool {
    history_on(run, check, target).is_some_and(|history| history.failures > 0)
}

/// Starts the check, unless it is running already or has to wait.
pub(super) fn start(step: &mut Step, check: &Check, target: &CheckTarget) {
    let run = step.run();
    let job = target.job(run, check);
    let key = CheckCacheKey::of(&job);
    let is_running = run.jobs().any_open(|job| matches!(job, Job::Check(other) if CheckCacheKey::of(other) == key));
    if !is_running
        && collisions::make_way_for(step, &job)
        && has_free_slot(step.run())
        && !secrets::must_ask_first(step)
    {
        if job.tree == step.run().spec().base_tree && job.is_plain() {
            remembered::doubt(step, check);
        }
        step.start_job(Job::Check(Box::new(job)));
    }
}

/// Runs checks one at a time, up to the first that is red. A failure is run again, in case the check is flaky.
pub(super) fn run_all(step: &mut Step, checks: &[Check], target: &CheckTarget) -> Verdict {
    run_all_with_reruns(step, checks, target, step.run().config().limits.flake_reruns)
}

pub(super) fn run_all_with_reruns(step: &mut Step, checks: &[Check], target: &CheckTarget, reruns: u32) -> Verdict {
    for check in checks {
        let verdict = run_one(step, check, target, reruns);
        if !verdict.is_green() {
            return verdict;
        }
    }
    Verdict::Green
}

/// What follows from a check whose end has just been recorded.
pub(super) fn end_check(step: &mut Step, job: &CheckJob, outcome: &CheckOutcome) {
    remembered::doubt_if_it_has_only_failed(step, &job.check);
    let run = step.run();
    let wavers_on_base = job.repeat.is_some() && !outcome.passed() && job.tree == run.spec().base_tree;
    if is_not_installed(run, job, outcome) {
        step.block(Problem::CheckNotInstalled {
            check: Box::new(outcome.report(&job.check)),
            task: job.tasks.first().cloned(),
        });
    } else if wavers_on_base || run.checks().runs().last().is_some_and(|last| last.flaky) {
        step.warn(Warning::Flaky { check: job.check.name.clone() });
    }
}

/// A worker's outcome as the journal stores it.
pub(super) fn shortened(run: &Run, job: &CheckJob, mut outcome: CheckOutcome) -> CheckOutcome {
    if job.is_plain()
        && let Some(short) = outcome.tests.as_ref().and_then(|listed| run.suites().shorten(&job.check, listed))
    {
        outcome.tests = Some(short);
    }
    outcome
}
