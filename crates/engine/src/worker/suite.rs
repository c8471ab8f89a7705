//! Runs a check's command once, on a choice of tests, and reads which tests it ran.

use super::{
    error::Result,
    folder::CHECK,
    runner::{CommandResult, HomeChanges, Invocation, JobContext, WorkspaceRunner},
};
use crate::files::{cannot, create_private, remove};
use greenrail_core::cause::ProgramEnd;
use greenrail_exec::{self as exec, CallState, env::Variables};
use greenrail_runners::{Recording, install_hooks};
use greenrail_types::{
    check::Check,
    test_results::{Selection, TestName, TestResult, TestRun},
    time::Millis,
};
use std::{
    ffi::OsString,
    fs::{self, File},
    os::unix::ffi::OsStringExt,
};

/// The exit status of pytest and unittest when they find no test.
const FOUND_NO_TEST: i32 = 5;

/// One run of a check.
pub(super) struct SuiteRun {
    pub(super) result: CommandResult,
    /// `None` if no test runner that greenrail knows has run.
    pub(super) tests: Option<TestRun>,
}

impl SuiteRun {
    pub(super) fn tests(&self) -> &[TestResult] {
        self.tests.as_ref().map(|run| run.tests.as_slice()).unwrap_or_default()
    }

    pub(super) fn red(&self) -> impl Iterator<Item = &TestResult> {
        self.tests().iter().filter(|test| test.status.is_red())
    }

    fn has_loaded_all(&self) -> bool {
        self.tests.as_ref().is_some_and(|run| !run.has_load_errors)
    }

    /// Whether jest, vitest, nyc, c8, coverage.py or SimpleCov says that a threshold of coverage was missed.
    pub(super) fn misses_coverage(&self) -> bool {
        let verdicts =
            ["not met", "does not meet", "not reached", "is less than fail-under", "below the expected minimum"];
        let tail = self.result.tail.to_lowercase();
        tail.lines().any(|line| line.contains("coverage") && verdicts.iter().any(|verdict| line.contains(verdict)))
    }

    pub(super) fn misses_only_coverage(&self) -> bool {
        !self.passed(&[]) && self.red().next().is_none() && self.misses_coverage()
    }

    /// Whether the command succeeded, or failed only for `excused` tests, or only for having no test to run. The rules
    /// judge a suite with no test.
    pub(super) fn passed(&self, excused: &[TestName]) -> bool {
        let ProgramEnd::Exited { code } = self.result.end else { return false };
        let tail = self.result.tail.to_lowercase();
        let found_none = self.tests().is_empty()
            && (code == FOUND_NO_TEST || tail.contains("no tests found") || tail.contains("no test files found"));
        let is_excused = self.red().next().is_some() && self.red().all(|test| excused.contains(&test.name));
        code == 0 || (self.has_loaded_all() && (found_none || is_excused))
    }
}

/// The name of a job's run of a check, counted from 0.
pub(super) fn part_name(number: usize) -> String {
    if number == 0 { CHECK.to_owned() } else { format!("{CHECK}-{}", number + 1) }
}

impl WorkspaceRunner<'_> {
    /// If the job has started this run before, this waits for that one instead.
    pub(super) fn run_suite(
        &self,
        number: usize,
        check: &Check,
        selection: &Selection,
        timeout: Millis,
    ) -> Result<SuiteRun> {
        let JobContext { shared, folder, .. } = self.job;
        let part = part_name(number);
        let call = folder.call(&part);
        let must_queue = check.exclusive && call.state()? == CallState::NotStarted;
        let _lock = if must_queue { Some(lock_exclusive_check(self.job, &call)?) } else { None };

        let shims = shared.home.shims();
        create_private(&shims)?;
        let records = folder.outbox()?.join(format!("{part}-tests"));
        let recording = Recording {
            hooks: &install_hooks(&shims).map_err(cannot("write a file in", &shims))?,
            records: &records,
            workspace: &self.slot.files(),
            root: &self.workspace_as_seen()?,
            command: &check.command.0.join(" "),
            cwd: check.cwd.as_deref(),
            results: &check.results,
        };
        let prepare = |variables: &mut Variables| {
            // An earlier program of this job could write here too.
            remove(&records)?;
            create_private(&records)?;
            Ok(recording.prepare(selection, variables).map_err(cannot("write a file in", &records))?)
        };
        let result = self.run_command(
            &part,
            Invocation {
                cwd: check.cwd.as_deref(),
                command: &check.command,
                timeout,
                env: &check.env,
                changes: HomeChanges::ThrownAway,
                prepare: &prepare,
            },
        )?;
        if matches!(result.end, ProgramEnd::NotStarted { .. }) {
            return Ok(SuiteRun { result, tests: None });
        }
        let tests = folder.once(&format!("{part}-tests"), || {
            recording.read(&call.log()?).map(|tests| self.masked(tests)).transpose()
        })?;
        // The records are not masked.
        remove(&records)?;
        Ok(SuiteRun { result, tests })
    }

    fn masked(&self, mut run: TestRun) -> Result<TestRun> {
        let masker = self.environment(&[])?.masker();
        for test in &mut run.tests {
            test.name = TestName::new(masker.mask(test.name.as_str()));
            test.message = masker.mask_shortened(&test.message);
        }
        Ok(run)
    }
}

/// Waits until no other exclusive check of this repository is running, and returns the lock. If a coordinator is
/// killed, its lock is freed but its check keeps running. So the lock file also names the last check that had the lock.
fn lock_exclusive_check(job: JobContext<'_>, call: &exec::SupervisedCall) -> Result<File> {
    let path = job.shared.pool.locks()?.join("exclusive-check");
    let lock = job.control.lock_file(&path)?;
    let last = fs::read(&path).map_err(cannot("read", &path))?;
    let last = (!last.is_empty()).then(|| exec::SupervisedCall::at(OsString::from_vec(last)));
    if let Some(last) = last.filter(|last| matches!(last.state(), Ok(CallState::Running | CallState::Lost))) {
        job.control.wait_for(move || last.follow(drop).and_then(|_| last.reap()))??;
    }
    fs::write(&path, call.dir().as_os_str().as_encoded_bytes()).map_err(cannot("write", &path))?;
    Ok(lock)
}
