//! Who rides the next car, and when it leaves.
//!
//! On an empty track a car leaves at once. Behind others it is a bet on them, and each car costs a run of the suite, so
//! cars are spaced: the next leaves half a suite's time after the last, or as soon as no agent is left to join it.

use super::Step;
use crate::{
    brief::Range,
    failure::{Failure, FailureClass},
    job::{CheckEnd, Job, Merged},
    run::{
        Event, Wait, WaitKind,
        state::{Run, Trial},
        task::{Phase, Task},
    },
};
use greenrail_types::{graph::Order, ids::TaskId, text, time::Millis};
use std::collections::HashSet;

impl Run {
    /// The candidates that wait for a car, in order. `held` is what keeps other tasks from being called.
    fn queue(&self, held: &[Wait]) -> Vec<&Task> {
        let riding: HashSet<_> = self.cars.iter().flat_map(|car| &car.tasks).collect();
        let mut queue = match self.spec.graph.order {
            _ if self.roster.candidates.len() == riding.len() => Vec::new(),
            Order::Ready => self.candidates_clear_of_conflicts(held),
            Order::Declared => self.candidates_as_declared(held),
        };
        queue.retain(|task| !riding.contains(task.id()));
        queue
    }

    /// The candidates ahead of the first changeset that is still on its way. One that failed or waits is passed over.
    fn candidates_as_declared(&self, held: &[Wait]) -> Vec<&Task> {
        let agents_work = self.open_calls().next().is_some();
        let held = held.iter().filter(|wait| wait.kind == WaitKind::Quota || !agents_work);
        let mut waiting: HashSet<_> = held.flat_map(|wait| &wait.tasks).collect();
        let mut queue = Vec::new();
        for task in self.listed(self.roster.unsettled.values()) {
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

    /// Whether it is worth running checks on top of the car at this position.
    pub(super) fn can_be_followed(&self, position: usize) -> bool {
        let Some(tip) = self.cars.get(position).and_then(|car| car.merged.last()) else { return false };
        let is_red = |check| {
            let tally = self.trials.get(&Trial { tree: tip.tree.clone(), check, restore: None });
            tally.is_some_and(|tally| tally.last.end != CheckEnd::Passed)
        };
        // A check that is red on the base gates cars from its first pass on, so that pass must not come from behind.
        self.repository_checks().all(|check| self.passed_once.contains(&check.key()))
            && self.checks_of_car(position).iter().all(|check| !check.exclusive && !is_red(check.key()))
    }

    /// The working time from which a car may leave behind those in flight. `None` if time alone will not bring that.
    pub(super) fn next_departure(&self, held: &[Wait]) -> Option<Millis> {
        let last = self.cars.last()?;
        let count = self.cars.len();
        let has_room = !last.is_closed && count < self.config().run.check_parallel && self.has_check_slot();
        // The halves of a red car are red together, so there is no bet to win while they are searched.
        let is_clear = has_room && self.roster.suspects == 0 && !self.queue(held).is_empty();
        if !is_clear || !(0..count).all(|position| self.can_be_followed(position)) {
            return None;
        }
        if self.roster.hooking.is_empty() && self.open_calls().all(|(.., call)| call.save_as.is_none()) {
            return Some(last.merged_at);
        }
        let suite = self.durations.of_checks(&self.checks_of_car(count - 1))?;
        Some(last.merged_at + Millis(suite.0 / 2))
    }
}

impl Step<'_> {
    pub(super) fn form_car(&mut self) {
        let is_due = match self.run.cars[..] {
            [] => self.run.has_check_slot(),
            _ => self.run.next_departure(&self.held).is_some_and(|departure| departure <= self.world.worked),
        };
        if !is_due {
            return;
        }
        let queue = self.run.queue(&self.held);
        let Some(first) = queue.first().map(|task| task.phase.batch()) else { return };
        let riders = queue.into_iter().take_while(|task| task.phase.batch() == first);
        self.emit(Event::CarFormed { tasks: riders.map(|task| task.id().clone()).collect() });
    }

    /// Merges the last car onto the one ahead of it, or else onto the run branch, unless that has been done.
    pub(super) fn merge_last_car(&mut self) {
        let run = &*self.run;
        let Some((car, ahead)) = run.cars.split_last() else { return };
        if !car.merged.is_empty() || run.has_job(|job| matches!(job, Job::Merge { .. })) {
            return;
        }
        let onto = ahead.last().and_then(|car| car.merged.last()).map_or(&run.head, |tip| &tip.commit);
        let members: Vec<_> = run.members(&car.tasks).filter_map(|task| Some((task, task.work.as_ref()?))).collect();
        match members[..] {
            // Work that was done on the tip is its own merge, unless a judge needs the id of its patch.
            [(task, work)] if work.base == *onto && !run.may_be_judged(task) => {
                let merged = Merged { commit: work.commit.clone(), tree: work.tree.clone(), patch_id: String::new() };
                self.emit(Event::CarMerged { merged: vec![merged] });
            }
            _ => {
                let changes =
                    members.iter().map(|(_, work)| Range { from: work.base.clone(), to: work.commit.clone() });
                self.start_job(Job::Merge { onto: onto.clone(), changes: changes.collect() });
            }
        }
    }

    /// A member that conflicts behind others waits for a later car: what it conflicts with may never arrive.
    pub(super) fn end_merge(&mut self, merged: Vec<Merged>, conflict: Option<Vec<String>>) {
        let alone: Option<TaskId> = match &self.run.cars[..] {
            [] => return,
            [only] if merged.is_empty() => only.tasks.first().cloned(),
            _ => None,
        };
        let Some(first) = alone else { return self.emit(Event::CarMerged { merged }) };
        let paths = text::list(conflict.unwrap_or_default());
        self.send_back(
            &first,
            Failure::new(FailureClass::Conflict, format!("the change conflicts with the run branch in {paths}")),
        );
    }
}
