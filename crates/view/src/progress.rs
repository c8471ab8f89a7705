//! A line for each event that a person who follows a run would want to know of.

use crate::checks::CheckPurpose;
use crate::cost::Cost;
use greenrail_core::{
    brief::Feedback,
    cause::HoldUp,
    decisions::DecisionStep,
    job::{CallEnd, EndedJob, Job, LandOutcome, ProposeOutcome, PushOutcome},
    run::{Event, InternalTaskKind, LandingKind, Origin, Record, Run},
};
use greenrail_messages::{Describe, Language, Wording};
use greenrail_types::{
    check::CheckKey,
    ids::{JobId, Oid, RunId, TaskId},
    money::Money,
    text::{headline, list},
    time::Millis,
};
use std::collections::{HashMap, HashSet};

/// One line. `text` may hold an agent's words, and is to be shown as text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The run's working time.
    pub worked: Millis,
    pub tone: Tone,
    /// One word, such as `start` or `pass`.
    pub label: &'static str,
    pub text: String,
    /// Whether the line tells of a task's attempt that failed.
    pub is_failed_attempt: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Good,
    Warning,
    Bad,
}

/// Follows a run's records from some point on. It remembers what later events only refer to by an id.
#[derive(Debug)]
pub struct ProgressFormatter {
    run: RunId,
    base: Oid,
    open_jobs: HashMap<JobId, Job>,
    planners: HashSet<TaskId>,
    judges: HashSet<TaskId>,
    /// The checks that have been red, each with its tree.
    red_checks: HashSet<(Oid, CheckKey, CheckPurpose)>,
    hold_ups: HashMap<JobId, HoldUp>,
}

type Line = (Tone, &'static str, String);

const LINE_CHARS: usize = 200;

fn brief(text: &str) -> String {
    headline(text, LINE_CHARS)
}

impl ProgressFormatter {
    /// For the records that come after those that `run` has applied.
    pub fn after(run: &Run) -> Self {
        let mut formatter = Self {
            run: run.id().clone(),
            base: run.spec().base.clone(),
            open_jobs: run.jobs().all().map(|(id, open)| (id, open.job.clone())).collect(),
            planners: HashSet::new(),
            judges: HashSet::new(),
            red_checks: HashSet::new(),
            hold_ups: HashMap::new(),
        };
        for task in run.tasks().all() {
            if let Some(kind) = &task.internal {
                formatter.remember_internal(task.id(), kind);
            }
        }
        formatter
    }

    /// `None` for a record that is of no interest.
    pub fn format(&mut self, record: &Record) -> Option<Progress> {
        let (tone, label, text) = self.line(record)?;
        let is_failed_attempt = matches!(record.event, Event::AttemptFailed { .. });
        Some(Progress { worked: record.worked, tone, label, text, is_failed_attempt })
    }

    fn remember_internal(&mut self, id: &TaskId, kind: &InternalTaskKind) {
        match kind {
            InternalTaskKind::Shape | InternalTaskKind::Plan => self.planners.insert(id.clone()),
            InternalTaskKind::Judge { .. } => self.judges.insert(id.clone()),
        };
    }

    fn words(&self, value: &impl Describe) -> String {
        value.describe(Wording::english(&self.run))
    }

    fn line(&mut self, record: &Record) -> Option<Line> {
        use Tone::{Bad, Good, Plain, Warning};
        Some(match &record.event {
            Event::RunStarted { spec } => {
                (Plain, "run", format!("{} on {}, from {}", spec.id, spec.id.branch(), spec.base.short()))
            }
            Event::RunStopping { .. } => (Warning, "stop", "stopping agents and saving their work".into()),
            Event::RunIdle { waits, .. } => {
                let wait = waits.iter().find(|wait| wait.until.is_some())?;
                (Warning, "wait", brief(&self.words(&wait.cause)))
            }
            Event::RunBlocked { problem } => (Bad, "wait", brief(&self.words(problem))),
            Event::LandingObstructed { obstacle, .. } => (Bad, "wait", brief(&self.words(obstacle))),
            Event::Warned { warning } => (Warning, "warning", self.words(warning)),
            Event::Noted { note } => (Plain, "note", self.words(note)),
            Event::Planned { tasks } => (Plain, "plan", list(tasks.iter().map(|task| &task.id))),
            Event::TasksAdded { origin, tasks } => {
                let why = if *origin == Origin::Fix { ", since the final gate is red" } else { "" };
                (Plain, "add", format!("{}{why}", list(tasks.iter().map(|task| &task.id))))
            }
            Event::InternalTaskAdded { kind, task } => {
                self.remember_internal(&task.id, kind);
                return None;
            }
            Event::JobStarted { id, job } => {
                self.open_jobs.insert(*id, job.clone());
                let Job::Call(call) = job else { return None };
                let mut text = format!("{}: {} on {}", call.subject, call.role, call.model);
                if call.number > 1 {
                    text += &format!(", call {} ({})", call.number, self.words(&call.reason));
                }
                (Plain, "start", text)
            }
            Event::JobEnded { id, outcome, charged, .. } => {
                self.hold_ups.remove(id);
                let job = self.open_jobs.remove(id)?;
                return self.job_end(EndedJob::new(&job, outcome), charged.cost);
            }
            Event::JobHeldUp { id, reason } => return self.hold_up(*id, reason.as_ref()),
            Event::CooldownStarted { cooldown } => {
                (Warning, "pause", format!("{} is not called for {}", cooldown.key, cooldown.until?.since(record.at)))
            }
            Event::AttemptFailed { task, failure, .. } => {
                (Warning, "setback", format!("{task}: {}: {}", failure.class(), brief(&self.words(failure))))
            }
            Event::FeedbackQueued { task, feedback: Feedback::Followup { text } } => {
                (Plain, "tell", format!("{task}: {}", brief(text)))
            }
            Event::TaskAnswered { task, output } if self.judges.contains(task) => {
                (Plain, "verdict", format!("{task}: {}", brief(output)))
            }
            // The plan itself follows.
            Event::TaskAnswered { task, .. } if self.planners.contains(task) => return None,
            Event::TaskAnswered { task, .. } => (Good, "done", task.to_string()),
            Event::TaskFailed { task, failure } => (Bad, "failed", format!("{task}: {}", failure.class())),
            Event::TaskBlocked { task } => (Warning, "blocked", task.to_string()),
            Event::CallBrokenOff { id, .. } => {
                let Job::Call(call) = self.open_jobs.get(id)? else { return None };
                (Warning, "stop", format!("{}: stopping its agent and saving its work", call.subject))
            }
            Event::TaskSkipped { task, .. } => (Warning, "skipped", task.to_string()),
            Event::QuestionRaised { id, task, question, .. } => {
                (Plain, "question", format!("{task}, {id}: {}", brief(&question.question)))
            }
            Event::QuestionAnswered { id, step: DecisionStep::User, answer, .. } => {
                (Plain, "answer", format!("{id}: {}", brief(answer)))
            }
            Event::QuestionAnswered { id, step, answer, .. } => {
                (Plain, "decided", format!("{id}: {} ({})", brief(answer), self.words(step)))
            }
            Event::SecretsAsked { id, needs } => {
                let needs: Vec<_> = needs.iter().map(|need| self.words(need)).collect();
                (Plain, "question", format!("{id}: {}", brief(&needs.join("; "))))
            }
            Event::SuiteAsked { id, question } => {
                (Plain, "question", format!("{id}: {}", brief(&self.words(question))))
            }
            Event::CarSplit { tasks, .. } => {
                (Warning, "split", format!("{} are red together; looking for the cause", list(tasks)))
            }
            Event::CarArrived { tasks, .. } => (Good, "done", list(tasks)),
            Event::GatePassed => (Good, "gate", "the final gate is green".into()),
            Event::GateFailed { failure } => (Bad, "gate", brief(&self.words(failure))),
            Event::LandingRequested { branch, kind: LandingKind::Undo, .. } => (Plain, "undo", branch.clone()),
            Event::LandingRequested { branch, companions, .. } if !companions.is_empty() => {
                (Plain, "land", format!("on {branch}, with {}", list(companions.iter().map(|other| &other.run))))
            }
            Event::LandingRequested { branch, .. } => (Plain, "land", format!("on {branch}")),
            Event::LandingWithdrawn { .. } => (Warning, "land", "withdrawn, since the work has changed".into()),
            Event::PublicationApproved { publication, .. } => {
                (Plain, "publish", format!("to {}, once the checks have passed again", publication.remote))
            }
            _ => return None,
        })
    }

    /// Jobs that are held up for the same reason get one line between them.
    fn hold_up(&mut self, id: JobId, reason: Option<&HoldUp>) -> Option<Line> {
        self.hold_ups.remove(&id);
        let reason = reason?;
        let is_known = self.hold_ups.values().any(|known| known == reason);
        self.hold_ups.insert(id, reason.clone());
        if is_known { None } else { Some((Tone::Warning, "wait", self.words(reason))) }
    }

    fn job_end(&mut self, ended: EndedJob, cost: Money) -> Option<Line> {
        Some(match ended {
            EndedJob::Call(call, outcome) if outcome.end == CallEnd::Finished && call.save_as.is_some() => {
                let files = outcome.snapshot.as_ref().map_or(0, |work| work.changes.len());
                let plural = if files == 1 { "" } else { "s" };
                let assumed = outcome.usage.assumed_of(cost);
                let words = Cost { usd: cost.usd(), assumed_usd: assumed.usd(), has_unpriced: false };
                let cost =
                    if cost.is_zero() { String::new() } else { format!(", {}", words.in_language(Language::English)) };
                (Tone::Plain, "finish", format!("{}: {files} file{plural} changed{cost}", call.subject))
            }
            EndedJob::Call(call, outcome) => {
                let CallEnd::Lost { worker } = &outcome.end else { return None };
                (Tone::Warning, "lost", format!("{}: worker {worker} has fallen silent", call.subject))
            }
            EndedJob::Check(job, outcome) => {
                let purpose = CheckPurpose::of(job, &self.base);
                let on = purpose.subject(&job.tasks, &job.behind);
                let (tone, label) = if outcome.passed() { (Tone::Good, "pass") } else { (Tone::Bad, "red") };
                let is_repeat =
                    !outcome.passed() && !self.red_checks.insert((job.tree.clone(), job.check.key(), purpose));
                let again = if is_repeat { ", again" } else { "" };
                let took = if outcome.is_remembered { "remembered".to_owned() } else { outcome.took.to_string() };
                (tone, label, format!("`{}` on {on}{again} ({took})", job.check.name))
            }
            EndedJob::Prove(job, outcome) if outcome.tests.is_empty() => {
                (Tone::Plain, "proof", format!("{}: none; {}", job.task, brief(&self.words(&outcome.why_not))))
            }
            EndedJob::Prove(job, outcome) => {
                let tests = brief(&list(&outcome.tests));
                (Tone::Good, "proof", format!("{}: red, then green: {tests} ({})", job.task, outcome.took))
            }
            EndedJob::Stopped(Job::Check(job)) if !job.behind.is_empty() => {
                let on = CheckPurpose::Car.subject(&job.tasks, &job.behind);
                (Tone::Plain, "stopped", format!("`{}` on {on}", job.check.name))
            }
            EndedJob::Push(job, PushOutcome::Pushed) => {
                (Tone::Good, "pushed", format!("{} to {}", job.commit.short(), job.remote))
            }
            EndedJob::Propose(ProposeOutcome::Proposed { pull_request }) => {
                (Tone::Good, "draft", pull_request.url.clone())
            }
            EndedJob::Land(job, LandOutcome::Landed) => {
                (Tone::Good, "moved", format!("{} to {}", job.branch, job.to.short()))
            }
            // What matters of these shows in the events that follow them.
            EndedJob::Hooks(..)
            | EndedJob::Relock(..)
            | EndedJob::Merge(_)
            | EndedJob::Advance(_)
            | EndedJob::Stage(_)
            | EndedJob::Land(_, LandOutcome::BranchMoved | LandOutcome::Obstructed { .. })
            | EndedJob::Push(_, PushOutcome::Failed { .. })
            | EndedJob::Propose(ProposeOutcome::Failed { .. })
            | EndedJob::Stopped(_)
            | EndedJob::Stalled(..)
            | EndedJob::Broken(..) => return None,
        })
    }
}
