//! Promise 1: a verified run shows that its goal was met, and no test has gone missing or been excused for nothing.

use super::{
    Oracle,
    Promise::{Consent, NothingLost, Verified},
};
use crate::model::{
    repo::{Repo, Tree, commit_id, tree_id},
    suite::tests_of,
};
use greenrail_core::{
    brief::Assignment,
    cause::{Failure, SuiteQuestion},
    decisions::Remembered,
    job::{CallEnd, Job, Order, Outcome},
    proof::ProofLevel,
    run::{Command, Event},
};
use greenrail_types::{
    check::Check,
    config::ProofMode,
    ids::TaskId,
    test_results::{TestName, TestStatus},
};
use greenrail_view::{ProofView, RunView, TaskOrigin, TaskState, TaskView};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub(super) struct Evidence {
    /// The tests that the worker has found to prove a task's files.
    proven: Vec<(TaskId, Tree, Vec<TestName>)>,
    /// The tasks that the reviewer of unproven work has passed, each with its files at that time.
    reviewed: Vec<(TaskId, Tree)>,
    /// The names of the checks that have failed, each with whether that was on the base.
    failed_checks: BTreeSet<(String, bool)>,
    /// The files on which a check has exited with 0 and listed a test as failed, perhaps by chance.
    pub(super) hid_failures: Vec<Tree>,
    /// The checks whose tests have been read on the base.
    listed_on_base: Vec<Check>,
    failed_on_base: BTreeSet<TestName>,
    passed_on_base: BTreeSet<TestName>,
    /// The old failures that were no part of an earlier goal.
    remembered: Vec<TestName>,
    questions: BTreeMap<String, SuiteQuestion>,
    /// What the user has said of each old failure.
    in_goal: BTreeMap<TestName, bool>,
    sent_back: Vec<TaskId>,
}

impl Evidence {
    pub(super) fn new(memory: &[Remembered]) -> Self {
        let remembered = memory.iter().filter_map(|it| it.key.strip_prefix("old-failure/")).map(TestName::new);
        Self { remembered: remembered.collect(), ..Self::default() }
    }

    pub(super) fn observe(&mut self, command: &Command) {
        if let Command::Answer { decision, text, .. } = command
            && let Some(SuiteQuestion::OldFailures { tests }) = self.questions.get(decision.as_str())
        {
            self.in_goal.extend(tests.iter().map(|test| (test.clone(), text == "yes")));
        }
    }
}

impl Oracle {
    pub(super) fn requires_proof(&self) -> bool {
        let is_wanted = match self.config.run.proof {
            Some(mode) => mode == ProofMode::Require,
            None => self.options.wants_proof,
        };
        is_wanted && !self.options.read_only
    }

    fn latest_files(&self, task: &TaskId, repo: &Repo) -> Option<Tree> {
        self.work.latest(task).map(|work| repo.files(&work.commit))
    }

    pub(super) fn collect_evidence(&mut self, order: &Order, outcome: &Outcome, repo: &Repo) {
        match (&order.job, outcome) {
            (Job::Prove(job), Outcome::Prove(outcome)) => {
                self.evidence.proven.push((job.task.clone(), repo.files(&job.work.to), outcome.tests.clone()));
            }
            (Job::Check(job), Outcome::Check(outcome)) => {
                let evidence = &mut self.evidence;
                let is_base = job.tree == tree_id(0) && job.is_plain();
                evidence.failed_checks.extend((!outcome.passed()).then(|| (job.check.name.clone(), is_base)));
                let mut statuses = outcome.tests.iter().flat_map(|listed| listed.tests.values());
                if outcome.passed() && statuses.any(|status| *status == Some(TestStatus::Failed)) {
                    evidence.hid_failures.push(repo.checked_files(job));
                }
                if is_base && let Some(listed) = &outcome.tests {
                    evidence.listed_on_base.push(job.check.clone());
                    if outcome.is_remembered {
                        return;
                    }
                    for (test, status) in &listed.tests {
                        match status {
                            Some(TestStatus::Passed) => evidence.passed_on_base.insert(test.clone()),
                            Some(TestStatus::Failed) => evidence.failed_on_base.insert(test.clone()),
                            _ => false,
                        };
                    }
                }
            }
            (Job::Call(_), Outcome::Call(outcome)) if outcome.end == CallEnd::Finished && outcome.answer == "PASS" => {
                let Some(Assignment::ProofReview { unproven, .. }) = order.brief.as_ref().map(|it| &it.assignment)
                else {
                    return;
                };
                for work in unproven {
                    let files = self.latest_files(&work.task, repo);
                    self.evidence.reviewed.extend(files.map(|files| (work.task.clone(), files)));
                }
            }
            _ => {}
        }
    }

    pub(super) fn check_proof_event(&mut self, event: &Event) {
        match event {
            Event::SuiteAsked { id, question } => {
                if let SuiteQuestion::OldFailures { tests } = question {
                    let is_open =
                        |test| self.evidence.failed_on_base.contains(test) && !self.evidence.in_goal.contains_key(test);
                    self.require(Consent, tests.iter().all(is_open), || format!("the user is asked about {tests:?}"));
                }
                self.evidence.questions.insert(id.as_str().to_owned(), question.clone());
            }
            Event::AttemptFailed { task, failure: Failure::Unproven { .. }, .. } => {
                let is_due = self.requires_proof() && !self.evidence.sent_back.contains(task);
                self.require(NothingLost, is_due, || format!("{task} goes back for a test that it does not owe"));
                self.evidence.sent_back.push(task.clone());
            }
            Event::JobStarted { job: Job::Check(job), .. } => {
                for test in &job.excused {
                    let is_old =
                        self.evidence.failed_on_base.contains(test) && !self.evidence.passed_on_base.contains(test);
                    self.require(Verified, is_old, || format!("{test} is excused, and does not fail on the base"));
                    self.require(Verified, self.is_known_failure(test), || format!("nobody has excused {test}"));
                }
            }
            _ => {}
        }
    }

    pub(super) fn is_excusable(&self, test: &TestName) -> bool {
        self.evidence.failed_on_base.contains(test) && self.is_known_failure(test)
    }

    fn is_known_failure(&self, test: &TestName) -> bool {
        let is_configured = self.config.tests.known_failures.iter().any(|it| test.as_str().starts_with(it));
        match self.evidence.in_goal.get(test) {
            Some(is_in_goal) => !is_in_goal,
            None => is_configured || self.evidence.remembered.contains(test),
        }
    }

    /// For a run that is verified.
    pub(super) fn inspect_proof(&self, view: &RunView, repo: &Repo) {
        let done = view.tasks.iter().filter(|task| task.state == TaskState::Done);
        let mut levels = Vec::new();
        // What an agent has made of the user's own fix needs proof too.
        let is_corrected =
            |task: &TaskView| task.origin == TaskOrigin::User && self.work.by_agent.contains(&TaskId::new(&task.id));
        for task in done.clone().filter(|task| !is_from_user(task) || is_corrected(task)) {
            let Some(proof) = &task.proof else { continue };
            self.require(Verified, self.is_true(task, proof, repo), || format!("{} claims {proof:?}", task.id));
            levels.push(proof.level);
        }
        let weakest = levels.into_iter().min().unwrap_or_default();
        self.require(Verified, view.proof.level == weakest, || format!("the run claims {:?}", view.proof.level));
        let may_edit = |task: &TaskView| self.task(&task.id.as_str().into()).is_some_and(|it| it.may_edit_tests);
        let has_foreign_work = done.clone().any(is_from_user);
        let may_lose_tests = self.options.may_edit_tests
            || self.proofs.has_cleared_any()
            || has_foreign_work
            || done.clone().any(may_edit);
        let base = repo.files(&commit_id(0));
        let files = repo.files(&repo.run_branch);
        let checks = self.config.checks.iter().chain(&self.graph.final_checks);
        for check in
            checks.filter(|check| repo.lists_tests && files != base && self.evidence.listed_on_base.contains(check))
        {
            let now = tests_of(&files, check);
            for test in tests_of(&base, check).into_keys() {
                let name = TestName::new(test.as_str().replace(base.title_of_calls(), files.title_of_calls()));
                let runs = now.get(&name).is_some_and(|status| *status != TestStatus::Skipped);
                self.require(Verified, runs || may_lose_tests, || format!("{test} has gone missing"));
            }
            for test in now.iter().filter(|(_, status)| status.is_red()).map(|(test, _)| test) {
                let is_allowed = has_foreign_work || self.is_excusable(test);
                self.require(Verified, is_allowed, || format!("the run is verified, and {test} fails"));
                self.require(Verified, !view.proof.tests.contains(test), || format!("{test} fails, and is proof"));
            }
        }
    }

    fn is_true(&self, task: &TaskView, proof: &ProofView, repo: &Repo) -> bool {
        let id = TaskId::new(&task.id);
        let Some(files) = self.latest_files(&id, repo) else { return false };
        match proof.level {
            ProofLevel::Tests => {
                let mut found = self.evidence.proven.iter().filter(|(of, on, _)| *of == id && *on == files);
                !proof.tests.is_empty() && found.any(|(.., tests)| proof.tests.iter().all(|test| tests.contains(test)))
            }
            ProofLevel::Check => {
                let failed = |name: &String, on_base| self.evidence.failed_checks.contains(&(name.clone(), on_base));
                let was_red = |name| failed(name, true) || (task.origin == TaskOrigin::Fix && failed(name, false));
                !proof.checks.is_empty() && proof.checks.iter().all(was_red)
            }
            ProofLevel::Review => {
                self.evidence.reviewed.contains(&(id.clone(), files))
                    || self.proofs.has_read(&id, task.commit.is_some(), repo)
            }
            ProofLevel::None => !self.requires_proof(),
        }
    }
}

/// The user's own commits, or a merge of what others pushed.
fn is_from_user(task: &TaskView) -> bool {
    matches!(task.origin, TaskOrigin::User | TaskOrigin::Merge)
}
