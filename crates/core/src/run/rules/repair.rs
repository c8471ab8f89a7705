//! Repair by hand: one more attempt, the user's own fix, a skipped task, the gate again, new rules.

use super::{Step, health::health_key};
use crate::{
    brief::Feedback,
    run::{
        Event, Refused, Status,
        task::{Phase, Task},
    },
};
use greenrail_types::{
    config::Config,
    ids::TaskId,
    role::Roles,
    snapshot::{Inspected, Snapshot},
};
use std::collections::HashSet;

impl Step<'_> {
    pub(super) fn retry(&mut self, id: &TaskId, requirements: Option<String>) -> Result<(), Refused> {
        self.require_steady_branches()?;
        // A planner or a judge waits for its provider like any task, but takes no requirements.
        let is_aide_for = |aide: &&Task| {
            aide.duty.is_some() && aide.phase == Phase::Pending && [aide.id(), &aide.subject().name()].contains(&id)
        };
        let aide = self.run.tasks.values().find(is_aide_for).filter(|_| requirements.is_none());
        let task = aide.map_or_else(|| self.run.graph_task(id), Ok)?;
        let run = &self.run.spec.id;
        self.require_no_skipped_mend(task)?;
        let route = self.run.route(task);
        let keys = self
            .run
            .candidates(&route, &route.tier)
            .into_iter()
            .map(|model| health_key(self.run.config(), model))
            .collect();
        match task.phase {
            Phase::Failed | Phase::Cancelled | Phase::Skipped => self.reopen_task(id),
            Phase::Pending => {}
            Phase::Blocked => {
                return Err(Refused(format!(
                    "{id} is blocked by a task that it depends on; retry that one: see greenrail status {run}"
                )));
            }
            Phase::Done => {
                return Err(Refused(format!("{id} is done; to change it: greenrail followup {run} {id} \"TEXT\"")));
            }
            _ => return Err(Refused(format!("{id} has not failed; see greenrail status {run}"))),
        }
        // The user may know better than a provider's last word, having bought credit or signed in again.
        self.emit(Event::SkipsLifted { keys });
        if let Some(text) = requirements {
            self.emit(Event::Told { task: id.clone(), feedback: Feedback::Followup { text } });
        }
        self.carry_on(false);
        Ok(())
    }

    pub(super) fn reopen_task(&mut self, id: &TaskId) {
        self.review_again(id);
        self.recall_stranded(id);
        self.emit(Event::TaskReopened { task: id.clone(), revives_all: false });
        self.revive_dependents(id);
        self.emit(Event::VerdictsForgotten { tree: None });
        self.withdraw_landing();
    }

    /// Only what waits for the repaired task gets another chance. The rules block again what also waits for another.
    fn revive_dependents(&mut self, id: &TaskId) {
        let stopped = self.run.descendants(id).filter(|task| matches!(task.phase, Phase::Blocked | Phase::Cancelled));
        #[cfg(test)]
        let stopped = stopped.chain(self.run.graph_tasks().filter(|task| {
            task.phase == Phase::Cancelled && super::planted::Bug::RetryRestartsEverything.is_planted()
        }));
        for task in stopped.map(|task| task.id().clone()).collect::<Vec<_>>() {
            self.emit(Event::TaskRecalled { task });
        }
    }

    /// Refuses to take up a task that would only be blocked, since another that it needs was not taken up with it.
    pub(super) fn require_able_to_start(&self, id: &TaskId) -> Result<(), Refused> {
        let run = &*self.run;
        let Some(task) = run.tasks.get(id).filter(|task| task.phase == Phase::Pending && run.waits_in_vain(task))
        else {
            return Ok(());
        };
        let needed = run.ancestors([task]);
        let first = run.retriable_tasks().map(Task::id).find(|other| needed.contains(other)).unwrap_or(id);
        Err(Refused(format!(
            "{id} needs {first}, which is not done; retry that one: greenrail resume {} --retry {first}",
            run.spec.id
        )))
    }

    /// The tasks that were skipped along with this one come back with it.
    fn recall_stranded(&mut self, id: &TaskId) {
        let stranded = |step: &Self| -> Vec<_> {
            let dependents = step.run.descendants(id).filter(|task| task.phase == Phase::Skipped && task.stranded);
            dependents.map(|task| task.id().clone()).collect()
        };
        stranded(self).iter().for_each(|task| self.review_again(task));
        for task in stranded(self) {
            self.emit(Event::TaskRecalled { task });
        }
    }

    /// The user's branch may have had a landing or an undo since, which the merge would take back.
    pub(super) fn require_no_skipped_mend(&self, task: &Task) -> Result<(), Refused> {
        if task.phase == Phase::Skipped && task.mends().is_some() {
            return Err(Refused(format!(
                "{} was to merge in your branch as it was then, and has been skipped; start afresh with greenrail land {}",
                task.id(),
                self.run.spec.id
            )));
        }
        Ok(())
    }

    /// Refuses a task that an agent or the train has in hand, or that is done.
    fn require_idle(&self, id: &TaskId) -> Result<(), Refused> {
        self.require_steady_branches()?;
        let run = &self.run.spec.id;
        match self.run.graph_task(id)?.phase {
            Phase::Done => Err(Refused(format!("{id} is done; to change it: greenrail followup {run} {id} \"TEXT\""))),
            Phase::Calling | Phase::Hooking | Phase::Candidate { .. } => {
                Err(Refused(format!("{id} is still under way; carry on with greenrail resume {run}")))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn verify(&mut self, id: &TaskId, snapshot: Option<Box<Snapshot>>) -> Result<(), Refused> {
        if let Some(work) = &snapshot
            && self.run.graph_task(id)?.phase == Phase::Done
        {
            self.require_steady_branches()?;
            // Files that the run branch has already leave nothing to check.
            return self.task_for_own_fix(id, work).map_or(Ok(()), |fix| self.verify(&fix, snapshot));
        }
        self.require_idle(id)?;
        let task = self.run.graph_task(id)?;
        let run = &self.run.spec.id;
        if !task.spec.is_changeset() {
            return Err(Refused(format!(
                "{id} is a text task, so it has no files to check; try greenrail resume {run} --retry {id}"
            )));
        }
        if !self.run.inputs_are_done(task) || self.run.awaits(crate::run::Approval::Plan) {
            return Err(Refused(format!("{id} cannot start yet; see what it waits for with greenrail status {run}")));
        }
        self.require_no_skipped_mend(task)?;
        // It would be recorded as a merge whether or not it holds the other side, and so could undo that side's changes.
        if task.merges().is_some() && (snapshot.is_some() || task.work.is_none()) {
            return Err(Refused(format!(
                "{id} merges in other commits, so it takes no files of yours; tell its agent with greenrail resume {run} \
                 --retry {id} --requirements \"TEXT\", or skip it and use `git merge` on the run branch"
            )));
        }
        if snapshot.is_none() && task.work.is_none() {
            return Err(Refused(format!("{id} has no saved work; name your own with --from DIR or --from REF")));
        }
        if snapshot.is_none() {
            self.run.require_hard_gates_answered(id)?;
        }
        self.review_again(id);
        self.recall_stranded(id);
        self.emit(Event::WorkSubmitted { task: id.clone(), snapshot, revives_all: false });
        self.revive_dependents(id);
        self.emit(Event::VerdictsForgotten { tree: None });
        self.withdraw_landing();
        self.carry_on(false);
        self.submit(id);
        Ok(())
    }

    pub(super) fn skip(&mut self, id: &TaskId) -> Result<(), Refused> {
        self.require_idle(id)?;
        let task = self.run.graph_task(id)?;
        let run = &self.run.spec.id;
        if self.run.reviews_other_work(task) {
            return Err(Refused(format!(
                "{id} is a required review, which is never skipped; try greenrail resume {run} --retry {id}"
            )));
        }
        self.emit(Event::TaskSkipped { task: id.clone(), stranded: false, revives_all: false });
        self.revive_dependents(id);
        self.withdraw_landing();
        self.carry_on(false);
        Ok(())
    }

    pub(super) fn finalize(&mut self) -> Result<(), Refused> {
        self.require_rest()?;
        let run = &self.run.spec.id;
        if !self.run.work_is_done() {
            return Err(Refused(format!(
                "{run} has tasks that are not done; retry, verify or skip them: see greenrail status {run}"
            )));
        }
        self.carry_on(false);
        self.reopen_gate();
        if self.run.is_landing_whole() {
            self.restart_landing();
        } else {
            self.withdraw_landing();
        }
        Ok(())
    }

    pub(super) fn reopen_gate(&mut self) {
        self.emit(Event::VerdictsForgotten { tree: Some(self.run.head_tree.clone()) });
        self.emit(Event::GateReopened);
    }

    pub(super) fn reload(&mut self, config: Box<Config>, roles: Roles) -> Result<(), Refused> {
        self.require_steady_branches()?;
        let old = self.run.config();
        let lost_model = self.run.open_calls().find(|(.., call)| {
            config
                .models
                .get(&call.model)
                .is_none_or(|new| old.models.get(&call.model).is_some_and(|old| old.agent != new.agent))
        });
        if let Some((.., call)) = lost_model {
            return Err(Refused(format!(
                "a call of {} is still open on the model {}, which the new configuration drops or moves; put it back first",
                call.task, call.model
            )));
        }
        if let Some(task) = self.run.tasks.values().find(|task| !roles.contains_key(&task.spec.role)) {
            return Err(Refused(format!(
                "task {} needs the role {}, which is gone; put it back first",
                task.id(),
                task.spec.role
            )));
        }
        let proof_changed = !old.proves_alike(&config);
        let keys = self.run.skips.iter().filter(|skip| !skip.is_shared()).map(|skip| skip.key.clone()).collect();
        self.emit(Event::RulesChanged { config, roles });
        if let Some(task) =
            self.run.changesets().find(|task| !self.run.spec.options.unchecked && !self.run.is_checked(&task.spec))
        {
            return Err(Refused(format!(
                "the new configuration leaves task {} with no check; add one first",
                task.id()
            )));
        }
        self.emit(Event::SkipsLifted { keys });
        self.take_back();
        if proof_changed {
            self.prove_again();
        }
        Ok(())
    }

    pub(super) fn reinspect(&mut self, found: Vec<(TaskId, Inspected)>) {
        let before = self.records.len();
        for (id, mut found) in found {
            let Some((task, work)) = self.run.tasks.get(&id).and_then(|task| Some((task, task.work.as_ref()?))) else {
                continue;
            };
            let suspect: HashSet<_> = work.suspicions.iter().map(|suspicion| &suspicion.path).collect();
            let edited: HashSet<_> = work.edited_tests.iter().collect();
            found.suspicions.retain(|new| !suspect.contains(&new.path));
            found.edited_tests.retain(|path| !suspect.contains(path) && !edited.contains(path));
            if found != Inspected::default() {
                let is_late = self.run.is_past_recall(task);
                // Its car may have been merged with no id for a reviewer's verdict to go by.
                if !is_late {
                    self.withdraw(&id);
                }
                self.emit(Event::WorkReinspected { task: id, found, is_late });
            }
        }
        if self.records.len() > before {
            self.prove_again();
        }
    }

    /// What passed under the old rules no longer counts. If all of it has landed, that matters only after an undo.
    fn prove_again(&mut self) {
        let run = &*self.run;
        if run.verified && run.milestone == Some(Status::Landed) {
            return;
        }
        // An aborted run, or one that has landed in part, stays at rest if it has no gate to pass again.
        let goes_on = run.verified || (run.milestone.is_none() && run.aborted.is_none());
        self.emit(Event::VerdictsForgotten { tree: Some(self.run.spec.base_tree.clone()) });
        self.emit(Event::VerdictsForgotten { tree: None });
        if goes_on {
            self.reopen_gate();
            self.restart_landing();
            self.carry_on(false);
        } else {
            self.emit(Event::VerdictsForgotten { tree: Some(self.run.head_tree.clone()) });
        }
    }
}
