//! Which of the repository's checks a run leaves out, because they cannot run here or were red before any change.
//!
//! A check is left out only while another one remains that is not optional. Otherwise it counts like any other, and
//! blocks the run if it cannot start.

use super::step::Step;
use crate::{
    cause::{CheckEnd, Output, ProgramEnd, Warning},
    job::{CheckJob, CheckOutcome},
    run::state::{CheckCacheKey, Run},
};
use greenrail_types::check::{Check, Need, PathSet};

/// The exit status of a shell that did not find a program.
const NOT_FOUND: i32 = 127;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Counts,
    LeftOut,
    /// That depends on results from the base, which are not in yet.
    NotKnownYet,
}

pub(super) fn standing(run: &Run, check: &Check) -> Standing {
    if check.need == Need::Always || !run.config().checks.contains(check) {
        return Standing::Counts;
    }
    let Some(outcome) = settled_on_base(run, check) else { return Standing::NotKnownYet };
    let is_red = !matches!(outcome.end, CheckEnd::Passed | CheckEnd::SetupFailed);
    let may_be_left_out = if check.is_optional() { is_red } else { cannot_run(outcome) };
    if !may_be_left_out || tests_changed_code(run, check) {
        return Standing::Counts;
    }
    let mut suites = run.config().checks.iter().filter(|other| !other.is_optional());
    let runs = |suite: &Check| settled_on_base(run, suite).is_some_and(|outcome| !cannot_run(outcome));
    // A suite that is not optional is never the last one to be left out, so an optional check need not wait for it.
    if suites.clone().any(|suite| check.is_optional() || suite.need == Need::Always || runs(suite)) {
        Standing::LeftOut
    } else if suites.any(|suite| settled_on_base(run, suite).is_none()) {
        Standing::NotKnownYet
    } else {
        Standing::Counts
    }
}

/// The repository's checks, without those that are known to be left out.
pub(super) fn remaining(run: &Run) -> impl Iterator<Item = &Check> {
    run.config().checks.iter().filter(|check| standing(run, check) != Standing::LeftOut)
}

/// The checks whose standing cannot be told until they have run on the base.
pub(super) fn untried_on_base(run: &Run) -> impl Iterator<Item = &Check> {
    run.config().checks.iter().filter(|check| check.need != Need::Always && settled_on_base(run, check).is_none())
}

/// Whether the check could not run on a task's work before the base had shown that it counts. That is no verdict on
/// the work: if the check counts, a person may first have to install its program.
pub(super) fn is_inconclusive(run: &Run, job: &CheckJob, outcome: &CheckOutcome) -> bool {
    job.tree != run.spec().base_tree && cannot_run(outcome) && standing(run, &job.check) != Standing::Counts
}

/// Whether the latest run of the check found a program missing.
pub(super) fn last_could_not_run(run: &Run, check: &Check) -> bool {
    run.checks().runs().iter().rfind(|it| it.job.check == *check).is_some_and(|it| cannot_run(&it.outcome))
}

pub(super) fn warn_of_each(step: &mut Step) {
    let run = step.run();
    let left_out = run.config().checks.iter().filter(|check| standing(run, check) == Standing::LeftOut);
    let warning = |check: &Check| {
        let outcome = settled_on_base(run, check)?;
        let end = if let Output::Check { end, .. } = &outcome.output { Some(end.clone()) } else { None };
        Some(Warning::CheckLeftOut {
            check: check.name.clone(),
            could_run: !cannot_run(outcome),
            end,
            is_suite: !check.tested_paths.is_empty(),
        })
    };
    for warning in left_out.filter_map(warning).collect::<Vec<_>>() {
        step.warn(warning);
    }
}

/// Whether the check's program was not found, or one that its script calls.
fn cannot_run(outcome: &CheckOutcome) -> bool {
    outcome.end == CheckEnd::CannotStart
        || matches!(outcome.output, Output::Check { end: ProgramEnd::Exited { code: NOT_FOUND }, .. })
}

/// A failure is settled once it has been run again, in case the check is flaky.
fn settled_on_base<'a>(run: &'a Run, check: &Check) -> Option<&'a CheckOutcome> {
    let history = run.checks().history(&CheckCacheKey::new(&run.spec().base_tree, check))?;
    let may_be_flaky = history.last.end == CheckEnd::Failed && history.failures <= run.config().limits.flake_reruns;
    (!may_be_flaky).then_some(&history.last)
}

/// Whether a task has changed code that this suite tests. The other checks say nothing about such work.
fn tests_changed_code(run: &Run, check: &Check) -> bool {
    if check.tested_paths.is_empty() {
        return false;
    }
    let paths = PathSet::validated(&check.tested_paths);
    run.tasks().changesets().any(|task| task.changed_paths().any(|path| paths.contains(path)))
}
