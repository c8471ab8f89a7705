//! Pushing the run branch, proposing it, and taking in what comes back. An approval is of the work as it stands: any
//! new work of an agent's voids it.

use super::{
    Step,
    checks::{Verdict, subject},
};
use crate::{
    brief::Feedback,
    job::{Job, Outcome, Propose},
    run::{
        Approval, Event, FrontEnd, Origin, Refused, Status,
        state::Run,
        task::{Phase, Task},
    },
};
use greenrail_types::{
    ids::{Oid, TaskId},
    publication::{Draft, MOST_REMARKS, NOTE_CHARS, Publication, PullRequest, Remark, RemoteCommits, TITLE_CHARS},
    text,
};

impl Run {
    /// What was last approved.
    pub fn publication(&self) -> Option<&Publication> {
        self.publishing.approved.as_ref()
    }

    pub fn pull_request(&self) -> Option<&PullRequest> {
        self.publishing.pull_request.as_ref()
    }

    /// Whether an approved publication has yet to be completed.
    pub fn is_publishing(&self) -> bool {
        self.publishing.is_open && self.status == Status::Running
    }

    /// Whether the run branch is known to have reached a remote.
    pub fn has_pushed(&self) -> bool {
        self.publishing.pushed.is_some()
    }

    /// Those that no task has had yet, as many as one task takes.
    pub fn fresh_remarks(&self, remarks: Vec<Remark>) -> Vec<Remark> {
        remarks.into_iter().filter(|remark| !self.publishing.heard.contains(&remark.key)).take(MOST_REMARKS).collect()
    }

    /// Refuses a run that has nothing fit to publish. With `version`, it must wait for that very approval.
    pub fn require_publishable(&self, version: Option<u64>) -> Result<(), Refused> {
        let id = &self.spec.id;
        if version.is_some() {
            self.require_approval(Some(Approval::Publication), version)?;
        }
        if self.awaits(Approval::Delivery) {
            self.require_own_work_gated()?;
        }
        Err(Refused(match () {
            () if self.status == Status::Running => {
                format!("{id} has not finished; carry on with greenrail resume {id}")
            }
            () if !self.verified && !self.own_work_awaits_gate() => {
                format!("{id} is not verified, so it is not published; see greenrail status {id}")
            }
            () if self.head == self.spec.base => {
                format!("{id} changed no file, so there is nothing to publish; see greenrail report {id}")
            }
            () if self.awaits(Approval::Delivery) || self.delivery_message.is_some() => {
                format!("the delivery of {id} has not been approved; see greenrail status {id}")
            }
            () => return Ok(()),
        }))
    }

    fn unfinished_join(&self, tip: &Oid) -> Option<&Task> {
        self.graph_tasks().find(|task| task.merges() == Some(tip) && !task.phase.is_over())
    }
}

impl Step<'_> {
    pub(super) fn request_publication(
        &mut self,
        publication: Publication,
        head: &Oid,
        version: Option<u64>,
        theirs: Option<RemoteCommits>,
        carried: &[String],
        via: FrontEnd,
    ) -> Result<(), Refused> {
        let id = self.run.spec.id.clone();
        if self.run.is_publishing() {
            self.run.require_version(version)?;
            if self.run.publication() != Some(&publication) {
                return Err(Refused(format!(
                    "{id} is being published in another way; complete that first: greenrail resume {id}"
                )));
            }
            self.carry_on(false);
            return Ok(());
        }
        self.run.require_publishable(version)?;
        publication.draft.iter().try_for_each(validate_draft)?;
        if *head != self.run.head {
            return Err(Refused(format!("{id} has changed just now; look at it again: greenrail diff {id}")));
        }
        if theirs.as_ref().is_some_and(|theirs| theirs.merged.is_none()) {
            return Err(Refused(format!(
                "what others pushed to {} conflicts with the run's work; to have an agent merge the two: \
                 greenrail followup {id} --from-pr",
                id.branch()
            )));
        }
        self.emit(Event::RunResumed { wait: false });
        if self.run.landing.is_some() {
            self.emit(Event::LandingDropped);
        }
        if !carried.is_empty() {
            self.warn(format!("publishing also pushes these commits of yours: {}", text::list(carried)));
        }
        let after = theirs.map(|theirs| self.join(theirs, false));
        self.emit(Event::PublicationApproved { publication: Box::new(publication), after, via: Some(via) });
        Ok(())
    }

    pub(super) fn publish(&mut self) {
        let run = &*self.run;
        let Some(Publication { remote, draft }) = run.publication().filter(|_| run.publishing.is_open).cloned() else {
            return;
        };
        let is_stale = run.publishing.is_stale;
        #[cfg(test)]
        let is_stale = is_stale && !super::planted::Bug::ApprovalOutlivesNewWork.is_planted();
        if is_stale {
            return self.give_up_publishing("there has been new work since it was approved".into());
        }
        let joining = run.publishing.after.as_ref().and_then(|task| run.phase(task));
        if joining.is_some_and(|phase| phase.is_settled() && phase != Phase::Done) {
            return self.give_up_publishing(format!(
                "nothing was pushed, since the checks fail with what others pushed; have them mend that, or an agent: \
                 greenrail followup {} --from-pr",
                run.spec.id
            ));
        }
        if run.gate_failure.is_some() {
            return self.give_up_publishing("nothing was pushed, since the final gate is red".into());
        }
        if !run.verified || run.has_job(Job::publishes) {
            return;
        }
        let commit = run.head.clone();
        let known = run.pull_request().cloned();
        match (run.publishing.is_pushed, draft) {
            (true, Some(draft)) => {
                let account = run.account();
                self.start_job(Job::Propose(Box::new(Propose { draft, commit, known, account })));
            }
            (true, None) => self.emit(Event::Published),
            (false, _) => match self.prove_all(&run.gate_checks(), subject(&commit, &run.head_tree)) {
                Verdict::Green => self.start_job(Job::Push { remote, commit }),
                Verdict::Red(failure) => {
                    self.give_up_publishing(format!("nothing was pushed, since {}", failure.message));
                }
                Verdict::Open => {}
            },
        }
    }

    pub(super) fn end_publishing_job(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Proposed { .. } if self.run.publishing.is_open => self.emit(Event::Published),
            Outcome::Obstructed { reason } => self.give_up_publishing(reason),
            _ => {}
        }
    }

    pub(super) fn give_up_publishing(&mut self, reason: String) {
        if self.run.publishing.is_open {
            self.emit(Event::PublicationFailed { reason });
        }
    }

    /// Adds a task for what is new. With nothing new, an unfinished run carries on, so the command can be repeated.
    pub(super) fn take_remarks(&mut self, remarks: Vec<Remark>, theirs: Option<RemoteCommits>) -> Result<(), Refused> {
        self.require_steady_branches()?;
        let remarks = self.run.fresh_remarks(remarks);
        if remarks.is_empty() && theirs.is_none() {
            self.resume(false);
            return Ok(());
        }
        let joining = theirs.map(|theirs| self.join(theirs, true));
        if !remarks.is_empty() {
            let task = self.run.fresh_id("followup");
            let requirements = "Address the review of this work's pull request: make the changes that reviewers rightly \
                ask for, and mend what made CI fail. In your summary, say what you left alone, and why.";
            self.follow_up(None, requirements.into())?;
            if let Some(depends_on) = joining {
                self.emit(Event::EdgeAdded { task: task.clone(), depends_on });
            }
            self.emit(Event::Told { task, feedback: Feedback::Review { remarks } });
        }
        self.withdraw_landing();
        self.carry_on(false);
        Ok(())
    }

    /// Others' commits reach the run branch as any work does: as a task, on a green car. One that merges cleanly needs
    /// no agent, and gets one to mend it only if `may_call`.
    fn join(&mut self, theirs: RemoteCommits, may_call: bool) -> TaskId {
        let RemoteCommits { tip, base, merged } = theirs;
        let id = match self.run.unfinished_join(&tip).map(|task| (task.id().clone(), task.phase.is_settled())) {
            Some((id, false)) => return id,
            Some((id, true)) => {
                self.reopen_task(&id);
                // An agent carries on from the files that were red.
                if may_call {
                    return id;
                }
                id
            }
            None => self.add_join(Origin::Join { tip, base }),
        };
        if let Some(work) = merged {
            self.emit(Event::TheirsMerged { task: id.clone(), work: Box::new(work), may_call });
            self.emit(Event::CandidateReady { task: id.clone() });
        }
        id
    }

    fn add_join(&mut self, origin: Origin) -> TaskId {
        let id = self.run.fresh_id("merge");
        let requirements = "Others have pushed commits to this work's branch, and they are merged into the files. \
            Keep their changes and the run's, and make the two work together.";
        let done: Vec<_> = self.run.changesets().filter(|task| task.phase == Phase::Done).collect();
        let mut task = self.run.sequel(id.clone(), requirements.into(), &done);
        task.deliverable = Some("Merge the commits that others pushed".into());
        self.emit(Event::TasksAdded { origin, tasks: vec![task] });
        id
    }
}

fn validate_draft(draft: &Draft) -> Result<(), Refused> {
    let is_fit = |title: &String| {
        !title.trim().is_empty() && title.chars().count() <= TITLE_CHARS && !title.contains(char::is_control)
    };
    if !draft.title.iter().all(is_fit) {
        return Err(Refused(format!("a title is one line of 1 to {TITLE_CHARS} characters; change it, or give none")));
    }
    if draft.note.as_ref().is_some_and(|note| note.chars().count() > NOTE_CHARS) {
        return Err(Refused(format!("the body is over {NOTE_CHARS} characters; shorten it, as the report follows it")));
    }
    Ok(())
}
