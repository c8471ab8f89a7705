//! Runs tests on one commit after another, in one workspace.

use super::findings::Statuses;
use crate::worker::{error::Result, runner::WorkspaceRunner};
use greenrail_git::{Repo, ShowChangesAs};
use greenrail_types::{check::Check, config::Limits, ids::Oid, test_results::Selection, time::Millis};
use std::time::Instant;

/// Trials are numbered, and each is recorded. So a job that is ordered again comes to the same choices.
pub(super) struct Trials<'a> {
    runner: WorkspaceRunner<'a>,
    /// The commit with the agent's work.
    work: &'a Oid,
    count: usize,
    took: Millis,
    /// How long resets and set-up have taken.
    prepared: Millis,
    has_last_failed: bool,
}

impl<'a> Trials<'a> {
    pub(super) fn new(mut runner: WorkspaceRunner<'a>, work: &'a Oid) -> Self {
        runner.has_many_rounds = true;
        Self { runner, work, count: 0, took: Millis::default(), prepared: Millis::default(), has_last_failed: false }
    }

    pub(super) fn repo(&self) -> &'a Repo {
        &self.runner.job.shared.repo
    }

    pub(super) fn limits(&self) -> &'a Limits {
        &self.runner.job.run_config.config.limits
    }

    /// How long the tests have run so far.
    pub(super) fn took(&self) -> Millis {
        self.took
    }

    /// The same with resets and set-up, which is what the budget counts.
    pub(super) fn spent(&self) -> Millis {
        self.took + self.prepared
    }

    pub(super) fn has_last_failed(&self) -> bool {
        self.has_last_failed
    }

    /// A set-up that has run on the user's own commit serves later jobs and runs too, so that one is preferred.
    fn begin(&mut self) -> Result<()> {
        let base = self.runner.job.run_config.base.as_ref().filter(|base| self.repo().tree_of(base).is_ok());
        if let Some(base) = base
            && self.runner.has_same_setup(base, self.work)?
        {
            self.runner.prepare(0, base, base, ShowChangesAs::Unstaged)?;
        }
        self.runner.varies = Some(self.work.clone());
        Ok(())
    }

    /// The tests that came to an end. None does if the code does not compile. `None` if set-up has failed.
    pub(super) fn run(
        &mut self,
        commit: &Oid,
        check: &Check,
        selection: &Selection,
        timeout: Millis,
    ) -> Result<Option<Statuses>> {
        let started = Instant::now();
        if self.count == 0 {
            self.begin()?;
        }
        let number = self.count;
        self.count += 1;
        if self.runner.prepare(number + 1, commit, commit, ShowChangesAs::Unstaged)?.is_some() {
            return Ok(None);
        }
        let elapsed = || Ok(Millis(started.elapsed().as_millis() as u64));
        self.prepared = self.prepared + self.runner.job.folder.once(&format!("prepared-{number}"), elapsed)?;
        // Python takes a compiled file for current if its source has the same size and the same time, to the second.
        let mut check = check.clone();
        check.env.insert("PYTHONDONTWRITEBYTECODE".into(), "1".into());
        let ran = self.runner.run_suite(number, &check, selection, timeout)?;
        self.took = self.took + ran.result.took;
        self.has_last_failed = !ran.passed(&[]);
        Ok(Some(ran.tests().iter().map(|test| (test.name.clone(), test.status)).collect()))
    }
}
