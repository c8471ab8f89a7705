//! The merge train: candidates ride a car onto the run branch.
//!
//! Only the first car is ever judged, blamed or let onto the branch. The cars behind it just run their checks early, on
//! the very trees that they will have when their turn comes, and so find the verdicts waiting.

#[cfg(test)]
use super::planted::Bug;
use super::{
    Step,
    checks::{Verdict, subject},
};
use crate::{
    brief::Range,
    failure::Failure,
    job::{CheckEnd, CheckJob, Job, NewCommit},
    run::{
        Event, Origin, Subject,
        state::{Car, Run},
        task::{Phase, Task},
    },
};
use greenrail_types::{
    check::{Check, PathSet},
    ids::{Oid, TaskId},
};
use std::collections::HashSet;

impl Run {
    pub(super) fn members<'a>(&'a self, tasks: &'a [TaskId]) -> impl Iterator<Item = &'a Task> {
        tasks.iter().filter_map(|id| self.tasks.get(id))
    }

    /// The members' own checks, and those of tasks that reached the branch after a member started, or ride `ahead`.
    fn task_checks<'a>(&'a self, tasks: &'a [TaskId], ahead: &'a [Car]) -> impl Iterator<Item = &'a Check> {
        let bases = self.members(tasks).filter_map(|task| task.work.as_ref());
        let seen = bases.map(|work| self.tips.get(&work.base).copied().unwrap_or_default()).min();
        let unseen = self.members(self.arrived.get(seen.unwrap_or(usize::MAX)..).unwrap_or_default());
        let unseen = unseen.chain(ahead.iter().flat_map(|car| self.members(&car.tasks)));
        #[cfg(test)]
        let unseen = unseen.filter(|_| !Bug::LateChecksSkipped.is_planted());
        let rechecks = unseen.flat_map(|task| &task.spec.checks).filter(|check| check.recheck);
        self.members(tasks).flat_map(|task| &task.spec.checks).chain(rechecks)
    }

    /// What a car of these tasks runs.
    pub(super) fn car_checks(&self, tasks: &[TaskId], ahead: &[Car]) -> Vec<Check> {
        let touched = |check: &&Check| {
            let paths = (!check.paths.is_empty()).then(|| PathSet::validated(&check.paths));
            let changes = |task: &Task| {
                task.merges().is_some() || task.changed_paths().any(|path| paths.iter().all(|set| set.contains(path)))
            };
            paths.is_none() || self.members(tasks).any(changes)
        };
        let all = self.repository_checks().chain(self.task_checks(tasks, ahead));
        Check::distinct(all.filter(|check| !check.final_only).filter(touched))
    }

    pub(super) fn checks_of_car(&self, position: usize) -> Vec<Check> {
        self.car_checks(&self.cars[position].tasks, &self.cars[..position])
    }

    /// Whether the car goes on though this check is red, as it was before any change. `None` until the base is known.
    fn excuses(&self, car: &Car, check: &Check) -> Option<bool> {
        let key = check.key();
        let binds = self.passed_once.contains(&key)
            || !self.repository_checks().any(|known| known.key() == key)
            || self.task_checks(&car.tasks, &[]).any(|own| own.key() == key)
            || self.members(&car.tasks).filter(|task| task.is_required()).count() == self.roster.owed_changesets;
        if binds { Some(false) } else { self.outcome_at_base(check).map(|outcome| outcome.end != CheckEnd::Passed) }
    }

    fn is_advancing(&self) -> bool {
        self.has_job(|job| matches!(job, Job::Advance { .. }))
    }

    /// Whether the task's work is on the run branch, or can no longer be kept from getting there.
    pub(super) fn is_past_recall(&self, task: &Task) -> bool {
        task.phase == Phase::Done
            || (self.is_advancing() && self.cars.first().is_some_and(|car| car.tasks.contains(task.id())))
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
        let before = self.records.len();
        if let Some(first) = self.run.cars.first().filter(|_| !self.run.is_advancing()).cloned() {
            self.prove_car(&first);
        }
        // What became of the first car may concern every other lane, and those go before the rest of the train.
        if self.records.len() == before {
            self.check_cars_behind();
            self.form_car();
            self.merge_last_car();
        }
    }

    /// A red check here is not run again, and blames nobody: the cause may be in a car ahead.
    fn check_cars_behind(&mut self) {
        for position in 1..self.run.cars.len() {
            if !self.run.has_check_slot() || !self.run.can_be_followed(position - 1) {
                return;
            }
            let car = self.run.cars[position].clone();
            let Some(tip) = car.merged.last() else { return };
            let behind: Vec<_> = self.run.cars[..position].iter().flat_map(|car| car.tasks.clone()).collect();
            let on_tip = subject(&tip.commit, &tip.tree);
            let job = |check: &Check| CheckJob { tasks: car.tasks.clone(), behind: behind.clone(), ..on_tip(check) };
            let checks = self.run.checks_of_car(position);
            match (self.prove_each(&checks, 0, job), &car.tasks[..]) {
                #[cfg(test)]
                (Verdict::Green, _) if Bug::CarOvertakes.is_planted() && !self.run.is_advancing() => {
                    return self.advance_branch(&car, &checks);
                }
                #[cfg(test)]
                (Verdict::Red(failure), [task]) if Bug::BlamedFromBehind.is_planted() => {
                    return self.send_back(task, failure);
                }
                (Verdict::Red(_), _) => return,
                _ => {}
            }
        }
    }

    fn prove_car(&mut self, car: &Car) {
        let Some(tip) = car.merged.last() else { return };
        let on_tip = subject(&tip.commit, &tip.tree);
        let job = |check: &Check| CheckJob { tasks: car.tasks.clone(), ..on_tip(check) };
        let mut green = Vec::new();
        // Its red comes as no surprise, and whoever ends up alone gets the second chance.
        let is_half = car.tasks.len() > 1 && self.run.members(&car.tasks).all(|task| task.phase.batch().is_some());
        for check in self.run.checks_of_car(0) {
            let excused = self.run.excuses(car, &check);
            let reruns = if excused == Some(true) || is_half { 0 } else { self.run.config().limits.flake_reruns };
            match (self.prove(job(&check), reruns), excused, &car.tasks[..]) {
                (Verdict::Green, ..) => green.push(check),
                (Verdict::Red(_), Some(true), _) => {}
                (Verdict::Open, ..) | (Verdict::Red(_), None, _) => return,
                (Verdict::Red(failure), _, [culprit]) => {
                    self.send_back(culprit, failure);
                    return self.clear_suspects();
                }
                (Verdict::Red(_), ..) => {
                    self.drop_cars(1);
                    return self.emit(Event::CarSplit { first: car.tasks.len().div_ceil(2) });
                }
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
                Verdict::Red(mut failure)
                    if self.run.judge_has_failed(&Subject::Task(id.clone()), &merged.patch_id) =>
                {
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

    /// With a culprit found, the rest of its red car are most likely sound, and ride together. Each gets that benefit
    /// of the doubt once, so that a car full of culprits is not searched from the top for every one.
    fn clear_suspects(&mut self) {
        let is_due = |task: &&Task| matches!(task.phase, Phase::Candidate { batch: Some(_), was_cleared: false, .. });
        let suspects = self.run.listed(self.run.roster.candidates.values()).filter(is_due);
        let tasks: Vec<_> = suspects.map(|task| task.id().clone()).collect();
        if !tasks.is_empty() {
            self.emit(Event::SuspectsCleared { tasks });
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
        let Some(car) = self.run.cars.first().cloned() else {
            return made.for_each(|commit| self.emit(Event::BranchSquashed { commit }));
        };
        let commits =
            self.run.makes_commits(&car).into_iter().map(|makes_commit| makes_commit.then(|| made.next()).flatten());
        self.emit(Event::CarArrived { commits: commits.collect() });
        for id in &car.tasks {
            self.recall_outdated_reviews(id);
            self.adopt_new_tasks(id);
        }
    }

    pub(super) fn send_back(&mut self, id: &TaskId, failure: Failure) {
        self.withdraw(id);
        self.fail_attempt(id, failure, true);
    }

    /// Stops whatever is being done with a task's work. The others in its car, and behind it, wait for the next one.
    pub(super) fn withdraw(&mut self, id: &TaskId) {
        self.stop_jobs(|job| matches!(job, Job::Hooks { task, .. } if task == id));
        if let Some(position) = self.run.cars.iter().position(|car| car.tasks.contains(id)) {
            self.drop_cars(position);
        }
    }

    /// Drops all but the first `keep` cars, and stops what is being done for them.
    pub(super) fn drop_cars(&mut self, keep: usize) {
        let dropped = self.run.cars.get(keep..).unwrap_or_default();
        if dropped.is_empty() {
            return;
        }
        #[cfg(test)]
        let dropped = if Bug::ObsoleteChecksRun.is_planted() { &dropped[..1] } else { dropped };
        #[cfg(test)]
        let stale = dropped[1..].iter().filter(|car| Bug::StaleCarKept.is_planted() && !car.merged.is_empty());
        #[cfg(test)]
        let stale: Vec<_> = stale.cloned().collect();
        let riders: HashSet<_> = dropped.iter().flat_map(|car| car.tasks.clone()).collect();
        self.stop_jobs(|job| match job {
            Job::Check(job) => job.tasks.iter().any(|task| riders.contains(task)),
            job => matches!(job, Job::Merge { .. }),
        });
        self.emit(Event::CarDropped { keep });
        #[cfg(test)]
        for Car { tasks, merged, .. } in stale {
            self.emit(Event::CarFormed { tasks });
            self.emit(Event::CarMerged { merged });
        }
    }
}
