//! Moving the user's branch, and moving it back. Neither starts a fix task.

use super::{
    Step,
    checks::{Verdict, subject},
};
use crate::{
    brief::Range,
    job::{Intent, Job, Outcome},
    run::{
        Approval, Event, LandingKind, Refused, Status,
        state::{Landing, Run},
        task::{Phase, Task},
    },
};
use greenrail_types::{check::Check, ids::Oid, text};

impl Run {
    /// The branch that a landing moves, unless it names another.
    pub fn target(&self) -> Option<&str> {
        let landing = self.landing.as_ref().map(|landing| &landing.branch);
        let earlier = self.mended_for.as_ref().or(self.landings.last().map(|last| &last.branch));
        landing.or(earlier).or(self.spec.target.as_ref()).map(String::as_str)
    }

    pub(super) fn is_landing_whole(&self) -> bool {
        self.landing.as_ref().is_some_and(|landing| matches!(landing.kind, LandingKind::Whole { .. }))
    }

    fn intent(&self, kind: &LandingKind) -> Option<Intent> {
        let (upto, squash) = match kind {
            LandingKind::Undo => {
                return Some(Intent::Undo {
                    landed: self.landings.last()?.moved.clone(),
                    message: self.revert_message(),
                });
            }
            LandingKind::Partial { upto, squash } => (upto, *squash),
            LandingKind::Whole { squash } => (&self.head, *squash),
        };
        let tasks = self.unlanded_tasks(upto);
        // Commits from before a merge of the user's branch cannot be replayed one by one: they are what conflicted.
        let mended = tasks.iter().filter_map(|id| self.tasks.get(id)).any(|task| task.mends().is_some());
        // Nor can commits that the branch has already had, and has reverted.
        let squash = (squash || mended || self.reverted).then(|| self.squash_message(None, tasks));
        // Only git can tell whether the user's own commits can be replayed.
        let has_own_work = self.members(&self.arrived).any(Task::is_users_own);
        let fallback = (has_own_work && squash.is_none()).then(|| self.squash_message(None, tasks));
        Some(Intent::Deliver { work: Range { from: self.unlanded_from.clone(), to: upto.clone() }, squash, fallback })
    }

    /// A likely cause of a landing's trouble, even on a branch that has not moved.
    fn dirt(&self, kind: &LandingKind) -> &'static str {
        if self.spec.options.dirty_base && *kind != LandingKind::Undo && self.unlanded_from == self.spec.base {
            "The run began with uncommitted changes, which do not land: if its work needs them, commit them and resume. "
        } else {
            ""
        }
    }

    /// The last commit of the run branch before any work whose required review has not passed.
    fn reviewed_tip(&self) -> Option<&Oid> {
        let reviews = self.graph_tasks().filter(|task| task.is_review && task.phase != Phase::Done);
        let unreviewed = self.ancestors(reviews);
        let tasks = self.unlanded_tasks(&self.head);
        let reviewed = &tasks[..tasks.iter().take_while(|id| !unreviewed.contains(id)).count()];
        let mut commits = reviewed.iter().rev().filter_map(|id| self.tasks.get(id)?.commit.as_ref());
        // After an amend or a rebase, a task's commit may hold later tasks too.
        commits.find(|commit| self.unlanded_tasks(commit).len() <= reviewed.len())
    }

    /// Whether only `final_checks`, which a partial landing leaves out, would check some of the work up to this commit.
    fn needs_final_checks(&self, upto: &Oid) -> bool {
        let mut tasks = self.unlanded_tasks(upto).iter().filter_map(|id| self.tasks.get(id));
        !self.spec.options.unchecked && self.config().checks.is_empty() && tasks.any(|task| task.spec.checks.is_empty())
    }

    /// The commit up to which a run that is not verified may land.
    pub(crate) fn part_to_land(&self) -> Result<&Oid, Refused> {
        self.require_no_open_mend()?;
        let id = &self.spec.id;
        Err(Refused(match self.reviewed_tip() {
            // The commits that would land are about to be replaced.
            _ if self.delivery_message.is_some() => {
                format!("{id} becomes one commit once its final gate has passed again; see greenrail status {id}")
            }
            _ if self.is_suspect => {
                format!(
                    "the tamper guard has not passed the work of {id}, so no part can land; see greenrail report {id}"
                )
            }
            Some(upto) if self.needs_final_checks(upto) => format!(
                "{id} is not verified, and only its final checks cover its finished tasks, so no part can land; \
                 mend the rest, or leave it out: greenrail resume {id} --skip TASK"
            ),
            Some(upto) => return Ok(upto),
            None if !self.has_unlanded_commits() => {
                format!("{id} has no finished change to land; see greenrail report {id}")
            }
            None => format!("the work of {id} has not passed its required review; see greenrail report {id}"),
        }))
    }

    /// A mend merges in the user's branch as it was. It would take back whatever the run did to that branch meanwhile.
    fn require_no_open_mend(&self) -> Result<(), Refused> {
        let is_open = |task: &&Task| task.mends().is_some() && !matches!(task.phase, Phase::Done | Phase::Skipped);
        let (id, Some(task)) = (&self.spec.id, self.graph_tasks().find(is_open).map(Task::id)) else { return Ok(()) };
        Err(Refused(format!(
            "{task} has yet to merge your branch into {id}; let it finish, or leave it out: greenrail resume {id} --skip {task}"
        )))
    }

    pub(super) fn may_land(&self, landing: &Landing) -> bool {
        let delivered = self.verified && !self.awaits(Approval::Delivery) && self.delivery_message.is_none();
        landing.obstacle.is_none() && (delivered || !matches!(landing.kind, LandingKind::Whole { .. }))
    }
}

impl Step<'_> {
    pub(super) fn land(&mut self) {
        let run = &*self.run;
        let Some(landing) = run.landing.clone() else {
            let is_due = run.spec.options.land && run.verified && run.aborted.is_none() && run.has_unlanded_commits();
            if let Some(branch) = run.target().filter(|_| is_due).map(str::to_owned) {
                self.emit(Event::LandingRequested { branch, kind: LandingKind::Whole { squash: false } });
            }
            return;
        };
        if !run.may_land(&landing) || run.has_job(|job| matches!(job, Job::Stage { .. } | Job::Land { .. })) {
            return;
        }
        let Landing { branch, kind, staged, .. } = landing;
        let Some((moves, tree)) = staged else {
            return match run.intent(&kind) {
                Some(intent) => self.start_job(Job::Stage { branch, intent }),
                None => self.emit(Event::LandingDropped),
            };
        };
        match self.gate_for_landing(&kind, &moves, &tree) {
            Verdict::Green => self.start_job(Job::Land { branch, from: moves.from, to: moves.to }),
            Verdict::Red(failure) => {
                let moved = moves.from != self.run.unlanded_from && matches!(kind, LandingKind::Whole { .. });
                let reason =
                    format!("{}The tree that {branch} would move to is red: {}", self.run.dirt(&kind), failure.message);
                self.emit(Event::LandingObstructed { reason, upstream: moved.then_some(moves.from) });
            }
            Verdict::Open => {}
        }
    }

    fn gate_for_landing(&mut self, kind: &LandingKind, moves: &Range, tree: &Oid) -> Verdict {
        let checks = match kind {
            #[cfg(test)]
            LandingKind::Whole { .. } if super::planted::Bug::ReplayUnchecked.is_planted() => Vec::new(),
            LandingKind::Whole { .. } => return self.full_gate(moves.clone(), tree),
            LandingKind::Partial { upto, .. } => {
                let checks = self.run.checks_after(self.run.tips.get(upto).copied().unwrap_or_default(), &[]);
                return match self.prove_all(&checks, subject(&moves.to, tree)) {
                    Verdict::Green => self.vet_part(upto, &checks, subject(&moves.to, tree)),
                    verdict => verdict,
                };
            }
            // Going back to where the branch was asks nothing of that tree, which may well have been red.
            LandingKind::Undo if self.run.landings.last().is_some_and(|last| last.moved.from == moves.to) => Vec::new(),
            LandingKind::Undo => Check::distinct(&self.run.config().checks),
        };
        self.prove_all(&checks, subject(&moves.to, tree))
    }

    pub(super) fn end_landing_job(&mut self, outcome: Outcome) {
        let Some(Landing { branch, kind, .. }) = self.run.landing.clone() else { return };
        match outcome {
            Outcome::Landed if kind == LandingKind::Undo => self.emit(Event::Undone),
            Outcome::Landed => self.emit(Event::Landed),
            Outcome::StageConflict { tip, paths } => {
                let mut reason =
                    format!("{}{branch} conflicts with the run in {}.", self.run.dirt(&kind), text::list(paths));
                if matches!(kind, LandingKind::Whole { .. }) {
                    let own = self.run.spec.id.branch();
                    let from = self.run.unlanded_from.short();
                    reason += &format!(
                        " To resolve that yourself, run `git rebase --onto {branch} {from} {own}`, and resume."
                    );
                }
                self.emit(Event::LandingObstructed {
                    reason,
                    upstream: matches!(kind, LandingKind::Whole { .. }).then_some(tip),
                });
            }
            Outcome::Obstructed { reason } => self.emit(Event::LandingObstructed { reason, upstream: None }),
            _ => {}
        }
    }

    pub(super) fn request_landing(&mut self, onto: Option<String>, squash: bool, partial: bool) -> Result<(), Refused> {
        let run = &*self.run;
        let id = &self.run.spec.id;
        let pending = run.landing.as_ref().filter(|landing| landing.kind != LandingKind::Undo);
        if let Some(Landing { branch, kind, .. }) = pending.filter(|_| run.status == Status::Running) {
            let squashes =
                matches!(kind, LandingKind::Whole { squash: true } | LandingKind::Partial { squash: true, .. });
            if onto.is_some_and(|onto| onto != *branch) || (squash && !squashes) {
                return Err(Refused(format!(
                    "{id} has begun to land on {branch}, with other flags; complete that with greenrail resume {id}, \
                     or give it up with greenrail abort {id}"
                )));
            }
            self.carry_on(false);
            return Ok(());
        }
        self.require_rest()?;
        if let Some(own) = onto.as_ref().filter(|onto| **onto == id.branch()) {
            return Err(Refused(format!("{own} is the run's own branch; name one of yours with --onto")));
        }
        if !run.has_unlanded_commits() && (run.verified || !run.landings.is_empty()) {
            if run.landing_withdrawn {
                self.emit(Event::LandingDropped);
            }
            return Ok(());
        }
        let branch = onto.or_else(|| run.target().map(str::to_owned));
        let branch = branch.ok_or_else(|| {
            Refused(format!("{id} started from a detached HEAD, so it has no branch to move; name one: greenrail land {id} --onto BRANCH"))
        })?;
        run.require_no_open_mend()?;
        let is_whole = run.verified || run.own_work_awaits_gate();
        if run.awaits(Approval::Delivery) && (is_whole || partial) {
            run.require_own_work_gated()?;
            return Err(Refused(format!("the delivery of {id} has not been approved; see greenrail status {id}")));
        }
        if run.verified && run.has_new_rules {
            return Err(Refused(format!(
                "{id} was verified under another configuration; run its gate again first: greenrail resume {id} --finalize"
            )));
        }
        let kind = if is_whole {
            LandingKind::Whole { squash }
        } else {
            let upto = run.part_to_land()?.clone();
            if !partial {
                return Err(Refused(format!(
                    "{id} is not verified; to land only its finished tasks: greenrail land {id} --partial"
                )));
            }
            LandingKind::Partial { upto, squash }
        };
        self.begin_landing(branch, kind);
        Ok(())
    }

    pub(super) fn request_undo(&mut self) -> Result<(), Refused> {
        if self.run.status == Status::Running
            && self.run.landing.as_ref().is_some_and(|landing| landing.kind == LandingKind::Undo)
        {
            self.carry_on(false);
            return Ok(());
        }
        self.require_rest()?;
        let id = &self.run.spec.id;
        let last = self
            .run
            .landings
            .last()
            .ok_or_else(|| Refused(format!("{id} has no landing to undo; see greenrail status {id}")))?;
        if last.moved.from == last.moved.to {
            return Err(Refused(format!(
                "{} already had the work of {id}, so the landing moved nothing; take the work out with `git revert`",
                last.branch
            )));
        }
        self.run.require_no_open_mend()?;
        self.begin_landing(last.branch.clone(), LandingKind::Undo);
        Ok(())
    }

    fn begin_landing(&mut self, branch: String, kind: LandingKind) {
        self.emit(Event::RunResumed { wait: false });
        self.emit(Event::VerdictsForgotten { tree: None });
        self.emit(Event::LandingRequested { branch, kind });
    }

    /// Stages the landing again, if there is one.
    pub(super) fn restart_landing(&mut self) {
        let Some(Landing { branch, kind, .. }) = self.run.landing.clone() else { return };
        self.stop_jobs(|job| matches!(job, Job::Stage { .. }));
        self.emit(Event::LandingRequested { branch, kind });
    }

    /// A landing is of the work as it was when the user asked, so new work ends it.
    pub(super) fn withdraw_landing(&mut self) {
        #[cfg(test)]
        if super::planted::Bug::LandingOutlivesNewWork.is_planted() && self.run.is_landing_whole() {
            return self.restart_landing();
        }
        if self.run.landing.is_some() {
            self.stop_jobs(|job| matches!(job, Job::Stage { .. }));
            self.emit(Event::LandingWithdrawn);
        }
    }

    /// The same for what no command starts: a gate that runs again under a landing, and is red or adds a fix.
    pub(super) fn withdraw_outdated_landing(&mut self) {
        #[cfg(test)]
        if super::planted::Bug::LandingOutlivesNewWork.is_planted() {
            return;
        }
        if self.run.is_landing_whole() && (!self.run.work_is_done() || self.run.gate_failure.is_some()) {
            self.withdraw_landing();
        }
    }
}
