//! What is known of each check on each tree, so that no check is run twice on the same files.

use crate::job::{CheckJob, CheckOutcome, Repeat, Restore};
use greenrail_types::{
    check::{Check, CheckKey},
    ids::{JobId, Oid},
    test_results::TestName,
    time::Timestamp,
};
use std::collections::{HashMap, HashSet};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CheckResults {
    /// The verdicts that the rules go by. The user can have them forgotten.
    cache: HashMap<CheckCacheKey, CheckHistory>,
    /// The checks that have passed on any tree, with no tests put back.
    passed_once: HashSet<CheckKey>,
    /// The checks whose pass on the base is remembered from an earlier run, and those for which that is in doubt.
    remembered: HashSet<CheckKey>,
    doubted: HashSet<CheckKey>,
    /// The checks that have passed on files on which they had just failed.
    flaky: HashSet<CheckKey>,
    /// For the report. These are never forgotten.
    runs: Vec<CheckRun>,
    stopped: Vec<StoppedCheck>,
}

/// One check on one set of files.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CheckCacheKey {
    tree: Oid,
    check: CheckKey,
    restore: Option<Restore>,
    repeat: Option<Repeat>,
}

impl CheckCacheKey {
    /// The check on the tree as it is.
    pub fn new(tree: &Oid, check: &Check) -> Self {
        Self { tree: tree.clone(), check: check.key(), restore: None, repeat: None }
    }

    pub fn of(job: &CheckJob) -> Self {
        Self {
            tree: job.tree.clone(),
            check: job.check.key(),
            restore: job.restore.clone(),
            repeat: job.repeat.clone(),
        }
    }

    pub fn check(&self) -> &CheckKey {
        &self.check
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct CheckHistory {
    /// How many times the check has not passed on these files.
    pub failures: u32,
    pub last: CheckOutcome,
    /// The known failures that `last` was excused. Failures under another list are not counted.
    pub excused: Vec<TestName>,
}

/// A run of a check that came to an end.
#[derive(Clone, Debug, PartialEq)]
pub struct CheckRun {
    pub id: JobId,
    pub job: CheckJob,
    pub outcome: CheckOutcome,
    pub ended: Timestamp,
    /// It passed on files on which it had just failed.
    pub flaky: bool,
}

/// A run of a check that was stopped before it had a verdict.
#[derive(Clone, Debug, PartialEq)]
pub struct StoppedCheck {
    pub id: JobId,
    pub job: CheckJob,
    pub started: Timestamp,
    pub ended: Timestamp,
}

impl CheckResults {
    pub fn history(&self, key: &CheckCacheKey) -> Option<&CheckHistory> {
        self.cache.get(key)
    }

    pub fn has_ever_passed(&self, check: &Check) -> bool {
        self.has_passed_in_this_run(check) || self.remembered.contains(&check.key())
    }

    pub fn has_passed_in_this_run(&self, check: &Check) -> bool {
        self.passed_once.contains(&check.key())
    }

    pub fn is_doubted(&self, check: &Check) -> bool {
        self.doubted.contains(&check.key())
    }

    pub fn was_flaky(&self, check: &Check) -> bool {
        self.flaky.contains(&check.key())
    }

    /// Oldest first.
    pub fn runs(&self) -> &[CheckRun] {
        &self.runs
    }

    pub fn stopped(&self) -> &[StoppedCheck] {
        &self.stopped
    }

    /// Adds a run to the report, and remembers its verdict.
    pub(super) fn record(&mut self, id: JobId, job: &CheckJob, outcome: &CheckOutcome, now: Timestamp) {
        let key = CheckCacheKey::of(job);
        let earlier = self.cache.get(&key).filter(|history| history.excused == job.excused);
        let earlier_failures = earlier.map_or(0, |history| history.failures);
        if outcome.is_remembered {
            self.remembered.insert(job.check.key());
        } else if outcome.passed() && job.is_plain() {
            self.passed_once.insert(job.check.key());
        }
        let failures = earlier_failures + u32::from(!outcome.passed());
        self.cache.insert(key, CheckHistory { failures, last: outcome.clone(), excused: job.excused.clone() });
        let flaky = outcome.passed() && earlier_failures > 0;
        self.flaky.extend(flaky.then(|| job.check.key()));
        self.runs.push(CheckRun { id, job: job.clone(), outcome: outcome.clone(), ended: now, flaky });
    }

    /// Adds a run to the report only.
    pub(super) fn record_inconclusive(&mut self, id: JobId, job: &CheckJob, outcome: &CheckOutcome, now: Timestamp) {
        self.runs.push(CheckRun { id, job: job.clone(), outcome: outcome.clone(), ended: now, flaky: false });
    }

    pub(super) fn record_stopped(&mut self, stopped: StoppedCheck) {
        self.stopped.push(stopped);
    }

    pub(super) fn doubt_remembered(&mut self, base_tree: &Oid, check: &Check) {
        self.cache.remove(&CheckCacheKey::new(base_tree, check));
        self.remembered.remove(&check.key());
        self.doubted.insert(check.key());
    }

    pub(super) fn forget_all(&mut self) {
        self.cache.clear();
    }

    /// A person who resumes a run may have repaired the machine.
    pub(super) fn forget_machine_faults(&mut self) {
        self.cache.retain(|_, history| history.last.output.fault().is_none());
    }

    pub(super) fn forget_tree(&mut self, tree: &Oid) {
        self.cache.retain(|key, _| key.tree != *tree);
    }

    pub(super) fn forget_failures_except_on(&mut self, tree: &Oid) {
        self.cache.retain(|key, history| history.last.passed() || key.tree == *tree);
    }
}
