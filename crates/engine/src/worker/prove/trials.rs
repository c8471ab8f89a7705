//! Runs tests on one commit after another, in one workspace.

use super::findings::Statuses;
use crate::worker::{error::Result, runner::WorkspaceRunner};
use greenrail_git::{Repo, ShowChangesAs};
use greenrail_runners::UNFINISHED;
use greenrail_types::{
    check::Check,
    config::Limits,
    ids::Oid,
    test_results::{Selection, TestResult},
    time::Millis,
};
use std::time::Instant;

/// One run of the tests.
#[derive(Default)]
pub(super) struct Trial {
    /// Empty if the code does not compile.
    pub(super) statuses: Statuses,
    /// Whether the check's command failed.
    pub(super) has_failed: bool,
    pub(super) has_load_errors: bool,
    /// Without the reset and set-up.
    pub(super) took: Millis,
}

/// Trials are numbered, and each is recorded. So a job that is ordered again comes to the same choices.
pub(super) struct Trials<'a> {
    runner: WorkspaceRunner<'a>,
    /// The commit with the agent's work.
    work: &'a Oid,
    count: usize,
    spent: Millis,
}

impl<'a> Trials<'a> {
    pub(super) fn new(mut runner: WorkspaceRunner<'a>, work: &'a Oid) -> Self {
        runner.has_many_rounds = true;
        Self { runner, work, count: 0, spent: Millis::default() }
    }

    pub(super) fn repo(&self) -> &'a Repo {
        &self.runner.job.shared.repo
    }

    pub(super) fn limits(&self) -> &'a Limits {
        &self.runner.job.run_config.config.limits
    }

    /// How long the trials have taken so far, with their resets and set-up.
    pub(super) fn spent(&self) -> Millis {
        self.spent
    }

    /// A set-up that has run on the user's own commit serves later jobs and runs too, so that one is preferred.
    fn begin(&mut self) -> Result<()> {
        self.runner.prepare_base_if_alike(0, self.work)?;
        self.runner.varies = Some(self.work.clone());
        Ok(())
    }

    /// `None` if set-up has failed.
    pub(super) fn run(
        &mut self,
        commit: &Oid,
        check: &Check,
        selection: &Selection,
        timeout: Millis,
    ) -> Result<Option<Trial>> {
        let started = Instant::now();
        if self.count == 0 {
            self.begin()?;
        }
        let number = self.count;
        self.count += 1;
        if self.runner.prepare(number + 1, commit, commit, ShowChangesAs::Unstaged)?.is_some() {
            return Ok(None);
        }
        let elapsed = || Ok(Millis::from(started.elapsed()));
        self.spent = self.spent + self.runner.job.folder.once(&format!("prepared-{number}"), elapsed)?;
        // Python takes a compiled file for current if its source has the same size and the same time, to the second.
        let mut check = check.clone();
        check.env.insert("PYTHONDONTWRITEBYTECODE".into(), "1".into());
        let ran = self.runner.run_suite(number, &check, selection, timeout)?;
        self.spent = self.spent + ran.result.took;
        // A test that ends its process takes others with it, which must not seem to need the change.
        let counts = |test: &&TestResult| commit == self.work || test.message != UNFINISHED;
        let is_unloaded = |test: &TestResult| test.name.is_unloaded_file();
        Ok(Some(Trial {
            statuses: ran.tests().iter().filter(counts).map(|test| (test.name.clone(), test.status)).collect(),
            has_failed: !ran.passed(&[]),
            has_load_errors: ran
                .tests
                .as_ref()
                .is_some_and(|run| run.has_load_errors || run.tests.iter().any(is_unloaded)),
            took: ran.result.took,
        }))
    }
}
