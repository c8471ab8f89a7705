//! Runs one check on one commit: once, or several times to see whether it is flaky.

use super::{
    error::Result,
    runner::{HomeChanges, WorkspaceRunner},
    suite::{SuiteRun, part_name},
    test_trees,
};
use crate::log::OrLog;
use greenrail_core::{
    cause::{CheckEnd, FailedTest, Output, ProgramEnd, StartFailure},
    job::{CheckJob, CheckOutcome, Repeat},
    test_list::ListedTests,
};
use greenrail_exec::CallState;
use greenrail_git::ShowChangesAs;
use greenrail_types::{
    ids::Oid,
    test_results::{Selection, TestName, TestResult, TestStatus},
    text::{self, ShortList},
    time::Millis,
};

/// So many failing tests are shown with their messages.
const MOST_FAILURES_SHOWN: usize = 10;
/// A slow check is repeated this often even if that takes longer than `limits.proof_seconds`.
pub(super) const FEWEST_REPEATS: usize = 2;
/// After so many failures and no pass, tests are repeated with the whole suite.
const MOST_FAILURES_ALONE: usize = 3;

pub(super) fn run(mut runner: WorkspaceRunner<'_>, job: &CheckJob) -> Result<CheckOutcome> {
    let call = runner.job.folder.call(&part_name(0));
    let is_new = call.state()? == CallState::NotStarted;
    if is_new && !job.may_remember {
        runner.launch_supervisor(&call)?;
    }
    let commit = match &job.restore {
        Some(restore) => test_trees::with_tests_put_back(runner.job, &job.commit, restore)?,
        None => job.commit.clone(),
    };
    if let Some(repeat) = &job.repeat {
        return run_repeatedly(&mut runner, job, repeat, &commit);
    }
    runner.install_on_base_first(&commit)?;
    if let Some(output) = runner.prepare(0, &commit, &commit, ShowChangesAs::Unstaged)? {
        return Ok(CheckOutcome::new(CheckEnd::SetupFailed, output, Millis::default()));
    }
    // The environment of a check that an earlier coordinator has started is not known.
    let pass = if is_new && job.is_plain() { Some(runner.remembered_pass(job)?) } else { None };
    if job.may_remember
        && let Some(pass) = &pass
        && let Some(outcome) = runner.recall(pass, job)?
    {
        return Ok(outcome);
    }
    let outcome = run_once(&runner, job)?;
    if let Some(pass) = &pass {
        runner.remember(pass, job, &outcome).or_log("remember a check's pass");
    }
    Ok(outcome)
}

fn run_once(runner: &WorkspaceRunner<'_>, job: &CheckJob) -> Result<CheckOutcome> {
    let mut ran = runner.run_suite(0, &job.check, &all_but_excused(job), job.check.timeout)?;
    if matches!(ran.result.end, ProgramEnd::Exited { .. }) {
        runner.keep_downloads(HomeChanges::ThrownAway)?;
        runner.keep_builds()?;
    }
    // The known failures that were left out may have covered code that no other test does.
    if !job.excused.is_empty() && ran.misses_only_coverage() {
        let whole = runner.run_suite(2, &job.check, &Selection::All, job.check.timeout)?;
        if !whole.misses_coverage() {
            ran = whole;
        }
    }
    // The old tests need not cover the new code.
    let passed = ran.passed(&job.excused) || (job.restore.is_some() && ran.misses_only_coverage());
    if passed && job.is_plain() {
        add_excused_tests(runner, job, &mut ran)?;
    }
    Ok(outcome_of(runner, job, ran, passed))
}

/// Known failures are left out, so that they do not stop the command before its later steps.
fn all_but_excused(job: &CheckJob) -> Selection {
    if job.excused.is_empty() { Selection::All } else { Selection::Except(job.excused.clone()) }
}

/// Runs the known failures that were left out, to see whether they still exist, and still fail.
fn add_excused_tests(runner: &WorkspaceRunner<'_>, job: &CheckJob, ran: &mut SuiteRun) -> Result<()> {
    let Some(listed) = &mut ran.tests else { return Ok(()) };
    let has_run =
        |name: &TestName| listed.tests.iter().any(|test| test.name == *name && test.status != TestStatus::Skipped);
    let names: Vec<_> = job.excused.iter().filter(|name| !has_run(name)).cloned().collect();
    if names.is_empty() {
        return Ok(());
    }
    let alone = runner.run_suite(1, &job.check, &Selection::files_of(&names), job.check.timeout)?;
    listed.tests.retain(|test| !names.contains(&test.name));
    listed.tests.extend(alone.tests().iter().filter(|test| names.contains(&test.name)).cloned());
    // Where no file loads, none is listed.
    if alone.tests().is_empty() && !alone.passed(&[]) {
        let unloaded = names.into_iter().filter(TestName::is_unloaded_file);
        listed.tests.extend(unloaded.map(|name| TestResult {
            name,
            status: TestStatus::Crashed,
            message: String::new(),
        }));
    }
    ran.result.took = ran.result.took + alone.result.took;
    Ok(())
}

/// Each run starts from a reset workspace, since a test may fail on what it has left behind.
fn run_repeatedly(
    runner: &mut WorkspaceRunner<'_>,
    job: &CheckJob,
    repeat: &Repeat,
    commit: &Oid,
) -> Result<CheckOutcome> {
    let budget = runner.job.run_config.config.limits.proof_time();
    runner.has_many_rounds = true;
    let mut is_whole = repeat.tests.is_empty() || repeat.in_whole_suite;
    let mut took = Millis::default();
    let mut passes = 0;
    let mut failure = None;
    for round in 0.. {
        // Tests that never pass without the rest of the suite are not flaky for that.
        if passes == 0 && round == MOST_FAILURES_ALONE {
            is_whole = true;
            failure = None;
        }
        if let Some(output) = runner.prepare(round, commit, commit, ShowChangesAs::Unstaged)? {
            return Ok(CheckOutcome::new(CheckEnd::SetupFailed, output, took));
        }
        let selection = if is_whole { all_but_excused(job) } else { Selection::files_of(&repeat.tests) };
        let mut ran = runner.run_suite(round, &job.check, &selection, job.check.timeout)?;
        took = took + ran.result.took;
        let has_exited = matches!(ran.result.end, ProgramEnd::Exited { .. });
        // The exit code of a part of the suite says little: it may miss a threshold of coverage, for example.
        let has_failed = match &mut ran.tests {
            Some(listed) if !repeat.tests.is_empty() && has_exited => {
                listed.tests.retain(|test| repeat.tests.contains(&test.name));
                ran.red().next().is_some()
            }
            _ => !ran.passed(&job.excused),
        };
        if has_failed {
            failure = Some(outcome_of(runner, job, ran, false));
        } else {
            passes += 1;
        }
        if let Some(failure) = failure.take_if(|_| is_whole || passes > 0 || !has_exited) {
            return Ok(CheckOutcome { took, ..failure });
        }
        if passes >= repeat.times as usize || (passes >= FEWEST_REPEATS && took >= budget) {
            break;
        }
    }
    Ok(CheckOutcome::new(CheckEnd::Passed, Output::Empty, took))
}

fn outcome_of(runner: &WorkspaceRunner<'_>, job: &CheckJob, ran: SuiteRun, passed: bool) -> CheckOutcome {
    let end = match ran.result.end {
        _ if passed => CheckEnd::Passed,
        ProgramEnd::TimedOut { .. } => CheckEnd::TimedOut,
        // A change can remove the folder or bring it back, so this is a verdict on the tree.
        ProgramEnd::NotStarted { failure: StartFailure::NoFolder { .. } } => CheckEnd::Failed,
        ProgramEnd::NotStarted { .. } => CheckEnd::CannotStart,
        ProgramEnd::Exited { .. } | ProgramEnd::Signaled { .. } => CheckEnd::Failed,
    };
    // A suite that was cut short has no list to go by.
    let listed = if matches!(ran.result.end, ProgramEnd::Exited { .. }) { ran.tests } else { None };
    let tests = listed.as_ref().map(|listed| {
        let wanted = listed.tests.iter().filter(|test| job.is_plain() || test.status.is_red());
        let tests = wanted.map(|test| (test.name.clone(), Some(test.status))).collect();
        ListedTests { tests, is_relative: false, has_load_errors: listed.has_load_errors }
    });
    let output = if passed {
        Output::Empty
    } else {
        // Why a file does not load is only in the log.
        let loaded = listed.iter().filter(|listed| !listed.has_load_errors).flat_map(|listed| &listed.tests);
        let red: Vec<_> = loaded.filter(|test| test.status.is_red() && !job.excused.contains(&test.name)).collect();
        let failing = failing_tests(&red, runner.job.run_config.config.limits.output_chars);
        Output::Check { tail: ran.result.tail, end: ran.result.end, fault: ran.result.fault, failing }
    };
    CheckOutcome { end, output, took: ran.result.took, tests, is_remembered: false }
}

/// Their messages share `chars` between them. `None` if the runner gave no message, so that the log is shown instead.
fn failing_tests(red: &[&TestResult], chars: usize) -> Option<Box<ShortList<FailedTest>>> {
    if red.iter().all(|test| test.message.trim().is_empty()) {
        return None;
    }
    let each = chars / red.len().min(MOST_FAILURES_SHOWN);
    let failed =
        |test: &&TestResult| FailedTest { name: test.name.clone(), message: text::head(test.message.trim_end(), each) };
    Some(Box::new(ShortList::at_most(MOST_FAILURES_SHOWN, red.iter().map(failed))))
}
