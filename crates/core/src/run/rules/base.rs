//! The repository's checks on the base commit. They run while the first agents work.

use super::{
    checks::{self, CheckTarget, Verdict},
    left_out::{self, Standing},
    step::Step,
};
use crate::{
    approval::Approval,
    brief::RedCheck,
    cause::{CheckEnd, Problem, Warning},
    job::CheckOutcome,
    run::{
        event::Event,
        state::{CheckCacheKey, CheckHistory, Run},
    },
};
use greenrail_types::check::Check;

fn came_to_verdict(outcome: &CheckOutcome) -> bool {
    matches!(outcome.end, CheckEnd::Passed | CheckEnd::Failed)
}

fn counts(run: &Run, check: &Check) -> bool {
    left_out::standing(run, check) == Standing::Counts
}

fn history_on_base<'a>(run: &'a Run, check: &Check) -> Option<&'a CheckHistory> {
    run.checks().history(&CheckCacheKey::new(&run.spec().base_tree, check))
}

/// `None` until the check has passed on the base, or has failed there and been run again.
pub(super) fn outcome_on_base<'a>(run: &'a Run, check: &Check) -> Option<&'a CheckOutcome> {
    checks::settled_outcome(run, &CheckCacheKey::new(&run.spec().base_tree, check), run.config().limits.flake_reruns)
}

/// The checks that were red on the base, and have passed nowhere since.
pub(super) fn red_on_base(run: &Run) -> Vec<RedCheck> {
    let unproven =
        run.config().non_final_checks().filter(|check| counts(run, check) && !run.checks().has_ever_passed(check));
    let red = unproven.filter_map(|check| {
        Some(RedCheck { name: check.name.clone(), output: history_on_base(run, check)?.last.output.clone() })
    });
    red.collect()
}

/// Only a run that is changing files, or is about to, has a use for the base's checks.
fn wants_base_checks(run: &Run) -> bool {
    if !run.tasks().is_planned() {
        return !run.spec().options.read_only;
    }
    !run.approvals().is_missing(Approval::Plan) && run.tasks().has_unsettled_changesets()
}

/// A check that could not run on the base blocks the run, and is tried again after `resume`.
///
/// Its result is forgotten even if the run is blocked already. Otherwise the user would fix the cause, resume, and be
/// told of it once more.
pub(super) fn block_if_checks_cannot_run(step: &mut Step) {
    let run = step.run();
    if !wants_base_checks(run) {
        return;
    }
    let problem = run.config().non_final_checks().filter(|check| counts(run, check)).find_map(|check| {
        let last = &history_on_base(run, check)?.last;
        let may_be_mistyped = last.end == CheckEnd::CannotStart && !run.spec().options.flags.checks.is_empty();
        (!came_to_verdict(last)).then(|| Problem::CheckCannotRunOnBase { check: last.report(check), may_be_mistyped })
    });
    if let Some(problem) = problem {
        step.emit(Event::VerdictsForgotten { tree: Some(run.spec().base_tree.clone()) });
        step.block(problem);
    }
}

pub(super) fn run_checks(step: &mut Step) {
    let run = step.run();
    let is_wanted = wants_base_checks(run);
    let target = CheckTarget::base(run);
    let reruns = run.config().limits.flake_reruns;
    for check in run.config().non_final_checks().cloned().collect::<Vec<_>>() {
        let run = step.run();
        // A check that has failed once is run again even if it is no longer wanted, so that the report can tell a red
        // check from a flaky one.
        let goes_on = history_on_base(run, &check).map_or(is_wanted, |history| came_to_verdict(&history.last));
        if !goes_on && counts(run, &check) {
            return;
        }
        if !goes_on {
            continue;
        }
        match checks::run_one(step, &check, &target, reruns) {
            Verdict::Red(_) if counts(step.run(), &check) => step.warn(Warning::RedOnBase { check: check.name }),
            Verdict::Green | Verdict::Red(_) => {}
            Verdict::Open => return,
        }
    }
}
