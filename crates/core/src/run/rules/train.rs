//! The merge train: candidates ride a car onto the run branch, one car at a time.

use super::{
    Step,
    checks::{Verdict, subject},
};
use crate::{
    brief::Range,
    check::{Check, PathSet},
    failure::{Failure, FailureClass},
    graph::Order,
    ids::{Oid, TaskId},
    job::{CheckEnd, CheckJob, Job, Merged, NewCommit},
    run::{
        Event, Origin, WaitKind,
        state::{Car, Run},
        task::{Phase, Task},
    },
    text,
};
use std::collections::HashSet;

impl Run {
    fn members<'a>(&'a self, tasks: &'a [TaskId]) -> impl Iterator<Item = &'a Task> {
        tasks.iter().filter_map(|id| self.tasks.get(id))
    }

    /// The members' own checks, and those of tasks that reached the branch after a member started.
    fn task_checks<'a>(&'a self, tasks: &'a [TaskId]) -> impl Iterator<Item = &'a Check> {
        let bases = self.members(tasks).filter_map(|task| task.work.as_ref());
        let seen = bases.map(|work| self.tips.get(&work.base).copied().unwrap_or_default()).min();
        let unseen = self.members(self.arrived.get(seen.unwrap_or(usize::MAX)..).unwrap_or_default());
        #[cfg(test)]
        let unseen = unseen.filter(|_| !super::planted::Bug::LateChecksSkipped.is_planted());
        let rechecks = unseen.flat_map(|task| &task.spec.checks).filter(|check| check.recheck);
        self.members(tasks).flat_map(|task| &task.spec.checks).chain(rechecks)
    }

    /// What a car of these tasks runs.
    pub(super) fn car_checks(&self, tasks: &[TaskId]) -> Vec<Check> {
        let touched = |check: &&Check| {
            let paths = (!check.paths.is_empty()).then(|| PathSet::validated(&check.paths));
            let changes = |task: &Task| {
                task.merges().is_some() || task.changed_paths().any(|path| paths.iter().all(|set| set.contains(path)))
            };
            paths.is_none() || self.members(tasks).any(changes)
        };
        let all = self.repository_checks().chain(self.task_checks(tasks));
        Check::distinct(all.filter(|check| !check.final_only).filter(touched))
    }

    /// Whether the car goes on though this check is red, as it was before any change. `None` until the base is known.
    fn excuses(&self, car: &Car, check: &Check) -> Option<bool> {
        let key = check.key();
        let is_finished = |task: &Task| task.phase.is_over() || !task.is_required();
        let binds = self.passed_once.contains(&key)
            || !self.repository_checks().any(|known| known.key() == key)
            || self.task_checks(&car.tasks).any(|own| own.key() == key)
            || self.changesets().all(|task| is_finished(task) || car.tasks.contains(task.id()));
        if binds { Some(false) } else { self.outcome_at_base(check).map(|outcome| outcome.end != CheckEnd::Passed) }
    }

    fn is_advancing(&self) -> bool {
        self.has_job(|job| matches!(job, Job::Advance { .. }))
    }

    /// Whether the task's work is on the run branch, or can no longer be kept from getting there.
    pub(super) fn is_past_recall(&self, task: &Task) -> bool {
        task.phase == Phase::Done
            || (self.is_advancing() && self.car.as_ref().is_some_and(|car| car.tasks.contains(task.id())))
    }

    /// For each member, whether it makes a commit: one that changes nothing on the car does not.
    fn makes_commits(&self, car: &Car) -> Vec<bool> {
        let trees = car.merged.iter().map(|merged| &merged.tree);
        let before = std::iter::once(&self.head_tree).chain(trees.clone());
        self.members(&car.tasks)
            .zip(trees.zip(before))
            .map(|(task, (tree, before))| tree != before || task.merges().is_some())
            .collect()
    }
}

impl Step<'_> {
    pub(super) fn drive_train(&mut self) {
        match self.run.car.clone() {
            None => self.form_car(),
            Some(_) if self.run.has_job(|job| matches!(job, Job::Merge { .. } | Job::Advance { .. })) => {}
            Some(car) if car.merged.is_empty() => self.merge(&car),
            Some(car) => self.prove_car(&car),
        }
    }

    fn form_car(&mut self) {
        if !self.run.has_check_slot() {
            return;
        }
        let queue = match self.run.spec.graph.order {
            Order::Ready => self.queue_as_ready(),
            Order::Declared => self.queue_as_declared(),
        };
        let batch = |task: &Task| if let Phase::Candidate { batch, .. } = task.phase { batch } else { None };
        let Some(first) = queue.first().map(|task| batch(task)) else { return };
        let tasks = queue.into_iter().take_while(|task| batch(task) == first).map(|task| task.id().clone()).collect();
        self.emit(Event::CarFormed { tasks });
    }

    fn queue_as_ready(&self) -> Vec<&Task> {
        let since = |task: &Task| if let Phase::Candidate { since, .. } = task.phase { Some(since) } else { None };
        let mut queue: Vec<_> = self.run.tasks.values().filter(|task| task.phase.is_candidate()).collect();
        queue.sort_by_key(|task| since(task));
        queue
    }

    /// The candidates ahead of the first changeset that is still on its way. One that failed or waits is passed over.
    fn queue_as_declared(&self) -> Vec<&Task> {
        let agents_work = self.run.open_calls().next().is_some();
        let held = self.held.iter().filter(|wait| wait.kind == WaitKind::Quota || !agents_work);
        let mut waiting: HashSet<_> = held.flat_map(|wait| &wait.tasks).collect();
        let mut queue = Vec::new();
        for task in
            self.run.sequence.iter().map(|&index| &self.run.tasks[index]).filter(|task| !task.phase.is_settled())
        {
            if task.phase.is_candidate() {
                queue.push(task);
            } else if task.phase == Phase::Asking || task.spec.inputs().any(|input| waiting.contains(input)) {
                waiting.insert(task.id());
            } else if task.spec.is_changeset() && !waiting.contains(task.id()) {
                break;
            }
        }
        queue
    }

    fn merge(&mut self, car: &Car) {
        let members: Vec<_> =
            self.run.members(&car.tasks).filter_map(|task| Some((task, task.work.as_ref()?))).collect();
        match members[..] {
            // Work that was done on the tip is its own merge, unless a judge needs the id of its patch.
            [(task, work)] if work.base == self.run.head && !self.run.may_be_judged(task) => {
                let merged = Merged { commit: work.commit.clone(), tree: work.tree.clone(), patch_id: String::new() };
                self.emit(Event::CarMerged { merged: vec![merged] });
            }
            _ => {
                let changes = members
                    .iter()
                    .map(|(_, work)| Range { from: work.base.clone(), to: work.commit.clone() })
                    .collect();
                self.start_job(Job::Merge { onto: self.run.head.clone(), changes });
            }
        }
    }

    /// A member that conflicts behind others waits for a later car: what it conflicts with may never arrive.
    pub(super) fn end_merge(&mut self, merged: Vec<Merged>, conflict: Option<Vec<String>>) {
        let Some(first) = self.run.car.as_ref().and_then(|car| car.tasks.first()).cloned() else { return };
        if !merged.is_empty() {
            return self.emit(Event::CarMerged { merged });
        }
        let paths = text::list(conflict.unwrap_or_default());
        self.send_back(
            &first,
            Failure::new(FailureClass::Conflict, format!("the change conflicts with the run branch in {paths}")),
        );
    }

    fn prove_car(&mut self, car: &Car) {
        let Some(tip) = car.merged.last() else { return };
        let on_tip = subject(&tip.commit, &tip.tree);
        let job = |check: &Check| CheckJob { tasks: car.tasks.clone(), ..on_tip(check) };
        let mut green = Vec::new();
        for check in self.run.car_checks(&car.tasks) {
            let excused = self.run.excuses(car, &check);
            let reruns = if excused == Some(true) { 0 } else { self.run.config().limits.flake_reruns };
            match (self.prove(job(&check), reruns), excused, &car.tasks[..]) {
                (Verdict::Green, ..) => green.push(check),
                (Verdict::Red(_), Some(true), _) => {}
                (Verdict::Open, ..) | (Verdict::Red(_), None, _) => return,
                (Verdict::Red(failure), _, [culprit]) => return self.send_back(culprit, failure),
                (Verdict::Red(_), ..) => return self.emit(Event::CarSplit { first: car.tasks.len().div_ceil(2) }),
            }
        }
        let mut from = self.run.head.clone();
        let mut all_passed = true;
        for (id, merged) in car.tasks.iter().zip(&car.merged) {
            let patch = Range { from, to: merged.commit.clone() };
            // A fix exists to turn the final gate green, so it is the gate's checks that its edits to tests could fool.
            let is_fix = self.run.tasks.get(id).is_some_and(|task| task.origin == Origin::Fix);
            let at_stake = if is_fix { self.run.gate_checks() } else { green.clone() };
            match self.vet(id, patch, &merged.patch_id, &at_stake, job) {
                Verdict::Red(mut failure) if self.run.judge_has_failed(id, &merged.patch_id) => {
                    failure.message += &format!("\nTo ask again: greenrail resume {} --verify {id}", self.run.spec.id);
                    self.withdraw(id);
                    return self.emit(Event::TaskFailed { task: id.clone(), failure });
                }
                Verdict::Red(failure) => return self.send_back(id, failure),
                Verdict::Open => all_passed = false,
                Verdict::Green => {}
            }
            from = merged.commit.clone();
        }
        if all_passed {
            self.advance_branch(car, &green);
        }
    }

    fn advance_branch(&mut self, car: &Car, green: &[Check]) {
        let members = self.run.members(&car.tasks).zip(&car.merged).zip(self.run.makes_commits(car));
        let mut commits: Vec<_> = members
            .filter(|(_, makes_commit)| *makes_commit)
            .map(|((task, merged), _)| NewCommit {
                tree: merged.tree.clone(),
                message: task.message.clone().unwrap_or_else(|| self.run.commit_message(task)),
                merges: task.merges().cloned(),
            })
            .collect();
        match commits.last_mut() {
            Some(checked) => {
                super::message::add_checks(&mut checked.message, green);
                self.start_job(Job::Advance { from: self.run.head.clone(), parent: self.run.head.clone(), commits });
            }
            None => self.end_advance(Vec::new()),
        }
    }

    pub(super) fn end_advance(&mut self, made: Vec<Oid>) {
        let mut made = made.into_iter();
        let Some(car) = self.run.car.clone() else {
            return made.for_each(|commit| self.emit(Event::BranchSquashed { commit }));
        };
        let commits =
            self.run.makes_commits(&car).into_iter().map(|makes_commit| makes_commit.then(|| made.next()).flatten());
        self.emit(Event::CarArrived { commits: commits.collect() });
        car.tasks.iter().for_each(|id| self.adopt_new_tasks(id));
    }

    fn send_back(&mut self, id: &TaskId, failure: Failure) {
        self.withdraw(id);
        self.fail_attempt(id, failure, true);
    }

    /// Stops whatever is being done with a task's work. The other members of its car wait for the next one.
    pub(super) fn withdraw(&mut self, id: &TaskId) {
        self.stop_jobs(|job| matches!(job, Job::Hooks { task, .. } if task == id));
        if self.run.car.as_ref().is_some_and(|car| car.tasks.contains(id)) {
            self.stop_jobs(|job| {
                matches!(job, Job::Merge { .. }) || matches!(job, Job::Check(job) if !job.tasks.is_empty())
            });
            self.emit(Event::CarDropped);
        }
    }
}
