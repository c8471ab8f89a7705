//! Compares the tests that a green check ran with those that it ran before, so that an exit code alone passes nothing.

use super::{
    checks::{self, CheckTarget, Verdict},
    known_failures, remembered,
    step::Step,
    suite_questions, test_edits,
};
use crate::{
    cause::{Failure, SuiteQuestion, Warning},
    run::state::{Run, Seen},
    test_list::TestList,
};
use greenrail_types::{
    check::Check,
    ids::Oid,
    snapshot::{Suspicion, SuspicionReason, TestLoss},
    test_results::TestName,
    text::ShortList,
};
use std::collections::BTreeMap;

/// So many files are named as having lost tests. A whole suite may be lost at once.
const MOST_SUSPICIONS: usize = 20;

pub(super) enum Comparison {
    /// The tests that no longer run, for the tamper guard. Mostly there are none.
    Lost(Vec<Suspicion>),
    Red(Failure),
    /// A check has yet to end, or a question to be answered.
    Open,
}

/// How many tasks the tree holds that a check's tests are compared with. That is the last tree of the run branch that the
/// check passed on, or else the base, unless a later task's changes to tests stand.
fn reference(run: &Run, check: &Check) -> usize {
    let last_green = last_green(run, check);
    (last_green..run.train().merged_tasks().len()).rfind(|at| stands(run, *at)).map_or(last_green, |at| at + 1)
}

fn last_green(run: &Run, check: &Check) -> usize {
    run.suites().last_green(check).map_or(0, |(tasks, _)| *tasks)
}

/// Whether the changes to tests stand that the task at this index of the run branch has made.
fn stands(run: &Run, at: usize) -> bool {
    run.tasks().get(&run.train().merged_tasks()[at]).is_some_and(|task| test_edits::stand(run, task))
}

/// The run branch as it was with this many tasks.
fn tip_with(run: &Run, tasks: usize) -> CheckTarget {
    match run.train().tip_with(tasks) {
        Some((commit, tree)) => CheckTarget::new(commit, tree),
        None => CheckTarget::base(run),
    }
}

/// The tests that ran when the run branch held `tasks` tasks, and do not run on `later`, a tree with more work. `None`
/// while the check has yet to end on either.
fn lost_since(step: &mut Step, check: &Check, tasks: usize, later: &CheckTarget) -> Option<Vec<(TestName, TestLoss)>> {
    let before = tip_with(step.run(), tasks);
    if !has_run_on(step, check, &before) || !has_run_on(step, check, later) {
        return None;
    }
    let run = step.run();
    let Some(tests) = list_on(run, check, &before.tree) else { return Some(Vec::new()) };
    let since = run.train().merged_tasks()[tasks..].iter().chain(&later.tasks);
    let work = since.filter_map(|id| run.tasks().get(id)?.attempt.work.as_ref());
    let now = run.suites().fullest(&later.tree, check).and_then(|seen| seen.tests.as_ref());
    Some(tests.lost_in(now, &work.flat_map(|it| &it.renamed_tests).collect::<Vec<_>>()))
}

/// The tests that later trees are compared with. If the base lists none now, those of its remembered pass stand in.
fn list_on<'a>(run: &'a Run, check: &Check, tree: &Oid) -> Option<&'a TestList> {
    let listed = run.suites().fullest(tree, check).and_then(|seen| seen.tests.as_ref());
    listed.or(if *tree == run.spec().base_tree { run.suites().doubted_list(check) } else { None })
}

/// The tests that were lost before the reference, by tasks that got past the check: it is final, or was excused. That a
/// later task's changes stand does not speak for those.
fn lost_earlier(step: &mut Step, check: &Check, target: &CheckTarget) -> Option<Vec<(TestName, TestLoss)>> {
    let run = step.run();
    if !run.config().checks.contains(check) && !run.spec().graph.final_checks.contains(check) {
        return Some(Vec::new());
    }
    let start = last_green(run, check);
    let guarded: Vec<_> = (start..reference(run, check)).filter(|at| !stands(run, *at)).collect();
    if guarded.is_empty() {
        return Some(Vec::new());
    }
    let missing: BTreeMap<_, _> = lost_since(step, check, start, target)?.into_iter().collect();
    let mut lost = Vec::new();
    if !missing.is_empty() {
        for span in guarded.chunk_by(|at, next| at + 1 == *next) {
            let end = tip_with(step.run(), span[0] + span.len());
            lost.extend(lost_since(step, check, span[0], &end)?);
        }
    }
    lost.retain(|(test, _)| missing.contains_key(test));
    Some(lost)
}

/// The latest that is known of the check on the run branch, or else on the base.
pub(super) fn seen_on_branch<'a>(run: &'a Run, check: &Check) -> Option<&'a Seen> {
    let last_green = run.suites().last_green(check).map(|(_, tree)| tree);
    let trees = [Some(run.train().head_tree()), last_green, Some(&run.spec().base_tree)];
    trees.into_iter().flatten().find_map(|tree| run.suites().fullest(tree, check))
}

/// `passed` are the checks that have passed on `target`: a car, or the run branch's tip.
pub(super) fn compare(step: &mut Step, passed: &[Check], target: &CheckTarget) -> Comparison {
    let mut lost = Vec::new();
    let mut empty = Vec::new();
    for check in passed {
        let run = step.run();
        // The base's run is awaited even for a check that lists nothing now, since the work may be why it does not.
        let is_under_way = run.config().non_final_checks().any(|it| it == check);
        if !is_under_way && !run.suites().has_ever_listed(check) {
            continue;
        }
        let tasks_before = reference(run, check);
        let before = tip_with(run, tasks_before);
        let Some(recent) = lost_since(step, check, tasks_before, target) else { return Comparison::Open };
        let Some(earlier) = lost_earlier(step, check, target) else { return Comparison::Open };
        let is_worse = !(earlier.is_empty() && recent.is_empty());
        if is_worse && checks_base_anew(step, check) {
            return Comparison::Open;
        }
        lost.extend(earlier.into_iter().chain(recent));
        // Only the base can tell whether a test that is red in a green check was so from the start.
        let lists_red = step.run().suites().seen(&target.tree, check).is_some_and(|now| !now.red().is_empty());
        if lists_red && !has_run_on(step, check, &CheckTarget::base(step.run())) {
            return Comparison::Open;
        }
        let run = step.run();
        let seen = run.suites().fullest(&before.tree, check).zip(run.suites().seen(&target.tree, check));
        let Some((before, now)) = seen else { continue };
        if let Some(failure) = hidden_failure(run, check, before, now) {
            return if checks_base_anew(step, check) { Comparison::Open } else { Comparison::Red(failure) };
        }
        if before.passed() && before.found_no_test() && now.found_no_test() {
            empty.push(check.name.clone());
        }
        let still_red = now.red().to_vec();
        let doubted = failures_in_doubt(run, before, now);
        if !doubted.is_empty() {
            suite_questions::ask(step, SuiteQuestion::OldFailures { tests: doubted });
            return Comparison::Open;
        }
        if !still_red.is_empty() {
            step.warn(Warning::KnownFailures { check: check.name.clone(), tests: ShortList::of(still_red) });
        }
    }
    match weigh_empty_suites(step, passed, empty) {
        Verdict::Green => Comparison::Lost(suspicions_of(lost)),
        Verdict::Red(failure) => Comparison::Red(failure),
        Verdict::Open => Comparison::Open,
    }
}

/// Starts the check on the base, if work is about to be blamed for differing from a remembered pass. Says whether it did.
fn checks_base_anew(step: &mut Step, check: &Check) -> bool {
    let is_in_doubt = last_green(step.run(), check) == 0 && remembered::doubt(step, check);
    if is_in_doubt {
        checks::start(step, check, &CheckTarget::base(step.run()));
    }
    is_in_doubt
}

/// Whether all is known that the check will list on this tree. If not, this runs it. A failure that lists nothing may be
/// a stray one, so it has to stand first.
fn has_run_on(step: &mut Step, check: &Check, target: &CheckTarget) -> bool {
    let run = step.run();
    let reruns = checks::reruns_before_work(run, check);
    run.suites().fullest(&target.tree, check).is_some_and(|seen| seen.passed() || seen.tests.is_some())
        || !matches!(checks::run_until_settled(step, check, target, reruns), Verdict::Open)
}

/// What the check's exit code hides: that it has stopped finding tests, or that tests fail.
fn hidden_failure(run: &Run, check: &Check, before: &Seen, now: &Seen) -> Option<Failure> {
    if now.found_no_test() && before.ran() > 0 {
        return Some(Failure::NoTests { check: check.name.clone(), before: before.ran() });
    }
    let excused = known_failures::excused(run, &check.key());
    let on_base = list_on(run, check, &run.spec().base_tree);
    let mut merged = run.tasks().with_ids(run.train().merged_tasks());
    let has_work_of_people = merged.any(|task| task.is_users_own() || task.merges().is_some());
    // `before` may hold the work of an agent that was let change tests. That does not let it break them.
    let is_agents_doing = |test: &TestName| !has_work_of_people && on_base.is_some_and(|tests| tests.has_passed(test));
    // A suite that was green with a red test means to allow that.
    let was_allowed = |test: &TestName| {
        before.passed()
            && before.red().contains(test)
            && !is_agents_doing(test)
            && run.suite_questions().is_in_goal(test) != Some(true)
    };
    let is_allowed = |test: &TestName| (excused.contains(test) || was_allowed(test)) && !proves_a_task(run, test);
    let tests = ShortList::of(now.red().iter().filter(|test| !is_allowed(test)));
    (!tests.first.is_empty()).then(|| Failure::HidesFailures { check: check.name.clone(), tests })
}

/// A known failure that a task has fixed may not fail again, since that task's proof rests on it.
fn proves_a_task(run: &Run, test: &TestName) -> bool {
    run.tasks().with_ids(run.train().merged_tasks()).any(|task| task.proof.tests.contains(test))
}

/// Work that fixes a known failure may have been meant to fix the others too, whatever an earlier goal was.
fn failures_in_doubt(run: &Run, before: &Seen, now: &Seen) -> Vec<TestName> {
    let is_known = |test: &&TestName| known_failures::is_known_from_before(run, test);
    let is_fixed = |test: &TestName| now.tests.as_ref().is_some_and(|tests| tests.has_passed(test));
    if !before.red().iter().filter(is_known).any(is_fixed) {
        return Vec::new();
    }
    now.red().iter().filter(is_known).cloned().collect()
}

/// A suite that finds no test, with or without the work, is no check. If nothing else checks the work, a person decides.
fn weigh_empty_suites(step: &mut Step, passed: &[Check], empty: Vec<String>) -> Verdict {
    let Some(first) = empty.first().cloned() else { return Verdict::Green };
    let run = step.run();
    let has_other_check = passed.iter().any(|check| !check.is_optional() && !empty.contains(&check.name));
    if !has_other_check && !run.spec().options.unchecked {
        match run.suite_questions().may_lack_tests() {
            Some(true) => {}
            Some(false) => return Verdict::Red(Failure::NoTests { check: first, before: 0 }),
            None => {
                suite_questions::ask(step, SuiteQuestion::NoTests { checks: empty });
                return Verdict::Open;
            }
        }
    }
    for check in empty {
        step.warn(Warning::NoTests { check });
    }
    Verdict::Green
}

fn suspicions_of(lost: Vec<(TestName, TestLoss)>) -> Vec<Suspicion> {
    let mut by_place: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (test, loss) in &lost {
        by_place.entry((test.place(), *loss)).or_default().push(test.title());
    }
    let suspicion = |((place, loss), titles): ((&str, TestLoss), Vec<&str>)| Suspicion {
        path: place.to_owned(),
        reason: SuspicionReason::LosesTests { loss, tests: ShortList::of(titles) },
    };
    by_place.into_iter().take(MOST_SUSPICIONS).map(suspicion).collect()
}
