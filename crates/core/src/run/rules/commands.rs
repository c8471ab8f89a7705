//! What a person's commands do to a run: carrying on, stopping, approving and following up.

use super::Step;
use crate::{
    brief::Feedback,
    job::Job,
    run::{
        Approval, Command, Event, FrontEnd, Origin, Record, Refused, Status,
        state::{Run, Stopping},
        task::{Phase, Task},
    },
};
use greenrail_input::graph::require_allowed_kinds;
use greenrail_types::{
    graph::{TaskKind, TaskSpec},
    ids::{RoleName, TaskId},
};

impl Run {
    pub(super) fn require_version(&self, seen: Option<u64>) -> Result<(), Refused> {
        let id = &self.spec.id;
        let version = self.version;
        match seen {
            Some(seen) if seen != version => Err(Refused(format!(
                "{id} is at version {version}, not {seen}; look at it again first: greenrail status {id}"
            ))),
            _ => Ok(()),
        }
    }

    pub(super) fn require_approval(&self, meant: Option<Approval>, version: Option<u64>) -> Result<Approval, Refused> {
        self.require_own_work_gated()?;
        let id = &self.spec.id;
        let pending = self.pending_approval().filter(|pending| meant.is_none_or(|meant| meant == *pending));
        let which = if meant.is_some() { "that" } else { "an" };
        let pending = pending
            .ok_or_else(|| Refused(format!("{id} does not wait for {which} approval; see greenrail status {id}")))?;
        self.require_version(version).map(|()| pending)
    }
}

impl Step<'_> {
    pub(super) fn obey_all(&mut self, commands: Vec<Command>) -> Result<(), Refused> {
        let mut taken_up = Vec::new();
        for command in commands {
            if let Command::Retry { task, .. } | Command::Followup { task: Some(task), .. } = &command {
                taken_up.push(task.clone());
            }
            self.obey(command)?;
        }
        taken_up.iter().try_for_each(|task| self.require_able_to_start(task))?;
        // Not at once: the commands after `Reconcile` are to find the run at rest, as the user saw it.
        let outdates_status =
            |record: &Record| matches!(record.event, Event::BranchAdopted { .. } | Event::LandingWithdrawn);
        if self.records.iter().any(outdates_status) {
            self.carry_on(false);
        }
        Ok(())
    }

    fn obey(&mut self, command: Command) -> Result<(), Refused> {
        let id = self.run.spec.id.clone();
        if self.run.stopping == Some(Stopping::Abort)
            && !matches!(
                command,
                Command::Reconcile(_) | Command::Resume { .. } | Command::Abort { .. } | Command::Interrupt
            )
        {
            return Err(Refused(format!("{id} is being aborted; try again once greenrail abort {id} has returned")));
        }
        match command {
            Command::Reconcile(news) => self.reconcile(news),
            Command::Resume { wait } => self.resume(wait),
            Command::SetCaps { max_cost, max_tokens, timeout } => {
                self.emit(Event::CapsSet { max_cost, max_tokens, timeout });
                self.take_back();
            }
            Command::Reload { config, roles } => self.reload(config, roles)?,
            Command::Reinspect { found } => self.reinspect(found),
            Command::Retry { task, requirements } => self.retry(&task, requirements)?,
            Command::Verify { task, snapshot } => self.verify(&task, snapshot)?,
            Command::Skip { task } => self.skip(&task)?,
            Command::Finalize => self.finalize()?,
            Command::Followup { task, text } => self.follow_up(task, text)?,
            Command::Answer { decision, text, via } => self.answer(decision, text, via)?,
            Command::Approve { approval, version, message, via } => self.approve(approval, version, message, via)?,
            Command::ReplacePlan { graph, version } => {
                self.run.require_approval(Some(Approval::Plan), Some(version))?;
                require_allowed_kinds(&graph.tasks, self.run.spec.options.read_only).map_err(Refused)?;
                self.emit(Event::PlanReplaced { graph });
                self.carry_on(false);
            }
            Command::Finish { version } => {
                self.run.require_approval(Some(Approval::Publication), version)?;
                self.emit(Event::PublicationDeclined);
                self.carry_on(false);
            }
            Command::Land { onto, squash, partial } => self.request_landing(onto, squash, partial)?,
            Command::Undo => self.request_undo()?,
            Command::Publish { publication, head, version, theirs, carried, via } => {
                self.request_publication(*publication, &head, version, theirs.map(|it| *it), &carried, via)?;
            }
            Command::TakeRemarks { remarks, theirs } => self.take_remarks(remarks, theirs.map(|it| *it))?,
            Command::Abort { reason, version } => {
                self.run.require_version(version)?;
                if matches!(self.run.status, Status::Running | Status::Waiting)
                    && self.run.stopping != Some(Stopping::Abort)
                {
                    self.carry_on(false);
                    self.emit(Event::RunStopping { abort: Some(reason) });
                }
            }
            Command::Interrupt => {
                if !self.run.is_at_rest() && self.run.stopping.is_none() {
                    self.emit(Event::RunStopping { abort: None });
                }
            }
        }
        Ok(())
    }

    /// Sets a run going that is at rest, or that waits for something to be mended.
    pub(super) fn carry_on(&mut self, wait: bool) {
        let run = &*self.run;
        let was_stopping = run.stopping == Some(Stopping::Interrupt);
        let is_held_up =
            run.halt.is_some() || run.jobs.values().any(|open| open.stalled) || (wait && !run.spec.options.wait);
        if run.is_at_rest() || is_held_up || was_stopping {
            self.emit(Event::RunResumed { wait });
        }
    }

    pub(super) fn resume(&mut self, wait: bool) {
        if !matches!(self.run.status, Status::Running | Status::Waiting) {
            return;
        }
        self.carry_on(wait);
        if self.run.landing.is_some() && !self.run.is_landing() {
            self.emit(Event::VerdictsForgotten { tree: None });
            self.restart_landing();
        }
    }

    pub(super) fn require_rest(&self) -> Result<(), Refused> {
        let id = &self.run.spec.id;
        match self.run.status {
            Status::Running => Err(Refused(format!("{id} has not finished; see greenrail status {id}"))),
            _ => Ok(()),
        }
    }

    /// A branch that is moving cannot be called back, so nothing may change what it moves to.
    pub(super) fn require_steady_branches(&self) -> Result<(), Refused> {
        let id = &self.run.spec.id;
        let squashing = self.run.cars.is_empty();
        let moves = |job: &Job| matches!(job, Job::Land { .. }) || (squashing && matches!(job, Job::Advance { .. }));
        if self.run.has_job(|job| moves(job) || job.publishes()) {
            return Err(Refused(format!(
                "{id} is moving a branch; try again when that is done, or complete it with greenrail resume {id}"
            )));
        }
        Ok(())
    }

    fn approve(
        &mut self,
        meant: Option<Approval>,
        version: Option<u64>,
        message: Option<String>,
        via: FrontEnd,
    ) -> Result<(), Refused> {
        let approval = self.run.require_approval(meant, version)?;
        if approval == Approval::Publication {
            return Err(Refused(format!("say where to publish, with greenrail publish {}", self.run.spec.id)));
        }
        let run = &*self.run;
        let from = run.rewritable_from();
        let commits = approval == Approval::Delivery && run.head != *from;
        let message = commits.then(|| run.squash_message(message.as_deref(), run.tasks_between(from, &run.head)));
        self.carry_on(false);
        self.emit(Event::Approved { approval, message, via: Some(via) });
        if commits {
            self.reopen_gate();
        }
        Ok(())
    }

    pub(super) fn follow_up(&mut self, target: Option<TaskId>, text: String) -> Result<(), Refused> {
        let run = &self.run.spec.id;
        if text.trim().is_empty() {
            return Err(Refused("the follow-up is empty; say what should change".into()));
        }
        if !self.run.planned {
            return Err(Refused(format!(
                "{run} has no plan yet; follow up once greenrail status {run} shows its tasks"
            )));
        }
        self.require_steady_branches()?;
        let task = target.as_ref().map(|id| self.run.graph_task(id)).transpose()?;
        task.iter().try_for_each(|task| self.require_no_skipped_mend(task))?;
        let limits = &self.run.config().limits;
        match task {
            Some(task) if !self.run.is_past_recall(task) => {
                let id = task.id().clone();
                let phase = task.phase;
                let delivering = self.run.open_calls().find(|(.., call)| call.task == id).map(|(_, open, _)| open.told);
                let queue = task.told.get(delivering.unwrap_or(task.heard)..).unwrap_or_default();
                let queued = queue.iter().filter(|feedback| matches!(feedback, Feedback::Followup { .. })).count();
                if queued >= limits.queued_followups {
                    return Err(Refused(format!(
                        "{id} already has {queued} follow-ups queued; wait until it has taken them"
                    )));
                }
                if task.prompts + u32::from(delivering.is_some()) >= limits.prompts {
                    return Err(Refused(format!(
                        "{id} has had its {} prompts; follow up with no task, to add a new one",
                        limits.prompts
                    )));
                }
                match phase {
                    Phase::Hooking | Phase::Candidate { .. } => {
                        self.withdraw(&id);
                        self.emit(Event::TaskRecalled { task: id.clone() });
                    }
                    Phase::Failed | Phase::Cancelled | Phase::Skipped => self.reopen_task(&id),
                    _ => {}
                }
                self.emit(Event::Told { task: id, feedback: Feedback::Followup { text } });
            }
            _ => {
                let added = self.run.graph_tasks().filter(|task| matches!(task.origin, Origin::Followup { .. }));
                if added.filter(|task| task.phase == Phase::Pending).count() >= limits.queued_followups {
                    return Err(Refused(format!(
                        "{run} already has {} follow-ups queued; wait until it has taken them",
                        limits.queued_followups
                    )));
                }
                let (origin, spec) = self.followup_task(task, text)?;
                let changeset = spec.is_changeset().then(|| spec.id.clone());
                self.emit(Event::TasksAdded { origin, tasks: vec![spec] });
                changeset.iter().for_each(|new| self.put_under_review(None, new));
                self.withdraw_landing();
            }
        }
        self.carry_on(false);
        Ok(())
    }

    fn followup_task(&self, after: Option<&Task>, text: String) -> Result<(Origin, TaskSpec), Refused> {
        let run = &*self.run;
        let id = run.fresh_id("followup");
        let upstream = run.landing.as_ref().and_then(|landing| landing.upstream.clone());
        let only_reads = run.spec.options.read_only
            || after.map_or(run.changesets().next().is_none(), |task| !task.spec.is_changeset());
        let mut task = if only_reads && upstream.is_none() {
            let role = after.map_or_else(RoleName::scout, |task| task.spec.role.clone());
            TaskSpec::new(
                id,
                TaskKind::Text,
                role.clone(),
                after.map_or_else(|| run.role_tier(&role), |task| task.spec.tier.clone()),
                text,
            )
        } else {
            let done: Vec<_> = run.changesets().filter(|task| task.phase == Phase::Done).collect();
            let mut task =
                run.sequel(id, text, &after.filter(|task| task.spec.is_changeset()).map_or(done, |task| vec![task]));
            if !run.is_checked(&task) {
                task.checks =
                    greenrail_types::check::Check::distinct(run.changesets().flat_map(|task| &task.spec.checks));
            }
            if !run.is_checked(&task) && !run.spec.options.unchecked {
                return Err(Refused(format!(
                    "no check would cover the follow-up; add one, then: greenrail resume {} --reload-config",
                    run.spec.id
                )));
            }
            task
        };
        task.context_from.extend(after.map(|task| task.id().clone()));
        let after = after.map(|task| task.id().clone());
        Ok((upstream.map_or(Origin::Followup { after }, |upstream| Origin::Mend { upstream }), task))
    }
}
