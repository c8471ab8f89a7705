//! Keeps the run from paying for a correction of a failure that no edit can fix.
//!
//! A diagnosis alone proves nothing, since an agent's change can cause the same message. The machine is at fault if the
//! same happens without the change. This is asked only when a correction is due, so a first call that fixes such a
//! failure is never held up. Each fault stops the run once: a person who resumes without fixing it wants the agent to try.

use super::{
    checks::{self, CheckTarget},
    secrets,
    step::Step,
};
use crate::{
    cause::{Failure, MachineFault, Output, Problem, Warning},
    job::{CheckJob, CheckOutcome, HooksControl},
    run::state::{CheckCacheKey, Run},
};
use greenrail_types::check::Check;

/// Says whether the correction for a red check has to wait: for the base's result, for an answer, or for a repair.
/// `candidates` are the checks that `failure` may be of.
pub(super) fn holds_up_correction(step: &mut Step, failure: &Failure, candidates: &[Check]) -> bool {
    let run = step.run();
    let Failure::Check { check: report } = failure else { return false };
    if run.secrets().open_question().is_some() {
        return true;
    }
    let Some(fault) = report.output.fault() else { return false };
    let Some(check) = candidates.iter().find(|check| report.is_of(check)) else {
        return false;
    };
    if is_known_to_user(run, &report.output) {
        return false;
    }
    let Some(on_base) = current_outcome_on_base(run, check, fault) else {
        let target = CheckTarget::base(run);
        checks::start(step, check, &target);
        return true;
    };
    // A base that is red for another reason may not have got as far as the fault.
    let is_machine = has_fault(&on_base.output, fault) || (!on_base.passed() && fault.is_seldom_caused_by_code());
    if is_machine {
        ask_or_block(step, Problem::CheckFailsOnMachine { check: report.clone() });
    }
    is_machine
}

/// What the check does on the base. `None` if that is not known, or was known only before the fault showed.
fn current_outcome_on_base<'a>(run: &'a Run, check: &Check, fault: &MachineFault) -> Option<&'a CheckOutcome> {
    let key = CheckCacheKey::new(&run.spec().base_tree, check);
    let on_base = run.checks().history(&key).map(|history| &history.last).filter(|last| !last.is_remembered)?;
    if has_fault(&on_base.output, fault) || !fault.may_begin_at_any_time() {
        return Some(on_base);
    }
    let runs = run.checks().runs();
    let base_job = runs.iter().rfind(|it| CheckCacheKey::of(&it.job) == key)?.id;
    let mut later = runs.iter().filter(|it| it.id.0 > base_job.0 && it.job.check.key() == check.key());
    if later.any(|it| has_fault(&it.outcome.output, fault)) { None } else { Some(on_base) }
}

/// The same for hooks that have refused a task's work. If it is held up, they run again later.
pub(super) fn holds_up_hooks(step: &mut Step, output: &Output, control: Option<&HooksControl>) -> bool {
    let run = step.run();
    let is_machine = control.is_some_and(|control| hooks_fail_on_machine(run, output, control));
    if !is_machine || is_known_to_user(run, output) {
        return false;
    }
    ask_or_block(step, Problem::HooksFailOnMachine { output: output.clone() });
    true
}

fn hooks_fail_on_machine(run: &Run, output: &Output, control: &HooksControl) -> bool {
    match (output.fault(), &control.failure) {
        (Some(fault), Some(without_change)) if has_fault(without_change, fault) => true,
        // Many hooks do nothing when no file is staged, and so never start the program that is missing.
        (Some(MachineFault::MissingProgram { .. }), _) => !control.patch_names_program,
        (Some(fault), _) => *fault == MachineFault::DiskFull,
        // A hook may run the very tests that the task has to fix.
        (None, Some(without_change)) => prints_the_same(output, without_change) && !has_plain_red_check_on_base(run),
        (None, None) => false,
    }
}

/// Whether `pre-commit` printed the same both times, apart from numbers such as durations. `commit-msg` always does,
/// since it gets the same message, which a correction can change.
fn prints_the_same(one: &Output, other: &Output) -> bool {
    let without_digits = |text: &str| text.replace(|letter: char| letter.is_ascii_digit(), "");
    match (one, other) {
        (Output::Hook { hook, tail, .. }, Output::Hook { hook: other_hook, tail: other_tail, .. }) => {
            hook == "pre-commit" && hook == other_hook && without_digits(tail) == without_digits(other_tail)
        }
        _ => false,
    }
}

fn has_plain_red_check_on_base(run: &Run) -> bool {
    let on_base = |check| run.checks().history(&CheckCacheKey::new(&run.spec().base_tree, check));
    run.config().checks.iter().filter_map(on_base).any(|it| !it.last.passed() && it.last.output.fault().is_none())
}

fn has_fault(output: &Output, fault: &MachineFault) -> bool {
    output.fault().is_some_and(|found| found.is_same_as(fault))
}

/// Whether a person has been told of this failure, and has had the run go on.
fn is_known_to_user(run: &Run, output: &Output) -> bool {
    if run.lifecycle().blocked_on_environment().is_some() {
        return false;
    }
    let mut reported = run.lifecycle().reported_faults().iter();
    match output.fault() {
        Some(MachineFault::Withheld { secrets }) if secrets.iter().any(|it| run.secrets().is_allowed(it).is_none()) => {
            false
        }
        Some(fault) => {
            reported.any(|earlier| has_fault(earlier, fault))
                || fault.withheld().iter().any(|secret| run.secrets().was_refused_despite_failure(secret))
        }
        None => reported.any(|earlier| prints_the_same(earlier, output)),
    }
}

fn ask_or_block(step: &mut Step, problem: Problem) {
    if !secrets::ask_about(step, &problem) {
        step.block(problem);
    }
}

/// Tells of a fault as soon as the base shows it, so that a person can repair it while the agents work.
pub(super) fn warn_of_fault_on_base(step: &mut Step, job: &CheckJob, outcome: &CheckOutcome) {
    let run = step.run();
    let Output::Check { fault: Some(fault), .. } = &outcome.output else { return };
    let is_told = run
        .warnings()
        .iter()
        .any(|it| matches!(it, Warning::FaultOnBase { fault: told, .. } if told.is_same_as(fault)));
    let is_repository_check = run.config().checks.iter().any(|check| check.key() == job.check.key());
    if job.tree == run.spec().base_tree && is_repository_check && !is_told && fault.withheld().is_empty() {
        step.warn(Warning::FaultOnBase { check: job.check.name.clone(), fault: (**fault).clone() });
    }
}
