//! Looks for tests that prove a change: they fail without its other files, pass with them, and notice a knock-out.

mod findings;
mod trials;

use super::{
    check::FEWEST_REPEATS, error::Result, runner::WorkspaceRunner, snapshot::with_file_reader, test_trees::with_texts,
};
use findings::{Candidate, Effect, Findings, Statuses};
use greenrail_core::{
    job::{ProveJob, ProveOutcome, Suite},
    proof::NoProof,
};
use greenrail_languages::proof::SplitChange;
use greenrail_types::{
    ids::Oid,
    test_results::{Selection, TestName, TestStatus},
    time::Millis,
};
use trials::Trials;

/// Until one is noticed, so many knock-outs are tried even if that takes longer than `limits.proof_seconds`.
const FEWEST_KNOCK_OUTS: usize = 3;

pub(super) fn run(runner: WorkspaceRunner<'_>, job: &ProveJob) -> Result<ProveOutcome> {
    let context = runner.job;
    let repo = &context.shared.repo;
    let commits = [&job.work.from, &job.work.to];
    let found = repo.changes(&job.work.from, &job.work.to)?;
    let (_, change) = with_file_reader(repo, context.run_config, commits, &found, |changes, read| {
        SplitChange::of(changes, &context.run_config.config.tests, read)
    })?;
    let mut search =
        Search { trials: Trials::new(runner, &job.work.to), job, change: &change, findings: Findings::default() };
    let mut wavered = Vec::new();
    for suite in &job.suites {
        wavered.push(search.try_suite(suite)?);
    }
    Ok(ProveOutcome { wavered, took: search.trials.took(), ..search.findings.into_outcome(&change) })
}

struct Search<'a> {
    trials: Trials<'a>,
    job: &'a ProveJob,
    change: &'a SplitChange,
    findings: Findings,
}

/// What a choice of tests does with the change, and without its other files.
struct RedAndGreen {
    selection: Selection,
    green: Statuses,
    candidates: Vec<Candidate>,
    /// Those that pass, and that the change adds or edits.
    written: Vec<TestName>,
    /// For later runs of these tests. Without its code, or with a knock-out, a test may never end.
    timeout: Millis,
}

impl Search<'_> {
    /// Returns the tests that have wavered.
    fn try_suite(&mut self, suite: &Suite) -> Result<Vec<TestName>> {
        let mut tried = None;
        for selection in self.selections(suite) {
            tried = Some(self.red_and_green(suite, selection)?);
            if tried.as_ref().is_some_and(|it| !it.candidates.is_empty()) {
                break;
            }
        }
        let Some(RedAndGreen { selection, green, candidates, written, timeout }) = tried else { return Ok(Vec::new()) };
        let mut names: Vec<_> = candidates.iter().map(|it| it.name.clone()).chain(written).collect();
        names.sort();
        names.dedup();
        if candidates.is_empty() {
            if !names.is_empty() {
                self.findings.fell_short(NoProof::PassWithoutChange);
            }
        } else {
            let narrow = Selection::Only { files: Vec::new(), names: names.clone() };
            let selection = if selection == Selection::All { &narrow } else { &selection };
            let effects = self.knock_out(suite, selection, timeout, &green, &candidates)?;
            self.findings.add(self.change, &candidates, &effects);
        }
        // A test that fails here and passes in the whole suite has wavered too.
        let red = green.iter().filter(|(name, status)| status.is_red() && !suite.red_before.contains(name));
        let mut wavered: Vec<_> = red.map(|(name, _)| name.clone()).collect();
        wavered.extend(self.repeat(suite, names)?);
        Ok(wavered)
    }

    /// The tests to try: those that the change concerns, and then all, if it may concern any.
    fn selections(&self, suite: &Suite) -> Vec<Selection> {
        let mut selections = Vec::new();
        let files = self.change.test_files.clone();
        if !(suite.was_broken || (files.is_empty() && suite.red_before.is_empty())) {
            selections.push(Selection::Only { files, names: suite.red_before.clone() });
        }
        if suite.was_broken || self.change.changes_support {
            selections.push(Selection::All);
        }
        selections
    }

    fn red_and_green(&mut self, suite: &Suite, selection: Selection) -> Result<RedAndGreen> {
        let work = &self.job.work;
        let before = self.trials.took();
        let green = self.trials.run(&work.to, &suite.check, &selection, suite.check.timeout)?.unwrap_or_default();
        let timeout =
            Millis(3 * (self.trials.took().0 - before.0).max(suite.took.0 / 3) + 5000).min(suite.check.timeout);
        let passing = || green.iter().filter(|(_, status)| **status == TestStatus::Passed).map(|(name, _)| name);
        let written = passing().filter(|name| self.change.writes(name)).cloned().collect();
        let mut candidates = Vec::new();
        if passing().next().is_some() && !self.change.other_files.is_empty() {
            let without = self.without_other_files()?;
            if let Some(red) = self.trials.run(&without, &suite.check, &selection, timeout)? {
                // A file that does not load takes its old tests with it, and those prove nothing.
                let mut old = Statuses::new();
                if !findings::only_in(&green, &red).iter().all(|name| self.change.writes(name)) {
                    old = self.trials.run(&work.from, &suite.check, &selection, timeout)?.unwrap_or_default();
                }
                candidates = findings::candidates(self.change, &green, &red, &old);
            }
        }
        Ok(RedAndGreen { selection, green, candidates, written, timeout })
    }

    fn without_other_files(&self) -> Result<Oid> {
        let repo = self.trials.repo();
        let old_code = repo.restore_paths(&self.job.work.to, &self.job.work.from, &self.change.other_files)?;
        with_texts(repo, &old_code, &self.change.with_new_tests)
    }

    /// The effect of knocking out each changed function, as far as the time allows.
    fn knock_out(
        &mut self,
        suite: &Suite,
        selection: &Selection,
        timeout: Millis,
        green: &Statuses,
        candidates: &[Candidate],
    ) -> Result<Vec<Effect>> {
        let deadline = self.trials.took() + self.trials.limits().proof_time();
        let mut effects: Vec<Effect> = Vec::new();
        for function in &self.change.functions {
            let is_proven = effects.iter().any(|effect| !effect.noticed_by.is_empty());
            if self.trials.took() >= deadline && (is_proven || effects.len() >= FEWEST_KNOCK_OUTS) {
                break;
            }
            let mut effect = Effect::default();
            for text in &function.texts {
                let commit =
                    with_texts(self.trials.repo(), &self.job.work.to, &[(function.path.clone(), text.clone())])?;
                let ran = self.trials.run(&commit, &suite.check, selection, timeout)?.unwrap_or_default();
                effect.add(green, candidates, &ran);
                if !effect.noticed_by.is_empty() {
                    break;
                }
            }
            effects.push(effect);
        }
        Ok(effects)
    }

    /// Runs the tests again and again, and returns those that fail first.
    fn repeat(&mut self, suite: &Suite, names: Vec<TestName>) -> Result<Vec<TestName>> {
        let times = if names.is_empty() { 0 } else { self.trials.limits().flake_repeats as usize };
        let deadline = self.trials.took() + self.trials.limits().proof_time();
        let selection = Selection::Only { files: Vec::new(), names: names.clone() };
        for round in 0..times {
            if round >= FEWEST_REPEATS && self.trials.took() >= deadline {
                break;
            }
            let ran = self.trials.run(&self.job.work.to, &suite.check, &selection, suite.check.timeout)?;
            let has_failed = |name: &&TestName| ran.as_ref().and_then(|it| it.get(*name)).is_some_and(|it| it.is_red());
            let failed: Vec<_> = names.iter().filter(has_failed).cloned().collect();
            if !failed.is_empty() {
                return Ok(failed);
            }
        }
        Ok(Vec::new())
    }
}
