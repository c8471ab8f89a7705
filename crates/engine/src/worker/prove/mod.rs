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
use trials::{Trial, Trials};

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
    Ok(ProveOutcome { wavered, took: search.trials.spent(), ..search.findings.into_outcome(&change) })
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
    /// Whether the check's command failed with the change.
    has_failed: bool,
    candidates: Vec<Candidate>,
    /// Those that pass, and that the change adds or edits.
    written: Vec<TestName>,
    /// For later runs of these tests. Without its code, or with a knock-out, a test may never end.
    timeout: Millis,
}

impl Search<'_> {
    /// Returns the tests that have wavered.
    ///
    /// The change's own tests and those that were red before are tried apart, since many checks stop at a failure.
    fn try_suite(&mut self, suite: &Suite) -> Result<Vec<TestName>> {
        let own = self.try_own_tests(suite)?;
        let is_untried = |name: &&TestName| {
            own.as_ref().is_none_or(|own| own.selection != Selection::All && !own.green.contains_key(*name))
        };
        let red_before: Vec<_> = suite.red_before.iter().filter(is_untried).cloned().collect();
        let mut wavered = own.map_or(Ok(Vec::new()), |own| self.weigh(suite, own))?;
        if !red_before.is_empty() {
            let tried = self.red_and_green(suite, Selection::files_of(&red_before))?;
            wavered.extend(self.weigh(suite, tried)?);
        }
        Ok(wavered)
    }

    /// Tries the tests in the files that the change touches, and then all, if it may concern any.
    fn try_own_tests(&mut self, suite: &Suite) -> Result<Option<RedAndGreen>> {
        let mut tried = None;
        if !suite.was_broken && !self.change.test_files.is_empty() {
            let files = self.change.test_files.clone();
            tried = Some(self.red_and_green(suite, Selection::Only { files, names: Vec::new() })?);
        }
        // The new tests may need others before them, or an earlier step of the check may fail without its own.
        let was_cut_short = self.change.writes_any_test()
            && !self.findings.has_proof()
            && tried.as_ref().is_some_and(|it| it.has_failed && it.written.is_empty());
        let has_candidates = tried.as_ref().is_some_and(|it| !it.candidates.is_empty());
        if !has_candidates && (suite.was_broken || self.change.changes_support || was_cut_short) {
            tried = Some(self.red_and_green(suite, Selection::All)?);
        }
        Ok(tried)
    }

    /// Sees which candidates notice a knock-out, and returns the tests that have wavered.
    fn weigh(&mut self, suite: &Suite, tried: RedAndGreen) -> Result<Vec<TestName>> {
        let RedAndGreen { mut selection, green, candidates, written, timeout, .. } = tried;
        let mut names: Vec<_> = candidates.iter().map(|it| it.name.clone()).chain(written).collect();
        names.sort();
        names.dedup();
        // A test that fails here and passes in the whole suite has wavered too.
        let red = green.iter().filter(|(name, status)| status.is_red() && !suite.red_before.contains(name));
        let mut wavered: Vec<_> = red.map(|(name, _)| name.clone()).collect();
        if names.is_empty() {
            return Ok(wavered);
        }
        if selection == Selection::All {
            let narrow = Selection::files_of(&names);
            let ran = self.trials.run(&self.job.work.to, &suite.check, &narrow, timeout)?.unwrap_or_default();
            if names.iter().all(|name| ran.statuses.get(name) == Some(&TestStatus::Passed)) {
                selection = narrow;
            }
        }
        if candidates.is_empty() {
            self.findings.fell_short(NoProof::PassWithoutChange);
        } else {
            let effects = self.knock_out(suite, &selection, timeout, &green, &candidates)?;
            self.findings.add(self.change, &candidates, &effects);
        }
        wavered.extend(self.repeat(suite, selection, &names)?);
        Ok(wavered)
    }

    fn red_and_green(&mut self, suite: &Suite, selection: Selection) -> Result<RedAndGreen> {
        let work = &self.job.work;
        let Trial { statuses: green, has_failed, took, .. } =
            self.trials.run(&work.to, &suite.check, &selection, suite.check.timeout)?.unwrap_or_default();
        let timeout = Millis(3 * took.0.max(suite.took.0 / 3) + 5000).min(suite.check.timeout);
        let passing = || green.iter().filter(|(_, status)| **status == TestStatus::Passed).map(|(name, _)| name);
        let written = passing().filter(|name| self.change.writes(name)).cloned().collect();
        let mut candidates = Vec::new();
        if passing().next().is_some() && !self.change.other_files.is_empty() {
            let without = self.without_other_files()?;
            if let Some(Trial { statuses: red, .. }) = self.trials.run(&without, &suite.check, &selection, timeout)? {
                // A file that does not load takes its old tests with it, and those prove nothing.
                let mut old = Statuses::new();
                if !findings::only_in(&green, &red).iter().all(|name| self.change.writes(name)) {
                    old = self.trials.run(&work.from, &suite.check, &selection, timeout)?.unwrap_or_default().statuses;
                }
                candidates = findings::candidates(self.change, &green, &red, &old);
            }
        }
        Ok(RedAndGreen { selection, green, has_failed, candidates, written, timeout })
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
        let deadline = self.trials.spent() + self.trials.limits().proof_time();
        let mut effects: Vec<Effect> = Vec::new();
        for function in &self.change.functions {
            let is_proven = effects.iter().any(|effect| !effect.noticed_by.is_empty());
            if self.trials.spent() >= deadline && (is_proven || effects.len() >= FEWEST_KNOCK_OUTS) {
                break;
            }
            let Some(texts) = &function.texts else {
                effects.push(Effect::of_hollow_function());
                continue;
            };
            let mut effect = Effect::default();
            for text in texts {
                let commit =
                    with_texts(self.trials.repo(), &self.job.work.to, &[(function.path.clone(), text.clone())])?;
                let mut ran = self.trials.run(&commit, &suite.check, selection, timeout)?.unwrap_or_default();
                // With no compiler to refuse the knock-out, it was code that runs on loading that failed on it.
                if ran.has_load_errors && function.is_interpreted() {
                    for candidate in candidates {
                        ran.statuses.entry(candidate.name.clone()).or_insert(TestStatus::Crashed);
                    }
                }
                effect.add(green, candidates, &ran.statuses);
                if !effect.noticed_by.is_empty() {
                    break;
                }
            }
            effects.push(effect);
        }
        Ok(effects)
    }

    /// Runs the tests again and again as they have passed, and returns those that fail first. `names` are the change's.
    fn repeat(&mut self, suite: &Suite, mut selection: Selection, names: &[TestName]) -> Result<Vec<TestName>> {
        let deadline = self.trials.spent() + self.trials.limits().proof_time();
        let can_waver = |name: &TestName| !suite.red_before.contains(name) || names.contains(name);
        for round in 0..self.trials.limits().flake_repeats as usize {
            if round >= FEWEST_REPEATS && self.trials.spent() >= deadline {
                break;
            }
            let ran =
                self.trials.run(&self.job.work.to, &suite.check, &selection, suite.check.timeout)?.unwrap_or_default();
            let red = ran.statuses.into_iter().filter(|(name, status)| status.is_red() && can_waver(name));
            let failed: Vec<_> = red.map(|(name, _)| name).collect();
            if !failed.is_empty() {
                return Ok(failed);
            }
            // If starting the runner takes most of the time, the old tests can be repeated too.
            if suite.red_before.is_empty() && suite.took.0 <= ran.took.0 * 5 / 4 {
                selection = Selection::All;
            }
        }
        Ok(Vec::new())
    }
}
