//! Promise 1: a branch moves only to a tree that passed its checks and judgments, and no required review is dropped.

use super::{Oracle, Promise::Verified, is_squash};
use crate::model::{
    repo::{Content, PATHS, Repo, SCRIPT, TEST_FILES, Tree, commit_id, tasks_named},
    suite::tests_of,
};
use greenrail_core::{
    brief::Assignment,
    cause::CheckEnd,
    job::{AdvanceJob, Call, CallEnd, Job, NewCommit, Order, Outcome},
    result::{Reported, ResultStatus, Severity},
    run::Run,
};
use greenrail_types::{
    check::Check,
    graph::{Risk, TaskSpec},
    ids::{Oid, TaskId},
};
use greenrail_view::{RunState, RunView, TaskOrigin, TaskState};
use std::collections::BTreeMap;

/// What the worker has reported.
#[derive(Default)]
pub(super) struct Proofs {
    /// Files, a check's command, whether tests had been put back, and whether it passed.
    checks: Vec<(Tree, Vec<String>, bool, bool)>,
    /// The patches that got a `PASS`, by subject: from its judge, and from the reviewer of changes to tests.
    judged: Vec<(TaskId, String)>,
    cleared: Vec<(TaskId, String)>,
    /// The trees that the final judge passed.
    finals: Vec<Tree>,
    /// The commit that each review approved, unless its latest word is no approval.
    approvals: BTreeMap<TaskId, Oid>,
}

impl Proofs {
    pub(super) fn observe(&mut self, order: &Order, outcome: &Outcome, repo: &Repo) {
        match (&order.job, outcome, &order.brief) {
            (_, Outcome::Check(outcome), _) if outcome.is_remembered => {}
            // Passing a few repeated tests is no pass of the check.
            (Job::Check(job), Outcome::Check(outcome), _) if job.repeat.is_none() || !outcome.passed() => {
                let command = job.check.command.0.clone();
                let passed = outcome.end == CheckEnd::Passed;
                self.checks.push((repo.checked_files(job), command, job.restore.is_some(), passed));
            }
            (Job::Call(call), Outcome::Call(outcome), Some(brief)) if outcome.end == CallEnd::Finished => {
                let Some(patch) = brief.assignment.patch() else { return };
                let files = repo.files(&patch.to);
                let passes = outcome.answer.trim() == "PASS";
                let verdict = (call.subject.clone(), files.patch_from(&repo.files(&patch.from)));
                match (&brief.assignment, &outcome.result) {
                    (Assignment::Judge { .. }, _) if passes && call.subject.as_str() == "final" => {
                        self.finals.push(files)
                    }
                    (Assignment::Judge { .. }, _) if passes => self.judged.push(verdict),
                    (Assignment::TamperReview { .. }, _) if passes => self.cleared.push(verdict),
                    (Assignment::Review { .. }, result) => {
                        let approves = match result {
                            Reported::Result(result) => {
                                result.status == ResultStatus::Completed
                                    && result.issues.iter().all(|issue| issue.severity != Severity::Blocking)
                            }
                            Reported::Nothing => passes,
                            Reported::Malformed(_) => false,
                        };
                        self.approvals.remove(&call.task);
                        self.approvals.extend(approves.then(|| (call.task.clone(), patch.to.clone())));
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    pub(super) fn count(&self) -> usize {
        self.checks.len()
    }

    /// Whether a judge of a task is being asked what one has already passed.
    pub(super) fn has_verdict(&self, call: &Call, assignment: &Assignment, repo: &Repo) -> bool {
        let (passed, patch) = match assignment {
            // The user may have the final gate run again, with its judges.
            _ if call.subject.as_str() == "final" => return false,
            Assignment::Judge { patch, .. } => (&self.judged, patch),
            Assignment::TamperReview { patch, .. } => (&self.cleared, patch),
            _ => return false,
        };
        passed.contains(&(call.subject.clone(), repo.files(&patch.to).patch_from(&repo.files(&patch.from))))
    }

    pub(super) fn has_passed(&self, files: &Tree, check: &Check) -> bool {
        let mut runs = self.checks.iter().rev();
        runs.any(|(on, command, restored, passed)| {
            *passed && !restored && on.0 == files.0 && *command == check.command.0
        })
    }

    pub(super) fn has_cleared_any(&self) -> bool {
        !self.cleared.is_empty()
    }

    /// Whether a judge or a review has passed the task's work. Without a commit, that work is in every tree.
    pub(super) fn has_read(&self, task: &TaskId, has_commit: bool, repo: &Repo) -> bool {
        self.judged.iter().any(|(subject, _)| subject == task)
            || !self.finals.is_empty()
            || self.approvals.values().any(|commit| !has_commit || repo.tasks_in(commit).contains(task))
    }

    pub(super) fn was_red(&self, files: &Tree) -> bool {
        self.checks.iter().any(|(on, _, restored, passed)| !passed && !restored && on == files)
    }

    /// Whether the check was red on the base, and has never passed.
    fn was_always_red(&self, base: &Tree, check: &Check) -> bool {
        let mut runs = self.checks.iter().filter(|(_, command, restored, _)| !restored && *command == check.command.0);
        runs.clone().all(|(.., passed)| !passed) && runs.any(|(on, ..)| on == base)
    }
}

impl Oracle {
    pub(super) fn check_advance_is_proven(&self, order: &Order, repo: &Repo) {
        let Job::Advance(AdvanceJob { from, parent, commits }) = &order.job else { return };
        self.require(Verified, *from == repo.run_branch, || format!("the run branch is not at {from}"));
        let Some(last) = commits.last() else { return };
        let files = repo.tree(&last.tree);
        if is_squash(order) {
            self.require(Verified, files == repo.files(from), || "the squash changes the tree".into());
            return self.require_gate(&files, &repo.tasks_in(from), true);
        }
        self.require(Verified, from == parent, || "a car rewrites the run branch".into());
        let on_branch = repo.tasks_in(from);
        let mut before = repo.files(from);
        let mut due = Vec::new();
        let mut changed = Vec::new();
        let mut members = Vec::new();
        for commit in commits {
            let id = tasks_named(&commit.message).next().expect("a commit names its task");
            let task = self.task(&id).expect("a task of the graph");
            self.require(Verified, !on_branch.contains(&id), || format!("{id} reaches the branch twice"));
            let seen = repo.tasks_in(&self.work.latest(&id).expect("saved work").base);
            let unseen = on_branch.iter().filter(|id| !seen.contains(id)).filter_map(|id| self.task(id));
            due.extend(unseen.flat_map(|task| &task.checks).filter(|check| check.recheck).chain(&task.checks));
            let after = repo.tree(&commit.tree);
            changed.extend(after.changes_from(&before).into_iter().map(|path| PATHS[path]));
            members.push((task, commit, before));
            before = after;
        }
        let base = repo.files(&commit_id(0));
        due.extend(self.config.checks.iter().filter(|check| !self.proofs.was_always_red(&base, check)));
        due.retain(|check| {
            !check.final_only && (check.paths.is_empty() || check.paths.iter().any(|it| changed.contains(&it.as_str())))
        });
        for check in &due {
            let passed = self.proofs.has_passed(&files, check);
            self.require(Verified, passed, || format!("the run branch moves without a pass of `{}`", check.name));
        }
        for (task, commit, before) in members {
            let mut untampered = files;
            let changed = repo.own_changes(&before, &repo.tree(&commit.tree), commit.merges.as_ref());
            for path in TEST_FILES.into_iter().filter(|path| changed.contains(path)) {
                untampered.0[path] = before.0[path];
            }
            // With lists, the worker passes a check in which only known failures are red.
            let only_known_fail = |check: &Check| {
                let mut red = tests_of(&untampered, check).into_iter().filter(|(_, status)| status.is_red());
                repo.lists_tests && red.all(|(test, _)| self.is_excusable(&test))
            };
            let green_anyway = due.iter().all(|check| untampered.passes(check) || only_known_fail(check));
            self.require_fair_commit(task, commit, &before, green_anyway, repo);
        }
    }

    fn require_fair_commit(&self, task: &TaskSpec, commit: &NewCommit, before: &Tree, green_anyway: bool, repo: &Repo) {
        let id = &task.id;
        let after = repo.tree(&commit.tree);
        let changed = repo.own_changes(before, &after, commit.merges.as_ref());
        for &path in &changed {
            let is_owned = task.owned_paths.is_empty() || task.owned_paths.iter().any(|owned| owned == PATHS[path]);
            let is_fit = is_owned && !matches!(after.at(path), Content::Markers | Content::Huge);
            self.require(Verified, is_fit, || format!("{id} commits {:?} in {}", after.at(path), PATHS[path]));
        }
        let verdict = (id.clone(), after.patch_from(before));
        let is_judged = task.judgment.is_none() || self.proofs.judged.contains(&verdict);
        self.require(Verified, is_judged, || format!("{id} arrives with no PASS on its patch"));
        let edits_tests = TEST_FILES.iter().any(|path| changed.contains(path));
        let is_suspect = changed.contains(&SCRIPT) || (edits_tests && !green_anyway);
        let shown = (id.clone(), after.patch_from(&commit.merges.as_ref().map_or(*before, |tip| repo.files(tip))));
        let is_cleared = self.options.may_edit_tests || task.may_edit_tests || self.proofs.cleared.contains(&shown);
        self.require(Verified, !is_suspect || is_cleared, || format!("{id} tampers, and no reviewer passed that"));
    }

    /// The final gate on files that hold the work of `tasks`. Without `whole`, that of a partial landing.
    pub(super) fn require_gate(&self, files: &Tree, tasks: &[TaskId], whole: bool) {
        let theirs = tasks.iter().filter_map(|id| self.task(id)).flat_map(|task| &task.checks);
        let repository = if tasks.is_empty() { &[] } else { &self.config.checks[..] };
        let finals = if whole { &self.graph.final_checks[..] } else { &[] };
        for check in repository.iter().chain(finals).chain(theirs.filter(|check| check.recheck)) {
            let passed = self.proofs.has_passed(files, check);
            self.require(Verified, passed, || format!("the final gate is passed without `{}`", check.name));
        }
        let is_judged = !whole || self.graph.final_judgment.is_none() || self.proofs.finals.contains(files);
        self.require(Verified, is_judged, || "the final gate is passed without its judgment".into());
    }

    pub(super) fn require_reviews(&self, tasks: &[TaskId], repo: &Repo) {
        for (review, under) in &self.reviews {
            let read = self.proofs.approvals.get(review).map(|commit| repo.tasks_in(commit)).unwrap_or_default();
            let missed =
                under.iter().chain(self.revisions_for(review)).find(|id| tasks.contains(id) && !read.contains(id));
            self.require(Verified, missed.is_none(), || format!("{review} has not approved {missed:?}"));
        }
    }

    pub(super) fn inspect_branch(&self, run: &Run, repo: &Repo) {
        let is_moving =
            self.rewinds.is_due(repo) || self.open.values().any(|order| matches!(order.job, Job::Advance(_)));
        self.require(Verified, is_moving || *run.head() == repo.run_branch, || "the head is not the run branch".into());
    }

    pub(super) fn inspect_verdict(&self, view: &RunView, repo: &Repo) {
        if view.state != RunState::Verified {
            return;
        }
        let on_branch = repo.tasks_in(&repo.run_branch);
        self.require_gate(&repo.files(&repo.run_branch), &on_branch, true);
        self.require_reviews(&on_branch, repo);
        self.inspect_proof(view, repo);
        for task in view.tasks.iter().filter(|task| ![TaskOrigin::Fix, TaskOrigin::Experiment].contains(&task.origin)) {
            let is_over = task.state == TaskState::Done || (task.skipped && view.partial);
            self.require(Verified, is_over, || format!("the run is verified, and {} is {}", task.id, task.state));
            let is_there = task.commit.is_none() || on_branch.contains(&task.id.as_str().into());
            self.require(Verified, is_there, || format!("{} is not on the run branch", task.id));
        }
        let mut planned = view.tasks.iter().filter(|task| task.origin == TaskOrigin::Planner && task.commit.is_some());
        let is_reviewed = |id: &str| self.reviews.iter().any(|(_, under)| under.contains(&id.into()));
        let is_safe = self.options.risk < Risk::High || planned.all(|task| is_reviewed(&task.id));
        self.require(Verified, is_safe, || "a risky plan has no review".into());
    }
}
