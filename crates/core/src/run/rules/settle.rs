//! What an ended call means for its task.

use super::{PASS, Step};
use crate::{
    brief::{Feedback, Range},
    evidence::{self, Finding, Standing},
    failure::{Failure, FailureClass as Class},
    job::{Call, CallEnd, CallOutcome, Job, Outcome},
    result::{AgentResult, Reported, Status},
    run::{
        Duty, Event,
        state::Run,
        task::{Phase, Task},
    },
};
use greenrail_types::{
    check::PathSet,
    ids::{JobId, TaskId},
    snapshot::{Change, ChangeStatus, Entry, REMOVED_SECRET},
    text,
};

impl Run {
    /// Each acceptance criterion, held against the snapshot and the commands that were seen or that greenrail runs.
    pub(crate) fn acceptance(&self, task: &Task) -> Vec<Finding> {
        let nothing = AgentResult::new(Status::Completed);
        let checks = self.config().checks.iter().chain(&task.spec.checks).map(|check| check.command.to_string());
        let commands = task.commands.as_ref().map(|seen| seen.iter().cloned().chain(checks).collect::<Vec<_>>());
        evidence::hold(
            &task.spec.acceptance,
            task.result.as_ref().unwrap_or(&nothing),
            &task.missing_files,
            commands.as_deref(),
        )
    }

    fn unmet_criteria(&self, task: &Task) -> Option<Failure> {
        let unmet: Vec<_> = self
            .acceptance(task)
            .into_iter()
            .filter_map(|finding| match finding.standing {
                Standing::Unmet(reason) => Some(format!("{} ({}): {reason}", finding.id, finding.criterion)),
                Standing::Confirmed | Standing::Claimed => None,
            })
            .collect();
        (!unmet.is_empty()).then(|| Failure::new(Class::Unmet, format!("acceptance is not met: {}", unmet.join("\n"))))
    }

    /// Why a changeset's files cannot be a candidate, if they cannot.
    fn flaw_in_work(&self, task: &Task) -> Option<Failure> {
        let no_change = Failure::new(Class::NoChange, "the task changed no file that git tracks or would track");
        let Some(work) = &task.work else { return Some(no_change) };
        let fail = |class, what: &str, paths: Vec<String>| {
            (!paths.is_empty()).then(|| Failure::new(class, format!("{what}: {}", text::list(paths))))
        };
        let owned = PathSet::validated(&task.spec.owned_paths);
        let outside = task.changed_paths().filter(|path| !task.spec.owned_paths.is_empty() && !owned.contains(path));
        let junk = work.changes.iter().filter_map(|change| Some(format!("{} ({})", change.path, self.junk(change)?)));
        let claims_done = task.result.as_ref().is_some_and(|result| result.status == Status::Completed);
        let may_be_empty = task.merges().is_some() || (claims_done && task.spec.judgment.is_some());
        let scope = format!("changes outside the task's paths ({})", task.spec.owned_paths.join(", "));
        let secrets = format!(
            "a secret must not be committed, so {REMOVED_SECRET} was saved in its place; take that word out of the \
             name and content of"
        );
        fail(Class::OutOfScope, &secrets, work.with_secrets.clone())
            .or_else(|| {
                fail(
                    Class::OutOfScope,
                    "changes inside a submodule cannot be committed",
                    work.changed_submodules.clone(),
                )
            })
            .or_else(|| (work.changes.is_empty() && !may_be_empty).then_some(no_change))
            .or_else(|| fail(Class::Conflict, "conflict markers are left in", work.conflicted.clone()))
            .or_else(|| fail(Class::OutOfScope, &scope, outside.map(str::to_owned).collect()))
            .or_else(|| fail(Class::OutOfScope, "these must not be committed", junk.collect()))
            .or_else(|| fail(Class::Unmet, "the task must leave these files", work.missing_outputs.clone()))
    }

    fn junk(&self, change: &Change) -> Option<String> {
        let most = self.config().limits.file_bytes;
        match change.entry {
            _ if change.status == ChangeStatus::Deleted => None,
            Entry::File { bytes, bytes_before } if bytes_before > most => {
                let added = bytes.saturating_sub(bytes_before);
                (added > most).then(|| format!("{added} bytes more than before, over the limit of {most}"))
            }
            Entry::File { bytes, .. } if bytes > most => Some(format!("{bytes} bytes, over the limit of {most}")),
            Entry::Link { leaves_tree: true } => Some("a link that leaves the repository".into()),
            Entry::Gitlink => Some("a nested repository".into()),
            Entry::File { .. } | Entry::Link { .. } => None,
        }
    }
}

impl Step<'_> {
    pub(super) fn end_call(&mut self, id: JobId, call: &Call, outcome: &CallOutcome) {
        let charged = self.run.charge(id, call, outcome);
        let mut outcome = outcome.clone();
        outcome.usage = self.run.usage_of(id, &outcome);
        #[cfg(test)]
        outcome
            .snapshot
            .take_if(|_| outcome.end == CallEnd::Stopped && super::planted::Bug::CutShortWorkDropped.is_planted());
        self.emit(Event::JobEnded { id, outcome: Outcome::Call(Box::new(outcome.clone())), charged });
        let task = &call.task;
        match &outcome.end {
            CallEnd::Finished => self.take_answer(task, &outcome),
            CallEnd::Crashed { message } => self.fail_attempt(task, Failure::new(Class::Crashed, message), false),
            CallEnd::Exhausted { progress: true, message } => self.salvage(task, message),
            CallEnd::Exhausted { message, .. } => {
                self.fail_attempt(task, Failure::new(Class::NoProgress, message), false)
            }
            CallEnd::Refused(refusal) => {
                self.skip_model(id, call, refusal);
                self.fail_attempt(task, Failure::new(refusal.kind.into(), &refusal.message), false);
            }
            CallEnd::OverGrant => {
                self.fail_attempt(task, Failure::new(Class::Budget, "the call was stopped at the run's cap"), false)
            }
            CallEnd::Broken { reason } => self.halt_for(task, reason.clone()),
            CallEnd::SessionLost if call.session.is_none() => {
                self.fail_attempt(task, Failure::new(Class::Crashed, "the agent could not start a session"), false);
            }
            CallEnd::Stopped | CallEnd::Lost { .. } | CallEnd::SessionLost => {}
        }
        let cut_short = matches!(
            outcome.end,
            CallEnd::Refused(_) | CallEnd::OverGrant | CallEnd::Stopped | CallEnd::Lost { .. } | CallEnd::Broken { .. }
        );
        let has_begun = outcome.usage.reports > 0 || outcome.snapshot.is_some_and(|work| !work.changes.is_empty());
        if cut_short
            && has_begun
            && self.run.tasks.get(task).is_some_and(|task| !task.unheard().contains(&Feedback::Interrupted))
        {
            self.emit(Event::Told { task: task.clone(), feedback: Feedback::Interrupted });
        }
    }

    /// What a call left when its time ran out may be all that was needed, so checks get a look before a retry is paid for.
    fn salvage(&mut self, id: &TaskId, message: &str) {
        let Some(task) = self.run.tasks.get(id) else { return };
        let provable = task.spec.is_changeset() && !self.run.car_checks(std::slice::from_ref(id), &[]).is_empty();
        if provable
            && task.unheard().is_empty()
            && self.run.flaw_in_work(task).or_else(|| self.run.unmet_criteria(task)).is_none()
        {
            self.warn(format!("{id} did not finish by itself ({message}), so its checks were run on what it left"));
            self.submit(id);
        } else {
            self.fail_attempt(id, Failure::new(Class::ProgressTimeout, message), false);
        }
    }

    fn take_answer(&mut self, id: &TaskId, outcome: &CallOutcome) {
        let Some(task) = self.run.tasks.get(id) else { return };
        let summary = task.result.as_ref().map(|result| result.summary.trim()).unwrap_or_default();
        let answer = if outcome.answer.trim().is_empty() { summary } else { &outcome.answer }.to_owned();
        let malformed = |why: &str| Failure::new(Class::MalformedResult, why);
        let said_nothing = answer.is_empty() && !task.spec.is_changeset() && !(task.is_review && task.result.is_some());
        let failure = match (&outcome.result, &task.duty) {
            (_, Some(_)) if !said_nothing => return self.take_aides_answer(id, &outcome.answer, answer),
            (Reported::Malformed(why), _) => Some(malformed(why)),
            (Reported::Result(result), None) if result.status == Status::Blocked => {
                if !result.decisions.is_empty() {
                    return self.ask(id, &result.decisions);
                }
                Some(malformed("the result is `blocked`, but has no `decisions`"))
            }
            (Reported::Result(result), None) if result.status == Status::Failed => {
                Some(Failure::new(Class::Unmet, format!("the agent gave up: {}", result.summary)))
            }
            _ if said_nothing => Some(Failure::new(Class::EmptyResponse, "the agent gave no answer")),
            (Reported::Nothing, _) if !task.spec.acceptance.is_empty() => {
                Some(malformed("the task lists acceptance criteria, and the agent gave no result"))
            }
            (Reported::Nothing, _) if task.is_review && answer.trim() != PASS => {
                Some(malformed("the review ended with no result that lists its issues, and not with PASS"))
            }
            // A follow-up came during the call, and the work is not final until that is done too.
            _ if !task.unheard().is_empty() => return,
            _ => task
                .spec
                .is_changeset()
                .then(|| self.run.flaw_in_work(task))
                .flatten()
                .or_else(|| self.run.unmet_criteria(task)),
        };
        match failure {
            Some(failure) => self.fail_attempt(id, failure, false),
            None if task.spec.is_changeset() => self.submit(id),
            None if task.is_review => self.take_review(id, answer),
            None => self.finish_text(id, answer),
        }
    }

    /// `said` is what the aide said outside any result, and `answer` falls back on that result's summary.
    fn take_aides_answer(&mut self, id: &TaskId, said: &str, answer: String) {
        match self.run.tasks.get(id).and_then(|task| task.duty.as_ref()) {
            Some(Duty::Plan) => {
                if let Err(problems) = self.read_plan(said) {
                    let failure =
                        Failure::new(Class::MalformedResult, format!("the plan is invalid: {}", problems.join("\n")));
                    return self.fail_attempt(id, failure, false);
                }
                self.emit(Event::TaskAnswered { task: id.clone(), output: said.to_owned() });
            }
            _ => self.emit(Event::TaskAnswered { task: id.clone(), output: answer.trim().to_owned() }),
        }
    }

    pub(super) fn finish_text(&mut self, id: &TaskId, output: String) {
        self.emit(Event::TaskAnswered { task: id.clone(), output });
        self.adopt_new_tasks(id);
    }

    /// Sends a changeset's files on towards the train, or back with what is wrong with them.
    pub(super) fn submit(&mut self, id: &TaskId) {
        match self.run.tasks.get(id).and_then(|task| self.run.flaw_in_work(task)) {
            Some(flaw) => self.fail_attempt(id, flaw, false),
            None if self.run.spec.hooks => self.emit(Event::HooksDue { task: id.clone() }),
            None => self.emit(Event::CandidateReady { task: id.clone() }),
        }
    }

    pub(super) fn run_hooks(&mut self) {
        for index in self.run.roster.hooking.clone() {
            let id = self.run.tasks[index].id().clone();
            let running =
                self.run.jobs.values().any(|open| matches!(&open.job, Job::Hooks { task, .. } if *task == id));
            let task = &self.run.tasks[index];
            if let Some(work) = task.work.as_ref().filter(|_| !running && self.run.has_check_slot()) {
                let work = Range { from: work.base.clone(), to: work.commit.clone() };
                let message = self.run.commit_message(task);
                let save_as = self.run.spec.id.saved_ref(&id, task.saves + 1);
                self.start_job(Job::Hooks { task: id, work, message, save_as });
            }
        }
    }

    pub(super) fn end_hooks(&mut self, id: &TaskId, outcome: Outcome) {
        let Some(task) = self.run.tasks.get(id).filter(|task| task.phase == Phase::Hooking) else { return };
        let failure = match outcome {
            Outcome::HooksPassed { .. } => self.run.flaw_in_work(task),
            Outcome::HooksFailed { output } => Some(Failure::new(
                Class::CheckFailed,
                format!(
                    "the repository's commit hooks refuse the change (its subject is the first line of the result's summary)\n{output}"
                ),
            )),
            _ => return,
        };
        match failure {
            Some(failure) => self.fail_attempt(id, failure, false),
            None => self.emit(Event::CandidateReady { task: id.clone() }),
        }
    }
}
